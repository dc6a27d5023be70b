package journal

import (
	"context"
	"fmt"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqlstate"
)

// All chooses every entry.
func All(*Entry) bool { return true }

// Hindering chooses the entries that could stop another stream that writes some tables.
func Hindering(tables []postgres.Name) func(*Entry) bool {
	return func(e *Entry) bool { return !e.Harmless && e.concerns(tables) }
}

// TakeBackAll is TakeBack for every entry.
func (j Journal) TakeBackAll(ctx context.Context, onStatement func(sql string)) error {
	return j.TakeBack(ctx, All, onStatement)
}

// Release takes back what was prepared on tables that the stream gives up, since it could stop their next writer.
// A retired stream's tables keep what the application relies on.
func (j Journal) Release(ctx context.Context, tables []postgres.Name) error {
	if status, err := j.own.Status(ctx); err != nil || status.Retired {
		return err
	}
	return j.TakeBack(ctx, func(e *Entry) bool { return e.concerns(tables) }, func(string) {})
}

// GiveWay takes back what was prepared on some tables for a writer other than the stream, and returns the names of those changes.
// It fails while a cutover runs.
func (j Journal) GiveWay(ctx context.Context, tables []postgres.Name) (taken []string, err error) {
	entries, err := j.Load(ctx)
	for _, e := range entries {
		if e.concerns(tables) {
			taken = append(taken, e.What)
		}
	}
	if len(taken) == 0 {
		return nil, err
	}
	end, err := j.Begin(ctx)
	if err != nil {
		return nil, err
	}
	defer end()
	if err := j.own.RefuseRetired(ctx); err != nil {
		return nil, err
	}
	return taken, j.TakeBack(ctx, func(e *Entry) bool { return e.concerns(tables) }, func(string) {})
}

// Undoing returns the statements that TakeBack would run.
func (j Journal) Undoing(ctx context.Context, chosen func(*Entry) bool) (statements []string, err error) {
	entries, err := j.Load(ctx)
	for _, e := range slices.Backward(entries) {
		if e.State != Planned && chosen(e) {
			statements = append(statements, e.Undo...)
		}
	}
	return statements, err
}

// TakeBack undoes the chosen entries, the last one first, and removes them. It calls onStatement before each statement.
// A cutover that runs meanwhile fails with ErrWithdrawn. After an error it can be called again.
func (j Journal) TakeBack(ctx context.Context, chosen func(*Entry) bool, onStatement func(sql string)) error {
	entries, err := j.Load(ctx)
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(e *Entry) bool { return !chosen(e) })
	if err := j.withdraw(ctx, j.commit, entries); err != nil {
		return err
	}
	for _, e := range slices.Backward(entries) {
		if e.State == Planned {
			continue
		}
		for _, sql := range e.Undo {
			onStatement(sql)
		}
		if err := j.undo(ctx, e); err != nil {
			return err
		}
	}
	return nil
}

// withdraw removes the entries that are only planned, and marks the others as undoing. It passes over one whose state has changed.
func (j Journal) withdraw(ctx context.Context, commit committer, entries []*Entry) error {
	var statements []postgres.Statement
	for _, e := range entries {
		switch e.State {
		case Planned:
			statements = append(statements, j.rows.Remove(e.ID, string(Planned)))
		case Running, Done:
			statements = append(statements, j.rows.Move(e.ID, string(e.State), string(Undoing)))
		case Undoing:
		}
	}
	return inChunks(ctx, commit, statements)
}

// nothingToUndo holds what a statement fails with if its object is gone, or has come to serve something else.
var nothingToUndo = []string{
	sqlstate.UndefinedSchema, sqlstate.UndefinedTable, sqlstate.UndefinedColumn, sqlstate.UndefinedObject, sqlstate.UndefinedFunction,
	sqlstate.DependentObjects, sqlstate.InvalidColumnDefinition,
}

// undo runs the statements of an entry that is marked as undoing, and removes it.
func (j Journal) undo(ctx context.Context, e *Entry) error {
	remove := func(tx *postgres.Tx) error {
		if err := tx.Queue(ctx, j.rows.Remove(e.ID, string(Undoing))); err != nil {
			return err
		}
		return j.Reopen(ctx, tx, []*Entry{e})
	}
	failed := func(err error) error {
		if err == nil {
			return nil
		}
		return fmt.Errorf("take back %s, which cutover added: %w", e.What, err)
	}
	if j.own.DB.Dialect.IsAtomic(e.Undo) {
		err := j.own.DB.Transact(ctx, func(tx *postgres.Tx) error {
			for _, sql := range e.Undo {
				if err := tx.Queue(ctx, postgres.SQL(sql)); err != nil {
					return err
				}
			}
			return remove(tx)
		})
		if !slices.Contains(nothingToUndo, postgres.Code(err)) {
			return failed(err)
		}
	}
	for _, sql := range e.Undo {
		if err := j.own.DDL().RunAny(ctx, sql); err != nil && !slices.Contains(nothingToUndo, postgres.Code(err)) {
			return failed(err)
		}
	}
	return failed(j.own.DB.Transact(ctx, remove))
}
