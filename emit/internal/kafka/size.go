package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/fault"
	"github.com/replicant-cdc/replicant/internal/format"
)

// batchOverhead and headerOverhead are at least what framing adds to a lone record and to a header.
const batchOverhead, headerOverhead = 100, 10

type tooLargeError struct{ error }

func headerSize(r *format.Record) (size int) {
	for _, h := range r.Headers {
		size += len(h.Name) + len(h.Value) + headerOverhead
	}
	return size
}

// admit refuses a record whose key and value, of length bytes together, are too large for the topic.
// It does not name the key, which is row data.
func (t topic) admit(r *format.Record, length int) error {
	size := batchOverhead + length + headerSize(r)
	if size <= t.maxMessageSize {
		return nil
	}
	what := "a record"
	if r.Table != nil {
		what = fmt.Sprintf("the record of table %q", r.Table.TableName)
	}
	if size > MaxMessageSize {
		return tooLargeError{fmt.Errorf("%s is %d bytes, and no more than %d can go to Kafka: leave the table out with --exclude", what, size, MaxMessageSize)}
	}
	return tooLargeError{fmt.Errorf("%s is %d bytes, and topic %q takes %d: raise the topic's max.message.bytes, and for topics yet to be created "+
		"kafka.max_message_size or the broker's message.max.bytes", what, size, r.Topic, t.maxMessageSize)}
}

// blame names the place and the transaction of a record that was too large. Records do not know theirs,
// so the changes are encoded again one by one, which a failed session can afford.
func (p *producer) blame(ctx context.Context, encoder format.Encoder, changes []events.Change, err error) error {
	var tooLarge tooLargeError
	if !errors.As(err, &tooLarge) {
		return err
	}
	for one := range slices.Chunk(changes, 1) {
		if origin := one[0].Origin; origin != nil && errors.As(encoder.Encode(ctx, one, gauge{p}), new(tooLargeError)) {
			return fault.Skippable(fmt.Errorf("at %s:%d, %w", origin.File, origin.Offset, tooLarge), origin.Transaction)
		}
	}
	return err
}

// gauge is a format.Output that only measures.
type gauge struct{ *producer }

func (gauge) Begin(*format.Record) []byte { return nil }

func (g gauge) End(r *format.Record, value []byte) error {
	if t, known := g.known(r.Topic); known {
		return t.admit(r, len(r.Key)+len(value))
	}
	return nil
}
