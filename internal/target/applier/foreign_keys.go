package applier

import (
	"context"
	"slices"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/target/catalog"
	"github.com/replicant-cdc/replicant/internal/target/plan"
)

// dropEndedKeys drops the target's foreign keys whose like MySQL has just dropped or given other actions.
// They would go on deleting, changing or refusing rows that MySQL now leaves alone.
func (d *definer) dropEndedKeys(shape *catalog.Table, tc events.TableChange) {
	for _, old := range tc.Before.ForeignKeys {
		if slices.ContainsFunc(tc.After.ForeignKeys, func(k events.ForeignKey) bool {
			return k.OnDelete == old.OnDelete && k.OnUpdate == old.OnUpdate && slices.Equal(columnIDs(tc.After, k), columnIDs(tc.Before, old))
		}) {
			continue
		}
		var columns []string
		for _, name := range old.Columns {
			if i := tc.Before.ColumnIndex(name); i >= 0 {
				columns = append(columns, d.planner.Column(tc.Before, i))
			}
		}
		for _, k := range shape.ForeignKeys {
			if catalog.SameColumns(k.Columns, columns) {
				d.planned = append(d.planned, plan.DropForeignKey(shape.Name, k.Name))
				d.Logger.Warn("MySQL has dropped or changed a foreign key, so the target's is to go too", "table", shape.Name.String(), "constraint", k.Name)
			}
		}
	}
}

// undoUncheckedActions has tables reloaded on which the target's foreign keys act although MySQL's were switched off.
func (s *Session) undoUncheckedActions(ctx context.Context, b *binding, rows []events.Change) error {
	if len(b.live.Shape.Referenced) == 0 || s.IgnoreDeletes ||
		!slices.ContainsFunc(rows, func(c events.Change) bool { return c.Op == events.Delete && c.Origin != nil && c.Origin.Unchecked }) {
		return nil
	}
	source := b.live.Source
	if len(b.live.Shape.ForeignKeys) > 0 &&
		slices.ContainsFunc(source.ForeignKeys, func(k events.ForeignKey) bool { return k.Parent == source.TableName && k.OnDelete != events.NoAction }) {
		b.table.Incomplete = true
		s.askReload(b.table, "its own foreign key in the target acted on it, and MySQL's did not")
	}
	return s.reloadChildren(ctx, b.table)
}

func columnIDs(t *events.Table, k events.ForeignKey) (ids []int) {
	for _, name := range k.Columns {
		if i := t.ColumnIndex(name); i >= 0 {
			ids = append(ids, t.Columns[i].ID)
		}
	}
	return ids
}
