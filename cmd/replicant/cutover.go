package main

import (
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/replicant-cdc/replicant/apply/cutover"
	"github.com/replicant-cdc/replicant/internal/app/progress"
)

func cutoverCommand() *cobra.Command {
	var options cutover.Options
	var undo bool
	command := &cobra.Command{
		Use:   "cutover",
		Short: "Make a SQL target ready for the application, and retire the stream",
		Long: "Stop the application and make MySQL read-only first. Compares the rows, adds counters, defaults and constraints,\n" +
			"and lists what it cannot carry over. Give it the same settings as run. After a failure the stream works as before.\n" +
			"While the application still runs, --dry-run finds all that would fail, and --prepare does the slow part.",
		Example: "  replicant cutover --dry-run --source mysql://user:pw@127.0.0.1:3306/shop --to postgresql://root@127.0.0.1:26257/defaultdb",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if undo {
				return undoCutover(cmd, options)
			}
			c, err := loadTargetConfig(cmd)
			if err != nil {
				return err
			}
			display := progress.New(os.Stderr)
			defer display.Close()
			options.Source, options.CopyWhere = c.Source.URL, c.Source.Copy.Where
			options.To, options.Target = c.To, c.Target
			options.Script, options.OnVerify = cmd.OutOrStdout(), verifyBars(display)
			_, err = cutover.Run(cmd.Context(), options) // the script has said all that the report does
			return err
		},
	}
	flags := command.Flags()
	flags.BoolVar(&options.DryRun, "dry-run", false, "print the SQL, find all that would fail, and change nothing")
	flags.BoolVar(&options.Prepare, "prepare", false, "only add and validate constraints and indexes, while the application and the stream run")
	flags.BoolVar(&options.WritesStopped, "writes-stopped", false, "go on although MySQL is not read-only, since nothing writes to the captured tables")
	flags.BoolVar(&options.NoVerify, "no-verify", false, "do not compare the rows of both sides first")
	flags.BoolVar(&options.NoValidate, "no-validate", false, "do not check existing rows against the foreign keys")
	flags.BoolVar(&undo, "undo", false, "take the stream up again, and discard what was written to the target since the cutover")
	flags.DurationVar(&options.Wait, "wait", time.Minute, "how long a running stream may take to catch up")
	return addStreamFlags(command)
}
