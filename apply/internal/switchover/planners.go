// Package switchover is the engine of a cutover. It checks that MySQL, the stream and the target are ready, has the planners in the
// packages below it find what the target lacks, and runs their plan under the journal.
package switchover

import (
	"context"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/carry"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/defaults"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/expressions"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/naming"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/references"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/wagtail"
)

// planners run in this order, and so do their changes within each stage.
var planners = []change.Planner{
	noteRules,
	expressions.PlanGenerated,
	planMissingIndexes,
	defaults.Plan,
	defaults.PlanSequences,
	expressions.Plan,
	carry.Plan,
	references.PlanRestoring,
	references.Plan,
	references.PlanLater,
	naming.Plan,
	planTriggers,
	carry.Handover,
}

// makePlan returns what is left to do. Only Wagtail's planner sees its side tables, which the application does not use.
func makePlan(ctx context.Context, s *change.Schema) (*change.Plan, error) {
	p := &change.Plan{Dialect: s.Mapper.Dialect}
	used := *s
	used.Tables = slices.DeleteFunc(slices.Clone(s.Tables), wagtail.IsSide)
	for _, planner := range planners {
		if err := planner(ctx, &used, p); err != nil {
			return nil, err
		}
		spareOtherStreams(s, p)
		if err := p.Settle(ctx, s.DB); err != nil {
			return nil, err
		}
	}
	return p, wagtail.Plan(ctx, s, p)
}

// spareOtherStreams keeps off a merged table what could stop the other streams that write it. They do not read this stream's journal.
func spareOtherStreams(s *change.Schema, p *change.Plan) {
	fed := map[postgres.Name]bool{}
	for _, t := range s.Tables {
		if len(t.ActiveStreams) > 0 {
			fed[t.Shape.Name] = true
		}
	}
	p.Drop("other streams still write the table, so it is left to the cutover of the last one", func(c *change.Change) bool {
		return !c.IsHarmless() && slices.ContainsFunc(c.Tables(), func(name postgres.Name) bool { return fed[name] })
	})
}
