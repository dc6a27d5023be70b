package dml

import (
	"io"
	"testing"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/golden"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/collation"
)

func orders(key ...int) *events.Table {
	return &events.Table{TableName: events.TableName{Database: "shop", Name: "orders"}, Key: key, Columns: []events.Column{
		{Name: "id", Type: events.Int},
		{Name: "code", Type: events.VarChar, Length: 8, Collation: "utf8mb4_general_ci"},
		{Name: "total", Type: events.Decimal, Length: 6, Scale: 2, Nullable: true},
		{Name: "flags", Type: events.Bit, Length: 3},
	}}
}

func order(id int64, code string) []events.Value {
	return []events.Value{events.IntValue(id), events.BytesValue([]byte(code)), events.BytesValue([]byte("12.50")), events.UintValue(5)}
}

// bind joins source to the table that would be created for it, after change has had that.
func bind(t *testing.T, dialect postgres.Dialect, source *events.Table, change func(*catalog.Table)) *Table {
	t.Helper()
	m := &mapping.Mapper{Dialect: dialect}
	shape := golden.Shape(m, source)
	change(shape)
	table, err := New(m, source, shape)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func asCreated(*catalog.Table) {}

func TestStatements(t *testing.T) {
	golden.Run(t, "statements", func(t *testing.T, dialect postgres.Dialect, f *golden.File) {
		add := func(title string, statements []postgres.Statement) {
			f.Section(title)
			for _, s := range statements {
				f.Line("%s;", s.SQL)
				f.Line("-- types %d, values %x", s.OIDs, s.Args)
			}
		}
		rows := [][]events.Value{order(1, "a"), order(2, "b")}
		partial := order(3, "c")
		partial[2] = events.Absent()
		match := Match{Columns: []int{1}, Tuples: [][]events.Value{{events.BytesValue([]byte("a"))}}}

		keyed := bind(t, dialect, orders(0), asCreated)
		add("put", keyed.Put(rows))
		add("put rows of which one lacks a column", keyed.Put([][]events.Value{rows[0], partial}))
		add("insert", keyed.Insert(rows))
		add("patch", keyed.Patch([][]events.Value{partial}))
		add("move to another key", keyed.Move(rows[0], rows[1]))
		add("delete", keyed.Delete(rows))
		add("count", keyed.Count(rows))
		add("probe a value", []postgres.Statement{keyed.Probe(2, rows[0], "")})
		add("select the children of a foreign key", keyed.SelectWhere(match, []int{0}, 10))
		add("delete them", keyed.DeleteWhere(match))
		add("set them to NULL", keyed.SetWhere(match, []events.Value{{}}))
		pair := Match{Columns: []int{1, 0}, Order: catalog.ByteOrder{{Name: "id"}, {Name: "code", Explicit: dialect.Name == postgres.PostgreSQL.Name}}}
		probe := Probe{Range: collation.Range{From: "A", To: "B"}, Tuple: []events.Value{events.BytesValue([]byte("a")), events.IntValue(7)}}
		add("search an index for the spellings of a key", Spellings{keyed}.SelectLowest(pair, 1, []Probe{probe}))
		add("scan for them", []postgres.Statement{Spellings{keyed}.SelectBeyond(500), postgres.SQL(Spellings{keyed}.SelectSpellings(1))})
		add("advise an index", []postgres.Statement{postgres.SQL(Spellings{keyed}.CreateOrder(pair.Columns))})
		if keyed.CanCopy() {
			sql, data := keyed.Copy(rows, nil)
			encoded, _ := io.ReadAll(data)
			f.Section("copy")
			f.Line("%s;\n-- %x", sql, encoded)
		}

		keyless := bind(t, dialect, orders(), asCreated)
		add("put without a key", keyless.Put(rows))
		add("delete without a key", keyless.Delete(rows))
		add("count without a key", keyless.Count(rows))

		usersTypes := bind(t, dialect, orders(), func(shape *catalog.Table) {
			for i, name := range []string{"integer", "character(8)", "numeric", "smallint"} {
				shape.Columns[i].Type = sqltype.Parse(name)
			}
		})
		add("delete without a key from the user's types", usersTypes.Delete(rows))

		if dialect.Name != postgres.PostgreSQL.Name {
			return
		}
		digests := bind(t, dialect, orders(1), func(shape *catalog.Table) { shape.Key, shape.DigestKey = nil, "key" })
		add("put by a key on digests", digests.Put(rows))
		add("delete by a key on digests", digests.Delete(rows))
		loose := bind(t, dialect, orders(1), func(shape *catalog.Table) {
			shape.Columns[1].Type, shape.Columns[1].Loose = sqltype.Parse("citext"), true
		})
		add("put by a key that ignores case", loose.Put(rows))
		add("delete by a key that ignores case", loose.Delete(rows))
	})
}

func TestStatementsAreCutAtTheDialectsRowLimit(t *testing.T) {
	dialect := postgres.CockroachDB
	dialect.StatementRows = 2
	statements := bind(t, dialect, orders(0), asCreated).Delete([][]events.Value{order(1, "a"), order(2, "b"), order(3, "c")})
	if len(statements) != 2 || len(statements[0].Args) != 2 || len(statements[1].Args) != 1 {
		t.Errorf("got %v", statements)
	}
}
