package kafka

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/replicant-cdc/replicant/internal/ledger"
	"github.com/replicant-cdc/replicant/internal/mailbox"
	"github.com/replicant-cdc/replicant/offsets"
)

// controlSegmentSize is the least that Kafka allows. Every Open reads the whole topic.
const controlSegmentSize = 1 << 20

// control follows the control topic. It is safe for concurrent use.
type control struct {
	stateLog

	mu   sync.Mutex
	next int64 // the offset to read on from
	view controlView
}

// controlView is the control topic as of some moment.
type controlView struct {
	claims   map[string]claim
	requests offsets.Checkpoint
	// begun means that the stream has had a checkpoint.
	begun bool
	// now is the broker's time at the last record.
	now time.Time
}

func newControl(c *cluster) *control {
	return &control{
		stateLog: stateLog{c, c.controlTopic()},
		view:     controlView{claims: map[string]claim{}, requests: offsets.Checkpoint{}},
	}
}

// read returns a view that has every record acknowledged before the call.
func (c *control) read(ctx context.Context) (controlView, error) {
	end, err := c.offset(ctx, highWatermark)
	if err != nil {
		return controlView{}, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.next == 0 {
		if c.next, err = c.offset(ctx, logStart); err != nil {
			return controlView{}, err
		}
	}
	for r, err := range c.records(ctx, c.next, end) {
		if err != nil {
			return controlView{}, err
		}
		if err := c.view.apply(r); err != nil {
			return controlView{}, fmt.Errorf("record %d of topic %q %w", r.Offset, c.topic, err)
		}
		c.next = r.Offset + 1
	}
	c.next = max(c.next, end)
	return controlView{claims: maps.Clone(c.view.claims), requests: maps.Clone(c.view.requests), begun: c.view.begun, now: c.view.now}, nil
}

func (v *controlView) apply(r *kgo.Record) error {
	v.now = r.Timestamp
	switch key := string(r.Key); {
	case r.Value == nil:
		delete(v.claims, key)
		delete(v.requests, key)
	case key == begunKey:
		v.begun = true
	case strings.HasPrefix(key, claimPrefix):
		stored := claim{Offset: r.Offset, renewed: r.Timestamp}
		if err := ledger.Unseal(r.Value, &stored); err != nil {
			return err
		}
		v.claims[key] = stored
	case strings.HasPrefix(key, mailbox.Prefix):
		var request string
		if err := ledger.Unseal(r.Value, &request); err != nil {
			return err
		}
		v.requests[key] = request
	}
	return nil
}

func (c *control) put(ctx context.Context, key string, value []byte) error {
	return c.cluster.put(ctx, c.topic, key, value)
}

func (c *control) remove(ctx context.Context, keys []string) error {
	for _, key := range keys {
		if err := c.put(ctx, key, nil); err != nil {
			return err
		}
	}
	return nil
}
