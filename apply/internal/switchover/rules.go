package switchover

import (
	"context"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/shard"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
	"github.com/replicant-cdc/replicant/events"
)

// noteRules lists what row filters, column lists, masks and merging have kept from the target, and what goes with that.
func noteRules(_ context.Context, s *change.Schema, p *change.Plan) error {
	for _, name := range s.LeftOut {
		p.Lose(change.Subject{Kind: "table", Table: name.String()}, "all its columns are left out")
	}
	for _, t := range s.Tables {
		for _, each := range t.Shards {
			noteRulesOf(p, each)
		}
		if at := shard.Column(t.Source); at >= 0 && t.Columns[at].Default == "" {
			p.Lose(t.Subject("a value for the shard column", t.Columns[at].Name, ""),
				"the application must give one, and keys are unique only together with it")
		}
	}
	return nil
}

func noteRulesOf(p *change.Plan, t *change.Table) {
	source, shaped := t.Delivery.Shape.Source, t.Delivery.Shape.Table
	if t.Delivery.Where != "" {
		p.Lose(t.Subject("rows", "", ""), "they are outside rows.where")
	}
	leftOut, masked := t.Delivery.Shape.Hidden()
	for _, name := range leftOut {
		p.Lose(t.Subject("column", name, ""), "it is left out")
	}
	for _, name := range masked {
		p.Lose(t.Subject("values of column", name, ""), "they are masked, and nothing masks what the application writes")
		switch c := source.Columns[source.ColumnIndex(name)]; {
		case c.AutoIncrement:
			p.Lose(t.Subject(change.Counter, name, ""), "the column is masked")
		case c.Default.Kind == events.NowDefault, c.Default.Kind == events.ExpressionDefault:
			p.Lose(t.Subject(change.Default, name, ""), "the column is masked")
		}
	}
	for _, x := range source.Indexes {
		if x.Unique && !slices.ContainsFunc(shaped.Indexes, func(kept events.Index) bool { return kept.Name == x.Name && kept.Unique }) {
			p.Lose(t.Subject(change.UniqueIndex, x.Name, ""), "one of its columns is left out, or masked by other means than a hash")
		}
	}
	for _, k := range source.ForeignKeys {
		if !slices.ContainsFunc(shaped.ForeignKeys, func(kept events.ForeignKey) bool { return kept.Name == k.Name }) {
			p.Lose(t.Subject(change.ForeignKey, k.Name, ""), "one of its columns is left out, or the two sides do not have the same hash")
		}
	}
}
