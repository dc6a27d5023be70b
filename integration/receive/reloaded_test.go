package receive_test

import (
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// The sender publishes a table again after a rename, and empties a topic whose name is used again. Neither may upset a receiver that follows renames.
func TestReloadsAfterRenamesLeaveTheTargetRight(t *testing.T) {
	t.Parallel()
	d, name := rig.MySQL(t, rig.MySQL84).NewDatabase(t), rig.UniqueName(t)
	piped, live, late := newSite(t), newSite(t), newSite(t)
	dir, topics := t.TempDir(), kafkaURL(t, name+"."+d.Name+".*")
	publish := func(dir string, more ...string) string {
		r := rig.Command{
			Dir: dir, Env: []string{"REPLICANT_KAFKA_PARTITIONS=2"},
			Args: append([]string{"run", "--source", d.URL(), "--format", "debezium-schema", "--name", name, "--until-caught-up"}, more...),
		}.Run(t)
		succeeds(t, r)
		return r.Stdout
	}
	const migration = `CREATE TABLE _t_ghc (id INT PRIMARY KEY); CREATE TABLE _t_gho LIKE t; INSERT INTO _t_gho SELECT * FROM t;
		RENAME /* gh-ost */ TABLE t TO _t_del, _t_gho TO t; DROP TABLE _t_del, _t_ghc; UPDATE t SET n = n + 1;`
	for _, script := range []string{
		`CREATE TABLE t (id INT PRIMARY KEY, n INT); CREATE TABLE t_new LIKE t; CREATE TABLE loose (n INT);
		INSERT INTO t VALUES (1, 1), (2, 2); INSERT INTO t_new VALUES (2, 20), (3, 30); INSERT INTO loose VALUES (1), (1);`,
		`RENAME TABLE t TO t_old, t_new TO t, loose TO slack; DELETE FROM t_old WHERE id = 1; INSERT INTO slack VALUES (2);`,
		migration + migration + `CREATE TABLE loose (n INT); INSERT INTO loose VALUES (9);`,
		`ALTER TABLE t RENAME COLUMN id TO code; DELETE FROM t WHERE code = 2; RENAME TABLE t_old TO t_new;`,
	} {
		d.Script(t, script)
		succeeds(t, piped.pipe("", publish(dir)))
		piped.verify(d)
		publish("", "--to", kafkaURL(t, ""))
		succeeds(t, live.catchUp(topics, ""))
		live.verify(d)
	}
	succeeds(t, late.catchUp(topics, ""))
	late.verify(d)
}
