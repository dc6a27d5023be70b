package dml

import (
	"fmt"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/events"
)

// Into returns the start of an INSERT of the named columns, in which the table is called t.
func (t *Table) Into(names []string) string { return t.into(t.name, names) }

func (t *Table) into(table string, names []string) string {
	into := fmt.Sprintf("INSERT INTO %s AS t (%s)", table, postgres.QuoteAll("", names))
	if slices.ContainsFunc(names, func(name string) bool { return t.Shape.Column(name).Identity }) {
		into += " OVERRIDING SYSTEM VALUE"
	}
	return into
}

// OnConflict returns the clause that turns an INSERT of the named columns into an upsert, and the columns that it sets.
// Of the key it sets only those that are to be respelt.
func (t *Table) OnConflict(names []string, respelt ...string) (clause string, set []string) {
	key := t.Names(t.Source.Key)
	var assignments []string
	if t.Marks() { // no INSERT gives it a value, so this clears it
		names = append(slices.Clip(names), t.MarkColumn)
	}
	for _, name := range names {
		if (!slices.Contains(key, name) || slices.Contains(respelt, name)) && !t.Shape.Column(name).Identity {
			set = append(set, name)
			assignments = append(assignments, postgres.Quote(name)+" = excluded."+postgres.Quote(name))
		}
	}
	clause = " ON CONFLICT (" + t.keyIndex() + ") DO "
	if len(set) == 0 {
		return clause + "NOTHING", nil
	}
	return clause + "UPDATE SET " + strings.Join(assignments, ", "), set
}

// Put returns statements that store rows, replacing those with the same key. No two may share a key.
func (t *Table) Put(rows [][]events.Value) (statements []postgres.Statement) {
	if t.Marks() && len(t.LooseKey()) > 0 { // a marked row may spell the key otherwise
		statements = Marker{t}.deleteMarked(rows)
	}
	statements = append(statements, Entries{t}.Add(rows)...)
	for _, g := range t.groups(rows) {
		names, fields := t.Names(g.columns), t.fields(g.columns)
		head, tail := t.into(t.byKey, names), ""
		switch {
		case len(t.Source.Key) == 0:
		case t.dialect.Upsert && len(names) == len(t.Shape.Columns) && len(t.Shape.Indexes) <= 1 && len(t.LooseKey()) == 0 &&
			catalog.SameColumns(t.Shape.Key, t.Names(t.Source.Key)):
			// Only here does UPSERT save the read of the old row.
			head = fmt.Sprintf("UPSERT INTO %s (%s)", t.byKey, postgres.QuoteAll("", names))
		default:
			tail, _ = t.OnConflict(names)
		}
		statements = append(statements, t.over(fields, g.rows, head+" SELECT "+strings.Join(values(fields), ", ")+" FROM ", tail)...)
		statements = append(statements, t.refuseMerged(g.columns, g.rows)...)
	}
	return statements
}

// Insert returns statements that add full images, and fail if a key is taken.
func (t *Table) Insert(rows [][]events.Value) []postgres.Statement {
	fields := t.fields(t.written)
	return append(Entries{t}.AddNew(rows), t.over(fields, rows, t.Into(t.Written())+" SELECT "+strings.Join(values(fields), ", ")+" FROM ", "")...)
}
