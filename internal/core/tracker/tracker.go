// Package tracker builds a stream's status. A Tracker follows the stream from inside its process
// and stores a report in the sink, and Read learns the same from outside.
package tracker

import (
	"context"
	"sync"
	"time"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/describe"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/offsets"
	"github.com/replicant-cdc/replicant/status"
)

// Thresholds are the settings that decide a stream's phase.
type Thresholds struct {
	// StallAfter is how long the stream may make no progress before it counts as stalled.
	// The default is many times the second between the batches of an idle source.
	StallAfter time.Duration `toml:"stall_after" default:"15s"`
}

// Source is the part of events.Source that a status needs.
type Source interface {
	NewCheckpointReader() events.CheckpointReader
	Backlog(ctx context.Context, at events.Position) (events.Backlog, error)
	Conversions() uint64
	EstimatedRows(table events.TableName) int64
}

// Options describes the stream that a Tracker follows. Every field may be left out.
type Options struct {
	Name, Version string
	// StallAfter is Thresholds.StallAfter.
	StallAfter time.Duration
	// Conceal takes secrets out of an error's message.
	Conceal func(string) string
	Source  Source
	Sink    events.Traits
}

// Tracker follows a stream in its process. It takes a lock for each batch, and
// none for a row. It is safe for concurrent use.
type Tracker struct {
	name    string
	owner   offsets.Owner
	process status.Process
	source  Source
	sink    events.Traits
	// opened gets a token when the sink has been opened, so that a report is stored at once.
	opened chan struct{}

	// mu guards the parts below, which have no locks of their own.
	mu       sync.Mutex
	health   health
	failures failures
	position position
	counts   counts
	history  history
	lease    lease
}

// lease is what is known of this process's right to write the stream.
type lease struct {
	everHeld bool
	// confirmed is when the sink last opened or committed. It is zero while the sink is closed.
	confirmed time.Time
}

// New returns the tracker of a stream that is starting.
func New(o Options) *Tracker {
	if o.Source == nil {
		o.Source = noSource{}
	}
	now, owner := time.Now(), offsets.NewOwner()
	thresholds := describe.WithDefaults(Thresholds{StallAfter: o.StallAfter})
	t := &Tracker{
		name:     o.Name,
		owner:    owner,
		process:  status.Process{Host: owner.Host, PID: owner.PID, Version: o.Version, Started: now.UTC()},
		source:   o.Source,
		sink:     o.Sink,
		opened:   make(chan struct{}, 1),
		health:   newHealth(thresholds.StallAfter, now),
		failures: failures{conceal: o.Conceal},
		position: newPosition(o.Source.NewCheckpointReader()),
		counts:   newCounts(),
		history:  newHistory(now),
	}
	if o.Sink.WatchRetries != nil {
		o.Sink.WatchRetries(t.retryInBackground)
	}
	return t
}

// locked runs f under the lock.
func (t *Tracker) locked(f func(now time.Time)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	f(time.Now())
}

// SetPaused records the start or the end of a pause, and reports whether that is news.
func (t *Tracker) SetPaused(paused bool) (changed bool) {
	t.locked(func(now time.Time) {
		changed = paused != (t.health.mode == status.Paused)
		if paused {
			t.health.enter(status.Paused, now)
		} else if changed {
			t.health.enter(status.Starting, now)
		}
	})
	return changed
}

// Finishing records that the source is done, and that the stream waits for the sink's remaining work.
func (t *Tracker) Finishing() { t.locked(func(now time.Time) { t.health.enter(status.Indexing, now) }) }

// Backpressure records that the source begins or ends a wait for room in the queue.
func (t *Tracker) Backpressure(waiting bool) {
	t.locked(func(now time.Time) { t.history.backpressure.set(waiting, now) })
}

// Retry records a failure after which the stream tries again.
func (t *Tracker) Retry(err error) {
	t.locked(func(now time.Time) {
		t.counts.totals.Retries++
		t.failures.recordRetry(err, t.health.isFailing(), now)
		t.health.fail()
	})
}

// retryInBackground records a failure of the sink's work beside the stream, or with nil the end of those failures.
func (t *Tracker) retryInBackground(err error) {
	t.locked(func(now time.Time) {
		if err == nil {
			t.failures.background = nil
			return
		}
		t.counts.totals.Retries++
		t.failures.recordBackgroundRetry(err, now)
	})
}

// Stop records the end of the stream, and its cause unless that is nil.
func (t *Tracker) Stop(cause error) {
	t.locked(func(now time.Time) {
		t.health.mode = status.Stopped
		if cause != nil && !fault.IsRetired(cause) {
			t.failures.recordFatal(cause, now)
		}
	})
}

// Phase returns the phase and its reason, at less cost than Report.
func (t *Tracker) Phase() (phase status.Phase, detail string) {
	t.locked(func(now time.Time) { phase, detail = t.health.phase(t.progress(), now) })
	return phase, detail
}

// Report describes the stream now.
func (t *Tracker) Report() *status.Report {
	r := &status.Report{Name: t.name, Process: new(t.process)}
	t.locked(func(now time.Time) {
		progress := t.progress()
		r.Time = now.UTC()
		r.Phase, r.Detail = t.health.phase(progress, now)
		r.Totals = t.counts.totals
		r.LastError = t.failures.last
		r.Retrying = t.retrying()
		setPosition(r, progress.Position, t.position.through)
		setTables(r, progress.Tables, t.counts.byTable, t.source.EstimatedRows)
		r.Remembered = progress.Remembered
		t.position.setLag(r, now)
		recent := t.history.recent(t.counts.totals, now)
		r.Rates = recent.rates()
		r.CopiedPerSecond = t.history.copyRate(t.counts.totals, now)
		r.Bottleneck = t.bottleneck(r, recent)
	})
	r.Totals.Conversions = t.source.Conversions()
	if t.sink.Conversions != nil {
		r.Totals.Conversions += t.sink.Conversions()
	}
	if t.sink.PinnedTopics != nil {
		r.PinnedTopics = t.sink.PinnedTopics()
	}
	return r
}

// retrying returns what is being tried again, or nil. The stream's own retry hides that of background work.
func (t *Tracker) retrying() *status.Retry {
	switch {
	case t.health.mode == status.Stopped:
		return nil
	case t.health.isFailing():
		return t.failures.stream
	}
	return t.failures.background
}

func (t *Tracker) bottleneck(r *status.Report, recent reading) status.Stage {
	switch {
	case r.Phase != status.Stopped && t.health.isFailing():
		return t.failures.atFault
	case r.Phase == status.Stalled:
		return t.health.waitingFor
	case r.Phase == status.Indexing:
		return status.Sink
	case r.Phase.IsWorking():
		return recent.bottleneck(r)
	}
	return status.NoStage
}

// Metrics returns the counters that a Report lacks.
func (t *Tracker) Metrics() (m status.Metrics) {
	t.locked(func(now time.Time) {
		m.ByTable, m.OtherTables = t.counts.metrics()
		m.InSink = t.history.inSink.read(now)
		m.Backpressure = t.history.backpressure.read(now)
	})
	return m
}

// History returns the last ten minutes, oldest first.
func (t *Tracker) History() (points []status.Point) {
	t.locked(func(time.Time) { points = t.history.points() })
	return points
}

// noSource is the Source of a receiver, whose input has no checkpoint of ours and no log to ask about.
type noSource struct{}

func (noSource) NewCheckpointReader() events.CheckpointReader { return noCheckpoint{} }
func (noSource) Conversions() uint64                          { return 0 }
func (noSource) EstimatedRows(events.TableName) int64         { return 0 }

func (noSource) Backlog(ctx context.Context, at events.Position) (events.Backlog, error) {
	return NoBacklog(ctx, at)
}

type noCheckpoint struct{}

func (noCheckpoint) Validate(offsets.Checkpoint) error { return nil }
func (noCheckpoint) Apply(offsets.Checkpoint)          {}
func (noCheckpoint) Progress() events.Progress         { return events.Progress{} }
