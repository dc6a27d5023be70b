package main

import (
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/replicant-cdc/replicant/internal/pipeline"
	"github.com/replicant-cdc/replicant/internal/progress"
	"github.com/replicant-cdc/replicant/replicant"
)

// heapFloor keeps the collector from running hundreds of times a second while
// little is live and much passes through. It is never touched, so it takes no memory itself.
const heapFloor = 32 << 20

func runCommand() *cobra.Command {
	return addStreamFlags(&cobra.Command{
		Use:   "run",
		Short: "Copy the existing rows, then follow the binlog",
		Example: `  replicant run --source mysql://user:pw@127.0.0.1:3306/shop
  replicant run --source mysql://user:pw@127.0.0.1:3306/shop --to kafka://127.0.0.1:9092
  replicant run --source mysql://user:pw@127.0.0.1:3306/shop --to postgresql://root@127.0.0.1:26257/defaultdb`,
		Args: cobra.NoArgs,
		RunE: run,
	})
}

func run(cmd *cobra.Command, _ []string) error {
	display := progress.New(os.Stderr)
	defer display.Close()
	c, err := loadConfig(cmd, display)
	if err != nil {
		return err
	}
	sink, err := newSink(c)
	if err != nil {
		return err
	}
	if err := checkAtStart(cmd.Context(), c, sink); err != nil {
		return err
	}
	if err := takeOver(cmd.Context(), c, sink); err != nil {
		return err
	}
	c.Source.Requests = sink.Requests
	c.Source.OnCopy = func(p replicant.CopyProgress) { display.Report(c.Logger, p) }
	source, err := replicant.New(c.Source)
	if err != nil {
		return err
	}
	defer runtime.KeepAlive(make([]byte, heapFloor))
	return pipeline.Run(cmd.Context(), source, sink, c.Logger)
}
