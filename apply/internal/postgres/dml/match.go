package dml

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
)

// Match stands for the rows of a table whose columns equal one of the tuples. Text is compared by its bytes.
type Match struct {
	Columns []int
	Tuples  [][]events.Value
	// Order, if set, is that of an index which begins with those columns.
	Order catalog.ByteOrder
}

// PaddingMatters reports whether spaces that no image shows decide how a parent's value is found in its children, or written
// to them. InnoDB works on a CHAR as it is stored, padded, and a foreign key may join one to a VARCHAR.
func PaddingMatters(parent, child *events.Column, v events.Value, written bool) bool {
	switch {
	case v.IsNull():
		return false
	case parent.Type == events.Char && child.Type == events.VarChar:
		return utf8.RuneCount(v.Bytes()) < parent.Length && (written || !mapping.PadsSpace(child))
	case parent.Type == events.VarChar && child.Type == events.Char:
		return bytes.HasSuffix(v.Bytes(), []byte(" "))
	}
	return false
}

// orderedFields returns the fields of m's tuples, compared as the index of its Order has them.
func (t *Table) orderedFields(m Match) []field {
	fields := t.fields(m.Columns)
	for n := range fields {
		f := &fields[n]
		f.at = n
		if slices.Contains(m.Order, catalog.OrderedColumn{Name: f.codec.Target.Name, Explicit: true}) {
			f.compared = f.inByteOrder
		}
	}
	return fields
}

// inByteOrder returns a value of the field as text that is compared by its bytes.
func (f field) inByteOrder(expr string) string {
	if f.codec.Target.Type.Kind == sqltype.CIText {
		expr += "::text"
	}
	return postgres.InByteOrder(expr)
}

// matchFields returns orderedFields, and the loose ones again to be compared by their bytes.
func (t *Table) matchFields(m Match) []field {
	fields := t.orderedFields(m)
	for _, f := range fields {
		if f.codec.Target.Loose && f.codec.Target.Type.Kind.IsAnyText() {
			f.compared = asBytes
			fields = append(fields, f)
		}
	}
	return fields
}

// SelectWhere returns queries for the distinct values of columns in the matching rows, at most limit from each.
func (t *Table) SelectWhere(m Match, columns []int, limit int) []postgres.Statement {
	fields := t.matchFields(m)
	return t.over(fields, m.Tuples, "SELECT DISTINCT "+postgres.QuoteAll("", t.Names(columns))+" FROM "+t.name+" WHERE "+t.matchScope().And("")+in(fields),
		") LIMIT "+strconv.Itoa(limit))
}

// DeleteWhere returns statements that remove the matching rows.
func (t *Table) DeleteWhere(m Match) []postgres.Statement {
	fields := t.matchFields(m)
	return t.over(fields, m.Tuples, "DELETE FROM "+t.name+" WHERE "+t.matchScope().And("")+in(fields), ")")
}

// SetWhere returns statements that give the matched columns of the matching rows new values, apart from absent ones.
func (t *Table) SetWhere(m Match, to []events.Value) []postgres.Statement {
	fields := t.matchFields(m)
	var assignments []string
	for n, f := range fields[:len(to)] {
		if to[n].IsAbsent() {
			continue
		}
		assignments = append(assignments, f.column()+" = "+f.literal(to[n]))
	}
	return t.over(fields, m.Tuples, "UPDATE "+t.name+" SET "+strings.Join(assignments, ", ")+" WHERE "+t.matchScope().And("")+in(fields), ")")
}

// literal returns a value of the field as SQL.
func (f field) literal(v events.Value) string {
	if v.IsNull() {
		return "NULL"
	}
	return f.codec.Cast(postgres.Literal(string(f.codec.AppendText(nil, v))))
}
