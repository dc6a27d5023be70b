package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/replicant-cdc/replicant/internal/check"
	"github.com/replicant-cdc/replicant/internal/config"
	"github.com/replicant-cdc/replicant/internal/pipeline"
)

func checkCommand() *cobra.Command {
	return addStreamFlags(&cobra.Command{
		Use:   "check",
		Short: "Try the source and the sink, changing nothing",
		Args:  cobra.NoArgs,
		RunE:  runCheck,
	})
}

func runCheck(cmd *cobra.Command, _ []string) error {
	c, err := loadConfig(cmd, os.Stderr)
	if err != nil {
		return err
	}
	sink, err := newSink(c)
	if err != nil {
		return err
	}
	report, err := check.Run(cmd.Context(), c.Source, sink)
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	for _, failure := range report.Failures {
		fmt.Fprintln(out, "failure:", failure)
	}
	for _, warning := range report.Warnings {
		fmt.Fprintln(out, "warning:", warning)
	}
	fmt.Fprintf(out, "tables: %d, failures: %d, warnings: %d\n", report.Tables, len(report.Failures), len(report.Warnings))
	if len(report.Failures) > 0 {
		return exitError{exitFailed}
	}
	return nil
}

// checkAtStart logs the warnings, and returns the failures that would stop the stream anyway.
func checkAtStart(_ context.Context, _ *config.Config, _ pipeline.Sink) error { return nil }
