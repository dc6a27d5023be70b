package debezium

import (
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/format"
	"github.com/replicant-cdc/replicant/internal/format/jsontext"
)

var (
	transactionKeyOpening = structOf("io.debezium.connector.common.TransactionMetadataKey", 1, stringSchema.as("id")).opening()
	transactionOpening    = structOf("io.debezium.connector.common.TransactionMetadataValue", 1,
		stringSchema.as("status"), stringSchema.as("id"), int64Schema.orNull().as("event_count"),
		arrayOf(structOf("event.collection", 1, stringSchema.as("data_collection"), int64Schema.as("event_count")).orNull()).
			orNull().as("data_collections"),
		int64Schema.as("ts_ms"),
	).opening()
)

// boundary writes a BEGIN or END record.
func (e *Encoder) boundary(c *events.Change, out format.Output) error {
	if !e.options.Transactions {
		return nil
	}
	e.key = append(jsontext.AppendString(append(e.key[:0], `{"id":`...), c.Origin.Transaction), '}')
	idMember := e.key[1 : len(e.key)-1]
	e.record = format.Record{Topic: e.transactionTopic}
	e.setKey(transactionKeyOpening, e.key)

	dst := e.beginValue(transactionOpening, out)
	if c.Op == events.Begin {
		dst = append(append(dst, `{"status":"BEGIN",`...), idMember...)
		dst = append(dst, `,"event_count":null,"data_collections":null`...)
	} else {
		var total int64
		for _, count := range c.Counts {
			total += count.Count
		}
		dst = append(append(dst, `{"status":"END",`...), idMember...)
		dst = jsontext.AppendInt(append(dst, `,"event_count":`...), total)
		dst = appendList(append(dst, `,"data_collections":`...), c.Counts, appendCount)
	}
	dst = jsontext.AppendInt(append(dst, `,"ts_ms":`...), c.Origin.Time.UnixMilli())
	return e.endValue(append(dst, '}'), out)
}

func appendCount(dst []byte, count events.TableCount) []byte {
	// The two names are joined in place, the dot taking the place of the quotes between them.
	dst = jsontext.AppendString(append(dst, `{"data_collection":`...), count.Table.Database)
	dot := len(dst) - 1
	dst = jsontext.AppendString(dst[:dot], count.Table.Name)
	dst[dot] = '.'
	return append(jsontext.AppendInt(append(dst, `,"event_count":`...), count.Count), '}')
}
