// Package store keeps replicant's own tables in the target: each stream's lease,
// checkpoint, tables, unfinished schema change and dead letters.
package store

import (
	"context"
	"fmt"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/internal/base/fault"
)

// Schema holds our tables.
const Schema = "_replicant"

// format is the version of all that is stored for a stream, the JSON in its rows included.
const format = "1"

// Store is one stream's part of our tables. It hands out one small type for each job.
type Store struct {
	DB     *postgres.DB
	Stream string
}

func (s Store) scope() scope { return scope{s.DB, s.Stream} }

// Checkpoints returns the part that holds the checkpoint, and the requests that wait to be taken into it.
func (s Store) Checkpoints() Checkpoints { return Checkpoints{s.scope()} }

// Lease returns the part that says which process may write the stream.
func (s Store) Lease() Lease { return Lease{s.scope()} }

// Tables returns the part that holds what the stream remembers about each of its tables.
func (s Store) Tables() Tables { return Tables{s.scope()} }

// Plans returns the part that holds the schema change that the stream has committed to and not finished.
func (s Store) Plans() Plans { return Plans{s.scope()} }

// Letters returns the part that holds the dead letters.
func (s Store) Letters() Letters { return Letters{s.scope()} }

// Cursors returns the part that holds the receivers' places in their inputs.
func (s Store) Cursors() Cursors { return Cursors{s.scope()} }

// Segments returns the part that holds the data that receivers keep beside their cursors.
func (s Store) Segments() Segments { return Segments{s.scope()} }

// Spellings returns the part that holds how the source spells the keys of each table.
func (s Store) Spellings() Spellings { return Spellings{s.scope()} }

// DDL returns the part that runs schema changes outside transactions.
func (s Store) DDL() DDL { return DDL{s.scope()} }

// Cutover returns the part that holds the journal of what cutover has added.
func (s Store) Cutover() Cutover { return Cutover{s.scope()} }

// Undo returns the part that says whether a cutover is being undone.
func (s Store) Undo() Undo { return Undo{s.scope()} }

// Reports returns the part that holds the last status report.
func (s Store) Reports() Reports { return Reports{s.scope()} }

// Sources returns the part that holds what receivers have learnt about the source tables.
func (s Store) Sources() Sources { return Sources{s.scope()} }

// Owners returns a new view of who owns which table. It is read when it is first needed.
func (s Store) Owners() *Owners { return &Owners{scope: s.scope()} }

// Status reads the stream's row, and refuses one that another release wrote.
func (s Store) Status(ctx context.Context) (Status, error) { return s.scope().status(ctx) }

// Damaged returns the error for a stored value that cannot be read.
func (s Store) Damaged(table string, err error) error { return s.scope().damaged(table, err) }

// Status says whether a stream is known, and whether cutover has retired it.
type Status struct{ Exists, Retired bool }

// status reads the stream's row, and refuses one that another release wrote.
func (s scope) status(ctx context.Context) (Status, error) {
	rows, err := s.read(ctx, "SELECT format, retired FROM _replicant.streams WHERE stream = $1")
	if err != nil || len(rows) == 0 {
		return Status{}, err
	}
	if stored := string(rows[0][0]); stored != format {
		return Status{}, fmt.Errorf("stream %q is stored in the target in format %s and this release reads format %s: "+
			"upgrade replicant", s.stream, stored, format)
	}
	return Status{Exists: true, Retired: string(rows[0][1]) == "t"}, nil
}

// RefuseRetired returns a fault.ErrRetired if cutover has ended the stream.
func (s Store) RefuseRetired(ctx context.Context) error { return s.scope().refuseRetired(ctx) }

func (s scope) refuseRetired(ctx context.Context) error {
	status, err := s.status(ctx)
	if !status.Retired {
		return err
	}
	if undoing, _ := (Undo{s}).IsUnfinished(ctx); undoing { // if the target cannot tell, the usual words will do
		return fault.Retired(fmt.Errorf("stream %q was retired by cutover, which is half undone: run 'replicant cutover --undo' to its end", s.stream))
	}
	return fault.Retired(fmt.Errorf("stream %q was retired by cutover, and its tables now belong to the application: "+
		"'replicant cutover --undo' takes it up again", s.stream))
}

func (s scope) prepareToWrite(ctx context.Context) error {
	if err := s.refuseRetired(ctx); err != nil {
		return err
	}
	return s.prepare(ctx)
}

func (s scope) addStream() postgres.Statement {
	return s.sql("INSERT INTO _replicant.streams (stream, format, epoch, retired) VALUES ($1, " + format + ", 0, false) " +
		"ON CONFLICT (stream) DO NOTHING")
}
