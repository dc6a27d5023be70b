// Package retry spaces the tries of work that has failed.
package retry

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/replicant-cdc/replicant/internal/base/fault"
)

// Backoff gives pauses that double from First up to Longest.
type Backoff struct {
	First, Longest time.Duration

	last time.Duration
}

// Next returns the next pause. It is cut by up to half at random, so that processes which failed together do not return together.
func (b *Backoff) Next() time.Duration {
	b.last = min(max(2*b.last, b.First), b.Longest)
	return b.last - rand.N(b.last/2+1)
}

// Wait sleeps for the next pause.
func (b *Backoff) Wait(ctx context.Context) error { return Sleep(ctx, b.Next()) }

// Reset starts again from First, as is due after progress.
func (b *Backoff) Reset() { b.last = 0 }

// Sleep waits for d. If ctx ends first, it returns that error.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// Briefly runs a read again after a transient error, such as a lost connection, for about ten seconds of waiting.
func Briefly(ctx context.Context, read func() error) error {
	const patience = 10 * time.Second
	backoff := Backoff{First: 20 * time.Millisecond, Longest: 3 * time.Second}
	var waited time.Duration
	for {
		err := read()
		if !fault.IsTransient(err) || waited >= patience {
			return err
		}
		pause := backoff.Next()
		if err := Sleep(ctx, pause); err != nil {
			return err
		}
		waited += pause
	}
}
