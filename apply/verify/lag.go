package verify

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/replicant-cdc/replicant/apply/internal/watch"
	"github.com/replicant-cdc/replicant/internal/base/retry"
)

// lagWatcher waits for the stream to catch up, and keeps the least certain status that it was seen in. It is safe for concurrent use.
type lagWatcher struct {
	stream *watch.Stream
	wait   time.Duration

	mu     sync.Mutex
	status StreamStatus
}

// catchUp waits until a running stream has reached the end of the binlog, and done reports true.
func (w *lagWatcher) catchUp(ctx context.Context, done func(*watch.View) bool) (view *watch.View, err error) {
	err = retry.Briefly(ctx, func() error {
		view, err = w.stream.CatchUp(ctx, done)
		return err
	})
	if err != nil {
		return nil, err
	}
	if view.Running && !view.CaughtUp {
		return nil, fmt.Errorf("the stream has not reached %s within %s, so lag cannot be told from differences: "+
			"let it catch up or raise --wait, then go on with --resume", view.End.Position, w.wait)
	}
	w.note(statusOf(view))
	return view, nil
}

func statusOf(view *watch.View) StreamStatus {
	switch {
	case view.Absent:
		return Absent
	case view.Retired:
		return Retired
	case !view.CaughtUp:
		return Behind
	case !view.Running:
		return Stopped
	}
	return Running
}

func (w *lagWatcher) note(status StreamStatus) {
	byCertainty := []StreamStatus{Running, Stopped, Behind, Retired, Absent}
	w.mu.Lock()
	defer w.mu.Unlock()
	if slices.Index(byCertainty, status) > slices.Index(byCertainty, w.status) {
		w.status = status
	}
}
