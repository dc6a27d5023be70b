package emit

import (
	"context"
	"time"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/format"
	"github.com/replicant-cdc/replicant/internal/format/debezium"
)

// truncation returns a sink's events.Traits.Truncation. It tries a truncate on an encoder of its own, since settings, the format
// and transforms all have a say. isCompacted is nil for a sink without topics.
func (o Options) truncation(topic string, isCompacted func(ctx context.Context, topic string) (bool, error)) func(context.Context, *events.Table) (events.Truncation, error) {
	return func(ctx context.Context, table *events.Table) (events.Truncation, error) {
		encoder, err := o.trialEncoder(topic)
		if err != nil {
			return 0, err
		}
		topics := topicCollector{}
		if encoder.Encode(ctx, []events.Change{{Op: events.Truncate, Table: table, Origin: &events.Origin{Time: time.Now()}}}, topics) != nil {
			return events.TruncateRefused, refusalOfTable(encoder, table)
		}
		for name, tables := range topics {
			if len(tables) == 0 { // a heartbeat
				continue
			}
			if isCompacted == nil {
				return events.TruncateDelivered, nil
			}
			if compacted, err := isCompacted(ctx, name); compacted || err != nil {
				return events.TruncateRefused, err
			}
			return events.TruncateDelivered, nil
		}
		return events.TruncateSkipped, nil
	}
}

// refusalOfTable returns why an encoder takes none of a table's changes. It is nil if the refusal is only of truncates.
func refusalOfTable(encoder format.Encoder, table *events.Table) error {
	if records, ok := encoder.(*debezium.Encoder); ok {
		return records.Check(table)
	}
	return nil
}

func (k *Kafka) isCompacted(ctx context.Context, topic string) (bool, error) {
	session := k.session.Load()
	if session == nil {
		return false, errNotOpen
	}
	return session.IsCompacted(ctx, topic)
}
