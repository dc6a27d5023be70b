package tracker

import (
	"context"
	"errors"
	"time"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/offsets"
	"github.com/replicant-cdc/replicant/status"
)

// Watch returns a sink that passes each call on to sink, and tells the tracker of it.
func (t *Tracker) Watch(sink events.Sink) events.Sink {
	return &watchedSink{Sink: sink, tracker: t, pending: newTally()}
}

type watchedSink struct {
	events.Sink
	tracker *Tracker
	pending tally
	// taken is the open sink's Traits.Taken.
	taken func() []events.Change
}

func (w *watchedSink) Open(ctx context.Context) (offsets.Checkpoint, error) {
	w.tracker.beginSinkCall()
	checkpoint, err := w.Sink.Open(ctx)
	w.tracker.endSinkCall(err, func(now time.Time) { w.tracker.recordOpen(checkpoint, now) })
	if err == nil {
		w.taken = w.Traits().Taken
	}
	if held, is := errors.AsType[*offsets.HeldError](err); is {
		w.tracker.locked(func(now time.Time) { w.tracker.recordStandby(held.By, now) })
	}
	return checkpoint, err
}

func (w *watchedSink) Write(ctx context.Context, batch *events.Batch) error {
	w.tracker.beginSinkCall()
	err := w.Sink.Write(ctx, batch)
	w.tracker.endSinkCall(err, w.tracker.recordWrite)
	counted := *batch
	if w.taken != nil {
		counted.Changes = w.taken()
	}
	w.pending.add(&counted)
	return err
}

func (w *watchedSink) Commit(ctx context.Context, changed offsets.Checkpoint) error {
	defer w.pending.reset()
	w.tracker.beginSinkCall()
	err := w.Sink.Commit(ctx, changed)
	w.tracker.endSinkCall(err, func(now time.Time) {
		w.tracker.position.unread.Merge(changed)
		w.tracker.recordCommit(&w.pending, len(changed) > 0, now)
	})
	return err
}

func (w *watchedSink) Close() error {
	w.pending.reset()
	w.tracker.beginSinkCall()
	err := w.Sink.Close()
	w.tracker.endSinkCall(err, func(time.Time) {})
	w.tracker.locked(func(time.Time) { w.tracker.lease.confirmed = time.Time{} })
	return err
}

func (t *Tracker) beginSinkCall() {
	t.locked(func(now time.Time) {
		t.health.waitFor(status.Sink, now)
		t.history.inSink.set(true, now)
	})
}

// endSinkCall runs onSuccess under the lock, unless the call has failed.
func (t *Tracker) endSinkCall(err error, onSuccess func(now time.Time)) {
	t.locked(func(now time.Time) {
		t.health.waitFor(status.Source, now)
		t.history.inSink.set(false, now)
		if err != nil {
			t.failures.sinkFailed = !fault.IsExpected(err)
		} else {
			onSuccess(now)
		}
	})
}

// The methods below need the lock.

func (t *Tracker) recordStandby(holder offsets.Owner, now time.Time) {
	t.health.enter(status.Standby, now)
	t.health.holder = holder
	t.failures.sinkFailed = false
	t.position = newPosition(t.source.NewCheckpointReader())
}

func (t *Tracker) recordOpen(checkpoint offsets.Checkpoint, now time.Time) {
	t.health.mode, t.health.lastAccepted = status.Starting, now
	t.lease = lease{everHeld: true, confirmed: now}
	t.position.restart(t.source.NewCheckpointReader(), checkpoint)
	select {
	case t.opened <- struct{}{}:
	default:
	}
}

func (t *Tracker) recordWrite(now time.Time) {
	t.health.lastAccepted = now
	// A resumed stream is working from its first write, since its first commit may take long.
	// A new stream waits for that commit, which says whether there are tables to copy.
	if !t.position.lastRead.Position.IsZero() {
		t.health.endStart()
	}
}

// recordCommit counts a commit. advanced means that it has changed the checkpoint.
func (t *Tracker) recordCommit(commit *tally, advanced bool, now time.Time) {
	t.lease.confirmed, t.health.lastAccepted = now, now
	t.position.advance(commit, now)
	t.counts.add(commit)
	if advanced {
		t.counts.totals.Commits++
	}
	if advanced || commit.idle {
		t.health.progressed()
	}
}
