package applier

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/dml"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/plan"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/refusal"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
)

const (
	// stepTime is about how long the stream waits for one step.
	stepTime = 100 * time.Millisecond
	// The most rows are few enough that a step which finds them all wrong is still short.
	fewStepRows, mostStepRows = 1000, 20_000
	// maxPasses keeps a stream that disturbs every pass from putting off the end for ever.
	maxPasses = 3
)

// reconciler corrects large tables from their staging tables, a range of keys in each of its turns.
//
// Once a reload's last row has come, the staging table equals MySQL's table, and the stream goes on writing to both.
// So a range can be corrected between any two commits, and then stays right. A pass first removes rows in all ranges,
// which frees the unique values, and then adds and updates. If a change may have left a wrong row
// behind the cursor, there is another pass: see [tableSet.disturb].
type reconciler struct {
	db      *postgres.DB
	records store.Tables
	ddl     store.DDL
	claim   *store.Claim
	planner *plan.Planner
	tables  *tableSet
	copies  *copyTracker
	arbiter *arbiter
	keys    *keyTables
	locate  func(context.Context, *table) (*catalog.Table, error)
	// commit is the Session's. It stores the changed records and runs the queued steps.
	commit func(context.Context) error
	log    *slog.Logger

	// rows is the size of the next range of the table at hand, and mostRows its bound.
	atHand         *store.Reconciliation
	rows, mostRows int
	// requestedReload means that a reconciliation has been given up for a new reload.
	requestedReload bool
	// wait is the pause after a step that has met a key which another shard may yet give up.
	wait time.Duration
	// hurries means that the Session waits for the corrections to end, so that no reload goes on.
	hurries bool
}

// tablePair is a table and its staging table.
type tablePair struct {
	live    *dml.Table
	staging *catalog.Table
}

// step is the reconciler's turnFunc.
func (r *reconciler) step(ctx context.Context) (more bool, afterwards func() error, err error) {
	t := r.tables.nextToReconcile()
	if t == nil {
		return false, nil, nil
	}
	staging := t.stagingName()
	if err := r.advance(ctx, t); err != nil {
		return false, nil, fmt.Errorf("correct %s at the end of its reload: %w", t.Target, err)
	}
	if wait := r.wait; wait > 0 {
		r.wait = 0
		return true, func() error { return pause(ctx, wait) }, nil
	}
	if t.Reconciling != nil {
		return true, nil, nil
	}
	// Dropping a large table takes long. If we do not get to it, the next owner drops it as abandoned.
	return true, func() error { return r.ddl.Run(ctx, plan.Drop(staging).SQL) }, nil
}

// finish takes the Session's turn once the queue is empty.
func (r *reconciler) finish(ctx context.Context, turns *turns) error {
	if err := turns.take(ctx); err != nil {
		return err
	}
	r.hurries = true
	err := turns.await(ctx)
	r.hurries = false
	return err
}

func (r *reconciler) advance(ctx context.Context, t *table) error {
	pair, err := r.read(ctx, t)
	if err != nil {
		return err
	}
	if pair == nil {
		return r.giveUp(ctx, t, "it was dropped or retyped in the target during a reload")
	}
	at := t.Reconciling
	if r.atHand != at {
		r.atHand, r.rows, r.mostRows = at, fewStepRows, cmp.Or(r.db.Dialect.ChunkRows, mostStepRows)
	}
	at.KeepsRows = at.KeepsRows || r.copies.keepsOtherRows(t)
	if at.Pass >= maxPasses || !plan.CanReconcileInRanges(pair.live, pair.staging) {
		return r.correctAtOnce(ctx, t, pair)
	}
	if !at.Adding && at.After == nil { // nothing is behind the cursor
		at.Disturbed, at.Adding = false, at.KeepsRows
	}
	began := time.Now()
	passEnded, err := r.correctRange(ctx, t, pair)
	refused := postgres.Classify(err).BlamesRow()
	switch {
	case exceedsLimit(err) && r.rows > 1:
		r.rows /= 2
		r.mostRows = r.rows
	case dml.IsCollision(err):
		return r.arbitrate(ctx, t, pair, at.After)
	case (refused || passEnded) && at.Disturbed:
		at.StartOver()
	case refused && t.Stale:
		return r.giveUp(ctx, t, "it changed unseen after its rows were read")
	case refused: // as when a row refers to one in a later range
		return r.correctAtOnce(ctx, t, pair)
	case err != nil:
		return err
	case passEnded:
		return r.end(ctx, t, pair)
	case time.Since(began) < stepTime/2:
		r.rows = min(2*r.rows, r.mostRows)
	case time.Since(began) > stepTime && r.rows > fewStepRows:
		r.rows /= 2
	}
	return nil
}

// read returns a table and its staging table, or nil if the one can no longer be corrected from the other.
func (r *reconciler) read(ctx context.Context, t *table) (*tablePair, error) {
	if t.pair != nil {
		return t.pair, nil
	}
	shape, err := r.locate(ctx, t)
	if err != nil || shape == nil {
		return nil, err
	}
	staging, err := catalog.Read(ctx, r.db, t.stagingName())
	if err != nil || staging == nil || isRetyped(shape, staging) {
		return nil, err
	}
	live, err := dml.New(r.planner.Mapper, t.Source, shape)
	if err != nil {
		return nil, err
	}
	if err := r.keys.provide(ctx, t, shape); err != nil {
		return nil, err
	}
	t.pair = &tablePair{live: live.Within(scopeOf(r.planner.Mapper, t, shape)), staging: staging}
	return t.pair, nil
}

// corrections returns the steps of a pass's two halves. Those of one half walk the same keys.
func (r *reconciler) corrections(t *table, pair *tablePair) (removing, adding []store.Step) {
	removal, addition := r.planner.Reloads().Corrections(pair.live, pair.staging)
	return append([]store.Step{removal}, plan.PruneKeys(pair.live.Scope)...), append(plan.EnterKeys(&r.db.Dialect, pair.live, pair.staging, t.Shard), addition)
}

// correctRange commits the correction of the next range together with the cursor.
func (r *reconciler) correctRange(ctx context.Context, t *table, pair *tablePair) (passEnded bool, err error) {
	at := t.Reconciling
	steps, adding := r.corrections(t, pair)
	if at.Adding {
		steps = adding
	}
	next, record := *at, *t.Table
	record.Reconciling = &next
	err = r.db.Transact(ctx, func(tx *postgres.Tx) error {
		for _, setting := range r.db.Dialect.LookupSettings() {
			tx.Control(setting)
		}
		chunk, err := nextChunk(ctx, tx, steps[0], at.After, r.rows)
		if err != nil {
			return err
		}
		for _, step := range steps {
			chunk.Step = step
			if err := tx.WriteAs(ctx, pair.live.Shape.Layout, chunk.Statement()); err != nil {
				return err
			}
		}
		// The last range is stored as still to do, until the end is.
		passEnded = at.Adding && chunk.Last == nil
		next = *at
		if !passEnded {
			next.After, next.Adding = chunk.Last, at.Adding || chunk.Last == nil
		}
		r.claim.Fence(tx, 0)
		return tx.Queue(ctx, r.records.Save(map[string]*store.Table{t.ID: &record})...)
	})
	if err != nil {
		return false, err
	}
	*at = next
	return passEnded, nil
}

// correctAtOnce corrects the whole table within one turn, and in one transaction if the engine allows that.
func (r *reconciler) correctAtOnce(ctx context.Context, t *table, pair *tablePair) error {
	r.log.Warn("the stream waits while a reloaded table is corrected, which could not be done in steps", "table", t.Source.String())
	removing, adding := r.corrections(t, pair)
	removing = slices.Concat(r.planner.Marks().MarkSurplus(pair.live, pair.staging, t.Unknown), removing)
	if t.Reconciling.KeepsRows {
		removing = nil
	}
	err := r.runWhole(ctx, removing, adding)
	if err == nil {
		return r.end(ctx, t, pair)
	}
	if dml.IsCollision(err) {
		return r.arbitrate(ctx, t, pair, nil)
	}
	if !postgres.Classify(err).BlamesRow() {
		return err
	}
	// Going on from here would stop every start before a row's correction in MySQL could arrive.
	if err := r.giveUp(ctx, t, "the target refused one of its rows"); err != nil {
		return err
	}
	return fmt.Errorf("the target refused a row: %w; remove the cause there or correct the row in MySQL, "+
		"and start again, which reloads the table", refusal.Explain(ctx, r.db, pair.live, nil, err))
}

func (r *reconciler) runWhole(ctx context.Context, removing, adding []store.Step) error {
	fenced := fence(r.claim, 0)
	if r.db.Dialect.ChunkRows > 0 {
		endChunk := func(tx *postgres.Tx, _ store.Progress) error { return fenced(tx) }
		for _, step := range removing {
			if err := walk(ctx, r.db, step, store.Progress{}, endChunk); err != nil {
				return err
			}
		}
		// A key is entered in the transaction that adds its row, or another stream could take it in between.
		return walkTogether(ctx, r.db, adding, store.Progress{}, endChunk)
	}
	return r.db.Transact(ctx, func(tx *postgres.Tx) error {
		for _, step := range slices.Concat(removing, adding) {
			if err := tx.Step(ctx, plan.Whole(step)); err != nil {
				return err
			}
		}
		return fenced(tx)
	})
}

func (r *reconciler) end(ctx context.Context, t *table, pair *tablePair) error {
	r.copies.settle(t, pair.live, t.Reconciling.KeepsRows)
	if err := r.commit(ctx); err != nil {
		return err
	}
	r.log.Info("a reloaded table has been corrected", "table", t.Source.String())
	return nil
}

func (r *reconciler) giveUp(ctx context.Context, t *table, reason string) error {
	// Rows may have been removed for their unique values. Then the new reload cannot be done without.
	lacksRows := true
	if t.pair != nil {
		_, lacksRows = t.pair.live.UniqueColumns()
	}
	t.Incomplete = t.Incomplete || lacksRows
	t.forgetStaging()
	r.tables.requestReload(t, reason)
	r.requestedReload = true
	return r.commit(ctx)
}
