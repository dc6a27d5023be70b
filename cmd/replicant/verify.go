package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/replicant-cdc/replicant/apply/verify"
	"github.com/replicant-cdc/replicant/internal/app/progress"
	"github.com/replicant-cdc/replicant/replicant"
)

const exitDifferent = 3

func verifyCommand() *cobra.Command {
	options := verify.DefaultOptions()
	var asJSON bool
	command := &cobra.Command{
		Use:   "verify [database.table...]",
		Short: "Compare MySQL with a SQL target, and name the rows that differ",
		Long: "Compares the stream's tables, or those named, while writes go on. Give it the same settings as run.\n" +
			"Exits 0 if they are equal, 3 if they differ, and 1 if it could not tell.",
		Example: "  replicant verify --source mysql://user:pw@127.0.0.1:3306/shop --to postgresql://root@127.0.0.1:26257/defaultdb",
		Args:    cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Tables = args
			if cmd.Flags().Changed("wait") {
				options.Persist = options.Wait
			}
			report, err := runVerify(cmd, options)
			if err != nil {
				return err
			}
			return printReport(cmd, report, asJSON)
		},
	}
	flags := command.Flags()
	flags.BoolVar(&asJSON, "json", false, "print the report as one JSON object")
	flags.BoolVar(&options.Repair, "repair", false, "have the stream read again what differs")
	flags.BoolVar(&options.Resume, "resume", false, "go on from where an unfinished run stopped, as saved under --state")
	flags.IntVar(&options.Parallel, "parallel", options.Parallel, "how many key ranges are compared at once")
	flags.IntVar(&options.RowsPerSecond, "rows-per-second", 0, "limit the rate (default no limit)")
	flags.IntVar(&options.MaxListed, "max-listed", options.MaxListed, "how many rows are named for each table")
	flags.DurationVar(&options.Wait, "wait", options.Wait,
		"how long a running stream may take to catch up; without one, how long a row must differ (then 5s by default)")
	return addStreamFlags(command)
}

func runVerify(cmd *cobra.Command, o verify.Options) (*verify.Report, error) {
	c, err := loadTargetConfig(cmd)
	if err != nil {
		return nil, err
	}
	display := progress.New(os.Stderr)
	defer display.Close()
	o.Logger, err = c.Log.NewLogger(display)
	if err != nil {
		return nil, err
	}
	o.OnProgress = verifyBars(display)
	o.Source = c.Source
	o.To, o.Target = c.To, c.Target
	o.State = cmp.Or(c.State, o.State)
	return verify.Run(cmd.Context(), o)
}

func verifyBars(display *progress.Display) func(verify.Progress) {
	barsOnly := slog.New(slog.DiscardHandler) // the display's own log lines speak of copying
	return func(p verify.Progress) {
		display.Report(barsOnly, replicant.CopyProgress{Table: p.Table, Rows: p.Rows, Estimate: p.Estimate, Done: p.Done})
	}
}

func printReport(cmd *cobra.Command, report *verify.Report, asJSON bool) (err error) {
	if asJSON {
		err = json.NewEncoder(cmd.OutOrStdout()).Encode(report)
	} else {
		_, err = fmt.Fprint(cmd.OutOrStdout(), report)
	}
	switch {
	case err != nil:
		return err
	case report.Result == verify.Different:
		return exitError{exitDifferent}
	case report.Result == verify.Incomplete:
		return errors.New("some tables could not be compared")
	}
	return nil
}
