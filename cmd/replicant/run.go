package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/replicant-cdc/replicant/internal/app/config"
	"github.com/replicant-cdc/replicant/internal/app/heap"
	"github.com/replicant-cdc/replicant/internal/app/launch"
	"github.com/replicant-cdc/replicant/internal/app/progress"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/stream"
)

func runCommand() *cobra.Command {
	return addStreamFlags(&cobra.Command{
		Use:   "run",
		Short: "Copy the existing rows, then follow the binlog",
		Example: `  replicant run --source mysql://user:pw@127.0.0.1:3306/shop
  replicant run --source mysql://user:pw@127.0.0.1:3306/shop --to kafka://127.0.0.1:9092
  replicant run --source mysql://user:pw@127.0.0.1:3306/shop --to postgresql://root@127.0.0.1:26257/defaultdb`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			display := progress.New(os.Stderr)
			defer display.Close()
			c, err := loadSettings(cmd, display)
			if err != nil {
				return err
			}
			heap.AddHeadroom()
			name, err := launch.Run(cmd.Context(), c, launch.RunOptions{
				NameIsPinned: nameIsPinned(cmd),
				OnCopy:       display.Report,
				Explain:      func(err error, named *config.Config) error { return withCommands(err, cmd, named) },
			})
			if fault.IsRetired(err) { // the migration has ended as it should
				stream.NamedLogger(c.Logger, name).Info(err.Error())
				return nil
			}
			return logLastError(c, name, err)
		},
	})
}
