package dml

import (
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/events"
)

// Patch returns statements that set the present columns of rows that exist.
func (t *Table) Patch(rows [][]events.Value) (statements []postgres.Statement) {
	for _, g := range t.groups(Entries{t}.labelled(rows)) {
		set := slices.DeleteFunc(g.columns, func(i int) bool { return slices.Contains(t.Source.Key, i) || t.Codecs[i].Target.Identity })
		if len(set) > 0 {
			statements = append(statements, t.update(t.fields(set), t.exactKeyFields(), g.rows)...)
		}
	}
	return statements
}

// Move returns a statement that gives a row another key, so that the target's own
// columns stay with it and its foreign keys see an update.
func (t *Table) Move(before, after []events.Value) []postgres.Statement {
	set := t.fields(slices.DeleteFunc(t.groups([][]events.Value{after})[0].columns, func(i int) bool {
		return t.Codecs[i].Target.Identity && (before[i].Equal(after[i]) || !slices.Contains(t.Source.Key, i))
	}))
	after = Entries{t}.labelled([][]events.Value{after})[0]
	where := t.exactKeyFields()
	for i := range where {
		where[i].at += len(after)
	}
	statements := append(Entries{t}.Add([][]events.Value{after}), t.update(set, where, [][]events.Value{slices.Concat(after, before)})...)
	if t.Marks() { // a marked row will be left at the old key
		return statements
	}
	statements = append(statements, Entries{t}.remove([][]events.Value{before})...)
	if len(t.LooseKey()) > 0 { // the two keys may have shared that entry
		statements = append(statements, Entries{t}.Add([][]events.Value{after})...)
	}
	return statements
}

// update takes rows that begin with a labelled image, if the table has Keys.
func (t *Table) update(set, where []field, rows [][]events.Value) []postgres.Statement {
	fields := slices.Concat(set, where)
	given := values(fields)
	terms := make([]string, len(fields))
	for i, f := range fields {
		terms[i] = f.column() + " = " + given[i]
		if i >= len(set) {
			terms[i] = f.compare("t."+f.column()) + " = " + f.compare(given[i])
		}
	}
	if t.Keys != nil {
		fields = append(fields, Entries{t}.labelField())
		terms = append(terms, Entries{t}.isHeld(values(fields)[len(terms)]))
	}
	return t.over(fields, rows, "UPDATE "+t.byKey+" AS t SET "+strings.Join(terms[:len(set)], ", ")+" FROM ",
		" WHERE "+liveRow(t)+strings.Join(terms[len(set):], " AND "))
}
