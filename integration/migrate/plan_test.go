package migrate

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/apply/plan"
	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

const exitNotReady = 3

func (p *pair) plan(code int, args ...string) (r plan.Report) {
	p.t.Helper()
	result := p.expect(code, append([]string{"plan", "--json"}, args...)...)
	rig.Must(p.t, json.Unmarshal([]byte(result.Stdout), &r))
	return r
}

// dataOf has a line for each finding in the data, and for each thing that was not checked.
func dataOf(r plan.Report) (lines []string) {
	for _, f := range r.Data {
		_, table, _ := strings.Cut(f.Table, ".")
		count := fmt.Sprint(f.Rows)
		if f.AtLeast {
			count += "+"
		}
		lines = append(lines, fmt.Sprintf("%s(%s) %s %s %s at %s", table, strings.Join(f.Columns, ","), count, f.Kind, f.Effect, spell(f.Sample)))
	}
	for _, t := range r.Tables {
		_, table, _ := strings.Cut(t.Table, ".")
		for _, what := range t.Unchecked {
			lines = append(lines, table+": "+what)
		}
	}
	return lines
}

const oddRows = `
SET sql_mode = 'ALLOW_INVALID_DATES', foreign_key_checks = 0;
CREATE TABLE country (code VARCHAR(8) COLLATE utf8mb4_general_ci PRIMARY KEY) CHARSET utf8mb4;
CREATE TABLE person (
  id INT PRIMARY KEY, name VARCHAR(20), born DATE NOT NULL DEFAULT '2000-01-01', active TINYINT(1) NOT NULL DEFAULT 0, big BIGINT UNSIGNED, took TIME,
  legacy VARCHAR(8) CHARSET greek, country VARCHAR(8) COLLATE utf8mb4_general_ci, boss INT, KEY by_name (name),
  CONSTRAINT lives FOREIGN KEY (country) REFERENCES country (code), CONSTRAINT obeys FOREIGN KEY (boss) REFERENCES person (id)
) CHARSET utf8mb4;
CREATE TABLE log (at DATE, note TEXT, FULLTEXT KEY words (note));
CREATE VIEW adults AS SELECT id FROM person;
INSERT INTO country VALUES ('peru');
INSERT INTO person (id, name) VALUES (1, 'fine'), (2, CONCAT('a', CHAR(0))), (3, CONCAT(CHAR(0), 'b'));
INSERT INTO person (id, born) VALUES (4, '0000-00-00'), (5, '2001-02-30'), (6, '1985-00-00');
INSERT INTO person (id, active, big, took) VALUES (7, 2, 1, '01:00'), (8, 1, 9223372036854775808, '24:00'), (9, 0, 9223372036854775807, '30:00');
INSERT INTO person (id, legacy) VALUES (10, X'61FF');
INSERT INTO person (id, country, boss) VALUES (11, 'peru', 1), (12, 'PERU', 12), (13, 'perú', NULL), (14, 'chad', 99), (15, NULL, 98);
INSERT INTO log VALUES ('2020-01-01', CHAR(0)), ('2020-01-02', 'fine');`

// The plan's DDL is compared with what a stream then makes, and its findings are mended as it says.
func TestPlanOfANewSchema(t *testing.T) {
	t.Parallel()
	for _, flavor := range rig.Scaled([]rig.Flavor{rig.MySQL84, rig.MariaDB}, rig.Flavors()) {
		t.Run(string(flavor), func(t *testing.T) {
			t.Parallel()
			p := newPairOn(t, rig.MySQL(t, flavor), pgproxy.PostgreSQL)
			p.source.Script(t, oddRows)
			r := p.plan(exitNotReady, "--html", "plan.html")
			sameLines(t, dataOf(r),
				"person(name) 2 nul changed at 2",
				"person(born) 1 zero_date changed at 4",
				"person(born) 2 invalid_date changed at 5",
				"person(active) 1 not_boolean kept at 7",
				"person(big) 1 out_of_range kept at 8",
				"person(took) 1 out_of_range kept at 9",
				"person(legacy) 1 invalid_text changed at 10",
				"person(country) 1 loose_match stops_cutover at 13",
				"person(country) 1 orphan stops_cutover at 14",
				"person(boss) 2 orphan stops_cutover at 14",
				"log(note) 1 nul changed at 2020-01-01/\x00")
			if r.Verdict != plan.NotReady || r.Rows != 18 || len(r.Tables) != 3 || r.Bytes == 0 || r.Time.CopySeconds <= r.Time.ReadSeconds {
				t.Errorf("%+v", r)
			}
			mentions(t, fmt.Sprint(r.ByHand), "adults", "words", "years after 9999", "NOT NULL "+p.source.Name+".person born")
			mentions(t, fmt.Sprint(r.DDL.Cutover), `ADD CONSTRAINT "obeys" FOREIGN KEY`)
			page, err := os.ReadFile(filepath.Join(p.dir, "plan.html"))
			rig.Must(t, err)
			mentions(t, string(page), "Not ready: 3 problems in the data.", "id=13")
			if ddl := fmt.Sprint(r.DDL.Cutover); strings.Contains(ddl, `"born" SET NOT NULL`) || strings.Contains(ddl, `"born" IS NOT NULL`) {
				t.Errorf("a column that gets NULLs is made NOT NULL: %s", ddl)
			}
			p.holds(`SELECT count(*) FROM pg_class WHERE relnamespace::regnamespace::text IN ('public', '_replicant')`, "0")

			p.source.Exec(t, "UPDATE person SET country = 'peru', boss = NULL WHERE id >= 13")
			text := p.expect(0, "plan", "--write", "advised.toml").Stdout
			if !strings.HasPrefix(text, "Ready to copy, with the recommended settings. 7 values will be changed.\n") {
				t.Errorf("the report starts with no such verdict:\n%s", text)
			}
			rig.Must(t, os.Rename(filepath.Join(p.dir, "advised.toml"), filepath.Join(p.dir, "config.toml")))
			p.catchUp()
			p.holds("SELECT count(*) FROM person", "15")

			planned := rig.Postgres(t).NewDatabase(t)
			planned.Exec(t, append(r.DDL.Tables, r.DDL.Indexes...)...)
			const schema = `SELECT concat_ws(' ', attrelid::regclass, attname, format_type(atttypid, atttypmod), attnotnull) FROM pg_attribute
				JOIN pg_class c ON c.oid = attrelid WHERE relnamespace = 'public'::regnamespace AND relkind = 'r' AND attnum > 0
				UNION ALL SELECT regexp_replace(indexdef, '_[a-z0-9]{8} ON', ' ON') FROM pg_indexes WHERE schemaname = 'public'`
			got, err := rig.SortedColumn(planned.DB, schema)
			rig.Must(t, err)
			want, err := rig.SortedColumn(p.target.DB, schema)
			rig.Must(t, err)
			sameLines(t, got, want...)
			planned.Exec(t, r.DDL.Cutover...)
		})
	}
}

// The stream is the judge: it must refuse the very rows that the plan has counted.
func TestPlanAgreesWithTheStreamOnExistingTables(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.source.Script(t, `
		CREATE TABLE item (
		  id INT PRIMARY KEY, small INT, price DECIMAL(12,3), code VARCHAR(20), doc TEXT, mood VARCHAR(9), ip VARCHAR(40), raw VARBINARY(9),
		  needed INT DEFAULT 0, email VARCHAR(20) COLLATE utf8mb4_bin UNIQUE, owner INT, wide DOUBLE);
		CREATE TABLE owner (id INT PRIMARY KEY);
		CREATE TABLE token (id VARCHAR(36) PRIMARY KEY);
		CREATE TABLE kanji (name VARCHAR(9) CHARSET cp932 PRIMARY KEY);
		INSERT INTO kanji VALUES (X'FBFC'), (X'EEE0');
		INSERT INTO owner VALUES (1);
		INSERT INTO token VALUES ('00000000-0000-0000-0000-00000000000a'), ('1000000000000000000000000000000b');
		INSERT INTO item VALUES (1, -32768, -999.99, 'ééé', '{"a": "\\ud83d\\ude00"}', 'glad', '::1', 'é', 0, 'ann', 1, 1e-30);
		INSERT INTO item (id, small) VALUES (2, 32768), (3, -32769);
		INSERT INTO item (id, price) VALUES (4, 1000), (5, 1.005);
		INSERT INTO item (id, code) VALUES (6, 'four');
		INSERT INTO item (id, doc) VALUES (7, '{'), (8, '"\\u0000"');
		INSERT INTO item (id, mood) VALUES (9, 'odd'), (10, 'odd'), (11, 'sad');
		INSERT INTO item (id, ip) VALUES (12, '1.2.3.256'), (13, '1.2.3.4');
		INSERT INTO item (id, raw) VALUES (14, X'ff');
		INSERT INTO item (id, needed) VALUES (15, NULL);
		INSERT INTO item (id, email) VALUES (16, 'ANN');
		INSERT INTO item (id, wide) VALUES (17, 1e30);
		INSERT INTO item (id, owner) VALUES (18, 2);
		INSERT INTO item (id, small) VALUES (19, 6), (20, 6), (21, 5), (22, 5), (23, -1);
		INSERT INTO item (id, code) VALUES (24, 'Ab'), (25, 'aB'), (26, 'a b');
		INSERT INTO item (id, needed) VALUES (27, 7);`)
	p.target.Script(t, `
		CREATE EXTENSION citext; CREATE TYPE mood AS ENUM ('glad', 'sad');
		CREATE DOMAIN word AS varchar(3) CHECK (VALUE !~ ' '); CREATE FUNCTION changing(int) RETURNS bool LANGUAGE sql AS 'SELECT true';
		CREATE TABLE owner (id int PRIMARY KEY);
		CREATE TABLE token (id uuid PRIMARY KEY);
		CREATE TABLE item (
		  id int PRIMARY KEY, small int2, price numeric(5,2), code word, doc jsonb, mood mood, ip inet, raw text,
		  needed int NOT NULL, email citext UNIQUE, owner int CONSTRAINT owned REFERENCES owner, wide numeric(40,30));
		CREATE UNIQUE INDEX partly ON item (small) WHERE small > 5; CREATE UNIQUE INDEX lowered ON item (lower(code));
		ALTER TABLE item ADD CONSTRAINT signed CHECK (small <> -1 OR mood = 'sad' AND mood IS NOT NULL), ADD CONSTRAINT divides CHECK (1 / (needed - 7) < 9),
		  ADD CONSTRAINT impure CHECK (changing(id));`)
	p.configure("dead_letters = true\nconvert = { \"DB.item.raw\" = \"utf8\" }\n")
	r := p.plan(exitNotReady)
	sameLines(t, dataOf(r),
		"item(small) 2 out_of_range stops_stream at 2",
		"item(price) 1 out_of_range stops_stream at 4",
		"item(price) 1 misfit stops_stream at 5",
		"item(code) 1 too_long stops_stream at 6",
		"item(doc) 2 unreadable stops_stream at 7",
		"item(mood) 2 unreadable stops_stream at 9",
		"item(ip) 1 unreadable stops_stream at 12",
		"item(raw) 1 not_utf8 stops_stream at 14",
		"item(needed) 1 null stops_stream at 15",
		"item(email) 1 duplicate stops_stream at 16",
		"item(wide) 1 out_of_range stops_stream at 17",
		"item(owner) 1 orphan stops_cutover at 18",
		"kanji(name) 1 unclear_key stops_stream at 髙",
		"token(id) 1 respelt stops_stream at 1000000000000000000000000000000b",
		"item(small) 1 duplicate stops_stream at 20",
		"item(small,mood) 1 violation stops_stream at 23",
		"item(code) 1 duplicate stops_stream at 25",
		"item(code) 1 violation stops_stream at 26",
		"item(needed) 1 violation stops_stream at 27",
		`item: the target's constraint "impure": it calls a function that is not immutable`)
	var refused int64
	for _, f := range r.Data {
		if f.Effect == plan.StopsStream && f.Kind != "unclear_key" { // the source stops at that
			refused += f.Rows
		}
	}
	if all := fmt.Sprint(r.Data, r.Checks); strings.Contains(all, "target.types") || strings.Contains(all, "ALTER COLUMN") {
		t.Errorf("the application's own types are questioned: %s", all)
	}
	if ddl := fmt.Sprint(r.DDL.Tables); strings.Count(ddl, "CREATE TABLE") != 1 || !strings.Contains(ddl, "kanji") || r.Route != "fill" {
		t.Errorf("route %s has %s", r.Route, ddl)
	}
	p.source.Exec(t, "DROP TABLE kanji")
	p.target.Exec(t, "ALTER TABLE item DROP CONSTRAINT owned")
	p.catchUp()
	p.holds("SELECT count(*) FROM _replicant.dead_letters", fmt.Sprint(refused))
	p.holds(`SELECT count(*) FROM _replicant.dead_letters AS d WHERE d::text LIKE '%lowered%it is on column%code%'`, "1")
	p.holds("SELECT string_agg(id::text, ' ' ORDER BY id) FROM item", "1 11 13 18 19 21 22 24")
}

func TestPlanFindsWhatIndexesWouldRefuse(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.source.Script(t, `
		CREATE TABLE link (id INT PRIMARY KEY, url VARBINARY(3000), KEY by_url (url));
		INSERT INTO link VALUES (1, REPEAT('ab', 1500)), (2, CONCAT(RANDOM_BYTES(1000), RANDOM_BYTES(1000), RANDOM_BYTES(692))),
		  (3, CONCAT(RANDOM_BYTES(1000), RANDOM_BYTES(1000), RANDOM_BYTES(693)));
		CREATE TABLE tag (name VARCHAR(9) COLLATE utf8mb4_bin PRIMARY KEY);
		INSERT INTO tag VALUES (X'610062'), (X'61EFBFBD62'), (X'630062');
		CREATE TABLE label (id INT PRIMARY KEY, name VARCHAR(9) COLLATE utf8mb4_bin UNIQUE);
		INSERT INTO label VALUES (1, X'6100'), (2, X'61EFBFBD'), (3, X'62EFBFBD');
		CREATE TABLE word (id INT PRIMARY KEY, czech VARCHAR(9) COLLATE latin1_swedish_ci UNIQUE);
		INSERT INTO word VALUES (1, X'9A'), (2, X'8A');`)
	sameLines(t, dataOf(p.plan(exitNotReady)),
		"link(url) 1 long_entry stops_cutover at 3",
		"label(name) 1 nul changed at 1", "label(name) 1 nul_clash stops_cutover at 2",
		"tag(name) 2 nul changed at a\x00b",
		"tag(name) 1 nul_in_key stops_stream at a\uFFFDb",
		"word(czech) 1 case_clash stops_cutover at 2")
	p.source.Exec(t, "DELETE FROM link WHERE id = 3", "DROP TABLE tag, label")
	p.configure(`types = { "DB.word.czech" = "text" }`)
	p.plan(0)
	p.configure(`profile = "application"` + "\n" + `types = { "DB.word.czech" = "text" }`)
	p.source.Script(t, `CREATE TABLE wide (id INT PRIMARY KEY, url VARBINARY(3000), n INT, UNIQUE KEY one_url (url), KEY by_n (n));
		INSERT INTO wide VALUES (1, CONCAT(RANDOM_BYTES(1000), RANDOM_BYTES(1000), RANDOM_BYTES(999)), 1);
		CREATE TABLE wider (id INT PRIMARY KEY, url VARBINARY(3000), KEY unwanted (url)); INSERT INTO wider SELECT id, url FROM wide`)
	p.catchUp()
	p.holds("SELECT count(*) FROM pg_index WHERE indrelid = 'link'::regclass AND indisvalid", "2")

	// Each of the two indexes that cannot be built gets one of the mends that cutover offers.
	refusal := p.expect(1, "cutover", "--dry-run", "--no-verify").Stderr
	unbuilt := regexp.MustCompile(`"[^"]+" on "public"\."wide"`).FindAllString(refusal, -1)
	if len(unbuilt) != 1 {
		t.Fatalf("not one index of wide is named in: %s", refusal)
	}
	p.target.Exec(t, "CREATE UNIQUE INDEX "+unbuilt[0]+" (md5(url))")
	p.source.Exec(t, "DROP INDEX unwanted ON wider")
	p.follow()
	p.expect(0, "cutover", "--writes-stopped", "--no-verify")
	p.refuses("INSERT INTO wide SELECT 2, url, 2 FROM wide", "one_url")
}

// The application's triggers are on a table with more foreign keys than the fix lists one by one.
func TestOwnTriggersBesideManyForeignKeys(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.source.Exec(t, "CREATE TABLE host (id INT PRIMARY KEY, a INT, b INT, c INT)", "INSERT INTO host VALUES (1, 1, 1, 1)")
	p.target.Exec(t, `CREATE TABLE host (id int PRIMARY KEY, a int REFERENCES host, b int REFERENCES host, c int REFERENCES host);
		CREATE FUNCTION clear() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.a = NULL; RETURN NEW; END';
		CREATE TRIGGER kept BEFORE INSERT ON host FOR EACH ROW EXECUTE FUNCTION clear();
		CREATE TRIGGER idle BEFORE INSERT ON host FOR EACH ROW EXECUTE FUNCTION clear(); ALTER TABLE host DISABLE TRIGGER idle`)
	_, loop, _ := strings.Cut(p.expect(1, "check", "--fixes=target").Stdout, "-- DO ")
	p.target.Exec(t, "DO "+loop)
	p.command("run").Start(t).WaitForLog(t, "foreign keys are restored")
	mentions(t, p.expect(0, "cutover", "--dry-run").Stdout, `ALTER TABLE ONLY "public"."host" ENABLE TRIGGER "idle"`)
	p.holds("SELECT a FROM host", "1")
}

func TestPlanUnderRulesAndReadOnlyUsers(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.source.Script(t, `
		CREATE TABLE account (email VARCHAR(30) PRIMARY KEY, tenant INT, bio TEXT, card TEXT);
		CREATE TABLE visit (id INT PRIMARY KEY, email VARCHAR(30), FOREIGN KEY (email) REFERENCES account (email));
		CREATE TABLE note (card VARCHAR(20), body TEXT);
		CREATE TABLE part_1 (id INT PRIMARY KEY); CREATE TABLE part_2 LIKE part_1;
		INSERT INTO account VALUES ('secret@one', 1, CHAR(0), CHAR(0)), ('secret@two', 2, CHAR(0), '');
		INSERT INTO visit VALUES (1, 'SECRET@one'), (2, 'secret@two');
		INSERT INTO note VALUES ('secret card', CHAR(0));
		INSERT INTO part_1 VALUES (1), (2); INSERT INTO part_2 VALUES (2), (3);`)
	const rules = `nul = "stop"
		merge = [{ from = "DB.part_*", into = "public.part" }]
		[rows]
		where = { "DB.account" = "tenant = 1" }
		[columns]
		exclude = ['DB\.account\.card', 'DB\.note\.card']
		masks = [{ columns = ['DB\.account\.email'], with = "hash", salt = "pepper" }]`
	p.configure(rules)

	reader := strings.ToLower(rig.UniqueName(t))
	reader = reader[max(0, len(reader)-30):]
	p.source.Exec(t, "CREATE USER "+reader+" IDENTIFIED BY 'pw'", "GRANT SELECT ON "+p.source.Name+".* TO "+reader)
	p.target.Exec(t, "CREATE ROLE "+reader+" LOGIN PASSWORD 'pw'", "ALTER ROLE "+reader+" SET default_transaction_read_only = on")
	as := func(address string) string {
		u, err := url.Parse(address)
		rig.Must(t, err)
		u.User = url.UserPassword(reader, "pw")
		return u.String()
	}
	users := []string{"--source", as(p.source.URL()), "--to", as(p.to)}

	r := p.plan(exitNotReady, append(users, "--html", "plan.html")...)
	digest := *r.Data[0].Sample["email"]
	sameLines(t, dataOf(r),
		"account(bio) 1 nul stops_stream at "+digest,
		"note(body) 1 nul stops_stream at \x00",
		"part_2(id) 1 duplicate stops_stream at 2",
		"visit(email) 1 orphan stops_cutover at 2")
	everything, err := json.Marshal(r)
	rig.Must(t, err)
	page, err := os.ReadFile(filepath.Join(p.dir, "plan.html"))
	rig.Must(t, err)
	text := p.expect(exitNotReady, append([]string{"plan"}, users...)...)
	if all := strings.ToLower(string(everything) + string(page) + text.Stdout + text.Stderr); strings.Contains(all, "secret") || strings.Contains(all, "pepper") {
		t.Errorf("a hidden value is shown:\n%s", all)
	}
	mentions(t, text.Stdout, "REPLICATION", "the target is read-only", `CREATE TABLE "public"."part"`)
	mentions(t, text.Stderr, "scanned")

	p.configure(strings.Replace(rules, `account\.email`, `account\.emial`, 1))
	if typo := p.expect(2, "plan"); typo.Stdout != "" || strings.Contains(typo.Stderr, "scanned") {
		t.Errorf("rows were read under a misspelt mask:\n%s%s", typo.Stdout, typo.Stderr)
	}
	p.configure("")
	mentions(t, p.expect(2, "plan", "--html", "no/such/folder.html").Stderr, "--html cannot be written")
	mentions(t, p.expect(2, "plan", "--html", "./config.toml").Stderr, "--html and --config name one file")
	mentions(t, p.expect(2, "plan", "--rows-per-second", "-1").Stderr, "must not be negative")
	mentions(t, p.expect(2, "plan", "--to", "stdout").Stderr, "needs a SQL target")
	mentions(t, p.expect(1, "plan", "--include", "none.*").Stderr, "no table is captured")
}

// Each row is counted once, although the table takes several ranges and the connection is cut in one of them.
func TestPlanGoesOnAfterALostConnection(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.source.Exec(t,
		"CREATE TABLE wide (kind ENUM('z', 'a'), name VARCHAR(20) CHARSET latin1, body TEXT, ip VARCHAR(20), PRIMARY KEY (kind, name))",
		"INSERT INTO wide SELECT 1 + i % 2, CONCAT('é', i), CONCAT(REPEAT('x', 200), CHAR(0)), CONCAT('bad', i) FROM "+numbers(3000),
		"CREATE TABLE slow (n INT)", "INSERT INTO slow VALUES (1), (2)")
	p.configure(`types = { "DB.wide.ip" = "inet" }
		[source.copy]
		cycle = "1s"
		where = { "DB.slow" = "SLEEP(n + 5) = 0" }`)
	proxy := rig.Proxy(t, p.source.Server.Addr())
	cut := proxy.CutAfter(400_000)
	r := p.plan(exitNotReady, "--source", proxy.Route(p.source.URL()), "--rows-per-second", "4000")
	select {
	case <-cut:
	default:
		t.Error("the connection was never cut")
	}
	sameLines(t, dataOf(r), "wide(body) 3000 nul changed at z/é10", "wide(ip) 20+ unreadable stops_stream at z/é10")
	for _, table := range r.Tables {
		if strings.HasSuffix(table.Table, ".slow") {
			mentions(t, table.Problem, "cannot be read in key ranges", "source.copy.cycle")
		}
	}
}

// The tables are scanned in the order of their names, and a lock holds the scan in the second while the others are dropped.
func TestPlanOutlastsDroppedTables(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.source.Exec(t, "CREATE TABLE a (id INT PRIMARY KEY)", "CREATE TABLE b LIKE a", "CREATE TABLE c LIKE a", "INSERT INTO b VALUES (1)")
	gate := p.source.Session(t)
	gate.Exec(t, "DO GET_LOCK('"+p.source.Name+"', 0)")
	p.configure("[source.copy]\nwhere = { \"DB.b\" = \"GET_LOCK('DB', 50)\" }")
	planning := p.command("plan").Start(t)
	planning.WaitForLog(t, p.source.Name+".a")
	p.source.Exec(t, "DROP TABLE a, c")
	gate.Exec(t, "DO RELEASE_LOCK('"+p.source.Name+"')")
	if code := planning.Wait(t); code != 1 {
		t.Errorf("it exited with %d", code)
	}
	mentions(t, planning.Stdout(), "Incomplete: 1 table not read to the end.", ".c: it was dropped or renamed meanwhile")
}

func TestPlanForOtherEngines(t *testing.T) {
	t.Parallel()
	for engine, want := range map[pgproxy.Engine][]string{
		pgproxy.CockroachDB: {"file(kind) 1 unreadable stops_stream at 01"},
		pgproxy.DSQL:        {"file(kind) 1 unreadable stops_stream at 01", "file(body) 1 oversized stops_stream at 01"},
	} {
		t.Run(fmt.Sprint(engine), func(t *testing.T) {
			t.Parallel()
			p := newPair(t, engine)
			p.source.Exec(t, "CREATE TABLE file (id VARBINARY(4) PRIMARY KEY, body MEDIUMBLOB, kind TEXT, size INT, KEY (size))",
				"INSERT INTO file VALUES (X'01', REPEAT('x', 1100000), '[', 1)")
			p.configure("oversized = \"stop\"\ntypes = { \"DB.file.kind\" = \"jsonb\" }")
			r := p.plan(exitNotReady)
			sameLines(t, dataOf(r), want...)
			if isAsync := strings.Contains(r.DDL.Indexes[0], "INDEX ASYNC"); !r.Time.AtLeast || isAsync != (engine == pgproxy.DSQL) {
				t.Errorf("%+v, %q", r.Time, r.DDL.Indexes)
			}
		})
	}
}
