package applier

import (
	"context"
	"fmt"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
)

// The target's own foreign keys are the user's or cutover's. They can change while the
// stream runs, and they act on rows even where MySQL's did not. This file deals with both.

// confirmForeignKeys has the session start over if the target's foreign keys have changed for the chosen changes' tables.
// The user, cutover or another stream may add them.
func confirmForeignKeys(ctx context.Context, db *postgres.DB, changes []change, chosen func(*change) bool) error {
	var checked []*binding
	for i := range changes {
		b := changes[i].to
		if b.feed != fromMySQL || !chosen(&changes[i]) || slices.Contains(checked, b) {
			continue
		}
		checked = append(checked, b)
		was := b.live.Shape
		now, err := readExisting(ctx, db, was.Name)
		if err != nil {
			return err
		}
		if len(now.ForeignKeys) != len(was.ForeignKeys) || len(now.Referenced) != len(was.Referenced) {
			return fault.Transient(fmt.Errorf("the foreign keys of %s have changed in the target", was.Name))
		}
	}
	return nil
}

// reloadChildren brings back what the target's foreign keys remove when rows of t go. MySQL's TRUNCATE leaves children alone.
func reloadChildren(ctx context.Context, db *postgres.DB, tables *tableSet, t *table) error {
	reason := "a foreign key in the target acted on it when rows of " + t.Target.String() + " were removed, and MySQL's did not"
	reached := []postgres.Name{t.Target}
	for i := 0; i < len(reached); i++ {
		keys, err := catalog.Referrers(ctx, db, reached[i])
		if err != nil {
			return err
		}
		for _, k := range keys {
			if !k.Acts || slices.Contains(reached, k.Child) {
				continue
			}
			reached = append(reached, k.Child)
			for _, child := range tables.shardsOf(k.Child) {
				child.Incomplete = true
				tables.requestReload(child, reason)
			}
		}
	}
	return nil
}

// undoUncheckedDeletes has the tables reloaded on which the target's foreign keys act although MySQL's were switched off.
func undoUncheckedDeletes(ctx context.Context, db *postgres.DB, tables *tableSet, b *binding, rows []events.Change) error {
	isUnchecked := func(c events.Change) bool { return c.Op == events.Delete && c.Origin != nil && c.Origin.Unchecked }
	if len(b.live.Shape.Referenced) == 0 || !slices.ContainsFunc(rows, isUnchecked) {
		return nil
	}
	source := b.live.Source
	actsOnItself := func(k events.ForeignKey) bool { return k.Parent == source.TableName && k.OnDelete != events.NoAction }
	if len(b.live.Shape.ForeignKeys) > 0 && slices.ContainsFunc(source.ForeignKeys, actsOnItself) {
		b.table.Incomplete = true
		tables.requestReload(b.table, "its own foreign key in the target acted on it, and MySQL's did not")
	}
	return reloadChildren(ctx, db, tables, b.table)
}

// endedForeignKeys returns the foreign keys that a statement has dropped in MySQL, or given other actions.
func endedForeignKeys(tc events.TableChange) (ended []events.ForeignKey) {
	for _, old := range tc.Before.ForeignKeys {
		survives := slices.ContainsFunc(tc.After.ForeignKeys, func(k events.ForeignKey) bool {
			return k.OnDelete == old.OnDelete && k.OnUpdate == old.OnUpdate &&
				slices.Equal(columnIDs(tc.After, k), columnIDs(tc.Before, old))
		})
		if !survives {
			ended = append(ended, old)
		}
	}
	return ended
}

func columnIDs(t *events.Table, k events.ForeignKey) (ids []int) {
	for _, name := range k.Columns {
		if i := t.ColumnIndex(name); i >= 0 {
			ids = append(ids, t.Columns[i].ID)
		}
	}
	return ids
}
