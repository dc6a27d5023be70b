package applier

import (
	"context"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/plan"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/events"
)

// isDiscovery reports whether a Define tells of tables found on the server, and not of a statement.
func isDiscovery(c *events.Change) bool {
	hasBefore := func(tc events.TableChange) bool { return tc.Before != nil }
	return c.Origin != nil && c.Origin.Copy && !slices.ContainsFunc(c.Schema.Tables, hasBefore)
}

// discover brings the target in line with tables as the source found them on its server.
func (f *schemaFollower) discover(ctx context.Context, sources []*events.Table) error {
	if len(sources) == 0 {
		return nil
	}
	for _, source := range sources {
		if err := f.planner.CheckMerge(source.TableName); err != nil {
			return err
		}
	}
	if err := f.provisioner.own(ctx, sources...); err != nil {
		return err
	}
	d := newDraft()
	var missing []*events.Table
	for _, source := range sources {
		found, err := f.catchUp(ctx, d, source)
		if err != nil {
			return err
		}
		if !found {
			missing = append(missing, source)
		}
	}
	if err := f.submit(ctx, d, "the definition found in MySQL"); err != nil {
		return err
	}
	return f.provisioner.provide(ctx, missing...)
}

// catchUp alters a table whose DDL we may have missed, and reports whether the target has the table.
func (f *schemaFollower) catchUp(ctx context.Context, d *draft, source *events.Table) (found bool, err error) {
	t := f.tables.get(source.TableName)
	if t == nil {
		return false, nil
	}
	shape, err := f.provisioner.locate(ctx, t)
	if err != nil || shape == nil {
		return false, err
	}
	if t.Phase == store.Dropped {
		t.Phase = store.Live
	}
	f.builds.cancel(t.ID)
	tc := events.TableChange{Before: pairedByName(t.Source, source), After: source}
	change := plan.Alteration{TableChange: tc, Shape: shape, StaleRows: true}
	if t.isShard() {
		return true, f.shards.merged.alter(ctx, d, t, change)
	}
	return true, f.alter(ctx, d, t, change)
}

// pairedByName returns old with the IDs that its columns' names have in now.
func pairedByName(old, now *events.Table) *events.Table {
	paired := *old
	paired.Columns = slices.Clone(old.Columns)
	for i := range paired.Columns {
		c := &paired.Columns[i]
		c.ID = -1 - i
		if at := now.ColumnIndex(c.Name); at >= 0 {
			c.ID = now.Columns[at].ID
		}
	}
	return &paired
}
