package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/replicant-cdc/replicant/apply"
	"github.com/replicant-cdc/replicant/apply/plan"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/app/config"
	"github.com/replicant-cdc/replicant/internal/app/launch"
	"github.com/replicant-cdc/replicant/internal/app/progress"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/replicant"
)

const exitNotReady = 3

// planFlags are the flags of plan that no other command has.
type planFlags struct {
	asJSON        bool
	page          string
	rowsPerSecond int
	write         string
	force         bool
}

func planCommand() *cobra.Command {
	var f planFlags
	command := &cobra.Command{
		Use:   "plan",
		Short: "Report what a migration to a SQL target will take, changing nothing",
		Long: "Reads the definitions and the rows. Reports the settings to use, what the target would refuse or change, the expected time,\n" +
			"the DDL, and what must be ported by hand. Exits 0 if the copy can begin, 3 if something must be mended, and 1 if it could not tell.",
		Example: "  replicant plan --write shop.toml --source mysql://user:pw@127.0.0.1:3306/shop --to postgresql://app@127.0.0.1:5432/shop",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return runPlan(cmd, f) },
	}
	flags := command.Flags()
	flags.StringVar(&f.write, "write", "", "save the given and the recommended settings in this `file`, for 'run --config'")
	flags.BoolVar(&f.force, "force", false, "let --write replace a file that exists")
	flags.BoolVar(&f.asJSON, "json", false, "print the report as one JSON object")
	flags.StringVar(&f.page, "html", "", "also save the report in this `file`, as one page")
	flags.IntVar(&f.rowsPerSecond, "rows-per-second", 0, "limit the scan's rate, or with 0 lift the limit (by default it rests half of the time)")
	return addStreamFlags(command)
}

func runPlan(cmd *cobra.Command, f planFlags) error {
	if settings := given(cmd, configFlag); settings != "" && f.page != "" && absolute(settings) == absolute(f.page) {
		return fault.Usage(errors.New("--html and --config name one file, and the page would replace the settings: give it a name that ends in .html"))
	}
	if err := tryPage(f.page); err != nil {
		return err
	}
	c, err := gather(cmd)
	if err != nil {
		return fault.Usage(err)
	}
	file, err := prepareSettingsFile(cmd, f, c)
	if err != nil {
		return err
	}
	report, err := makePlan(cmd, f, c)
	if err != nil {
		return err
	}
	if f.asJSON {
		err = printJSON(cmd.OutOrStdout(), report)
	} else {
		_, err = fmt.Fprint(cmd.OutOrStdout(), report)
	}
	if err != nil {
		return err
	}
	if err := errors.Join(savePage(f.page, report), file.save(cmd.ErrOrStderr(), report)); err != nil {
		return err
	}
	switch report.Verdict {
	case plan.NotReady:
		return exitError{exitNotReady}
	case plan.Incomplete:
		return exitError{exitFailed}
	}
	return nil
}

func makePlan(cmd *cobra.Command, f planFlags, c *config.Config) (*plan.Report, error) {
	if err := completeForTarget(cmd, c); err != nil {
		return nil, err
	}
	display := progress.New(os.Stderr)
	display.Doing, display.Done = "scanning", "scanned"
	defer display.Close()
	logger, err := c.Log.NewLogger(display)
	if err != nil {
		return nil, err
	}
	return plan.Run(cmd.Context(), plan.Options{
		Source: c.Source, To: c.To, Target: c.Target,
		RowsPerSecond: f.rowsPerSecond, FullSpeed: f.rowsPerSecond == 0 && cmd.Flags().Changed("rows-per-second"),
		OnProgress: func(p replicant.CopyProgress) { display.Report(logger, p) },
		Check: func(ctx context.Context, source replicant.Options, target apply.Options) ([]events.Finding, error) {
			advised := *c
			advised.Source, advised.Target = source, target
			report, err := launch.Check(ctx, &advised, nameIsPinned(cmd))
			return report.Findings, err
		},
	})
}

// The page has the keys of rows, so only its owner may read it.
const pageMode = 0o600

// tryPage refuses before the scan a path that cannot be written. It leaves the file as it was, or absent.
func tryPage(path string) error {
	if path == "" {
		return nil
	}
	_, absent := os.Lstat(path)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, pageMode)
	if err != nil {
		return fault.Usage(fmt.Errorf("--html cannot be written: %w; name a file in a folder that this user may write to", err))
	}
	if absent != nil {
		defer os.Remove(path)
	}
	return file.Close()
}

func savePage(path string, report *plan.Report) error {
	if path == "" {
		return nil
	}
	var page bytes.Buffer
	if err := report.WriteHTML(&page); err != nil {
		return err
	}
	return os.WriteFile(path, page.Bytes(), pageMode)
}
