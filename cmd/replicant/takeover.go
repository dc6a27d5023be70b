package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/replicant-cdc/replicant/internal/config"
	"github.com/replicant-cdc/replicant/internal/fault"
	"github.com/replicant-cdc/replicant/internal/pipeline"
	"github.com/replicant-cdc/replicant/internal/status"
	"github.com/replicant-cdc/replicant/internal/takeover"
	"github.com/replicant-cdc/replicant/internal/takeover/handover"
)

// takeOver settles where a stream without a checkpoint begins, before its source is made.
// The source asks only once the stream is claimed and known to be new.
func takeOver(ctx context.Context, c *config.Config, sink pipeline.Sink) error {
	connector := takeover.Connector{
		Options: c.Takeover, Prefix: cmp.Or(c.Topics.Prefix, streamName(c)), Security: c.Kafka.Security, Logger: c.Logger,
	}
	toKafka := strings.HasPrefix(c.To, "kafka://")
	hasStart := c.Source.Start != "" || strings.HasPrefix(c.Source.URL, "file:")
	switch asked := c.Takeover.Enabled || c.Takeover.Offset != ""; {
	case asked && (hasStart || c.Format == "recordbus"):
		return fault.Usage(errors.New("--takeover starts at a Debezium connector's offset, so it cannot go with source.start, binlog files or --format recordbus"))
	case asked:
		if toKafka {
			connector.Kafka = cmp.Or(connector.Kafka, c.To)
		}
		c.Source.Takeover = func(ctx context.Context) (*handover.Handover, error) {
			from, err := connector.Read(ctx)
			if err == nil {
				from.OtherKeys = len(c.Columns.Keys) > 0
			}
			return from, err
		}
	case toKafka && !hasStart && !c.SnapshotChosen() && c.Format != "recordbus" && !status.WasReset(ctx, sink):
		connector.Kafka = c.To
		c.Source.Takeover = func(ctx context.Context) (*handover.Handover, error) { return nil, refuseUsedTopics(ctx, connector) }
	}
	return nil
}

// refuseUsedTopics keeps a forgotten --takeover from publishing every row again, or from leaving a gap.
func refuseUsedTopics(ctx context.Context, connector takeover.Connector) error {
	topic, err := connector.UsedTopic(ctx)
	if err != nil {
		return fmt.Errorf("look for records in the stream's topics: %w", err)
	}
	if topic == "" {
		return nil
	}
	return fault.Usage(fmt.Errorf("the stream has no checkpoint, and topic %q already holds records: pass --takeover to go on where a Debezium "+
		"connector stopped, --snapshot initial to publish every row again, or --snapshot never to publish only changes from now on", topic))
}
