package plan

import (
	"cmp"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/advice"
	"github.com/replicant-cdc/replicant/apply/internal/survey"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/settings"
)

const reportVersion = 1

// Report is the outcome of a run. All of it holds under the recommended settings. docs/plan.md describes its JSON form.
type Report struct {
	Version int     `json:"version"`
	Verdict Verdict `json:"verdict"`
	// Source and Target are the servers' names and releases.
	Source string `json:"source"`
	Target string `json:"target"`
	// Route is "create" if replicant makes the schema, and "fill" if the application's migrations have made it.
	Route string `json:"route"`
	// Framework names what has made MySQL's schema, if that is recognised.
	Framework string `json:"framework,omitempty"`

	// Rows and Bytes are the sums over Tables, which has the largest first.
	Rows   int64   `json:"rows"`
	Bytes  int64   `json:"bytes"`
	Time   Time    `json:"time"`
	Tables []Table `json:"tables"`

	Recommendations []settings.Recommendation `json:"recommendations"`
	// Notes tell of what no setting can decide.
	Notes []string `json:"notes"`
	// Checks has what Options.Check has found, and Data what the rows hold, the gravest first.
	Checks []events.Finding `json:"checks"`
	Data   []Finding        `json:"data"`
	DDL    DDL              `json:"ddl"`
	// ByHand is what a cutover does not carry over.
	ByHand []Loss `json:"by_hand"`
}

// Verdict says whether the migration can begin.
type Verdict string

// The verdicts.
const (
	Ready Verdict = "ready"
	// NotReady means that a check has failed, or that some rows would stop the stream or the cutover.
	NotReady Verdict = "not_ready"
	// Incomplete means that no such thing was found, but that a table could not be read to its end.
	Incomplete Verdict = "incomplete"
)

// Time is how long the first copy is expected to take.
type Time struct {
	// ReadSeconds was measured, and Method says how the others follow from it.
	ReadSeconds  float64 `json:"read_seconds"`
	CopySeconds  float64 `json:"copy_seconds"`
	IndexSeconds float64 `json:"index_seconds"`
	// AtLeast means that they are lower bounds.
	AtLeast bool   `json:"at_least,omitempty"`
	Method  string `json:"method"`
}

// Table is one captured table.
type Table struct {
	Table  string `json:"table"`
	Target string `json:"target,omitempty"`
	// Exists means that the target has the table already.
	Exists bool `json:"exists"`
	// Copied is false if the settings give the table no first copy. It is not scanned then.
	Copied bool `json:"copied"`
	// Rows were counted, and leave out those that a filter does. Bytes is an estimate for all rows, without secondary indexes.
	Rows  int64 `json:"rows"`
	Bytes int64 `json:"bytes"`
	// Seconds is its share of the expected time.
	Seconds float64 `json:"seconds"`
	// Problem says why not all its rows were read, and Unchecked what was not looked for in them.
	Problem   string   `json:"problem,omitempty"`
	Unchecked []string `json:"unchecked,omitempty"`
}

// Finding is the rows of one table that have the same trouble.
type Finding struct {
	// Kind is one of those in docs/plan.md, such as "nul" or "orphan".
	Kind    string   `json:"kind"`
	Effect  Effect   `json:"effect"`
	Table   string   `json:"table"`
	Columns []string `json:"columns"`
	// Constraint names the foreign key or the unique index, if the trouble is with one.
	Constraint string `json:"constraint,omitempty"`
	Rows       int64  `json:"rows"`
	// AtLeast means that not all such rows were counted.
	AtLeast bool `json:"at_least,omitempty"`
	// Sample is the key of one such row, or its first columns if it has none. Masks are applied, and long values are cut.
	Sample map[string]*string `json:"sample"`
	// Problem says what the rows hold. Outcome says what to do about that, or what the settings do.
	Problem string `json:"problem"`
	Outcome string `json:"outcome"`
}

// Effect is what becomes of the rows of a Finding.
type Effect string

// The effects.
const (
	StopsStream  Effect = "stops_stream"
	StopsCutover Effect = "stops_cutover"
	Changed      Effect = "changed"
	// Kept means that the values arrive as they are, thanks to a recommendation.
	Kept Effect = "kept"
)

var byGravity = []Effect{StopsStream, StopsCutover, Changed, Kept}

// Stops reports whether the rows must be mended.
func (e Effect) Stops() bool { return e == StopsStream || e == StopsCutover }

// DDL is the statements that would run in the target, apart from those that make replicant's own tables.
type DDL struct {
	// Tables runs before the copy, and Indexes after it.
	Tables  []string `json:"tables"`
	Indexes []string `json:"indexes"`
	Cutover []string `json:"cutover"`
}

// Loss is something that MySQL has, and that a cutover does not carry over.
type Loss struct {
	Kind string `json:"kind"`
	// Table and Name are empty where they do not apply.
	Table string `json:"table,omitempty"`
	Name  string `json:"name,omitempty"`
	// Reason is shared by like losses, and Detail is particular to this one.
	Reason string `json:"reason,omitempty"`
	Detail string `json:"detail,omitempty"`
	// Source is MySQL's text for it.
	Source string `json:"source,omitempty"`
}

// addTable takes a nil result for a table that was not scanned.
func (r *Report) addTable(t *survey.Table, result *survey.Result, seconds float64) {
	table := Table{
		Table: t.Source.Name.String(), Target: t.Target.Schema + "." + t.Target.Name, Exists: t.Existing != nil, Copied: t.Source.Copied,
		Bytes: t.Source.Bytes, Seconds: seconds,
	}
	if result != nil {
		table.Rows, table.Problem, table.Unchecked = result.Rows, result.Problem, result.Unchecked
		table.Bytes = max(table.Bytes, result.Bytes) // the statistics of a table that was just loaded say that it is empty
	}
	r.Tables = append(r.Tables, table)
}

func (r *Report) addFindings(t *survey.Table, found []*survey.Finding, given advice.Advice) {
	for _, f := range found {
		finding := Finding{
			Kind: string(f.Kind), Effect: Effect(f.Effect), Table: t.Source.Name.String(), Columns: f.Columns, Constraint: f.Constraint,
			Rows: f.Rows, AtLeast: f.AtLeast, Sample: f.Sample,
		}
		finding.Problem, finding.Outcome = word(f, t, given)
		r.Data = append(r.Data, finding)
	}
}

// conclude puts the lists in order, and gives the sums and the verdict.
func (r *Report) conclude() {
	slices.SortStableFunc(r.Tables, func(a, b Table) int { return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(b.Rows, a.Rows)) })
	slices.SortStableFunc(r.Data, func(a, b Finding) int { return slices.Index(byGravity, a.Effect) - slices.Index(byGravity, b.Effect) })
	slices.SortStableFunc(r.Checks, func(a, b events.Finding) int { return cmp.Compare(a.Severity, b.Severity) })
	for _, t := range r.Tables {
		r.Rows, r.Bytes = r.Rows+t.Rows, r.Bytes+t.Bytes
	}
	switch tally := r.tally(); {
	case tally.failures+tally.obstacles > 0:
		r.Verdict = NotReady
	case tally.unread > 0:
		r.Verdict = Incomplete
	default:
		r.Verdict = Ready
	}
	// An empty list is [] in JSON, and never null.
	r.Recommendations, r.Notes, r.Checks, r.Data = orEmpty(r.Recommendations), orEmpty(r.Notes), orEmpty(r.Checks), orEmpty(r.Data)
	r.Tables, r.ByHand, r.DDL = orEmpty(r.Tables), orEmpty(r.ByHand), DDL{orEmpty(r.DDL.Tables), orEmpty(r.DDL.Indexes), orEmpty(r.DDL.Cutover)}
}

func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

// tally counts the failed checks, the findings that stop something, the tables with a problem, and the values that are changed.
type tally struct{ failures, obstacles, unread, changed int64 }

func (r *Report) tally() (t tally) {
	for _, f := range r.Checks {
		if f.Severity == events.Failure {
			t.failures++
		}
	}
	for _, f := range r.Data {
		if f.Effect.Stops() {
			t.obstacles++
		} else if f.Effect == Changed {
			t.changed += f.Rows
		}
	}
	for _, table := range r.Tables {
		if table.Problem != "" {
			t.unread++
		}
	}
	return t
}
