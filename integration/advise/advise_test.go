// Package advise tests that the file which `plan --write` saves carries a migration through, unedited.
package advise

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const file = "shop.toml"

type migration struct {
	t      *testing.T
	source *rig.MySQLDatabase
	target *rig.PostgresDatabase
	to     string
	dir    string
}

func newMigration(t *testing.T, flavor rig.Flavor, script string) *migration {
	m := &migration{t: t, source: rig.MySQL(t, flavor).NewDatabase(t), target: rig.Postgres(t).NewDatabase(t), dir: t.TempDir()}
	m.to = m.target.URL()
	m.source.Script(t, script)
	return m
}

func (m *migration) expect(code int, args ...string) rig.Result {
	m.t.Helper()
	result := rig.Command{Dir: m.dir, Args: args, Env: []string{"SOURCE_PASSWORD=" + rig.Password}}.Run(m.t)
	if result.ExitCode != code {
		m.t.Fatalf("%q exited with %d, want %d\n%s%s", args, result.ExitCode, code, result.Stdout, result.Stderr)
	}
	return result
}

func (m *migration) plan(code int, args ...string) rig.Result {
	m.t.Helper()
	return m.expect(code, slices.Concat([]string{"plan", "--source", m.source.URL(), "--to", m.to}, args)...)
}

// written returns the file, with DB for the source's database.
func (m *migration) written() string {
	text, err := os.ReadFile(filepath.Join(m.dir, file))
	rig.Must(m.t, err)
	return strings.ReplaceAll(string(text), m.source.Name, "DB")
}

// copyByFile gives the commands nothing but the file.
func (m *migration) copyByFile() {
	m.t.Helper()
	m.expect(0, "run", "--config", file, "--until-caught-up")
	m.expect(0, "verify", "--config", file)
}

func (m *migration) requireRows(query string, want ...string) {
	m.t.Helper()
	got, err := rig.SortedColumn(m.target.DB, query)
	rig.Must(m.t, err)
	rig.Must(m.t, rig.SameRows(got, want))
}

func requireAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

const djangoProject = `
CREATE TABLE django_migrations (id bigint AUTO_INCREMENT PRIMARY KEY, app varchar(255) NOT NULL, name varchar(255) NOT NULL, applied datetime(6) NOT NULL);
INSERT INTO django_migrations VALUES (1, 'shop', '0001_initial', '2024-02-29 12:00:00.000001');
CREATE TABLE shop_job (id char(32) PRIMARY KEY, ip char(39), duration bigint, done bool NOT NULL, level bool, hits bigint unsigned, doc json, note longtext COLLATE utf8mb4_bin, day date) CHARSET utf8mb4;
CREATE TABLE shop_step (id int PRIMARY KEY, job_id char(32) NOT NULL, FOREIGN KEY (job_id) REFERENCES shop_job (id)) CHARSET utf8mb4;
SET sql_mode = '';
INSERT INTO shop_job VALUES ('6f1c2b0e9d4a4c3b8a7e5d2f1b0c9e8d', '::ffff:192.0.2.1', 90000001, 1, 2, 18446744073709551615, '{"a": 1}', 'a\0b', '1985-00-00');
INSERT INTO shop_step VALUES (1, '6f1c2b0e9d4a4c3b8a7e5d2f1b0c9e8d');`

func TestCreatedSchema(t *testing.T) {
	for _, flavor := range rig.Scaled([]rig.Flavor{rig.MariaDB}, rig.CoveringFlavors()) {
		t.Run(string(flavor), func(t *testing.T) {
			m := newMigration(t, flavor, djangoProject)
			requireAll(t, m.plan(0, "--write", file).Stderr, "Set SOURCE_PASSWORD", "lose or change data", "replicant run --config "+file)
			first := m.written()
			requireAll(t, first, ":${env:SOURCE_PASSWORD}@", `profile = "application"`, "defer_foreign_keys = true", `DB = "public"`,
				"# LOSES OR CHANGES DATA. The target cannot hold a NUL character: 1 value in")
			m.copyByFile()
			m.requireRows(`SELECT concat_ws(' ', j.id, pg_typeof(s.job_id), ip << '::/0', duration, done, level, hits, doc -> 'a', note, day IS NULL, applied AT TIME ZONE '+00')
				FROM shop_job j JOIN shop_step s ON s.job_id = j.id, django_migrations`,
				"6f1c2b0e-9d4a-4c3b-8a7e-5d2f1b0c9e8d uuid t 00:01:30.000001 t 2 18446744073709551615 1 a\uFFFDb t 2024-02-29 12:00:00.000001")

			requireAll(t, m.plan(2, "--write", file).Stderr, file+" exists", "--force")
			if m.written() != first {
				t.Error("the refused plan has changed the file")
			}
			m.expect(0, "plan", "--config", file, "--write", file, "--force")
			requireAll(t, m.written(), "has begun", ":${env:SOURCE_PASSWORD}@", `datetime = "timestamptz"`)
			m.copyByFile()

			m.expect(0, "cutover", "--config", file, "--writes-stopped")
			m.requireRows("SELECT condeferred::text FROM pg_constraint WHERE contype = 'f' AND conrelid = 'shop_step'::regclass", "true")
			if other := m.plan(3, "--name", "other").Stdout; strings.Contains(other, `existing_rows = "replace"`+"\n") || !strings.Contains(other, "do not look like") {
				t.Errorf("another stream is advised to replace this one's rows:\n%s", other)
			}
		})
	}
}

func TestApplicationsSchema(t *testing.T) {
	m := newMigration(t, rig.MySQL84, `
CREATE TABLE Page (ID int PRIMARY KEY, title varbinary(255), token binary(8), touched binary(14), seen bigint, took_ms int, legacy int, mail varchar(64));
INSERT INTO Page VALUES (1, 'Żółw', 'abc', '20240229120000', 1700000000123, 1500, 7, 'ann@example.com');
CREATE TABLE user (id int PRIMARY KEY, name varchar(20), born datetime);
INSERT INTO user VALUES (1, 'ann', '2000-01-01 09:00:00');
CREATE TABLE flyway_schema_history (installed_rank int PRIMARY KEY, checksum int);
INSERT INTO flyway_schema_history VALUES (1, 111);`)
	m.target.Exec(t, "CREATE SCHEMA app",
		"CREATE TABLE app.page (id int PRIMARY KEY, title text, token text, touched timestamp, seen timestamptz, took_ms interval, mail text, words tsvector)",
		"CREATE FUNCTION app.index_page() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.words := to_tsvector('simple', NEW.token); RETURN NEW; END $$",
		"CREATE TRIGGER index_page BEFORE INSERT OR UPDATE ON app.page FOR EACH ROW EXECUTE FUNCTION app.index_page()",
		"CREATE TABLE app.account (id int PRIMARY KEY, name text UNIQUE, born timestamptz)", "INSERT INTO app.account VALUES (9, 'admin', NULL)",
		"CREATE TABLE app.flyway_schema_history (installed_rank int PRIMARY KEY, checksum int)", "INSERT INTO app.flyway_schema_history VALUES (1, 222)")

	// The user's own file comes through a pipe, which can be read only once.
	const own = "[target]\ndatetime_zone = 'Asia/Tokyo'\n[[columns.masks]]\ncolumns = ['.*\\.mail']\nwith = 'truncate'\nlength = 3\n"
	result := rig.Command{
		Dir: m.dir, Stdin: strings.NewReader(own),
		Args: []string{"plan", "--source", m.source.URL(), "--to", m.to, "--name", "wiki", "--config", "/dev/stdin", "--write", file},
	}.Run(t)
	if result.ExitCode != 0 {
		t.Fatalf("plan exited with %d\n%s%s", result.ExitCode, result.Stdout, result.Stderr)
	}
	requireAll(t, m.written(), `name = "wiki"`, `names = "lower"`, `"DB.user" = "app.account"`, "LOSES OR CHANGES DATA. The target has 1 row in app.account")
	m.copyByFile()
	m.requireRows(`SELECT concat_ws(' ', title, token, touched, extract(epoch FROM seen)::numeric(14,3), took_ms, mail, words) FROM app.page
		UNION ALL SELECT concat_ws(' ', name, born AT TIME ZONE 'UTC') FROM app.account UNION ALL SELECT checksum::text FROM app.flyway_schema_history`,
		"222", "ann 2000-01-01 00:00:00", "Żółw abc 2024-02-29 12:00:00 1700000000.123 00:00:01.5 ann 'abc':1")
}

func TestOtherEngines(t *testing.T) {
	for _, engine := range []pgproxy.Engine{pgproxy.CockroachDB, pgproxy.DSQL} {
		m := newMigration(t, rig.MySQL84, "CREATE TABLE job (id int PRIMARY KEY, took_ms int); INSERT INTO job VALUES (1, 1500);")
		m.target.Exec(t, "CREATE TABLE job (id int PRIMARY KEY, took_ms interval)", "INSERT INTO job VALUES (2, NULL)")
		m.to = m.target.Imitate(t, engine).URL()
		m.plan(0, "--write", file)
		m.copyByFile()
		m.requireRows("SELECT took_ms::text FROM job", "00:00:01.5")
	}
}

func TestBadPathsAreRefusedBeforeConnecting(t *testing.T) {
	m := &migration{t: t, dir: t.TempDir()}
	for _, c := range []struct{ args, want string }{
		{"--write=", "takes the name of a file"},
		{"--write --json", "takes the name of a file"},
		{"--write .", "is a folder"},
		{"--write shop.json", "end its name with .toml"},
		{"--write missing/shop.toml", "no such file or directory"},
		{"--write same --html ./same", "name one file"},
		{"--force", "no use without --write"},
	} {
		args := append([]string{"plan", "--source", "file:none", "--to", "postgresql:///none?host=" + m.dir}, strings.Fields(c.args)...)
		requireAll(t, m.expect(2, args...).Stderr, c.want)
	}
	if left, _ := os.ReadDir(m.dir); len(left) > 0 {
		t.Errorf("the refusals have left %v", left)
	}
}
