package cascade

import (
	"slices"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/replicant/internal/ddl"
	"github.com/replicant-cdc/replicant/replicant/internal/schema"
)

// Graph is the foreign keys with actions among some tables.
type Graph struct {
	byParent map[events.TableName][]*link
}

// NewGraph returns the graph of the tables on a server.
func NewGraph(tables map[events.TableName]*events.Table, server ddl.Server) *Graph {
	g := &Graph{byParent: map[events.TableName][]*link{}}
	for _, child := range tables {
		for i, key := range child.ForeignKeys {
			if !schema.HasAction(key) {
				continue
			}
			l := newLink(child, &child.ForeignKeys[i], tables[key.Parent])
			g.byParent[key.Parent] = append(g.byParent[key.Parent], l)
			if key.FormerParent != schema.NoTable && key.FormerParent != key.Parent {
				g.byParent[key.FormerParent] = append(g.byParent[key.FormerParent], l)
			}
		}
	}
	// The order decides what becomes of a row that one key clears and another deletes, and so of the row's children.
	for _, links := range g.byParent {
		slices.SortFunc(links, func(a, b *link) int { return a.turn.Compare(b.turn) })
	}
	// MySQL 5.7.20 may act on a parent's later children before the descendants of its earlier ones. Earlier releases are taken to do so too.
	if !server.MariaDB && server.Version > 0 && server.Version <= 50720 {
		for _, links := range g.byParent {
			for _, l := range links {
				l.doubted = g.dependsOnOrder(l.child)
			}
		}
	}
	return g
}

// Keep takes the other keys out of the graph.
func (g *Graph) Keep(isKept func(*events.ForeignKey) bool) {
	for parent, links := range g.byParent {
		g.byParent[parent] = slices.DeleteFunc(links, func(l *link) bool { return !isKept(l.ForeignKey) })
	}
}

// dependsOnOrder reports whether one of a table's keys may set a column by which another finds the row, or by which its children are found.
func (g *Graph) dependsOnOrder(t *events.Table) bool {
	keys := slices.DeleteFunc(slices.Clone(t.ForeignKeys), func(k events.ForeignKey) bool { return !schema.HasAction(k) })
	for i, key := range keys {
		if len(keys) == 1 || key.OnUpdate == events.NoAction && key.OnDelete != events.SetNull {
			continue
		}
		var sought []int
		for _, other := range slices.Concat(keys[:i], keys[i+1:]) {
			sought = append(sought, positions(t, other.Columns)...)
		}
		for _, below := range g.byParent[t.TableName] {
			sought = append(sought, below.parentColumns...)
		}
		if slices.ContainsFunc(positions(t, key.Columns), func(i int) bool { return slices.Contains(sought, i) }) {
			return true
		}
	}
	return false
}
