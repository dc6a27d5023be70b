package target_test

import (
	"cmp"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/compare"
	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

var clusterURL = os.Getenv("REPLICANT_TEST_TARGET_URL")

// engines lists what the binary is run against: every imitation, or the one real cluster.
func engines() []pgproxy.Engine {
	if clusterURL != "" {
		return []pgproxy.Engine{"cluster"}
	}
	return pgproxy.Engines()
}

// stream runs the binary from some databases into a target.
type stream struct {
	*site
	databases []*rig.MySQLDatabase
	include   []string
	args      []string
	// log is what the finished runs logged.
	log string
}

func newStream(t *testing.T, engine pgproxy.Engine, settings string, databases ...*rig.MySQLDatabase) *stream {
	s := &stream{databases: databases}
	for _, d := range databases {
		s.include = append(s.include, d.Name+".*")
	}
	if clusterURL == "" {
		s.site = newSite(t, engine)
	} else {
		db, err := sql.Open("pgx", clusterURL)
		rig.Must(t, err)
		s.site = &site{t: t, engine: engine, url: clusterURL, directURL: clusterURL, db: db}
		t.Cleanup(func() {
			s.dropSchemas()
			_ = db.Close()
		})
	}
	config := filepath.Join(t.TempDir(), "replicant.toml") // one without any setting is refused
	rig.Must(t, os.WriteFile(config, []byte("[target]\n"+cmp.Or(settings, "writers = 1")+"\n"), 0o600))
	s.args = []string{
		"--source", databases[0].Server.URL(), "--to", s.url, "--config", config,
		"--name", fmt.Sprintf("%s_%d", rig.UniqueName(t), os.Getpid()),
	}
	return s
}

func (s *stream) dropSchemas() {
	for _, d := range s.databases {
		drops := s.column(`SELECT 'DROP TABLE ' || quote_ident(schemaname) || '.' || quote_ident(tablename) FROM pg_tables WHERE schemaname = '` + d.Name + `'`)
		for _, drop := range append(drops, "DROP SCHEMA IF EXISTS "+d.Name) {
			s.exec(drop)
		}
	}
}

func (s *stream) start(more ...string) *rig.Process {
	return rig.Start(s.t, slices.Concat([]string{"run", "--include", strings.Join(s.include, ",")}, s.args, more)...)
}

func (s *stream) finish(p *rig.Process) {
	s.t.Helper()
	if code := p.Wait(s.t); code != 0 {
		s.t.Fatalf("replicant exited with %d on %s", code, s.engine)
	}
	s.log += p.Stderr()
}

func (s *stream) catchUp() {
	s.t.Helper()
	s.finish(s.start("--until-caught-up"))
}

func (s *stream) expectEqual(t *testing.T, d *rig.MySQLDatabase) {
	t.Helper()
	diffs, err := compare.Diff(t.Context(), d.DB, d.Name, s.directURL)
	rig.Must(t, err)
	if len(diffs) > 0 {
		t.Errorf("%s differs from MySQL:\n%s", s.engine, strings.Join(diffs, "\n"))
	}
}

// awaitRow waits until a query has a row.
func (s *stream) awaitRow(p *rig.Process, query string) {
	s.t.Helper()
	p.WaitFor(s.t, query, func() error { return s.db.QueryRowContext(s.t.Context(), query).Scan(new(string)) })
}

func TestDeadLettersCommand(t *testing.T) {
	t.Parallel()
	d := rig.MySQL(t, rig.MySQL84).NewDatabase(t)
	d.Exec(t, "CREATE TABLE note (id INT PRIMARY KEY, body TEXT)", `INSERT INTO note VALUES (1, 'fine'), (2, 'n\0l')`)
	s := newStream(t, engines()[0], "dead_letters = true", d)
	s.catchUp()
	letters := func(args ...string) rig.Result {
		return rig.Run(t, append(append([]string{"dead-letters"}, args...), "--to", s.url, "--name", s.args[len(s.args)-1])...)
	}
	if list := letters("list"); list.ExitCode != 0 || !strings.Contains(list.Stdout, d.Name+".note") || !strings.Contains(list.Stdout, "NUL") {
		t.Fatalf("list gave %+v", list)
	}
	if retry := letters("retry"); retry.ExitCode != 1 {
		t.Fatalf("a retry without a repair gave %+v", retry)
	}
	config := filepath.Join(t.TempDir(), "strip.toml")
	rig.Must(t, os.WriteFile(config, []byte("[target]\nnul = \"strip\"\n"), 0o600))
	if retry := letters("retry", "--config", config); retry.ExitCode != 0 {
		t.Fatalf("a retry after the repair gave %+v", retry)
	}
	s.expect("SELECT * FROM "+d.Name+".note ORDER BY id", "(1,fine) (2,nl)")
	if list := letters("list", "--json"); list.ExitCode != 0 || list.Stdout != "" {
		t.Fatalf("list gave %+v", list)
	}
}

// TestParallelRoundsSplitTransactions loses replies within transactions that span several rounds.
func TestParallelRoundsSplitTransactions(t *testing.T) {
	t.Parallel()
	d := rig.MySQL(t, rig.MySQL84).NewDatabase(t)
	d.Exec(t, "CREATE TABLE item (id INT PRIMARY KEY, n INT)", "CREATE TABLE ledger (n INT)",
		"INSERT INTO item WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 900) SELECT 10000 + n, n FROM r")
	s := newStream(t, engines()[len(engines())-1], "writers = 4", d)
	s.catchUp()
	d.Script(t, `SET cte_max_recursion_depth = 10000;
BEGIN;
INSERT INTO item WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 9000) SELECT n, 0 FROM r;
INSERT INTO ledger SELECT id % 7 FROM item WHERE id <= 3500;
UPDATE item SET n = id WHERE id % 2 = 0;
COMMIT;
DELETE FROM item WHERE id % 3 = 0;
UPDATE item SET id = -id WHERE id < 2500;`)
	if s.proxy != nil {
		s.proxy.InjectConflicts(5)
		s.proxy.LoseCommitReplies(17)
	}
	s.catchUp()
	s.expectEqual(t, d)
}

func TestCommitsShrinkToFit(t *testing.T) {
	t.Parallel()
	d := rig.MySQL(t, rig.MySQL84).NewDatabase(t)
	// A row is a few bytes in the binlog, and 12 KB in the target.
	d.Exec(t, "CREATE TABLE item (id INT PRIMARY KEY, body VARCHAR(12000) DEFAULT '"+strings.Repeat("x", 12000)+"')")
	s := newStream(t, engines()[len(engines())-1], "", d)
	s.catchUp()
	d.Exec(t, "SET binlog_row_image = 'MINIMAL'",
		"INSERT INTO item (id) WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 990) SELECT n FROM r")
	s.catchUp()
	s.expect("SELECT count(*), min(length(body)) FROM "+d.Name+".item", "(990,12000)")
}

// A transaction this large goes to the target in parts, each sent while the next is prepared.
func TestARowRefusedInALargeTransactionIsSetAside(t *testing.T) {
	t.Parallel()
	d := rig.MySQL(t, rig.MySQL84).NewDatabase(t)
	d.Script(t, "CREATE TABLE item (id INT PRIMARY KEY, note TEXT)")
	s := newStream(t, engines()[0], "dead_letters = true", d)
	s.catchUp()
	s.exec(fmt.Sprintf("ALTER TABLE %s.item ADD CHECK (id <> 300)", d.Name))
	d.Script(t, `BEGIN;
INSERT INTO item WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 1000) SELECT n, REPEAT('a', 20000) FROM s;
UPDATE item SET note = 'b' WHERE id IN (1, 999);
DELETE FROM item WHERE id = 500;
COMMIT;`)
	s.catchUp()
	s.expect(fmt.Sprintf("SELECT count(*), count(*) FILTER (WHERE note = 'b') FROM %s.item", d.Name), "(998,2)")
	s.expect("SELECT count(*) FROM _replicant.dead_letters", "(1)")
}
