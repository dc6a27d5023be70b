package applier

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/dml"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/zone"
)

// binding is where the rows of one version of a table go. It is immutable.
type binding struct {
	table *table
	feed  feed
	// staging is set during a reload.
	live, staging *dml.Table
	// writer is set for a shard. It takes the place of live in statements that other shards share, and so has no scope of theirs.
	writer *dml.Table
	// label is the shard's, if it has a key table.
	label events.Value
	// reconciling means that staging has all its rows. A row that is read again then goes to both tables, like any change.
	reconciling bool
	// linked means that the target's table has foreign keys, to it or from it.
	linked bool
	// targetKeys is set for a linked table whose changes are received. See targetKeysOf.
	targetKeys *events.Table
	// independent means that parallel writers can share the table's rows among them.
	independent bool
	// spellings is nil unless the key has text in a uuid.
	spellings *spellings
	// replaced is nil unless the key has text in the target.
	replaced *replacedKeys
}

// bindFunc returns the binding for a version of a table.
type bindFunc func(context.Context, *events.Table) (*binding, error)

// destinations returns the tables that a streamed change goes to: the live one, and then any staging table.
func (b *binding) destinations() []*dml.Table {
	if b.staging == nil {
		return []*dml.Table{b.live}
	}
	return []*dml.Table{b.live, b.staging}
}

// writerFor returns the table that makes the statements by key for one of the destinations.
func (b *binding) writerFor(to *dml.Table) *dml.Table {
	if to == b.live && b.writer != nil {
		return b.writer
	}
	return to
}

// stagesReads reports whether copied rows go only to the staging table.
func (b *binding) stagesReads() bool { return b.staging != nil && !b.reconciling }

// copyDestination returns the table that copied rows go to, unless b is reconciling.
func (b *binding) copyDestination() *dml.Table { return cmp.Or(b.staging, b.live) }

// binder makes bindings for tables that exist in the target.
type binder struct {
	feed      feed
	db        *postgres.DB
	spellings store.Spellings
	mapper    *mapping.Mapper
	tables    *tableSet
	steps     *stepQueue
	writers   sharedWriters
	marker    *marker
	keys      *keyTables
}

// bind joins source to the table that the catalog describes as shape, and checks that its rows fit there.
func (r *binder) bind(ctx context.Context, t *table, source *events.Table, shape *catalog.Table) (*binding, error) {
	if r.feed == fromRecords { // there is no server to ask, so the zone is the one that the table's rows were converted by
		r.mapper.ServerZone = t.Zone
	}
	if t.Made {
		if err := ensureReplicaIdentity(ctx, r.db, shape); err != nil {
			return nil, err
		}
	}
	shape, err := r.marker.align(ctx, t, source, shape)
	if err != nil {
		return nil, err
	}
	live, err := dml.New(r.mapper, source, shape)
	if err != nil {
		return nil, err
	}
	if err := r.checkTypes(source, shape); err != nil {
		return nil, err
	}
	b := &binding{table: t, feed: r.feed, live: live, linked: len(shape.ForeignKeys)+len(shape.Referenced) > 0}
	if t.isShard() {
		scope := dml.ScopeOfShard(r.mapper, source, shape, t.Shard)
		if keys := scope.KeyTable(); keys != nil {
			if err := r.keys.create(ctx, keys, shape); err != nil {
				return nil, err
			}
		}
		b.live, b.writer, b.label = live.Within(scope), r.writers.like(entriesOf(live).SharedBy(scope)), t.labelValue()
	}
	b.replaced = newReplacedKeys(r.spellings, t.ID, live, r.feed)
	b.spellings, err = loadSpellings(ctx, r.spellings, t.ID, live)
	if err != nil {
		return nil, err
	}
	if r.feed == fromMySQL {
		r.recordConversions(t, live.Codecs)
	}
	if t.Staging != "" {
		if err := r.bindStaging(ctx, b); err != nil {
			return nil, err
		}
	}
	b.independent = isIndependent(b)
	t.bound = b
	return b, nil
}

// bindStaging adds the staging table to b. If that can no longer be used, the reload starts over.
func (r *binder) bindStaging(ctx context.Context, b *binding) error {
	t := b.table
	shape, err := catalog.Read(ctx, r.db, t.stagingName())
	switch {
	case err != nil:
		return err
	case shape == nil:
		t.forgetStaging()
		r.tables.requestReload(t, "its staging table is gone")
		return nil
	case isRetyped(b.live.Shape, shape):
		r.steps.discardStaging(t)
		r.tables.requestReload(t, "it was retyped in the target during a reload")
		return nil
	}
	if err := ensureReplicaIdentity(ctx, r.db, shape); err != nil {
		return err
	}
	b.reconciling = t.Reconciling != nil
	b.staging, err = dml.New(r.mapper, b.live.Source, shape)
	return err
}

// isRetyped reports whether a table has a column of another type than its staging table's, which would be cast silently.
func isRetyped(live, staging *catalog.Table) bool {
	return slices.ContainsFunc(staging.Columns, func(c catalog.Column) bool {
		now := live.Column(c.Name)
		return now != nil && now.Type.String() != c.Type.String() // a staging table has the base type of a domain
	})
}

// checkTypes refuses columns whose values would mean something else in the target.
func (r *binder) checkTypes(source *events.Table, shape *catalog.Table) error {
	if r.feed == fromRecords { // records tell too little of the source's types, so each value is judged by itself
		return r.mapper.CheckZone(source, shape)
	}
	return r.mapper.CheckTypes(source, shape)
}

// setServerZone takes the server's time zone, which can differ only in the first batch after the source has connected.
func (r *binder) setServerZone(name string) {
	if name == r.mapper.ServerZone {
		return
	}
	r.mapper.ServerZone = name
	clear(r.writers)
	for t := range r.tables.all() {
		t.unbind()
	}
}

// recordConversions notes how a table's values are converted, and has it reloaded if its rows were converted otherwise.
// Those rows would be wrong, and a change might not find them by their key.
func (r *binder) recordConversions(t *table, codecs []*mapping.Codec) {
	shifts := slices.ContainsFunc(codecs, (*mapping.Codec).ChangesZone)
	hasRows := t.Phase != store.Seen
	if z := r.mapper.Zone(); z != nil && (shifts || r.mapper.Rules.DatetimeZone != "") && z.String() != t.Zone {
		if hasRows && shifts && z.String() != cmp.Or(t.Zone, zone.UTC) {
			r.tables.requestReload(t, "its dates were converted by another time zone")
		}
		t.Zone = z.String()
		r.tables.markChanged(t)
	}
	var parsed []string
	for _, c := range codecs {
		if c.IsParsed() {
			parsed = append(parsed, c.Source.Name)
		} else if hasRows && (c.IsText() || c.Target.Type.Kind == sqltype.Bytea) && slices.Contains(t.Parsed, c.Source.Name) {
			r.tables.requestReload(t, "a column has been given a type that keeps more of its values")
		}
	}
	if !slices.Equal(parsed, t.Parsed) {
		t.Parsed = parsed
		r.tables.markChanged(t)
	}
	r.recordRecoding(t, codecs)
	if !t.DecodesBytes && slices.ContainsFunc(codecs, (*mapping.Codec).DecodesBytes) {
		if hasRows {
			r.tables.requestReload(t, "its text columns may hold binary values as hex")
		}
		t.DecodesBytes = true
		r.tables.markChanged(t)
	}
}

// recordRecoding is recordConversions for target.convert.
func (r *binder) recordRecoding(t *table, codecs []*mapping.Codec) {
	converted, differs := map[int]string{}, false
	for _, c := range codecs {
		if c.Conversion() != "" {
			converted[c.Source.ID] = c.Conversion()
		}
		differs = differs || c.Conversion() != t.Converted[c.Source.ID]
	}
	if differs && t.Phase != store.Seen {
		r.tables.requestReload(t, "target.convert gives a column another conversion than its rows had")
	}
	if !maps.Equal(converted, t.Converted) {
		t.Converted = converted
		r.tables.markChanged(t)
	}
}

// ensureReplicaIdentity gives a table of ours that has no primary key a replica identity, so that a publication cannot
// refuse its updates and deletes. It must run before the open commit has written to the table, whose lock it needs.
func ensureReplicaIdentity(ctx context.Context, db *postgres.DB, shape *catalog.Table) error {
	if !shape.IsUnidentified() {
		return nil
	}
	if _, err := db.Run(ctx, postgres.SQL(postgres.IdentifyByRow(shape.Name))); err != nil {
		return fmt.Errorf("give %s a replica identity: %w", shape.Name, err)
	}
	shape.IdentifiedByKey = false
	return nil
}

// readExisting reads from the catalog a table that must be there.
func readExisting(ctx context.Context, db *postgres.DB, name postgres.Name) (*catalog.Table, error) {
	shape, err := catalog.Read(ctx, db, name)
	if err == nil && shape == nil {
		return nil, fmt.Errorf("table %s has vanished from the target", name)
	}
	return shape, err
}
