package copier

import (
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/replicant/internal/cascade"
	"github.com/replicant-cdc/replicant/replicant/internal/memory"
	"github.com/replicant-cdc/replicant/replicant/internal/policy"
	"github.com/replicant-cdc/replicant/replicant/internal/schema"
)

// link is a foreign key that has an action.
type link struct {
	child *events.Table
	*events.ForeignKey
	// plain means that comparing values finds the rows that MySQL acts on.
	plain bool
	// shaped means that a mirror's rules keep it from redoing the action.
	shaped bool
	turn   cascade.Turn
}

// links is the graph of the foreign keys that have actions, for one version of the catalog.
type links struct {
	version  uint64
	byParent map[events.TableName][]link
	// belowUnknown has the links to captured tables that await their definition, so that the keys above them are not known.
	// Only a mirror has any.
	belowUnknown []link
}

func newLinks(catalog *schema.Catalog, states *States, shaped *memory.Shaped, p *policy.Policy) links {
	g := links{version: catalog.Version(), byParent: map[events.TableName][]link{}}
	for _, table := range catalog.Tables() {
		for i, key := range table.ForeignKeys {
			if !schema.HasAction(key) {
				continue
			}
			parent := catalog.Table(key.Parent)
			l := link{child: table, ForeignKey: &table.ForeignKeys[i], plain: isPlain(table, key, parent)}
			l.turn = cascade.TurnOf(table, l.ForeignKey, parent)
			// Only the source sees all the changes of a shaped table, so it follows them into uncaptured tables too.
			l.shaped = shaped.Has(table.TableName) || shaped.Has(key.Parent) && !p.Captures(table.TableName)
			g.byParent[key.Parent] = append(g.byParent[key.Parent], l)
			if key.FormerParent != schema.NoTable && key.FormerParent != key.Parent {
				g.byParent[key.FormerParent] = append(g.byParent[key.FormerParent], l)
			}
			if c := states.Of(key.Parent); p.IsMirror() && c != nil && c.Unannounced && parent == nil {
				g.belowUnknown = append(g.belowUnknown, l)
			}
		}
	}
	// Where one child refers to another, a target with the same foreign keys may accept the actions only in InnoDB's order.
	for _, links := range g.byParent {
		slices.SortFunc(links, func(a, b link) int { return a.turn.Compare(b.turn) })
	}
	return g
}

func isPlain(child *events.Table, key events.ForeignKey, parent *events.Table) bool {
	// Without a key, the parent row is found by values that its own action may have changed.
	if parent == nil || parent == child && len(child.Key) == 0 || key.FormerParent != schema.NoTable {
		return false
	}
	columns := positions(child, key.Columns)
	return columns != nil && !dependsOnOrder(child, key) && slices.EqualFunc(columns, positions(parent, key.ParentColumns), func(i, j int) bool {
		return storedAlike(&child.Columns[i], &parent.Columns[j])
	})
}

// dependsOnOrder reports whether a key shares a column with another, and one of the two clears it. What becomes of
// a row then depends on which acts first, and a mirror does not take the parent's rows in InnoDB's order.
func dependsOnOrder(child *events.Table, key events.ForeignKey) bool {
	clears := func(k events.ForeignKey) bool { return k.OnDelete == events.SetNull || k.OnUpdate == events.SetNull }
	sharing, isCleared := 0, false
	for _, other := range child.ForeignKeys { // the key itself is among them
		if schema.HasAction(other) && overlap(key.Columns, other.Columns) {
			sharing, isCleared = sharing+1, isCleared || clears(other)
		}
	}
	return sharing > 1 && isCleared
}

// storedAlike reports whether equal values of two columns are stored as equal bytes, which is what InnoDB compares.
func storedAlike(a, b *events.Column) bool {
	labels := min(len(a.Labels), len(b.Labels))
	switch {
	case a.Type.IsText() && b.Type.IsText():
		return true
	case a.Type == events.Binary || a.Type == events.Decimal:
		return a.Type == b.Type && a.Scale == b.Scale && a.Length == b.Length
	}
	return a.Type == b.Type && a.Scale == b.Scale && slices.Equal(a.Labels[:labels], b.Labels[:labels])
}

// positions returns the places of the named columns, or nil if one is missing.
func positions(t *events.Table, names []string) []int {
	found := make([]int, len(names))
	for i, name := range names {
		found[i] = t.ColumnIndex(name)
		if found[i] < 0 {
			return nil
		}
	}
	return found
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(x string) bool {
		return slices.ContainsFunc(b, func(y string) bool { return strings.EqualFold(x, y) })
	})
}
