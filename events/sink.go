package events

import (
	"context"
	"time"

	"github.com/replicant-cdc/replicant/offsets"
)

// Batch is a stretch of the stream. It holds either whole source transactions
// or a part of a single one. A Define or Truncate is always alone in its batch,
// except that Defines with Origin.Copy may come together.
type Batch struct {
	// Changes may be empty: an idle stream still advances its checkpoint.
	Changes []Change
	// Checkpoint holds the entries that differ after this batch.
	Checkpoint offsets.Checkpoint
	// Partial means that the batch ends inside a source transaction.
	Partial bool
	// Size is the bytes of row data in the batch, as MySQL sent them.
	Size int
	// Time is how far the source has come with this batch: the commit time of the last transaction that
	// ended in it, captured or not, else of the one being read, or the present if Idle. It is zero in copies.
	// While the server is heard from, a batch comes about once a second, even if it has nothing but this field.
	Time time.Time
	// Idle means that the server said it has nothing more to send.
	Idle bool
	// Zone is the server's time zone: "UTC" if that has never had an offset, else the server's name for it.
	// It is empty if the source is files. Only a mirror is told.
	Zone string
	// Memory is for a sink that offers a backup in Traits.Memory. A batch may have nothing else.
	Memory []MemoryPiece
}

// Sink receives a stream and keeps its checkpoint. One goroutine at a time
// calls it. After any error the caller closes it, opens it again, and resumes
// from the checkpoint that Open returns.
type Sink interface {
	// Open takes the stream's lease and returns its checkpoint, which is empty for a new stream.
	// While another process has the lease it returns a *offsets.HeldError.
	Open(ctx context.Context) (offsets.Checkpoint, error)
	// Traits describes the sink. It is called before the first Open, and again after each,
	// since the bounds of a commit may be known only then.
	Traits() Traits
	// Write adds a batch to the pending commit. A batch with a Define or a
	// Truncate shares its commit with no other.
	Write(ctx context.Context, batch *Batch) error
	// Commit makes the batches written since the last commit durable, together
	// with the checkpoint entries that they changed.
	Commit(ctx context.Context, changed offsets.Checkpoint) error
	// Close discards what was written and not committed, and gives up the lease.
	Close() error
}

// Traits is all that a stream must know about a sink beyond its five methods. It is a value rather than
// optional interfaces, so that a sink which wraps another passes all of it on. Every field may be left out.
type Traits struct {
	// Store, if set, reaches the sink's checkpoint from outside. The source takes requests for reloads from it.
	Store offsets.Store
	// Finish, if set, waits for the sink's work beside the stream, such as building indexes.
	// It is called on the open sink when the source is done.
	Finish func(ctx context.Context) error
	// Checks is how the sink looks for problems before a stream starts.
	Checks SinkChecks
	// Memory is where the source may remember rows.
	Memory MemoryTraits

	// The next seven feed the stream's status. They are taken before the first Open and used for as long as the
	// stream runs, from any goroutine, whether the sink is open or not.

	// Conversions counts the values that the sink has changed because a setting allows it. It does no I/O.
	Conversions func() uint64
	// DeadLetters counts the refused rows that the sink has set aside and still holds.
	DeadLetters func(ctx context.Context) (int64, error)
	// PinnedTopics returns those that the open sink knows of. It does no I/O.
	PinnedTopics func() []PinnedTopic
	// ReadPinnedTopics asks the brokers, for a status that is read from another process.
	ReadPinnedTopics func(ctx context.Context) ([]PinnedTopic, error)
	// Reconciling returns the tables whose CopyEnd is committed, and whose rows a mirror is still correcting beside the stream.
	// It does no I/O. The source puts off their next reload, and Finish must wait for them.
	Reconciling func() []TableName
	// ReadKeysAside lists the foreign keys that a SQL target has dropped for a copy and has yet to restore.
	ReadKeysAside func(ctx context.Context) ([]Aside, error)
	// ReadTriggersDisabled lists the triggers of a SQL target that a stream has disabled, and that its cutover is to enable.
	ReadTriggersDisabled func(ctx context.Context) ([]Aside, error)
	// ReadReconciling asks the destination, for a status that is read from another process.
	ReadReconciling func(ctx context.Context) ([]TableName, error)
	// ReadRetired asks the destination whether a cutover has ended the stream.
	ReadRetired func(ctx context.Context) (bool, error)
	// ReadUndoing asks the destination whether the undoing of a cutover has begun and not ended.
	ReadUndoing func(ctx context.Context) (bool, error)
	// WatchRetries is called once, before the first Open. From then on the sink passes to report each error after
	// which it retries work beside the stream, such as an index build, and nil when those retries end.
	WatchRetries func(report func(error))

	// Mirror marks a sink that keeps the tables' rows rather than a log of changes.
	// It reproduces Origin.Unlogged, and removes stale rows at the end of a reload.
	Mirror bool
	// Removals marks a mirror that deletes the rows of TableChange.Removed. Any other has their table reloaded.
	Removals bool
	// KeyOnlyDeletes means that the deletes of a dropped partition's rows need no values but their keys,
	// so that the source need not remember the others.
	KeyOnlyDeletes bool
	// Raw asks for the binlog's own events in place of changes. No table is copied then,
	// and the only other change is the Define at the first sight of a table.
	Raw bool
	// Notifications asks for a Notify whenever a snapshot starts, goes on or ends.
	Notifications bool
	// MaxChanges, MaxSize and MaxAge bound one commit; zero is no bound. A source
	// transaction is split only if it exceeds one of them by itself.
	MaxChanges int
	MaxSize    int
	MaxAge     time.Duration
	// Spread, if above 1, lets a commit hold that many times MaxChanges and MaxSize,
	// for a sink that divides it among transactions. Each batch stays within them.
	Spread int
	// Hides, if set, reports whether the sink keeps a column's values from its readers. The source then keeps
	// them out of the checkpoint too. If the rule has a secret, such as a hash's salt, Hides returns that too.
	Hides func(table *Table, column int) (hidden bool, secret string)
	// Filter, if set, returns the condition that a table's rows must meet to reach the sink, or nil if all do. The sink itself
	// leaves out the others. The source need not copy them, keeps their values out of what it stores, and reloads a table
	// whose filter has changed. It calls Filter from its own goroutine.
	Filter func(table *Table) (*RowFilter, error)
	// ReviveFilter goes with Filter. It returns the Takes of a filter that a table had in an earlier run, by its Definition.
	ReviveFilter func(table *Table, definition string) (takes func(row []Value) bool, err error)
	// Taken, if set, returns the changes of the last Write as they were after the filter. The stream's status counts those.
	Taken func() []Change
	// Key, if set, returns the positions of the columns that key a table's records, in place of Table.Key.
	// The source reloads a table when DDL changes those. It calls Key from its own goroutine.
	Key func(table *Table) []int
	// Keyless, if set, reports whether a mirror does without a table's key, and so finds its rows by all their values. The source then
	// copies and delivers the table as one that has no key, with Table.KeyLeftOut. It calls Keyless as it does Key.
	Keyless func(table *Table) bool
	// KeyForm, if set, differs between two definitions of a table if the sink makes other keys of the same values, as when it cuts
	// their digests to another length. The source takes that for a change of the key. It calls KeyForm as it does Key.
	KeyForm func(table *Table) string
	// Rekeyed, if set, reports whether the sink's settings now give a table's records other keys than its last copy had.
	// The source asks before it delivers any change, from its own goroutine, and then reloads the table.
	Rekeyed func(table *Table) bool
	// Truncation, if set, says what becomes of a Truncate of a table. Without it, each is delivered.
	// The source calls it from its own goroutine, beside the sink's other methods.
	Truncation func(ctx context.Context, table *Table) (Truncation, error)
	// Sweeps, if set, says how many of a table's rows the sink can find in what it has published, in order to delete them.
	// If there are some, it gets changes with Sweep. The source calls it as it does Truncation.
	Sweeps func(ctx context.Context, table *Table) (Reach, error)
}

// RowFilter is the condition on the rows of one version of a table.
type RowFilter struct {
	// SQL is the condition as MySQL reads it in the time zone UTC, in parentheses.
	SQL string
	// Columns holds the positions of the columns that it reads.
	Columns []int
	// Digest stays the same for as long as the condition takes the same rows, also through renames.
	Digest string
	// Takes reports whether a row surely meets the condition.
	Takes func(row []Value) bool
	// Definition is for Traits.ReviveFilter. It has the condition's values, so a source stores it only encrypted.
	Definition string
}

// PinnedTopic is a topic that has gained partitions. The sink keeps to the first Used of them, so that no key moves.
type PinnedTopic struct {
	Topic      string `json:"topic"`
	Used       int    `json:"used_partitions"`
	Partitions int    `json:"partitions"`
}

// Truncation is what a sink does with a Truncate.
type Truncation uint8

// What a sink may do with a Truncate.
const (
	TruncateDelivered Truncation = iota
	TruncateSkipped              // the sink is set to leave it out
	TruncateRefused              // it stops the stream, unless it can become deletes
)

// Reach is how many of a table's rows a sweep finds.
type Reach uint8

// How far a sweep may reach.
const (
	ReachesNone   Reach = iota
	ReachesRecent       // older records have expired, and readers may still hold their rows
	ReachesAll
	ReachUnwanted // none, since the sink is set to publish no deletes of the table
)

// Aside is a foreign key or a trigger that a SQL target has set aside.
type Aside struct {
	// Table is the key's child or the trigger's table in the target, as schema.table.
	Table string `json:"table"`
	Name  string `json:"name"`
	// SQL restores it.
	SQL string `json:"sql"`
}
