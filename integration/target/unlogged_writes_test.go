package target_test

import (
	"regexp"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/compare"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

func TestBlackholeRowsArePublishedAndNotMirrored(t *testing.T) {
	t.Parallel()
	d := rig.MySQL(t, rig.MySQL84).NewDatabase(t)
	d.Exec(t, "CREATE TABLE outbox (id INT PRIMARY KEY, body VARCHAR(20)) ENGINE=BLACKHOLE")
	c := newEdgeCase(t, d)
	c.catchUp("", "")
	d.Exec(t, "INSERT INTO outbox VALUES (1, 'first'), (2, 'second')")
	c.finish()
	diffs, err := compare.Diff(t.Context(), d.DB, d.Name, c.targetURL)
	if published := c.topics["outbox"].list(); err != nil || len(diffs) > 0 || len(published) != 2 {
		t.Errorf("the target differs in %q (%v), and the topic has %s", diffs, err, published)
	}
}

var skipAdvice = regexp.MustCompile(`you can skip transaction (\S+),`)

func TestStatementsThatWriteIndirectlyStopTheStream(t *testing.T) {
	t.Parallel()
	for _, flavor := range []rig.Flavor{rig.MySQL84, rig.MariaDB} {
		t.Run(string(flavor), func(t *testing.T) {
			t.Parallel()
			d := rig.MySQL(t, flavor).NewDatabase(t)
			d.Exec(t, "CREATE TABLE t (id INT PRIMARY KEY)", "CREATE TABLE plain (id INT)", "CREATE TABLE audited (id INT)", "CREATE VIEW v AS SELECT * FROM t",
				"CREATE FUNCTION f() RETURNS INT DETERMINISTIC BEGIN INSERT INTO t VALUES (2); RETURN 1; END")
			user := "u" + d.Name[:min(len(d.Name), 20)]
			d.Exec(t, "CREATE USER "+user+" IDENTIFIED BY 'p'", "GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO "+user)
			s := newStream(t, engines()[0], "dead_letters = false", d)
			s.args[1], s.include = "mysql://"+user+":p@"+d.Server.Addr(), []string{d.Name + ".t", d.Name + ".v"}
			s.catchUp()
			run := func(statement string) { d.Exec(t, "SET binlog_format = STATEMENT", statement) }
			stops := func(part string) (transaction string) {
				t.Helper()
				p := s.start("--until-caught-up")
				(&edgeCase{t: t}).expect(p, part)
				return skipAdvice.FindStringSubmatch(p.Stderr())[1]
			}
			skip := func(transaction string) {
				s.finish(rig.Start(t, append([]string{"offsets", "skip", "--yes", transaction}, s.args...)...))
			}

			elsewhere := d.Server.NewDatabase(t)
			elsewhere.Exec(t, "CREATE TABLE t (id INT)", "CREATE VIEW v AS SELECT * FROM t", "SET binlog_format = STATEMENT", "INSERT INTO v VALUES (1)")
			run("INSERT INTO plain SELECT ABS(COUNT(*)) FROM t")
			s.catchUp()
			run("INSERT INTO v VALUES (1)")
			skip(stops("through a view"))
			run("INSERT INTO plain VALUES (f())")
			skip(stops("through a stored function"))
			d.Exec(t, "CREATE TRIGGER audit AFTER INSERT ON audited FOR EACH ROW INSERT INTO t VALUES (NEW.id)")
			run("INSERT INTO audited VALUES (3)")
			skip(stops("through a trigger"))
			run("INSERT INTO plain VALUES (4)")
			stops("GRANT TRIGGER ON `" + d.Name + "`.*")
			d.Exec(t, "GRANT TRIGGER ON `"+d.Name+"`.* TO "+user)
			s.finish(rig.Start(t, append([]string{"reload", d.Name + ".t"}, s.args...)...))
			s.catchUp()
			s.expect("SELECT id FROM "+d.Name+".t ORDER BY id", "(1) (2) (3)")
		})
	}
}
