package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/app/launch"
)

func releaseCommand() *cobra.Command {
	return addStreamFlags(&cobra.Command{
		Use:   "release [SCHEMA.TABLE...]",
		Short: "Give up a stream's tables in a SQL target, so that another stream may write them",
		Long:  "The tables and their rows stay. Without arguments, all of the stream's tables are released. Stop the stream first.",
		Example: `  replicant release --name old --to postgresql://root@127.0.0.1:26257/defaultdb
  replicant release shop.orders --config replicant.toml`,
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := loadTargetConfig(cmd)
			if err != nil {
				return err
			}
			sink, err := findSQLStream(cmd.Context(), c.To, c.Target)
			if err != nil {
				return err
			}
			released, err := sink.Release(cmd.Context(), args...)
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "tables that stream %q has released: %d\n", launch.StreamName(c), released)
			keys, err := sink.Traits().ReadKeysAside(cmd.Context())
			if err != nil {
				return err
			}
			printAside(cmd.OutOrStdout(), keys, "foreign keys are still set aside; the next stream that fills their tables restores them, or you can:")
			triggers, err := sink.Traits().ReadTriggersDisabled(cmd.Context())
			printAside(cmd.OutOrStdout(), triggers, "triggers are still disabled; the cutover of the next stream that fills their tables enables them, or you can:")
			return err
		},
	})
}

func printAside(w io.Writer, all []events.Aside, heading string) {
	if len(all) > 0 {
		fmt.Fprintln(w, heading)
	}
	for _, aside := range all {
		fmt.Fprintln(w, aside.SQL)
	}
}
