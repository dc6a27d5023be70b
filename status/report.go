// Package status describes what a stream is doing. A Report is what stream.Stream.Status returns,
// what `replicant status` prints and what /status serves.
package status

import (
	"time"

	"github.com/replicant-cdc/replicant/events"
)

// Report is a stream at one moment. Its JSON form is printed, served and stored; docs/operations.md describes it.
type Report struct {
	Name  string    `json:"name"`
	Time  time.Time `json:"time"`
	Phase Phase     `json:"phase"`
	// Detail says why the stream is in its phase, where that is not obvious.
	Detail  string   `json:"detail,omitempty"`
	Process *Process `json:"process"`

	Position *Position `json:"position"`
	// LagSeconds and LagBytes are nil where they cannot be known.
	LagSeconds *float64 `json:"lag_seconds"`
	LagBytes   *uint64  `json:"lag_bytes"`
	// SourceLog is nil until the source has been asked.
	SourceLog *SourceLog `json:"binlog"`

	Rates
	Bottleneck Stage `json:"bottleneck"`

	Totals Totals       `json:"totals"`
	Copy   CopyProgress `json:"copy"`
	// Tables lists first those being copied or asked for, then the busiest.
	Tables []Table `json:"tables"`
	// Remembered has the tables of the row memory, the largest first.
	Remembered []events.RememberedTable `json:"remembered,omitempty"`
	// PinnedTopics have partitions that the stream leaves unused.
	PinnedTopics []events.PinnedTopic `json:"pinned_topics,omitempty"`
	// KeysAside are the target's foreign keys that are yet to be restored. Only a report that is read from outside the stream has them.
	KeysAside []events.Aside `json:"foreign_keys_aside,omitempty"`
	// TriggersDisabled are the target's triggers that the cutover is to enable. The same holds for them.
	TriggersDisabled []events.Aside `json:"triggers_disabled,omitempty"`
	// UndoUnfinished means that `cutover --undo` has begun and not ended, so that the target may differ. The same holds for it.
	UndoUnfinished bool `json:"undo_unfinished,omitempty"`
	// Retrying is nil unless something is being tried again.
	Retrying  *Retry   `json:"retrying"`
	LastError *Failure `json:"last_error"`
}

// Process is the one that runs the stream, or last did.
type Process struct {
	Host    string    `json:"host"`
	PID     int       `json:"pid"`
	Version string    `json:"version"`
	Started time.Time `json:"started"`
}

// Position is what the sink has committed. Its first four fields are those of events.Position.
type Position struct {
	Server       string `json:"server"`
	File         string `json:"file"`
	Offset       uint64 `json:"offset"`
	Transactions string `json:"gtid_set,omitempty"`
	// Time is a moment up to which the sink has all that the source committed.
	Time time.Time `json:"time,omitzero"`
}

// SourceLog is the source's log as it concerns the stream's position.
type SourceLog struct {
	Checked time.Time `json:"checked"`
	// Error, if set, says why the source did not tell all of this.
	Error  string `json:"error,omitempty"`
	Oldest string `json:"oldest_file,omitempty"`
	End    string `json:"end,omitempty"`
	// RetainedBytes is how much of the log lies before the position.
	RetainedBytes *uint64 `json:"retained_bytes"`
	// Purged means that the source has removed a part of the log that the stream needs.
	Purged bool `json:"purged"`
	// These two are nil if the log never expires. ExpiresInSeconds is the least time left.
	RetentionSeconds *float64 `json:"retention_seconds"`
	ExpiresInSeconds *float64 `json:"expires_in_seconds"`
}

// Rates are averages over a few seconds.
type Rates struct {
	RowsPerSecond    float64 `json:"rows_per_second"`
	BytesPerSecond   float64 `json:"bytes_per_second"`
	CommitsPerSecond float64 `json:"commits_per_second"`
	// CopiedPerSecond is the part of RowsPerSecond that copies deliver.
	CopiedPerSecond float64 `json:"copied_per_second,omitempty"`
}

// Rows counts committed row changes.
type Rows struct {
	Copied   int64 `json:"copied"`
	Inserted int64 `json:"inserted"`
	Updated  int64 `json:"updated"`
	Deleted  int64 `json:"deleted"`
}

// Sum counts the row changes of all kinds.
func (r Rows) Sum() int64 { return r.Copied + r.Inserted + r.Updated + r.Deleted }

// Totals count from the start of the run, except DeadLetters, which is how many the sink holds now.
type Totals struct {
	Rows
	Bytes         int64  `json:"bytes"`
	Transactions  int64  `json:"transactions"`
	SchemaChanges int64  `json:"schema_changes"`
	Commits       int64  `json:"commits"`
	Retries       int64  `json:"retries"`
	Conversions   uint64 `json:"conversions"`
	DeadLetters   int64  `json:"dead_letters"`
	// SkippedTruncates counts the TRUNCATE statements and drops of partitions that skipped_operations left unpublished.
	SkippedTruncates int64 `json:"skipped_truncates,omitempty"`
}

// CopyProgress is how far the copy of all captured tables has come.
type CopyProgress struct {
	Tables     int `json:"tables"`
	TablesDone int `json:"tables_done"`
	// TablesIncomplete counts those that are CopyIncomplete. They are neither done nor being copied.
	TablesIncomplete int `json:"tables_incomplete,omitempty"`
	// Rows have been delivered by the copies under way. These and the waiting ones have about RowsLeft to go.
	Rows     int64 `json:"rows"`
	RowsLeft int64 `json:"rows_left"`
}

// CopyIncomplete is the Copy of a table that was emptied or has missed changes, and whose reload was cancelled.
const CopyIncomplete events.CopyPhase = "incomplete"

// Table is one captured table.
type Table struct {
	Database string           `json:"database"`
	Name     string           `json:"name"`
	Copy     events.CopyPhase `json:"copy"`
	// Fix is the command that makes an incomplete table whole.
	Fix string `json:"fix,omitempty"`
	// CopyRows have been delivered by a copy under way, of about CopyEstimate. A waiting copy has only the estimate.
	CopyRows     int64 `json:"copy_rows"`
	CopyEstimate int64 `json:"copy_estimate,omitempty"`
	// ReadsAsked counts the reads for signals and `reload --where` that have not ended. ReadsPaused means that a signal holds them back.
	ReadsAsked  int  `json:"reads_asked,omitempty"`
	ReadsPaused bool `json:"reads_paused,omitempty"`
	// ReadGivenUp says why such a read was given up, until the table is asked for again.
	ReadGivenUp string `json:"read_given_up,omitempty"`
	Rows
}

// Retry is work that has failed and is being tried again.
type Retry struct {
	// Subject names the rows or the statement, or else the side that fails.
	Subject string    `json:"subject"`
	Since   time.Time `json:"since"`
	Tries   int       `json:"tries"`
	// Error is that of the last try.
	Error string `json:"error"`
	// GivesUpInSeconds is as of the last try. It is nil if the tries go on until the error goes away.
	GivesUpInSeconds *float64 `json:"gives_up_in_seconds"`
}

// Failure is an error that the stream met.
type Failure struct {
	Time    time.Time `json:"time"`
	Message string    `json:"message"`
	// Fatal means that it ended the stream.
	Fatal bool `json:"fatal"`
	// Transaction, if set, is the one that `offsets skip` would have to skip.
	Transaction string `json:"transaction,omitempty"`
}
