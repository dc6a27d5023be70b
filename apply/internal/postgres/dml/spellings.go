package dml

import (
	"slices"
	"strconv"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/collation"
)

// Spellings builds the queries that find how a table spells a parent's key, which may be in any way that MySQL's collation takes for the same.
type Spellings struct{ *Table }

// MaySearch reports whether an index of the columns could serve a collation.Search.
func (t Spellings) MaySearch(columns []int) bool {
	return t.dialect.HoldsAnyText() && !slices.ContainsFunc(columns, func(i int) bool {
		return t.Codecs[i].Target.Type.Kind.In(sqltype.BPChar, sqltype.CIText) && t.dialect.Name != postgres.PostgreSQL.Name
	})
}

// OrderOf returns the start of the first order that begins with the columns, in any sequence, or nil.
func (t Spellings) OrderOf(columns []int, orders []catalog.ByteOrder) catalog.ByteOrder {
	names := t.Names(columns)
	for _, order := range orders {
		if len(order) >= len(names) && !slices.ContainsFunc(names, func(name string) bool {
			return !slices.ContainsFunc(order[:len(names)], func(c catalog.OrderedColumn) bool { return c.Name == name })
		}) {
			return order[:len(names)]
		}
	}
	return nil
}

// CreateOrder returns a statement by which a user gives the table such an order.
func (t Spellings) CreateOrder(columns []int) string {
	parts := make([]string, len(columns))
	for n, f := range t.fields(columns) {
		parts[n] = f.column()
		if t.dialect.Name == postgres.PostgreSQL.Name {
			parts[n] = IndexedByBytes(parts[n], f.codec.Target.Type.Kind)
		}
	}
	if t.dialect.AsyncIndex {
		return "CREATE INDEX ASYNC ON " + t.name + " (" + strings.Join(parts, ", ") + ")"
	}
	return "CREATE INDEX ON " + t.name + " (" + strings.Join(parts, ", ") + ")"
}

// IndexedByBytes returns a column as the part of an index on PostgreSQL that keeps any text in the order of the bytes.
func IndexedByBytes(column string, kind sqltype.Kind) string {
	switch {
	case kind == sqltype.CIText:
		return postgres.InByteOrder(column) + " text_ops"
	case kind.IsText():
		return postgres.InByteOrder(column)
	}
	return column
}

// RowsPerSearch estimates how many rows a scan reads in the time of one search.
func (t Spellings) RowsPerSearch() int {
	if t.dialect.Name == postgres.PostgreSQL.Name {
		return 500
	}
	return 10_000 // each range is a query, and a trip to the storage
}

// Probe is a range of a text column, among the rows that have given values in the columns before it in an index.
type Probe struct {
	collation.Range
	// Tuple is one of a Match. Only its values for those earlier columns count.
	Tuple []events.Value
}

// Positions returns where each column of m's Order is among its Columns.
func (t Spellings) Positions(m Match) (positions []int) {
	for _, c := range m.Order {
		positions = append(positions, slices.Index(t.Names(m.Columns), c.Name))
	}
	return positions
}

// SelectLowest returns queries that give, for each probe whose range has rows, its index in probes and the lowest text there.
// The probes concern the column at a depth in m's Order.
func (t Spellings) SelectLowest(m Match, depth int, probes []Probe) []postgres.Statement {
	all := t.orderedFields(m)
	var fields []field
	for _, n := range t.Positions(m)[:depth+1] {
		fields = append(fields, all[n])
	}
	searched := fields[depth]
	fields = append(fields, searched, searched) // now the earlier columns, the two bounds and the index
	rows := make([][]events.Value, len(probes))
	for i, p := range probes {
		rows[i] = make([]events.Value, 0, len(fields))
		for _, f := range fields[:depth] {
			rows[i] = append(rows[i], p.Tuple[f.at])
		}
		rows[i] = append(rows[i], searched.bound(p.From), searched.bound(p.To), events.BytesValue([]byte(strconv.Itoa(i))))
	}
	for n := range fields {
		fields[n].at = n
	}
	if t.dialect.Name != postgres.PostgreSQL.Name {
		return t.selectLowestSingly(fields, rows)
	}
	given := values(fields)
	return t.over(fields, rows, "SELECT "+given[depth+2]+", s.lowest FROM ",
		", LATERAL (SELECT t."+searched.column()+"::text AS lowest"+t.lowestIn(fields, given)+") AS s")
}

// selectLowestSingly has a query for each range. CockroachDB may turn LATERAL into a join that reads
// the whole of each, and DSQL does not document it.
func (t Spellings) selectLowestSingly(fields []field, rows [][]events.Value) []postgres.Statement {
	given := make([]string, len(fields))
	for n, f := range fields {
		given[n] = "$" + strconv.Itoa(n+1) + "::text"
		if !f.codec.IsText() {
			given[n] = f.codec.Cast(given[n])
		}
	}
	last := len(fields) - 1
	sql := "SELECT " + given[last] + ", t." + fields[last].column() + t.lowestIn(fields, given)
	queries := make([]postgres.Statement, len(rows))
	for i, row := range rows {
		queries[i].SQL = sql
		for n, f := range fields {
			queries[i].Args = append(queries[i].Args, f.codec.AppendText([]byte{}, row[n]))
		}
	}
	return queries
}

// lowestIn returns the end of a query for the first row in one range.
func (t Spellings) lowestIn(fields []field, given []string) string {
	depth := len(fields) - 3
	var terms []string
	for n, f := range fields[:depth] {
		terms = append(terms, f.compare("t."+f.column())+" = "+given[n])
	}
	column := fields[depth].compare("t." + fields[depth].column())
	terms = append(terms, column+" >= "+given[depth], column+" < "+given[depth+1])
	return " FROM " + t.name + " AS t WHERE " + strings.Join(terms, " AND ") + " ORDER BY " + column + " LIMIT 1"
}

// bound returns an end of a range. A character(n) would drop a space at its end, so that gets the lowest character after it.
func (f field) bound(text string) events.Value {
	if f.codec.Target.Type.Kind == sqltype.BPChar && strings.HasSuffix(text, " ") {
		text += "\x01"
	}
	return events.BytesValue([]byte(text))
}

// SelectSpellings returns a query for all the values of a text column.
func (t Spellings) SelectSpellings(column int) string {
	target := t.Codecs[column].Target
	name, distinct := postgres.Quote(target.Name), "DISTINCT "
	if target.Loose { // it would take two spellings for one
		distinct = ""
	}
	return "SELECT " + distinct + name + "::text FROM " + t.name + " WHERE " + name + " IS NOT NULL"
}

// SelectBeyond returns a query that has a row if the table has more than n.
func (t Spellings) SelectBeyond(n int) postgres.Statement {
	return postgres.SQL("SELECT 1 FROM " + t.name + " LIMIT 1 OFFSET " + strconv.Itoa(n))
}
