package shaping_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// maskedCopy is a stream into PostgreSQL under column rules, in which DB stands for the database.
type maskedCopy struct {
	t      *testing.T
	source *rig.MySQLDatabase
	target *rig.PostgresDatabase
	// to is the target's URL, or that of a proxy before it.
	to, dir string
}

func newMaskedCopy(t *testing.T, script string) *maskedCopy {
	c := &maskedCopy{t: t, source: rig.MySQL(t, rig.MySQL84).NewDatabase(t), target: rig.Postgres(t).NewDatabase(t), dir: t.TempDir()}
	c.to = c.target.URL()
	c.source.Script(t, script)
	return c
}

// speak makes the target stand in for another engine.
func (c *maskedCopy) speak(engine pgproxy.Engine) {
	c.to = c.target.Imitate(c.t, engine).URL()
}

func (c *maskedCopy) named(text string) string { return strings.ReplaceAll(text, "DB", c.source.Name) }

func (c *maskedCopy) command(settings string, words ...string) rig.Result {
	c.t.Helper()
	name := "rules.toml"
	if strings.HasPrefix(settings, "connector.class") {
		name = "rules.properties"
	}
	rig.Must(c.t, os.WriteFile(filepath.Join(c.dir, name), []byte(c.named(settings)), 0o600))
	if !slices.Contains(words, "--to") {
		words = append(words, "--to", c.to)
	}
	if !slices.Contains(words, "--source") {
		words = append(words, "--source", c.source.URL())
	}
	return rig.Command{Dir: c.dir, Args: append(words, "--config", name)}.Run(c.t)
}

// catchUp returns the log.
func (c *maskedCopy) catchUp(settings string) string {
	c.t.Helper()
	result := c.command(settings, "run", "--until-caught-up")
	if result.ExitCode != 0 {
		c.t.Fatalf("exit code %d: %s", result.ExitCode, result.Stderr)
	}
	return result.Stderr
}

func (c *maskedCopy) refuses(settings, verb, advice string) {
	c.t.Helper()
	words := []string{verb}
	if verb == "run" {
		words = append(words, "--until-caught-up")
	}
	if result := c.command(settings, words...); result.ExitCode == 0 || !strings.Contains(result.Stdout+result.Stderr, advice) {
		c.t.Errorf("%s ended with %d, and without %q:\n%s%s", verb, result.ExitCode, advice, result.Stdout, result.Stderr)
	}
}

// require takes a query of one text column.
func (c *maskedCopy) require(query string, want ...string) {
	c.t.Helper()
	got, err := rig.SortedColumn(c.target.DB, c.named(query))
	if err != nil || !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		c.t.Errorf("%s gave %v\n%s\nwant\n%s", query, err, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// requireNowhere searches every table of the target, replicant's own too, and the defaults of their columns.
func (c *maskedCopy) requireNowhere(marker string) {
	c.t.Helper()
	tables, err := rig.SortedColumn(c.target.DB, `SELECT format('%I.%I', schemaname, tablename) FROM pg_tables WHERE schemaname NOT IN ('pg_catalog', 'information_schema')`)
	rig.Must(c.t, err)
	for _, table := range append(tables, "information_schema.columns") {
		c.require(fmt.Sprintf("SELECT '%s ' || r::text FROM %[1]s r WHERE r::text LIKE '%%%s%%'", table, marker))
	}
}

func salted(salt, text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(salt+text))) }

func TestMasksOnATargetThroughDDL(t *testing.T) {
	t.Parallel()
	const rules = `[columns]
		exclude = ['DB\.(person|log)\.note', '.*\.secret']
		masks = [
			{ columns = ['DB\.person\.(id|login|email)', '.*\.(pin|price)'], with = "hash", salt = "pepper" },
			{ columns = ['DB\.person\.phone', 'DB\.log\.ip'], with = "asterisks", length = 3 },
			{ columns = ['DB\.person\.(born|zip)'], with = "truncate", length = 4 },
		]`
	c := newMaskedCopy(t, `
		CREATE TABLE person (id INT PRIMARY KEY AUTO_INCREMENT, note VARCHAR(20), login VARCHAR(20) NOT NULL UNIQUE, email VARCHAR(2) UNIQUE,
			phone VARCHAR(20) UNIQUE, born DATE, zip CHAR(12) UNIQUE, price DECIMAL(5,2), shout VARCHAR(30) AS (CONCAT(note, '!')), UNIQUE (id, note));
		CREATE TABLE post (id INT PRIMARY KEY, person_id INT, author VARCHAR(64),
			FOREIGN KEY (person_id) REFERENCES person (id) ON DELETE CASCADE, FOREIGN KEY (author) REFERENCES person (login));
		CREATE TABLE vote (note TEXT, secret INT, id INT PRIMARY KEY, post_id INT, FOREIGN KEY (post_id) REFERENCES post (id) ON DELETE CASCADE);
		CREATE TABLE offer (id INT PRIMARY KEY, price DECIMAL(5,2));
		INSERT INTO offer VALUES (1, 1.5);
		CREATE TABLE log (note VARCHAR(20), ip VARCHAR(20), n INT);
		INSERT INTO person (id, note, login, email, phone, born, zip, price) VALUES
			(1, 'MARKER', 'Ann', 'A', 'MARKER-1', '1985-03-04', '1234MARKER', 1.5), (2, 'MARKER', 'bob', 'b', NULL, NULL, '1234MARKER2', NULL);
		INSERT INTO post VALUES (10, 1, 'ANN'), (20, 2, NULL), (30, 1, NULL);
		INSERT INTO vote VALUES ('kept', 1, 1, 10), ('kept', 1, 2, 20), ('kept', 1, 3, 30);
		INSERT INTO log VALUES ('MARKER-a', 'MARKER-1', 1), ('MARKER-b', 'MARKER-2', 1), ('MARKER-c', 'MARKER-3', 1)`)
	if result := c.command(rules, "check"); result.ExitCode != 0 {
		t.Errorf("check fails: %s%s", result.Stdout, result.Stderr)
	}
	log := c.catchUp(rules)
	hashed := func(text string) string { return salted("pepper", text) }
	c.require(`SELECT concat_ws(' ', p.*) FROM DB.person p`,
		fmt.Sprintf("(%s,%s,%s,***,1985,1234,%s)", hashed("1"), hashed("ann"), hashed("A"), hashed("1.50")),
		fmt.Sprintf("(%s,%s,%s,***,,1234,)", hashed("2"), hashed("bob"), hashed("b")))
	c.require(`SELECT o.id::text FROM DB.post o JOIN DB.person p ON p.id = o.person_id AND p.login = o.author`, "10")
	c.require(`SELECT substring(indexdef FROM '\(.*') FROM pg_indexes WHERE tablename = 'person' AND indexdef LIKE '%UNIQUE%'`, "(id)", "(login)", "(email)")

	c.source.Script(t, `DELETE FROM person WHERE id = 2;
		DELETE FROM post WHERE id = 30;
		DELETE FROM log WHERE note = 'MARKER-b';
		UPDATE log SET n = 2, ip = 'MARKER-4' WHERE note = 'MARKER-a';
		ALTER TABLE log ADD secret VARCHAR(20) DEFAULT 'MARKER-default', ADD pin INT NOT NULL DEFAULT 4711, MODIFY note VARCHAR(50);
		ALTER TABLE log RENAME COLUMN ip TO address, RENAME COLUMN note TO remark, MODIFY pin BIGINT NOT NULL;
		RENAME TABLE log TO journal;
		INSERT INTO journal VALUES ('MARKER', 'MARKER', 3, 'MARKER', 5);
		ALTER TABLE offer MODIFY price DECIMAL(6,3);
		CREATE TABLE reply (id INT PRIMARY KEY, person_id INT, CONSTRAINT k FOREIGN KEY (person_id) REFERENCES person (id));
		ALTER TABLE reply DROP FOREIGN KEY k;
		INSERT INTO reply VALUES (1, 1)`)
	log += c.catchUp(rules)
	c.require(`SELECT concat_ws(' ', address, n, pin) FROM DB.journal`, "*** 1 "+hashed("4711"), "*** 2 "+hashed("4711"), "*** 3 "+hashed("5"))
	c.require(`SELECT price FROM DB.offer`, hashed("1.500"))
	c.require(`SELECT concat_ws(' ', v.note, o.id, r.id) FROM DB.vote v LEFT JOIN DB.post o ON o.id = v.post_id LEFT JOIN DB.reply r USING (person_id)`, "kept 10 1")
	c.requireNowhere("MARKER")
	if strings.Contains(log, "MARKER") || strings.Contains(log, ".journal rows=") {
		t.Errorf("the log has a hidden value, or a needless reload:\n%s", log)
	}
}

func TestEditedColumnRulesBringATargetInLine(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string]string{
		"keep":               "target.schema_changes = 'keep'\n",
		"mark":               "target.deletes = 'mark'\n",
		"writers":            "target.writers = 2\n",
		string(pgproxy.DSQL): "", string(pgproxy.CockroachDB): "target.schema_changes = 'keep'\n",
	} {
		if name != "keep" && name != "mark" && !rig.FullSize() {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			settings += "target.dead_letters = true\n"
			c := newMaskedCopy(t, `
				CREATE TABLE t (id INT PRIMARY KEY, note VARCHAR(20), email VARCHAR(30) NOT NULL DEFAULT 'none' UNIQUE, pin INT, word TEXT);
				CREATE TABLE k (login VARCHAR(20) PRIMARY KEY, n INT);
				CREATE TABLE other (note TEXT);
				INSERT INTO t VALUES (1, 'MARKER', 'MARKER@a', 7, 'x'), (2, 'MARKER', 'MARKER@b', 8, 'y');
				INSERT INTO k VALUES ('MARKER-1', 1), ('MARKER-2', 2);
				INSERT INTO other VALUES ('MARKER')`)
			if engine := pgproxy.Engine(name); slices.Contains(pgproxy.Engines(), engine) {
				c.speak(engine)
			}
			c.catchUp(settings)
			c.source.Script(t, `INSERT INTO t VALUES (3, 'MARKER', 'MARKER@c', 9, 'a\0b'); DELETE FROM t WHERE id = 2; DELETE FROM k WHERE n = 2`)
			c.catchUp(settings)
			settings += "target.nul = 'strip'\n"
			live := " WHERE true"
			if name == "mark" {
				live = " WHERE _replicant_deleted_at IS NULL"
			}
			for _, salt := range []string{"pepper", "paprika"} {
				c.catchUp(settings + `columns.exclude = ['.*\.note']
					columns.masks = [{ columns = ['DB\.t\.(email|pin)', 'DB\.k\.login'], with = 'hash', salt = '` + salt + `' }]`)
				c.require(`SELECT concat_ws(' ', id, email, pin) FROM DB.t`+live,
					"1 "+salted(salt, "MARKER@a")+" "+salted(salt, "7"), "3 "+salted(salt, "MARKER@c")+" "+salted(salt, "9"))
				c.require(`SELECT login FROM DB.k`+live, salted(salt, "MARKER-1"))
				c.require(`SELECT column_default FROM information_schema.columns WHERE table_name = 't' AND column_name = 'email'`, "'"+salted(salt, "none")+"'::text")
				c.requireNowhere("MARKER")
			}
			c.requireNowhere(salted("pepper", "7"))

			// A command that is not given the rules does not take them for removed.
			if result := c.command(settings, "offsets", "skip", "--yes", "file=binlog.999999,pos=4"); result.ExitCode != 0 {
				t.Error(result.Stderr)
			}
			c.refuses(settings, "run", "columns.allow_clear")
			c.refuses(settings+`columns.exclude = ['.*\.unrelated']`, "check", "columns.allow_clear")
			c.require(`SELECT login FROM DB.k`+live, salted("paprika", "MARKER-1"))

			c.catchUp(settings + "columns.allow_clear = true")
			c.require(`SELECT concat_ws(' ', id, note, email, pin + 1) FROM DB.t`+live, "1 MARKER MARKER@a 8", "3 MARKER MARKER@c 10")
			c.require(`SELECT login FROM DB.k`+live, "MARKER-1")
			c.require(`SELECT note FROM DB.other`, "MARKER")
			c.require(`SELECT column_default FROM information_schema.columns WHERE table_name = 't' AND column_name = 'email'`, "'none'::text")
		})
	}
}

func TestANewRuleFindsWhatWasLeftBehind(t *testing.T) {
	t.Parallel()
	c := newMaskedCopy(t, `CREATE TABLE t (id INT PRIMARY KEY, tel TEXT, fax TEXT, pin INT);
		INSERT INTO t VALUES (1, 'MARKER', 'MARKER', 7), (2, 'MARKER', 'MARKER', 8);
		CREATE TABLE gone SELECT * FROM t; CREATE TABLE again SELECT * FROM t; CREATE TABLE unwanted SELECT * FROM t`)
	settings := `target.schema_changes = 'keep'
		target.deletes = 'mark'
		columns.masks = [{ columns = ['.*\.pin'], with = 'hash', salt = 'pepper' }]
		`
	c.catchUp(settings)
	c.source.Script(t, `DELETE FROM t WHERE id = 2; ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (id, pin);
		ALTER TABLE t DROP fax, DROP tel; ALTER TABLE t ADD tel TEXT; DROP TABLE gone, again; CREATE TABLE again (id INT PRIMARY KEY)`)
	settings += "source.exclude = ['DB.unwanted']\n"
	c.catchUp(settings)
	settings += `columns.exclude = ['.*\.(tel|fax)']`
	c.refuses(settings, "run", "which the column rules now hide")
	report := c.command(settings, "check", "--all").Stdout
	fixes := regexp.MustCompile(`ALTER TABLE .* DROP COLUMN .*;`).FindAllString(report, -1)
	if len(fixes) != 5 || strings.Contains(report, `COLUMN "pin"`) || strings.Contains(report, "MARKER") {
		t.Fatalf("want a fix for t, its saved rows, gone, again and unwanted:\n%s", report)
	}
	c.target.Exec(t, fixes...)
	c.catchUp(settings)
	c.requireNowhere("MARKER")
}

func TestColumnRulesThatATargetCannotTake(t *testing.T) {
	t.Parallel()
	c := newMaskedCopy(t, `CREATE TABLE t (id INT PRIMARY KEY, email VARCHAR(20), pin INT, note TEXT); INSERT INTO t VALUES (1, 'MARKER', 7, 'MARKER')`)
	c.refuses(`columns.masks = [{ columns = ['DB\.t\.id'], with = 'asterisks' }]`, "run", "hash it instead")
	c.refuses(`columns.exclude = ['DB\.t\.emial']`, "run", `no column "emial"`)

	const connector = "connector.class=io.debezium.connector.mysql.MySqlConnector\ntopic.prefix=srv\ndatabase.include.list=DB\n" +
		"column.include.list=DB.t.(id|email|pin)\ncolumn.mask.hash.v2.SHA-256.with.salt.pepper=DB.t.id,DB.t.pin\ncolumn.mask.with.2.chars=DB.t.email"
	c.target.Exec(t, c.named("CREATE SCHEMA DB"), c.named("CREATE TABLE DB.t (id text PRIMARY KEY, email varchar(20), pin int, note text)"))
	c.refuses(connector, "check", `ALTER COLUMN "pin" TYPE text USING "pin"::text;`+"\n")
	c.target.Exec(t, c.named(`ALTER TABLE DB.t ALTER COLUMN "pin" TYPE text`))
	if log := c.catchUp(connector); strings.Contains(log, "no effect") {
		t.Errorf("the log warns of settings that the file lacks:\n%s", log)
	}
	c.source.Script(t, "CREATE TABLE unlisted (id INT PRIMARY KEY, note TEXT); INSERT INTO unlisted VALUES (1, 'MARKER'); UPDATE t SET pin = 8")
	c.catchUp(connector)
	c.require(`SELECT concat_ws(' ', id, email, pin, note) FROM DB.t`, salted("pepper", "1")+" ** "+salted("pepper", "8"))

	const forgetful = "name = 'srv'"
	if result := c.command(forgetful, "offsets", "set", "now", "--yes"); result.ExitCode != 2 || !strings.Contains(result.Stderr, "columns.allow_clear") {
		t.Errorf("a move without the rules gives %+v", result)
	}
	c.command(forgetful, "offsets", "reset", "--yes")
	c.refuses(forgetful, "run", "cannot start:\nthe target has masked")
	c.requireNowhere("MARKER")
}

func TestColumnRulesOnAMergedTable(t *testing.T) {
	t.Parallel()
	c := newMaskedCopy(t, `CREATE TABLE t_1 (id INT PRIMARY KEY, note TEXT NOT NULL, pin INT); CREATE TABLE t_2 LIKE t_1;
		INSERT INTO t_1 VALUES (86753099, 'MARKER', 4711); INSERT INTO t_2 VALUES (86753099, 'MARKER', 4712)`)
	const settings = "target.merge = [{ from = 'DB.t_*', into = 'public.t', shard_column = 'shard' }]\n"
	hashing := func(columns string) string {
		return settings + `columns.exclude = ['.*\.note']
			columns.masks = [{ columns = ['.*\.(` + columns + `)'], with = 'hash', salt = 'pepper' }]`
	}
	c.catchUp(settings)
	c.catchUp(hashing("pin"))
	c.require("SELECT pin FROM t", salted("pepper", "4711"), salted("pepper", "4712"))
	c.requireNowhere("MARKER")
	c.catchUp(hashing("id|pin"))
	c.require("SELECT id FROM t", salted("pepper", "86753099"), salted("pepper", "86753099"))
	c.catchUp(settings + "columns.allow_clear = true")
	c.require("SELECT concat_ws(' ', id, note, pin) FROM t", "86753099 MARKER 4711", "86753099 MARKER 4712")
}

// The source needs the labels and the defaults, so the checkpoint has them sealed, and a new password must not cost them.
func TestHiddenValuesInDefinitionsOutlastAPassword(t *testing.T) {
	t.Parallel()
	const rules = `columns.masks = [{ columns = ['.*\.(kind|town)'], with = 'hash', salt = 'pepper' }]`
	c := newMaskedCopy(t, `CREATE TABLE parent (id INT PRIMARY KEY);
		CREATE TABLE t (id INT, kind ENUM('MARKER-a', 'MARKER-b'), town VARCHAR(20) DEFAULT 'MARKER-town', PRIMARY KEY (id, town))
			PARTITION BY LIST COLUMNS (town) (PARTITION p VALUES IN ('MARKER-town'));
		CREATE TABLE child (kind ENUM('MARKER-c') PRIMARY KEY, parent_id INT, FOREIGN KEY (parent_id) REFERENCES parent (id) ON DELETE CASCADE);
		CREATE TABLE gone LIKE t`)
	user := "'" + c.source.Name[:min(30, len(c.source.Name))] + "'"
	c.source.Exec(t, "CREATE USER "+user+" IDENTIFIED BY 'first'", "GRANT SELECT, RELOAD, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO "+user)
	address, err := url.Parse(c.source.URL())
	rig.Must(t, err)
	path := filepath.Join(t.TempDir(), "records")
	publish := func(password string) {
		address.User = url.UserPassword(strings.Trim(user, "'"), password)
		result := c.command(rules, "run", "--until-caught-up", "--to", "file:"+path, "--source", address.String())
		if result.ExitCode != 0 || strings.Contains(result.Stderr, "copied again") {
			t.Fatalf("exit code %d: %s", result.ExitCode, result.Stderr)
		}
		rig.Must(t, filepath.WalkDir(c.dir, func(path string, _ fs.DirEntry, err error) error {
			if text, _ := os.ReadFile(path); bytes.Contains(text, []byte("MARKER")) {
				t.Errorf("%s has a hidden value", path)
			}
			return err
		}))
	}
	publish("first")
	c.source.Exec(t, "INSERT INTO t (id, kind) VALUES (1, 1)", "DROP TABLE gone")
	publish("first")
	c.source.Exec(t, "INSERT INTO t (id, kind) VALUES (2, 2)", "ALTER TABLE t MODIFY kind ENUM('MARKER-a', 'MARKER-b', 'more')", "ALTER USER "+user+" IDENTIFIED BY 'second'")
	publish("second")
	records, err := os.ReadFile(path)
	rig.Must(t, err)
	for id, label := range []string{"MARKER-a", "MARKER-b"} {
		if want := fmt.Sprintf(`"after":{"id":%d,"kind":%q`, id+1, salted("pepper", label)[:1]); !bytes.Contains(records, []byte(want)) {
			t.Errorf("%s is missing from\n%s", want, records)
		}
	}
}

func TestMasksInAChangefeed(t *testing.T) {
	t.Parallel()
	c := newMaskedCopy(t, `CREATE TABLE person (id INT PRIMARY KEY, note TEXT, born DATE);
		CREATE TABLE post (id INT PRIMARY KEY, person_id INT, FOREIGN KEY (person_id) REFERENCES person (id));
		INSERT INTO person VALUES (7, 'MARKER', '1985-03-04'); INSERT INTO post VALUES (1, 7)`)
	result := c.command(`format = "changefeed"
		columns.exclude = ['DB\.person\.note']
		columns.masks = [{ columns = ['DB\.person\.id'], with = 'hash', salt = 'pepper' }, { columns = ['.*\.born'], with = 'truncate', length = 4 }]`,
		"run", "--until-caught-up", "--to", "stdout")
	id := salted("pepper", "7")
	for _, want := range []string{
		fmt.Sprintf(`{"after":{"id":%q,"born":"1985"},"before":null,"key":[%[1]q]`, id), fmt.Sprintf(`{"after":{"id":1,"person_id":%q}`, id),
	} {
		if !strings.Contains(result.Stdout, want) {
			t.Errorf("%s is missing from\n%s%s", want, result.Stdout, result.Stderr)
		}
	}
}

func TestHiddenValuesInTheDefinitionsOfArchivedFiles(t *testing.T) {
	t.Parallel()
	const rules = `source.include = ['DB.*']
		columns.masks = [{ columns = ['.*\.(kind|town)'], with = 'truncate', length = 2 }]`
	db := rig.BorrowMySQL(t, rig.MySQL84, rig.MySQLOptions{}).NewDatabase(t)
	c := &maskedCopy{t: t, source: db, target: rig.Postgres(t).NewDatabase(t), dir: t.TempDir()}
	c.to = c.target.URL()
	read := func(statements ...string) rig.Result {
		db.Exec(t, append(statements, "FLUSH BINARY LOGS")...)
		return c.command(rules, "run", "--source", "file:"+filepath.Join(db.Server.DataDir(), "binlog.0*"))
	}
	first := read("CREATE TABLE t (id INT PRIMARY KEY, kind ENUM('a-MARKER', 'b-MARKER'), town VARCHAR(20) DEFAULT 'c-MARKER')", "INSERT INTO t (id, kind) VALUES (1, 1)")
	second := read("INSERT INTO t (id, kind) VALUES (2, 2)")
	if first.ExitCode != 0 || second.ExitCode != 0 {
		t.Fatal(first.Stderr, second.Stderr)
	}
	c.require("SELECT kind || town FROM DB.t", "a-c-", "b-c-")
	c.requireNowhere("MARKER")
	rig.Must(t, os.RemoveAll(filepath.Join(c.dir, "replicant-state")))
	if result := read(); result.ExitCode == 0 || !strings.Contains(result.Stderr, "definitions.key") {
		t.Errorf("without its secret the run gives %+v", result)
	}
}
