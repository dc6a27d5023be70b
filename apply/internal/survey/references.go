package survey

import (
	"fmt"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/conn/mysqlconn"
	"github.com/replicant-cdc/replicant/replicant"
)

// reference is a foreign key that the target has or will get, between two copied tables.
type reference struct {
	name          string
	child, parent *Table
	// columns and parentColumns are positions in the shaped tables.
	columns, parentColumns []int
}

// referencesOf returns a table's foreign keys of both sides, and says which of the target's cannot be checked.
func (l *Layout) referencesOf(t *Table) (all []reference, unchecked []string) {
	add := func(r reference) {
		isIt := func(other reference) bool {
			return other.parent == r.parent && slices.Equal(other.columns, r.columns) && slices.Equal(other.parentColumns, r.parentColumns)
		}
		switch {
		case r.columns == nil, r.parentColumns == nil, !r.parent.Source.Copied, slices.ContainsFunc(all, isIt):
		case !r.isIndexed():
			unchecked = append(unchecked, r.unchecked("MySQL has no index on the columns that it refers to"))
		default:
			all = append(all, r)
		}
	}
	for _, k := range t.Shape.Table.ForeignKeys {
		if parent := l.byName[k.Parent]; parent != nil { // a cutover lists the others as not carried over
			add(reference{k.Name, t, parent, t.positionsNamed(k.Columns), parent.positionsNamed(k.ParentColumns)})
		}
	}
	if t.Existing == nil {
		return all, unchecked
	}
	for _, k := range t.Existing.ForeignKeys {
		parents := l.byOID[k.ParentOID]
		if len(parents) != 1 {
			unchecked = append(unchecked, reference{name: k.Name}.unchecked("its parent in the target is not filled from one table of MySQL"))
			continue
		}
		parent := parents[0]
		add(reference{k.Name, t, parent, t.positionsOf(k.Columns), parent.positionsOf(namesOf(parent.Existing, k.ParentNumbers))})
	}
	return all, unchecked
}

func namesOf(t *catalog.Table, numbers []string) []string {
	names := make([]string, len(numbers))
	for _, c := range t.Columns {
		if at := slices.Index(numbers, c.Number); at >= 0 {
			names[at] = c.Name
		}
	}
	return names
}

func (r reference) unchecked(why string) string {
	return fmt.Sprintf("orphans under foreign key %q: %s", r.name, why)
}

// isIndexed reports whether MySQL can look a parent up. Otherwise each child would cost a scan.
func (r reference) isIndexed() bool {
	names := r.parent.namesAt(r.parentColumns)
	return slices.ContainsFunc(r.parent.Source.Definition.Indexes, func(x events.Index) bool {
		return !x.Special && slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, x.Parts[0].Column) })
	})
}

// parentAlias hides the parent's own name, which is the child's too if the table refers to itself.
const parentAlias = "`replicant parent`"

// query selects the rows of a range that have no parent in the target. Its one extra is empty if they have none in MySQL either.
// One statement reads both tables, so a write between two reads cannot make an orphan.
func (r reference) query(keys replicant.KeyRange) replicant.ScanQuery {
	where := r.child.conditions()
	var equal, exact []string
	for n, i := range r.columns {
		from := &r.child.Shape.Table.Columns[i]
		own := mysqlconn.QuoteTable(r.child.Source.Name) + "." + mysqlconn.Quote(from.Name)
		other := parentAlias + "." + mysqlconn.Quote(r.parent.Shape.Table.Columns[r.parentColumns[n]].Name)
		where, equal = append(where, own+" IS NOT NULL"), append(equal, other+" = "+own)
		if form := comparedForm(from, r.parent.columns[r.parentColumns[n]]); form != "" {
			exact = append(exact, fmt.Sprintf(form, other)+" = "+fmt.Sprintf(form, own))
		}
	}
	return replicant.ScanQuery{
		Table: r.child.Source.Definition, Range: keys,
		Where:  append(where, r.lacksParent(slices.Concat(equal, exact))),
		Extras: []string{"IF(" + r.lacksParent(equal) + ", '', 'loose')"},
	}
}

// lacksParent avoids NOT EXISTS, for which the optimiser may read the whole parent in every range.
func (r reference) lacksParent(conditions []string) string {
	// The line break ends a comment that a row filter may close with.
	return fmt.Sprintf("(SELECT 1 FROM %s AS %s WHERE (%s\n) LIMIT 1) IS NULL",
		mysqlconn.QuoteTable(r.parent.Source.Name), parentAlias, strings.Join(slices.Concat(conditions, r.parent.conditions()), "\n) AND ("))
}

// comparedForm returns MySQL's SQL, with %s for a column, for what the target compares of its text.
// It returns nothing where the target agrees with MySQL. A hash in a foreign key is the same for all spellings.
func comparedForm(from *events.Column, to *catalog.Column) string {
	text := "CONVERT(%s USING utf8mb4)"
	switch {
	case !from.Type.IsText(), from.Mask.Kind != "", !to.Type.Kind.IsText() && !to.Type.Kind.In(sqltype.CIText, sqltype.Bytea):
		return ""
	case to.Type.Kind == sqltype.BPChar:
		text = "RTRIM(" + text + ")"
	}
	if ignoresCase(to) {
		text = "LOWER(" + text + ")"
	}
	return "CAST(" + text + " AS BINARY)"
}

// count counts a shaped row that query has selected.
func (r reference) count(found *findings, row, extras []events.Value) {
	kind := LooseMatch
	if len(extras[0].Bytes()) == 0 {
		kind = Orphan
	}
	if f, isNew := found.count(findingID{kind: kind, effect: StopsCutover, constraint: r.name}, row); isNew {
		f.Columns, f.Parent = r.child.namesAt(r.columns), r.parent.Source.Name
	}
}
