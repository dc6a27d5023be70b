package cutover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/watch"
	"github.com/replicant-cdc/replicant/apply/verify"
	"github.com/replicant-cdc/replicant/internal/base/retry"
)

// repairRounds bounds the repairs, which never end while the application still writes to the target.
const repairRounds = 3

var errStreamEnded = errors.New("the stream has ended")

// besideStream calls work while the stream runs. It is started here, and stands by if another process has it.
func (u undoing) besideStream(ctx context.Context, work func(context.Context) error) error {
	working, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := u.RunStream(working, false); err != nil {
			interrupt(fmt.Errorf("the stream has stopped: %w", err))
		}
		interrupt(errStreamEnded)
	}()
	err := work(working)
	if err != nil && working.Err() != nil {
		err = context.Cause(working)
	}
	interrupt(nil)
	<-ended
	return err
}

// repair has the stream read again the rows that differ, until none does.
func (u undoing) repair(ctx context.Context) error {
	options := u.Verify
	options.Repair, options.Tables = true, nil
	for round := range repairRounds + 1 {
		if err := u.awaitStream(ctx); err != nil {
			return err
		}
		differing, err := differingTables(ctx, options)
		if err != nil || len(differing) == 0 {
			return err
		}
		u.report("These rows differ from MySQL's, and are read again:", differing)
		if round == 0 { // a table that is equal now has only the stream's writes to come
			for _, t := range differing {
				options.Tables = append(options.Tables, t.Table)
			}
		}
		if slices.ContainsFunc(differing, func(t verify.TableReport) bool { return t.Advice != "" || len(t.Unwanted) > 0 }) {
			return errors.New("the stream cannot mend all of these differences: run the SQL that is given with them")
		}
	}
	return errors.New("rows still differ: stop the application's writes to the target")
}

// awaitStream waits, for as long as it takes, until the stream runs and has neither a backlog nor a copy.
func (u undoing) awaitStream(ctx context.Context) error {
	backoff := retry.Backoff{First: 20 * time.Millisecond, Longest: time.Second}
	for {
		view, err := u.stream.CatchUp(ctx, (*watch.View).CopiesDone)
		if err != nil {
			return postgres.Explain(err)
		}
		if view.Running && view.CaughtUp && view.CopiesDone() {
			return nil
		}
		if err := backoff.Wait(ctx); err != nil {
			return err
		}
	}
}
