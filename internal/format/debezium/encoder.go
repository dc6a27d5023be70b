// Package debezium encodes changes as Debezium 3.6's MySQL connector does with
// Kafka Connect's JsonConverter. docs/events.md lists the deliberate differences.
package debezium

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/format"
	"github.com/replicant-cdc/replicant/internal/format/jsontext"
)

// Options says what an Encoder writes.
type Options struct {
	// Name starts every topic's name, and must be legal in one.
	Name string
	// Version is source.version.
	Version string
	// Topic, if set, takes the row events of all tables.
	Topic string
	// Schemas puts each key and value beside its schema.
	Schemas bool
	// Transactions adds BEGIN and END records and the transaction block.
	Transactions bool
	// SchemaChanges publishes DDL.
	SchemaChanges bool
	// Tombstones follows each delete with a null value.
	Tombstones bool
	// StopAtZeroDate refuses days that the calendar lacks, instead of replacing them.
	StopAtZeroDate bool
	Logger         *slog.Logger
	// Now is the clock.
	Now func() time.Time
}

// Encoder is a format.Encoder. All that it keeps between batches can be made again.
type Encoder struct {
	options          Options
	sourceOpening    []byte
	transactionTopic string
	topics           *format.Topics
	tables           map[events.TableName]*table
	// warned holds the names of the columns whose zero dates were logged.
	warned      map[events.TableName]map[string]bool
	conversions atomic.Uint64

	now   time.Time
	clock []byte // from the op letter to the end of the envelope
	run   run

	// These are reused from record to record.
	record        format.Record
	header        [1]format.Header
	key, otherKey []byte
	wrappedKey    []byte
}

// NewEncoder returns an Encoder.
func NewEncoder(o Options) *Encoder {
	return &Encoder{
		options:          o,
		sourceOpening:    sourceOpening(o),
		transactionTopic: o.Name + ".transaction",
		topics:           format.NewTopics(o.Name, o.Topic),
		tables:           map[events.TableName]*table{},
		warned:           map[events.TableName]map[string]bool{},
	}
}

// Conversions counts the zero dates that were replaced.
func (e *Encoder) Conversions() uint64 { return e.conversions.Load() }

// Encode gives out the records for the changes.
func (e *Encoder) Encode(_ context.Context, changes []events.Change, out format.Output) error {
	e.readClock()
	for i := range changes {
		var err error
		switch c := &changes[i]; c.Op {
		case events.Read, events.Insert, events.Update, events.Delete, events.Truncate:
			err = e.row(c, out)
		case events.Begin, events.End:
			err = e.boundary(c, out)
		case events.Define:
			err = e.define(c, out)
		case events.CopyStart, events.ReloadStart, events.CopyEnd: // Debezium has no record for these
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *Encoder) readClock() {
	e.now = e.options.Now()
	dst := jsontext.AppendInt(append(e.clock[:0], `","ts_ms":`...), e.now.UnixMilli())
	dst = jsontext.AppendInt(append(dst, `,"ts_us":`...), e.now.UnixMicro())
	e.clock = append(jsontext.AppendInt(append(dst, `,"ts_ns":`...), e.now.UnixNano()), '}')
}

// setKey gives the record a key, inside the schema's opening if schemas are on.
func (e *Encoder) setKey(opening, payload []byte) {
	e.record.Key, e.record.Label = payload, payload
	if e.options.Schemas && len(payload) > 0 {
		e.wrappedKey = append(append(append(e.wrappedKey[:0], opening...), payload...), '}')
		e.record.Key = e.wrappedKey
	}
}

// beginValue starts the record, and returns the buffer for the payload of its value.
func (e *Encoder) beginValue(opening []byte, out format.Output) []byte {
	dst := out.Begin(&e.record)
	if e.options.Schemas {
		dst = append(dst, opening...)
	}
	return dst
}

func (e *Encoder) endValue(dst []byte, out format.Output) error {
	if e.options.Schemas {
		dst = append(dst, '}')
	}
	return out.End(&e.record, dst)
}
