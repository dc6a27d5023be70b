package verify

import (
	"cmp"
	"maps"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/compare"
)

const reportVersion = 1

// Report is the outcome of a run. Its JSON form is described in docs/verify.md.
type Report struct {
	Version int           `json:"version"`
	Result  Result        `json:"result"`
	Stream  StreamStatus  `json:"stream"`
	Tables  []TableReport `json:"tables"`
}

// Result is the verdict on a table, or on them all.
type Result string

// The results.
const (
	Equal     Result = "equal"
	Different Result = "different"
	// Incomplete means that a table could not be compared.
	Incomplete Result = "incomplete"
)

// StreamStatus says whether differences could be told from lag.
type StreamStatus string

// The statuses.
const (
	Running StreamStatus = "running"
	Stopped StreamStatus = "stopped"
	Retired StreamStatus = "retired"
	// Behind means stopped short of the end of the binlog.
	Behind StreamStatus = "behind"
	// Absent means that the target is filled by other means than a stream from MySQL.
	Absent StreamStatus = "absent"
)

// TableReport is the outcome for one table.
type TableReport struct {
	Table  string `json:"table"`
	Target string `json:"target"`
	// Shard is the label of the table's rows, if Target is a merged table.
	Shard  string `json:"shard,omitempty"`
	Result Result `json:"result"`
	// Problem says why the rows were not compared.
	Problem string `json:"problem,omitempty"`
	// Rows were read from MySQL. Those outside rows.where are not.
	Rows    int64 `json:"rows"`
	Missing int64 `json:"missing"`
	Extra   int64 `json:"extra"`
	Changed int64 `json:"changed"`
	// Changing rows were rewritten too often to be compared.
	Changing int64 `json:"changing"`
	// CutShort means that the comparison stopped at 10,000 differences.
	CutShort    bool         `json:"cut_short,omitempty"`
	Differences []Difference `json:"differences,omitempty"`
	Converted   []Converted  `json:"converted,omitempty"`
	// Repair is "rows" or "table", for what the stream was asked to read again.
	Repair string `json:"repair,omitempty"`
	// Unwanted lists the columns that should hold no values.
	Unwanted []Unwanted `json:"unwanted,omitempty"`
	// Advice says what to do about differences that a repair cannot mend.
	Advice string `json:"advice,omitempty"`
}

// Unwanted is a column of the target that holds values, although the stream writes none there.
type Unwanted struct {
	Column string `json:"column"`
	// LeftOut means that a column list leaves it out. Otherwise it is a column of a merged table that the shard lacks.
	LeftOut bool `json:"left_out,omitempty"`
	// Fix is the SQL that removes the values.
	Fix string `json:"fix"`
}

// Kind is how a row differs.
type Kind string

// The kinds, as seen in the target.
const (
	Missing Kind = "missing"
	Extra   Kind = "extra"
	Changed Kind = "changed"
)

// Difference is one row, or several identical ones.
type Difference struct {
	Kind  Kind  `json:"kind"`
	Count int64 `json:"count"`
	// Key names the row, or else Row does, with long values cut.
	Key     map[string]*string `json:"key,omitempty"`
	Row     map[string]*string `json:"row,omitempty"`
	Columns []string           `json:"columns,omitempty"`
}

// Converted counts what a setting makes differ: values of a column, or else rows.
type Converted struct {
	Setting string `json:"setting"`
	Column  string `json:"column,omitempty"`
	Count   int64  `json:"count"`
}

// add counts in a part of the table.
func (t *TableReport) add(part compare.Outcome) {
	t.Rows += part.Rows
	t.Changing += part.Changing
	t.addDifferences(part.Differences)
	t.addConverted(part.Converted)
}

func (t *TableReport) addDifferences(found []compare.Difference) {
	type named struct {
		name string
		Difference
	}
	counts := map[Kind]*int64{Missing: &t.Missing, Extra: &t.Extra, Changed: &t.Changed}
	list := make([]named, len(found))
	for i, f := range found {
		d := Difference{Kind: Kind(f.Kind), Count: f.Count, Key: f.Key, Row: f.Row, Columns: f.Columns}
		*counts[d.Kind] += d.Count
		list[i] = named{d.name(), d}
	}
	// Shorter names come first, which puts whole numbers in order.
	slices.SortFunc(list, func(a, b named) int {
		return cmp.Or(cmp.Compare(len(a.name), len(b.name)), cmp.Compare(a.name, b.name))
	})
	for _, d := range list {
		t.Differences = append(t.Differences, d.Difference)
	}
}

func (t *TableReport) addConverted(more compare.Tally) {
	all := maps.Clone(more)
	for _, c := range t.Converted {
		all[compare.Cause{Setting: c.Setting, Column: c.Column}] += c.Count
	}
	t.Converted = nil
	for cause, count := range all {
		t.Converted = append(t.Converted, Converted{Setting: cause.Setting, Column: cause.Column, Count: count})
	}
	slices.SortFunc(t.Converted, func(a, b Converted) int {
		return cmp.Or(cmp.Compare(a.Setting, b.Setting), cmp.Compare(a.Column, b.Column))
	})
}

// listAtMost drops the differences beyond a number. They stay counted.
func (t *TableReport) listAtMost(n int) {
	t.Differences = slices.Clone(t.Differences[:min(len(t.Differences), n)])
}

func (t *TableReport) differing() int64 { return t.Missing + t.Extra + t.Changed }

func (t *TableReport) listed() (rows int64) {
	for _, d := range t.Differences {
		rows += d.Count
	}
	return rows
}
