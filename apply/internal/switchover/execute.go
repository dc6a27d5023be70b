package switchover

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqlstate"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/journal"
)

// execution runs a plan, and keeps the journal in step with it.
type execution struct {
	own     store.Store
	journal journal.Journal
	script  Script
	plan    *change.Plan
	// entries has those of the changes that can be taken back.
	entries map[*change.Change]*journal.Entry
	// refused holds the changes that the target has turned into losses.
	refused map[*change.Change]bool
	// prepared counts the entries of earlier runs, and lastPrepared is the highest of their IDs.
	prepared     int
	lastPrepared int64
}

// newExecution takes the journal's entries as they were when the plan was made.
func newExecution(own store.Store, script Script, plan *change.Plan, prepared []*journal.Entry) *execution {
	e := &execution{
		own: own, journal: journal.Of(own), script: script, plan: plan, prepared: len(prepared),
		entries: map[*change.Change]*journal.Entry{}, refused: map[*change.Change]bool{},
	}
	if len(prepared) > 0 {
		e.lastPrepared = prepared[len(prepared)-1].ID
	}
	return e
}

// record writes the changes of some stages to the journal, before any is made.
func (e *execution) record(ctx context.Context, b basis, stages ...change.Stage) error {
	var entries []*journal.Entry
	for _, stage := range stages {
		for _, c := range e.plan.Of(stage) {
			if len(c.Undo) == 0 {
				continue
			}
			e.entries[c] = &journal.Entry{
				What: c.String(), Tables: c.Tables(), Basis: b.of(c.Tables()), Undo: c.Undo, Harmless: c.IsHarmless(),
				Final: stage == change.Final, Reopens: c.Kind == change.ForeignKey || c.Kind == change.Generated,
			}
			entries = append(entries, e.entries[c])
		}
	}
	if err := e.own.DDL().Relock(ctx); err != nil {
		return err
	}
	return e.journal.Plan(ctx, e.lastPrepared, entries)
}

// isOwn reports whether this run has written an entry.
func (e *execution) isOwn(entry *journal.Entry) bool { return entry.ID > e.lastPrepared }

func (e *execution) entriesOf(changes ...*change.Change) (entries []*journal.Entry) {
	for _, c := range changes {
		if entry := e.entries[c]; entry != nil {
			entries = append(entries, entry)
		}
	}
	return entries
}

// runStage makes the changes of a stage one by one. It goes on past those that the stream calls off, and then returns journal.ErrWithdrawn.
func (e *execution) runStage(ctx context.Context, stage change.Stage) (withdrawn error) {
	for _, step := range e.plan.Steps(stage) {
		c := step.Changes[0]
		if e.refused[c] {
			continue
		}
		switch err := e.runStep(ctx, step); {
		case err == nil:
		case errors.Is(err, journal.ErrWithdrawn):
			withdrawn = err
		case withdrawn != nil && postgres.Code(err) == sqlstate.UndefinedTable: // a change without an entry, on a table that the stream has since renamed
		case slices.Contains(c.Refusals, postgres.Code(err)):
			if err := e.lose(ctx, c, err); err != nil {
				return err
			}
		default:
			return failed(c, err)
		}
	}
	return withdrawn
}

func failed(c *change.Change, err error) error {
	return fmt.Errorf("the target refuses %s: %w", c.Subject, postgres.Explain(err))
}

func refusedLoss(c *change.Change, refusal error) change.Loss {
	return change.Loss{Subject: c.Subject, Reason: "the target refuses it", Detail: postgres.Explain(refusal).Error()}
}

// lose lists a change that the target cannot have, and takes back what there is of it.
func (e *execution) lose(ctx context.Context, c *change.Change, refusal error) error {
	e.refused[c] = true
	e.plan.AddLoss(refusedLoss(c, refusal))
	entry := e.entries[c]
	if entry == nil {
		return nil
	}
	delete(e.entries, c)
	return e.journal.TakeBack(ctx, func(stored *journal.Entry) bool { return stored.ID == entry.ID }, e.script.Statement)
}

// nameTaken holds what a statement fails with if something else has the name of its object.
var nameTaken = []string{sqlstate.DuplicateObject, sqlstate.DuplicateTable, sqlstate.DuplicateColumn}

func (e *execution) runStep(ctx context.Context, step change.Step) error {
	entries := e.entriesOf(step.Changes...)
	if !step.Validates && e.own.DB.Dialect.IsAtomic(step.SQL) {
		for _, sql := range step.SQL {
			e.script.Statement(sql)
		}
		return e.transact(ctx, func(tx *postgres.Tx) error {
			e.journal.Move(tx, entries, journal.Done)
			if err := runIn(ctx, tx, step.SQL); err != nil {
				return err
			}
			return e.journal.Reopen(ctx, tx, entries)
		})
	}
	if len(entries) == 0 {
		_, err := e.runAlone(ctx, step.SQL)
		return err
	}
	begins := entries[0].State == journal.Planned
	if err := e.move(ctx, entries, journal.Running, false); err != nil {
		return err
	}
	switch done, err := e.runAlone(ctx, step.SQL); {
	case begins && done == 0 && slices.Contains(nameTaken, postgres.Code(err)): // its undo would drop what is not ours
		return errors.Join(err, e.journal.Forget(ctx, entries[0]))
	case err != nil:
		return err
	}
	return e.move(ctx, entries, journal.Done, begins)
}

func (e *execution) move(ctx context.Context, entries []*journal.Entry, to journal.State, reopen bool) error {
	return e.own.DB.Transact(ctx, func(tx *postgres.Tx) error {
		e.journal.Move(tx, entries, to)
		if !reopen {
			return nil
		}
		return e.journal.Reopen(ctx, tx, entries)
	})
}

// runAlone runs statements outside any transaction, and returns how many have succeeded.
func (e *execution) runAlone(ctx context.Context, statements []string) (int, error) {
	for i, sql := range statements {
		e.script.Statement(sql)
		if err := e.own.DDL().RunAny(ctx, sql); err != nil {
			return i, err
		}
	}
	return len(statements), nil
}

func runIn(ctx context.Context, tx *postgres.Tx, statements []string) error {
	for _, sql := range statements {
		if err := tx.Queue(ctx, postgres.SQL(sql)); err != nil {
			return err
		}
	}
	return tx.Flush(ctx)
}

// transact runs DDL in a transaction of PostgreSQL. It waits for a lock only briefly each time, since the stream and all readers queue behind it.
func (e *execution) transact(ctx context.Context, f func(*postgres.Tx) error) error {
	for first := true; ; first = false {
		err := e.own.DB.Transact(ctx, func(tx *postgres.Tx) error {
			tx.Control("SET LOCAL lock_timeout = '2s'")
			return f(tx)
		})
		if postgres.Code(err) != sqlstate.LockNotAvailable {
			return err
		}
		if first {
			e.script.Comment("Waiting for a transaction of another session that uses the table: see pg_stat_activity.")
		}
	}
}

// finish makes the final changes and retires the stream. On PostgreSQL that is all or nothing.
func (e *execution) finish(ctx context.Context) error {
	if final := e.plan.Statements(change.Final); len(final) > 0 && e.own.DB.Dialect.IsAtomic(final) {
		err := e.finishAtOnce(ctx)
		if postgres.Code(err) != sqlstate.OutOfMemory {
			return err
		}
		e.script.Comment("PostgreSQL cannot hold that many locks in one transaction, so the statements run one by one.")
	}
	if err := e.runStage(ctx, change.Final); err != nil {
		return err
	}
	return e.own.DB.Transact(ctx, func(tx *postgres.Tx) error { return e.retire(ctx, tx) })
}

func (e *execution) finishAtOnce(ctx context.Context) error {
	final, printed := e.plan.Of(change.Final), 0
	for {
		var current *change.Change
		err := e.transact(ctx, func(tx *postgres.Tx) error {
			for i, c := range final {
				if e.refused[c] {
					continue
				}
				if i >= printed {
					printed = i + 1
					for _, sql := range c.Do {
						e.script.Statement(sql)
					}
				}
				current = c
				e.journal.Move(tx, e.entriesOf(c), journal.Done)
				if err := runIn(ctx, tx, c.Do); err != nil {
					return err
				}
			}
			current = nil
			return e.retire(ctx, tx)
		})
		switch {
		case err == nil, current == nil, errors.Is(err, journal.ErrWithdrawn):
			return err
		case !slices.Contains(current.Refusals, postgres.Code(err)):
			return failed(current, err)
		}
		if err := e.lose(ctx, current, err); err != nil {
			return err
		}
	}
}

func (e *execution) retire(ctx context.Context, tx *postgres.Tx) error {
	return e.journal.Retire(ctx, tx, e.prepared+len(e.entries))
}
