package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/replicant-cdc/replicant/apply/cutover"
	"github.com/replicant-cdc/replicant/apply/verify"
	"github.com/replicant-cdc/replicant/internal/app/config"
	"github.com/replicant-cdc/replicant/internal/app/launch"
	"github.com/replicant-cdc/replicant/internal/app/progress"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/replicant"
)

// undoCutover takes the flags of cutover in given.
func undoCutover(cmd *cobra.Command, given cutover.Options) error {
	if given.Prepare || given.WritesStopped || given.NoVerify || given.NoValidate {
		return fault.Usage(errors.New("--undo goes with --dry-run and --wait, and with no other flag of cutover: leave those out"))
	}
	c, err := loadTargetConfig(cmd)
	if err != nil {
		return err
	}
	source, err := replicant.New(c.Source)
	if err != nil {
		return err
	}
	display := progress.New(os.Stderr)
	defer display.Close()
	comparison := verify.DefaultOptions()
	comparison.Source, comparison.To, comparison.Target = c.Source, c.To, c.Target
	comparison.Wait, comparison.Logger, comparison.OnProgress = given.Wait, c.Logger, verifyBars(display)
	return cutover.Undo(cmd.Context(), cutover.UndoOptions{
		Verify: comparison, Source: source, DryRun: given.DryRun, Script: cmd.OutOrStdout(),
		RunStream: func(ctx context.Context, untilCaughtUp bool) error {
			settings := *c
			settings.Source.UntilCaughtUp = untilCaughtUp
			settings.Listen.Address = "" // the stream's own process may have the port
			_, err := launch.Run(ctx, &settings, launch.RunOptions{
				NameIsPinned: nameIsPinned(cmd),
				Explain:      func(err error, named *config.Config) error { return withCommands(err, cmd, named) },
			})
			return err
		},
	})
}
