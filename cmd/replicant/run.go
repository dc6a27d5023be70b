package main

import (
	"cmp"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/replicant-cdc/replicant/internal/admin"
	"github.com/replicant-cdc/replicant/internal/config"
	"github.com/replicant-cdc/replicant/internal/pipeline"
	"github.com/replicant-cdc/replicant/internal/progress"
	"github.com/replicant-cdc/replicant/internal/status"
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
	return operate(cmd, c, sink, func(tracker *status.Tracker) (pipeline.Source, error) {
		if err := checkAtStart(cmd.Context(), c, sink); err != nil {
			return nil, err
		}
		if err := takeOver(cmd.Context(), c, sink); err != nil {
			return nil, err
		}
		c.Source.Requests = sink.Requests
		c.Source.OnCopy = func(p replicant.CopyProgress) {
			tracker.Estimate(p.Table, p.Estimate)
			display.Report(c.Logger, p)
		}
		return replicant.New(c.Source)
	})
}

// operate runs a stream with all that an operator needs of it: --listen, and the report
// that status reads. The source is made last, so that health checks are answered meanwhile.
func operate(cmd *cobra.Command, c *config.Config, sink pipeline.Sink, newSource func(*status.Tracker) (pipeline.Source, error)) (err error) {
	name, pause := streamName(c), new(pipeline.Switch)
	tracker := status.NewTracker(status.Options{Name: name, Version: version, StallAfter: c.Listen.StallAfter, Conceal: config.ConcealPasswords})
	stopServing, err := admin.Serve(c.Listen, admin.Stream{
		Name: name, Connector: cmp.Or(c.Takeover.Connector, name), Version: version, Tracker: tracker, SetPaused: pause.SetPaused, Logger: c.Logger,
	})
	if err != nil {
		return err
	}
	defer stopServing()
	stopTracking := tracker.Keep(sink, status.Address(c.Source.URL), c.Logger)
	defer func() { stopTracking(err) }()
	source, err := newSource(tracker)
	if err != nil {
		return err
	}
	if converter, ok := source.(status.Converter); ok {
		tracker.CountConversions(converter)
	}
	if converter, ok := sink.(status.Converter); ok {
		tracker.CountConversions(converter)
	}
	defer runtime.KeepAlive(make([]byte, heapFloor))
	err = pipeline.Stream{Source: source, Sink: sink, Logger: c.Logger, Tracker: tracker, Pause: pause}.Run(cmd.Context())
	return withSkipCommand(err, cmd, c)
}

func streamName(c *config.Config) string { return cmp.Or(c.Name, "replicant") }
