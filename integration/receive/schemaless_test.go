package receive_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// sendPlain runs a stream in the default format until it has caught up, and returns its lines if it has no destination.
func sendPlain(t *testing.T, d *rig.MySQLDatabase, dir string, more ...string) string {
	t.Helper()
	r := rig.Command{Dir: dir, Args: append([]string{"run", "--source", d.URL(), "--until-caught-up"}, more...)}.Run(t)
	succeeds(t, r)
	return r.Stdout
}

func TestValuesWithoutASchemaAreReadByTheSourcesTypes(t *testing.T) {
	t.Parallel()
	d, name := rig.MySQL(t, rig.MySQL84).NewDatabase(t), rig.UniqueName(t)
	table := fmt.Sprintf(`CREATE SCHEMA %s; CREATE TABLE %[1]s.page (id numeric(6,3) PRIMARY KEY, narrow numeric(8,2), wide numeric(10,6),
		free numeric, spelt text, title text, word bytea, milli timestamp(6), micro timestamp(3), bare timestamp, day timestamp(6), said text,
		span text, flags int, code numeric)`, d.Name)
	piped, posted, live, late := newSite(t, table), newSite(t, table), newSite(t, table), newSite(t, table)
	topics, dirs := kafkaURL(t, name+"."+d.Name+".*"), [...]string{t.TempDir(), t.TempDir()}
	address := anyPort
	row := func(id int, wide string) string {
		return fmt.Sprintf(`INSERT INTO page VALUES (%d, 1.23, %s, %[2]s, 1.5, 'Main_Page', 'abcd', '1975-01-02 03:04:05.678', '1970-01-01 00:00:01.5',
			'2024-01-02 03:04:05', '2024-01-02', '2024-01-03', '10:20:30', b'100000001', '1234');`, id, wide)
	}
	// Each receiver starts anew for each step, and only the first brings the table's definition.
	for _, script := range []string{
		`CREATE TABLE page (id DECIMAL(4,1) PRIMARY KEY, narrow DECIMAL(8,4), wide DECIMAL(8,4), free DECIMAL(8,4), spelt DECIMAL(3,1),
			title VARBINARY(20), word VARCHAR(9), milli DATETIME(3), micro DATETIME(6), bare DATETIME, day DATE, said DATE,
			span TIME, flags BIT(10), code CHAR(4));` + row(1, "1.2345"),
		row(2, "1.2345") + row(9, "0"),
		row(3, "1.2345") + `ALTER TABLE page MODIFY wide DECIMAL(9,5), MODIFY free DECIMAL(10,6), MODIFY milli DATETIME(6);` +
			row(4, "1.23456") + "DELETE FROM page WHERE id = 9",
	} {
		d.Script(t, script)
		succeeds(t, piped.pipe("", sendPlain(t, d, dirs[0])))
		e := posted.listen(address, "")
		address = e.url
		sendPlain(t, d, dirs[1], "--to", e.url+"/stage")
		e.Stop(t)
		sendPlain(t, d, "", "--name", name, "--to", kafkaURL(t, ""))
		succeeds(t, live.catchUp(topics, ""))
	}
	succeeds(t, late.catchUp(topics, ""))
	for _, s := range []*site{piped, posted, live, late} {
		s.expect("SELECT id, wide, free FROM "+d.Name+".page ORDER BY 1",
			"(1.000,1.234500,1.2345) (2.000,1.234500,1.2345) (3.000,1.234500,1.2345) (4.000,1.234560,1.234560)")
		s.expect("SELECT DISTINCT narrow, spelt, title, encode(word, 'escape'), milli, micro, bare, day, said, flags, code FROM "+d.Name+".page",
			`(1.23,1.5,Main_Page,abcd,"1975-01-02 03:04:05.678","1970-01-01 00:00:01.5","2024-01-02 03:04:05","2024-01-02 00:00:00",2024-01-03,257,1234)`)
		s.expect("SELECT DISTINCT span::interval FROM "+d.Name+".page", "(10:20:30)")
	}
}

func TestValuesWithoutASchemaThatWouldChangeStop(t *testing.T) {
	t.Parallel()
	retype, convert := regexp.MustCompile(`ALTER TABLE [^;]*;`), regexp.MustCompile(`add ("\S+" = "\w+") to target.convert`)
	for _, c := range []struct{ from, value, to, refusal, settings, want string }{
		{"DECIMAL(8,4)", "1.2345", "numeric(8,2)", "would change", "target.rounding = 'allow'", "1.23"},
		{"DATETIME(6)", "'2024-01-02 03:04:05.678912'", "timestamp(3)", "would change", "target.rounding = 'allow'", "2024-01-02 03:04:05.679"},
		{"DATETIME", "'2024-01-02 09:00:00'", "timestamptz(6)", "datetime_zone", "target.datetime_zone = '+09:00'", "2024-01-02 00:00:00+00"},
		{"BIGINT", "5000000", "interval", "another kind", "", "5 seconds"},
		{"BIGINT", "1700000000", "timestamp(3)", "another kind", "", "2023-11-14 22:13:20"},
		{"INT", "172800", "date", "another kind", "", "1970-01-03"},
		{"DATE", "'2024-01-02'", "int", "another kind", "", "2024-01-02"},
		{"TIME", "'00:00:01'", "int8", "another kind", "", "00:00:01"},
	} {
		t.Run(c.from+" into "+c.to, func(t *testing.T) {
			t.Parallel()
			d := rig.MySQL(t, rig.MySQL84).NewDatabase(t)
			d.Script(t, fmt.Sprintf("CREATE TABLE t (id INT PRIMARY KEY, v %s); INSERT INTO t VALUES (1, %s)", c.from, c.value))
			s := newSite(t, fmt.Sprintf("CREATE SCHEMA %s; CREATE TABLE %[1]s.t (id int PRIMARY KEY, v %s)", d.Name, c.to))
			lines, query := sendPlain(t, d, t.TempDir()), "SELECT count(*), bool_and(v = '"+c.want+"') FROM "+d.Name+".t"
			refused := s.pipe("", lines)
			if refused.ExitCode == 0 {
				t.Fatal("the value was applied")
			}
			contains(t, refused.Stderr, c.refusal, `"v"`)
			s.expect("SELECT count(*) FROM "+d.Name+".t", "(0)")
			if entry := convert.FindStringSubmatch(refused.Stderr); entry != nil {
				c.settings = "target.datetime_zone = 'UTC'\ntarget.convert = { " + entry[1] + " }"
			} else if c.settings == "" {
				s.Exec(t, retype.FindString(refused.Stderr))
			}
			succeeds(t, s.pipe(c.settings, lines))
			s.expect(query, "(1,t)")
		})
	}
}

func TestAMaskedColumnWithoutASchemaIsText(t *testing.T) {
	t.Parallel()
	d, config := rig.MySQL(t, rig.MySQL84).NewDatabase(t), filepath.Join(t.TempDir(), "masks.toml")
	d.Script(t, "CREATE TABLE t (id INT PRIMARY KEY, born DATE, pay DECIMAL(8,4) DEFAULT 7, n DECIMAL(8,4)); INSERT INTO t VALUES (1, '1985-02-03', 1, 1.5)")
	rig.Must(t, os.WriteFile(config, []byte(`[columns]
masks = [{ columns = ['.*\.born', '.*\.pay'], with = "truncate", length = 4 }]`), 0o600))
	s := newSite(t, fmt.Sprintf("CREATE SCHEMA %s; CREATE TABLE %[1]s.t (id int PRIMARY KEY, born text, pay text, n numeric(8,2))", d.Name))
	succeeds(t, s.pipe("", sendPlain(t, d, t.TempDir(), "--config", config)))
	s.expect("SELECT * FROM "+d.Name+".t", "(1,1985,1.00,1.50)")
}
