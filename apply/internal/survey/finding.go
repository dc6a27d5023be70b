package survey

import (
	"bytes"
	"slices"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/human"
)

// Kind is what is the matter with some rows.
type Kind string

// The kinds. docs/plan.md describes them.
const (
	NUL         Kind = "nul"
	ZeroDate    Kind = "zero_date"
	InvalidDate Kind = "invalid_date"
	InvalidText Kind = "invalid_text"
	UnclearKey  Kind = "unclear_key"
	NotUTF8     Kind = "not_utf8"
	NotBoolean  Kind = "not_boolean"
	OutOfRange  Kind = "out_of_range"
	TooLong     Kind = "too_long"
	Oversized   Kind = "oversized"
	Misfit      Kind = "misfit"
	Unreadable  Kind = "unreadable"
	Respelt     Kind = "respelt"
	Null        Kind = "null"
	Duplicate   Kind = "duplicate"
	Violation   Kind = "violation"
	LongEntry   Kind = "long_entry"
	CaseClash   Kind = "case_clash"
	NULClash    Kind = "nul_clash"
	NULInKey    Kind = "nul_in_key"
	Orphan      Kind = "orphan"
	LooseMatch  Kind = "loose_match"
)

// Effect is what becomes of those rows.
type Effect string

// The effects.
const (
	StopsStream  Effect = "stops_stream"
	StopsCutover Effect = "stops_cutover"
	Changed      Effect = "changed"
	// Kept means that the values arrive as they are, because of a setting that was chosen after the scan.
	Kept Effect = "kept"
)

// Finding is the rows of one table that have the same trouble.
type Finding struct {
	Kind   Kind
	Effect Effect
	// Columns has MySQL's names.
	Columns []string
	// Type and NotNull describe the one column in the target. InKey means that it is a part of the key.
	Type           string
	NotNull, InKey bool
	// Constraint names a foreign key, a check or an index, and Parent the table that the former refers to.
	Constraint string
	Parent     events.TableName

	Rows int64
	// AtLeast means that not all such rows were counted.
	AtLeast bool
	// Sample identifies one of them by the text of some columns, in which nil is NULL.
	Sample map[string]*string

	// evidence has the values at fault in that row, by column, so that they can be judged under other settings.
	evidence map[string]events.Value
}

// findings counts the rows of one table by their trouble.
type findings struct {
	table *Table
	list  []*Finding
	byID  map[findingID]*Finding
}

// findingID tells a table's findings apart. Those of a constraint have its name, and the others a column's position, or -1.
type findingID struct {
	kind       Kind
	effect     Effect
	column     int
	constraint string
}

func newFindings(t *Table) *findings { return &findings{table: t, byID: map[findingID]*Finding{}} }

// count counts a shaped row. If that starts a finding, the caller is to complete it.
func (f *findings) count(id findingID, row []events.Value) (found *Finding, isNew bool) {
	found = f.byID[id]
	isNew = found == nil
	if isNew {
		found = &Finding{Kind: id.kind, Effect: id.effect, Constraint: id.constraint, Sample: f.table.sample(row)}
		f.byID[id], f.list = found, append(f.list, found)
	}
	found.Rows++
	return found, isNew
}

// countValue counts a row for the value of column i.
func (f *findings) countValue(kind Kind, effect Effect, row []events.Value, i int) *Finding {
	found, isNew := f.count(findingID{kind: kind, effect: effect, column: i}, row)
	if isNew {
		t := f.table.Shape.Table
		found.Columns, found.Type = []string{t.Columns[i].Name}, f.table.columns[i].Type.String()
		found.NotNull, found.InKey = f.table.columns[i].NotNull, slices.Contains(t.Key, i)
		found.evidence = map[string]events.Value{t.Columns[i].Name: detached(row[i])}
	}
	return found
}

// detached returns a value that does not keep its neighbours in memory.
func detached(v events.Value) events.Value {
	if data := v.Bytes(); len(data) > 0 {
		return events.BytesValue(bytes.Clone(data))
	}
	return v
}

const (
	// A row without a key is shown by its first keylessFields columns.
	keylessFields = 3
	longestField  = 64
)

// sample identifies a shaped row. It holds nothing that the target would not.
func (t *Table) sample(row []events.Value) map[string]*string {
	shaped, fields := t.Shape.Table, map[string]*string{}
	positions := shaped.Key
	if len(positions) == 0 {
		for i := range min(keylessFields, len(row)) {
			positions = append(positions, i)
		}
	}
	for _, i := range positions {
		switch c := &shaped.Columns[i]; {
		case c.Mask.Kind == "" && slices.Contains(t.hidden, c.Name), row[i].IsAbsent():
		case row[i].IsNull():
			fields[c.Name] = nil
		default:
			fields[c.Name] = new(human.Shorten(string(c.AppendText(nil, row[i])), longestField))
		}
	}
	return fields
}
