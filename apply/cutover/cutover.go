// Package cutover readies a SQL target for the application, and retires its stream.
// What is left to do is always read from the target's catalog, so a run may be repeated.
package cutover

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/replicant-cdc/replicant/apply"
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/switchover"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
	"github.com/replicant-cdc/replicant/apply/internal/watch"
	"github.com/replicant-cdc/replicant/apply/verify"
	"github.com/replicant-cdc/replicant/internal/base/fault"
)

// Options configures a cutover.
type Options struct {
	// Source, To and Target are the settings that the stream runs with: MySQL's URL, the target's URL, and the SQL sink's options.
	Source string
	To     string
	Target apply.Options

	// Wait is how long a running stream may take to catch up.
	Wait time.Duration
	// DryRun plans the statements and runs none. The error then has all that would stop the cutover.
	DryRun bool
	// Prepare makes only the slow changes, while the application writes, and leaves the stream running.
	Prepare bool
	// WritesStopped vouches that nothing writes to the captured tables. Without it, MySQL must be read-only.
	WritesStopped bool
	// NoVerify leaves out the comparison of both sides' rows.
	NoVerify bool
	// NoValidate leaves the foreign keys unchecked for existing rows.
	NoValidate bool

	// CopyWhere is the stream's source.copy.where, by which the comparison knows the rows that were not copied.
	CopyWhere map[string]string
	// OnVerify, if set, gets the progress of the comparison, from several goroutines.
	OnVerify func(verify.Progress)
	// Script, if set, gets each statement before it runs, and all else as SQL comments.
	Script io.Writer
}

// Report is the outcome of a cutover.
type Report struct {
	// Statements are those that were planned, in order.
	Statements []string
	// NotCarriedOver describes what MySQL does for the tables and the target will not, such as triggers.
	NotCarriedOver []string
	// StillFed describes the merged tables that other streams go on writing, until they are cut over too.
	StillFed []string
	// Retired means that the stream is retired, by this run or an earlier one.
	Retired bool
}

// connections serve the statement at hand, the lease, and the journal after an interrupt.
const connections = 3

// Run cuts over. After an error the stream works as before, unless the report says that it is retired.
func Run(ctx context.Context, o Options) (Report, error) {
	if o.DryRun && o.Prepare {
		return Report{}, fault.Usage(errors.New("--dry-run lists what --prepare would do, so pass only one of them"))
	}
	stream, err := watch.Open(ctx, watch.Options{Source: o.Source, Target: o.To, Settings: o.Target, Wait: o.Wait}, connections)
	if err != nil {
		return Report{}, err
	}
	defer stream.Close()
	report, err := run(ctx, o, stream, switchover.Script{Out: cmp.Or(o.Script, io.Discard)})
	return report, postgres.Explain(err)
}

func run(ctx context.Context, o Options, stream *watch.Stream, script switchover.Script) (Report, error) {
	view, err := stream.Look(ctx)
	if err != nil {
		return Report{}, err
	}
	switch undoing, err := stream.Store.Undo().IsUnfinished(ctx); {
	case err != nil:
		return Report{}, err
	case undoing:
		return Report{}, errors.New("an earlier cutover is half undone, so the target may differ from MySQL: run 'replicant cutover --undo' to its end")
	case view.Retired:
		script.Comment("Stream %q is retired already. Nothing was changed.", stream.Store.Stream)
		return Report{Retired: true}, nil
	}
	if err := view.CheckSettings(view.Captured()); err != nil {
		return Report{}, err
	}
	c := switchover.Cutover{Stream: stream, Script: script, Options: switchover.OptionsOf(o.Target), WritesStopped: o.WritesStopped}
	c.Options.NoValidate = o.NoValidate
	if !o.NoVerify {
		c.Verify = o.compare
	}
	switch {
	case o.DryRun:
		return reportOf(c.DryRun(ctx))
	case o.Prepare:
		outcome, err := c.Prepare(ctx)
		return reportOfStages(outcome, change.Ahead), err
	}
	return reportOf(c.Run(ctx))
}

func reportOf(o switchover.Outcome, err error) (Report, error) {
	return reportOfStages(o, change.Ahead, change.Final), err
}

func reportOfStages(o switchover.Outcome, stages ...change.Stage) Report {
	if o.Plan == nil {
		return Report{}
	}
	r := Report{Statements: o.Plan.Statements(stages...), StillFed: o.StillFed, Retired: o.Retired}
	for _, loss := range o.Plan.Losses {
		r.NotCarriedOver = append(r.NotCarriedOver, loss.String())
	}
	return r
}
