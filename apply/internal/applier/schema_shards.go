package applier

import (
	"context"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/plan"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/events"
)

// followShard plans the change of a table that is a shard before it, after it, or both.
func (f *schemaFollower) followShard(ctx context.Context, d *draft, t *table, tc events.TableChange) error {
	from, to := tc.Before.TableName, tc.After.TableName
	if merge := f.planner.MergeOf(to); !t.isShard() || merge == nil || merge.Into != t.Target {
		return f.transplant(ctx, d, t, tc.After)
	}
	shape, err := f.provisioner.locate(ctx, t)
	if err != nil {
		return err
	}
	if from != to {
		if err := f.renameShard(ctx, d, t, to); err != nil {
			return err
		}
	}
	if err := f.shards.merged.alter(ctx, d, t, plan.Alteration{TableChange: tc, Shape: shape}); err != nil || from == to {
		return err
	}
	f.tables.rename(t, from)
	return f.shards.checkLabel(t, t.Shard)
}

// renameShard gives a shard's rows the label of its new name.
func (f *schemaFollower) renameShard(ctx context.Context, d *draft, t *table, to events.TableName) error {
	if err := f.planner.CheckMerge(to); err != nil {
		return err
	}
	if err := f.freeName(ctx, d, to); err != nil {
		return err
	}
	label, err := f.shards.feeds.labelOf(ctx, to)
	if err != nil {
		return err
	}
	return f.shards.relabel(ctx, d, t, label)
}

// transplant follows a rename into a merged table, out of one, or between two. A reload brings the rows to their new table.
func (f *schemaFollower) transplant(ctx context.Context, d *draft, t *table, renamed *events.Table) (err error) {
	hadRows := t.Phase != store.Seen || t.ForeignRows
	if t.isShard() {
		err = f.shards.drop(ctx, d, t, false, false)
	} else {
		f.builds.cancel(t.ID)
		err = f.drop(ctx, d, t, false)
	}
	if err != nil {
		return err
	}
	f.tables.cancelReload(t)
	if err := f.create(ctx, d, renamed); err != nil || !hadRows {
		return err
	}
	moved := f.tables.get(renamed.TableName)
	moved.Phase, moved.Incomplete = store.Live, true
	f.tables.requestReload(moved, "it was renamed into or out of a merged table")
	return nil
}
