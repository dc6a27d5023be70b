package applier

import (
	"fmt"
	"iter"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/internal/core/mailbox"
	"github.com/replicant-cdc/replicant/offsets"
)

// table is a table's stored record, and what has been worked out from it.
type table struct {
	*store.Table
	// label is Shard as a value.
	label events.Value
	// bound is the latest binding, as long as that is known to match the target's catalog.
	bound *binding
	// pair is the same for the reconciler, which needs no conversions.
	pair *tablePair
	// end is tableSet.ends as of the last row of the reload that has its staging table, or 0.
	end uint32
	// unanalyzed means that a copy has ended, and the indexer has yet to have the table's statistics gathered.
	unanalyzed atomic.Bool
	// orders serves the speller, for the table and its staging table. warnedOfScans means that it has advised an index.
	orders        map[postgres.Name]knownOrders
	warnedOfScans bool
}

// unbind has the next change read the target's catalog again.
func (t *table) unbind() { t.bound, t.pair, t.orders = nil, nil, nil }

// isBoundTo reports whether the table has a binding for that version of its definition.
func (t *table) isBoundTo(source *events.Table) bool {
	return t.bound != nil && t.bound.live.Source == source
}

func (t *table) stagingName() postgres.Name {
	return postgres.Name{Schema: store.Schema, Name: t.Staging}
}

// mayBeStale reports whether a reload is due or under way, so that rows may be wrong.
func (t *table) mayBeStale() bool { return t.Stale || t.Staging != "" }

// mayLackRows reports whether a copy or a reload has yet to bring some of its rows.
func (t *table) mayLackRows() bool {
	return t.Incomplete || t.Phase == store.Seen || t.Phase == store.Copying
}

// tableSet holds the stream's tables, and what the open commit must store about them. It does no I/O.
type tableSet struct {
	log    *slog.Logger
	byName map[events.TableName]*table
	// changed holds the tables whose record must be stored, by ID. The record of a nil table is deleted.
	changed map[string]*table
	// diverged means that a cutover is being undone, so any table may have rows that the application wrote.
	diverged bool
	// reloads lists the tables that the source must be asked to reload.
	reloads []events.TableName
	// reconciling is the reconciler's queue. It may still hold tables that have left it.
	reconciling []*table
	// ends counts the copies that have brought their last row. It places those ends among the changes, which are written later.
	ends uint32
}

func newTableSet(records map[events.TableName]*store.Table, log *slog.Logger) *tableSet {
	s := &tableSet{log: log, byName: make(map[events.TableName]*table, len(records)), changed: map[string]*table{}}
	for name, record := range records {
		s.byName[name] = &table{Table: record}
		if record.Reconciling != nil {
			s.reconciling = append(s.reconciling, s.byName[name])
		}
	}
	slices.SortFunc(s.reconciling, func(a, b *table) int { return a.Reconciling.Place - b.Reconciling.Place })
	return s
}

// get returns the table that has a name in MySQL, or nil.
func (s *tableSet) get(name events.TableName) *table { return s.byName[name] }

func (s *tableSet) all() iter.Seq[*table] { return maps.Values(s.byName) }

// inTarget returns the table that has a name in the target, or nil.
func (s *tableSet) inTarget(name postgres.Name) *table {
	for _, t := range s.byName {
		if t.Target == name {
			return t
		}
	}
	return nil
}

// shardsOf returns the tables that go to a table of the target, in the order of their labels.
func (s *tableSet) shardsOf(name postgres.Name) (shards []*table) {
	for _, t := range s.byName {
		if t.Target == name {
			shards = append(shards, t)
		}
	}
	slices.SortFunc(shards, func(a, b *table) int { return strings.Compare(a.Shard, b.Shard) })
	return shards
}

// checkFree refuses a name in the target that source cannot have. Only shards share one.
func (s *tableSet) checkFree(name postgres.Name, source events.TableName, merged bool) error {
	if name.Schema == store.Schema {
		return fault.Usage(fmt.Errorf("%s maps to schema %s, which is replicant's own: map it elsewhere with target.databases",
			source, store.Schema))
	}
	for other, t := range s.byName {
		if t.Target == name && other != source && (!merged || !t.isShard()) {
			return fault.Usage(fmt.Errorf("%s and %s both map to %s: change target.tables or target.databases, "+
				"or send both there with target.merge", other, source, name))
		}
	}
	return nil
}

// add enters a table that is new to the target. If the stream had one of that name, this takes its ID and is reloaded.
func (s *tableSet) add(t *table) {
	old := s.byName[t.Source.TableName]
	s.byName[t.Source.TableName] = t
	if old == nil {
		return
	}
	t.ID = old.ID
	if old.Phase == store.Live || old.Phase == store.Copying {
		t.Phase, t.Incomplete = store.Live, true
		s.requestReload(t, "it was missing from the target")
	}
	if _, changed := s.changed[t.ID]; changed {
		s.markChanged(t)
	}
}

func (s *tableSet) remove(t *table) {
	delete(s.byName, t.Source.TableName)
	s.changed[t.ID] = nil
}

// rename files a table under the name that its Source now has, and has its reloads follow it.
func (s *tableSet) rename(t *table, from events.TableName) {
	to := t.Source.TableName
	delete(s.byName, from)
	s.byName[to] = t
	if i := slices.Index(s.reloads, from); i >= 0 {
		s.reloads[i] = to
	} else if t.Stale && !slices.Contains(s.reloads, to) {
		s.reloads = append(s.reloads, to) // a request under the old name may still be waiting
	}
	for _, other := range s.byName {
		if i := slices.Index(other.ReloadAfter, from); i >= 0 {
			other.ReloadAfter[i] = to
			s.markChanged(other)
		}
	}
}

// markChanged has a table's record stored with the commit.
func (s *tableSet) markChanged(t *table) { s.changed[t.ID] = t }

// changedRecords returns the records to store, by ID. A nil record is to be deleted.
func (s *tableSet) changedRecords() map[string]*store.Table {
	records := make(map[string]*store.Table, len(s.changed))
	for id, t := range s.changed {
		records[id] = nil
		if t != nil {
			records[id] = t.Table
		}
	}
	return records
}

// reloadRequest returns the checkpoint entry that asks for the reloads that are due, if any are.
func (s *tableSet) reloadRequest() offsets.Checkpoint {
	if len(s.reloads) == 0 {
		return nil
	}
	key, value := mailbox.Reload(s.reloads...)
	return offsets.Checkpoint{key: value}
}

// reloadsRequested notes that reloadRequest has been stored.
func (s *tableSet) reloadsRequested() { s.reloads = nil }

// committed notes that the records and the request have been stored. It unbinds the tables that changed, and returns them.
func (s *tableSet) committed() (changed []*table) {
	for _, t := range s.changed {
		if t != nil {
			t.unbind()
			changed = append(changed, t)
		}
	}
	clear(s.changed)
	s.reloadsRequested()
	return changed
}

// requestReload has the source copy a table again, by a request that commits with the rows.
func (s *tableSet) requestReload(t *table, reason string) {
	if name := t.Source.TableName; !slices.Contains(s.reloads, name) {
		s.reloads = append(s.reloads, name)
		s.log.Warn("the table will be reloaded", "table", name.String(), "reason", reason)
	}
	t.Stale = true
	s.markChanged(t)
}

// cancelReload takes back the open commit's request for a table that has lost its name.
func (s *tableSet) cancelReload(t *table) {
	s.reloads = slices.DeleteFunc(s.reloads, func(name events.TableName) bool { return name == t.Source.TableName })
}

// leaveToReload notes that the live table misses a change until a reload ends.
func (s *tableSet) leaveToReload(t *table) {
	if t.Staging == "" {
		s.requestReload(t, "its stale rows are in the way of newer ones")
	}
	t.Incomplete = true
	s.disturb(t)
	s.markChanged(t)
}

// reachedBy returns the tables with rows in the target that a foreign key's actions can change.
func (s *tableSet) reachedBy(from *events.Reference) (tables []*table) {
	for _, ref := range closure(from) {
		t := s.byName[ref.Child.TableName]
		if t != nil && t.Phase != store.Dropped && (t.Phase != store.Seen || t.ForeignRows) && !slices.Contains(tables, t) {
			tables = append(tables, t)
		}
	}
	return tables
}

func (s *tableSet) reloadReachedBy(ref *events.Reference, reason string) {
	for _, t := range s.reachedBy(ref) {
		s.requestReload(t, reason)
	}
}

// actsOnStaleRows reports whether a change's foreign-key actions reach a table whose rows may be wrong.
func (s *tableSet) actsOnStaleRows(c *change) bool {
	return slices.ContainsFunc(c.unlogged(), func(ref *events.Reference) bool {
		return c.actionOf(ref) != events.NoAction && slices.ContainsFunc(s.reachedBy(ref), (*table).mayBeStale)
	})
}

// deferActions gives up repeating a change's foreign-key actions, and has the tables that they reach reloaded.
func (s *tableSet) deferActions(c *change, reason string) {
	for _, ref := range c.unlogged() {
		if c.actionOf(ref) != events.NoAction {
			s.reloadReachedBy(ref, reason)
		}
	}
	c.actionsDeferred = true
}

// reloadWhenComplete has the tables that ref reaches reloaded once t has all its rows.
// Asking at once could restart a long reload again and again.
func (s *tableSet) reloadWhenComplete(t *table, ref *events.Reference) {
	for _, reached := range s.reachedBy(ref) {
		if name := reached.Source.TableName; !slices.Contains(t.ReloadAfter, name) {
			t.ReloadAfter = append(t.ReloadAfter, name)
			s.markChanged(t)
		}
	}
}

// completed requests the reloads that have waited for t to have all its rows.
func (s *tableSet) completed(t *table) {
	for _, name := range t.ReloadAfter {
		if child := s.byName[name]; child != nil && child.Phase != store.Dropped {
			s.requestReload(child, "a foreign key acted on it through rows that were not copied yet")
		}
	}
	t.ReloadAfter = nil
}
