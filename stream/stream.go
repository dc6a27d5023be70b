// Package stream joins a source to a sink, with commits, retries, pauses and a status.
//
// Run is the short way to stream MySQL's changes into a sink. A Stream is what the command `replicant run` uses.
// A process may run any number of streams: they share nothing, and a panic in one ends only that one.
package stream

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/internal/core/supervisor"
	"github.com/replicant-cdc/replicant/internal/core/tracker"
	"github.com/replicant-cdc/replicant/status"
	"github.com/replicant-cdc/replicant/stream/internal/pipeline"
)

var policy = supervisor.Policy{
	Patience:      time.Second,
	ShutdownGrace: 18 * time.Second,
	RetryMessage:  "trying again from the checkpoint",
}

// Stream is a source joined to a sink. It is safe for concurrent use.
type Stream struct {
	source events.Source
	sink   events.Sink
	// traits are those of the closed sink.
	traits     events.Traits
	options    Options
	logger     *slog.Logger
	tracker    *tracker.Tracker
	supervisor *supervisor.Supervisor
	hasRun     atomic.Bool
}

// New joins a source to a closed sink. It does not connect. Neither may serve another stream at the same time.
func New(source events.Source, sink events.Sink, o Options) (*Stream, error) {
	switch {
	case source == nil, sink == nil:
		return nil, fault.Usage(errors.New("a stream needs a source and a sink"))
	case o.StallAfter < 0:
		return nil, fault.Usage(errors.New("the stream's StallAfter must not be negative"))
	}
	s := &Stream{source: source, sink: sink, options: o, logger: NamedLogger(cmp.Or(o.Logger, slog.Default()), o.Name)}
	err := fault.Catch(func() error {
		s.traits = sink.Traits()
		s.tracker = tracker.New(tracker.Options{
			Name: o.Name, Version: o.Version, StallAfter: o.StallAfter, Conceal: o.Conceal, Source: source, Sink: s.traits,
		})
		return nil
	})
	if err != nil {
		return nil, err
	}
	s.supervisor = supervisor.New(policy, s.tracker, s.logger)
	return s, nil
}

// Run makes the quick checks, opens the sink, and writes and commits to it from its checkpoint on.
// While another process holds the sink's lease, it waits as a standby.
//
// After an error that matches ErrTransient it resumes from the sink's checkpoint. Any other error ends it. It returns
// nil when the source is done, or when ctx has ended and the commit in flight is finished. A Stream runs only once.
func (s *Stream) Run(ctx context.Context) error {
	if s.hasRun.Swap(true) {
		return fault.Usage(errors.New("a Stream runs only once: make another with New"))
	}
	if !s.options.SkipMonitoring {
		return s.tracker.Monitor(ctx, s.logger, s.run)
	}
	err := fault.Catch(func() error { return s.run(ctx) })
	s.tracker.Stop(err)
	return err
}

func (s *Stream) run(ctx context.Context) error {
	if !s.options.SkipChecks {
		if err := checkAtStart(ctx, s.source, s.traits, s.options.TakesOver, s.logger); err != nil {
			return s.unlessRetired(ctx, err)
		}
	}
	err := pipeline.Run(ctx, pipeline.Config{
		Source: s.source, Sink: s.tracker.Watch(s.sink), OnStandby: s.options.OnStandby,
		Supervisor: s.supervisor, Observer: s.tracker, Logger: s.logger,
	})
	if err != nil && s.options.Explain != nil {
		return s.options.Explain(err)
	}
	return err
}

// unlessRetired replaces the failure of a check if the stream is retired, since its source may be gone or changed by now.
func (s *Stream) unlessRetired(ctx context.Context, failure error) error {
	if s.traits.ReadRetired == nil {
		return failure
	}
	if retired, _ := s.traits.ReadRetired(ctx); retired { // if the sink cannot tell, the failure stands
		return fault.Retired(errors.New("the stream was retired by cutover, and its tables now belong to the application"))
	}
	return failure
}

// Check looks for all that would stop the stream or surprise its operator, as `replicant check` does. It changes nothing.
// Problems are findings: the error is the context's, or ErrPanic. Do not call it while Run is running.
func (s *Stream) Check(ctx context.Context) (report CheckReport, err error) {
	err = fault.Catch(func() (err error) {
		report, err = checkAll(ctx, s.source, s.traits, s.options.TakesOver)
		return err
	})
	return report, err
}

// Pause asks for a pause and returns at once. The phase becomes status.Paused when the transaction in flight is committed.
// A paused stream keeps its lease, and holds no connection to the source.
func (s *Stream) Pause() { s.supervisor.Pause() }

// Resume ends a pause.
func (s *Stream) Resume() { s.supervisor.Resume() }

// Status describes the stream now. It does no I/O.
func (s *Stream) Status() *status.Report { return s.tracker.Report() }

// Phase returns the Phase and the Detail of Status, at less cost.
func (s *Stream) Phase() (phase status.Phase, detail string) { return s.tracker.Phase() }

// History returns the lag and the rate of the last ten minutes, oldest first.
func (s *Stream) History() []status.Point { return s.tracker.History() }

// Metrics returns the counters that Status lacks.
func (s *Stream) Metrics() status.Metrics { return s.tracker.Metrics() }
