package envelope

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/events"
)

func describeSteps(steps []Step) string {
	var parts []string
	for _, s := range steps {
		text := map[Action]string{CreateTable: "create ", DropTable: "drop ", DropDatabase: "drop ", RenameTable: "rename ", AlterColumns: "alter "}[s.Action] + s.Table.String()
		if s.Action == RenameTable {
			text += ">" + s.To.String()
		}
		for _, c := range s.Columns {
			text += " " + c.From + ">" + c.To
			if c.Fill.Computed {
				text += "*"
			} else if c.Fill.Default.Kind != events.NoDefault {
				text += "=" + c.Fill.Default.Text
			}
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, "; ")
}

func TestSchemaChangesAreReadForTheirNames(t *testing.T) {
	for _, c := range []struct{ listed, ddl, want string }{
		{"t", "ALTER TABLE t RENAME COLUMN a TO b, CHANGE `b` \"a\" DECIMAL(5,2) DEFAULT 1, CHANGE COLUMN c c INT", "alter d.t a>b b>a c>c"},
		{"u", "/* x */ alter table `o`.`t``s` drop a, drop key k, drop primary key, rename index i to j, rename as u", "alter o.t`s a>; rename o.t`s>d.u"},
		{"t", "ALTER TABLE t ADD a TEXT COMMENT 'x, DROP b \\' AS (', ADD (b INT AS (1), KEY (b), c INT DEFAULT (RAND())), ADD UNIQUE (a)", "alter d.t >a >b* >c*"},
		{"t", "ALTER TABLE t ADD `key` INT DEFAULT 3 -- , DROP x\n, ADD é DATETIME DEFAULT CURRENT_TIMESTAMP, ADD n CHAR(36) DEFAULT uuid()", "alter d.t >key=3 >é* >n*"},
		{"t", "SET STATEMENT lock_wait_timeout=1 FOR ALTER ONLINE TABLE IF EXISTS t WAIT 5 DROP COLUMN IF EXISTS a", "alter d.t a>"},
		{"t", "/*!40000 ALTER TABLE t DISABLE KEYS */", ""},
		{"t", "ALTER TABLE t MODIFY a INT, ALTER b DROP DEFAULT, DROP PARTITION p, ALTER INDEX i VISIBLE", "alter d.t a>a b>b"},
		{"t", "ALTER TABLE t ADD a DECIMAL(3,1) DEFAULT -1.5 NOT NULL, ADD b CHAR(4) DEFAULT 'it''s', ADD c BIT DEFAULT b'1'", "alter d.t >a=-1.5 >b=it's >c="},
		{"t", "/*!50001 DROP TABLE IF EXISTS t, o.u */", "drop d.t; drop o.u"},
		{"t", "DROP TEMPORARY TABLE t", ""},
		{"t", "CREATE OR REPLACE TABLE t (a INT)", "drop d.t; create d.t"},
		{"t", "CREATE TABLE IF NOT EXISTS t LIKE u", "create d.t"},
		{"", "DROP SCHEMA IF EXISTS o", "drop o."},
		{"t,u,x", "RENAME TABLE t TO x, u TO t, x TO u", "rename d.t>d.x; rename d.u>d.t; rename d.x>d.u"},
		{"t", "rename /* gh-ost */ table t to _t_del, _t_gho to t", ""},
		{"orders", "RENAME TABLE Draft TO Orders", "rename d.draft>d.orders"},
		{"t", "ALTER TABLE", ""},
		{"t", "RENAME TABLE t TO", ""},
	} {
		ddl, _ := json.Marshal(c.ddl)
		var e Event
		value := fmt.Sprintf(`{"source":{"snapshot":"false","table":%q},"databaseName":"d","ddl":%s}`, c.listed, ddl)
		if err := NewDecoder(Options{}).Decode(context.Background(), &Record{Value: []byte(value)}, &e); err != nil {
			t.Fatal(err)
		}
		if got := describeSteps(e.Change.Steps); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.ddl, got, c.want)
		}
	}
}

func TestASnapshotDropsNothing(t *testing.T) {
	c := readSchemaChange([]byte(`{"source":{"snapshot":"true","table":"t"},"databaseName":"d","ddl":"DROP TABLE IF EXISTS t"}`))
	if len(c.Steps) > 0 {
		t.Errorf("got %s", describeSteps(c.Steps))
	}
}

func TestEarlierEventsGoThroughRevisions(t *testing.T) {
	name := func(table string) events.TableName { return events.TableName{Database: "d", Name: table} }
	at := func(offset int64) Moment { return Moment{Mark{Time: 1000, File: 1, Offset: offset}, 1} }
	d := NewDecoder(Options{Target: fakeTarget{"id": "integer/int4", "a": "integer/int4", "b": "integer/int4"}})
	d.Revise(
		Revision{At: at(10), Table: name("t"), Columns: map[string]string{"a": "b", "b": ""}},
		Revision{At: at(20), Table: name("u"), Replaced: true},
		Revision{At: at(20), Table: name("t"), To: name("u")})
	for _, c := range []struct {
		table              string
		pos, server, micro int
		want               string
	}{
		{"t", 5, 1, 1000, "d.u id=1 b=2"},
		{"t", 15, 1, 1000, "d.u id=1 a=2 b=3"},
		{"t", 25, 1, 1000, "d.t id=1 a=2 b=3"},
		{"u", 15, 1, 1000, "void"},
		{"u", 25, 1, 1000, "d.u id=1 a=2 b=3 after d.t"},
		{"u", 5, 2, 2000, "d.u id=1 a=2 b=3 after d.t"}, // a failover has started the positions afresh
	} {
		value := fmt.Sprintf(`{"after":{"id":1,"a":2,"b":3},"source":{"db":"d","table":%q,"ts_us":%d,"server_id":%d,"file":"b.1","pos":%d},"op":"c"}`,
			c.table, c.micro, c.server, c.pos)
		var e Event
		if err := d.Decode(context.Background(), &Record{Key: []byte(`{"id":1}`), Value: []byte(value)}, &e); err != nil {
			t.Fatal(err)
		}
		got := e.Table.String()
		for i, v := range e.After {
			got += fmt.Sprintf(" %s=%d", e.Table.Columns[i].Name, v.Int())
		}
		for _, earlier := range e.Predecessors() {
			got += " after " + earlier.Table.String()
		}
		if e.Void() {
			got = "void"
		}
		if got != c.want {
			t.Errorf("%s at %d: got %s, want %s", c.table, c.pos, got, c.want)
		}
	}
}
