// Package supervisor keeps long-running work going. It decides which errors are retried and for how long,
// waits as a standby, holds the work during a pause, and bounds the time that a shutdown may take.
package supervisor

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/internal/base/retry"
	"github.com/replicant-cdc/replicant/offsets"
)

const (
	firstDelay, longestDelay = 50 * time.Millisecond, 5 * time.Second
	standbyEvery             = time.Second
	// longPatience replaces Policy.Patience once there is a sign that the addresses are right.
	longPatience = 20 * time.Second
)

// Policy is what differs between the kinds of work.
type Policy struct {
	// Patience is how long transient errors are retried before the work has ever got going.
	// It is short, since a wrong address is then the likelier cause.
	Patience time.Duration
	// ShutdownGrace is how long the commit in flight may take once the work is told to stop. It must leave
	// time to close a sink that does not answer, within the 30 seconds that service managers allow.
	ShutdownGrace time.Duration
	// RetryMessage is logged before each retry.
	RetryMessage string
}

// Observer is told what the supervisor does, as a tracker.Tracker is.
type Observer interface {
	Retry(err error)
	SetPaused(paused bool) (changed bool)
}

// Supervisor supervises one stream or receiver. It is safe for concurrent use.
type Supervisor struct {
	policy   Policy
	observer Observer
	logger   *slog.Logger
	pause    pauseSwitch

	established, patient, progressed atomic.Bool
}

// New returns a supervisor of work that has not got going yet.
func New(policy Policy, observer Observer, logger *slog.Logger) *Supervisor {
	return &Supervisor{policy: policy, observer: observer, logger: logger}
}

// MarkEstablished notes that the work has got going, so that transient errors are retried without a limit from now on.
func (s *Supervisor) MarkEstablished() { s.established.Store(true) }

// IsEstablished reports whether the work has ever got going.
func (s *Supervisor) IsEstablished() bool { return s.established.Load() }

// ExtendPatience notes a sign that the addresses are right, such as a stored checkpoint, so that a start is retried for longer.
func (s *Supervisor) ExtendPatience() { s.patient.Store(true) }

// MarkProgress notes that something was committed, so that the delay before the next retry is short again.
func (s *Supervisor) MarkProgress() { s.progressed.Store(true) }

// GraceContext returns the context for work in flight. It ends the policy's ShutdownGrace after ctx does, or at release.
func (s *Supervisor) GraceContext(ctx context.Context) (work context.Context, release func()) {
	work, abandon := context.WithCancel(context.WithoutCancel(ctx))
	unregister := context.AfterFunc(ctx, func() {
		_ = retry.Sleep(work, s.policy.ShutdownGrace) // release cuts it short
		abandon()
	})
	return work, func() {
		unregister()
		abandon()
	}
}

// Retry calls attempt until the table below says to return. The first row that fits counts.
//
//	attempt ends with                                     Retry
//	nil                                                   returns nil
//	a panic                                               returns fault.ErrPanic
//	a cancellation or a transient error, after ctx ended  returns nil
//	an error that is not transient                        returns it
//	an error with a time limit of its own (fault.Limited) tries again
//	another, not established and out of patience          returns it
//	another                                               tries again
func (s *Supervisor) Retry(ctx context.Context, attempt func() error) error {
	started := time.Now()
	backoff := retry.Backoff{First: firstDelay, Longest: longestDelay}
	for {
		err := fault.Catch(attempt)
		if fault.IsBusy(err) {
			s.ExtendPatience()
		}
		_, hasLimit := fault.TimeLeft(err)
		keepsTrying := hasLimit || s.IsEstablished()
		switch {
		case err == nil, errors.Is(err, fault.ErrPanic):
			return err
		case ctx.Err() != nil && (errors.Is(err, context.Canceled) || fault.IsTransient(err)):
			return nil
		case !fault.IsTransient(err), !keepsTrying && time.Since(started) > s.patience():
			return err
		}
		if s.progressed.Swap(false) {
			backoff.Reset()
		}
		delay := backoff.Next()
		if fault.IsExpected(err) {
			s.logger.Info("starting over", "reason", err)
		} else {
			s.observer.Retry(err)
			if keepsTrying || s.patient.Load() { // otherwise the error is about to be returned
				s.logger.Warn(s.policy.RetryMessage, "cause", err, "in", delay.Round(time.Millisecond))
			}
		}
		if retry.Sleep(ctx, delay) != nil {
			return nil //nolint:nilerr // a stop that was asked for is no failure
		}
	}
}

func (s *Supervisor) patience() time.Duration {
	if s.patient.Load() {
		return longPatience
	}
	return s.policy.Patience
}

// StandbyFunc is asked each time that another process is found to hold the lease. Its error ends the wait.
type StandbyFunc func(ctx context.Context, held *offsets.HeldError) error

// Acquire calls open until it takes the lease, and waits as a standby while another process has it. onStandby may be nil.
func (s *Supervisor) Acquire(ctx context.Context, open func(context.Context) error, onStandby StandbyFunc) error {
	for waiting := false; ; waiting = true {
		err := open(ctx)
		held, isHeld := errors.AsType[*offsets.HeldError](err)
		switch {
		case err == nil:
			if waiting {
				s.logger.Info("taking over the stream")
			}
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case !isHeld:
			return err
		}
		if onStandby != nil {
			if err := onStandby(ctx, held); err != nil {
				return err
			}
		}
		s.MarkEstablished()
		if !waiting {
			s.logger.Info("waiting as a standby", "owner", held.By.String())
		}
		if err := retry.Sleep(ctx, standbyEvery); err != nil {
			return err
		}
	}
}
