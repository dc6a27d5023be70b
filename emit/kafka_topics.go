package emit

import (
	"cmp"
	"context"
	"slices"

	"github.com/replicant-cdc/replicant/emit/internal/kafka"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/format"
	"github.com/replicant-cdc/replicant/internal/status"
)

// PinnedTopic is a topic that has gained partitions which the stream does not use, so that no key moves.
type PinnedTopic = status.PinnedTopic

// PinnedTopics returns what an open sink knows of them. Any goroutine may call it.
func (k *Kafka) PinnedTopics() []PinnedTopic {
	if session := k.session.Load(); session != nil {
		return session.PinnedTopics()
	}
	return nil
}

// ReadPinnedTopics asks the cluster for them. It needs no Open.
func (k *Kafka) ReadPinnedTopics(ctx context.Context) ([]PinnedTopic, error) {
	return kafka.PinnedTopics(ctx, k.config)
}

// Repartition has the stream use all of a topic's partitions. It deletes the topic's records, which its consumers
// must have read, and asks for its tables to be copied again. The sink must have just been opened, and must be closed next.
func (k *Kafka) Repartition(ctx context.Context, topic string) error {
	session := k.session.Load()
	if session == nil {
		return errNotOpen
	}
	return session.Repartition(ctx, topic)
}

// AcceptTopics has the stream go on with topics as they are now: with all their partitions, and without
// the records that they have lost. The sink must have just been opened, and must be closed next.
func (k *Kafka) AcceptTopics(ctx context.Context, topics ...string) error {
	session := k.session.Load()
	if session == nil {
		return errNotOpen
	}
	return session.Accept(ctx, topics)
}

// journals returns the topics whose records are not rows and cannot be made again. Heartbeats are no loss.
func (o Options) journals(topic string) (topics []string) {
	switch o.Format {
	case "changefeed":
		return nil
	case "recordbus":
		return []string{cmp.Or(topic, o.Name)}
	}
	options, _ := o.debezium(topic) // the encoder was made from the same
	for _, name := range []string{options.Topics.SchemaChanges, options.Topics.Transactions} {
		if name != "" {
			topics = append(topics, name)
		}
	}
	return topics
}

// spelling returns the topic that a table has in this stream, given the one that a new stream would give it. Any goroutine may call it.
func (k *Kafka) spelling(table events.TableName, topic string) string {
	session := k.session.Load()
	if session == nil || format.IsASCII(table.String()) {
		return topic
	}
	if used := session.TopicsOf(table); len(used) > 0 && !slices.Contains(used, topic) {
		return used[0]
	}
	return topic
}
