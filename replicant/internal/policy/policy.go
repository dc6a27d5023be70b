// Package policy holds what is fixed for one run of the source: where the binlog comes from, what kind of sink
// receives the stream, and the user's settings. It answers the questions that depend on several of these.
package policy

import (
	"context"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/replicant/internal/ddl"
	"github.com/replicant-cdc/replicant/replicant/internal/filter"
	"github.com/replicant-cdc/replicant/replicant/internal/notice"
	"github.com/replicant-cdc/replicant/replicant/internal/rowimage"
	"github.com/replicant-cdc/replicant/replicant/internal/snapshot"
)

// Input is where the binlog comes from.
type Input uint8

// The inputs.
const (
	Server Input = iota // a running server, which can also be asked for definitions and rows
	Files               // archived binlogs
)

// Receiver is the kind of sink that receives the stream.
type Receiver uint8

// The receivers.
const (
	Publisher Receiver = iota // keeps a log of changes, in which an old record stays as it is
	Mirror                    // keeps the tables' rows, and redoes the actions of foreign keys
	Raw                       // takes the binlog's own events, and no copies
)

// ReceiverOf returns the kind of a sink.
func ReceiverOf(traits events.Traits) Receiver {
	switch {
	case traits.Raw:
		return Raw
	case traits.Mirror:
		return Mirror
	}
	return Publisher
}

// Snapshot is a value of source.snapshot.
type Snapshot string

// The values of source.snapshot.
const (
	SnapshotInitial Snapshot = "initial"
	SnapshotNever   Snapshot = "never"
	SnapshotOnly    Snapshot = "only"
)

// DDL is a value of source.ddl.
type DDL string

// The values of source.ddl.
const (
	DDLCaptured DDL = "captured"
	DDLDump     DDL = "dump"
	DDLAll      DDL = "all"
)

// Action is a value of source.on_purge, source.on_unlogged or source.invalid_text.
type Action string

// The actions.
const (
	Auto    Action = "auto"
	Stop    Action = "stop"
	Warn    Action = "warn"
	Reload  Action = "reload"
	Copy    Action = "copy"
	Replace Action = "replace"
)

// ReadSignals is replicant.SignalOptions.Read.
type ReadSignals = func(ctx context.Context, cursor string) (messages [][]byte, next string, err error)

// Settings are the options that decide what is delivered. replicant.Options describes them.
type Settings struct {
	Snapshot                         Snapshot
	DDL                              DDL
	OnPurge, OnUnlogged, InvalidText Action
	Queries, EmptyTransactions       bool
	Skip                             []string
	// HasStart means that a new stream begins at a place in the past.
	HasStart bool
	// Where maps "database.table" to a row filter.
	Where map[string]string
	// Keyless is the sink's events.Traits.Keyless.
	Keyless func(*events.Table) bool
	// AskFilter is the sink's events.Traits.Filter.
	AskFilter func(*events.Table) (*events.RowFilter, error)
	// SignalTable is "database.table", or "".
	SignalTable string
	// ReadSignals is nil unless signals also come from outside the binlog.
	ReadSignals ReadSignals
	// Filters compiles the lists of the tables that are captured, and of those that get a first copy.
	Filters func(ignoreCase bool) (captured, copied *filter.Filter, err error)
}

// Policy is the settings as they apply to one input and one receiver. It does not change.
type Policy struct {
	Settings
	Input    Input
	Receiver Receiver
	Dialect  ddl.Server
	// Filter has the captured tables, and copied those of them that get a first copy.
	Filter *filter.Filter
	copied *filter.Filter
}

// New returns the policy for a binlog of a known dialect. The names in its Where are folded as the server folds them.
func New(s Settings, input Input, receiver Receiver, dialect ddl.Server) (*Policy, error) {
	captured, copied, err := s.Filters(dialect.LowerCaseNames)
	if err != nil {
		return nil, err
	}
	p := &Policy{Settings: s, Input: input, Receiver: receiver, Dialect: dialect, Filter: captured, copied: copied}
	p.SignalTable = snapshot.Fold(s.SignalTable, dialect)
	p.Where = map[string]string{}
	for name, condition := range s.Where {
		p.Where[snapshot.Fold(name, dialect)] = condition
	}
	return p, nil
}

// Fold returns a name as the catalog spells it.
func (p *Policy) Fold(name events.TableName) events.TableName {
	return events.TableName{Database: snapshot.Fold(name.Database, p.Dialect), Name: snapshot.Fold(name.Name, p.Dialect)}
}

// Captures reports whether a table's rows are delivered.
func (p *Policy) Captures(name events.TableName) bool { return p.Filter.Captures(name) }

// Follows reports whether the catalog keeps a database's definitions.
func (p *Policy) Follows(database string) bool {
	return p.Filter.Covers(database) || database != "" && p.DeliveredDDL() == DDLAll
}

// Lists reports whether a listing reads a database's definitions.
func (p *Policy) Lists(database string) bool {
	return p.Follows(database) && !filter.IsSystem(database)
}

// IsMirror reports whether the sink keeps the tables' rows.
func (p *Policy) IsMirror() bool { return p.Receiver == Mirror }

// CanRead reports whether rows and definitions can be read from a server.
func (p *Policy) CanRead() bool { return p.Input == Server }

// CanReload reports whether a table can be read again and delivered.
func (p *Policy) CanReload() bool { return p.CanRead() && p.Receiver != Raw }

// CopiesNew reports whether a table has its rows copied when it is seen for the first time.
func (p *Policy) CopiesNew(name events.TableName) bool {
	return p.Snapshot != SnapshotNever && p.Receiver != Raw && p.copied.Captures(name)
}

// CopiesArrival reports whether a table that enters the stream with rows, as by a rename, has them copied.
func (p *Policy) CopiesArrival(name events.TableName) bool {
	return p.CanRead() && (p.CopiesNew(name) || p.IsMirror() || p.OnUnlogged == Reload)
}

// DeliveredDDL is source.ddl, except that a mirror gets only the DDL of captured tables.
func (p *Policy) DeliveredDDL() DDL {
	if p.IsMirror() {
		return DDLCaptured
	}
	return p.DDL
}

// DeliversEmptyTransactions reports whether a transaction without captured rows gets a Begin and an End.
func (p *Policy) DeliversEmptyTransactions() bool {
	return p.EmptyTransactions && p.Receiver == Publisher
}

// OnInvalidText returns what a table's decoders call when they replace text, or nil if they may not.
func (p *Policy) OnInvalidText(table events.TableName, log *notice.Log) rowimage.Lossy {
	if p.InvalidText != Replace {
		return nil
	}
	return func(column *events.Column) { log.NoteConversion(table, column) }
}
