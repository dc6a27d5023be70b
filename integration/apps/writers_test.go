//go:build apps

package apps

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// writers are an application's users, who write round after round until they are stopped.
type writers struct {
	rounds atomic.Int64
	cancel context.CancelFunc
	done   chan struct{}
	err    error // read once done is closed
}

func startWriting(t *testing.T, write func() error) *writers {
	ctx, cancel := context.WithCancel(t.Context())
	w := &writers{cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(w.done)
		for ctx.Err() == nil && w.err == nil {
			w.err = write()
			w.rounds.Add(1)
		}
	}()
	t.Cleanup(func() { <-w.done })
	return w
}

// awaitRounds waits until that many rounds have begun and ended.
func (w *writers) awaitRounds(t *testing.T, rounds int64) {
	t.Helper()
	underWay := w.rounds.Load() + 1
	rig.Eventually(t, "the application's writes", func() error {
		select {
		case <-w.done:
			return rig.GiveUp(w.err)
		default:
		}
		if w.rounds.Load() < underWay+rounds {
			return errors.New("they have not ended")
		}
		return nil
	})
}

// stop lets the round that is under way end.
func (w *writers) stop(t *testing.T) {
	t.Helper()
	w.cancel()
	<-w.done
	rig.Must(t, w.err)
}
