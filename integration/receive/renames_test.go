package receive_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

const beforeRenames = `CREATE TABLE person (id INT PRIMARY KEY, nick TEXT, a INT, b INT, note TEXT);
INSERT INTO person VALUES (1, 'ann', 1, 10, 'stale'), (2, 'bob', 2, 20, 'stale'), (3, 'cy', 3, 30, 'stale');
CREATE TABLE draft (id INT PRIMARY KEY, n INT);
INSERT INTO draft VALUES (1, 1), (2, 2), (3, 3), (4, 4);
CREATE TABLE scratch (id INT PRIMARY KEY);
INSERT INTO scratch VALUES (1), (2);
CREATE TABLE blue (id INT PRIMARY KEY, n INT);
CREATE TABLE green LIKE blue;
INSERT INTO blue VALUES (1, 1), (2, 1);
INSERT INTO green VALUES (2, 2), (3, 2);`

const renames = `UPDATE person SET nick = 'anne' WHERE id = 1;
ALTER TABLE person RENAME COLUMN nick TO name, CHANGE a b INT, CHANGE b a INT;
UPDATE person SET a = 21 WHERE id = 2;
ALTER TABLE person DROP note;
ALTER TABLE person ADD note TEXT;
ALTER TABLE person ADD kind VARCHAR(9) DEFAULT 'plain' NOT NULL, ADD score INT;
ALTER TABLE person ALTER kind DROP DEFAULT, MODIFY score INT DEFAULT 5;
INSERT INTO person VALUES (4, 'di', 4, 40, 'new', 'fancy', 6);
UPDATE draft SET n = n + 10;
RENAME TABLE draft TO final;
UPDATE final SET n = 0 WHERE id < 3;
DELETE FROM final WHERE id = 3;
CREATE TABLE draft (id INT PRIMARY KEY, word TEXT);
INSERT INTO draft VALUES (1, 'other');
INSERT INTO scratch VALUES (3);
DROP TABLE scratch;
CREATE TABLE scratch (id INT PRIMARY KEY, n INT);
INSERT INTO scratch VALUES (9, 9);
CREATE TABLE IF NOT EXISTS scratch (id INT PRIMARY KEY);
UPDATE blue SET n = 5;
RENAME TABLE blue TO spare, green TO blue, spare TO green;
UPDATE green SET n = 6 WHERE id = 2;
UPDATE blue SET n = 7 WHERE id = 2;`

func TestRenamesAreFollowed(t *testing.T) {
	t.Parallel()
	d, name := rig.MySQL(t, rig.MySQL84).NewDatabase(t), rig.UniqueName(t)
	piped, posted, live, late := newSite(t), newSite(t), newSite(t), newSite(t)
	e, topics := posted.listen(anyPort, ""), kafkaURL(t, name+"."+d.Name+".*")
	dirs, lines := [...]string{t.TempDir(), t.TempDir()}, ""
	publish := func(dir string, more ...string) string {
		r := rig.Command{
			Dir: dir, Env: []string{"REPLICANT_KAFKA_PARTITIONS=2"},
			Args: append([]string{"run", "--source", d.URL(), "--format", "debezium-schema", "--name", name, "--until-caught-up"}, more...),
		}.Run(t)
		succeeds(t, r)
		return r.Stdout
	}
	for _, script := range []string{beforeRenames, renames} {
		d.Script(t, script)
		lines += publish(dirs[0])
		succeeds(t, piped.pipe("", lines)) // the second time, the first lines come again
		publish(dirs[1], "--to", e.url+"/stage")
		publish("", "--to", kafkaURL(t, ""))
		succeeds(t, live.catchUp(topics, ""))
	}
	succeeds(t, piped.pipe("", lines))
	succeeds(t, late.catchUp(topics, ""))
	for _, s := range []*site{piped, posted, live, late} {
		s.verify(d)
		s.expect("SELECT table_name, count(*) FROM information_schema.columns WHERE table_schema = '"+d.Name+"' GROUP BY 1 ORDER BY 1",
			"(blue,2) (draft,2) (final,2) (green,2) (person,7) (scratch,2)")
	}
}

// typedRow is a change to a table of shop, with a schema, as Debezium sends it.
type typedRow struct {
	event
	fields, server string
}

// rowOf takes columns as "name=value". A "!" after the name means NOT NULL, and an "@" a DATETIME with DEFAULT CURRENT_TIMESTAMP.
func rowOf(op, table string, pos, id int, columns ...string) typedRow {
	fields, values := `{"type":"int32","field":"id"}`, fmt.Sprintf(`"id":%d`, id)
	for _, c := range columns {
		name, value, _ := strings.Cut(c, "=")
		kind := `"type":"int32","optional":true`
		if bare, found := strings.CutSuffix(name, "!"); found {
			name, kind = bare, `"type":"int32"`
		} else if bare, found := strings.CutSuffix(name, "@"); found {
			name, kind = bare, `"type":"int64","name":"io.debezium.time.Timestamp","default":0`
		}
		fields, values = fields+fmt.Sprintf(`,{%s,"field":%q}`, kind, name), values+fmt.Sprintf(`,%q:%s`, name, value)
	}
	return typedRow{event{table: table, op: op, key: fmt.Sprintf(`{"id":%d}`, id), after: "{" + values + "}", pos: pos}, fields, "srv"}
}

func (r typedRow) value() string {
	payload := strings.Replace(r.event.value(), `"connector"`, fmt.Sprintf(`"name":%q,"connector"`, r.server), 1)
	return fmt.Sprintf(`{"schema":{"type":"struct","fields":[{"type":"struct","fields":[%s],"field":"after"}]},"payload":%s}`, r.fields, payload)
}

func (r typedRow) String() string { return `{"key":` + r.key + `,"value":` + r.value() + "}" }

func (s *site) pipeRows(settings string, rows ...typedRow) rig.Result {
	lines := make([]string, len(rows))
	for i, r := range rows {
		lines[i] = r.String()
	}
	return s.pipe("[target]\nschema_changes = 'follow'\n"+settings, lines...)
}

func statement(pos int, tables, ddl string) string {
	return fmt.Sprintf(`{"source":{"name":"srv","snapshot":"false","db":"shop","table":%q,"file":"binlog.000001","pos":%d},"databaseName":"shop","ddl":%q}`,
		tables, pos, ddl)
}

func statementLine(pos int, tables, ddl string) string {
	return `{"key":null,"value":` + statement(pos, tables, ddl) + "}"
}

func TestChangesWithoutAStatementStop(t *testing.T) {
	t.Parallel()
	s := newSite(t)

	// A rename, in the source's order and as partitions may bring it.
	old, renamed := rowOf("r", "t", 10, 1, "a=1"), rowOf("c", "t", 20, 2, "b=2")
	exits(t, s.pipeRows("", old, renamed), 1, `add "shop.t.b" = "a" to target.columns`)
	succeeds(t, s.pipeRows(`columns = { "shop.t.b" = "a" }`, old, renamed))
	s.expect("SELECT * FROM shop.t ORDER BY id", "(1,1) (2,2)")
	old, renamed = rowOf("c", "back", 10, 1, "a=1"), rowOf("c", "back", 20, 2, "b=2")
	exits(t, s.pipeRows("", renamed, old), 1, `add "shop.back.a" = "b" to target.columns`)
	succeeds(t, s.pipeRows(`columns = { "shop.back.a" = "b" }`, renamed, old))
	s.expect("SELECT id, b FROM shop.back ORDER BY id", "(1,1) (2,2)")

	// A column that is dropped and added again.
	rows := []typedRow{rowOf("c", "again", 30, 1, "a=1"), rowOf("c", "again", 40, 2), rowOf("c", "again", 50, 3, "a=3")}
	exits(t, s.pipeRows("", rows...), 1, `ALTER TABLE "shop"."again" DROP COLUMN "a"`)
	s.Exec(t, `ALTER TABLE "shop"."again" DROP COLUMN "a"`)
	succeeds(t, s.pipeRows("", rows...))
	s.expect("SELECT * FROM shop.again ORDER BY id", "(1,) (2,) (3,3)")

	// A column whose earlier values only the source knows, in both orders. A copy then brings them.
	for table, order := range map[string][2]int{"stamp": {0, 1}, "stamp_back": {1, 0}} {
		rows := [...]typedRow{rowOf("c", table, 60, 1), rowOf("c", table, 70, 2, "at@=86400000")}
		exits(t, s.pipeRows("", rows[order[0]], rows[order[1]]), 1, `add "shop.`+table+`.at" to target.new_columns`, "replicant reload")
		succeeds(t, s.pipeRows(`new_columns = ["shop.`+table+`.at"]`, rows[order[0]], rows[order[1]], rowOf("r", table, 80, 1, "at@=86400000")))
		s.expect("SELECT count(*), count(at) FROM shop."+table, "(2,2)")
	}

	// A row from before ADD COLUMN n INT NOT NULL, which comes late.
	succeeds(t, s.pipeRows("", rowOf("c", "zero", 100, 2, "n!=7"), rowOf("c", "zero", 90, 1)))
	s.expect("SELECT * FROM shop.zero ORDER BY id", "(1,0) (2,7)")

	// A renamed table.
	succeeds(t, s.pipeRows("", rowOf("r", "draft", 110, 1, "x=1"), rowOf("r", "draft", 110, 2, "x=2")))
	exits(t, s.pipeRows("", rowOf("u", "final", 120, 1, "x=5")), 1, `rename "shop"."draft" to "shop"."final" in the target`)
	s.Exec(t, "ALTER TABLE shop.draft RENAME TO final")
	succeeds(t, s.pipeRows("", rowOf("u", "final", 120, 1, "x=5")))
	s.expect("SELECT * FROM shop.final ORDER BY id", "(1,5) (2,2)")
}

func TestDebeziumsStatementsAreFollowed(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	// The working table of an online schema change is not captured, so the table stays as it is.
	succeeds(t, s.pipe("", rowOf("c", "t", 10, 1, "a=1").String(),
		statementLine(20, "_t_old,t", "RENAME TABLE t TO _t_old"), statementLine(20, "_t_old,t", "RENAME TABLE _t_new TO t"),
		statementLine(30, "_t_old", "DROP TABLE `_t_old`"), rowOf("c", "t", 40, 2, "a=2").String()))
	s.expect("SELECT * FROM shop.t ORDER BY id", "(1,1) (2,2)")

	generated := []string{statementLine(50, "t", "ALTER TABLE t ADD twice INT AS (a * 2)"), rowOf("c", "t", 60, 3, "a=3", "twice=6").String()}
	exits(t, s.pipe("", generated...), 1, `add "shop.t.twice" to target.new_columns`)
	succeeds(t, s.pipe("[target]\nnew_columns = ['shop.t.twice']", generated...))
	s.expect("SELECT id, twice FROM shop.t ORDER BY id", "(1,) (2,) (3,6)")

	succeeds(t, s.pipe("", statementLine(70, "", "DROP DATABASE shop"), statementLine(80, "t", "CREATE TABLE t (id INT PRIMARY KEY)"),
		rowOf("c", "t", 90, 9).String(), statementLine(100, "t", "CREATE TABLE IF NOT EXISTS t (id INT PRIMARY KEY)")))
	s.expect("SELECT * FROM shop.t", "(9)")

	// A mapping is not lost.
	const mapped = "[target]\ntables = { 'shop.order' = 'orders'"
	rename := []string{rowOf("c", "order", 110, 1).String(), statementLine(120, "sale", "RENAME TABLE `order` TO sale"), rowOf("c", "sale", 130, 2).String()}
	exits(t, s.pipe(mapped+" }", rename...), 2, `add "shop.sale" = "orders" to target.tables`)
	succeeds(t, s.pipe(mapped+", 'shop.sale' = 'orders' }", rename...))
	s.expect("SELECT * FROM shop.orders ORDER BY id", "(1) (2)")

	// Without transactions for DDL, only single statements are run.
	s = newSite(t)
	s.imitate(pgproxy.DSQL)
	lines := []string{
		rowOf("c", "t", 10, 1, "a=0", "b=0").String(), rowOf("u", "t", 15, 1, "a=1", "b=2").String(), statementLine(20, "u", "RENAME TABLE t TO u"),
		statementLine(30, "u", "ALTER TABLE u RENAME COLUMN a TO c, RENAME COLUMN b TO d"), rowOf("c", "u", 40, 2, "c=3", "d=4").String(),
	}
	const byHand = `ALTER TABLE "shop"."u" RENAME COLUMN "a" TO "c"; ALTER TABLE "shop"."u" RENAME COLUMN "b" TO "d"`
	exits(t, s.pipe("", lines...), 1, byHand, `"ignore"`)
	s.Exec(t, byHand)
	succeeds(t, s.pipe("[target]\nschema_changes = 'ignore'", lines...))
	s.expect("SELECT id, c, d FROM shop.u ORDER BY id", "(1,1,2) (2,3,4)")
}

func TestAStatementThatComesTooLateStops(t *testing.T) {
	t.Parallel()
	s, p := newSite(t), newTopic(t, 2)
	add := func(r typedRow) { p.write(p.record(1, r.key, r.value())) }
	add(rowOf("c", "item", 10, 1))
	add(rowOf("c", "item", 40, 2))
	succeeds(t, s.catchUp(p.url, ""))
	p.write(p.record(0, "", statement(20, "item", "DROP TABLE item")), p.record(0, "", statement(30, "item", "CREATE TABLE item (id INT PRIMARY KEY)")))
	exits(t, s.catchUp(p.url, ""), 1, `drop "shop"."item" in the target`, "replicant reload")
	s.Exec(t, "DROP TABLE shop.item")
	succeeds(t, s.catchUp(p.url, ""))
	add(rowOf("r", "item", 50, 2))
	succeeds(t, s.catchUp(p.url, ""))
	s.expect("SELECT * FROM shop.item", "(2)")
}

func TestApplyKeepsSourcesApart(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	first, second, emptied := rowOf("c", "north", 10, 1, "a=1"), rowOf("c", "south", 20, 1, "a=2"), rowOf("t", "south", 30, 0)
	const merged = `tables = { "shop.north" = "all", "shop.south" = "all" }`
	succeeds(t, s.pipeRows(merged, first))
	exits(t, s.pipeRows(merged, second), 2, "shop.north", "shop.south", "target.tables")
	exits(t, s.pipeRows(merged, emptied), 2, "shop.north", "shop.south")

	const apart = `tables = { "shop.north" = "all" }`
	succeeds(t, s.pipeRows(apart, second))
	elsewhere := rowOf("c", "north", 40, 1, "a=3")
	elsewhere.server = "other"
	exits(t, s.pipeRows(apart, elsewhere), 2, `source "srv"`, `source "other"`, `replicant release "shop.all" --name "replicant"`)
	exits(t, s.pipeRows(`columns = { "shop.two.a" = "b" }`, rowOf("c", "two", 50, 1, "a=1", "b=2")), 2, `"a" and "b"`)
	s.expect("SELECT a FROM shop.all UNION ALL SELECT a FROM shop.south", "(1) (2)")
	succeeds(t, rig.Run(t, "release", "shop.all", "--name", "replicant", "--to", s.url))
	succeeds(t, s.pipeRows(apart, elsewhere))
	s.expect("SELECT a FROM shop.all", "(3)")

	// Starting over under another name, which also shuts out a receiver that still runs.
	e := s.listen(anyPort, "")
	e.expect(200, "/immediate", []byte("["+rowOf("c", "south", 60, 2, "a=4").String()+"]"))
	again := func() rig.Result {
		command := s.command("-", "", "--name", "again")
		command.Stdin = strings.NewReader(rowOf("c", "south", 20, 1, "a=5").String())
		return command.Run(t)
	}
	exits(t, again(), 2, `replicant release --name "replicant"`)
	succeeds(t, rig.Run(t, "release", "--name", "replicant", "--to", s.url))
	succeeds(t, again())
	contains(t, e.expect(422, "/immediate", []byte("["+rowOf("c", "south", 70, 1, "a=6").String()+"]")), `stream "again"`)
	s.expect("SELECT * FROM shop.south ORDER BY id", "(1,5) (2,4)")
}

func TestApplyRefusesMisspeltKeys(t *testing.T) {
	t.Parallel()
	s, order := newSite(t), rowOf("r", "order", 10, 1, "paid=1")
	for settings, nearest := range map[string]string{
		`databases = { shpo = "public" }`:           `"shop"`,
		`tables = { "shop.ordr" = "orders" }`:       `"shop.order"`,
		`columns = { "shop.order.payd" = "done" }`:  `"shop.order.paid"`,
		`types = { "shop.ordre.paid" = "boolean" }`: `"shop.order.paid"`,
	} {
		exits(t, s.pipeRows(settings, order), 2, "the nearest is "+nearest, "target.expected")
	}
	succeeds(t, s.pipeRows(`expected = ["shop.orders"]`+"\n"+`tables = { "shop.orders" = "many", "shop.refund" = "refunds" }`, order))
	s.expect(`SELECT * FROM shop."order"`, "(1,1)")
}
