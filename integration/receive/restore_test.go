package receive_test

import (
	"regexp"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// A restore undoes a migration and moves positions backwards. The migration then runs again, with another default.
func TestSchemaChangesThatARestoreUndid(t *testing.T) {
	t.Parallel()
	d, name := rig.NewMySQL(t, rig.MySQL84, rig.MySQLOptions{}).NewDatabase(t), rig.UniqueName(t)
	piped, live, late := newSite(t), newSite(t), newSite(t)
	dir, topics := t.TempDir(), kafkaURL(t, name+"."+d.Name+".*")
	send := func(args ...string) string {
		args = append(args, "--source", d.URL(), "--format", "debezium-schema", "--name", name)
		succeeds(t, rig.Command{Env: []string{"REPLICANT_KAFKA_PARTITIONS=2"}, Args: append(args, "--to", kafkaURL(t, ""))}.Run(t))
		r := rig.Command{Dir: dir, Args: args}.Run(t)
		succeeds(t, r)
		return r.Stdout
	}
	catchUp := func() {
		t.Helper()
		succeeds(t, piped.pipe("", send("run", "--until-caught-up")))
		succeeds(t, live.catchUp(topics, ""))
		piped.verify(d)
		live.verify(d)
	}
	d.Script(t, `CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE r (id INT PRIMARY KEY, a INT); CREATE TABLE remade LIKE t;
		INSERT INTO t VALUES (1); INSERT INTO r VALUES (1, 7); INSERT INTO remade VALUES (1);`)
	catchUp()
	restore := d.Server.BackUp(t)
	d.Script(t, `ALTER TABLE t ADD c INT DEFAULT 5; INSERT INTO t VALUES (2, 2); ALTER TABLE r RENAME COLUMN a TO b; INSERT INTO r VALUES (2, 8);
		DROP TABLE remade; CREATE TABLE remade (id INT PRIMARY KEY); INSERT INTO remade VALUES (2);
		CREATE TABLE lost (id INT PRIMARY KEY); INSERT INTO lost VALUES (1); INSERT INTO t VALUES (3, 3), (4, 4), (5, 5);`)
	catchUp()

	restore()
	d.Exec(t, "INSERT INTO t VALUES (9)")
	send("offsets", "set", "now", "--yes")
	// On stdin a restored server looks like a second one, so each table is refused until it is emptied as advised.
	lines := send("run", "--until-caught-up")
	for r, emptied := piped.pipe("", lines), ""; r.ExitCode != 0; r = piped.pipe("", lines) {
		advice := regexp.MustCompile(`DELETE FROM .*;`).FindString(r.Stderr)
		if advice == "" || advice == emptied {
			t.Fatal(r.Stderr)
		}
		emptied = advice
		piped.Exec(t, advice)
	}
	catchUp()
	d.Script(t, `ALTER TABLE t ADD c INT DEFAULT 6; INSERT INTO t VALUES (20, 1); ALTER TABLE r RENAME COLUMN a TO b; INSERT INTO r VALUES (3, 9);`)
	catchUp()
	succeeds(t, late.catchUp(topics, ""))
	late.verify(d)
	for _, s := range []*site{piped, live, late} {
		s.expect("SELECT id, c FROM "+d.Name+".t ORDER BY id", "(1,6) (9,6) (20,1)")
		s.expect("SELECT * FROM "+d.Name+".lost", "")
	}
}
