package apply

import (
	"context"
	"fmt"
	"time"

	"github.com/replicant-cdc/replicant/apply/internal/applier"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/journal"
	"github.com/replicant-cdc/replicant/events"
)

// The methods in this file need no Open, and any goroutine may call them.

// DeadLetter is a row change that the target refused, or a received record that could not be decoded.
type DeadLetter struct {
	ID    int64            `json:"id"`
	Table events.TableName `json:"table"`
	// Operation is "read", "insert", "update", "delete" or "undecodable".
	Operation string `json:"operation"`
	// Position says where the change is in the binlog, or in a receiver's input.
	Position string    `json:"position"`
	Time     time.Time `json:"time"`
	Error    string    `json:"error"`
	// SourceTime is when the change was made. It is set if its table marks deleted rows.
	SourceTime time.Time `json:"source_time,omitzero"`
	// Shape is a hash of the table's columns at the time.
	Shape string `json:"shape"`
	// KeyColumns names the columns of the table's key. The letters of earlier releases lack it.
	KeyColumns []string `json:"key_columns,omitempty"`
	// Before and After map columns to values in the form of events.Column.AppendText. NULL is nil, and absent columns are left out.
	Before map[string]*string `json:"before,omitempty"`
	After  map[string]*string `json:"after,omitempty"`
	// Definition is the version of the table that a received change had.
	Definition *events.Table `json:"definition,omitempty"`
	// RecordKey and RecordValue are those of an undecodable record.
	RecordKey   []byte `json:"record_key,omitempty"`
	RecordValue []byte `json:"record_value,omitempty"`
	// Cut means that the values were too large to store.
	Cut bool `json:"cut,omitempty"`
}

func deadLetterOf(l *store.Letter) *DeadLetter {
	return &DeadLetter{
		ID:          l.ID,
		Table:       l.Table,
		Operation:   l.Operation,
		Position:    l.Position,
		Time:        l.Time,
		Error:       l.Error,
		SourceTime:  l.SourceTime,
		Shape:       l.Shape,
		KeyColumns:  l.KeyColumns,
		Before:      l.Before,
		After:       l.After,
		Definition:  l.Definition,
		RecordKey:   l.RecordKey,
		RecordValue: l.RecordValue,
		Cut:         l.Cut,
	}
}

// RequireStream returns an error unless the target has a stream of the sink's name.
// The other methods treat an unknown stream as an empty one, so a misspelt name would pass for success.
func (s *Sink) RequireStream(ctx context.Context) error {
	return s.use(ctx, func(st store.Store) error {
		status, err := st.Status(ctx)
		if err == nil && !status.Exists {
			return fmt.Errorf("the target has no stream %q: check --to and --name", st.Stream)
		}
		return err
	})
}

// DeadLetters returns how many dead letters wait.
func (s *Sink) DeadLetters(ctx context.Context) (waiting int64, err error) {
	return s.countLetters(ctx)
}

// EachDeadLetter calls f for each dead letter, oldest first, until f returns an error.
func (s *Sink) EachDeadLetter(ctx context.Context, f func(*DeadLetter) error) error {
	return s.use(ctx, func(st store.Store) error {
		return st.Letters().Each(ctx, func(l *store.Letter) error { return f(deadLetterOf(l)) })
	})
}

// RetryDeadLetters applies the dead letters that the target now accepts, and tells
// report of each, with nil if it is gone. The stream may be running elsewhere.
func (s *Sink) RetryDeadLetters(ctx context.Context, report func(id int64, stillRefused error)) error {
	return s.use(ctx, func(st store.Store) error { return applier.RetryLetters(ctx, s.applierConfig(st), report) })
}

// Release gives up the stream's tables, so that another stream may write them, and returns how many it gave up.
// The tables are named as SCHEMA.TABLE; with no names, all are released. Their rows stay. The stream must be stopped.
func (s *Sink) Release(ctx context.Context, tables ...string) (released int, err error) {
	return read(ctx, s.streamStore, func(st store.Store) (int, error) {
		names, err := st.Owners().Release(ctx, tables)
		if err != nil {
			return 0, err
		}
		return len(names), journal.Of(st).Release(ctx, names)
	})
}
