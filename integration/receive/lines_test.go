package receive_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// typed returns a line with a schema that inserts a row whose key is id. Each column is its schema and its value.
func typed(table string, id int, columns ...[2]string) string {
	fields, values := `{"type":"int32","field":"id"}`, fmt.Sprintf(`"id":%d`, id)
	for _, c := range columns {
		_, name, _ := strings.Cut(c[0], `"field":`)
		fields, values = fields+",{"+c[0]+"}", values+","+name+":"+c[1]
	}
	e := event{table: table, op: "c", after: "{" + values + "}"}
	return fmt.Sprintf(`{"key":{"id":%d},"value":{"schema":{"type":"struct","fields":[{"type":"struct","fields":[%s],"field":"after"}]},"payload":%s}}`,
		id, fields, e.value())
}

func TestTablesGrowToTakeEveryDefinition(t *testing.T) {
	t.Parallel()
	price := func(precision, scale int, value string) [2]string {
		return [2]string{fmt.Sprintf(`"type":"bytes","name":"org.apache.kafka.connect.data.Decimal",`+
			`"parameters":{"scale":"%d","connect.decimal.precision":"%d"},"field":"price"`, scale, precision), value}
	}
	const table = `a"; DROP TABLE b; --`
	gone, added := [2]string{`"type":"string","field":"x\"); --"`, `"x"`}, [2]string{`"type":"int16","default":5,"field":"added"`, "6"}
	s := newSite(t)
	succeeds(t, s.pipe("", typed(table, 1, price(5, 1, "1234.5"), gone)))
	succeeds(t, s.pipe("[target]\nnew_columns = ['shop."+table+".added']", typed(table, 2, price(4, 3, "1.234"), added), typed(table, 3, price(5, 1, "1.5"), gone), typed(table, 2, price(4, 3, "2.345"), added)))
	s.expect(`SELECT * FROM shop."a""; DROP TABLE b; --" ORDER BY id`, "(1,1234.500,x,5) (2,2.345,,6) (3,1.500,x,5)")
	exits(t, s.pipe("[target]\nschema_changes = 'stop'", typed(table, 4, price(4, 3, "1"), gone, added, [2]string{`"type":"string","field":"more"`, `"x"`})), 1, "ADD COLUMN")

	s = newSite(t)
	s.imitate(pgproxy.DSQL)
	lines := []string{typed("t", 1, gone), typed("t", 2, gone, added, [2]string{`"type":"array","items":{"type":"int32"},"field":"list"`, "[1]"})}
	exits(t, s.pipe("", lines...), 1, `add "shop.t.added" to target.new_columns`)
	exits(t, s.pipe("[target]\nnew_columns = ['shop.t.added', 'shop.t.list']", lines...), 0, "existing rows are NULL")
	s.expect("SELECT id, added FROM shop.t ORDER BY id", "(1,) (2,6)")
}

func TestDeadLettersFromLines(t *testing.T) {
	t.Parallel()
	s := newSite(t, itemTable, "ALTER TABLE shop.item ADD CONSTRAINT short CHECK (length(name) < 3)")
	lines := []string{item("c", 1, "a", 10).String(), "", "garbage", item("c", 2, "long", 20).String(), item("c", 3, "c", 30).String()}
	exits(t, s.pipe("", lines...), 1, "line 3", "dead_letters")
	s.expect(items, "(1,a)")
	succeeds(t, s.pipe("[target]\ndead_letters = true", lines...))
	s.expect(items, "(1,a) (3,c)")
	exits(t, rig.Run(t, "dead-letters", "list", "--to", s.url), 0, "undecodable  line 3", "insert  line 4")
	s.Exec(t, "ALTER TABLE shop.item DROP CONSTRAINT short")
	exits(t, rig.Run(t, "dead-letters", "retry", "--to", s.url), 1, "1 applied, 1 still refused")
	s.expect(items, "(1,a) (2,long) (3,c)")
}

func TestIdenticalRowsOutlastAConnection(t *testing.T) {
	t.Parallel()
	s := newSite(t, itemTable)
	copied := event{table: "log", op: "r", after: `{"note":"twin"}`, pos: 4}.String()
	in, out, err := os.Pipe()
	rig.Must(t, err)
	defer in.Close()
	defer out.Close()
	command := s.command("-", "")
	command.Stdin = in
	p := command.Start(t)
	for _, want := range []string{"(1)", "(2)"} {
		fmt.Fprintln(out, copied)
		p.WaitFor(t, want+" rows", s.has("SELECT count(*) FROM shop.log", want))
		s.Exec(t, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND application_name LIKE 'replicant%'")
	}
	out.Close()
	if code := p.Wait(t); code != 0 {
		t.Fatalf("exit code %d\n%s", code, p.Stderr())
	}
	exits(t, s.pipe("", copied, copied), 0, "came before", "events=2")
	s.expect("SELECT count(*) FROM shop.log", "(2)")
}

// TestPartialImages also feeds everything twice, as after a crash of the writer.
func TestPartialImages(t *testing.T) {
	t.Parallel()
	d := rig.MySQL(t, rig.MySQL84).NewDatabase(t)
	d.Exec(t, "CREATE TABLE t (id INT PRIMARY KEY, a INT NOT NULL, b INT, body TEXT NOT NULL)", "CREATE TABLE n (id INT PRIMARY KEY, a INT)",
		"CREATE TABLE twins (a INT)", "INSERT INTO t VALUES (1, 1, 1, 'one'), (2, 2, 2, 'two'), (3, 3, 3, 'three')", "INSERT INTO n VALUES (1, 1)",
		"INSERT INTO twins VALUES (1), (1), (1)")
	dirs, outputs := map[string]string{"debezium": t.TempDir(), "debezium-schema": t.TempDir()}, map[string]string{}
	publish := func() {
		for format, dir := range dirs {
			r := rig.Command{Dir: dir, Args: []string{"run", "--source", d.URL(), "--format", format, "--until-caught-up"}}.Run(t)
			succeeds(t, r)
			outputs[format] += r.Stdout
		}
	}
	publish()
	d.Exec(t, "SET binlog_row_image = MINIMAL", "UPDATE t SET b = 10 WHERE id = 1", "UPDATE t SET body = 'deux' WHERE id = 2", "UPDATE t SET id = 4 WHERE id = 2",
		"DELETE FROM t WHERE id = 3", "UPDATE n SET id = 2", "DELETE FROM twins LIMIT 1", "UPDATE twins SET a = 2 LIMIT 1")
	publish()
	for format, output := range outputs {
		s := newSite(t)
		if format == "debezium" {
			s.Exec(t, "CREATE SCHEMA "+d.Name, "SET search_path = "+d.Name, "CREATE TABLE twins (a int)",
				"CREATE TABLE t (id int PRIMARY KEY, a int NOT NULL, b int, body text NOT NULL)", "CREATE TABLE n (id int PRIMARY KEY, a int)")
		}
		succeeds(t, s.pipe("", output))
		succeeds(t, s.pipe("", output))
		s.verify(d)
	}
}
