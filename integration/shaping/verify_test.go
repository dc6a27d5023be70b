package shaping_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/replicant-cdc/replicant/apply/verify"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// migration is a stream with rules into PostgreSQL. In all its texts, DB stands for the name of its database.
// Every hidden value and every filtered row has the word "secret", which no command may print.
type migration struct {
	t      *testing.T
	source *rig.MySQLDatabase
	target *rig.PostgresDatabase
	dir    string
	rules  string
}

func newMigration(t *testing.T, script, rules string) *migration {
	m := &migration{t: t, source: rig.MySQL(t, rig.MySQL84).NewDatabase(t), target: rig.Postgres(t).NewDatabase(t), dir: t.TempDir(), rules: rules}
	m.source.Script(t, script)
	return m
}

func (m *migration) spell(text string) string { return strings.ReplaceAll(text, "DB", m.source.Name) }

func (m *migration) command(rules string, words ...string) rig.Command {
	file, err := os.CreateTemp(m.dir, "*.toml")
	rig.Must(m.t, err)
	rig.Must(m.t, file.Close())
	rig.Must(m.t, os.WriteFile(file.Name(), []byte(m.spell(rules)), 0o600))
	var args []string
	for _, word := range words {
		args = append(args, m.spell(word))
	}
	args = append(args, "--source", m.source.URL(), "--to", m.target.URL())
	if rules != "" {
		args = append(args, "--config", filepath.Base(file.Name()))
	}
	return rig.Command{Dir: m.dir, Args: args}
}

// start returns the stream once it holds its lease and has a checkpoint under the present rules.
func (m *migration) start() *rig.Process {
	m.expect(m.rules, 0, []string{"run", "--until-caught-up"})
	running := m.command(m.rules, "run").Start(m.t)
	running.WaitForLog(m.t, "msg=streaming")
	return running
}

// expect runs a command, which must end with a code and print some texts. It returns all that it printed.
func (m *migration) expect(rules string, code int, words []string, texts ...string) string {
	m.t.Helper()
	result := m.command(rules, words...).Run(m.t)
	output := result.Stdout + result.Stderr
	if result.ExitCode != code || strings.Contains(output, "secret") {
		m.t.Fatalf("%q gave %+v, want code %d and no secret", words, result, code)
	}
	for _, text := range texts {
		if !strings.Contains(output, m.spell(text)) {
			m.t.Fatalf("%q printed no %q:\n%s", words, m.spell(text), output)
		}
	}
	return output
}

// differences runs verify, and requires each table's counts of missing, extra and changed rows. It returns the text of the report.
func (m *migration) differences(want string, flags ...string) string {
	m.t.Helper()
	output := m.expect(m.rules, 3, append([]string{"verify", "--json"}, flags...))
	var report verify.Report
	rig.Must(m.t, json.NewDecoder(strings.NewReader(output)).Decode(&report))
	var got []string
	for _, table := range report.Tables {
		if table.Result != verify.Equal {
			got = append(got, fmt.Sprintf("%s %d/%d/%d %s", table.Table, table.Missing, table.Extra, table.Changed, table.Repair))
		}
	}
	if strings.Join(got, ", ") != m.spell(want) {
		m.t.Fatalf("got %q, want %q:\n%s", got, want, &report)
	}
	return report.String()
}

const verifiedRules = `
[rows]
where = { "DB.people" = "tenant = 7", "DB.orders" = "tenant = 7 AND state <> 'draft'", "DB.visits" = "tenant = 7" }
[columns]
exclude = ['DB\.people\.ssn', 'DB\.vault\..*']
masks = [
  { columns = ['DB\.people\.email', 'DB\.visits\.ip', 'DB\.kinds\.h_.*'], with = "hash", salt = "pepper" },
  { columns = ['DB\.people\.phone'], with = "asterisks", length = 4 },
  { columns = ['DB\.people\.name', 'DB\.kinds\.t_.*'], with = "truncate", length = 3 },
]`

func verifiedScript(people int) string {
	return fmt.Sprintf(`SET cte_max_recursion_depth = 10000000, sql_mode = '';
CREATE TABLE people (email VARCHAR(60) PRIMARY KEY, tenant INT, n INT UNIQUE, name VARCHAR(40), phone VARCHAR(40), ssn VARCHAR(40));
INSERT INTO people WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < %d)
  SELECT CONCAT('secret', n, '@x'), IF(n %% 10, 7, 8), n, 'Annsecret', IF(n %% 2, 'secret', NULL), 'secret' FROM s;
CREATE TABLE orders (tenant INT, id INT, state ENUM('draft', 'paid'), note TEXT, PRIMARY KEY (tenant, id));
INSERT INTO orders VALUES (7, 1, 'paid', 'a'), (7, 2, 'paid', 'b'), (7, 3, 'draft', 'secret'), (8, 1, 'paid', 'secret'), (7, 4, NULL, 'secret');
CREATE TABLE visits (tenant INT, ip VARCHAR(40));
INSERT INTO visits VALUES (7, 'secret1'), (7, 'secret1'), (7, NULL), (8, 'secret2');
CREATE TABLE vault (id INT PRIMARY KEY, code TEXT); INSERT INTO vault VALUES (1, 'secret');
CREATE TABLE kinds (h_id BIGINT UNSIGNED, h_at DATETIME(3), h_enum ENUM('b', 'a'), h_float FLOAT, h_double DOUBLE, h_zerofill DECIMAL(8, 2) ZEROFILL,
  h_decimal DECIMAL(8, 3), h_bit BIT(9), h_year YEAR, h_time TIME(2), h_stamp TIMESTAMP(1) NULL, h_date DATE, h_json JSON, h_binary BINARY(4),
  h_latin VARCHAR(9) CHARSET latin1, h_char CHAR(5), h_set SET('x', 'y'), h_point POINT, t_blob BLOB, t_int INT, t_text TEXT CHARSET sjis,
  PRIMARY KEY (h_id, h_at, h_enum));
INSERT INTO kinds VALUES (18446744073709551615, '2020-01-02 03:04:05.600', 'a', 0.1, 1e300, 1.5, -0.5, 257, 0, '-01:02:03.5', '2020-01-01', '0000-00-00',
  '{"b": [1.50, 1e20, "é\\n"], "a": null}', 'a', 'é€', 'a ', 'x,y', POINT(1, 2), x'00ff00ff', 12345, '日本語です');
INSERT INTO kinds (h_id, h_at, h_enum, h_char, t_blob) VALUES (1, '2020-01-01', 'b', '', '')`, people)
}

func TestVerifyKnowsTheRules(t *testing.T) {
	t.Parallel()
	m := newMigration(t, verifiedScript(rig.Scaled(300, 300_000)), verifiedRules)
	m.expect(m.rules, 0, []string{"check"}, `rules: "DB.people": rows where `, `; leaves out "ssn"; masks "email", "name", "phone"`, `"DB.vault": leaves out "id", "code"`)
	running := m.start()
	m.expect(m.rules, 0, []string{"verify"}, "DB.orders  2 rows", "DB.visits  3 rows")

	// Rows enter and leave the filter, and change their hashed keys, while small ranges are compared.
	m.whileWriting(func(n int) string {
		return fmt.Sprintf("UPDATE people SET tenant = 15 - tenant WHERE n = %d; UPDATE people SET email = CONCAT('secret', UUID()) WHERE n = %d", 20+n*7%200, 20+n*11%200)
	}, func() {
		m.expect(m.rules, 0, []string{"verify", "DB.people", "--rows-per-second", rig.Scaled("300", "0")})
	})

	// Other rules than the stream's are refused.
	const sameConfig = "pass the same --config"
	for _, words := range [][]string{{"verify"}, {"verify", "--repair"}, {"cutover"}, {"reload", "DB.people", "--where", "email = 'x'"}} {
		m.expect("", 2, words, sameConfig)
	}
	m.expect(strings.Replace(m.rules, "pepper", "salt", 1), 2, []string{"verify"}, "columns.masks", sameConfig)
	m.expect(strings.Replace(m.rules, "'draft'", "'paid'", 1), 2, []string{"verify"}, "rows.where", sameConfig)
	m.expect("", 1, []string{"check"}, "rows.allow_unfiltered", "columns.allow_clear")

	m.target.Exec(t, m.spell(`DELETE FROM DB.people WHERE n = 1; UPDATE DB.people SET phone = 'secret' WHERE n = 2;
UPDATE DB.people SET email = 'secret3@x' WHERE n = 3; INSERT INTO DB.people (email, tenant, n) VALUES (encode(sha256('peppersecret10@x'), 'hex'), 8, 10);
INSERT INTO DB.orders VALUES (8, 1, 'paid', 'secret'), (7, 3, 'draft', 'secret'); DELETE FROM DB.orders WHERE id = 2;
UPDATE DB.visits SET ip = 'secret' WHERE ip IS NULL; UPDATE DB.kinds SET t_int = '999'`))
	text := m.differences("DB.kinds 0/0/2 table, DB.orders 1/2/0 rows, DB.people 2/2/1 table, DB.visits 1/1/0 table", "--repair")
	for _, want := range []string{"extra     id=1 tenant=8", `extra     email="(not masked)"`, " in phone", `ip="(not masked)" tenant=7`} {
		if !strings.Contains(text, want) {
			t.Errorf("the report lacks %q:\n%s", want, text)
		}
	}
	m.expect(m.rules, 0, []string{"verify"})

	// A reload needs no rules of its own, since the stream carries it out.
	m.target.Exec(t, m.spell("INSERT INTO DB.orders VALUES (8, 1, 'paid', 'x'), (7, 3, 'draft', 'x'); DELETE FROM DB.orders WHERE note <> 'x'; DELETE FROM DB.visits"))
	m.expect("", 0, []string{"reload", "DB.vis*"})
	m.expect(m.rules, 0, []string{"reload", "DB.orders", "--where", "id = 1"})
	m.differences("DB.orders 1/0/0 ")
	m.expect("", 0, []string{"reload", "DB.orders"})

	m.target.Exec(t, m.spell("ALTER TABLE DB.people ADD ssn text DEFAULT 'none'"))
	m.expect(m.rules, 0, []string{"verify"})
	m.target.Exec(t, m.spell("UPDATE DB.people SET ssn = 'secret' WHERE n = 5"))
	m.target.Exec(t, regexp.MustCompile("ALTER TABLE .*").FindString(m.differences("DB.people 0/0/0 ")))
	m.expect(m.rules, 0, []string{"verify"})
	running.Stop(t)
	if strings.Contains(running.Stderr(), "secret") {
		t.Errorf("the log has a secret:\n%s", running.Stderr())
	}
}

// whileWriting runs scripts in MySQL, one after another, until f has returned.
func (m *migration) whileWriting(script func(n int) string, f func()) {
	done := make(chan struct{})
	var writer sync.WaitGroup
	writer.Go(func() {
		for n := 0; ; n++ {
			for statement := range strings.SplitSeq(script(n), ";") {
				if _, err := m.source.DB.Exec(statement); err != nil {
					m.t.Error(err)
					return
				}
			}
			select {
			case <-done:
				return
			case <-time.After(5 * time.Millisecond):
			}
		}
	})
	defer writer.Wait()
	defer close(done)
	f()
}

// A record cuts a digest to its column's length, which a stream from MySQL does not.
func TestVerifyExpectsWhatASenderHasShaped(t *testing.T) {
	t.Parallel()
	m := newMigration(t, `CREATE TABLE people (email VARCHAR(20) PRIMARY KEY, tenant INT, n INT, name VARCHAR(40), phone VARCHAR(40), ssn TEXT);
INSERT INTO people VALUES ('secret1', 7, 1, 'Annsecret', NULL, 'secret'), ('secret2', 7, 2, NULL, 'secret', NULL), ('secret3', 8, 3, NULL, NULL, NULL)`, `
[rows]
where = { "DB.people" = "tenant = 7" }
[columns]
exclude = ['DB\.people\.ssn']
masks = [{ columns = ['DB\.people\.email'], with = "hash", salt = "pepper" },
  { columns = ['DB\.people\.phone'], with = "asterisks", length = 4 }, { columns = ['DB\.people\.name'], with = "truncate", length = 3 }]`)
	toStdout := func(words ...string) rig.Result {
		command := m.command(m.rules, append(words, "--format", "debezium-schema")...)
		at := slices.Index(command.Args, "--to")
		command.Args = slices.Delete(command.Args, at, at+2)
		return command.Run(t)
	}
	if checked := toStdout("check"); !strings.Contains(checked.Stdout, "rows where `tenant` = 7; "+`leaves out "ssn"; masks "email", "name", "phone"`) {
		t.Errorf("check gave %+v", checked)
	}
	sent := toStdout("run", "--until-caught-up")
	receiver := rig.Command{Args: []string{"apply", "--from", "-", "--to", m.target.URL()}, Stdin: strings.NewReader(sent.Stdout)}
	if received := receiver.Run(t); received.ExitCode != 0 {
		t.Fatalf("apply gave %+v", received)
	}
	m.expect(m.rules, 0, []string{"verify"}, "DB.people  2 rows")
	m.target.Exec(t, m.spell("DELETE FROM DB.people WHERE n = 1"))
	if text := m.differences("DB.people 1/0/0 ", "--wait", "50ms"); !regexp.MustCompile(`email="[0-9a-f]{20}"`).MatchString(text) {
		t.Errorf("the row is not named by its hash:\n%s", text)
	}
}

func TestCutoverUnderRules(t *testing.T) {
	t.Parallel()
	const columnRules = `
[columns]
exclude = ['DB\.users\.ssn', 'DB\.vault\..*']
masks = [{ columns = ['DB\.users\.id', 'DB\.users\.email', 'DB\.users\.seen'], with = "hash", salt = "pepper" },
  { columns = ['DB\.users\.phone'], with = "asterisks", length = 4 }]
`
	m := newMigration(t, `
CREATE TABLE users (id INT AUTO_INCREMENT PRIMARY KEY, tenant INT, email VARCHAR(40) UNIQUE, phone VARCHAR(40) UNIQUE,
  ssn VARCHAR(40) UNIQUE DEFAULT 'secret', seen DATETIME DEFAULT CURRENT_TIMESTAMP);
CREATE TABLE vault (id INT PRIMARY KEY);
CREATE TABLE posts (id INT AUTO_INCREMENT PRIMARY KEY, tenant INT, user_id INT, phone VARCHAR(40),
  CONSTRAINT by_user FOREIGN KEY (user_id) REFERENCES users (id), CONSTRAINT by_phone FOREIGN KEY (phone) REFERENCES users (phone));
INSERT INTO users (tenant, email, phone, ssn) VALUES (7, 'secret1', 'secret1', 'secret1'), (7, 'secret2', 'secret2', 'secret2'), (8, 'secret3', 'secret3', 'secret3');
INSERT INTO posts VALUES (1, 7, 1, 'secret1'), (2, 7, NULL, NULL), (30, 8, 3, NULL)`, columnRules+"[rows]\nwhere = { 'DB.users' = 'tenant = 7' }")
	running := m.start()
	if output := m.expect(m.rules, 1, []string{"cutover", "--writes-stopped"}, "by_user of DB.posts", "(1 row: id=30)", "change rows.where"); strings.Contains(output, "ALTER") {
		t.Errorf("the refused cutover has changed the target:\n%s", output)
	}

	m.rules = columnRules + "[rows]\nwhere = { 'DB.users' = 'tenant = 7', 'DB.posts' = 'tenant = 7' }"
	m.expect(m.rules, 2, []string{"cutover"}, "restart the stream first")
	running.Stop(t)
	m.start()
	m.expect(m.rules, 0, []string{"cutover", "--writes-stopped"}, "START WITH 31", `VALIDATE CONSTRAINT "by_user"`, "foreign key by_phone of DB.posts: one of",
		"AUTO_INCREMENT id of DB.users: the column is masked", "default seen of DB.users: the column is masked",
		"unique index (2): one of its columns is left out", "column ssn of DB.users: it is left out", "they are outside rows.where", "table DB.vault", "is retired")
	if _, err := m.target.DB.Exec(m.spell("INSERT INTO DB.posts (user_id) VALUES ('nobody')")); err == nil || !strings.Contains(err.Error(), "by_user") {
		t.Errorf("a post without a user gave %v", err)
	}
	m.target.Exec(t, m.spell("INSERT INTO DB.posts (user_id) SELECT id FROM DB.users"))
}
