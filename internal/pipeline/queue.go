package pipeline

import (
	"context"
	"time"
	"unsafe"

	"golang.org/x/sync/semaphore"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/status"
)

const (
	// These are what the source may read ahead while a commit is in flight. For a mirror that makes the next commit.
	queueMemory, mirrorQueueMemory = 3 << 20, 16 << 20
	queueBatches                   = 1024
)

// queue hands batches from the source to the sink. It is bounded in bytes, so a slow sink slows the reader.
type queue struct {
	batches chan weighed
	// arrived has a token after a put.
	arrived chan struct{}
	room    *semaphore.Weighted
	memory  int64
	tracker *status.Tracker
}

type weighed struct {
	*events.Batch
	weight int64
}

func newQueue(tracker *status.Tracker, traits events.Traits) *queue {
	q := &queue{batches: make(chan weighed, queueBatches), arrived: make(chan struct{}, 1), memory: queueMemory, tracker: tracker}
	if traits.Mirror {
		q.memory = mirrorQueueMemory
	}
	q.room = semaphore.NewWeighted(q.memory)
	return q
}

func (q *queue) put(ctx context.Context, b *events.Batch) error {
	values := 0
	for i := range b.Changes {
		values += len(b.Changes[i].Before) + len(b.Changes[i].After)
	}
	memory := b.Size + len(b.Changes)*int(unsafe.Sizeof(events.Change{})) + values*int(unsafe.Sizeof(events.Value{}))
	w := weighed{b, min(int64(memory), q.memory)}
	q.tracker.HeldUp(true)
	defer q.tracker.HeldUp(false)
	if err := q.room.Acquire(ctx, w.weight); err != nil {
		return err
	}
	select {
	case q.batches <- w:
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case q.arrived <- struct{}{}:
	default:
	}
	return nil
}

// staysEmpty reports whether there is no batch, and none comes for that long.
func (q *queue) staysEmpty(patience time.Duration) bool {
	if patience == 0 || len(q.batches) > 0 {
		return len(q.batches) == 0
	}
	for timeout := time.After(patience); len(q.batches) == 0; {
		select {
		case <-q.arrived: // perhaps of a batch that is already taken
		case <-timeout:
			return true
		}
	}
	return false
}
