package applier

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/aside"
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
)

// triggerKeeper brings the triggers of a Session's tables in line with target.triggers before those are written.
// "disable" disables them, and "fire" enables those that a stream has disabled. Both suit "silence".
type triggerKeeper struct {
	setting  string
	triggers aside.Triggers
	tables   *tableSet
	buffer   *buffer
	rows     *rowWriter
	log      *slog.Logger
	// aligned has the tables that have been seen to. A trigger that one gains later fails a commit, and the next Session sees to it.
	aligned map[postgres.Name]bool
}

func (k *triggerKeeper) isIdle() bool { return k.setting != "disable" && k.setting != "fire" }

// beforeWriting aligns all tables unless a given one is aligned, since a foreign key's action may reach the others.
func (k *triggerKeeper) beforeWriting(ctx context.Context, source *events.Table) error {
	if k.isIdle() {
		return nil
	}
	if t := k.tables.get(source.TableName); t == nil || k.aligned[t.Target] {
		return nil
	}
	return k.align(ctx)
}

// alignAhead is for when no write is due. It leaves alone the triggers that a running cutover may have just enabled or made.
func (k *triggerKeeper) alignAhead(ctx context.Context) error {
	if k.isIdle() {
		return nil
	}
	if runs, err := k.triggers.Store.Cutover().IsRunning(ctx); runs || err != nil {
		return err
	}
	return k.align(ctx)
}

func (k *triggerKeeper) align(ctx context.Context) error {
	tables := map[postgres.Name]bool{}
	for t := range k.tables.all() {
		tables[t.Target] = true
	}
	due, err := k.findDue(ctx, tables)
	if err == nil && len(due) > 0 {
		err = k.change(ctx, due)
	}
	if err == nil {
		k.aligned = tables
	}
	return err
}

func (k *triggerKeeper) findDue(ctx context.Context, tables map[postgres.Name]bool) ([]aside.Trigger, error) {
	if k.setting == "disable" {
		return aside.OrdinaryOn(ctx, k.triggers.Store.DB, tables)
	}
	recorded, err := k.triggers.Recorded(ctx)
	return slices.DeleteFunc(recorded, func(t aside.Trigger) bool { return !tables[t.Root] }), err
}

func (k *triggerKeeper) change(ctx context.Context, due []aside.Trigger) error {
	if err := k.buffer.await(ctx); err != nil {
		return err
	}
	holdsLocks := k.rows.txn.isOpen()
	if holdsLocks { // ALTER TABLE would wait for them for ever
		k.rows.reset()
	}
	alter, outcome := k.triggers.Disable, "the target's triggers are disabled until the cutover"
	if k.setting == "fire" {
		alter, outcome = k.triggers.Restore, `the target's triggers are enabled again, since target.triggers is "fire"`
	}
	if err := alter(ctx, due); err != nil {
		return err
	}
	k.log.Info(outcome, "count", len(due))
	if holdsLocks {
		return fault.Transient(errors.New("the open commit is made again, since the target's triggers had to be altered"))
	}
	return nil
}
