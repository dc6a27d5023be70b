package main

import (
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/replicant-cdc/replicant/internal/check"
	"github.com/replicant-cdc/replicant/internal/config"
	"github.com/replicant-cdc/replicant/internal/fault"
	"github.com/replicant-cdc/replicant/internal/finding"
	"github.com/replicant-cdc/replicant/internal/pipeline"
)

func checkCommand() *cobra.Command {
	cmd := addStreamFlags(&cobra.Command{
		Use:   "check",
		Short: "List every problem of the source and the sink with its fix, changing nothing",
		Args:  cobra.NoArgs,
		RunE:  runCheck,
	})
	cmd.Flags().Bool("json", false, "print one JSON object")
	return cmd
}

// checkOutput is what check prints. docs/check.md describes its JSON form.
type checkOutput struct {
	OK       bool              `json:"ok"`
	Tables   int               `json:"tables"`
	Failures int               `json:"failures"`
	Warnings int               `json:"warnings"`
	Findings []finding.Finding `json:"findings"`
	Notes    []config.Note     `json:"notes"`
}

func runCheck(cmd *cobra.Command, _ []string) error {
	c, err := loadSettings(cmd, os.Stderr)
	if err != nil {
		return err
	}
	// A sink that cannot be read is reported by the checks, with all else.
	if err := resolveName(cmd, c); fault.IsUsage(err) {
		return err
	}
	sink, err := newSink(c)
	if err != nil {
		return err
	}
	if err := c.Listen.Validate(); err != nil {
		return err
	}
	report, err := check.Run(cmd.Context(), streamToCheck(c, sink))
	if err != nil {
		return err
	}
	report.Findings = append(checkName(cmd, c, report), report.Findings...)
	failures := report.Count(finding.Failure)
	output := checkOutput{
		OK: failures == 0, Tables: report.Tables, Failures: failures, Warnings: report.Count(finding.Warning),
		Findings: append([]finding.Finding{}, report.Findings...), Notes: append([]config.Note{}, c.Notes...), // never null
	}
	if asJSON, _ := cmd.Flags().GetBool("json"); asJSON { // it was declared as one
		err = printJSON(cmd.OutOrStdout(), output)
	} else {
		output.print(cmd.OutOrStdout())
	}
	if err == nil && !output.OK {
		return exitError{exitFailed}
	}
	return err
}

// checkName finds out whether the stream's name is another's.
func checkName(cmd *cobra.Command, c *config.Config, report check.Report) []finding.Finding {
	if slices.ContainsFunc(report.Findings, func(f finding.Finding) bool { return f.Check == finding.SinkConnection }) {
		return nil
	}
	stored, err := peekStream(cmd.Context(), *c, streamName(c))
	if err != nil {
		return nil // the report has it
	}
	if err := claimantOf(cmd, c).Judge(stored, false); err != nil {
		return []finding.Finding{finding.Of("checkpoint", err)}
	}
	return nil
}

func (o checkOutput) print(out io.Writer) {
	for _, f := range o.Findings {
		fmt.Fprintf(out, "%s: %v\n", f.Severity, f.Err())
	}
	for _, note := range o.Notes {
		fmt.Fprintf(out, "%s: %s\n", note.Kind, note.Text)
	}
	fmt.Fprintf(out, "tables: %d, failures: %d, warnings: %d\n", o.Tables, o.Failures, o.Warnings)
}

func streamToCheck(c *config.Config, sink pipeline.Sink) check.Stream {
	s := check.Stream{Source: c.Source, Sink: sink, Publishing: c.Options, Target: c.Target, TakesOver: c.Takeover.Enabled || c.Takeover.Offset != ""}
	if isSQL(c.To) {
		s.TargetURL = c.To
	}
	return s
}
