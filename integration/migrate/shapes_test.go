package migrate

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

var printedAlter = regexp.MustCompile(`(?:ALTER TABLE|ALTER TYPE|DROP INDEX) [^;]*;`)

// obey runs the ALTER statements that a message gives, in a session whose time zone is nobody else's.
func (p *pair) obey(message string) {
	p.t.Helper()
	statements := printedAlter.FindAllString(message, -1)
	if len(statements) == 0 {
		p.t.Fatalf("no statement is given in: %s", message)
	}
	p.target.Exec(p.t, "BEGIN; SET LOCAL timezone = 'America/Lima';"+strings.Join(statements, "")+"COMMIT")
}

// onRunAndApply gives a test a function that brings the target up to date, or stops with an exit code, and returns the log.
func onRunAndApply(t *testing.T, test func(p *pair, deliver func(code int) string)) {
	t.Parallel()
	t.Run("run", func(t *testing.T) {
		t.Parallel()
		p := newPair(t, pgproxy.PostgreSQL)
		test(p, func(code int) string { return p.expect(code, "run", "--until-caught-up").Stderr })
	})
	t.Run("apply", func(t *testing.T) {
		t.Parallel()
		p := newPair(t, pgproxy.PostgreSQL)
		test(p, func(code int) string { return p.receive(code, "debezium-schema").Stderr })
	})
}

func (p *pair) await(process *rig.Process, query string) {
	p.t.Helper()
	process.WaitFor(p.t, query, func() error { return p.target.DB.QueryRow(query).Scan(new(int)) })
}

func TestThePrintedRetypingKeepsTheValues(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.configure(`datetime_zone = "+09:00"
types = { "*.b" = "text", "*.at" = "timestamptz(0)", "*.exact" = "timestamp(0)", "*.ts" = "timestamp(0)", "*.flag" = "boolean", ` +
		`"*.bits" = "numeric(2)", "*.code" = "uuid", "*.raw" = "uuid", "*.n" = "numeric(6,2)" }`)
	p.source.Script(t, `SET time_zone = '+00:00';
		CREATE TABLE t (id INT PRIMARY KEY, b VARBINARY(20), at DATETIME(6), exact DATETIME(6), ts TIMESTAMP(6) NULL, flag INT, bits BIT(9),
		code CHAR(32), raw VARBINARY(16), n BIGINT);
		INSERT INTO t VALUES (1, 'a\\\\b\\101', '2024-01-01 09:00:00', '2024-01-01 09:00:00', '2024-01-01 00:00:00', 1, 5,
		'a0eebc999c0b4ef8bb6d6bb9bd380a11', 0xa0eebc999c0b4ef8bb6d6bb9bd380a00, 5)`)
	p.catchUp()
	advice := p.expect(0, "check", "--all").Stdout
	mentions(t, advice, `column "exact"`, `ALTER TABLE "public"."t" ALTER COLUMN "b" TYPE bytea`)
	p.obey(advice)
	p.rows("SELECT encode(b, 'hex'), at, exact, ts, flag, bits, code, encode(raw, 'hex'), n FROM t", `(615c5c625c313031,"2024-01-01 00:00:00+00","2024-01-01 09:00:00",`+
		`"2024-01-01 00:00:00+00",1,000000101,a0eebc999c0b4ef8bb6d6bb9bd380a11,a0eebc999c0b4ef8bb6d6bb9bd380a00,5)`)
	if again := p.expect(0, "check").Stdout; strings.Contains(again, "ALTER TABLE") {
		t.Errorf("check still advises:\n%s", again)
	}
}

// createIgnoringCase makes a table that may use the type citext and the collation ci.
func (p *pair) createIgnoringCase(table string) {
	p.t.Helper()
	var hasICU bool
	rig.Must(p.t, p.target.DB.QueryRow("SELECT EXISTS (SELECT FROM pg_collation WHERE collprovider = 'i')").Scan(&hasICU))
	if !hasICU {
		p.t.Skip("this PostgreSQL was built without ICU, as conda-forge's 12 is")
	}
	p.target.Exec(p.t, "CREATE EXTENSION citext", "CREATE COLLATION ci (provider = icu, locale = 'und-u-ks-level2', deterministic = false)", table)
}

func TestKeysThatIgnoreCaseDoNotMergeRows(t *testing.T) {
	t.Parallel()
	for name, table := range map[string]string{
		"citext": "k citext PRIMARY KEY, v int", "collation": "k text COLLATE ci PRIMARY KEY, v int",
	} {
		t.Run(name, func(t *testing.T) {
			onRunAndApply(t, func(p *pair, deliver func(int) string) {
				p.createIgnoringCase("CREATE TABLE t (" + table + ")")
				p.source.Exec(p.t, "CREATE TABLE t (k VARCHAR(9) COLLATE utf8mb4_bin PRIMARY KEY, v INT)", "INSERT INTO t VALUES ('Bob', 1), ('bob', 2)")
				log := deliver(1)
				mentions(p.t, log, `column "k"`, "ignores case")
				p.obey(log)
				deliver(0)
				p.rows("SELECT * FROM t ORDER BY v", "(Bob,1) (bob,2)")
			})
		})
	}
}

func TestKeysThatIgnoreCaseOnBothSides(t *testing.T) {
	onRunAndApply(t, func(p *pair, deliver func(int) string) {
		p.createIgnoringCase("CREATE TABLE t (k citext, j text COLLATE ci, v int, PRIMARY KEY (k, j))")
		p.source.Exec(p.t, "CREATE TABLE t (k VARCHAR(9), j VARCHAR(9), v INT, PRIMARY KEY (k, j))", "INSERT INTO t VALUES ('Bob', 'A', 1), ('eve', 'b', 2)")
		deliver(0)
		p.source.Exec(p.t, "UPDATE t SET v = v + 2")
		deliver(0)
		p.rows("SELECT * FROM t ORDER BY v", "(Bob,A,3) (eve,b,4)")
		if strings.HasSuffix(p.t.Name(), "run") {
			p.source.Exec(p.t, "UPDATE t SET k = 'BOB', j = 'a' WHERE v = 3", "DELETE FROM t WHERE v = 4")
			deliver(0)
			p.rows("SELECT * FROM t", "(BOB,a,3)")
		}
	})
}

func TestTwoSpellingsOfAUUIDDoNotMergeRows(t *testing.T) {
	t.Parallel()
	const first = "A0EEBC999C0B4EF8BB6D6BB9BD380A11"
	for name, second := range map[string]string{"hyphens": "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", "case": strings.ToLower(first)} {
		t.Run(name, func(t *testing.T) {
			onRunAndApply(t, func(p *pair, deliver func(int) string) {
				p.target.Exec(p.t, "CREATE TABLE t (k uuid PRIMARY KEY, v int)")
				p.source.Exec(p.t, "CREATE TABLE t (k VARCHAR(36) COLLATE utf8mb4_bin PRIMARY KEY, v INT)", "INSERT INTO t VALUES ('"+first+"', 1), (REPEAT('1', 32), 0)")
				deliver(0)
				p.source.Exec(p.t, "DELETE FROM t WHERE v = 0", "INSERT INTO t VALUES ('"+second+"', 2)")
				log := deliver(1)
				mentions(p.t, log, `key column "k"`, "two rows one")
				p.obey(log)
				deliver(0)
				p.rows("SELECT * FROM t WHERE v > 0 ORDER BY v", "("+first+",1) ("+second+",2)")
			})
		})
	}
}

func TestAReplacedNULDoesNotMergeRows(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.source.Script(t, `CREATE TABLE t (k VARCHAR(9) COLLATE utf8mb4_bin PRIMARY KEY, v INT); INSERT INTO t VALUES (X'61EFBFBD', 1);
		CREATE TABLE later LIKE t`)
	p.catchUp()
	// The setting is changed only for the NUL, and the two keys come in different runs.
	p.configure("nul = \"replace\"\ndead_letters = true")
	p.source.Exec(t, "INSERT INTO t VALUES (X'6100', 2)")
	mentions(t, p.stops(), `key column "k"`, "two rows one", ".t --skip-changes")
	p.rows("SELECT v FROM t", "(1)")
	p.source.Exec(t, "UPDATE t SET k = 'b' WHERE v = 1")
	p.expect(0, "reload", p.source.Name+".t", "--skip-changes")
	p.source.Exec(t, "INSERT INTO later VALUES (X'6100', 0)", "TRUNCATE later", "INSERT INTO later VALUES (X'61EFBFBD', 0)")
	p.catchUp()
	p.rows("SELECT * FROM t ORDER BY v", "(b,1) (a\uFFFD,2)")

	// Both come in a first copy.
	p = newPair(t, pgproxy.PostgreSQL)
	p.configure(`nul = "replace"`)
	p.source.Script(t, `CREATE TABLE t (k VARCHAR(9) COLLATE utf8mb4_bin PRIMARY KEY, v INT); INSERT INTO t VALUES (X'61EFBFBD', 1), (X'6100', 2)`)
	mentions(t, p.stops(), "two rows one")
	p.source.Exec(t, "UPDATE t SET k = 'b' WHERE v = 2")
	p.expect(0, "reload", p.source.Name+".t", "--skip-changes")
	p.catchUp()
	p.rows("SELECT * FROM t ORDER BY v", "(a\uFFFD,1) (b,2)")

	// A receiver cannot reload.
	p = newPair(t, pgproxy.PostgreSQL)
	p.configure(`nul = "replace"`)
	p.source.Script(t, `CREATE TABLE t (k VARCHAR(9) COLLATE utf8mb4_bin PRIMARY KEY, v INT); INSERT INTO t VALUES (X'6100', 1)`)
	p.receive(0, "debezium-schema")
	p.source.Exec(t, "INSERT INTO t VALUES (X'61EFBFBD', 2)")
	p.obey(p.receive(1, "debezium-schema").Stderr)
	p.configure("nul = \"replace\"\n[receive.encodings]\n\"DB.t.k\" = \"text\"")
	p.receive(0, "debezium-schema")
	p.rows("SELECT encode(k, 'hex'), v FROM t ORDER BY v", "(6100,1) (61efbfbd,2)")
}

func TestAColumnRetypedUnderTheStream(t *testing.T) {
	t.Parallel()
	const retype = `ALTER TABLE t ALTER at TYPE timestamptz USING at AT TIME ZONE 'Asia/Tokyo', ALTER b TYPE text USING convert_from(b, 'UTF8')`
	const want = `(1,"2019-12-31 15:00:00+00",a) (2,"2019-12-31 15:00:00+00",Main)`
	const tokyo = "datetime_zone = \"Asia/Tokyo\"\n"
	setUp := func(t *testing.T, engine pgproxy.Engine, settings string) *pair {
		t.Parallel()
		p := newPair(t, engine)
		p.configure(tokyo + settings)
		p.source.Exec(t, "CREATE TABLE t (id INT PRIMARY KEY, at DATETIME, b VARBINARY(9), n DECIMAL(8,4))")
		return p
	}
	for name, c := range map[string]struct {
		engine   pgproxy.Engine
		settings string
	}{
		"run": {pgproxy.PostgreSQL, ""}, "fire": {pgproxy.PostgreSQL, `triggers = "fire"`}, "writers": {pgproxy.PostgreSQL, "writers = 2"},
		"CockroachDB": {pgproxy.CockroachDB, ""}, "DSQL": {pgproxy.DSQL, ""},
	} {
		t.Run(name, func(t *testing.T) {
			p := setUp(t, c.engine, c.settings)
			p.catchUp()
			stream := p.follow()
			alter := func(sql string) {
				p.target.Exec(t, sql)
				if c.engine != pgproxy.PostgreSQL {
					time.Sleep(time.Second) // these engines are asked that often
				}
			}
			p.source.Exec(t, "INSERT INTO t VALUES (1, '2020-01-01', 'a', 1)")
			p.await(stream, "SELECT 1 FROM t")
			alter(retype)
			p.source.Exec(t, "INSERT INTO t VALUES (2, '2020-01-01', 'Main', 1)")
			p.await(stream, "SELECT 1 FROM t WHERE id = 2")
			p.rows("SELECT id, at, b FROM t ORDER BY id", want)

			alter("ALTER TABLE t ALTER n TYPE numeric(8,2)")
			p.source.Exec(t, "UPDATE t SET n = 1.2345")
			if stream.Wait(t) != 1 {
				t.Fatal("a value that would be rounded did not stop the stream")
			}
			mentions(t, stream.Stderr(), `column "n"`, "would change")
		})
	}
	t.Run("apply", func(t *testing.T) {
		p := setUp(t, pgproxy.PostgreSQL, "")
		reader, writer, err := os.Pipe()
		rig.Must(t, err)
		defer func() { _ = reader.Close() }()
		receiver := rig.Command{Dir: p.dir, Args: []string{"apply", "--from", "-", "--to", p.to, "--config", "config.toml"}, Stdin: reader}.Start(t)
		send := func(id int, b string) {
			p.source.Exec(t, "DELETE FROM t", fmt.Sprintf("INSERT INTO t VALUES (%d, '2020-01-01', '%s', 1)", id, b))
			_, err := writer.WriteString(rig.Run(t, "run", "--source", p.source.URL(), "--format", "debezium-schema", "--until-caught-up").Stdout)
			rig.Must(t, err)
			p.await(receiver, fmt.Sprintf("SELECT 1 FROM t WHERE id = %d", id))
		}
		send(1, "a")
		p.target.Exec(t, retype)
		send(2, "Main")
		rig.Must(t, writer.Close())
		p.rows("SELECT id, at, b FROM t ORDER BY id", want)
	})
}

// asPlainUser has the stream connect as a role that is no superuser.
func (p *pair) asPlainUser() {
	p.target.Exec(p.t, fmt.Sprintf(`CREATE ROLE %s LOGIN; GRANT CREATE ON SCHEMA public TO %[1]s;
		DO $$ BEGIN EXECUTE format('GRANT CREATE ON DATABASE %%I TO %[1]s', current_database()); END $$`, p.source.Name))
	p.to = strings.Replace(p.to, "postgres@", p.source.Name+"@", 1)
}

const hideRows = `ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
	CREATE POLICY s ON t FOR SELECT USING (true); CREATE POLICY i ON t FOR INSERT WITH CHECK (true); CREATE POLICY u ON t FOR UPDATE USING (true)`

func TestRowSecurityIsRefused(t *testing.T) {
	onRunAndApply(t, func(p *pair, deliver func(int) string) {
		p.asPlainUser()
		p.source.Exec(p.t, "CREATE TABLE t (id INT PRIMARY KEY)", "INSERT INTO t VALUES (1)")
		deliver(0)
		p.target.Exec(p.t, hideRows)
		p.source.Exec(p.t, "INSERT INTO t VALUES (2)")
		mentions(p.t, p.expect(1, "check").Stdout, "row-level security", "NO FORCE")
		log := deliver(1)
		mentions(p.t, log, "row-level security", "BYPASSRLS")
		p.obey(log)
		deliver(0)
		p.rows("SELECT * FROM t ORDER BY id", "(1) (2)")
	})
}

func TestRowSecurityAddedUnderTheStream(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.asPlainUser()
	p.source.Exec(t, "CREATE TABLE t (id INT PRIMARY KEY)", "INSERT INTO t VALUES (1)")
	stream := p.follow()
	p.source.Exec(t, "INSERT INTO t VALUES (2)")
	p.await(stream, "SELECT 1 FROM t HAVING count(*) = 2")
	p.target.Exec(t, hideRows)
	p.source.Exec(t, "DELETE FROM t WHERE id = 1")
	if stream.Wait(t) != 1 {
		t.Fatal("a delete that the policies hide did not stop the stream")
	}
	mentions(t, stream.Stderr(), "ALTER ROLE")
	p.target.Exec(t, "ALTER ROLE "+p.source.Name+" BYPASSRLS")
	p.catchUp()
	p.rows("SELECT * FROM t", "(2)")
}

func TestTheAdviceForAnImpossibleDateKeepsAllDates(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.source.Script(t, `SET sql_mode = ''; CREATE TABLE t (id INT PRIMARY KEY, at DATETIME(3)); INSERT INTO t VALUES (1, '2020-01-01 10:00:00.5'), (2, 0)`)
	p.catchUp()
	p.source.Script(t, `SET sql_mode = ''; INSERT INTO t VALUES (3, '1985-00-00')`)
	log := p.expect(1, "run", "--until-caught-up").Stderr
	mentions(t, log, "correct the row in MySQL and run `replicant reload --skip-changes "+p.source.Name+".t`")
	p.obey(log)
	p.rows("SELECT at FROM t WHERE id = 1", `("2020-01-01 10:00:00.500")`)
	p.catchUp()
	p.rows("SELECT at FROM t ORDER BY id", `("2020-01-01 10:00:00.500") ("0000-00-00 00:00:00.000") ("1985-00-00 00:00:00.000")`)
}

func TestCorrectingARefusedRowAndReloading(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.target.Exec(t, "CREATE TABLE t (k uuid PRIMARY KEY)")
	p.source.Exec(t, "CREATE TABLE t (k VARCHAR(36) PRIMARY KEY)", "INSERT INTO t VALUES (REPEAT('a', 32))")
	p.catchUp()
	p.source.Exec(t, "INSERT INTO t VALUES ('bbbbbbbb-bbbb-bbbb-bbbb-bbbbbbbbbbbb')")
	mentions(t, p.expect(1, "run", "--until-caught-up").Stderr, "replicant reload --skip-changes "+p.source.Name+".t")
	p.source.Exec(t, "UPDATE t SET k = 'aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa' WHERE k = REPEAT('a', 32)")
	p.expect(0, "reload", "--skip-changes", p.source.Name+".t")
	p.catchUp()
	p.rows("SELECT left(k::text, 1) FROM t ORDER BY k", "(a) (b)")
}

func TestARefusedValueNamesItsColumn(t *testing.T) {
	onRunAndApply(t, func(p *pair, deliver func(int) string) {
		p.source.Exec(p.t, "CREATE TABLE t (id INT PRIMARY KEY, big BIGINT UNSIGNED, name VARCHAR(9), rating ENUM('G', 'PG'), extras SET('a', 'b'))",
			"INSERT INTO t VALUES (1, 3000000000, 'long', 'PG', 'a,b')")
		p.target.Exec(p.t, "CREATE TYPE rating AS ENUM ('G')", "CREATE TABLE t (id int PRIMARY KEY, big int, name varchar(2), rating rating, extras text[])")
		mentions(p.t, p.expect(1, "check").Stdout, `failure: column "extras"`, `warning: column "big"`, `ADD VALUE 'PG'`)
		var logs string
		for range 4 {
			log := deliver(1)
			log = log[strings.LastIndex(log, "replicant: "):] // the warnings before it have advice too
			logs += log
			p.obey(log)
		}
		mentions(p.t, logs, `the column is "big"`, `the column is "name"`, `the column is "rating"`, `"extras"`)
		deliver(0)
		p.rows("SELECT * FROM t", `(1,3000000000,long,PG,"a,b")`)
	})
}

func TestCheckWarnsOfANarrowerChosenType(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.configure(`types = { "DB.t.big" = "bigint", "DB.t.at" = "timestamp(0)", "DB.t.doc" = "text[]" }`)
	p.source.Exec(t, "CREATE TABLE t (id INT PRIMARY KEY, big BIGINT UNSIGNED, at DATETIME(6), doc JSON)")
	mentions(t, p.expect(1, "check").Stdout, `warning: column "big"`, `warning: column "at"`, `failure: column "doc"`)
}
