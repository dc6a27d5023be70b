package switchover

import (
	"context"
	"errors"
	"io"
	"strconv"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/journal"
	"github.com/replicant-cdc/replicant/apply/internal/watch"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/core/state"
)

// Rehearsal is a cutover of made-up tables. It asks nothing of MySQL.
type Rehearsal struct {
	Store   store.Store
	Mapper  *mapping.Mapper
	Options change.Options
	Tables  []*events.Table
	// Definitions has what SHOW CREATE TABLE would give, for the tables that need it.
	Definitions map[events.TableName]string
	// NextID is where all counters stand.
	NextID int
}

// Run does to the target what a cutover does that fails at its end and is taken back, and then one that is prepared and succeeds.
func (r Rehearsal) Run(ctx context.Context) error {
	own, j := r.Store, journal.Of(r.Store)
	records, err := own.Tables().Load(ctx)
	if err != nil {
		return err
	}
	view := watch.NewView(&state.State{Tables: map[events.TableName]*events.Table{}, Copies: map[events.TableName]*state.Copy{}}, records, r.Mapper)
	for _, t := range r.Tables {
		view.Tables[t.TableName], view.Copies[t.TableName] = t, &state.Copy{Phase: state.Complete}
	}
	_, runningErr := own.Lease().IsHeld(ctx)
	_, lettersErr := own.DB.Run(ctx, own.Letters().Beyond(0))
	_, indexErr := newReadiness(&watch.Stream{Store: own}, false).unbuiltIndexes(ctx, view)
	if err := errors.Join(runningErr, lettersErr, indexErr); err != nil {
		return err
	}
	end, err := j.Begin(ctx)
	if err != nil {
		return err
	}
	defer end()
	if _, err := r.execute(ctx, view, change.Ahead, change.Final); err != nil {
		return err
	}
	if err := j.TakeBackAll(ctx, func(string) {}); err != nil {
		return err
	}
	if _, err := r.execute(ctx, view, change.Ahead); err != nil {
		return err
	}
	run, err := r.execute(ctx, view, change.Ahead, change.Final) // this reads back what the last has made
	if err != nil {
		return err
	}
	return own.DB.Transact(ctx, func(tx *postgres.Tx) error { return run.retire(ctx, tx) })
}

func (r Rehearsal) execute(ctx context.Context, view *watch.View, stages ...change.Stage) (*execution, error) {
	prepared, err := journal.Of(r.Store).Load(ctx)
	if err != nil {
		return nil, err
	}
	s := &change.Schema{Mapper: r.Mapper, Options: r.Options, IsRehearsal: true}
	if err := addStreamTables(ctx, s, r.Store, view); err != nil {
		return nil, err
	}
	for name, t := range s.ByName {
		t.Definition, t.NextID = r.Definitions[name], strconv.Itoa(r.NextID)
	}
	plan, err := makePlan(ctx, s)
	if err != nil {
		return nil, err
	}
	if err := notReady(plan.Obstacles); err != nil {
		return nil, err
	}
	run := newExecution(r.Store, Script{Out: io.Discard}, plan, prepared)
	if err := run.record(ctx, basisOf(s), stages...); err != nil {
		return nil, err
	}
	for _, stage := range stages {
		if err := run.runStage(ctx, stage); err != nil {
			return nil, err
		}
	}
	return run, nil
}
