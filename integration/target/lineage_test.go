package target_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

func TestFormerNamesOutlastADefinitionThatIsTakenAnew(t *testing.T) {
	t.Parallel()
	d := rig.MySQL(t, rig.MySQL84).NewDatabase(t)
	d.Exec(t, "CREATE TABLE t (id INT PRIMARY KEY, ssn VARCHAR(20))", "INSERT INTO t VALUES (1, 'hush')")
	c, published := newEdgeCase(t, d), ""
	c.settings = fmt.Sprintf(`columns.exclude = ['%s\.t\.ssn']`, d.Name)
	run := func(args ...string) {
		p := c.start(args...)
		c.expect(p, "")
		published += p.Stdout()
	}
	run("run", "--until-caught-up")
	d.Exec(t, "ALTER TABLE t RENAME COLUMN ssn TO tax_id")
	run("run", "--until-caught-up")
	d.Exec(t, "SET sql_log_bin = 0", "ALTER TABLE t ADD n INT DEFAULT 7", "SET sql_log_bin = 1", "INSERT INTO t (id, tax_id) VALUES (2, 'hush')")
	run("reload", d.Name+".t")
	run("run", "--until-caught-up")
	if strings.Contains(published, "hush") || !strings.Contains(published, `"after":{"id":2,"n":7}`) {
		t.Errorf("published:\n%s", published)
	}
}
