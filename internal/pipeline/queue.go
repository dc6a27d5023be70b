package pipeline

import (
	"context"
	"unsafe"

	"golang.org/x/sync/semaphore"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/status"
)

const (
	// queueMemory is what the source may read ahead while a commit is in flight.
	queueMemory  = 16 << 20
	queueBatches = 1024
)

// queue hands batches from the source to the sink. It is bounded in bytes, so a slow sink slows the reader.
type queue struct {
	batches chan weighed
	room    *semaphore.Weighted
	tracker *status.Tracker
}

type weighed struct {
	*events.Batch
	weight int64
}

func newQueue(tracker *status.Tracker) *queue {
	return &queue{batches: make(chan weighed, queueBatches), room: semaphore.NewWeighted(queueMemory), tracker: tracker}
}

func (q *queue) put(ctx context.Context, b *events.Batch) error {
	values := 0
	for i := range b.Changes {
		values += len(b.Changes[i].Before) + len(b.Changes[i].After)
	}
	memory := b.Size + len(b.Changes)*int(unsafe.Sizeof(events.Change{})) + values*int(unsafe.Sizeof(events.Value{}))
	w := weighed{b, min(int64(memory), queueMemory)}
	q.tracker.HeldUp(true)
	defer q.tracker.HeldUp(false)
	if err := q.room.Acquire(ctx, w.weight); err != nil {
		return err
	}
	select {
	case q.batches <- w:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
