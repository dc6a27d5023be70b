package applier

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/replicant-cdc/replicant/apply/internal/applier/recovery"
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/dml"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/refusal"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqlstate"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/journal"
	"github.com/replicant-cdc/replicant/events"
)

// rowWriter writes changes in the open commit's transaction, and finds the row at fault when the target refuses them.
// It is layers 2 and 3 of the ladder.
type rowWriter struct {
	db            *postgres.DB
	tables        *tableSet
	letters       *deadLetters
	indexes       *indexRepairer
	contests      *contestWriter
	bind          bindFunc
	ignoreDeletes bool
	// cutover is nil outside a Session.
	cutover *journal.Guard

	ladder ladder
	txn    *transaction
	// copyRefused is set once the target has refused COPY itself.
	copyRefused atomic.Bool
}

// reset discards the transaction, unless it has committed, and readies the next.
func (w *rowWriter) reset() {
	w.txn.close()
	w.txn = &transaction{db: w.db}
	w.ladder.reloadFallback = false
	w.contests.reset()
}

// resetToFallback is reset for a transaction that leaves to reloads all that it can.
func (w *rowWriter) resetToFallback() {
	w.reset()
	w.ladder.reloadFallback = true
}

// hasSuspects reports whether earlier failures have left changes that must be sent alone.
func (w *rowWriter) hasSuspects() bool { return len(w.ladder.policy.Suspects()) > 0 }

// needsCare reports whether changes must go by write, and not in the background.
func (w *rowWriter) needsCare() bool { return w.hasSuspects() || !w.contests.held.isEmpty() }

// write sends changes. When it returns nil, each is in the transaction or is accounted for by its outcome.
func (w *rowWriter) write(ctx context.Context, changes []change) error {
	w.contests.note(changes)
	for len(changes) > 0 {
		w.contests.held.holdFollowers(changes[:1], w.tables)
		n := 0
		for n < len(changes) && !w.letters.concern(&changes[n]) {
			n++
		}
		var err error
		if n == 0 {
			n, err = 1, w.writeBesideLetters(ctx, changes[:1])
		} else {
			err = w.writeAroundSuspects(ctx, changes[:n])
		}
		if err != nil {
			return err
		}
		changes = changes[n:]
	}
	return nil
}

// writeBesideLetters writes one change that concerns the dead letters.
func (w *rowWriter) writeBesideLetters(ctx context.Context, one []change) error {
	c := &one[0]
	switch t := c.to.table; {
	case c.outcome == tableRestart && c.from == nil:
		return w.letters.removeOfTable(ctx, w.txn, t)
	case c.outcome == tableRestart:
		w.letters.startReload(t, c.from.Origin != nil && c.from.Origin.Narrowed)
		w.tables.markChanged(t)
		return nil
	case c.Op == events.Read && c.to.stagesReads() && c.refused == nil && w.letters.replaceBy(c):
		w.tables.markChanged(t)
		return w.writeOrBisect(ctx, one)
	}
	blocked, err := w.letters.supersede(ctx, w.txn, c)
	switch {
	case err != nil:
		return err
	case c.refused != nil:
		return w.setAside(ctx, c, c.refused)
	case blocked && c.to.staging != nil && len(w.letters.unreplaced(c)) == 0: // the staging table lacks nothing, and must not
		c.outcome = leftToReload
		w.tables.leaveToReload(c.to.table)
	case blocked:
		return w.setAside(ctx, c, errors.New("an earlier change to the row is a dead letter"))
	}
	return w.writeOrBisect(ctx, one)
}

// writeAroundSuspects sends the suspects of earlier failures alone, so that the next failure names its row.
func (w *rowWriter) writeAroundSuspects(ctx context.Context, changes []change) error {
	if !w.hasSuspects() || slices.ContainsFunc(changes, defersChecks) {
		return w.writeOrBisect(ctx, changes)
	}
	for len(changes) > 0 {
		part := changes[:untilSuspect(w.ladder.policy.Suspects(), changes)]
		send := w.writeOrBisect
		// An earlier part may have made a dead letter, behind which some of these must wait.
		if slices.ContainsFunc(part, func(c change) bool { return w.letters.concern(&c) }) {
			send = w.write
		}
		if err := send(ctx, part); err != nil {
			return err
		}
		changes = changes[len(part):]
	}
	return nil
}

// untilSuspect returns how many of the changes go together: a suspect alone, or those before the first.
func untilSuspect(suspects recovery.Suspects, changes []change) int {
	for i := range changes {
		if suspects.Has(changes[i].from) {
			return max(i, 1)
		}
	}
	return len(changes)
}

// writeOrBisect sends changes together, and applies the ladder's remedy if that fails.
func (w *rowWriter) writeOrBisect(ctx context.Context, changes []change) error {
	w.contests.held.holdFollowers(changes, w.tables)
	// A change of key that is folded into a delete would set off a foreign key's ON DELETE.
	if err := confirmForeignKeys(ctx, w.db, changes, (*change).foldsMove); err != nil {
		return err
	}
	cause := w.attempt(ctx, w.txn, changes, insertAsNew)
	if cause == nil {
		return nil
	}
	if dml.IsCollision(cause) {
		switch again, err := w.contests.sortOut(ctx, changes); {
		case err != nil:
			return err
		case again:
			return w.writeOrBisect(ctx, changes)
		}
	}
	if postgres.Code(cause) == sqlstate.ForeignKeyViolation {
		if err := confirmForeignKeys(ctx, w.db, changes, func(*change) bool { return true }); err != nil {
			return err
		}
	}
	remedy := w.ladder.remedyFor(cause, len(changes))
	if remedy == shrink {
		return failedAt(cause, changes)
	}
	if remedy == bisect {
		return w.bisect(ctx, changes)
	}
	if err := blameTables(ctx, w.db, changes, cause); err != nil {
		return err
	}
	if remedy == refuseRow {
		return w.refuse(ctx, changes, cause)
	}
	return failedAt(cause, changes)
}

func (w *rowWriter) bisect(ctx context.Context, changes []change) error {
	half := len(changes) / 2
	if err := w.write(ctx, changes[:half]); err != nil {
		return err
	}
	return w.write(ctx, changes[half:])
}

// attempt tries the insert strategies, from the one given, until the target accepts one.
// Several goroutines may call it at once, each with its own transaction, for changes that write only their own rows.
func (w *rowWriter) attempt(ctx context.Context, txn *transaction, changes []change, strategy insertStrategy) error {
	try := failedTry{strategy: strategy, changes: len(changes)}
	try.err = txn.try(ctx, func(tx *postgres.Tx) error {
		statements := &statementWriter{
			tx:             tx,
			tables:         w.tables,
			letters:        w.letters,
			bind:           w.bind,
			strategy:       strategy,
			mayCopy:        txn.mayCopy() && !w.copyRefused.Load(),
			ignoreDeletes:  w.ignoreDeletes,
			reloadFallback: w.ladder.reloadFallback,
		}
		err := statements.write(ctx, changes)
		try.sentAsNew = statements.sentAsNew
		return err
	})
	if try.err == nil {
		return nil
	}
	next, ok := w.ladder.nextStrategy(try)
	if !ok {
		return try.err
	}
	if try.sentAsNew {
		w.noteFailedCopy(try.err)
	}
	return w.attempt(ctx, txn, changes, next)
}

func (w *rowWriter) noteFailedCopy(err error) {
	if refusesCopy(err) {
		w.copyRefused.Store(true)
	}
}

// refuse deals with the one change that the target will not take. If the cause can be removed, it tries the change again.
func (w *rowWriter) refuse(ctx context.Context, one []change, cause error) error {
	c := &one[0]
	if err := w.cutover.Refused(ctx, c.to.live.Shape.Name, cause); err != nil {
		return err
	}
	if err := blameUnfilledColumn(c.to.live, cause); err != nil {
		return err
	}
	repaired, err := w.indexes.repair(ctx, w.txn, c, cause)
	switch {
	case err != nil:
		return err
	case repaired:
	case w.tables.actsOnStaleRows(c):
		w.tables.deferActions(c, "a foreign key acted on it where stale rows are in the way")
	case w.mayClashWithStaleRows(c, cause), w.mayMeetUncorrectedRow(c, cause):
		c.outcome = leftToReload
		w.tables.leaveToReload(c.to.table)
	default:
		return w.setAside(ctx, c, refusal.Explain(ctx, w.db, c.to.live, c.image(), cause))
	}
	return w.writeOrBisect(ctx, one)
}

// mayClashWithStaleRows reports whether the live table may have refused a row only because of rows that a reload will correct.
func (w *rowWriter) mayClashWithStaleRows(c *change, cause error) bool {
	code := postgres.Code(cause)
	isSuspect := c.to.table.mayBeStale() || w.tables.diverged
	return isSuspect && goesToLiveTable(c) && (code == sqlstate.UniqueViolation || code == sqlstate.ForeignKeyViolation)
}

// mayMeetUncorrectedRow reports whether a foreign key may have refused a row only because the reconciler has yet to correct the other.
func (w *rowWriter) mayMeetUncorrectedRow(c *change, cause error) bool {
	return c.to.feed == fromMySQL && goesToLiveTable(c) && postgres.Code(cause) == sqlstate.ForeignKeyViolation && w.tables.reconcilesLinked()
}

func goesToLiveTable(c *change) bool {
	return c.outcome != leftToReload && (c.Op != events.Read || !c.to.stagesReads())
}

// setAside makes a dead letter of a change, or returns the error that stops the stream at it.
func (w *rowWriter) setAside(ctx context.Context, c *change, cause error) error {
	if !w.letters.enabled {
		return stopAt(c, cause)
	}
	if err := w.letters.addRow(ctx, w.txn, c, cause); err != nil {
		return err
	}
	w.tables.deferActions(c, "a foreign key acted on it for a change that is a dead letter")
	c.outcome = deadLetter
	return nil
}
