package applier

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/dml"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/plan"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/events"
)

// smallTableRows is how many rows a table may have to be corrected by the commit that ends its reload.
const smallTableRows = 10_000

// copyTracker follows what replaces all of a table's rows: first copies, reloads and truncates.
// A first copy fills the live table. A reload fills a staging table, from which the live one is corrected at the end.
type copyTracker struct {
	db            *postgres.DB
	stream        string
	ddl           store.DDL
	spellings     store.Spellings
	planner       *plan.Planner
	tables        *tableSet
	provisioner   *provisioner
	binder        *binder
	steps         *stepQueue
	rows          rowQueue
	letters       *deadLetters
	builds        indexBuilds
	existingRows  existingRows
	ignoreDeletes bool
	setKeysAside  func(context.Context, *table) error

	// ending lists the tables whose copy or reload ends with the open commit.
	ending []*table
}

func (k *copyTracker) startCopy(ctx context.Context, c *events.Change) error {
	b, err := k.provisioner.bind(ctx, c.Table)
	if err != nil {
		return err
	}
	t := b.table
	// All the user's tables are checked now, not hours into the copy.
	var problems []error
	unchecked := k.provisioner.takeUnchecked(t)
	for _, other := range unchecked {
		problems = append(problems, k.checkBeforeCopy(ctx, other))
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	if len(unchecked) > 0 {
		if err := k.setKeysAside(ctx, t); err != nil {
			return err
		}
	}
	if t.Phase != store.Seen || t.ForeignRows && k.existingRows.replaces() {
		t.Incomplete = true
		return k.startReload(ctx, c)
	}
	k.builds.cancel(t.ID)
	t.Phase, t.Stale = store.Copying, false
	k.tables.markChanged(t)
	if k.planner.Rules.NUL == "replace" { // an earlier try may have stopped at a key, and left only its spelling
		return k.forgetSpellings(ctx, b)
	}
	return nil
}

// forgetSpellings lets the keys of a table that has none of the stream's rows be spelt in a new way.
func (k *copyTracker) forgetSpellings(ctx context.Context, b *binding) error {
	if b.replaced != nil {
		b.replaced.forget()
	} else if b.spellings == nil {
		return nil
	}
	return k.spellings.Forget(ctx, b.table.ID)
}

// checkBeforeCopy refuses a table of the user's that has rows which the settings say nothing about.
func (k *copyTracker) checkBeforeCopy(ctx context.Context, t *table) error {
	shape, err := readExisting(ctx, k.db, t.Target)
	if err != nil || t.Phase != store.Seen {
		return err
	}
	t.ForeignRows, err = hasRows(ctx, k.db, t.Target, scopeOf(k.planner.Mapper, t, shape))
	if err == nil && t.ForeignRows && !k.existingRows.keeps() && !k.existingRows.replaces() {
		return fmt.Errorf(`%s in the target is not empty, and a first copy would mix with its rows: empty it, `+
			`set target.existing_rows to "replace" or "keep", or skip the copy with --snapshot never`, t.describeTarget())
	}
	return err
}

func (k *copyTracker) stagingPrefix() string { return "reload_" + store.Tag(k.stream) + "_" }

// startReload makes a new staging table at once. If the commit then fails, the next owner drops it as abandoned.
func (k *copyTracker) startReload(ctx context.Context, c *events.Change) error {
	b, err := k.provisioner.rebind(ctx, c.Table)
	if err != nil {
		return err
	}
	t := b.table
	remove, err := k.existingRows.mayRemove(t, "reload")
	if err != nil {
		return err
	}
	if !remove && len(c.Table.Key) == 0 {
		return fmt.Errorf(`%s has no key, so a reload cannot keep the rows that %s held before: set target.existing_rows to "replace"`,
			c.Table.TableName, t.Target)
	}
	k.builds.cancel(t.ID)
	k.steps.discardStaging(t)
	k.ending = slices.DeleteFunc(k.ending, func(ending *table) bool { return ending == t })
	t.Incomplete = t.mayLackRows()
	if t.Made && !t.isShard() {
		k.steps.add(plan.SupplyDefaults(k.planner, b.live.Shape, t.Source, c.Table)...)
	}
	t.Source = c.Table
	t.Phase, t.Stale = store.Live, false
	t.Staging, t.end = k.stagingPrefix()+token(), 0
	k.tables.markChanged(t)
	if _, err := k.db.Run(ctx, plan.Whole(k.planner.CreateStaging(t.stagingName(), b.live))); err != nil {
		return fmt.Errorf("create a staging table for %s: %w", t.Target, err)
	}
	if err := k.spellings.Forget(ctx, t.ID); err != nil {
		return err
	}
	b, err = k.binder.bind(ctx, t, c.Table, b.live.Shape)
	if err != nil {
		return err
	}
	k.rows.markReload(b, c)
	return nil
}

// cancelReload drops a table's staging table, and leaves the live one as it is.
func (k *copyTracker) cancelReload(source *events.Table) {
	t := k.tables.get(source.TableName)
	if t == nil {
		return
	}
	// A reload that has brought its last row is an earlier one than that which was cancelled.
	if !slices.Contains(k.ending, t) && t.Reconciling == nil {
		k.steps.discardStaging(t)
	}
	k.tables.markChanged(t)
	if t.Incomplete && t.Staging == "" {
		k.tables.requestReload(t, "it has missed changes that were left to a reload, and that was cancelled")
	}
}

// dropAbandonedStaging drops the stream's staging tables that no record names.
func (k *copyTracker) dropAbandonedStaging(ctx context.Context) error {
	names, err := catalog.Tables(ctx, k.db, store.Schema)
	if err != nil {
		return err
	}
	inUse := map[string]bool{}
	for t := range k.tables.all() {
		inUse[t.Staging] = true
	}
	for _, name := range names {
		if strings.HasPrefix(name, k.stagingPrefix()) && !inUse[name] {
			if err := k.ddl.Run(ctx, plan.Drop(postgres.Name{Schema: store.Schema, Name: name}).SQL); err != nil {
				return err
			}
		}
	}
	return nil
}

// markStale notes that the source will reload a table whose rows may be wrong.
func (k *copyTracker) markStale(source *events.Table) {
	if t := k.tables.get(source.TableName); t != nil {
		t.Stale = true
		k.tables.markChanged(t)
	}
}

// markEnded notes that a table's copy or reload has brought its last row.
func (k *copyTracker) markEnded(source *events.Table) {
	if t := k.tables.get(source.TableName); t != nil {
		k.tables.ends++
		t.Source, t.end = source, k.tables.ends
		k.ending = append(k.ending, t)
	}
}

// finishEnded adds the last steps of the copies that have ended.
// It runs after all the commit's rows, which went to the staging tables too.
func (k *copyTracker) finishEnded(ctx context.Context, txn *transaction) error {
	catalogIsCurrent := k.steps.isEmpty()
	for _, t := range k.ending {
		if t.Staging != "" && catalogIsCurrent { // the table may have been retyped while only its staging table was written
			t.unbind()
		}
		b, err := k.provisioner.bind(ctx, t.Source)
		if err != nil {
			return err
		}
		if err := k.finish(ctx, txn, t, b); err != nil {
			return err
		}
	}
	for _, t := range k.ending {
		if !t.Incomplete || !t.Stale {
			k.tables.completed(t)
		}
	}
	k.ending = nil
	return nil
}

// keepsOtherRows reports whether a reload leaves the rows that it has not read. Without a key, those could not be told from the others.
func (k *copyTracker) keepsOtherRows(t *table) bool {
	return len(t.Source.Key) > 0 && (k.ignoreDeletes || t.ForeignRows && !k.existingRows.replaces())
}

// finish ends a copy with the open commit, or leaves its table to the reconciler.
func (k *copyTracker) finish(ctx context.Context, txn *transaction, t *table, b *binding) error {
	keepsOtherRows := k.keepsOtherRows(t)
	if b.staging != nil {
		inSteps, err := k.needsSteps(ctx, txn, b)
		if err != nil {
			return err
		}
		if inSteps {
			k.tables.startReconciling(t, b.linked, keepsOtherRows)
			return nil
		}
		k.steps.add(k.planner.Marks().MarkSurplus(b.live, b.staging.Shape, t.Unknown)...)
		k.steps.add(k.planner.Reloads().Reconcile(b.live, b.staging.Shape, !keepsOtherRows)...)
	}
	k.settle(t, b.live, keepsOtherRows)
	return nil
}

// needsSteps reports whether a reloaded table is one for the reconciler.
func (k *copyTracker) needsSteps(ctx context.Context, txn *transaction, b *binding) (bool, error) {
	if b.live.Keys != nil { // a stored plan that met another shard's key could never be finished
		return true, nil
	}
	if b.linked && k.tables.reconcilesLinked() { // it may need the rows of a table whose reload ended earlier
		return true, nil
	}
	if !plan.CanReconcileInRanges(b.live, b.staging.Shape) {
		return false, nil
	}
	for _, to := range b.destinations() {
		beyond, err := txn.query(ctx, plan.Chunk{Step: plan.DeleteRows(to.Shape, to.Scope)}.FindLast(smallTableRows+1))
		if err != nil || len(beyond.Rows) > 0 {
			return true, err
		}
	}
	return false, nil
}

// settle notes that a table has all its rows once the open commit's steps have run.
func (k *copyTracker) settle(t *table, live *dml.Table, keepsOtherRows bool) {
	if t.Staging != "" {
		k.letters.endReload(t)
		t.forgetStaging()
		t.ForeignRows = t.ForeignRows && keepsOtherRows
		if !t.Stale {
			t.Unknown = nil
		}
	}
	// Until a table has statistics, CockroachDB scans it for each statement, and PostgreSQL for each cascade from several parents.
	dialect := k.planner.Dialect.Name
	t.unanalyzed.Store(dialect == postgres.CockroachDB.Name || dialect == postgres.PostgreSQL.Name && len(t.Source.ForeignKeys) > 0)
	// Constraints that had to wait can be added once all rows are MySQL's present ones.
	switch {
	case t.Stale || keepsOtherRows || t.isShard():
	case t.Made:
		k.steps.add(k.planner.Reloads().Tighten(live)...)
	default:
		k.steps.add(k.planner.Reloads().RestoreNotNull(live.Shape, t.Loosened)...)
		t.Loosened = nil
	}
	t.Phase = store.Live
	t.Incomplete = t.Incomplete && t.Stale
	k.tables.markChanged(t)
}

// truncate empties a table. A Truncate that comes from a copy only restarts that copy.
func (k *copyTracker) truncate(ctx context.Context, c *events.Change) error {
	restartsCopy := c.Origin != nil && c.Origin.Copy
	if k.ignoreDeletes && !restartsCopy {
		return nil
	}
	source := c.Table
	if len(source.Columns) == 0 { // the source knows only the name
		known := k.tables.get(source.TableName)
		if known == nil {
			return nil
		}
		source = known.Source
	}
	if t := k.tables.get(source.TableName); t != nil && t.Reconciling != nil && restartsCopy { // that is a later copy
		k.steps.discardStaging(t)
		k.tables.markChanged(t)
	}
	b, err := k.provisioner.rebind(ctx, source)
	if err != nil {
		return err
	}
	k.rows.clearLetters(b.table)
	if b.staging != nil {
		k.steps.add(k.planner.Empty(b.staging.Shape))
		if restartsCopy {
			return nil
		}
	}
	remove, err := k.existingRows.mayRemove(b.table, "truncate")
	switch {
	case err != nil:
		return err
	case remove && b.live.Marks() && !restartsCopy:
		k.steps.add(plan.RemoveAll(b.live, deletedAt(c)))
		b.table.ForeignRows = false
		k.tables.markChanged(b.table)
	case remove:
		return k.emptyLive(ctx, b)
	case restartsCopy:
		return fmt.Errorf(`the copy of %s, which has no key, must start over, and would repeat rows in %s: `+
			`set target.existing_rows to "replace"`, c.Table.TableName, b.table.Target)
	}
	return nil
}

func (k *copyTracker) emptyLive(ctx context.Context, b *binding) error {
	t := b.table
	k.builds.cancel(t.ID)
	k.steps.add(k.planner.EmptyRows(b.live))
	k.steps.add(plan.PruneKeys(b.live.Scope)...)
	t.ForeignRows = false
	k.tables.markChanged(t)
	if err := k.forgetSpellings(ctx, b); err != nil {
		return err
	}
	if len(b.live.Shape.Referenced) == 0 {
		return nil
	}
	return reloadChildren(ctx, k.db, k.tables, t)
}
