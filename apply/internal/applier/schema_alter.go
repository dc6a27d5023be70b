package applier

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/plan"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/events"
)

// alter changes a table in place, and its staging table with it.
// The caller gives the change and the table's shape, and says if the rows may predate changes that we never saw.
func (f *schemaFollower) alter(ctx context.Context, d *draft, t *table, change plan.Alteration) error {
	d.noteFormerNames(&f.planner.Rules, change.Before, change.After)
	t.Source = change.After
	f.tables.markChanged(t)
	if change.Shape == nil { // binding it will create it, or adopt it under its new name
		return nil
	}
	if err := f.planner.CheckDistinct(change.After); err != nil {
		return err
	}
	if err := f.dropEndedForeignKeys(ctx, d, change.Shape, change.TableChange); err != nil {
		return err
	}
	change.Made, change.Loosened = t.Made, t.Loosened
	change.StaleRows = change.StaleRows || t.mayBeStale()
	hidden, err := f.hide(t, change)
	if err != nil {
		return err
	}
	if f.ignores {
		f.leaveToUser(t, change)
		return nil
	}
	outcome, err := f.planAlteration(ctx, d, t, change)
	if err != nil {
		return err
	}
	if outcome.Emptied {
		if err := f.allowEmptying(ctx, t); err != nil {
			return err
		}
	}
	if err := f.archiveMarked(ctx, d, change.Shape, outcome.Harm, hidden); err != nil {
		return err
	}
	t.Unknown = append(t.Unknown, outcome.Unknown...)
	f.alterLive(d, t, change.Shape, outcome)
	if t.Reconciling != nil && len(outcome.Steps) > 0 { // its keys may now have another order
		t.Reconciling.StartOver()
	}
	if t.Staging != "" && !change.Rewritten && !outcome.Reload {
		outcome, err = f.planStagingAlteration(ctx, t, change)
		if err != nil {
			return err
		}
		d.add(outcome.Steps...)
	}
	if change.Rewritten || outcome.Reload {
		f.steps.discardStaging(t)
		t.Stale, t.Incomplete = true, true
		if !change.Rewritten { // the source reloads a rewritten table unasked
			f.tables.requestReload(t, "the target cannot work out its rows after a schema change")
		}
	}
	return nil
}

// leaveToUser notes a change that is made by hand. If it needs any DDL, the table is the user's from now on.
func (f *schemaFollower) leaveToUser(t *table, change plan.Alteration) {
	if outcome, err := f.planner.Alter(change); err != nil || len(outcome.Steps) > 0 {
		t.Made, t.Indexes = false, nil
		if t.Staging != "" {
			f.steps.discardStaging(t)
			f.tables.requestReload(t, "it was changed by hand during a reload")
		}
	}
	t.Stale = t.Stale || change.Rewritten
}

// planAlteration plans a change so that it spares what the user has put on the table. Few changes need that to be read.
func (f *schemaFollower) planAlteration(ctx context.Context, d *draft, t *table, change plan.Alteration) (plan.Outcome, error) {
	outcome, err := f.planner.Alter(change)
	if err == nil && !outcome.Replaces || change.Shape.Layout == nil {
		return outcome, err
	}
	change.Dependents, err = catalog.ReadDependents(ctx, f.db, change.Shape)
	if err != nil {
		return plan.Outcome{}, err
	}
	ours := append(slices.Collect(maps.Values(t.Indexes)), change.Shape.DigestKey)
	change.Dependents.Objects = slices.DeleteFunc(change.Dependents.Objects, func(x catalog.Dependent) bool {
		drop := plan.DropForeignKey(x.Table, x.Name).SQL
		return x.Index && slices.Contains(ours, x.Name) || slices.ContainsFunc(d.steps, func(s store.Step) bool { return s.SQL == drop })
	})
	return f.planner.Alter(change)
}

func (f *schemaFollower) planStagingAlteration(ctx context.Context, t *table, change plan.Alteration) (plan.Outcome, error) {
	shape, err := readExisting(ctx, f.db, t.stagingName())
	if err != nil {
		return plan.Outcome{}, err
	}
	change.Shape = shape
	change.Staging, change.StaleRows = true, false
	return f.planner.Alter(change)
}

// allowEmptying checks that a table may lose its rows for a new key, and has the children reloaded that would lose theirs.
func (f *schemaFollower) allowEmptying(ctx context.Context, t *table) error {
	remove, err := f.existingRows.mayRemove(t, "empty")
	if err != nil {
		return err
	}
	if !remove {
		return fmt.Errorf(`the new key of %s needs table %s emptied and reloaded: set target.existing_rows to "replace"`,
			t.Source.TableName, t.Target)
	}
	return reloadChildren(ctx, f.db, f.tables, t)
}

// alterLive adds the steps of an outcome to the draft, and updates the table's record for them.
func (f *schemaFollower) alterLive(d *draft, t *table, shape *catalog.Table, outcome plan.Outcome) {
	if t.Made && shape.IsUnidentified() && len(outcome.Steps) > 0 { // an earlier release made it
		d.add(store.Step{SQL: postgres.IdentifyByRow(shape.Name)})
	}
	t.Loosened = outcome.Loosened
	if t.Made {
		surviving := outcome.Surviving(t.Indexes)
		if outcome.Rebuilt {
			surviving = nil
		}
		t.Indexes = surviving
		f.provisioner.nameIndexes(t)
		d.add(f.planner.Indexes().DropReplaced(t.Target.Schema, surviving, t.Indexes)...)
	}
	d.add(outcome.Steps...)
	if len(outcome.Steps) > 0 {
		t.Parsed = nil // these changes of type are ours, and so call for no reload
	}
	for column, by := range outcome.Converted {
		f.countConversion(conversion{t.Source.TableName, column, by})
	}
}

// dropEndedForeignKeys drops the target's counterparts of the foreign keys that MySQL has just dropped or given other actions.
// They would go on deleting, changing or refusing rows that MySQL now leaves alone.
func (f *schemaFollower) dropEndedForeignKeys(ctx context.Context, d *draft, shape *catalog.Table, tc events.TableChange) error {
	for _, ended := range endedForeignKeys(tc) {
		var columns []string
		for _, name := range ended.Columns {
			if i := tc.Before.ColumnIndex(name); i >= 0 {
				columns = append(columns, f.planner.Column(tc.Before, i))
			}
		}
		for _, k := range shape.ForeignKeys {
			if catalog.SameColumns(k.Columns, columns) {
				d.add(plan.DropForeignKey(shape.Name, k.Name))
				f.log.Warn("MySQL has dropped or changed a foreign key, so the target's is to go too",
					"table", shape.Name.String(), "constraint", k.Name)
			}
		}
		forgetting, err := f.keys.forgetting(ctx, shape.Name, columns)
		if err != nil {
			return err
		}
		d.add(forgetting...)
	}
	return nil
}
