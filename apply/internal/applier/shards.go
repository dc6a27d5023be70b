package applier

import (
	"context"
	"errors"
	"fmt"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/dml"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/plan"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/shard"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqlstate"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
)

func (t *table) isShard() bool { return t.Shard != "" }

// labelValue returns the value that a shard's rows have in its shard column.
func (t *table) labelValue() events.Value {
	if string(t.label.Bytes()) != t.Shard {
		t.label = events.BytesValue([]byte(t.Shard))
	}
	return t.label
}

// describeTarget names the rows of t in the target.
func (t *table) describeTarget() string {
	if t.isShard() {
		return fmt.Sprintf("shard %q of table %s", t.Shard, t.Target)
	}
	return "table " + t.Target.String()
}

// buildID names the index builds of a table. The shards of one merged table share theirs.
func (t *table) buildID() string {
	if t.isShard() {
		return t.Target.String()
	}
	return t.ID
}

// shardColumn returns the target's name for a shard's shard column.
func shardColumn(m *mapping.Mapper, t *table) string {
	return m.Column(t.Source, shard.Column(t.Source))
}

// scopeOf returns which rows of the target's table are those of t.
func scopeOf(m *mapping.Mapper, t *table, shape *catalog.Table) dml.Scope {
	if !t.isShard() {
		return nil
	}
	return dml.ScopeOfShard(m, t.Source, shape, t.Shard)
}

func hasRows(ctx context.Context, db *postgres.DB, name postgres.Name, scope dml.Scope) (bool, error) {
	if len(scope) == 0 {
		return catalog.HasRows(ctx, db, name)
	}
	result, err := db.Run(ctx, scope.SelectOne(name))
	return len(result.Rows) > 0, err
}

var errMissingTable = errors.New("the target lacks a merged table")

func isMissingTable(err error) bool {
	code := postgres.Code(err)
	return code == sqlstate.UndefinedTable || code == sqlstate.UndefinedSchema || errors.Is(err, errMissingTable)
}

// shardKeeper looks after the rows of shards that join a merged table, are renamed in it, or leave it.
// Its steps change no definition, so they are run whatever target.schema_changes says, and before those of a draft.
type shardKeeper struct {
	db           *postgres.DB
	planner      *plan.Planner
	tables       *tableSet
	feeds        *feeds
	keys         *keyTables
	merged       *mergedTables
	steps        *stepQueue
	rows         rowQueue
	letters      *deadLetters
	existingRows existingRows
}

// place is a label in a merged table.
type place struct {
	table postgres.Name
	label string
}

// register starts the record of a shard, and has the merged table made fit for it. Outside DDL there is no draft.
func (k *shardKeeper) register(ctx context.Context, d *draft, source *events.Table) (*table, error) {
	label, err := k.feeds.labelOf(ctx, source.TableName)
	if err != nil {
		return nil, err
	}
	t := &table{Table: &store.Table{ID: token(), Source: source, Target: k.planner.Table(source.TableName), Phase: store.Seen, Shard: label}}
	t.ForApplication = k.planner.Rules.ForApplication
	if err := k.checkLabel(t, label); err != nil {
		return nil, err
	}
	err = k.reclaim(ctx, t)
	if err == nil {
		t.ForeignRows, err = k.isOccupied(ctx, d, t, label)
	}
	missing := isMissingTable(err)
	switch {
	case missing && k.merged.isAwaited(t.Target):
		missing, err = false, nil
	case missing && !t.hasKeyTable():
		err = errors.Join(k.keys.drop(ctx, t.Target), k.feeds.noteMissing(ctx, t.Target))
	case missing:
		err = k.feeds.noteMissing(ctx, t.Target)
	case err == nil:
		err = k.refuseOrphans(ctx, t)
	case postgres.Code(err) == sqlstate.UndefinedColumn && !t.hasKeyTable():
		err = fault.Usage(fmt.Errorf("table %s in the target has no column %q, which target.merge gives as its shard column: "+
			"drop or rename the table, so that replicant creates it, or add that column as text to the table and to its primary key",
			t.Target, shardColumn(k.planner.Mapper, t)))
	}
	if err != nil {
		return nil, err
	}
	t.Generation = k.feeds.joined[t.Target].Generation
	k.tables.add(t)
	if missing {
		k.refill(t.Target)
	}
	k.merged.admit(t)
	return t, nil
}

// refill has the shards reloaded whose rows went with an earlier generation of their merged table.
func (k *shardKeeper) refill(merged postgres.Name) {
	generation := k.feeds.joined[merged].Generation
	for _, t := range k.tables.shardsOf(merged) {
		if !t.isShard() || t.Generation == generation {
			continue
		}
		t.Generation, t.ForeignRows = generation, false
		t.unbind()
		k.tables.markChanged(t)
		if t.Phase == store.Live || t.Phase == store.Copying {
			t.Incomplete = true
			k.steps.discardStaging(t)
			k.tables.requestReload(t, "its merged table was missing from the target")
		}
	}
}

// catchUp brings the shards of a merged table in line with what is known of its feeders.
func (k *shardKeeper) catchUp(ctx context.Context, merged postgres.Name) error {
	k.refill(merged)
	d := newDraft()
	for _, t := range k.tables.shardsOf(merged) {
		if label := k.feeds.labelIn(merged, t.Source.TableName); t.isShard() && label != t.Shard {
			k.tables.log.Info("a shard's rows get a new label, since several streams feed their table", "table", merged.String(), "shard", label)
			if err := k.relabel(ctx, d, t, label); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkLabel refuses a label that another shard has. Names with dots in them can give two the same.
func (k *shardKeeper) checkLabel(t *table, label string) error {
	for _, other := range k.tables.shardsOf(t.Target) {
		if other.Shard == label && other.Source.TableName != t.Source.TableName {
			return fault.Usage(fmt.Errorf("tables of the databases %q and %q would both be shard %q of %s: "+
				"give one of them a table of its own", other.Source.Database, t.Source.Database, label, t.Target))
		}
	}
	return nil
}

// isOccupied reports whether the merged table of t has rows with a label, and will still have them after the steps so far.
func (k *shardKeeper) isOccupied(ctx context.Context, d *draft, t *table, label string) (bool, error) {
	if d != nil && d.vacated[place{t.Target, label}] {
		return false, nil
	}
	return k.keys.hasRows(ctx, t, label)
}

// drop removes a shard's rows. If the settings keep them, they stay under their label unless that is needed.
func (k *shardKeeper) drop(ctx context.Context, d *draft, t *table, keep, labelNeeded bool) (err error) {
	k.steps.discardStaging(t)
	k.rows.clearLetters(t)
	remove := false
	if !keep && t.Phase != store.Dropped {
		remove, err = k.existingRows.mayRemove(t, "remove")
		if err != nil {
			return err
		}
	}
	if t.MarkColumn != "" && t.Phase != store.Dropped && (remove || keep && !t.ForeignRows) {
		if err := k.markRows(ctx, d, t); err != nil {
			return err
		}
		remove = false
	}
	switch {
	case remove:
		err = k.deleteRows(ctx, d, t)
	case labelNeeded:
		err = k.relabel(ctx, d, t, t.Shard+"_dropped_"+token())
	default:
		t.Phase = store.Dropped
		k.tables.markChanged(t)
		return nil
	}
	if err != nil {
		return err
	}
	k.tables.remove(t)
	k.merged.leave(t, !labelNeeded)
	return nil
}

func (k *shardKeeper) markRows(ctx context.Context, d *draft, t *table) error {
	shape, err := k.keys.read(ctx, t)
	if shape != nil && k.planner.MarkOf(shape) != "" {
		k.steps.add(plan.MarkAll(shape, scopeOf(k.planner.Mapper, t, shape), t.MarkColumn, d.at))
	}
	return err
}

func (k *shardKeeper) deleteRows(ctx context.Context, d *draft, t *table) error {
	shape, err := k.keys.read(ctx, t)
	if err != nil || shape == nil {
		return err
	}
	scope := scopeOf(k.planner.Mapper, t, shape)
	k.steps.add(plan.DeleteRows(shape, scope))
	k.steps.add(plan.PruneKeys(scope)...)
	d.vacated[place{t.Target, t.Shard}] = true
	if len(shape.Referenced) == 0 {
		return nil
	}
	return reloadChildren(ctx, k.db, k.tables, t)
}

// relabel gives a shard another label, in the merged table and in its staging table.
func (k *shardKeeper) relabel(ctx context.Context, d *draft, t *table, label string) error {
	shape, err := k.keys.read(ctx, t)
	if err != nil {
		return err
	}
	if shape != nil {
		if err := k.relabelRows(ctx, d, t, shape, label); err != nil {
			return err
		}
	}
	d.vacated[place{t.Target, t.Shard}], d.vacated[place{t.Target, label}] = true, false
	t.Shard = label
	t.unbind()
	k.tables.markChanged(t)
	return nil
}

func (k *shardKeeper) relabelRows(ctx context.Context, d *draft, t *table, shape *catalog.Table, label string) error {
	scope := scopeOf(k.planner.Mapper, t, shape)
	switch occupied, err := k.isOccupied(ctx, d, t, label); {
	case err != nil:
		return err
	case occupied:
		return fmt.Errorf("shard %q of %s is to become %q, and the table has rows of that shard already, which are not the stream's: "+
			"give them another value there, or run %s", t.Shard, t.Target, label, plan.AdviseDeleteShards(t.Target, scope, label))
	}
	if k.letters.mayHave(t) {
		k.steps.add(k.letters.store.LockTable(t.ID))
	}
	k.steps.add(plan.Relabel(shape, scope, label))
	if t.Staging == "" || t.hasKeyTable() {
		return nil
	}
	if t.Reconciling != nil { // its cursor may hold the label
		t.Reconciling.After = nil
	}
	staging, err := catalog.Read(ctx, k.db, t.stagingName())
	if staging != nil {
		k.steps.add(plan.Relabel(staging, scope, label))
	}
	return err
}
