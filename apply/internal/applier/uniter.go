package applier

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/plan"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqlstate"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/union"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/internal/base/retry"
)

// unionPoll is how often a stream asks whether another has finished with a merged table.
const unionPoll = 100 * time.Millisecond

// mergedTable is what the stream knows of a merged table's definition.
type mergedTable struct {
	name  postgres.Name
	union store.Union
	// holds has those of the stream's shards, by the IDs of their records. No other stream changes them.
	holds map[string]store.Hold
}

// hold returns a shard's hold, unless it has none on the table that now has the name.
func (m *mergedTable) hold(id string) (store.Hold, bool) {
	h, found := m.holds[id]
	if !found || h.Since < m.union.Created {
		return store.Hold{}, false
	}
	return h, true
}

// uniter keeps merged tables equal to the union of the definitions that their shards hold, in turns with other streams.
//
// One short transaction stores the new holds together with the DDL that they call for, if the record is as it was read.
// That DDL then runs, and nothing else touches the record until it has ended. Whoever finds it abandoned takes it over.
// Nobody waits while holding a lock in the target, and nobody waits for more than one table, so there is no deadlock.
type uniter struct {
	db       *postgres.DB
	unions   store.Unions
	claim    *store.Claim
	proposer *proposer
	// runner is copied for each change, with another place for its progress.
	runner stepRunner
	builds indexBuilds
	// holdsLocks reports whether the stream has a transaction open, which DDL on its tables would wait for.
	holdsLocks func() bool
	log        *slog.Logger
}

var errBetweenCommits = fault.Transient(errors.New("a merged table has to change, which it can only between two commits"))

// update stores edits of holds, and returns once the table fits them.
func (u *uniter) update(ctx context.Context, m *mergedTable, edits []holdEdit) (p proposal, err error) {
	var replaced bool
	for {
		if err := u.awaitChange(ctx, m); err != nil {
			return p, err
		}
		p, err = u.proposer.propose(ctx, m, edits)
		if err == nil && p.isChange {
			err = u.save(ctx, m, p)
		}
		switch {
		case errors.Is(err, store.ErrOutdated):
			continue
		case err != nil && u.isOutdated(ctx, m): // the table may have been read in the middle of another stream's change
			continue
		case err != nil:
			return p, err
		}
		replaced, edits = replaced || p.replaced, nil
		if m.union.Change == nil {
			p.replaced = replaced
			return p, nil
		}
	}
}

func (u *uniter) isOutdated(ctx context.Context, m *mergedTable) bool {
	now, err := u.unions.Read(ctx, m.name, m.union)
	return err == nil && now.Revision != m.union.Revision
}

func (u *uniter) save(ctx context.Context, m *mergedTable, p proposal) error {
	putsOff := p.union.Change != nil && p.shape != nil && u.holdsLocks()
	if putsOff { // the next start finds the holds, and makes the change
		p.union.Change, p.replacesRows = nil, false
	}
	err := u.replace(ctx, m, p.union, func(tx *postgres.Tx) error {
		// Where rows are copied step by step, what other streams wrote meanwhile would be lost. At their next start they wait.
		if p.replacesRows && !u.db.Dialect.TransactionalDDL {
			if err := tx.Queue(ctx, u.unions.InterruptOthers(m.name)); err != nil {
				return err
			}
			if reordersKey(p.union.Applied, p.union.Change.To) { // their plans go through the table by the old key
				u.unions.RequireNoPlans(tx, m.name)
			}
		}
		return u.unions.SaveHolds(ctx, tx, m.name, p.holds)
	})
	if err != nil {
		return err
	}
	for id, h := range p.holds {
		m.holds[id] = h
		if len(h.Variants) == 0 {
			delete(m.holds, id)
		}
	}
	if putsOff {
		return errBetweenCommits
	}
	return nil
}

// reordersKey reports whether a column of the key becomes text or citext, or stops being so.
func reordersKey(from, to *union.Definition) bool {
	return slices.ContainsFunc(from.Key, func(name string) bool {
		now := to.Column(name)
		if now == nil {
			return false
		}
		was, is := from.Column(name).StoredType().Kind, now.StoredType().Kind
		return is.IsText() != was.IsText() || is.IsAnyText() != was.IsAnyText()
	})
}

// replace commits the next revision of a table's record, and with it what rest does.
func (u *uniter) replace(ctx context.Context, m *mergedTable, next store.Union, rest work) error {
	err := u.db.Transact(ctx, func(tx *postgres.Tx) error {
		u.unions.Replace(tx, m.name, next)
		if err := rest(tx); err != nil {
			return err
		}
		u.claim.Fence(tx, 0)
		return nil
	})
	if err == nil {
		next.Revision++
		m.union = next
	}
	return err
}

// awaitChange reads a table's record, and returns once no change is under way. It runs the stream's own, and any that was abandoned.
func (u *uniter) awaitChange(ctx context.Context, m *mergedTable) (err error) {
	for waited := false; ; {
		m.union, err = u.unions.Read(ctx, m.name, m.union)
		if err != nil || m.union.Change == nil {
			return err
		}
		if m.union.Change.By == u.claim.Holder() {
			err = u.runChange(ctx, m)
		} else {
			waited, err = u.awaitOther(ctx, m, waited)
		}
		if ignoreOutdated(err) != nil {
			return err
		}
	}
}

func ignoreOutdated(err error) error {
	if errors.Is(err, store.ErrOutdated) {
		return nil
	}
	return err
}

// awaitOther waits a little for another stream's change, or takes it over if that stream's claim has ended.
func (u *uniter) awaitOther(ctx context.Context, m *mergedTable, waited bool) (bool, error) {
	if u.holdsLocks() {
		return waited, errBetweenCommits
	}
	change := *m.union.Change
	live, err := u.unions.IsLive(ctx, change.By)
	switch {
	case err != nil:
		return waited, err
	case live:
		if !waited {
			u.log.Info("waiting for another stream, which is changing a merged table", "table", m.name.String(), "stream", change.By.Stream)
		}
		return true, pause(ctx, unionPoll)
	}
	next := m.union
	change.By, next.Change = u.claim.Holder(), &change
	if u.db.Dialect.TransactionalDDL { // nothing of it has been done, so it is planned anew for the table as it is now
		next.Change = nil
	}
	return waited, u.replace(ctx, m, next, queue(ctx))
}

func pause(ctx context.Context, d time.Duration) error {
	if err := retry.Sleep(ctx, d); err != nil {
		return fault.Transient(err)
	}
	return nil
}

func (u *uniter) runChange(ctx context.Context, m *mergedTable) error {
	if err := u.awaitBuilder(ctx, m); err != nil {
		return err
	}
	var err error
	if u.db.Dialect.TransactionalDDL {
		err = u.runAtOnce(ctx, m)
	} else {
		err = u.runStepByStep(ctx, m)
	}
	if err != nil {
		return fmt.Errorf("change merged table %s: %w", m.name, err)
	}
	return nil
}

// awaitBuilder returns once no index of the table is being built. Another stream gives way when it sees the change.
func (u *uniter) awaitBuilder(ctx context.Context, m *mergedTable) error {
	u.builds.cancel(m.name.String())
	for {
		builder, err := liveBuilder(ctx, u.unions, m.name, u.claim.Holder())
		if err != nil || !builder.isLive {
			return err
		}
		if err := pause(ctx, unionPoll); err != nil {
			return err
		}
	}
}

// runAtOnce does not wait for the table's lock for good. A stream whose transaction has
// the table may need another connection to go on, and that would be in the queue behind this one.
func (u *uniter) runAtOnce(ctx context.Context, m *mergedTable) error {
	const firstWait, longestWait = 2 * time.Second, 32 * time.Second // autovacuum gives way after one second
	for wait := firstWait; ; wait = min(2*wait, longestWait) {
		err := u.db.Transact(ctx, func(tx *postgres.Tx) error { return u.queueChange(ctx, tx, m, wait) })
		if err == nil {
			m.union = m.union.Ended()
			m.union.Revision++
			return nil
		}
		if postgres.Code(err) != sqlstate.LockNotAvailable {
			return failedSteps(err, m.union.Change.Steps...)
		}
		u.log.Info("waiting for the lock of a merged table, to change it", "table", m.name.String())
	}
}

func (u *uniter) queueChange(ctx context.Context, tx *postgres.Tx, m *mergedTable, wait time.Duration) error {
	if m.union.Applied != nil {
		tx.Control(fmt.Sprintf("SET LOCAL lock_timeout = %d", wait.Milliseconds()))
		if err := tx.Queue(ctx, plan.Lock(m.name)); err != nil {
			return err
		}
	}
	for _, step := range m.union.Change.Steps {
		if err := tx.Step(ctx, plan.Whole(step)); err != nil {
			return err
		}
	}
	u.unions.Replace(tx, m.name, m.union.Ended())
	u.claim.Fence(tx, 0)
	return nil
}

func (u *uniter) runStepByStep(ctx context.Context, m *mergedTable) error {
	at, err := u.unions.Progress(ctx, m.name)
	if err != nil {
		return err
	}
	runner := u.runner
	runner.storeProgress = func(_ context.Context, tx *postgres.Tx, p store.Progress) error {
		u.unions.SaveProgress(tx, m.name, m.union.Revision, p)
		return nil
	}
	if err := runner.execute(ctx, m.union.Change.Steps, at); err != nil {
		return err
	}
	return u.replace(ctx, m, m.union.Ended(), queue(ctx))
}
