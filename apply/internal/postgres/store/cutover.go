package store

import (
	"context"
	"strconv"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/offsets"
)

const cutoversTable = "CREATE TABLE IF NOT EXISTS _replicant.cutovers (stream text NOT NULL, id int8 NOT NULL, state text NOT NULL, " +
	"entry text NOT NULL, PRIMARY KEY (stream, id))"

// Cutover holds the journal of what cutover has added to the stream's tables. The package switchover/journal gives it its meaning.
type Cutover struct{ scope }

// JournalRow is one change. Its state is apart from its text, so that it can be compared and set.
type JournalRow struct {
	ID          int64
	State, Text string
}

// Load returns the journal, in order.
func (s Cutover) Load(ctx context.Context) ([]JournalRow, error) {
	rows, err := s.read(ctx, "SELECT id, state, entry FROM _replicant.cutovers WHERE stream = $1 AND id > 0 ORDER BY id")
	journal := make([]JournalRow, len(rows))
	for i, row := range rows {
		id, _ := strconv.ParseInt(string(row[0]), 10, 64) // the column is an int8
		journal[i] = JournalRow{ID: id, State: string(row[1]), Text: string(row[2])}
	}
	return journal, err
}

// Add returns the statement that stores a row.
func (s Cutover) Add(r JournalRow) postgres.Statement {
	return s.sql("INSERT INTO _replicant.cutovers (stream, id, state, entry) VALUES ($1, $2, $3, $4)", strconv.FormatInt(r.ID, 10), r.State, r.Text)
}

// Move returns the statement that changes a row's state, unless another process has changed it first.
func (s Cutover) Move(id int64, from, to string) postgres.Statement {
	return s.sql("UPDATE _replicant.cutovers SET state = $4 WHERE stream = $1 AND id = $2 AND state = $3", strconv.FormatInt(id, 10), from, to)
}

// Remove returns the statement that removes a row, if it is in that state.
func (s Cutover) Remove(id int64, state string) postgres.Statement {
	return s.sql("DELETE FROM _replicant.cutovers WHERE stream = $1 AND id = $2 AND state = $3", strconv.FormatInt(id, 10), state)
}

// InState returns a query with one row for each in that state.
func (s Cutover) InState(state string) postgres.Statement {
	return s.sql("SELECT id FROM _replicant.cutovers WHERE stream = $1 AND state = $2", state)
}

// Reopen returns the statements that fail the stream's next commit. It then reads the journal and its tables' definitions again.
func (s Cutover) Reopen() []postgres.Statement { return s.shutOut(false) }

// IsReopened reports whether the stream has been shut out since its last claim, and a cutover has run on it.
func (s Cutover) IsReopened(ctx context.Context) (bool, error) {
	rows, err := s.read(ctx, "SELECT 1 FROM _replicant.streams WHERE stream = $1 AND epoch = 0 AND EXISTS (SELECT 1 FROM _replicant.leases WHERE stream = $2)",
		s.lease().stream)
	return len(rows) > 0, err
}

// Retire returns the statements that end the stream: its owner's next commit fails, and so does every claim.
func (s Cutover) Retire() []postgres.Statement {
	return []postgres.Statement{
		s.sql("UPDATE _replicant.streams SET retired = true WHERE stream = $1"),
		s.sql("DELETE FROM _replicant.writers WHERE stream = $1"),
	}
}

// lease is held while a cutover runs. No stream has its name, since none has a slash.
func (s Cutover) lease() Lease { return Lease{s.of("cutover/" + s.stream)} }

// Begin shuts out other cutovers until end is called. It returns a *offsets.HeldError while one runs.
func (s Cutover) Begin(ctx context.Context) (end func(), err error) {
	if err := (&Owners{scope: s.scope}).create(ctx); err != nil { // a stream of an earlier release has not made the journal's table
		return nil, err
	}
	claim, err := s.lease().hold(ctx, offsets.NewOwner())
	if err != nil {
		return nil, err
	}
	return claim.Release, nil
}

// HasBegun reports whether any cutover of the stream has come as far as Begin. Before that there may be no journal to read.
func (s Cutover) HasBegun(ctx context.Context) (bool, error) {
	rows, err := s.lease().row(ctx)
	return len(rows) > 0, err
}

// IsRunning reports whether a cutover runs. One that was killed does until its lease lapses.
func (s Cutover) IsRunning(ctx context.Context) (bool, error) { return s.lease().IsHeld(ctx) }
