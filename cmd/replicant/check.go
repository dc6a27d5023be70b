package main

import (
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/replicant-cdc/replicant/apply/rehearse"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/app/config"
	"github.com/replicant-cdc/replicant/internal/app/launch"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/stream"
)

func checkCommand() *cobra.Command {
	cmd := addStreamFlags(&cobra.Command{
		Use:   "check",
		Short: "List every problem of the source and the sink with its fix, changing nothing",
		Args:  checkArgs,
		RunE:  runCheck,
	})
	cmd.Flags().Bool("json", false, "print one JSON object")
	cmd.Flags().Bool("rehearse", false, "try what a stream sends on the SQL target, in a scratch schema that is then removed; needs no MySQL")
	cmd.Flags().Bool("all", false, "list every finding, also where many are alike")
	cmd.Flags().String("fixes", "", "print only the SQL that mends what was found; --fixes=source or --fixes=target keeps to one `server`")
	cmd.Flags().Lookup("fixes").NoOptDefVal = bothServers
	return cmd
}

// checkOutput is what check prints. docs/check.md describes its JSON form.
type checkOutput struct {
	OK       bool             `json:"ok"`
	Target   string           `json:"target,omitempty"`
	Tables   int              `json:"tables"`
	Failures int              `json:"failures"`
	Warnings int              `json:"warnings"`
	Findings []events.Finding `json:"findings"`
	Notes    []config.Note    `json:"notes"`
	// The tables of the row memory, and those that will join it.
	Remembered []events.RememberedTable `json:"remembered,omitempty"`
	ToRemember []events.RememberedTable `json:"to_remember,omitempty"`
	Rules      []events.TableRules      `json:"rules,omitempty"`
	// Steps is nil unless the check is a rehearsal.
	Steps []rehearse.Result `json:"steps,omitzero"`
}

func runCheck(cmd *cobra.Command, _ []string) error {
	if _, err := serversToFix(cmd); err != nil {
		return err
	}
	c, err := loadSettings(cmd, os.Stderr)
	if err != nil {
		return err
	}
	if rehearsal, _ := cmd.Flags().GetBool("rehearse"); rehearsal { // it was declared as one
		return runRehearsal(cmd, c)
	}
	report, err := launch.Check(cmd.Context(), c, nameIsPinned(cmd))
	if err != nil {
		return err
	}
	return printCheck(cmd, report, c.Notes, nil)
}

func runRehearsal(cmd *cobra.Command, c *config.Config) error {
	if !c.Destination().IsSQL() {
		return fault.Usage(errors.New("--rehearse tries a SQL target: pass --to postgresql://user@host:port/database, " +
			"or leave the flag out to check another kind of sink"))
	}
	ctx := cmd.Context()
	if !signal.Ignored(syscall.SIGHUP) { // under nohup the rehearsal goes on
		hangup, stop := signal.NotifyContext(ctx, syscall.SIGHUP)
		defer stop()
		ctx = hangup
	}
	report, err := rehearse.Run(ctx, c.To, c.Target)
	if err != nil {
		return err
	}
	return printCheck(cmd, stream.CheckReport{Engine: report.Target, Findings: report.Findings}, nil, append([]rehearse.Result{}, report.Steps...))
}

// printCheck prints what was found, and fails the command if that has a failure.
func printCheck(cmd *cobra.Command, report stream.CheckReport, notes []config.Note, steps []rehearse.Result) (err error) {
	failures := report.Count(events.Failure)
	output := checkOutput{
		OK: failures == 0, Target: report.Engine, Tables: report.Tables, Failures: failures, Warnings: report.Count(events.Warning), Steps: steps,
		Remembered: report.Remembered, ToRemember: report.ToRemember, Rules: report.Rules,
		Findings: append([]events.Finding{}, report.Findings...), Notes: append([]config.Note{}, notes...), // never null
	}
	asJSON, _ := cmd.Flags().GetBool("json") // both were declared as such
	all, _ := cmd.Flags().GetBool("all")
	switch servers, _ := serversToFix(cmd); { // runCheck has refused a wrong one
	case asJSON:
		err = printJSON(cmd.OutOrStdout(), output)
	case servers != nil:
		printFixes(cmd.OutOrStdout(), cmd.ErrOrStderr(), output.Findings, servers)
	default:
		output.print(cmd.OutOrStdout(), all)
	}
	if err == nil && !output.OK {
		return exitError{exitFailed}
	}
	return err
}
