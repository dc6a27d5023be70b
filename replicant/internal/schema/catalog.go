// Package schema owns the definitions of tables at the stream's position. It follows them through DDL, lists
// them from a server, and remembers where their columns came from. No other package changes a definition.
package schema

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/core/state"
	"github.com/replicant-cdc/replicant/replicant/internal/ddl"
	"github.com/replicant-cdc/replicant/replicant/internal/policy"
)

// NoTable is the name that a created table comes from, and that a dropped one goes to.
var NoTable events.TableName

// Catalog holds the definitions, and stores each change to them in the checkpoint.
//
// DDL takes two steps, because the checkpoint is saved after a failure too. Stage works out what a statement does,
// and Commit makes that the catalog's content. Between the two, every method answers as before the statement.
type Catalog struct {
	state  *state.State
	policy *policy.Policy
	// staged is what statements are applied to. Only Stage lets it differ from the checkpoint.
	staged  *ddl.Catalog
	version uint64
	// mergeTables caches the tables of the MERGE engine. It is nil until they are needed.
	mergeTables []*events.Table
	// watch is told of each name whose definition may have changed.
	watch func(events.TableName)
}

// NewCatalog returns the catalog of a checkpoint.
func NewCatalog(s *state.State, p *policy.Policy) *Catalog {
	c := &Catalog{state: s, policy: p, version: 1, watch: func(events.TableName) {}}
	for name, table := range s.Tables {
		if keyed := c.keyedForSink(table); keyed != table {
			s.SetTable(name, keyed)
		}
	}
	c.staged = c.Scratch()
	return c
}

// Scratch returns a copy of the definitions, to which statements can be applied without effect on the stream.
func (c *Catalog) Scratch() *ddl.Catalog {
	scratch := ddl.NewCatalog(c.policy.Dialect)
	for _, table := range c.state.Tables {
		scratch.Put(table)
	}
	for name, collation := range c.state.Databases {
		scratch.SetDatabase(name, collation)
	}
	return scratch
}

// Table returns a definition, or nil if it is not known.
func (c *Catalog) Table(name events.TableName) *events.Table { return c.state.Tables[name] }

// Tables yields the known definitions in any order.
func (c *Catalog) Tables() iter.Seq2[events.TableName, *events.Table] {
	return maps.All(c.state.Tables)
}

// Databases yields the names of the known databases in any order.
func (c *Catalog) Databases() iter.Seq[string] { return maps.Keys(c.state.Databases) }

// IsKeyless reports whether a table is known to have no key.
func (c *Catalog) IsKeyless(name events.TableName) bool {
	table := c.Table(name)
	return table != nil && len(table.Key) == 0
}

// Version is never 0, and changes whenever a definition may have. It tells a cache when to start anew.
func (c *Catalog) Version() uint64 { return c.version }

// Set replaces a definition with one that was read elsewhere, or with nil forgets it.
// The new definition inherits the former names of the old one's columns.
func (c *Catalog) Set(name events.TableName, table *events.Table) {
	table = c.keyedForSink(withLineage(c.state, name, table))
	if table == nil {
		c.staged.Forget(name)
	} else {
		c.staged.Put(table)
	}
	c.state.SetTable(name, table)
	c.watch(name)
	c.changed()
}

// Watch has a function told of each name whose definition may have changed, from now on.
func (c *Catalog) Watch(watch func(events.TableName)) { c.watch = watch }

// follows reports whether a name's definition is kept: those of whole databases, and single ones for the row memory.
func (c *Catalog) follows(name events.TableName) bool {
	return c.policy.Follows(name.Database) || c.state.Remembered[name] != nil
}

// ForgetAll forgets every definition.
func (c *Catalog) ForgetAll() {
	for name := range c.state.Tables {
		c.Set(name, nil)
	}
}

// SetDatabase records a database's default collation.
func (c *Catalog) SetDatabase(name, collation string) {
	c.staged.SetDatabase(name, collation)
	c.state.SetDatabase(name, collation)
}

func (c *Catalog) changed() {
	c.version++
	c.mergeTables = nil
}

// MayBeMerged is a quick test of whether a table can be a MERGE table or a member of one.
func (c *Catalog) MayBeMerged(name events.TableName) bool {
	table := c.Table(name)
	return table == nil || table.Engine != "innodb"
}

// MergesOf returns the MERGE tables that may have a member, in an order that is the same on every replay.
func (c *Catalog) MergesOf(member events.TableName) (names []events.TableName) {
	if c.mergeTables == nil {
		c.mergeTables = []*events.Table{}
		for _, t := range c.state.Tables {
			if t.Engine == ddl.Merge {
				c.mergeTables = append(c.mergeTables, t)
			}
		}
	}
	for _, t := range c.mergeTables {
		if t.Members == nil || slices.Contains(t.Members, member) {
			names = append(names, t.TableName)
		}
	}
	slices.SortFunc(names, CompareNames)
	return names
}

// CompareNames orders tables by database, then by name.
func CompareNames(a, b events.TableName) int {
	return cmp.Or(cmp.Compare(a.Database, b.Database), cmp.Compare(a.Name, b.Name))
}
