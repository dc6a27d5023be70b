package replicant

import (
	"fmt"
	"slices"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/replicant/internal/binlog"
	"github.com/replicant-cdc/replicant/replicant/internal/ddl"
)

// A MERGE table shows the rows of its members, and the binlog names only the table that a statement wrote to.
// So a member's rows are delivered for the MERGE table too. The other way round, the member cannot be told, and all are reloaded.

// mayBeMerged is a quick test of whether a table can be a MERGE table or a member of one.
func mayBeMerged(t *events.Table) bool { return t == nil || t.Engine != "innodb" }

// mergesOf returns the MERGE tables that may have a member, in an order that is the same on every replay.
func (r *run) mergesOf(member events.TableName) (names []events.TableName) {
	if r.links.merges == nil {
		r.links.merges = []*events.Table{}
		for _, t := range r.state.Tables {
			if t.Engine == ddl.Merge {
				r.links.merges = append(r.links.merges, t)
			}
		}
	}
	for _, t := range r.links.merges {
		if t.Members == nil || slices.Contains(t.Members, member) {
			names = append(names, t.TableName)
		}
	}
	slices.SortFunc(names, compareNames)
	return names
}

// readMergedRows gives the tables that share rows with a binding's what an event did to them.
func (r *run) readMergedRows(b *binding, e *binlog.Event, set binlog.RowSet) error {
	if t := r.state.Tables[b.name]; t != nil && t.Engine == ddl.Merge || !isFull(set) { // a table without a key needs whole rows
		return r.reloadMerged(b.name)
	}
	for _, name := range r.mergesOf(b.name) {
		if t := r.state.Tables[name]; t == nil || t.Members == nil { // the reload brings them
			return r.reloadMerged(b.name)
		}
		i := slices.IndexFunc(b.merges, func(merge *binding) bool { return merge.name == name })
		if i < 0 {
			i, b.merges = len(b.merges), append(b.merges, &binding{tableMap: b.tableMap, name: name, captured: r.filter.Captures(name)})
		}
		if err := r.readRowsAs(b.merges[i], e, set); err != nil {
			return err
		}
	}
	return nil
}

// reloadMerged answers a change to a table for the others that share its rows.
func (r *run) reloadMerged(changed events.TableName) error {
	sharing := r.mergesOf(changed)
	if t := r.state.Tables[changed]; t != nil {
		for _, member := range t.Members {
			sharing = slices.Concat(sharing, r.mergesOf(member), []events.TableName{member})
		}
	}
	return r.reloadSharing(changed, sharing)
}

func (r *run) reloadSharing(changed events.TableName, sharing []events.TableName) error {
	for _, name := range sharing {
		if name == changed {
			continue
		}
		if err := r.reloadUnlogged(name, fmt.Sprintf("%q, with which it shares rows by MERGE", changed)); err != nil {
			return err
		}
	}
	return nil
}

// reloadMergedAfterDDL does so for a statement that may empty, replace or rewrite members. Dropping one only breaks its MERGE table.
func (r *run) reloadMergedAfterDDL(s *ddl.Statement) error {
	if s.Drops || s.Creates() || !slices.ContainsFunc(s.Tables, func(name events.TableName) bool { return mayBeMerged(r.state.Tables[name]) }) {
		return nil
	}
	if s.Kind == ddl.Truncate && len(s.Tables) == 1 {
		return r.reloadMerged(s.Tables[0])
	}
	for _, name := range s.Tables {
		if err := r.reloadSharing(name, r.mergesOf(name)); err != nil {
			return err
		}
	}
	return nil
}
