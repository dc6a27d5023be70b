package rig

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Patience bounds every wait. It is generous because it only matters when something is broken,
// and a loaded machine must not look broken.
const Patience = 2 * time.Minute

type finalError struct{ error }

// GiveUp marks an error of a condition as one that waiting longer cannot cure.
func GiveUp(err error) error { return finalError{err} }

// Await polls condition until it returns nil or gives up, ctx ends, or Patience runs out.
func Await(ctx context.Context, condition func() error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, Patience, fmt.Errorf("timed out after %s", Patience))
	defer cancel()
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		err := condition()
		if err == nil {
			return nil
		}
		if final, ok := errors.AsType[finalError](err); ok {
			return final.error
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), err)
		case <-time.After(pause):
		}
	}
}
