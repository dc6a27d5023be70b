package applier

import (
	"context"
	"errors"
	"log/slog"
	"maps"

	"github.com/replicant-cdc/replicant/apply/internal/aside"
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/internal/core/state"
)

// keyKeeper decides when the foreign keys of the user's tables are set aside, and when they are restored.
type keyKeeper struct {
	keys     aside.Keys
	restorer *aside.Restorer
	tables   *tableSet
	log      *slog.Logger
	// cleared has the tables that are known to have no keys, to them or from them.
	cleared map[postgres.Name]bool
}

func newKeyKeeper(ctx context.Context, c Config, claim *store.Claim, tables *tableSet) (*keyKeeper, error) {
	keys := aside.Keys{Store: c.Store, Claim: claim}
	restorer, err := aside.NewRestorer(ctx, keys, c.Logger)
	return &keyKeeper{keys: keys, restorer: restorer, tables: tables, log: c.Logger, cleared: map[postgres.Name]bool{}}, err
}

// setAside clears a table whose first copy starts, and all others that may be waiting for theirs.
func (k *keyKeeper) setAside(ctx context.Context, first *table, rows *rowWriter) error {
	if k.cleared[first.Target] {
		return nil
	}
	k.restorer.Stop()
	tables := map[postgres.Name]bool{first.Target: true}
	for t := range k.tables.all() {
		// A first copy into a table that the stream has written follows a reset, after which all are copied.
		if t.Phase == store.Seen || first.Phase != store.Seen && !t.Made {
			tables[t.Target] = true
		}
	}
	keys, err := aside.Around(ctx, k.keys.Store.DB, tables)
	if err != nil {
		return err
	}
	maps.Copy(k.cleared, tables)
	k.restorer.Expect() // another stream may have set some aside
	if len(keys) == 0 {
		return nil
	}
	holdsLocks := rows.txn.isOpen()
	if holdsLocks { // the drop would wait for them for ever
		rows.reset()
	}
	if err := k.keys.SetAside(ctx, keys); err != nil {
		return err
	}
	k.log.Info("foreign keys are set aside until the copy ends", "count", len(keys))
	if holdsLocks {
		return fault.Transient(errors.New("the open commit is made again, since foreign keys had to be set aside for a copy"))
	}
	changed := map[postgres.Name]bool{}
	for _, key := range keys {
		changed[key.Roots[0]], changed[key.Roots[1]] = true, true
	}
	k.unbind(changed)
	return nil
}

func (k *keyKeeper) unbind(changed map[postgres.Name]bool) {
	if len(changed) == 0 {
		return
	}
	for t := range k.tables.all() {
		if changed[t.Target] {
			t.unbind()
		}
	}
}

// restore does some of the restoring. It is called between commits, and not inside a transaction of the source.
func (k *keyKeeper) restore(ctx context.Context) error {
	if k.restorer.IsDue() {
		if err := k.start(ctx); err != nil {
			return err
		}
	}
	changed, err := k.restorer.Advance(ctx, false)
	k.unbind(changed)
	return err
}

// finish restores all that can be, and waits for that.
func (k *keyKeeper) finish(ctx context.Context) error {
	k.restorer.Stop() // a round that began earlier may have seen rows that have been mended since
	if k.restorer.Owes() {
		if err := k.start(ctx); err != nil {
			return err
		}
	}
	for !k.restorer.IsIdle() {
		changed, err := k.restorer.Advance(ctx, true)
		k.unbind(changed)
		if err != nil {
			return err
		}
	}
	return nil
}

// start begins a round if it is time to.
func (k *keyKeeper) start(ctx context.Context) error {
	if settled, err := k.isSettled(ctx); err != nil || !settled {
		return err
	}
	tables := map[postgres.Name]bool{}
	for t := range k.tables.all() {
		tables[t.Target] = true
	}
	clear(k.cleared)
	k.restorer.Start(tables)
	return nil
}

// isSettled reports whether the tables together hold a state that MySQL had, so that keys may be restored.
// Only the source's checkpoint tells of the copies that have yet to start, and of rows that are ahead of the stream.
func (k *keyKeeper) isSettled(ctx context.Context) (bool, error) {
	if k.tables.diverged {
		return false, nil
	}
	for t := range k.tables.all() {
		if t.Phase == store.Copying || t.Staging != "" {
			return false, nil
		}
	}
	checkpoint, err := k.keys.Store.Checkpoints().Load(ctx)
	for _, c := range state.CopiesIn(checkpoint) {
		if c != nil && (c.Phase == state.Waiting || c.Phase == state.Copying || c.Inexact) {
			return false, nil
		}
	}
	return err == nil, err
}

// forgetting returns the steps by which a table's keys on some columns are never restored.
func (k *keyKeeper) forgetting(ctx context.Context, child postgres.Name, columns []string) (steps []store.Step, err error) {
	keys, err := k.keys.Recorded(ctx)
	for _, key := range keys {
		if key.Roots[0] == child && catalog.SameColumns(key.Child.Columns, columns) {
			steps = append(steps, store.Step{SQL: k.keys.Store.ForeignKeys().Forget(key.ForeignKey)})
		}
	}
	return steps, err
}
