package main

import (
	"cmp"
	"errors"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/replicant-cdc/replicant/internal/admin"
	"github.com/replicant-cdc/replicant/internal/config"
	"github.com/replicant-cdc/replicant/internal/fault"
	"github.com/replicant-cdc/replicant/internal/receive"
	"github.com/replicant-cdc/replicant/internal/registry"
	"github.com/replicant-cdc/replicant/internal/status"
)

func applyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "apply",
		Short: "Apply Debezium events from Kafka, HTTP or stdin to a SQL target",
		Example: `  replicant apply --from 'kafka://127.0.0.1:9092/replicant.shop.*' --to postgresql://root@127.0.0.1:26257/defaultdb
  replicant apply --from http://127.0.0.1:8080 --to postgresql://root@127.0.0.1:26257/defaultdb
  replicant apply --from - --to postgresql://root@127.0.0.1:26257/defaultdb < events.jsonl`,
		Args: cobra.NoArgs,
		RunE: runApply,
	}
	command.Flags().String("from", "", "kafka://host:9092/topic-or-pattern, http(s)://host:port to listen on, or - for stdin")
	return addStreamFlags(command)
}

func runApply(cmd *cobra.Command, _ []string) error {
	c, err := loadTargetConfig(cmd)
	if err != nil {
		return err
	}
	if c.Receive.From = cmp.Or(cmd.Flag("from").Value.String(), os.Getenv(config.Variable("from")), c.Receive.From); c.Receive.From == "" {
		return fault.Usage(errors.New("no input is given: pass --from kafka://host:9092/topic, --from http://127.0.0.1:8080, or --from - for stdin"))
	}
	if cmd.Flags().Changed("include") || cmd.Flags().Changed("exclude") {
		return fault.Usage(errors.New("apply takes every event that it is given: choose the topics in --from, or give --include and --exclude to the sender"))
	}
	settings := receive.Config{
		Options: c.Receive, To: c.To, Target: c.Target, Kafka: c.Kafka.Security, Stdin: cmd.InOrStdin(), UntilCaughtUp: c.Source.UntilCaughtUp,
	}
	if c.Registry.URL != "" {
		client, err := registry.NewClient(c.Registry.Connection)
		if err != nil {
			return fault.Usage(err)
		}
		settings.Registry = registry.NewDecoder(client)
	}
	name := streamName(c)
	tracker := status.NewTracker(status.Options{Name: name, Version: version, StallAfter: c.Listen.StallAfter})
	settings.Monitor = receive.NewMonitor(tracker)
	stopServing, err := admin.Serve(c.Listen, admin.Stream{
		Name: name, Connector: name, Version: version, Tracker: tracker, SetPaused: settings.Monitor.SetPaused, Logger: c.Logger,
	})
	if err != nil {
		return err
	}
	defer stopServing()
	// The tracker is never told that a sink was opened, so it stores no report: the processes of a group would overwrite each other's.
	defer tracker.Keep(nil, nil, c.Logger)(nil)
	defer runtime.KeepAlive(make([]byte, heapFloor))
	return receive.Run(cmd.Context(), settings)
}
