package migrate

import (
	"fmt"
	"net/url"
	"strings"
	"syscall"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// foreignKeysSQL names the validated foreign keys.
const foreignKeysSQL = "SELECT coalesce(string_agg(conname, ' ' ORDER BY conname), '') FROM pg_constraint WHERE contype = 'f' AND convalidated"

// families makes, for each name, a parent and a child whose foreign key has that name.
func families(names ...string) (script string) {
	for _, name := range names {
		script += strings.ReplaceAll(`CREATE TABLE @_parent (id INT PRIMARY KEY);
CREATE TABLE @_child (id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY, parent INT,
  CONSTRAINT @ FOREIGN KEY (parent) REFERENCES @_parent (id) ON DELETE CASCADE ON UPDATE CASCADE);
INSERT INTO @_parent VALUES (1), (2); INSERT INTO @_child VALUES (1, 1), (2, 2);`, "@", name)
	}
	return script
}

func TestTheStreamNeverStopsForWhatWasPrepared(t *testing.T) {
	t.Parallel()
	for _, engine := range rig.Scaled([]pgproxy.Engine{pgproxy.PostgreSQL, pgproxy.DSQL}, pgproxy.Engines()) {
		t.Run(string(engine), func(t *testing.T) {
			t.Parallel()
			p := newPair(t, engine)
			// A deferred key refuses a row only at the commit. A dead letter would be no stop, and must not come of it either.
			deferred := engine == pgproxy.PostgreSQL
			settings := fmt.Sprintf("defer_foreign_keys = %t\ndead_letters = %t", deferred, !deferred)
			p.configure(settings)
			p.source.Script(t, families("altered", "kept", "orphaned", "reloaded", "renamed", "truncated")+"ALTER TABLE orphaned_child ADD note TEXT")
			stream := p.follow()
			mentions(t, p.expect(2, "cutover", "--prepare", "--dry-run").Stderr, "only one of them")
			mentions(t, p.expect(0, "cutover", "--prepare").Stdout, "Prepared.")
			p.holds(foreignKeysSQL, "altered kept orphaned reloaded renamed truncated")
			p.holds(schemaSQL, "6 0 f")
			stream.WaitForLog(t, "starting over")
			if seen := stream.Stderr() + p.expect(0, "status").Stdout; strings.Contains(seen, "trying again") || strings.Contains(seen, " retries") {
				t.Errorf("starting over for --prepare looks like a failure:\n%s", seen)
			}
			if !deferred {
				retryAnOrphan(p, stream, settings)
			}

			p.source.Script(t, `UPDATE kept_parent SET id = 5 WHERE id = 1; DELETE FROM kept_parent WHERE id = 2;
				ALTER TABLE altered_child ADD note INT; RENAME TABLE renamed_child TO renamed_heir;
				SET foreign_key_checks = 0; INSERT INTO orphaned_child VALUES (3, 404, NULL); TRUNCATE truncated_parent; INSERT INTO truncated_parent VALUES (1), (2)`)
			p.expect(0, "reload", p.source.Name+".reloaded_parent")
			sameLines(t, p.verify(0).findings())
			p.holds(foreignKeysSQL, "kept")
			p.holds("SELECT count(*) FROM _replicant.dead_letters", "0")
			mentions(t, stream.Stderr(), "has taken back changes that cutover made", "foreign key orphaned of")

			p.source.Exec(t, "DELETE FROM orphaned_child WHERE id = 3")
			if deferred { // the server runs out of locks once, as it does with some thousand tables
				p.target.Exec(t, "CREATE SEQUENCE tries")
				p.before("CREATE SEQUENCE", "IF nextval('public.tries') = 1 THEN RAISE out_of_memory; END IF")
			}
			done := p.expect(0, "cutover", "--writes-stopped").Stdout
			if strings.Contains(done, `"kept"`) {
				t.Errorf("what was prepared was done again:\n%s", done)
			}
			p.holds(foreignKeysSQL, "altered kept orphaned reloaded renamed truncated")
			if deferred {
				p.holds("SELECT bool_and(condeferred) FROM pg_constraint WHERE contype = 'f'", "true")
				mentions(t, done, "run one by one")
			}
			p.holds("INSERT INTO kept_child (parent) VALUES (5) RETURNING id", "3")
			if code := stream.Wait(t); code != 0 {
				t.Errorf("the stream exited with %d", code)
			}
		})
	}
}

// retryAnOrphan retries a letter that was set aside for its NUL, and that a prepared key refuses. It leaves all as it was.
func retryAnOrphan(p *pair, stream *rig.Process, settings string) {
	p.source.Script(p.t, `SET foreign_key_checks = 0; INSERT INTO orphaned_child VALUES (4, 404, 'a\0'); SET foreign_key_checks = 1`)
	p.await(stream, "SELECT 1 FROM _replicant.dead_letters")
	p.holds(foreignKeysSQL, "altered kept orphaned reloaded renamed truncated")
	p.configure(settings + "\nnul = \"strip\"")
	retried := rig.Command{Dir: p.dir, Args: []string{"dead-letters", "retry", "--to", p.to, "--config", "config.toml"}}.Run(p.t)
	mentions(p.t, retried.Stdout+retried.Stderr, "1 applied, 0 still refused", "in the way of a dead letter")
	p.holds(foreignKeysSQL, "altered kept reloaded renamed truncated")
	p.configure(settings)
	p.source.Exec(p.t, "DELETE FROM orphaned_child WHERE id = 4")
	p.expect(0, "cutover", "--prepare")
}

// awaitGate holds a statement until the table gate has a row, and atGateSQL has a row meanwhile.
const (
	awaitGate = "WHILE NOT EXISTS (SELECT FROM public.gate) LOOP PERFORM pg_sleep(0.02); END LOOP"
	atGateSQL = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"
)

func TestDDLThatComesWhilePreparing(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.source.Script(t, families("first", "second", "third"))
	stream := p.follow()
	p.target.Exec(t, "CREATE TABLE gate (open bool)")
	p.before(`VALIDATE CONSTRAINT "first"`, awaitGate)
	prepare := p.command("cutover", "--prepare").Start(t)
	p.await(prepare, atGateSQL)

	// The stream calls off a change that waits, and waits for the one that runs.
	p.source.Exec(t, "RENAME TABLE second_child TO second_heir", "RENAME TABLE first_child TO first_heir")
	stream.WaitForLog(t, "waits for a statement of cutover")
	p.target.Exec(t, "INSERT INTO gate VALUES (true)")
	if code := prepare.Wait(t); code != 1 {
		t.Errorf("--prepare exited with %d", code)
	}
	mentions(t, prepare.Stderr(), "the stream has taken back changes", "--prepare again")
	sameLines(t, p.verify(0).findings())
	p.holds(foreignKeysSQL, "third")
	p.holds(schemaSQL, "1 0 f")
	p.expect(0, "cutover", "--prepare")
	p.holds(foreignKeysSQL, "first second third")

	// Nothing that could stop another writer stays on a table that is given up.
	stream.Stop(t)
	p.expect(0, "release", "public.third_parent")
	p.holds(foreignKeysSQL, "first second")
}

func TestAnInterruptedCutoverIsTakenBack(t *testing.T) {
	t.Parallel()
	// PostgreSQL makes the final changes in one transaction, and CockroachDB one by one.
	for _, engine := range []pgproxy.Engine{pgproxy.PostgreSQL, pgproxy.CockroachDB} {
		t.Run(string(engine), func(t *testing.T) {
			t.Parallel()
			p := newPair(t, engine)
			p.source.Script(t, "CREATE TABLE a (id INT PRIMARY KEY, at DATETIME DEFAULT CURRENT_TIMESTAMP);"+families("fk"))
			const defaultsSQL = "SELECT count(*) FROM pg_attrdef WHERE adrelid = 'a'::regclass"
			stream := p.follow()
			p.target.Exec(t, "CREATE TABLE gate (open bool)")
			p.before("CREATE SEQUENCE", awaitGate+"; RAISE 'too late'")
			// interrupt signals a cutover that is held near its end, and then lets the server's statement end.
			interrupt := func(signal syscall.Signal, meanwhile func()) *rig.Process {
				p.target.Exec(t, "DELETE FROM gate")
				cutover := p.command("cutover", "--writes-stopped", "--no-verify").Start(t)
				p.await(cutover, atGateSQL)
				meanwhile()
				cutover.Signal(signal)
				if signal == syscall.SIGKILL {
					<-cutover.Done()
				}
				p.target.Exec(t, "INSERT INTO gate VALUES (true)")
				<-cutover.Done()
				return cutover
			}

			stopped := interrupt(syscall.SIGINT, func() {
				mentions(t, p.expect(1, "cutover", "--writes-stopped").Stderr, "another cutover of stream")
			})
			mentions(t, stopped.Stderr(), "not retired, and works as before")
			p.holds(schemaSQL, "0 0 f")
			p.holds(defaultsSQL, "0")
			p.holds(journalSQL, "0")

			// Once the lease has lapsed the stream takes back what is unfinished. The foreign key stays until it is in the way.
			interrupt(syscall.SIGKILL, func() {})
			p.target.Exec(t, "UPDATE _replicant.leases SET renewed_at = '2000-01-01' WHERE stream LIKE 'cutover/%'")
			p.source.Exec(t, "INSERT INTO a (id) VALUES (1)")
			p.await(stream, "SELECT 1 FROM a")
			p.holds(defaultsSQL, "0")
			p.holds(schemaSQL, "1 0 f")

			// The next cutover takes back what a killed one has left, and what was planned with other settings.
			interrupt(syscall.SIGKILL, func() {})
			p.target.Exec(t, "DROP EVENT TRIGGER hook")
			p.configure("defer_foreign_keys = true")
			mentions(t, p.expect(0, "cutover", "--writes-stopped").Stdout, `DROP CONSTRAINT IF EXISTS "fk"`, "ready for the application")
			p.holds(schemaSQL, "1 1 t")
			p.holds(defaultsSQL, "1")
		})
	}
}

func TestCutoverNeedsMySQLReadOnly(t *testing.T) {
	t.Parallel()
	for _, flavor := range rig.Scaled([]rig.Flavor{rig.MySQL84}, []rig.Flavor{rig.MySQL57, rig.MySQL80, rig.MySQL84, rig.MySQL96}) {
		t.Run(string(flavor), func(t *testing.T) {
			t.Parallel()
			p := newPairOn(t, rig.NewMySQL(t, flavor, rig.MySQLOptions{}), pgproxy.PostgreSQL)
			p.source.Script(t, families("fk"))
			p.follow()
			refused := func(reasons ...string) {
				t.Helper()
				mentions(t, p.expect(1, "cutover").Stderr, reasons...)
			}
			refused("can still be written to", "SET GLOBAL super_read_only = ON", "--writes-stopped")

			if flavor != rig.MySQL57 {
				open, err := p.source.DB.Begin()
				rig.Must(t, err)
				_, err = open.Exec("INSERT INTO fk_parent VALUES (9)")
				rig.Must(t, err)
				mentions(t, p.expect(1, "cutover", "--writes-stopped").Stderr, "by an open transaction of connection")
				rig.Must(t, open.Rollback())
			}

			p.source.Exec(t, "SET GLOBAL read_only = ON")
			refused("does not stop the accounts", "root@localhost")

			// The channel is never started.
			set, reset := "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1'", "RESET REPLICA ALL"
			if flavor == rig.MySQL57 {
				set, reset = "CHANGE MASTER TO MASTER_HOST = '127.0.0.1'", "RESET SLAVE ALL"
			}
			p.source.Exec(t, set, "SET GLOBAL super_read_only = ON")
			refused("MySQL is a replica")
			p.source.Exec(t, reset)

			// A user who may write the tables and does not own them is told what to run, and that is enough.
			user := "mover_" + p.target.Name
			p.target.Exec(t, "CREATE ROLE "+user+" LOGIN PASSWORD 'pw'", "GRANT USAGE ON SCHEMA _replicant TO "+user,
				"GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public, _replicant TO "+user, "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
			to, err := url.Parse(p.to)
			rig.Must(t, err)
			to.User = url.UserPassword(user, "pw")
			p.to = to.String()
			lacking := p.expect(1, "cutover", "--dry-run").Stderr
			mentions(t, lacking, "does not own the tables", `GRANT CREATE ON SCHEMA "public"`, `GRANT REFERENCES ON "public"."fk_parent"`)
			for line := range strings.Lines(lacking) {
				if _, grant, found := strings.Cut(line, "run in the target: "); found {
					p.target.Exec(t, grant)
				}
			}
			mentions(t, p.expect(0, "cutover").Stdout, "ready for the application")
		})
	}
}
