package migrate

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// sessionState is all that one client of a pooler could leave behind for another.
const sessionState = `SELECT concat_ws(' ', current_user, (SELECT count(*) FROM pg_prepared_statements),
(SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'advisory'),
(SELECT string_agg(name || '=' || setting, ' ' ORDER BY name) FROM pg_settings
  WHERE name NOT LIKE 'plpgsql.%' OR source <> 'default'))` // a backend lists those once it has loaded the language

// bystander is another client of the pooler until the test ends. It fails the test if its session changes or ends.
func (p *pair) bystander() {
	ctx := context.Background()
	conn, err := pgconn.Connect(ctx, p.to)
	rig.Must(p.t, err)
	look := func() string {
		result := conn.ExecParams(ctx, sessionState, nil, nil, nil, nil).Read()
		if result.Err != nil {
			return result.Err.Error()
		}
		return string(result.Rows[0][0])
	}
	want := look()
	var looking sync.WaitGroup
	looking.Go(func() {
		for ended := false; !ended; {
			select {
			case <-p.t.Context().Done():
				ended = true
			case <-time.After(20 * time.Millisecond):
			}
			if got := look(); got != want {
				for part := range strings.FieldsSeq(want) {
					got = strings.Replace(got, part+" ", "", 1)
				}
				p.t.Errorf("another client of the pooler met %s", got)
				return
			}
		}
	})
	p.t.Cleanup(func() {
		looking.Wait()
		_ = conn.Close(ctx)
	})
}

// limit creates the role of limitedURL, with settings that would break a stream.
func (p *pair) limit(settings ...string) {
	p.target.Exec(p.t, "CREATE ROLE "+p.target.Name+" LOGIN SUPERUSER")
	for _, setting := range settings {
		p.target.Exec(p.t, "ALTER ROLE "+p.target.Name+" SET "+setting)
	}
}

// lock holds a table in the target until the returned function is called.
func (p *pair) lock(table, mode string) (unlock func()) {
	tx, err := p.target.DB.BeginTx(p.t.Context(), nil)
	rig.Must(p.t, err)
	_, err = tx.ExecContext(p.t.Context(), "LOCK "+table+" IN "+mode+" MODE")
	rig.Must(p.t, err)
	return func() { rig.Must(p.t, tx.Commit()) }
}

func (p *pair) awaitRow(stream *rig.Process, query string) {
	p.t.Helper()
	stream.WaitFor(p.t, query, func() error { return p.target.DB.QueryRowContext(p.t.Context(), query).Scan(new(string)) })
}

// waitsPastLimit finds a statement that has waited for a lock for longer than the role's time limits.
const waitsPastLimit = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND application_name LIKE 'replicant %' " +
	"AND wait_event_type = 'Lock' AND query_start < clock_timestamp() - interval '1100 ms'"

func TestAMigrationBehindPgBouncer(t *testing.T) {
	t.Parallel()
	for prepared, server := range map[int]func(rig.T) *rig.PostgresServer{
		0: rig.Postgres, 200: func(t rig.T) *rig.PostgresServer { return rig.PostgresRelease(t, "18") },
	} {
		t.Run(fmt.Sprint("max_prepared_statements=", prepared), func(t *testing.T) {
			t.Parallel()
			p := newPair(t, pgproxy.PostgreSQL)
			p.target = server(t).NewDatabase(t)
			p.limit("extra_float_digits = 0", "statement_timeout = '1s'", "lock_timeout = '1s'", "timezone = 'Asia/Tokyo'", "bytea_output = 'escape'")
			pooler := rig.NewPgBouncer(t, p.target.Server.Addr(), fmt.Sprint("max_prepared_statements = ", prepared))
			pooler.Admit(t, p.target.Name)
			p.to = pooler.Route(p.limitedURL())
			p.bystander()
			p.configure("writers = 4\ndead_letters = true\n")
			p.source.Exec(t, "CREATE TABLE item (id INT AUTO_INCREMENT PRIMARY KEY, f FLOAT, d DOUBLE, at TIMESTAMP NULL, b BLOB, note TEXT, KEY (d))",
				"INSERT INTO item SELECT i, i / 7e0, i / 7e0, '2020-01-02 03:04:05', x'00ff', '' FROM "+numbers(3000),
				"CREATE TABLE keyless (f FLOAT, d DOUBLE)", "INSERT INTO keyless VALUES (1 / 7e0, 1 / 7e0), (2, 2)")
			p.expect(0, "check")
			p.catchUp()
			p.verify(0)

			// An index build outlasts the limits. When it is cancelled, the settings that it ran under reach nobody.
			stream := p.follow()
			unlock := p.lock("keyless", "ROW EXCLUSIVE")
			p.source.Exec(t, "CREATE INDEX by_f ON keyless (f)")
			p.awaitRow(stream, waitsPastLimit+" AND query LIKE 'CREATE INDEX CONCURRENTLY%'")
			p.holds("SELECT pg_cancel_backend(pid) FROM ("+waitsPastLimit+") AS q", "true")
			unlock()
			p.awaitRow(stream, "SELECT 1 FROM pg_index WHERE indrelid = 'keyless'::regclass AND indisvalid")

			// So does a write. Its owner freezes with rows locked, and a standby takes over.
			unlock = p.lock("keyless", "SHARE")
			p.source.Exec(t, "DELETE FROM keyless WHERE d < 1")
			p.awaitRow(stream, waitsPastLimit)
			stream.Signal(syscall.SIGSTOP)
			unlock()
			standby := p.command("run").Start(t)
			p.awaitRow(standby, "WITH lapse AS (UPDATE _replicant.leases SET renewed_at = '2002-01-01' WHERE owner::json->>'pid' = '"+
				fmt.Sprint(stream.PID())+"') SELECT 1 FROM keyless HAVING count(*) = 1")
			p.holds("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND state = 'idle in transaction' "+
				"AND state_change < clock_timestamp() - interval '1 s'", "0")
			stream.Kill()

			p.source.Exec(t, "ALTER TABLE item ADD n INT DEFAULT 5", "UPDATE item SET d = d / 3", `INSERT INTO item (note) VALUES ('n\0l')`)
			p.awaitRow(standby, "SELECT 1 FROM _replicant.dead_letters")
			standby.Stop(t)
			p.configure("nul = \"strip\"\n")
			p.expect(0, "dead-letters", "retry")
			p.follow()
			p.expect(0, "cutover", "--writes-stopped")
			p.holds("SELECT note FROM item WHERE id > 3000", "nl")
			p.holds("INSERT INTO item (n) VALUES (1) RETURNING id > 3000", "true")
		})
	}
}

func (p *pair) limitedURL() string {
	return strings.Replace(p.target.URL(), "postgres@", p.target.Name+"@", 1)
}

func TestTimeLimitsOnPostgreSQL18(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.target = rig.PostgresRelease(t, "18").NewDatabase(t)
	p.limit("transaction_timeout = '1s'", "lock_timeout = '1s'", "idle_session_timeout = '1s'")
	p.to = p.limitedURL()
	p.source.Exec(t, "CREATE TABLE item (id INT PRIMARY KEY)")
	p.catchUp()
	stream := p.follow()
	unlock := p.lock("item", "SHARE")
	p.source.Exec(t, "INSERT INTO item VALUES (1)")
	p.awaitRow(stream, waitsPastLimit)
	unlock()
	p.awaitRow(stream, "SELECT id FROM item")
	stream.Stop(t)
	if log := stream.Stderr(); strings.Contains(log, "trying again") {
		t.Errorf("the stream was interrupted:\n%s", log)
	}
}

// PostgreSQL 18 lists NOT NULL among a table's constraints, and its generated columns are virtual unless they say otherwise.
func TestATableOfTheUsersOnPostgreSQL18(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.target = rig.PostgresRelease(t, "18").NewDatabase(t)
	p.to = p.target.URL()
	p.target.Exec(t, `CREATE TABLE item (id int PRIMARY KEY, n int CONSTRAINT has_n NOT NULL, twice int GENERATED ALWAYS AS (id * 2),
		thrice int GENERATED ALWAYS AS (id * 3))`)
	p.source.Exec(t, "CREATE TABLE item (id INT PRIMARY KEY, n INT NOT NULL, twice INT AS (id * 2))", "INSERT INTO item (id, n) SELECT i, i FROM "+numbers(1000))
	p.catchUp()
	p.source.Exec(t, "ALTER TABLE item MODIFY n BIGINT NULL", "UPDATE item SET n = NULL, id = 1001 WHERE id = 1", "DELETE FROM item WHERE id < 1000")
	p.catchUp()
	p.holds("SELECT string_agg(item::text, ' ' ORDER BY id) FROM item", "(1000,1000,2000,3000) (1001,,2002,3003)")
	p.verify(0)
	p.follow()
	p.expect(0, "cutover", "--writes-stopped")
}
