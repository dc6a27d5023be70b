package stream

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// shaped is a database, and a stream from it to stdout.
type shaped struct {
	*rig.MySQLDatabase
	t   *testing.T
	dir string
}

func newShaped(t *testing.T, script string) *shaped {
	s := &shaped{MySQLDatabase: rig.MySQL(t, rig.MySQL84).NewDatabase(t), t: t, dir: t.TempDir()}
	s.Script(t, script)
	return s
}

// command takes settings in TOML, or a connector's properties, in which DB stands for the database.
func (s *shaped) command(verb, settings string, env ...string) rig.Result {
	s.t.Helper()
	name, args := "replicant.toml", append(strings.Fields(verb), "--source", s.URL(), "--to", "stdout")
	if strings.HasPrefix(settings, "connector.class") {
		name = "connector.properties"
	}
	path := filepath.Join(s.t.TempDir(), name)
	rig.Must(s.t, os.WriteFile(path, []byte(strings.ReplaceAll(settings, "DB", s.Name)), 0o600))
	if verb == "run" {
		args = append(args, "--until-caught-up")
	}
	return rig.Command{Args: append(args, "--config", path), Env: env, Dir: s.dir}.Run(s.t)
}

// run returns the output of a stream that catches up.
func (s *shaped) run(settings string, env ...string) string {
	s.t.Helper()
	result := s.command("run", settings, env...)
	if result.ExitCode != 0 {
		s.t.Fatalf("exit code %d: %s", result.ExitCode, result.Stderr)
	}
	return result.Stdout
}

// refuses returns all that a command printed before it failed.
func (s *shaped) refuses(verb, settings string, parts ...string) string {
	s.t.Helper()
	result := s.command(verb, settings)
	if result.ExitCode == 0 {
		s.t.Fatalf("%s succeeded with\n%s\n%s", verb, settings, result.Stdout)
	}
	requireParts(s.t, result.Stdout+result.Stderr, parts...)
	return result.Stdout + result.Stderr
}

func requireParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s is missing from:\n%s", part, text)
		}
	}
}

func requireHidden(t *testing.T, text string, markers ...string) {
	t.Helper()
	for line := range strings.Lines(text) {
		for _, marker := range markers {
			if at := strings.Index(line, marker); at >= 0 {
				t.Errorf("%s shows in %.60s…%.100s", marker, line, line[max(0, at-40):])
			}
		}
	}
}

// rowsOf returns the key and the new row of each of a table's row events.
func (s *shaped) rowsOf(output, table string) string {
	s.t.Helper()
	var rows []string
	for _, r := range parseLines(s.t, output) {
		if strings.HasSuffix(r.Topic, "."+s.Name+"."+table) && r.Value != nil {
			rows = append(rows, fmt.Sprintf("%s %s", r.Key, r.Value.After))
		}
	}
	return strings.Join(rows, "\n")
}

func (s *shaped) requireRows(output, table string, want ...string) {
	s.t.Helper()
	if got := s.rowsOf(output, table); got != strings.Join(want, "\n") {
		s.t.Errorf("%s has\n%s\nwant\n%s", table, got, strings.Join(want, "\n"))
	}
}

func peppered(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte("pepper"+text))) }

const connectorFile = "connector.class=io.debezium.connector.mysql.MySqlConnector\ntopic.prefix=srv\ndatabase.include.list=DB\n" +
	"key.converter=JsonConverter\nkey.converter.schemas.enable=false\nvalue.converter=JsonConverter\nvalue.converter.schemas.enable=false\n"

func TestMasksHideEveryType(t *testing.T) {
	t.Parallel()
	const (
		values = `(987654321, 1234.56, '1985-03-04', '{"pin": 4711}', 0xCAFE, 'diabetes', POINT(1, 2), 1.25, '10:20:30')`
		all    = `DB.t.(n|price|born|doc|raw|kind|spot|f|at|later)`
	)
	for name, c := range map[string]struct{ toml, property, want, later string }{
		"asterisks": {
			"with = 'asterisks', length = 1", "column.mask.with.1.chars",
			`"n":"*","price":"*","born":"*","doc":"*","raw":"*","kind":"*","spot":"*","f":"*","at":"*"`, `"later":"*"`,
		},
		"truncate": {
			"with = 'truncate', length = 1", "column.truncate.to.1.chars",
			`"n":"9","price":"1","born":"1","doc":"{","raw":"yg==","kind":"d","spot":"0","f":"1","at":"1"`, `"later":"5"`,
		},
		"hash": {
			"with = 'hash', salt = 'pepper'", "column.mask.hash.v2.SHA-256.with.salt.pepper",
			fmt.Sprintf(`"n":%q,"price":%q,"born":%q,"doc":%q,"raw":%q`,
				peppered("987654321"), peppered("1234.56"), peppered("1985-03-04"), peppered(`{"pin": 4711}`), peppered("cafe")),
			fmt.Sprintf(`"later":%q`, peppered("55555")),
		},
	} {
		for kind, settings := range map[string]string{
			"TOML": "columns.masks = [{ columns = ['" + all + "'], " + c.toml + " }]", "connector": connectorFile + c.property + "=" + all,
		} {
			t.Run(name+" from "+kind, func(t *testing.T) {
				t.Parallel()
				s := newShaped(t, `CREATE TABLE t (n BIGINT, price DECIMAL(6,2), born DATE, doc JSON, raw VARBINARY(9), kind ENUM('diabetes'),
					spot POINT, f DOUBLE, at TIME, later VARCHAR(64), id INT PRIMARY KEY AUTO_INCREMENT);
					INSERT INTO t (n, price, born, doc, raw, kind, spot, f, at) VALUES `+values)
				requireParts(t, s.rowsOf(s.run(settings), "t"), c.want)
				s.Exec(t, "ALTER TABLE t MODIFY later INT", "UPDATE t SET later = 55555")
				requireParts(t, s.rowsOf(s.run(settings), "t"), c.want, c.later)
			})
		}
	}
}

func TestAHiddenValueShowsNowhere(t *testing.T) {
	t.Parallel()
	const rules = `source.queries = true
		source.ddl = "all"
		columns.exclude = ['DB\.t\.(note|grade)']
		columns.masks = [{ columns = ['DB\.t\.login', 'DB\.t\.pin'], with = "hash", salt = "pepper" }]
		`
	s := newShaped(t, `
		CREATE TABLE t (login VARCHAR(64) PRIMARY KEY, note VARCHAR(20), pin BIGINT, age INT, grade ENUM('a', 'MARKER-label'),
			shout VARCHAR(64) AS (CONCAT(note, '!')), twice BIGINT AS (pin * 10) STORED);
		INSERT INTO t (login, note, pin, age, grade) VALUES ('MARKER-1', 'MARKER-2', 86753099, 30, 2);
		CREATE TABLE _t_20240305102030_del LIKE t;
		INSERT INTO _t_20240305102030_del (login, note, pin) SELECT login, note, pin FROM t;
		CREATE TABLE __t_old (login VARCHAR(64) PRIMARY KEY, note VARCHAR(20));
		INSERT INTO __t_old SELECT login, note FROM t`)
	variants := map[string]string{
		t.TempDir(): rules,
		t.TempDir(): "format = 'debezium-schema'\n" + rules,
		t.TempDir(): rules + "transforms = [{ type = 'unwrap', deletes = 'rewrite', add_fields = ['before.pin', 'after.note', 'query'], add_headers = ['after.login'] }]",
	}
	var plain string
	publish := func() {
		for dir, settings := range variants {
			s.dir = dir
			result := s.command("run", settings)
			if result.ExitCode != 0 {
				t.Fatalf("exit code %d: %s", result.ExitCode, result.Stderr)
			}
			if settings == rules {
				plain += result.Stdout
			}
			requireHidden(t, result.Stdout+result.Stderr, "MARKER", "86753099")
		}
	}
	publish()
	s.Script(t, `SET binlog_rows_query_log_events = ON;
		UPDATE t SET login = 'MARKER-3', note = 'MARKER-4';
		CREATE TABLE _t_gho LIKE t;
		ALTER TABLE _t_gho DROP shout, DROP twice, CHANGE note remark VARCHAR(20) DEFAULT 'MARKER-default';
		INSERT INTO _t_gho (login, remark, pin, age) SELECT login, note, pin, age FROM t;
		RENAME TABLE t TO _t_del, _t_gho TO t;
		UPDATE _t_del SET age = 31;
		CREATE TABLE _t_new (login VARCHAR(64) PRIMARY KEY, remark VARCHAR(20), pin BIGINT, age INT);
		INSERT INTO _t_new SELECT login, remark, pin, age FROM t;
		RENAME TABLE t TO _t_old, _t_new TO t;
		ALTER TABLE t RENAME COLUMN pin TO code;
		RENAME TABLE t TO person;
		CREATE TABLE archive LIKE person;
		ALTER TABLE archive PARTITION BY LIST COLUMNS (login) (PARTITION p VALUES IN ('MARKER-3'));
		INSERT INTO archive SELECT * FROM person`)
	publish()
	s.Exec(t, "UPDATE person SET age = 32")
	publish()
	login := `"login":"` + peppered("MARKER-3") + `"`
	person := func(age int) string {
		return fmt.Sprintf(`{%s} {%[1]s,"code":%q,"age":%d}`, login, peppered("86753099"), age)
	}
	s.requireRows(plain, "person", "null null", person(30), person(32))

	for dir := range variants {
		rig.Must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			text, err := os.ReadFile(path)
			requireHidden(t, string(text), "MARKER-1", "MARKER-2", "MARKER-4", "86753099", fmt.Sprintf("%x", "MARKER"))
			return err
		}))
	}
}

func TestAnExclusionAloneWithholdsTheQuery(t *testing.T) {
	t.Parallel()
	const settings = connectorFile + "include.query=true\ncolumn.exclude.list=DB.t.note"
	s := newShaped(t, "CREATE TABLE t (id INT PRIMARY KEY, note TEXT)")
	s.run(settings)
	s.Script(t, "SET binlog_rows_query_log_events = ON; INSERT INTO t VALUES (1, 'MARKER')")
	output := s.run(settings)
	s.requireRows(output, "t", `{"id":1} {"id":1}`)
	requireHidden(t, output, "MARKER")
}

func TestAMisspeltColumnIsRefused(t *testing.T) {
	t.Parallel()
	s := newShaped(t, "CREATE TABLE t (id INT PRIMARY KEY, email TEXT, old TEXT); INSERT INTO t VALUES (1, 'MARKER', 'MARKER')")
	for _, settings := range []string{
		`columns.exclude = ['DB\.t\.(old|emial)']`, connectorFile + "column.mask.with.3.chars=DB.t.emial",
	} {
		s.refuses("check", settings, `no column "emial"`)
		requireHidden(t, s.refuses("run", settings, "emial", `'.*\.t\.emial'`), "MARKER")
	}
	s.refuses("run", `columns.exclude = ['t\.email']`, "database.table.column")

	const settings = `columns.exclude = ['DB\.t\.(email|old)', '.*\.t\.later'`
	s.requireRows(s.run(settings+"]"), "t", `{"id":1} {"id":1}`)
	// With no row to publish, only the check at the start can tell.
	s.refuses("run", settings+`, 'DB\.t\.emial']`, "emial")

	// One column is gone, one renamed, one was hidden beforehand, and one is hidden once it exists but before the stream has come that far.
	const extended = settings + `, 'DB\.t\.ssn']`
	s.Script(t, `INSERT INTO t (id) VALUES (2);
		ALTER TABLE t DROP old, RENAME COLUMN email TO mail, ADD later TEXT, ADD ssn TEXT;
		INSERT INTO t VALUES (3, 'MARKER', 'MARKER', 'MARKER')`)
	s.requireRows(s.run(extended), "t", `{"id":2} {"id":2}`, `{"id":3} {"id":3}`)
	s.Exec(t, "INSERT INTO t (id) VALUES (4)")
	s.requireRows(s.run(extended), "t", `{"id":4} {"id":4}`)
	if result := s.command("check", extended); result.ExitCode != 0 {
		t.Errorf("check refuses the rule for a dropped column: %s", result.Stdout)
	}

	const future = extended + "\ncolumns.masks = [{ columns = ['DB.u.emial'], with = 'asterisks' }]"
	s.run(future)
	s.Script(t, "CREATE TABLE u (id INT PRIMARY KEY, email TEXT); INSERT INTO u VALUES (1, 'MARKER'); DROP TABLE u")
	requireHidden(t, s.refuses("run", future, "emial"), "MARKER")
}

func TestAKeyColumnThatIsLeftOut(t *testing.T) {
	t.Parallel()
	const exclude = `columns.exclude = ['DB\.t\.login']` + "\n"
	s := newShaped(t, "CREATE TABLE t (login VARCHAR(64) PRIMARY KEY, n INT); INSERT INTO t VALUES ('MARKER', 7)")
	for _, settings := range []string{exclude, `columns.include = ['DB\.t\.n']`} {
		s.refuses("check", settings, "columns.keep_in_key")
		requireHidden(t, s.refuses("run", settings, "columns.keep_in_key"), "MARKER")
	}
	for settings, want := range map[string]string{
		exclude + "columns.keep_in_key = true":                                                  `{"login":"MARKER"} {"n":7}`,
		exclude + "columns.keys = [{ table = '.*', columns = ['n'] }]":                          `{"n":7} {"n":7}`,
		exclude + "columns.masks = [{ columns = ['.*login'], with = 'hash', salt = 'pepper' }]": `{"login":"` + peppered("MARKER") + `"} {"n":7}`,
		`columns.exclude = ['DB\.t\..*']`:                                                       `null {}`,
		connectorFile + "column.exclude.list=DB.t.login":                                        `{"login":"MARKER"} {"n":7}`,
	} {
		s.dir = t.TempDir()
		s.requireRows(s.run(settings), "t", want)
	}
}

func TestAnIncludeListFollowsRenames(t *testing.T) {
	t.Parallel()
	const settings = `columns.include = ['DB\.t\.(id|name|alias)', 'DB\._.*']`
	s := newShaped(t, "CREATE TABLE t (id INT PRIMARY KEY, name TEXT, secret TEXT)")
	s.run(settings)
	s.Script(t, `ALTER TABLE t RENAME COLUMN name TO title;
		INSERT INTO t VALUES (1, 'pen', 'MARKER');
		CREATE TABLE _t_gho LIKE t;
		INSERT INTO _t_gho SELECT * FROM t;
		RENAME TABLE t TO _t_del, _t_gho TO t;
		UPDATE _t_del SET secret = 'MARKER too';
		CREATE TABLE other LIKE t;
		INSERT INTO other VALUES (1, 'MARKER', 'MARKER')`)
	output := s.run(settings)
	const pen = `{"id":1} {"id":1,"title":"pen"}`
	s.requireRows(output, "t", pen, "null null", pen) // the swap has both tables reloaded
	s.requireRows(output, "_t_del", pen, pen)
	s.requireRows(output, "_t_gho", pen)
	requireHidden(t, output, "MARKER")

	s.Script(t, "ALTER TABLE t RENAME COLUMN secret TO alias; UPDATE t SET title = 'ink'")
	requireHidden(t, s.refuses("run", settings, "add the old name"), "MARKER")
	s.requireRows(s.run(`columns.include = ['DB\.t\.(id|name|alias|secret)']`), "t", `{"id":1} {"id":1,"title":"ink","alias":"MARKER"}`)
}
