package main

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
)

// bothServers is the value of --fixes when it is given none.
const bothServers = "both"

var serverHeadings = map[events.Server]string{events.OnSource: "-- In MySQL:", events.OnTarget: "-- In the target:"}

// checkArgs refuses any argument. Since the value of --fixes is optional, one after a space is taken for an argument.
func checkArgs(cmd *cobra.Command, args []string) error {
	asJSON, _ := cmd.Flags().GetBool("json") // it was declared as one
	switch wantsFixes := cmd.Flags().Changed("fixes"); {
	case wantsFixes && asJSON:
		return errors.New("--fixes prints SQL, and --json has the fixes among the findings: leave one of them out")
	case wantsFixes && len(args) > 0:
		return errors.New("--fixes takes its server after an equals sign: write --fixes=source or --fixes=target")
	}
	return cobra.NoArgs(cmd, args)
}

// serversToFix returns the servers that --fixes names, or nil without that flag.
func serversToFix(cmd *cobra.Command) ([]events.Server, error) {
	fixes, _ := cmd.Flags().GetString("fixes") // it was declared as one
	switch server := events.Server(fixes); server {
	case "":
		return nil, nil
	case bothServers:
		return []events.Server{events.OnSource, events.OnTarget}, nil
	case events.OnSource, events.OnTarget:
		return []events.Server{server}, nil
	}
	return nil, fault.Usage(fmt.Errorf("--fixes=%q names no server: write --fixes, --fixes=source or --fixes=target", fixes))
}

// printFixes prints each fix that is SQL for one of the servers, once. On notes it says how many findings that leaves.
func printFixes(out, notes io.Writer, findings []events.Finding, servers []events.Server) {
	for _, server := range servers {
		printed := map[string]bool{}
		for _, f := range findings {
			if f.RunOn != server || printed[f.Fix] {
				continue
			}
			if len(printed) == 0 {
				fmt.Fprintln(out, serverHeadings[server])
			}
			printed[f.Fix] = true
			fmt.Fprintln(out, f.Fix)
		}
	}
	left := slices.DeleteFunc(slices.Clone(findings), func(f events.Finding) bool { return slices.Contains(servers, f.RunOn) })
	if len(left) > 0 {
		fmt.Fprintf(notes, "findings that this SQL does not mend: %d; run check without --fixes to see them\n", len(left))
	}
}
