package references

import (
	"fmt"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/shard"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
	"github.com/replicant-cdc/replicant/events"
)

// sharedKeys returns those foreign keys of a merged table's first shard that hold for all its rows. The others are losses.
func sharedKeys(s *change.Schema, p *change.Plan, merged *change.Table) (keys []events.ForeignKey) {
	holders := map[string]int{}
	for _, t := range merged.Shards {
		for _, k := range t.Source.ForeignKeys {
			holders[signature(s, t, k)]++
		}
	}
	for _, t := range merged.Shards {
		for _, k := range t.Source.ForeignKeys {
			subject, at := subjectOf(t, k), shard.Column(t.Source)
			withinShard := k.Parent == t.Source.TableName && at >= 0
			switch parent := s.ByName[k.Parent]; {
			case parent != nil && parent.IsMerged() && !withinShard && !parent.IsUnique(parent.Names(k.ParentColumns)):
				p.Lose(subject, "%s", parentIsMerged(parent))
			case len(merged.OtherStreams) > 0:
				p.Lose(subject, "other streams have rows in the table too")
			case holders[signature(s, t, k)] < len(merged.Shards):
				p.Lose(subject, "not all its shards have it, with the same parent")
			case withinShard && (k.OnDelete == events.SetNull || k.OnUpdate == events.SetNull):
				p.Lose(subject, "SET NULL would empty the shard column too")
			case t != merged:
			case withinShard:
				column := t.Source.Columns[at].Name
				k.Columns, k.ParentColumns = slices.Concat([]string{column}, k.Columns), slices.Concat([]string{column}, k.ParentColumns)
				fallthrough
			default:
				keys = append(keys, k)
			}
		}
	}
	return keys
}

func parentIsMerged(parent *change.Table) string {
	return fmt.Sprintf("the keys of merged table %s are unique only with its shard column, whose values no other table has", parent.Name())
}

// signature is the same for the foreign keys of two shards that come to the same in the target.
func signature(s *change.Schema, child *change.Table, k events.ForeignKey) string {
	parent := postgres.Name{Schema: k.Parent.Database, Name: k.Parent.Name}
	if t := s.ByName[k.Parent]; t != nil {
		parent = t.Shape.Name
	}
	return fmt.Sprintf("%q %s %q %q %q", child.Names(k.Columns), parent, k.ParentColumns, k.OnDelete, k.OnUpdate)
}
