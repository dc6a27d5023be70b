package mapping

import (
	"fmt"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/shard"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/internal/base/pattern"
	"github.com/replicant-cdc/replicant/internal/shape/lineage"
	"github.com/replicant-cdc/replicant/settings"
)

// Merge is an entry of target.merge.
type Merge struct {
	From string
	Into postgres.Name
	// ShardColumn is empty if a key table says which shard each row is from.
	ShardColumn string

	// name is Into as it was written, under which target.columns and target.types name the columns of all shards.
	name   string
	shards pattern.Pattern
	// byName means that the entry's into is "schema.*". It then stands for one merged table for each name that its shards have.
	byName bool
}

// of returns the entry as it is for one of its shards.
func (m *Merge) of(r *Rules, name events.TableName) *Merge {
	if !m.byName {
		return m
	}
	one := *m
	one.Into.Name, one.name = Fit(r.Fold(name.Name)), strings.TrimSuffix(m.name, "*")+name.Name
	return &one
}

// mergesOf compiles the entries, and puts first those that name one table. It leaves out those that settings.Target.Validate refuses.
func mergesOf(entries []settings.Merge) []Merge {
	var named, byName []Merge
	for _, e := range entries {
		from := strings.TrimSpace(e.From)
		if shards, err := pattern.Table(from, "", false); err == nil {
			schema, table, _ := strings.Cut(e.Into, ".")
			into := postgres.Name{Schema: Fit(schema), Name: Fit(table)}
			merge := Merge{From: from, Into: into, ShardColumn: e.ShardColumn, name: e.Into, shards: shards, byName: table == "*"}
			if merge.byName {
				byName = append(byName, merge)
			} else {
				named = append(named, merge)
			}
		}
	}
	return append(named, byName...)
}

// Matches reports whether From describes a table. No pattern matches a working table, whose rows repeat a shard's.
func (m *Merge) Matches(name events.TableName) bool {
	return m.shards.Matches(name.Database, name.Name) && (!lineage.IsWorkingTable(name.Name) || m.From == name.String())
}

// IsNamed reports whether the entry's into is written so.
func (m *Merge) IsNamed(text string) bool { return m.name == text }

// MayFeed reports whether the entry may send shards into a table.
func (m *Merge) MayFeed(table postgres.Name) bool {
	return m.Into == table || m.byName && m.Into.Schema == table.Schema
}

// MayMatchIn reports whether From may describe a table of a database.
func (m *Merge) MayMatchIn(database string) bool { return m.shards.Admits(database) }

// MergeOf returns the entry that makes a table a shard, or nil. A table that target.tables names is none.
func (m *Mapper) MergeOf(name events.TableName) *Merge { return m.Rules.mergeOf(name) }

func (r *Rules) mergeOf(name events.TableName) *Merge {
	for i := range r.Merges {
		if merge := &r.Merges[i]; merge.Matches(name) && r.Tables[name.String()] == "" {
			return merge.of(r, name)
		}
	}
	return nil
}

// MergedTables returns an entry for each merged table that the settings name, or that one of the given tables goes into.
func (r *Rules) MergedTables(tables []events.TableName) (merged []Merge) {
	seen := map[postgres.Name]bool{}
	add := func(merge *Merge) {
		if merge != nil && !seen[merge.Into] {
			seen[merge.Into], merged = true, append(merged, *merge)
		}
	}
	for _, merge := range r.Merges {
		if !merge.byName {
			add(&merge)
		}
	}
	for _, name := range tables {
		add(r.mergeOf(name))
	}
	return merged
}

// entryFor returns what target.columns gives a column, under its table's name or else under its merged table's.
func (r *Rules) entryFor(entries map[string]string, t *events.Table, column string) (value string, found bool) {
	value, found = entries[t.String()+"."+column]
	if found || len(entries) == 0 {
		return value, found
	}
	if merge := r.mergeOf(t.TableName); merge != nil {
		value, found = entries[merge.name+"."+column]
	}
	return value, found
}

// KeyName returns the name under which the keys of target.columns and target.types are best given for a table's columns.
func (r *Rules) KeyName(t events.TableName) string {
	if merge := r.mergeOf(t); merge != nil {
		return merge.name
	}
	return t.String()
}

// IsMergedKey reports whether a key names a column of a merged table.
func (r *Rules) IsMergedKey(k Key) bool {
	return k.Level == ColumnLevel && slices.ContainsFunc(r.Merges, func(m Merge) bool {
		return k.IsUnder(m.name) || m.byName && k.IsUnder(strings.TrimSuffix(m.name, ".*"))
	})
}

// AddMerged adds the keys that name a shard's columns under its merged table.
func (r *Rules) AddMerged(known *Names, t *events.Table) {
	if merge := r.mergeOf(t.TableName); merge != nil {
		schema, table, _ := strings.Cut(merge.name, ".")
		merged := events.Table{TableName: events.TableName{Database: schema, Name: table}, Columns: merge.labelled(t).Columns}
		known.AddTable(&merged)
	}
}

// Labelled returns a table's definition with the shard column that the settings give it, if they give it one.
func (m *Mapper) Labelled(t *events.Table) *events.Table {
	if merge := m.MergeOf(t.TableName); merge != nil && len(t.Columns) > 0 {
		return merge.labelled(t)
	}
	return shard.Unlabelled(t)
}

func (m *Merge) labelled(t *events.Table) *events.Table {
	if m.ShardColumn == "" {
		return shard.Unlabelled(t)
	}
	return shard.Labelled(t, m.ShardColumn)
}

// CheckMerge refuses a table that two entries send to different tables, and one that is no shard and maps to a merged table.
func (m *Mapper) CheckMerge(name events.TableName) error {
	own, target := m.MergeOf(name), m.Table(name)
	for _, other := range m.Rules.Merges {
		switch {
		case own == nil && other.Into == target:
			return fault.Usage(fmt.Errorf("%s maps to %s, into which target.merge sends %q, and is not one of those shards: "+
				"add an entry for it with the same into, or give it another table with target.tables", name, target, other.From))
		case own == nil, other.byName && !own.byName: // an entry that names its table is an exception to the others
		case other.of(&m.Rules, name).Into == target && other.ShardColumn != own.ShardColumn:
			return fault.Usage(fmt.Errorf("target.merge sends both %q and %q into %s, with the shard columns %q and %q: use one for both",
				own.From, other.From, target, own.ShardColumn, other.ShardColumn))
		case other.of(&m.Rules, name).Into != target && other.Matches(name):
			return fault.Usage(fmt.Errorf("%s matches both %q and %q in target.merge, which go into different tables: "+
				"narrow one of the patterns", name, own.From, other.From))
		}
	}
	return nil
}

// checkShardColumn refuses a shard that has a column of its own with the shard column's name. MySQL's names ignore case.
// It also refuses one that has neither a shard column nor a key, since nothing would tell its rows from the others'.
func (m *Mapper) checkShardColumn(t *events.Table) error {
	if merge := m.MergeOf(t.TableName); merge != nil && merge.ShardColumn == "" && len(t.Key) == 0 && len(t.Columns) > 0 {
		return fault.Usage(fmt.Errorf("%s has no key, so its rows could not be told from those of the other shards of %s: "+
			"give that table a shard_column in target.merge", t.TableName, merge.Into))
	}
	at := shard.Column(t)
	for i := range max(at, 0) {
		if name := t.Columns[i].Name; strings.EqualFold(name, t.Columns[at].Name) || m.Column(t, i) == m.Column(t, at) {
			return fault.Usage(fmt.Errorf("%s has a column %q of its own, which takes the name of its shard column: "+
				"choose another shard_column in target.merge", t.TableName, name))
		}
	}
	return nil
}

// ShardColumn returns the target's name for a table's shard column, or nothing if it is no shard.
func (m *Mapper) ShardColumn(name events.TableName) string {
	merge := m.MergeOf(name)
	if merge == nil || merge.ShardColumn == "" {
		return ""
	}
	return m.Column(&events.Table{TableName: name, Columns: []events.Column{{Name: merge.ShardColumn}}}, 0)
}
