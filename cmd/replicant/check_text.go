package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/core/finding"
	"github.com/replicant-cdc/replicant/settings"
	"github.com/replicant-cdc/replicant/status"
)

// shownAlike is how many like findings are printed before the rest are only counted.
const shownAlike = 3

// print writes the verdict and then the details. With all, it leaves out no finding.
func (o checkOutput) print(out io.Writer, all bool) {
	fmt.Fprintln(out, o.verdict())
	if o.Target != "" {
		fmt.Fprintf(out, "target: %s\n", o.Target)
	}
	for _, step := range o.Steps {
		fmt.Fprintf(out, "%s: %s\n", step.Outcome, step.Name)
	}
	for _, group := range finding.Group(o.Findings) {
		printAlike(out, group, all)
	}
	for _, note := range o.Notes {
		fmt.Fprintf(out, "%s: %s\n", note.Kind, note.Text)
	}
	printRules(out, o.Rules)
	if text := status.RememberedText(o.Remembered); text != "" {
		fmt.Fprintf(out, "remembered: %s\n", strings.ReplaceAll(text, "\n", "\n  "))
	}
	for _, t := range o.ToRemember {
		fmt.Fprintf(out, "to be remembered: %q, which takes about %s in MySQL\n", t.TableName, settings.Size(t.Bytes))
	}
}

func (o checkOutput) verdict() string {
	outcome, counted, count := "ready", "tables", o.Tables
	if !o.OK {
		outcome = "not ready"
	}
	if o.Steps != nil {
		counted, count = "steps", len(o.Steps)
	}
	return fmt.Sprintf("%s; %s: %d, failures: %d, warnings: %d", outcome, counted, count, o.Failures, o.Warnings)
}

func printAlike(out io.Writer, group []events.Finding, all bool) {
	shown := group
	if !all && len(group) > shownAlike+1 { // a count would be no shorter than one more finding
		shown = group[:shownAlike]
	}
	for _, f := range shown {
		fmt.Fprintf(out, "%s: %v\n", f.Severity, f.Err())
	}
	if rest := group[len(shown):]; len(rest) > 0 {
		fixes := ""
		if rest[0].RunOn != "" {
			fixes = ", and --fixes prints their SQL"
		}
		fmt.Fprintf(out, "  and %d more %ss like these: --all lists them%s\n", len(rest), rest[0].Severity, fixes)
	}
}
