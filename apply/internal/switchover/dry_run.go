package switchover

import (
	"context"
	"errors"

	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/journal"
)

// DryRun prints the plan, and returns as its error all that would stop the cutover. It changes nothing.
func (c *Cutover) DryRun(ctx context.Context) (Outcome, error) {
	view, obstacles, err := newReadiness(c.Stream, c.Options.SkipIndexes).forCutover(ctx)
	if err != nil {
		return Outcome{}, err
	}
	s, err := c.readSchema(ctx, view)
	if err != nil {
		return Outcome{}, errors.Join(notReady(obstacles), err)
	}
	outcome, err := c.plan(ctx, s)
	if err == nil && outcome.isPermitted {
		err = c.try(ctx, outcome.Plan)
	}
	if err != nil {
		return Outcome{}, errors.Join(notReady(obstacles), err)
	}
	c.printPlan(outcome)
	if len(obstacles) == 0 { // else the differences would be those of a stream that is behind
		obstacles, err = c.verify(ctx)
	}
	if err := errors.Join(err, c.remind(ctx, s)); err != nil {
		return outcome, err
	}
	c.Script.Comment("Nothing was changed. Without --dry-run, stream %q is retired at the end.", c.Stream.Store.Stream)
	return outcome, notReady(append(obstacles, outcome.Plan.Obstacles...))
}

func (c *Cutover) try(ctx context.Context, p *change.Plan) error {
	untried, err := tryPlan(ctx, c.Stream.Store.DB, p)
	if len(untried) > 0 {
		c.Script.Comment("These tables are too large or too busy to try all their statements; after --prepare, fewer are left: %s.", untried)
	}
	return err
}

func (c *Cutover) printPlan(o Outcome) {
	headings := map[change.Stage]string{
		change.Ahead: "These statements can run ahead, with --prepare:",
		change.Final: "These statements run once writes have stopped:",
	}
	for _, stage := range []change.Stage{change.Ahead, change.Final} {
		for i, sql := range o.Plan.Statements(stage) {
			if i == 0 {
				c.Script.Comment("%s", headings[stage])
			}
			c.Script.Statement(sql)
		}
	}
	c.Script.Losses(o.Plan.Losses)
	c.Script.Advice(o.Plan.Advice)
	for _, fed := range o.StillFed {
		c.Script.Comment("%s.", fed)
	}
}

// remind tells in a dry run what the cutover will find, and is no reason to fail it.
func (c *Cutover) remind(ctx context.Context, s *change.Schema) error {
	entries, err := journal.Of(c.Stream.Store).Load(ctx)
	if err != nil {
		return err
	}
	isStale := basisOf(s).isStale
	for _, e := range entries {
		if isStale(e) && e.State != journal.Planned {
			c.Script.Comment("An earlier run has left %s unfinished, or its table has changed since. It will be made again.", e.What)
		}
	}
	reason, err := c.whyWritable(ctx)
	if reason != "" {
		c.Script.Comment("For the cutover itself: %s.", reason)
	}
	return err
}
