package cutover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/replicant-cdc/replicant/apply/internal/compare"
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/switchover"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/journal"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/undo"
	"github.com/replicant-cdc/replicant/apply/internal/watch"
	"github.com/replicant-cdc/replicant/apply/verify"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/offsets"
)

// Source tells whether a stream could go on from a checkpoint. A *replicant.Source is one.
type Source interface {
	CheckLists(offsets.Checkpoint) error
	CheckPosition(context.Context, offsets.Checkpoint) []events.Finding
}

// UndoOptions configures the undoing of a cutover.
type UndoOptions struct {
	// Verify has the settings that the stream runs with, and says how the rows are compared. Start from verify.DefaultOptions.
	Verify verify.Options
	// Source is the source that those settings describe.
	Source Source
	// RunStream runs the stream with those settings until the context ends, or with untilCaughtUp until it has caught up.
	RunStream func(ctx context.Context, untilCaughtUp bool) error
	// DryRun lists the statements and the rows that differ, and changes nothing.
	DryRun bool
	// Script, if set, gets each statement before it runs, and all else as SQL comments.
	Script io.Writer
}

// Undo takes back what a cutover has added, and makes the target equal MySQL again: all that the application has written
// to the target is lost. Afterwards the stream can be started as before. After an error Undo can be called again.
func Undo(ctx context.Context, o UndoOptions) error {
	if o.Source == nil || o.RunStream == nil && !o.DryRun {
		return fault.Usage(errors.New("UndoOptions needs Source and RunStream"))
	}
	v := o.Verify
	stream, err := watch.Open(ctx, watch.Options{Source: v.Source.URL, Target: v.To, Settings: v.Target, Wait: v.Wait}, connections)
	if err != nil {
		return err
	}
	defer stream.Close()
	u := undoing{UndoOptions: o, stream: stream, script: switchover.Script{Out: cmp.Or(o.Script, io.Discard)}}
	return postgres.Explain(u.run(ctx))
}

// undoing is one call of Undo.
type undoing struct {
	UndoOptions
	stream *watch.Stream
	script switchover.Script
}

func (u undoing) run(ctx context.Context) error {
	own := u.stream.Store
	if !u.DryRun {
		end, err := journal.Of(own).Begin(ctx)
		if err != nil {
			return err
		}
		defer end()
	}
	view, err := u.stream.Look(ctx)
	if err != nil {
		return err
	}
	unfinished, err := own.Undo().IsUnfinished(ctx)
	if err != nil {
		return err
	}
	wasCutOver := view.Retired || unfinished
	if wasCutOver {
		if err := u.check(ctx, view); err != nil {
			return err
		}
	}
	switch {
	case u.DryRun:
		return u.foresee(ctx, view, wasCutOver)
	case !wasCutOver:
		if err := journal.Of(own).TakeBackAll(ctx, u.script.Statement); err != nil {
			return err
		}
		u.script.Comment("Stream %q is not retired, so no row was changed. Nothing that cutover --prepare added is left.", own.Stream)
		return nil
	}
	if err := u.takeUp(ctx, view); err != nil {
		return fmt.Errorf("%w\nthe undo is not finished, and the target may differ from MySQL: run 'replicant cutover --undo' again", postgres.Explain(err))
	}
	return nil
}

// check makes sure that the stream would go on as it ran before the cutover.
func (u undoing) check(ctx context.Context, view *watch.View) error {
	checkpoint, err := u.stream.Store.Checkpoints().Load(ctx)
	if err != nil {
		return err
	}
	// Cutover needs no lists, so they are easily left out here, and the stream would then copy the tables that they exclude.
	if err := u.Source.CheckLists(checkpoint); err != nil {
		return fault.Usage(fmt.Errorf("%w: --undo runs the stream, so give it the same --source, --include, --exclude and --config as 'replicant run'", err))
	}
	if !view.Retired {
		return nil
	}
	// The repair would take such rows for the application's, and delete them.
	for _, t := range view.Records {
		if choice := u.Verify.Target.ExistingRows; t.ForeignRows && choice != "keep" && choice != "replace" {
			return fault.Usage(fmt.Errorf("%s had rows before the stream, which cannot be told from those that the application has added: "+
				`set target.existing_rows to "keep" to leave both, or to "replace" to delete both`, t.Target))
		}
	}
	err = undo.Obstacle(ctx, u.stream, view)
	if found := u.Source.CheckPosition(ctx, checkpoint); len(found) > 0 {
		return errors.Join(err, fmt.Errorf("the cutover cannot be undone, since the stream could not go on: %s; if the binlog is gone, %s",
			found[0].Message, undo.CopyAgain))
	}
	return err
}

func (u undoing) foresee(ctx context.Context, view *watch.View, wasCutOver bool) error {
	statements, err := journal.Of(u.stream.Store).Undoing(ctx, journal.All)
	if err == nil && view.Retired {
		statements, err = undo.Statements(ctx, u.stream, view, u.Verify.Target)
	}
	if err != nil {
		return err
	}
	for _, sql := range statements {
		u.script.Statement(sql)
	}
	if wasCutOver {
		options := u.Verify
		options.MaxListed = compare.MaxDifferences // this is the last chance to save them
		differing, err := differingTables(ctx, options)
		if err != nil {
			return err
		}
		u.report("These rows would be made equal to MySQL's. They include what MySQL has changed since the cutover:", differing)
	}
	u.script.Comment("Nothing was changed.")
	return nil
}

func (u undoing) report(heading string, tables []verify.TableReport) {
	if len(tables) > 0 {
		u.script.Comment("%s", heading)
		u.script.Lines("  ", (&verify.Report{Tables: tables}).Details())
	}
}

func (u undoing) takeUp(ctx context.Context, view *watch.View) error {
	own := u.stream.Store
	if view.Retired {
		if err := undo.Begin(ctx, u.stream, view, u.Verify.Target, u.script.Statement); err != nil {
			return err
		}
	}
	if err := u.besideStream(ctx, u.repair); err != nil {
		return err
	}
	if err := own.Undo().End(ctx); err != nil {
		return err
	}
	running, err := own.Lease().IsHeld(ctx)
	if err != nil || running {
		u.script.Comment("The target equals MySQL again, and stream %q is running.", own.Stream)
		return err
	}
	if err := u.RunStream(ctx, true); err != nil { // it restores the foreign keys
		u.script.Comment("The stream has stopped, which 'replicant run' will explain: %v", err)
	}
	u.script.Comment("The target equals MySQL again. Start stream %q with 'replicant run', as before.", own.Stream)
	return nil
}
