package applier

import (
	"context"
	"fmt"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/dml"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/plan"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/union"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
)

// mergedTables keeps the definitions of merged tables fit for all their shards. A shard's DDL takes three moves:
//
//  1. Before the commit, the shard holds both its definitions, and the table grows to take both. That does no harm if the commit fails.
//  2. With the commit, one statement gives the shard's own rows their new values.
//  3. After the commit, or after the reload that it needs, the shard lets the former definition go, and the table may shrink.
//
// The third follows from the shard's record alone, so a start makes up for it after a crash. It is in [holdKeeper].
type mergedTables struct {
	schema *schemaFollower
	holds  *holdKeeper
	// pending is gathered until flush, so that all the shards of a listing or a statement are judged together.
	pending map[postgres.Name][]shardEdit
}

// shardEdit is an edit of a shard's hold, and what follows it.
type shardEdit struct {
	holdEdit
	shard *table
	// These are set if the shard is altered.
	draft  *draft
	change *plan.Alteration
}

// admit has the merged table created or extended for a shard that is new to it.
func (m *mergedTables) admit(t *table) {
	m.pending[t.Target] = append(m.pending[t.Target], shardEdit{holdEdit: m.holds.edit(joinHold, t, t.Source), shard: t})
}

// isAwaited reports whether a merged table that is missing will be created by the next flush.
func (m *mergedTables) isAwaited(name postgres.Name) bool {
	return slices.ContainsFunc(m.pending[name], func(e shardEdit) bool { return e.action == joinHold })
}

// alter follows a change of one shard's definition, and makes the new one its Source.
func (m *mergedTables) alter(ctx context.Context, d *draft, t *table, change plan.Alteration) error {
	edit, err := m.alteration(ctx, d, t, change)
	if err == nil && change.Shape != nil { // otherwise binding it will create the table
		m.pending[t.Target] = append(m.pending[t.Target], edit)
	}
	return err
}

// alterAtOnce is alter with the first move made, for a caller that makes the second.
func (m *mergedTables) alterAtOnce(ctx context.Context, d *draft, t *table, change plan.Alteration) (proposal, error) {
	if err := m.flush(ctx); err != nil {
		return proposal{}, err
	}
	edit, err := m.alteration(ctx, d, t, change)
	if err != nil {
		return proposal{}, err
	}
	grown, err := m.grow(ctx, t.Target, []shardEdit{edit})
	if err == nil && grown.shape == nil {
		err = fault.Transient(fmt.Errorf("table %s has vanished from the target", t.Target))
	}
	return grown, err
}

func (m *mergedTables) alteration(ctx context.Context, d *draft, t *table, change plan.Alteration) (shardEdit, error) {
	f := m.schema
	d.noteFormerNames(&f.planner.Rules, change.Before, change.After)
	t.Source = change.After
	f.tables.markChanged(t)
	if change.Shape != nil {
		if err := f.dropEndedForeignKeys(ctx, d, change.Shape, change.TableChange); err != nil {
			return shardEdit{}, err
		}
		if _, err := f.hide(t, change); err != nil {
			return shardEdit{}, err
		}
	}
	edit := m.holds.edit(extendHold, t, change.After)
	before := union.Of(f.planner.Mapper, change.Before)
	edit.unsure = change.StaleRows && t.Phase != store.Seen && before.Digest() != edit.definition.Digest()
	return shardEdit{holdEdit: edit, shard: t, draft: d, change: &change}, f.planner.CheckDistinct(change.After)
}

// leave follows the end of a shard's record. If the shard is dropped and was the last, so is the table.
func (m *mergedTables) leave(t *table, dropped bool) {
	edit := holdEdit{action: leaveHold, id: t.ID, dropping: dropped}
	m.pending[t.Target] = append(m.pending[t.Target], shardEdit{holdEdit: edit, shard: t})
}

// rejoin gives a shard a hold if it has none, as after its merged table was made anew. It returns the table's shape after that.
func (m *mergedTables) rejoin(ctx context.Context, t *table, source *events.Table, shape *catalog.Table) (*catalog.Table, error) {
	if held, err := m.holds.isHeld(ctx, t); held || err != nil {
		return shape, err
	}
	t.Source = source
	m.schema.tables.markChanged(t)
	grown, err := m.grow(ctx, t.Target, []shardEdit{{holdEdit: m.holds.edit(joinHold, t, source), shard: t}})
	return grown.shape, err
}

// flush makes the first move for the edits that have gathered, and adds the second to their drafts.
func (m *mergedTables) flush(ctx context.Context) error {
	for name, edits := range m.pending {
		delete(m.pending, name)
		grown, err := m.grow(ctx, name, edits)
		if err != nil {
			return err
		}
		for _, e := range edits {
			// The rows of a shard without a hold went with an earlier table of that name.
			if _, held := m.holds.merged[name].hold(e.id); held && e.change != nil && grown.shape != nil {
				m.reshape(e, grown)
			}
		}
	}
	return nil
}

// grow makes the first move.
func (m *mergedTables) grow(ctx context.Context, name postgres.Name, edits []shardEdit) (grown proposal, err error) {
	merged, err := m.holds.open(ctx, name)
	if err != nil {
		return grown, err
	}
	if err := m.holds.uniter.awaitChange(ctx, merged); err != nil {
		return grown, err
	}
	holdEdits := m.holds.successions(merged, edits)
	for _, e := range edits {
		if h, held := merged.hold(e.id); held && e.change != nil {
			e.unsure = e.unsure || h.Unsure
			m.reloadIfStray(&merged.union.Roster, h, e)
		}
		holdEdits = append(holdEdits, e.holdEdit)
	}
	if err := m.stopIfAsked(ctx, merged, holdEdits); err != nil {
		return grown, err
	}
	grown, err = m.holds.update(ctx, merged, holdEdits)
	if err != nil || grown.shape == nil {
		return grown, err
	}
	for _, e := range edits {
		if h, held := merged.hold(e.id); held && !h.Leaving {
			m.holds.describe(merged, e.shard)
			if err := m.checkFit(e.shard, grown); err != nil {
				return grown, err
			}
			if err := m.holds.binder.keys.provide(ctx, e.shard, grown.shape); err != nil {
				return grown, err
			}
		}
	}
	return grown, nil
}

// reloadIfStray has a shard reloaded whose rows were written under other names than its columns have had by today's settings.
func (m *mergedTables) reloadIfStray(roster *union.Roster, h store.Hold, e shardEdit) {
	for i := range e.change.Before.Columns {
		name := m.schema.planner.Column(e.change.Before, i)
		if !slices.ContainsFunc(h.Variants, func(id int) bool { return roster.Get(id).Definition.Column(name) != nil }) {
			m.schema.tables.requestReload(e.shard, "its merged table lacks one of the columns that it had")
			return
		}
	}
}

// stopIfAsked applies target.schema_changes = "stop" to all that would have happened to the table after the third move.
func (m *mergedTables) stopIfAsked(ctx context.Context, merged *mergedTable, edits []holdEdit) error {
	if !m.schema.stops {
		return nil
	}
	final := slices.Clone(edits)
	for i := range final {
		switch e := &final[i]; e.action {
		case extendHold:
			e.action = settleHold
		case leaveHold:
			e.action = releaseHold
		default:
		}
	}
	p, err := m.holds.uniter.proposer.propose(ctx, merged, final)
	if err != nil || p.union.Change == nil || p.shape == nil {
		return err
	}
	return stopBefore(fmt.Sprintf("a change of merged table %s", merged.name), p.union.Change.Steps)
}

// checkFit refuses a shard whose rows the table cannot take, which may be the user's.
func (m *mergedTables) checkFit(t *table, done proposal) error {
	if err := m.schema.planner.CheckTypes(t.Source, done.shape); err != nil {
		return err
	}
	_, err := dml.New(m.schema.planner.Mapper, t.Source, done.shape)
	return err
}

// reshape makes the second move, and has the shard reloaded if that is not enough.
func (m *mergedTables) reshape(e shardEdit, grown proposal) {
	f, t, change, replaced := m.schema, e.shard, *e.change, grown.replaced
	change.Shape = grown.shape
	change.StaleRows = change.StaleRows || t.mayBeStale() || replaced
	var outcome plan.Outcome
	if !f.ignores {
		outcome = f.planner.Unions().Reshape(change, scopeOf(f.planner.Mapper, t, grown.shape))
	}
	e.draft.add(outcome.Steps...)
	t.Unknown = append(t.Unknown, outcome.Unknown...)
	for column, by := range outcome.Converted {
		f.countConversion(conversion{t.Source.TableName, column, by})
	}
	// A staging table is not worth altering, since it holds one shard. Its types are checked when it is next bound.
	outdatesStaging := t.Staging != "" && (len(outcome.Steps) > 0 || !f.planner.Unions().HasSameColumns(change.TableChange))
	if !change.Rewritten && !outcome.Reload && !replaced && !outdatesStaging {
		return
	}
	f.steps.discardStaging(t)
	t.Stale, t.Incomplete = true, true
	t.Parsed = nil         // a change of type calls for no reload besides this one
	if !change.Rewritten { // the source reloads a rewritten table unasked
		f.tables.requestReload(t, "the target cannot work out its rows after a schema change")
	}
}
