package migrate

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

const everyType = `SET sql_mode = '';
CREATE TABLE types (id INT PRIMARY KEY, i BIGINT UNSIGNED, z INT(6) ZEROFILL, n DECIMAL(30,10), f FLOAT, fm FLOAT(7,2), g DOUBLE,
  b BIT(64), y YEAR, d DATE, t TIME(6), dt DATETIME(6), ts TIMESTAMP(3) NULL, c CHAR(5) CHARSET latin1, x TEXT CHARSET utf8mb4, bin BINARY(4),
  bl BLOB, e ENUM('a','b'), s SET('p','q'), j JSON, geo POINT);
INSERT INTO types VALUES
  (1, 18446744073709551615, 42, -0.5, 16777.217, 1.1, 1e300, 0xFFFFFFFFFFFFFFFF, 0, '9999-12-31', '-838:59:58.000001', '2024-02-29 00:00:00',
   '2030-01-01 01:02:03.120', 'é€ ', '😀\\ ', 'a', '', 'b', 'p,q', '{"bb": [1.0, 1e20, 1.5e-7, 18446744073709551615], "a": "é\\n"}', POINT(1, 2)),
  (2, 0, 0, 0, 1e-30, 0, 0.1, 0, 2155, '0001-01-01', '-00:00:00.5', '1000-01-01 23:59:59.999999', '1970-01-01 00:00:01', '', '', '', 0x00FF, 'a', '', 'null', NULL);
INSERT INTO types (id) VALUES (3);
CREATE TABLE keyed (e ENUM('z','a'), t TIME(2), b VARBINARY(4), dt DATETIME(3), n DECIMAL(6,2), c VARCHAR(5) CHARSET latin1, bits BIT(5), y YEAR, v INT,
  PRIMARY KEY (e, t, b, dt, n, c, bits, y));
INSERT INTO keyed VALUES ('z', '-100:00:00.5', 0x00, '2020-01-01', 1.5, 'é''\\', 5, 0, 1), ('a', '01:00:00', '', '2020-01-01 00:00:00.01', -10, '', 0, 2000, 2),
  ('a', '01:00:00', '', '2020-01-01 00:00:00.01', -10, 'B', 0, 2000, 3);
CREATE TABLE floats (f FLOAT, g DOUBLE, PRIMARY KEY (f, g));
INSERT INTO floats VALUES (1.1, 0.1), (-3e20, 1e-200), (16777.217, 5);`

func TestVerifyReadsEveryType(t *testing.T) {
	t.Parallel()
	for flavor, engine := range map[rig.Flavor]pgproxy.Engine{rig.MySQL84: pgproxy.DSQL, rig.MySQL57: pgproxy.CockroachDB, rig.MariaDB: pgproxy.PostgreSQL} {
		t.Run(fmt.Sprint(flavor, "-", engine), func(t *testing.T) {
			t.Parallel()
			p := newPairOn(t, rig.MySQL(t, flavor), engine)
			p.source.Script(t, everyType)
			p.catchUp()
			if engine == pgproxy.PostgreSQL {
				p.target.Exec(t, "ALTER DATABASE "+p.target.Name+" SET datestyle = 'German'", "ALTER DATABASE "+p.target.Name+" SET bytea_output = 'escape'",
					"ALTER DATABASE "+p.target.Name+" SET extra_float_digits = 0")
			}
			// At this rate each row is a range of its own, so every key serves as a bound.
			sameLines(t, p.verify(0, "--rows-per-second", "4", p.source.Name+".keyed").findings())
			p.target.Exec(t, `UPDATE types SET i = i - 1, n = n + 1e-10, f = 16777.219, g = 1.0000000000000002e300, t = t + interval '1 microsecond',
					ts = ts + interval '1 millisecond', x = rtrim(x), bl = NULL, bin = 'a', j = replace(j::text, '615', '614')::jsonb WHERE id = 1`,
				"UPDATE types SET c = '' WHERE id = 3", "UPDATE keyed SET v = 0 WHERE v = 1", "DELETE FROM floats WHERE g = 0.1")
			sameLines(t, p.verify(3).findings(),
				"types: 1 changed 1 i,n,f,g,t,ts,x,bin,bl,j", "types: 1 changed 3 c",
				`keyed: 1 changed 00/5/é'\/2020-01-01/z/1.5/-100:00:00.5/0 v`, "floats: 1 missing 1.1/0.1")
		})
	}
}

func TestVerifyNamesAndRepairsDifferences(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.source.Exec(t,
		"CREATE TABLE plain (id INT PRIMARY KEY, a INT, b TEXT)", "INSERT INTO plain SELECT i, i, 'x' FROM "+numbers(10_500),
		"CREATE TABLE words (w VARCHAR(20), n INT, v INT, PRIMARY KEY (w, n DESC))",
		"INSERT INTO words SELECT CONCAT(ELT(1 + i % 4, 'a', 'B', 'é', '_'), i DIV 8), i, 0 FROM "+numbers(1200),
		"CREATE TABLE bag (a INT, b TEXT)", "INSERT INTO bag VALUES (1, 'x'), (1, 'x'), (1, 'x'), (2, NULL), (3, '')")
	p.follow()
	if r := p.verify(0); r.Version != 1 || r.Result != "equal" || r.Stream != "running" || r.Tables[0].Rows != 5 || r.Tables[1].Rows != 10_500 {
		t.Errorf("got %+v", r)
	}
	p.target.Exec(t,
		"DELETE FROM plain WHERE id = 10000", "UPDATE plain SET b = 'X' WHERE id = 10001", "INSERT INTO plain VALUES (-1, 0, ''), (99999, 0, '')",
		"UPDATE words SET w = 'b0' WHERE n = 1", "UPDATE words SET v = 1 WHERE n = 2", "INSERT INTO words VALUES ('😀', 0, 0)",
		"DELETE FROM bag WHERE ctid IN (SELECT ctid FROM bag WHERE a = 1 LIMIT 2)", "INSERT INTO bag VALUES (2, NULL)")
	sameLines(t, p.verify(3, "--repair").findings(),
		"plain: 1 missing 10000", "plain: 1 changed 10001 b", "plain: 1 extra -1", "plain: 1 extra 99999", "plain: repair rows",
		"words: 1 missing 1/B0", "words: 1 extra 1/b0", "words: 1 changed 2/é0 v", "words: 1 extra 0/😀", "words: repair rows",
		"bag: 2 missing 1/x", "bag: 1 extra 2/NULL", "bag: repair table")
	sameLines(t, p.verify(0).findings())

	p.target.Exec(t, "UPDATE plain SET a = 0")
	mentions(t, p.expect(3, "verify", "--repair", "--max-listed", "2", p.source.Name+".plain").Stdout,
		"changed   id=2 in a\n  and ", "read the table again")
	p.holds("SELECT count(*) FROM words", "1200")
	sameLines(t, p.verify(0).findings())
}

func TestVerifyHonoursSettingsAndTheUsersTypes(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.DSQL)
	p.configure(`nul = "replace"
oversized = "null"
invalid_dates = "null"
ignore_deletes = true
tables = { "DB.old" = "new" }
columns = { "DB.old.desc" = "description" }
types = { "DB.old.paid" = "boolean", "DB.old.raw" = "text" }
[source.copy]
where = { "DB.part" = "id > 2 -- recent", "DB.bag" = "a > 1" }`)
	p.source.Script(t, "SET sql_mode = 'ALLOW_INVALID_DATES';"+
		"CREATE TABLE old (id VARCHAR(5) PRIMARY KEY, `desc` TEXT, paid BOOL, d DATE, raw DATETIME, j JSON, big LONGBLOB);"+
		`INSERT INTO old VALUES ('a\0', 'x\0y', 1, '0000-00-00', '0000-00-00', '["\\u0000", "\\\\u0000"]', REPEAT('x', 1100000)),
			('b', '', 0, '2023-02-30', '2020-01-01', '1', ''), ('gone', '', 0, NULL, NULL, NULL, NULL);
		CREATE TABLE part (id INT PRIMARY KEY); INSERT INTO part VALUES (1), (2), (3), (4);
		CREATE TABLE bag (a INT); INSERT INTO bag VALUES (1), (1), (2), (3);
		CREATE TABLE own (id CHAR(36) COLLATE utf8mb4_bin PRIMARY KEY, raw BINARY(16), mood ENUM('ok', 'sad'), flag BIT(1), code VARCHAR(4), n INT);
		INSERT INTO own VALUES ('A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11', 0xa0eebc999c0b4ef8bb6d6bb9bd380a11, 'ok', 1, 'ab', 7)`)
	p.target.Exec(t, "CREATE TYPE mood AS ENUM ('sad', 'ok')",
		"CREATE TABLE own (id uuid PRIMARY KEY, raw uuid, mood mood, flag bool, code char(4), n numeric(9,2), more int DEFAULT 1)")
	p.catchUp()
	p.source.Exec(t, "DELETE FROM old WHERE id = 'gone'", "DELETE FROM bag WHERE a = 3")
	p.catchUp()
	expected := []string{
		"old: 1 by ignore_deletes", "old: 1 by nul id", "old: 1 by nul desc", "old: 1 by nul j", "old: 1 by oversized big", "old: 1 by zero_dates d",
		"old: 1 by invalid_dates d",
		"part: 2 by source.copy.where", "bag: 2 by source.copy.where", "bag: 1 by ignore_deletes",
	}
	sameLines(t, p.verify(0).findings(), expected...)

	p.target.Exec(t, "UPDATE new SET paid = false, d = '2000-01-01' WHERE paid", "DELETE FROM part WHERE id = 3", "DELETE FROM bag WHERE a = 2",
		"UPDATE own SET mood = 'sad', flag = false")
	p.source.Exec(t, "INSERT INTO own (id) VALUES ('no uuid')")
	r := p.verify(3)
	sameLines(t, r.findings(), append(expected, "old: 1 changed a\uFFFD paid,d", "part: 1 missing 3", "bag: 1 missing 2",
		"own: 1 changed a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11 mood,flag", "own: 1 missing no uuid")...)
	if r.Stream != "behind" {
		t.Errorf("the stream is said to be %s", r.Stream)
	}
}

func TestVerifyTellsLagAndHotRowsFromDifferences(t *testing.T) {
	t.Parallel()
	p := newPairOn(t, rig.NewMySQL(t, rig.MySQL84, rig.MySQLOptions{NoGTID: true}), pgproxy.PostgreSQL)
	p.source.Exec(t, "CREATE TABLE hot (id INT PRIMARY KEY, n INT)", "INSERT INTO hot SELECT i, 0 FROM "+numbers(50),
		"CREATE TABLE queue (k CHAR(1) PRIMARY KEY)", "CREATE TABLE log (n INT)")
	stream := p.follow()
	ctx, stop := context.WithCancel(context.Background())
	var writer sync.WaitGroup
	defer writer.Wait()
	defer stop()
	sameLines(t, p.verify(0).findings())
	writer.Go(func() {
		for ctx.Err() == nil {
			for _, statement := range []string{
				"UPDATE hot SET n = n + 1 WHERE id = 1", "INSERT INTO queue VALUES ('a')", "UPDATE hot SET n = 1 - n WHERE id IN (2, 3)",
				"INSERT INTO log VALUES (1)", "DELETE FROM queue",
			} {
				if _, err := p.source.DB.Exec(statement); err != nil {
					t.Error(err)
					return
				}
			}
		}
	})
	for range 3 {
		sameLines(t, p.verify(0).findings())
	}
	p.target.Exec(t, "UPDATE hot SET n = 9 WHERE id = 40")
	sameLines(t, p.verify(3).findings(), "hot: 1 changed 40 n")
	stop()
	writer.Wait()

	// A stream that is held up is not taken for a difference.
	p.target.Exec(t, "UPDATE hot SET n = 0 WHERE id = 40")
	lock, err := p.target.DB.Begin()
	rig.Must(t, err)
	_, err = lock.Exec("SELECT 1 FROM hot WHERE id = 41 FOR UPDATE")
	rig.Must(t, err)
	p.source.Exec(t, "UPDATE hot SET n = 5 WHERE id = 41", "FLUSH BINARY LOGS")
	mentions(t, p.expect(1, "verify", "--wait", "100ms").Stderr, "the stream has not reached", "--wait")
	waiting := p.command("verify").Start(t)
	rig.Must(t, lock.Rollback())
	if code := waiting.Wait(t); code != 0 {
		t.Errorf("exit code %d: %s", code, waiting.Stdout())
	}

	stream.Stop(t)
	mentions(t, p.expect(0, "verify").Stdout, "The stream is not running, and has applied all")
	p.source.Exec(t, "DELETE FROM hot WHERE id = 50", "ALTER TABLE queue RENAME TO line")
	p.target.Exec(t, "ALTER TABLE log RENAME n TO m")
	mentions(t, p.expect(3, "verify").Stdout, "extra     id=50", "is behind MySQL", "not as the stream last saw it", `lacks the columns ["n"]`)
}

func TestVerifyWithoutAStream(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.source.Script(t, `CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 1), (2, 2), (3, 3);
		CREATE TABLE unused (id INT); CREATE TABLE other (id INT); INSERT INTO other VALUES (1)`)
	mentions(t, p.expect(2, "verify").Stderr, `the target has no stream "replicant", and none of`)
	p.target.Exec(t, "CREATE TABLE t (id int PRIMARY KEY, v int)", "INSERT INTO t VALUES (1, 1), (2, 0)")
	r := p.verify(3, "--wait", "50ms")
	sameLines(t, r.findings(), "t: 1 changed 2 v", "t: 1 missing 3",
		"other: the target has no table other: if it is mapped or left out, pass the same settings as to the process that fills the target")
	if r.Stream != "absent" {
		t.Errorf("the stream is said to be %s", r.Stream)
	}
	mentions(t, p.expect(2, "verify", "--repair").Stderr, "none can repair it")
	mentions(t, p.expect(2, "cutover").Stderr, `the target has no stream "replicant"`)

	// Rows that arrive while verify looks at them again were only late.
	patient := p.command("verify", "--wait", "20s", "--exclude", p.source.Name+".other").Start(t)
	patient.WaitFor(t, "a second look", func() error {
		return p.target.DB.QueryRow(`SELECT 1 FROM pg_stat_activity WHERE datname = current_database()
			AND query LIKE '%FROM "public"."t" WHERE%' AND pid <> pg_backend_pid() AND state = 'idle'`).Scan(new(int))
	})
	p.target.Exec(t, "UPDATE t SET v = 2 WHERE id = 2", "INSERT INTO t VALUES (3, 3)")
	if code := patient.Wait(t); code != 0 {
		t.Errorf("exit code %d: %s", code, patient.Stdout())
	}
}

func TestVerifyResumes(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.source.Exec(t, "CREATE TABLE t (id INT PRIMARY KEY, v INT)", "INSERT INTO t SELECT i, 0 FROM "+numbers(3000))
	p.catchUp()
	mentions(t, p.expect(2, "verify", "no.such").Stderr, `no table "no.such"`)
	mentions(t, p.expect(2, "verify", "--parallel", "0").Stderr, "--parallel must be")
	p.target.Exec(t, "UPDATE t SET v = 1 WHERE id IN (1, 3000)")
	slow := p.command("verify", "--rows-per-second", "20", "--state", "kept").Start(t)
	var path string
	slow.WaitFor(t, "saved progress", func() error {
		files, _ := filepath.Glob(filepath.Join(p.dir, "kept", "*.json"))
		if len(files) == 0 {
			return os.ErrNotExist
		}
		path = files[0]
		return nil
	})
	slow.Kill()
	saved, err := os.ReadFile(path)
	rig.Must(t, err)
	for content, complaint := range map[string]string{
		strings.Replace(string(saved), `"version":1`, `"version":2`, 1): "upgrade replicant", string(saved[:40]): "is damaged",
	} {
		rig.Must(t, os.WriteFile(path, []byte(content), 0o600))
		mentions(t, p.expect(1, "verify", "--resume", "--state", "kept").Stderr, complaint)
		if left, _ := os.ReadFile(path); string(left) != content {
			t.Error("the refused file was changed")
		}
	}
	rig.Must(t, os.WriteFile(path, saved, 0o600))
	p.target.Exec(t, "UPDATE t SET v = 1 WHERE id = 2") // in the part that is not read again
	r := p.verify(3, "--resume", "--state", "kept")
	sameLines(t, r.findings(), "t: 1 changed 1 v", "t: 1 changed 3000 v")
	if _, err := os.Stat(path); r.Tables[0].Rows != 3000 || err == nil {
		t.Errorf("%d rows were counted, and the progress file gives %v", r.Tables[0].Rows, err)
	}
}

func TestVerifyFollowsDDL(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.source.Script(t, `CREATE TABLE a (id INT PRIMARY KEY); CREATE TABLE b (id INT PRIMARY KEY, old INT); CREATE TABLE c (id INT PRIMARY KEY);
		INSERT INTO b VALUES (1, 1)`)
	p.catchUp()
	p.follow()
	lock, err := p.target.DB.Begin()
	rig.Must(t, err)
	_, err = lock.Exec("LOCK TABLE a")
	rig.Must(t, err)
	held := p.command("verify", "--parallel", "1").Start(t)
	held.WaitFor(t, "verify to reach the first table", func() error {
		return p.target.DB.QueryRow("SELECT 1 FROM pg_locks WHERE NOT granted AND relation = 'a'::regclass").Scan(new(int))
	})
	p.source.Exec(t, "ALTER TABLE b DROP old, ADD new INT DEFAULT 5", "DROP TABLE c")
	rig.Must(t, lock.Rollback())
	if code := held.Wait(t); code != 1 {
		t.Errorf("exit code %d", code)
	}
	mentions(t, held.Stdout(), ".b  1 rows", ".c  it was dropped or renamed", "2 equal, 0 different, 1 not compared")
}
