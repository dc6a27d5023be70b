package applier

import (
	"context"
	"fmt"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/dml"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/plan"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/shard"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/internal/base/fault"
)

// hasKeyTable reports whether t is a shard of a merged table without a shard column.
func (t *table) hasKeyTable() bool { return t.isShard() && shard.Column(t.Source) < 0 }

func entriesOf(t *dml.Table) dml.Entries { return dml.Entries{Table: t} }

// keyTables creates the key tables of merged tables, and follows the types of their keys. Several streams may do so at once.
type keyTables struct {
	db     *postgres.DB
	ddl    store.DDL
	mapper *mapping.Mapper
	// ready has, for a merged table, the key table that is known to be complete.
	ready map[postgres.Name]postgres.Name
}

func newKeyTables(st store.Store, mapper *mapping.Mapper) *keyTables {
	return &keyTables{db: st.DB, ddl: st.DDL(), mapper: mapper, ready: map[postgres.Name]postgres.Name{}}
}

// ProvideKeyTable returns once a received shard's merged table has its key table, if it exists and needs one.
func ProvideKeyTable(ctx context.Context, st store.Store, mapper *mapping.Mapper, record *store.Table, shape *catalog.Table) error {
	if record == nil || shape == nil {
		return nil
	}
	if merge := mapper.MergeOf(record.Source.TableName); merge == nil || merge.ShardColumn != "" {
		return nil
	}
	k := newKeyTables(st, mapper)
	if len(record.Source.Key) > 0 || len(shape.Key) == 0 {
		return k.provide(ctx, &table{Table: record}, shape)
	}
	// Its first event was a truncate, which tells no key.
	if existing, err := store.KeyTablesOf(ctx, st.DB, shape.Name); err != nil || len(existing) > 0 {
		return err
	}
	return k.create(ctx, dml.KeyTableOf(shape, shape.Key), shape)
}

// read is catalog.Read for a shard's merged table, whose key table it provides.
func (k *keyTables) read(ctx context.Context, t *table) (*catalog.Table, error) {
	shape, err := catalog.Read(ctx, k.db, t.Target)
	if err != nil {
		return nil, err
	}
	return shape, k.provide(ctx, t, shape)
}

// scope returns the scope of the rows that have a label in a shard's merged table.
// It is empty if a table without a shard column has another key than the shard.
func (k *keyTables) scope(ctx context.Context, t *table, label string) (dml.Scope, error) {
	if !t.hasKeyTable() {
		return dml.ScopeOfShard(k.mapper, t.Source, nil, label), nil
	}
	shape, err := k.read(ctx, t)
	if err == nil && shape == nil {
		err = fmt.Errorf("%w: %s", errMissingTable, t.Target)
	}
	if err != nil || k.of(t, shape) == nil {
		return nil, err
	}
	return dml.ScopeOfShard(k.mapper, t.Source, shape, label), nil
}

// hasRows reports whether a shard's merged table has rows with a label. It fails if that table is missing.
func (k *keyTables) hasRows(ctx context.Context, t *table, label string) (bool, error) {
	scope, err := k.scope(ctx, t, label)
	if err != nil || len(scope) == 0 {
		return false, err
	}
	return hasRows(ctx, k.db, t.Target, scope)
}

// of returns the key table that t needs, if it needs one and has the key of its merged table.
func (k *keyTables) of(t *table, shape *catalog.Table) *dml.KeyTable {
	if shape == nil || !t.hasKeyTable() {
		return nil
	}
	key := k.mapper.Columns(t.Source, t.Source.Key)
	if keys := dml.KeyTableOf(shape, key); len(key) > 0 && catalog.SameColumns(keys.Of, key) {
		return keys
	}
	return nil
}

// provide returns once t has its key table, if it needs one.
func (k *keyTables) provide(ctx context.Context, t *table, shape *catalog.Table) error {
	if keys := k.of(t, shape); keys != nil {
		return k.create(ctx, keys, shape)
	}
	return nil
}

// create returns once a key table is complete. One for former types goes only then, and nobody
// writes while it is there. So whoever finds one does the work, or does it again.
func (k *keyTables) create(ctx context.Context, keys *dml.KeyTable, shape *catalog.Table) error {
	if err := refuseMovingKeys(shape, keys); err != nil || k.ready[shape.Name] == keys.Name {
		return err
	}
	// Another stream creates the key table before it writes a row, so this must be asked first.
	occupied, err := catalog.HasRows(ctx, k.db, shape.Name)
	if err != nil {
		return err
	}
	existing, err := store.KeyTablesOf(ctx, k.db, shape.Name)
	if err != nil {
		return err
	}
	if occupied && len(existing) == 0 {
		return fault.Usage(fmt.Errorf("table %s in the target has rows, and neither a shard column nor a key table says which shard each is from: "+
			"drop or rename it, so that replicant creates it and copies the shards. A table of your own must be empty before the first copy", shape.Name))
	}
	if !slices.Contains(existing, keys.Name) {
		if err := store.Create(ctx, k.db, plan.CreateKeyTable(keys)); err != nil {
			return fmt.Errorf("create the key table of %s: %w", shape.Name, err)
		}
	}
	for _, former := range slices.DeleteFunc(existing, func(name postgres.Name) bool { return name == keys.Name }) {
		if err := k.replace(ctx, former, keys, occupied); err != nil && !isMissingTable(err) {
			return fmt.Errorf("give the key table of %s the new types of its key: %w", shape.Name, err)
		}
	}
	k.ready[shape.Name] = keys.Name
	return nil
}

// refuseMovingKeys refuses a foreign key of the target's own that would change keys without their entries.
func refuseMovingKeys(shape *catalog.Table, keys *dml.KeyTable) error {
	for _, key := range shape.ForeignKeys {
		if key.CascadesUpdates && slices.ContainsFunc(key.Columns, func(name string) bool { return slices.Contains(keys.Of, name) }) {
			drop := plan.AdviseDropConstraint(shape.Name, key.Name) + ";"
			return fault.Usage(fmt.Errorf("merged table %s has no shard column, and a foreign key in the target cascades updates into its key, "+
				"after which nothing would say whose those rows are: run %s", shape.Name, drop))
		}
	}
	return nil
}

func (k *keyTables) replace(ctx context.Context, former postgres.Name, keys *dml.KeyTable, occupied bool) error {
	shape, err := catalog.Read(ctx, k.db, former)
	if err != nil || shape == nil {
		return err
	}
	if occupied && len(shape.Key) == len(keys.Columns) { // a change to other columns has emptied the merged table
		if err := walk(ctx, k.db, plan.RetypeKeys(keys, shape), store.Progress{}, func(*postgres.Tx, store.Progress) error { return nil }); err != nil {
			return err
		}
	}
	return k.ddl.Run(ctx, plan.Drop(former).SQL)
}

// drop drops the key table that an earlier merged table of that name has left.
func (k *keyTables) drop(ctx context.Context, merged postgres.Name) error {
	left, err := store.KeyTablesOf(ctx, k.db, merged)
	for _, name := range left {
		if err := k.ddl.Run(ctx, plan.Drop(name).SQL); err != nil && !isMissingTable(err) {
			return err
		}
	}
	return err
}
