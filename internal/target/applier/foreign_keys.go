package applier

import (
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

func columnIDs(t *events.Table, k events.ForeignKey) (ids []int) {
	for _, name := range k.Columns {
		if i := t.ColumnIndex(name); i >= 0 {
			ids = append(ids, t.Columns[i].ID)
		}
	}
	return ids
}
