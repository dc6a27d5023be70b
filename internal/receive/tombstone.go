package receive

import (
	"context"

	"github.com/cespare/xxhash/v2"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/format/envelope"
)

// gravestone remembers the key of the last delete event. A tombstone that follows its own event says nothing new.
type gravestone uint64

// decode is Decoder.Decode that also resolves tombstones.
func (g *gravestone) decode(ctx context.Context, d *envelope.Decoder, r *envelope.Record, e *envelope.Event) error {
	err := d.Decode(ctx, r, e)
	switch {
	case err != nil:
		return err
	case e.Tombstone && *g != gravestone(xxhash.Sum64(r.Key)):
		return d.Bury(ctx, r, e)
	case e.Op == events.Delete:
		*g = gravestone(xxhash.Sum64(r.Key))
	case e.Table != nil:
		*g = 0
	}
	return nil
}
