package migrate

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// receive publishes the source's tables in a format, and applies the events to the target.
func (p *pair) receive(code int, format string) rig.Result {
	p.t.Helper()
	sent := rig.Run(p.t, "run", "--source", p.source.URL(), "--format", format, "--until-caught-up")
	if sent.ExitCode != 0 {
		p.t.Fatalf("the sender exited with %d\n%s", sent.ExitCode, sent.Stderr)
	}
	path := filepath.Join(p.dir, "events.jsonl")
	rig.Must(p.t, os.WriteFile(path, []byte(sent.Stdout), 0o600))
	events, err := os.Open(path)
	rig.Must(p.t, err)
	defer func() { _ = events.Close() }()
	result := rig.Command{Dir: p.dir, Args: []string{"apply", "--from", "-", "--to", p.to, "--config", "config.toml"}, Stdin: events}.Run(p.t)
	if result.ExitCode != code {
		p.t.Fatalf("apply exited with %d, want %d\n%s", result.ExitCode, code, result.Stderr)
	}
	return result
}

// rows checks a query in the target, whose rows are given as "(1,a) (2,)". Instants are shown in UTC.
func (p *pair) rows(query, want string) {
	p.t.Helper()
	p.holds("SELECT set_config('timezone', 'UTC', true) || string_agg(q::text, ' ') FROM ("+query+") AS q", "UTC"+want)
}

func TestBytesArriveAsTheirText(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.configure(`types = { "DB.chosen.doc" = "jsonb", "DB.chosen.n" = "integer" }`)
	p.source.Script(t, `CREATE TABLE page (title VARBINARY(50) PRIMARY KEY, body BLOB, kind VARBINARY(9), code BINARY(2), raw BINARY(16), id VARBINARY(36));
		INSERT INTO page VALUES ('Main_Page', 'héllo', 'wiki', 'en', 0xa0eebc999c0b4ef8bb6d6bb9bd380a00, 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11');
		CREATE TABLE bulk (title VARBINARY(50) PRIMARY KEY); INSERT INTO bulk SELECT CONCAT('p', i) FROM `+numbers(300)+`;
		CREATE TABLE chosen (doc BLOB, n VARBINARY(3)); INSERT INTO chosen VALUES ('{"a":1}', '12')`)
	p.target.Exec(t, "CREATE TYPE kind AS ENUM ('wiki')", "CREATE DOMAIN prose AS varchar(20)",
		"CREATE TABLE page (title text PRIMARY KEY, body prose, kind kind, code char(3), raw uuid, id uuid)", "CREATE TABLE bulk (title varchar(50) PRIMARY KEY)")
	p.catchUp()
	p.rows("SELECT * FROM page", `(Main_Page,héllo,wiki,"en ",a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a00,a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11)`)
	p.rows("SELECT min(title) FROM bulk", "(p1)")
	p.rows("SELECT doc -> 'a', n FROM chosen", "(1,12)")
	sameLines(t, p.verify(0).findings())

	p.target.Exec(t, "UPDATE page SET body = '68c3a96c6c6f'", "UPDATE bulk SET title = '7031' WHERE title = 'p1'")
	stream := p.follow()
	sameLines(t, p.verify(3, "--repair").findings(), "page: 1 changed 4d61696e5f50616765 body", "page: repair rows",
		"bulk: 1 missing 7031", "bulk: 1 extra 37303331", "bulk: repair rows")
	sameLines(t, p.verify(0).findings())

	p.source.Exec(t, "INSERT INTO bulk VALUES (0xFF)")
	if stream.Wait(t) != 1 {
		t.Fatal("bytes that are not text did not stop the stream")
	}
	mentions(t, stream.Stderr(), `column "title" of `+p.source.Name+".bulk", "not UTF-8", "make the column bytea")
	p.target.Exec(t, "ALTER TABLE bulk ALTER title TYPE bytea USING convert_to(title, 'UTF8')")
	p.catchUp()
	sameLines(t, p.verify(0).findings())

	// A table whose record does not say that its bytes were decoded is read again.
	p.target.Exec(t, "UPDATE page SET title = '4d61696e5f50616765'", `UPDATE _replicant.tables SET value = replace(value, ',"decodes_bytes":true', '')`)
	p.source.Exec(t, "UPDATE page SET body = 'new'")
	p.catchUp()
	p.rows("SELECT title, body FROM page", "(Main_Page,new)")
}

func TestNULArrivesInBytea(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.source.Exec(t, "CREATE TABLE job (id INT PRIMARY KEY, payload TEXT)", `INSERT INTO job VALUES (1, 'a\\b')`)
	p.catchUp()
	p.source.Exec(t, `INSERT INTO job VALUES (2, 'a\0b')`)
	mentions(t, p.expect(1, "run", "--until-caught-up").Stderr, `column "payload" of `+p.source.Name+".job", "make the column bytea")
	p.target.Exec(t, "ALTER TABLE job ALTER payload TYPE bytea USING convert_to(payload, 'UTF8')")
	p.catchUp()
	p.rows("SELECT encode(payload, 'hex') FROM job ORDER BY id", "(615c62) (610062)")
	sameLines(t, p.verify(0).findings())
}

func TestVerifyForgivesNothingThatATypeForgets(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.source.Script(t, `SET sql_mode = 'ALLOW_INVALID_DATES';
		CREATE TABLE t (id INT PRIMARY KEY, title VARBINARY(9), zip VARCHAR(5), pad VARCHAR(3), doc TEXT, born DATE, twice INT AS (id * 2), price DECIMAL(6,2));
		INSERT INTO t (id, title, zip, pad, doc, born, price) VALUES (1, 'a', '007', 'a ', '{"a":1,"a":2}', '1985-00-00', 1.5)`)
	p.target.Exec(t, `CREATE TABLE t (id int PRIMARY KEY, title text, zip int, pad char(3), doc jsonb, born date, twice int GENERATED ALWAYS AS (id * 3) STORED, price money)`,
		`INSERT INTO t (id, title, zip, pad, doc, price) VALUES (1, '61', 7, 'a', '{"a":2}', 1.5)`)
	sameLines(t, p.verify(3, "--wait", "10ms").findings(), "t: 1 changed 1 title,zip,pad,doc,born,twice")
}

func TestDatetimeNeedsItsZone(t *testing.T) {
	t.Parallel()
	server := rig.NewMySQL(t, rig.MySQL84, rig.MySQLOptions{Args: []string{"--default-time-zone=+09:00"}})
	const tokyo = `datetime_zone = "Asia/Tokyo"` + "\n"
	const row = `("2024-01-01 00:00:00+00","2023-12-31 15:00:00+00","2024-01-01 09:00:00")`
	setUp := func(t *testing.T) *pair {
		t.Parallel()
		p := newPairOn(t, server, pgproxy.PostgreSQL)
		p.source.Script(t, `SET time_zone = '+09:00'; CREATE TABLE t (at DATETIME PRIMARY KEY, day DATE, ts TIMESTAMP NULL);
			INSERT INTO t VALUES ('2024-01-01 09:00:00', '2024-01-01', '2024-01-01 09:00:00')`)
		p.target.Exec(t, "CREATE TABLE t (at timestamptz(3) PRIMARY KEY, day timestamptz, ts timestamp)")
		return p
	}
	t.Run("run", func(t *testing.T) {
		p := setUp(t)
		for _, verb := range []string{"check", "run"} {
			result := p.expect(1, verb, "--until-caught-up")
			mentions(t, result.Stdout+result.Stderr, `column "at"`, `column "day"`, `column "ts"`, "+09:00", "target.datetime_zone")
		}
		p.configure(tokyo + `types = { "DB.t.since" = "timestamptz", "DB.bulk.at" = "timestamptz" }
expected = ["DB.t.since"]`)
		p.source.Exec(t, "CREATE TABLE bulk (at DATETIME PRIMARY KEY)", "INSERT INTO bulk SELECT '2024-01-01' + INTERVAL i HOUR FROM "+numbers(300))
		p.catchUp()
		p.rows("SELECT * FROM t", row)
		p.rows("SELECT min(at) FROM bulk", `("2023-12-31 16:00:00+00")`)
		p.source.Exec(t, "ALTER TABLE t ADD since DATETIME DEFAULT '2020-01-01 09:00:00'", "DELETE FROM bulk ORDER BY at LIMIT 1")
		p.catchUp()
		p.rows("SELECT since FROM t", `("2020-01-01 00:00:00+00")`)
		sameLines(t, p.verify(0).findings())

		p.configure("")
		mentions(t, p.expect(3, "verify").Stdout, "target.datetime_zone")
		p.configure(`datetime_zone = "UTC"`)
		mentions(t, p.expect(3, "verify").Stdout, "missing")
		// Rows that were converted by another zone are read again.
		p.source.Exec(t, "UPDATE t SET day = '2024-02-01'", "DELETE FROM bulk ORDER BY at LIMIT 1")
		p.catchUp()
		sameLines(t, p.verify(0).findings())
	})
	t.Run("apply", func(t *testing.T) {
		p := setUp(t)
		mentions(t, p.receive(1, "debezium-schema").Stderr, "target.datetime_zone")
		p.configure(tokyo)
		p.receive(0, "debezium-schema")
		p.rows("SELECT * FROM t", row)
	})
	t.Run("apply without a schema", func(t *testing.T) {
		p := setUp(t)
		p.source.Exec(t, "UPDATE t SET day = NULL")
		mentions(t, p.receive(1, "debezium").Stderr, "target.datetime_zone")
		p.configure(tokyo)
		p.receive(0, "debezium")
		p.rows("SELECT at, ts FROM t", `("2024-01-01 00:00:00+00","2024-01-01 09:00:00")`)
	})
}

func TestDatetimeOfAServerInUTC(t *testing.T) {
	t.Parallel()
	server := rig.BorrowMySQL(t, rig.MySQL84, rig.MySQLOptions{})
	server.SetGlobal(t, "time_zone", "'+00:00'")
	p := newPairOn(t, server, pgproxy.PostgreSQL)
	p.configure("dead_letters = true")
	p.source.Exec(t, "CREATE TABLE t (at DATETIME PRIMARY KEY)", "INSERT INTO t VALUES ('2024-01-01 09:00:00'), ('2024-03-31 01:30:00')")
	p.target.Exec(t, "CREATE TABLE t (at timestamptz PRIMARY KEY CONSTRAINT early CHECK (at < '2024-02-01'))")
	p.catchUp()
	p.target.Exec(t, "ALTER TABLE t DROP CONSTRAINT early")
	if retry := (rig.Command{Dir: p.dir, Args: []string{"dead-letters", "retry", "--to", p.to, "--config", "config.toml"}}).Run(t); retry.ExitCode != 0 {
		t.Fatalf("retry exited with %d\n%s%s", retry.ExitCode, retry.Stdout, retry.Stderr)
	}
	p.rows("SELECT * FROM t ORDER BY at", `("2024-01-01 09:00:00+00") ("2024-03-31 01:30:00+00")`)

	// This zone is at +00:00 in winter only.
	server.Exec(t, "SET sql_log_bin = 0", "INSERT INTO mysql.time_zone VALUES (9001, 'N')", "INSERT INTO mysql.time_zone_name VALUES ('Test/Summer', 9001)",
		"INSERT INTO mysql.time_zone_transition_type VALUES (9001, 0, 0, 0, 'GMT'), (9001, 1, 3600, 1, 'BST')",
		"INSERT INTO mysql.time_zone_transition VALUES (9001, 1711846800, 1), (9001, 1729990800, 0)")
	server.SetGlobal(t, "time_zone", "'Test/Summer'")
	mentions(t, p.expect(1, "check").Stdout, "Test/Summer", "target.datetime_zone")
	p.source.Exec(t, "INSERT INTO t VALUES ('2024-07-01 09:00:00')")
	mentions(t, p.expect(1, "run", "--until-caught-up").Stderr, "Test/Summer", "target.datetime_zone")
}

func TestRoundingStops(t *testing.T) {
	t.Parallel()
	setUp := func(t *testing.T) *pair {
		t.Parallel()
		p := newPair(t, pgproxy.PostgreSQL)
		p.source.Exec(t, "CREATE TABLE t (id INT PRIMARY KEY, price DECIMAL(8,4), at DATETIME(6), ratio DOUBLE, code VARCHAR(9), paid TINYINT)",
			"INSERT INTO t SELECT i, 1.23, '2024-01-01 10:00:00', 0.1, 'ab', 1 FROM "+numbers(300))
		p.target.Exec(t, "CREATE TABLE t (id int PRIMARY KEY, price numeric(8,2), at timestamp(0), ratio real, code varchar(2), paid boolean)")
		return p
	}
	const rounded = `(1,1.23,"2024-01-01 10:00:01",0.12345679,ab,t)`
	const everyValue = "UPDATE t SET price = 1.2345, at = '2024-01-01 10:00:00.6', ratio = 0.123456789, code = 'ab ', paid = 2 WHERE id = 1"
	t.Run("run", func(t *testing.T) {
		p := setUp(t)
		p.catchUp()
		p.source.Exec(t, everyValue)
		for _, c := range [][2]string{{"price", "numeric(8,4)"}, {"at", "timestamp"}, {"ratio", "float8"}, {"code", "text"}, {"paid", "int2"}} {
			mentions(t, p.expect(1, "run", "--until-caught-up").Stderr, `column "`+c[0]+`" of `+p.source.Name+".t", "such as "+c[1], "target.rounding")
			p.target.Exec(t, "ALTER TABLE t ALTER "+c[0]+" TYPE "+c[1]+" USING "+strings.Replace(c[0], "paid", "paid::int", 1)+"::text::"+c[1])
		}
		p.catchUp()
		sameLines(t, p.verify(0).findings())
	})
	t.Run("copy", func(t *testing.T) {
		p := setUp(t)
		p.source.Exec(t, everyValue)
		mentions(t, p.expect(1, "run", "--until-caught-up").Stderr, `column "price"`, "target.rounding")
		p.configure(`rounding = "allow"`)
		p.catchUp()
		p.rows("SELECT * FROM t WHERE id = 1", rounded)
	})
	t.Run("apply", func(t *testing.T) {
		p := setUp(t)
		p.receive(0, "debezium-schema")
		p.source.Exec(t, everyValue)
		mentions(t, p.receive(1, "debezium-schema").Stderr, `column "price"`, "target.rounding")
		p.configure(`rounding = "allow"`)
		p.receive(0, "debezium-schema")
		p.rows("SELECT * FROM t WHERE id = 1", rounded)
	})
}

func TestAnotherKindOfTypeIsRefused(t *testing.T) {
	t.Parallel()
	const source, target = "CREATE TABLE t (id INT PRIMARY KEY, span BIGINT, zip VARCHAR(5))", "CREATE TABLE t (id int PRIMARY KEY, span interval, zip int)"
	t.Run("run", func(t *testing.T) {
		t.Parallel()
		p := newPair(t, pgproxy.PostgreSQL)
		p.source.Exec(t, "CREATE TABLE first (id INT)")
		p.catchUp()
		p.target.Exec(t, target)
		p.source.Exec(t, source)
		mentions(t, p.expect(1, "check").Stdout, `column "span"`, "another kind of type")
		mentions(t, p.expect(1, "run", "--until-caught-up").Stderr, `column "span"`, `.t.span" = "microseconds" to target.convert`, `.t.zip" = "integer" to target.types`)
		p.configure(`types = { "DB.t.zip" = "integer" }` + "\n" + `convert = { "DB.t.span" = "microseconds" }`)
		p.source.Exec(t, "INSERT INTO t VALUES (1, 5, '7')")
		p.catchUp()
		p.rows("SELECT * FROM t", "(1,00:00:00.000005,7)")
		p.source.Exec(t, "INSERT INTO t VALUES (2, 5, '007')")
		mentions(t, p.expect(1, "run", "--until-caught-up").Stderr, `column "zip"`, "would change")
	})
	t.Run("apply", func(t *testing.T) {
		t.Parallel()
		p := newPair(t, pgproxy.PostgreSQL)
		p.target.Exec(t, target)
		p.source.Exec(t, source, "INSERT INTO t VALUES (1, 5, '7')")
		mentions(t, p.receive(1, "debezium-schema").Stderr, `column "span"`, "would change")
	})
}

func TestDatesThatTheCalendarLacks(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.source.Script(t, `SET sql_mode = 'ALLOW_INVALID_DATES'; CREATE TABLE t (id INT PRIMARY KEY, born DATE, at DATETIME NOT NULL);
		INSERT INTO t VALUES (1, '0000-00-00', '0000-00-00'), (2, '0000-01-02', '0000-12-31 10:00:00')`)
	p.catchUp()
	p.source.Script(t, `SET sql_mode = 'ALLOW_INVALID_DATES'; INSERT INTO t VALUES (3, '1985-00-00', '2021-02-30')`)
	mentions(t, p.expect(1, "run", "--until-caught-up").Stderr, `column "born" of `+p.source.Name+".t", `target.invalid_dates to "null"`, "make the column text")
	p.target.Exec(t, "ALTER TABLE t ALTER born TYPE text")
	mentions(t, p.expect(1, "run", "--until-caught-up").Stderr, `column "at"`)
	p.configure(`invalid_dates = "null"`)
	p.catchUp()
	p.rows("SELECT * FROM t ORDER BY id", `(1,0000-00-00,) (2,0000-01-02,"0001-12-31 10:00:00 BC") (3,1985-00-00,)`)
	sameLines(t, p.verify(0).findings(), "t: 1 by zero_dates at", "t: 1 by invalid_dates at")
}

func TestZeroDateInAKey(t *testing.T) {
	t.Parallel()
	const rate = `SET sql_mode = '';
		CREATE TABLE rate (item INT, until DATE NOT NULL DEFAULT '0000-00-00', at DATETIME(6) NOT NULL, ts TIMESTAMP NOT NULL DEFAULT 0, cents INT, PRIMARY KEY (item, until, at, ts));
		INSERT INTO rate SELECT i, 0, 0, 0, 1 FROM `
	const first = "(1,-infinity,-infinity,-infinity,1)"
	for _, engine := range pgproxy.Engines() {
		t.Run(string(engine), func(t *testing.T) {
			t.Parallel()
			p := newPair(t, engine)
			p.source.Script(t, rate+numbers(300)+`; CREATE TABLE moved (id INT PRIMARY KEY, day DATE NOT NULL); INSERT INTO moved VALUES (1, 0), (2, '2020-01-01')`)
			p.catchUp()
			p.source.Script(t, `SET sql_mode = ''; UPDATE rate SET cents = 2 WHERE item = 2; UPDATE rate SET until = '2020-01-01' WHERE item = 3; DELETE FROM rate WHERE item > 4;
				ALTER TABLE moved DROP PRIMARY KEY, ADD PRIMARY KEY (id, day)`)
			p.catchUp()
			p.rows("SELECT * FROM rate WHERE item = 1", first)
			p.rows("SELECT * FROM moved ORDER BY id", "(1,-infinity) (2,2020-01-01)")
			p.source.Script(t, "SET sql_mode = ''; ALTER TABLE moved DROP PRIMARY KEY, ADD PRIMARY KEY (id)")
			stream := p.follow()
			sameLines(t, p.verify(0).findings(), "moved: 1 by zero_dates day")

			p.target.Exec(t, "DELETE FROM rate WHERE item = 1", "UPDATE rate SET item = 9 WHERE item = 4")
			mentions(t, p.expect(3, "verify", "--repair").Stdout, `until="0000-00-00"`, "read the rows again")
			p.verify(0)
			p.target.Exec(t, "UPDATE rate SET cents = 0")
			p.expect(0, "reload", p.source.Name+".rate")
			p.verify(0)
			if engine == pgproxy.PostgreSQL {
				p.expect(0, "cutover", "--writes-stopped")
				stream.Wait(t)
				p.holds("INSERT INTO rate (item, at) VALUES (7, now()) RETURNING until::text", "-infinity")
			}
		})
	}
	t.Run("apply", func(t *testing.T) {
		t.Parallel()
		p := newPair(t, pgproxy.PostgreSQL)
		p.source.Script(t, rate+numbers(1))
		p.receive(0, "debezium-schema")
		p.rows("SELECT * FROM rate", first)
	})
}
