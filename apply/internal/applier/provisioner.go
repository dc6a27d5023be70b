package applier

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/dml"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/plan"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
)

const tablesPerTransaction = 100

// provisioner finds a Session's tables in the target. It creates those that are missing and adopts those that the user made.
// All that it writes is committed at once, apart from the open commit.
type provisioner struct {
	db          *postgres.DB
	stream      string
	records     store.Tables
	checkpoints store.Checkpoints
	claim       *store.Claim
	owners      *store.Owners
	planner     *plan.Planner
	tables      *tableSet
	binder      *binder
	resettler   *resettler
	labeller    *labeller
	shards      *shardKeeper
	log         *slog.Logger
	skipIndexes bool

	// adopted lists the user's tables that have not been checked for a first copy yet.
	adopted []*table
}

// bind returns the binding for a version of a table, and provides the table if it is missing.
func (p *provisioner) bind(ctx context.Context, source *events.Table) (*binding, error) {
	source = p.labeller.definition(source) // a foreign key names its child as the source has it
	t := p.tables.get(source.TableName)
	if t == nil {
		return p.provideAndBind(ctx, source)
	}
	if t.isBoundTo(source) {
		return t.bound, nil
	}
	if t.bound != nil {
		return p.binder.bind(ctx, t, source, t.bound.live.Shape)
	}
	shape, err := p.locate(ctx, t)
	if err != nil {
		return nil, err
	}
	if shape == nil {
		return p.provideAndBind(ctx, source)
	}
	if t.isShard() {
		shape, err = p.shards.merged.rejoin(ctx, t, source, shape)
		if err != nil {
			return nil, err
		}
	} else if names, added := p.planner.Indexes().NameSearch(t.Source, t.Indexes); added && t.Made { // an earlier release made the table
		t.Indexes = names
		p.tables.markChanged(t)
	}
	return p.binder.bind(ctx, t, source, shape)
}

// rebind reads the catalog again, since how all of a table's rows may be removed depends on its present foreign keys.
func (p *provisioner) rebind(ctx context.Context, source *events.Table) (*binding, error) {
	if t := p.tables.get(source.TableName); t != nil {
		t.unbind()
	}
	return p.bind(ctx, source)
}

func (p *provisioner) provideAndBind(ctx context.Context, source *events.Table) (*binding, error) {
	if err := p.provide(ctx, source); err != nil {
		return nil, err
	}
	t := p.tables.get(source.TableName)
	shape, err := readExisting(ctx, p.db, t.Target)
	if err != nil {
		return nil, err
	}
	return p.binder.bind(ctx, t, source, shape)
}

// locate reads a table from the catalog, under the name that the settings give it. It returns nil if the table is not there.
func (p *provisioner) locate(ctx context.Context, t *table) (*catalog.Table, error) {
	if p.resettler.isMisplaced(t) { // it has not been captured since the settings changed
		return nil, p.resettler.checkVacated(ctx, []*table{t})
	}
	if err := p.resettler.followShardColumn(ctx, t); err != nil {
		return nil, err
	}
	if name := p.planner.Table(t.Source.TableName); name != t.Target {
		// Following the settings is safe only where the user has moved the rows.
		old, err := catalog.Read(ctx, p.db, t.Target)
		if err != nil {
			return nil, err
		}
		if old != nil {
			return nil, fault.Usage(fmt.Errorf("%s has been going to %s, and the settings now map it to %s: "+
				"rename the table in the target, or restore the settings", t.Source.TableName, t.Target, name))
		}
		t.Target = name
		p.tables.markChanged(t)
	}
	return p.readRecorded(ctx, t)
}

// readRecorded is locate under the name in the table's record, whatever the settings now say.
func (p *provisioner) readRecorded(ctx context.Context, t *table) (*catalog.Table, error) {
	if err := p.ownRecorded(ctx, t); err != nil {
		return nil, err
	}
	return catalog.Read(ctx, p.db, t.Target)
}

// provide creates or adopts tables.
func (p *provisioner) provide(ctx context.Context, sources ...*events.Table) error {
	tables := make([]*table, len(sources))
	for i, source := range sources {
		t, err := p.register(ctx, nil, source, func(name postgres.Name) (*catalog.Table, error) { return catalog.Read(ctx, p.db, name) })
		if err != nil {
			return err
		}
		tables[i] = t
	}
	if err := p.shards.merged.flush(ctx); err != nil { // shards that cannot be united leave nothing behind
		return err
	}
	for some := range slices.Chunk(tables, tablesPerTransaction) {
		records := map[string]*store.Table{}
		var creations []postgres.Statement
		for _, t := range some {
			records[t.ID] = t.Table
			if t.isShard() {
				continue
			}
			for _, step := range p.creationSteps(t) {
				creations = append(creations, plan.Whole(step))
			}
		}
		if err := p.recordAndCreate(ctx, records, creations); err != nil {
			return fmt.Errorf("create the tables for %s and those after it: %w", some[0].Source.TableName, err)
		}
		p.tables.reloadsRequested()
	}
	return nil
}

// recordAndCreate stores the records first, so that after a crash a table of ours is never taken for the user's.
func (p *provisioner) recordAndCreate(ctx context.Context, records map[string]*store.Table, creations []postgres.Statement) error {
	statements := append(p.records.Save(records), p.checkpoints.Save(p.tables.reloadRequest())...)
	if p.db.Dialect.TransactionalDDL {
		return p.claim.Commit(ctx, append(statements, creations...)...)
	}
	if err := p.claim.Commit(ctx, statements...); err != nil {
		return err
	}
	for _, creation := range creations {
		if _, err := p.db.Run(ctx, creation); err != nil {
			return err
		}
	}
	return nil
}

// creationSteps returns the steps that create a table which has just been registered. An adopted table needs none.
func (p *provisioner) creationSteps(t *table) []store.Step {
	if !t.Made {
		return nil
	}
	return slices.Concat(p.planner.Prerequisites(t.Source), []store.Step{p.planner.Create(t.Target, t.Source)}, p.planner.Identify(t.Target, t.Source))
}

// register starts the record of a table. If read finds no table of its name, the record says Made and the caller must create it,
// unless it is a shard. Outside DDL there is no draft.
func (p *provisioner) register(
	ctx context.Context, d *draft, source *events.Table, read func(postgres.Name) (*catalog.Table, error),
) (*table, error) {
	name, merged := p.planner.Table(source.TableName), p.planner.MergeOf(source.TableName) != nil
	if err := p.planner.CheckMerge(source.TableName); err != nil {
		return nil, err
	}
	if err := p.tables.checkFree(name, source.TableName, merged); err != nil {
		return nil, err
	}
	if err := p.planner.CheckDistinct(source); err != nil {
		return nil, err
	}
	if err := p.own(ctx, source); err != nil {
		return nil, err
	}
	// The check at the start could not know the columns of a table that was only expected.
	if rules := &p.planner.Rules; p.tables.get(source.TableName) == nil && slices.Contains(rules.Expected, source.String()) {
		if err := rules.CheckColumns(source); err != nil {
			return nil, fault.Usage(err)
		}
	}
	if merged {
		t, err := p.shards.register(ctx, d, source)
		if err == nil { // whether the table is the user's is not known yet
			p.adopted = append(p.adopted, t)
		}
		return t, err
	}
	shape, err := read(name)
	if err != nil {
		return nil, err
	}
	if err := p.planner.CheckTypes(source, shape); err != nil {
		return nil, err
	}
	t := &table{Table: &store.Table{ID: token(), Source: source, Target: name, Phase: store.Seen, Made: shape == nil}}
	t.ForApplication = p.planner.Rules.ForApplication
	p.tables.add(t)
	if t.Made {
		t.MarkColumn = p.planner.Rules.MarkColumn
		p.nameIndexes(t)
		return t, store.CreateSchema(ctx, p.db, name.Schema)
	}
	if _, err := dml.New(p.planner.Mapper, source, shape); err != nil {
		return nil, err
	}
	p.adopted = append(p.adopted, t)
	t.ForeignRows, err = catalog.HasRows(ctx, p.db, name)
	return t, err
}

// needsCheck reports whether the table may have foreign keys or rows that stand in the way of a first copy.
func (t *table) needsCheck() bool { return !t.Made || t.ForeignRows }

// takeUnchecked returns the user's tables that must be checked when the copy of first starts, and forgets them.
func (p *provisioner) takeUnchecked(first *table) []*table {
	unchecked := p.adopted
	p.adopted = nil
	if first.needsCheck() && !slices.Contains(unchecked, first) {
		unchecked = append(unchecked, first)
	}
	return slices.DeleteFunc(unchecked, func(t *table) bool {
		awaitsCopy := t.Phase == store.Seen && p.tables.get(t.Source.TableName) == t
		return !t.needsCheck() || t != first && !awaitsCopy
	})
}

// nameIndexes gives names to the secondary indexes that a table of ours should have.
func (p *provisioner) nameIndexes(t *table) {
	t.Indexes = p.planner.Indexes().Name(t.Source, t.Indexes)
	if _, skipped := p.planner.Indexes().Of(t.Source); len(skipped) > 0 && !p.skipIndexes {
		p.log.Warn("indexes of a kind that the stream cannot build are left out; a cutover builds those on expressions", "table", t.Source.String(), "indexes", skipped)
	}
}

// own makes the stream the owner of the tables that sources map to. It must come before any change to one of them.
func (p *provisioner) own(ctx context.Context, sources ...*events.Table) error {
	for some := range slices.Chunk(sources, tablesPerTransaction) {
		wanted := make(map[postgres.Name]store.Owner, len(some))
		for _, source := range some {
			merge := p.planner.MergeOf(source.TableName)
			if merge == nil {
				wanted[p.planner.Table(source.TableName)] = store.Owner{Stream: p.stream, Source: source.TableName}
			} else if err := p.shards.feeds.join(ctx, merge.Into); err != nil {
				return err
			}
		}
		if err := p.owners.Take(ctx, wanted); err != nil {
			return err
		}
	}
	return nil
}

// ownRecorded is own for a table under the name in its record, whatever the settings now say.
func (p *provisioner) ownRecorded(ctx context.Context, t *table) error {
	if t.isShard() {
		return p.shards.feeds.join(ctx, t.Target)
	}
	return p.owners.Take(ctx, map[postgres.Name]store.Owner{t.Target: {Stream: p.stream, Source: t.Source.TableName}})
}

// disown returns the step that gives up a name in the target.
func (p *provisioner) disown(name postgres.Name) store.Step { return p.owners.Leave(name) }
