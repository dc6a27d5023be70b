package events

import (
	"context"

	"github.com/replicant-cdc/replicant/offsets"
)

// SourceChecker is the part of a source that looks for problems. Its methods change nothing,
// and do not disturb a stream that is running.
type SourceChecker interface {
	// Check examines the source's servers and tables.
	Check(ctx context.Context, request SourceCheck) SourceReport
	// CheckPosition tries to continue after a checkpoint, or to begin a new stream if that is empty.
	CheckPosition(ctx context.Context, from offsets.Checkpoint) []Finding
}

// SourceCheck is what a source is told when it is asked to check itself.
type SourceCheck struct {
	// AtStart asks only for the checks that are quick enough for every start of a stream.
	AtStart bool
	// NeedsWholeRows and RepeatsCascades are those of the sink's SinkChecks.
	NeedsWholeRows, RepeatsCascades bool
	// Sink, if set, asks for SourceReport.ToRemember.
	Sink *Traits
}

// SourceReport is the result of a source's check.
type SourceReport struct {
	Findings []Finding
	// CanStream means that nothing was found that keeps the source from reading its log.
	CanStream bool
	// StartsInPast means that a new stream begins at a given place, where the tables may have differed from Tables.
	StartsInPast bool
	// TableCount counts the captured tables that were seen, and Tables holds those whose definition could be read.
	TableCount int
	Tables     []CapturedTable
	// ToRemember has the captured tables whose rows a stream remembers, with the bytes that they take on the server.
	ToRemember []RememberedTable
	// Truncated means that the check left out tables to save time.
	Truncated bool
	// Catalog answers the further questions of a sink's checks. A source always sets it.
	Catalog Catalog
	// LoggedTables is set by a source of log files, which has no server for its Catalog.
	// It reads the files, and calls visit once for each table that they name, until visit returns false.
	LoggedTables func(ctx context.Context, visit func(TableName) bool) error
}

// CapturedTable is a table of the stream, as the source has it now.
type CapturedTable struct {
	*Table
	// Copied means that a new stream copies its rows.
	Copied bool
}

// Catalog tells what a source's server holds now. Each call asks the server.
type Catalog interface {
	// Tables calls visit for each captured table whose definition can be read, until visit returns false.
	Tables(ctx context.Context, visit func(*Table) bool) error
	// Names lists databases, tables and columns, captured or not, as paths of one, two and three names. It lists every
	// database, and the contents of each database and table that descend accepts.
	// A source that has no server to ask returns errors.ErrUnsupported.
	Names(ctx context.Context, descend func(path []string) bool) ([][]string, error)
	// Zone returns the server's time zone, as Batch.Zone would.
	Zone(ctx context.Context) string
}

// SinkChecks is how a sink checks itself. The sink is closed meanwhile, and its destination is not changed.
// Every field may be left out.
type SinkChecks struct {
	// Destination, if set, examines the place that the sink writes to, and whether the tables fit there.
	Destination func(ctx context.Context, request SinkCheck) SinkReport
	// Names, if set, looks for settings of the sink that name a table or a column wrongly. A stream would not
	// notice those, so Names is called at every start, and it sets its own time limit.
	Names func(ctx context.Context, request SinkCheck) []Finding
	// Rules, if set, says what the sink's settings do to the tables in the request. A table may have several entries.
	Rules func(ctx context.Context, request SinkCheck) []TableRules
	// Resume, if set, refuses a checkpoint from which the sink's settings must not go on. A stream also calls it whenever
	// the sink has opened, before the source runs.
	Resume func(checkpoint offsets.Checkpoint) error
	// AtEveryStart asks that Destination be called at every start of a stream. Without it, Open is trusted to
	// find what is wrong, and a start calls Destination only to complete a list of other failures.
	AtEveryStart bool
	// NeedsWholeRows means that the sink cannot express, or cannot filter, a change that lacks some of its values.
	NeedsWholeRows bool
	// RepeatsCascades means that the sink itself repeats the actions of foreign keys that the source does not log.
	RepeatsCascades bool
}

// TableRules is what a sink's settings do to a table's rows and columns.
type TableRules struct {
	Table string `json:"table"`
	// Where is the condition that a row must meet.
	Where string `json:"where,omitempty"`
	// LeftOut and Masked name columns.
	LeftOut []string `json:"left_out,omitempty"`
	Masked  []string `json:"masked,omitempty"`
	// MergedInto is the table that this one is a shard of.
	MergedInto string `json:"merged_into,omitempty"`
}

// SinkCheck is what a sink is told when it is asked to check itself.
type SinkCheck struct {
	// AtStart asks only for the checks that are quick enough for every start of a stream.
	AtStart bool
	// TakesOver means that a new stream goes on from another tool's position, without a copy.
	TakesOver bool
	// Source is what the source's check has found.
	Source SourceReport
}

// SinkReport is the result of a sink's check of its destination.
type SinkReport struct {
	Findings []Finding
	// Engine is the name and the release of the database that the sink reached, if it writes to one.
	Engine string
	// NotMade lists the tables whose counterpart in the destination is the user's own, and so need not follow the source's definition.
	NotMade []TableName
}
