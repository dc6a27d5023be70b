package applier

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/applier/recovery"
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/plan"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/offsets"
)

// Session applies a stream from MySQL for as long as one claim lasts. It hands each change
// to the part that deals with it, and commits their work together. After an error it can only be closed.
type Session struct {
	store         store.Store
	claim         *store.Claim
	policy        *recovery.Policy
	writers       int
	ignoreDeletes bool
	// midTransaction means that the last batch has ended inside a transaction of the source.
	midTransaction bool

	tables      *tableSet
	binder      *binder
	provisioner *provisioner
	shards      *shardKeeper
	labeller    *labeller
	holds       *holdKeeper

	converter *converter
	buffer    *buffer
	rows      *rowWriter
	parallel  *parallelWriter
	letters   *deadLetters
	applyLog  *applyLog

	schema   *schemaFollower
	remover  *remover
	copies   *copyTracker
	keys     *keyKeeper
	triggers *triggerKeeper
	steps    *stepQueue
	runner   *stepRunner
	indexer  *indexer
	indexing *indexScheduler

	// The Session has its turn from a commit's first batch to its end. In between, the reconciler uses the parts above.
	turns         *turns
	reconciler    *reconciler
	onReconciling func([]events.TableName)
}

func (s *Session) isParallel() bool { return s.writers > 1 }

// Traits bounds a commit by the settings or the engine's limits. Parallel mode holds a round in memory, and so is always bounded.
func (s *Session) Traits() events.Traits {
	if s.isParallel() {
		limits := s.parallel.limits()
		return events.Traits{Mirror: true, Removals: true, MaxChanges: limits.Changes, MaxSize: limits.Size, Spread: s.writers}
	}
	limits := s.policy.Limits()
	return events.Traits{Mirror: true, Removals: true, MaxChanges: limits.Changes, MaxSize: limits.Size}
}

// Write adds a batch to the open commit. In parallel mode it may first commit the batches before, with their checkpoint.
func (s *Session) Write(ctx context.Context, batch *events.Batch) error {
	if err := s.takeTurn(ctx, batch); err != nil {
		return err
	}
	s.binder.setServerZone(batch.Zone)
	batch, err := s.labeller.label(ctx, batch)
	if err != nil {
		return err
	}
	batch, err = s.withoutRefreshes(ctx, batch)
	if err != nil {
		return err
	}
	if s.isParallel() {
		if err := s.joinRound(ctx, batch); err != nil {
			return err
		}
	}
	s.midTransaction = batch.Partial
	s.buffer.reserve(batch)
	if err := s.dispatch(ctx, batch.Changes); err != nil {
		return err
	}
	// A commit that the engine or a round bounds is sent in one go, so that its transaction never waits for the source.
	if s.store.DB.Dialect.MaxChanges > 0 || s.isParallel() {
		return nil
	}
	return s.buffer.sendEarly(ctx, batch.Size)
}

// takeTurn lets a table's correction end before its next reload starts, which may only refresh the rows that the table has.
// That is rare, since the source puts such a reload off.
func (s *Session) takeTurn(ctx context.Context, batch *events.Batch) error {
	startsCommit := !s.turns.held
	if err := s.turns.take(ctx); err != nil || !startsCommit || len(batch.Changes) == 0 {
		return err
	}
	if c := &batch.Changes[0]; c.Op == events.ReloadStart && slices.Contains(s.tables.namesToReconcile(), c.Table.TableName) {
		return s.reconciler.finish(ctx, s.turns)
	}
	return nil
}

func (s *Session) withoutRefreshes(ctx context.Context, batch *events.Batch) (*events.Batch, error) {
	if !hasRefreshes(batch) {
		return batch, nil
	}
	if err := s.buffer.await(ctx); err != nil {
		return nil, err
	}
	b, err := s.provisioner.bind(ctx, batch.Changes[0].Table)
	if err != nil {
		return nil, err
	}
	return resolveRefreshes(ctx, s.rows.txn, s.buffer.pending, b, batch)
}

// joinRound adds a batch to the round, and first commits the round if that is full.
func (s *Session) joinRound(ctx context.Context, batch *events.Batch) error {
	for {
		if admitted, err := s.parallel.admit(ctx, batch); admitted || err != nil {
			return err
		}
		if err := s.commit(ctx, s.parallel.round.checkpoint); err != nil {
			return err
		}
	}
}

// dispatch hands each change to its part.
func (s *Session) dispatch(ctx context.Context, changes []events.Change) error {
	var discovered []*events.Table
	for len(changes) > 0 {
		c, n := &changes[0], 1
		if s.buffer.isSending() && s.needsTransaction(c) {
			if err := s.buffer.await(ctx); err != nil {
				return err
			}
		}
		var err error
		switch c.Op {
		case events.Read, events.Insert, events.Update, events.Delete:
			for n < len(changes) && isRow(&changes[n]) && changes[n].Table == c.Table {
				n++
			}
			err = s.addRows(ctx, changes[:n])
		case events.Define:
			if !isDiscovery(c) {
				err = s.follow(ctx, c)
				break
			}
			for _, tc := range c.Schema.Tables {
				discovered = append(discovered, tc.After)
			}
		case events.Truncate:
			s.keys.restorer.Stop()
			err = s.triggers.beforeWriting(ctx, c.Table)
			if err == nil {
				err = s.copies.truncate(ctx, c)
			}
		case events.CopyStart, events.ReloadStart:
			err = s.startCopy(ctx, c)
		case events.CopyEnd:
			s.copies.markEnded(c.Table)
		case events.ReloadCancel:
			s.copies.cancelReload(c.Table)
		case events.Stale:
			s.copies.markStale(c.Table)
		default:
		}
		if err != nil {
			return err
		}
		changes = changes[n:]
	}
	if err := s.schema.discover(ctx, discovered); err != nil || len(discovered) == 0 {
		return err
	}
	return s.triggers.alignAhead(ctx)
}

func (s *Session) startCopy(ctx context.Context, c *events.Change) error {
	start := s.copies.startCopy
	if c.Op == events.ReloadStart {
		start = s.copies.startReload
	}
	if err := start(ctx, c); err != nil {
		return err
	}
	if err := s.triggers.beforeWriting(ctx, c.Table); err != nil {
		return err
	}
	if t := s.tables.get(c.Table.TableName); t.isShard() && t.ForeignRows && s.copies.existingRows.replaces() {
		return s.holds.clearOthersColumns(ctx, s.rows.txn, t)
	}
	return nil
}

func (s *Session) follow(ctx context.Context, c *events.Change) error {
	s.keys.restorer.Stop()
	if err := s.schema.follow(ctx, c); err != nil {
		return err
	}
	for _, tc := range c.Schema.Tables {
		if tc.After == nil {
			continue
		}
		if err := s.triggers.beforeWriting(ctx, tc.After); err != nil {
			return err
		}
	}
	return s.remover.follow(ctx, c.Schema.Tables, deletedAt(c))
}

// needsTransaction reports whether a change must wait for the background send before it is taken.
func (s *Session) needsTransaction(c *events.Change) bool {
	switch c.Op {
	case events.Begin, events.End:
		return false
	case events.Read, events.Insert, events.Update, events.Delete:
		t := s.tables.get(c.Table.TableName)
		return t == nil || !t.isBoundTo(c.Table) || t.Phase == store.Seen
	default:
		return true
	}
}

// addRows takes row changes of one table.
func (s *Session) addRows(ctx context.Context, rows []events.Change) error {
	b, err := s.provisioner.bind(ctx, rows[0].Table)
	if err != nil {
		return err
	}
	if err := s.triggers.beforeWriting(ctx, rows[0].Table); err != nil {
		return err
	}
	if t := b.table; t.Phase == store.Seen {
		t.Phase = store.Live
		s.tables.markChanged(t)
	}
	if b.linked && !s.ignoreDeletes && !b.live.Marks() {
		if err := undoUncheckedDeletes(ctx, s.store.DB, s.tables, b, rows); err != nil {
			return err
		}
	}
	return s.buffer.add(b, rows)
}

// Commit makes what was written durable, with the checkpoint entries that changed.
func (s *Session) Commit(ctx context.Context, changed offsets.Checkpoint) error {
	if err := s.turns.take(ctx); err != nil {
		return err
	}
	if err := s.commit(ctx, changed); err != nil {
		return err
	}
	if err := s.followFeeds(ctx); err != nil {
		return err
	}
	if !s.midTransaction {
		if err := s.keys.restore(ctx); err != nil {
			return err
		}
	}
	s.passTurn()
	return nil
}

func (s *Session) passTurn() { s.turns.pass(s.tables.nextToReconcile() != nil) }

func (s *Session) commit(ctx context.Context, changed offsets.Checkpoint) error {
	if err := s.indexer.err(); err != nil {
		return err
	}
	changes, err := s.buffer.take(ctx)
	if err != nil {
		return err
	}
	serial := changes
	if s.isParallel() {
		changes, serial, err = s.parallel.commitShares(ctx, changes)
		if err != nil {
			return err
		}
	}
	err = s.commitTransaction(ctx, serial, changed)
	if s.rows.ladder.tooLarge(err) {
		s.rows.resetToFallback()
		forgetHolding(serial)
		err = s.commitTransaction(ctx, serial, changed)
	}
	if err != nil {
		return err
	}
	if err := s.applyLog.commit(changes); err != nil {
		return err
	}
	if !s.steps.isAtomic(&s.store.DB.Dialect) {
		if err := s.runner.run(ctx, s.steps.steps, store.Progress{}); err != nil {
			return err
		}
	}
	stored := s.tables.committed()
	for _, t := range stored {
		s.indexing.note(t)
	}
	s.onReconciling(s.tables.namesToReconcile())
	s.letters.removals = nil
	s.steps.reset()
	s.rows.reset()
	if err := s.holds.settle(ctx, stored); err != nil {
		return err
	}
	s.indexing.release(false)
	return nil
}

// commitTransaction commits together the rows, the steps or their plan, the tables' records, the reload request and the checkpoint.
func (s *Session) commitTransaction(ctx context.Context, changes []change, changed offsets.Checkpoint) error {
	if err := s.rows.write(ctx, changes); err != nil {
		return err
	}
	held, err := s.rows.contests.writeHeld(ctx, s.midTransaction, changed)
	if err != nil {
		return err
	}
	if err := s.copies.finishEnded(ctx, s.rows.txn); err != nil {
		return err
	}
	var steps []store.Step
	var savePlan []postgres.Statement
	if s.steps.isAtomic(&s.store.DB.Dialect) {
		steps = s.steps.steps
	} else {
		savePlan = append(savePlan, s.store.Plans().Save(s.steps.steps))
	}
	statements := slices.Concat(
		savePlan,
		s.letters.removals,
		s.store.Tables().Save(s.tables.changedRecords()),
		s.store.Checkpoints().Save(s.tables.reloadRequest()),
		s.store.Checkpoints().Save(changed),
	)
	err = s.rows.txn.commit(ctx, func(tx *postgres.Tx) error {
		for _, step := range steps {
			if err := tx.Step(ctx, plan.Whole(step)); err != nil {
				return err
			}
		}
		if err := tx.Queue(ctx, statements...); err != nil {
			return err
		}
		s.claim.Fence(tx, 0)
		return nil
	})
	if err != nil && !s.steps.isEmpty() {
		return failedSteps(err, s.steps.steps...)
	}
	if err != nil {
		return failedCommit(err, changes)
	}
	return s.applyLog.record(held)
}

// Finish waits until the reloaded tables are corrected, the secondary indexes are built, and the foreign keys are restored.
func (s *Session) Finish(ctx context.Context) error {
	if err := s.reconciler.finish(ctx, s.turns); err != nil {
		return err
	}
	if s.reconciler.requestedReload { // the source may have ended without seeing that
		requests, err := s.store.Checkpoints().Requests(ctx)
		if err != nil || len(requests) > 0 {
			return cmp.Or(err, fault.Transient(errors.New("a reloaded table could not be corrected, and is reloaded again")))
		}
	}
	for t := range s.tables.all() {
		if t.Phase == store.Seen { // no first copy has come, so none will
			s.indexer.schedule(t)
		}
	}
	s.indexing.release(true)
	if err := s.indexer.wait(ctx); err != nil {
		return err
	}
	if err := s.finishKeys(ctx); err != nil {
		return err
	}
	return s.claim.Check(ctx)
}

func (s *Session) finishKeys(ctx context.Context) error {
	if err := s.turns.take(ctx); err != nil {
		return err
	}
	defer s.passTurn()
	return s.keys.finish(ctx)
}

// Check returns a transient error if the claim has ended, or the target has lost the session's last commit.
func (s *Session) Check(ctx context.Context) error { return s.claim.Check(ctx) }

// Close discards what is not committed and gives up the claim.
func (s *Session) Close() {
	s.turns.stop()
	s.buffer.abort()
	s.rows.reset()
	s.keys.restorer.Stop()
	s.indexer.stop()
	s.applyLog.close()
	s.claim.Release()
	s.converter.logTotals()
}
