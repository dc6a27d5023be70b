package migrate

import (
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
)

func TestATableThatTheStreamHasNotReachedIsNotEqual(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	incomplete := func(table string) {
		t.Helper()
		if out := p.expect(1, "verify").Stdout; !strings.Contains(out, p.source.Name+"."+table) || !strings.Contains(out, "has not taken it in") {
			t.Errorf("verify does not miss %s:\n%s", table, out)
		}
		p.expect(1, "cutover")
	}
	// The first run stores its position, and then stops at the table.
	p.source.Exec(t, "CREATE TABLE a (id INT PRIMARY KEY, n BIGINT)", "INSERT INTO a VALUES (1, 5)")
	p.target.Exec(t, "CREATE TABLE a (id int PRIMARY KEY, n interval)")
	if result := p.command("run", "--until-caught-up").Run(t); result.ExitCode == 0 {
		t.Fatal("BIGINT went into interval")
	}
	incomplete("a")
	p.target.Exec(t, "ALTER TABLE a ALTER n TYPE int8 USING NULL")
	p.catchUp()
	p.expect(0, "verify")

	p.source.Exec(t, "CREATE TABLE b (id INT PRIMARY KEY)", "INSERT INTO b VALUES (1)")
	incomplete("b")
	p.catchUp()
	p.expect(0, "verify")
}

func TestACorrectedRowGetsAStreamPastItsStop(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.source.Exec(t, "CREATE TABLE a (day DATE PRIMARY KEY)", "CREATE TABLE b (id INT PRIMARY KEY)", "INSERT INTO a VALUES ('2020-01-01')")
	sinks := [][]string{nil, {"--to", "stdout"}}
	for _, to := range sinks {
		p.expect(0, append([]string{"run", "--until-caught-up"}, to...)...)
	}
	p.source.Exec(t, "SET sql_mode = ''", "BEGIN", "INSERT INTO a VALUES ('1985-00-00')", "INSERT INTO b VALUES (7)", "COMMIT",
		"DELETE FROM a WHERE day = '2020-01-01'", "UPDATE a SET day = '1985-01-01'")
	var published string
	for _, to := range sinks {
		p.expect(1, append([]string{"run", "--until-caught-up"}, to...)...)
		p.expect(0, append([]string{"reload", "--skip-changes", p.source.Name + ".a"}, to...)...)
		published = p.expect(0, append([]string{"run", "--until-caught-up"}, to...)...).Stdout
	}
	p.expect(0, "verify")
	_, afterTruncate, _ := strings.Cut(published, `"op":"t"`)
	if !strings.Contains(published, `"key":{"id":7}`) || !strings.Contains(afterTruncate, `"key":{"day":5479}`) {
		t.Errorf("published:\n%s", published)
	}
}
