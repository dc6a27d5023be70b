package emit

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/format/changefeed"
)

const (
	// feedEntry is stored with the checkpoint, and kept from the source.
	feedEntry   = "changefeed"
	feedVersion = 1
	// replayPatience ends the wait for a replay that never comes, as after a change of position or of the filter.
	replayPatience = 10 * time.Second
	// idleResolve is how often an idle stream resolves, and how far behind the present.
	idleResolve = 3 * time.Second
)

// feedClock keeps a changefeed's times from going backwards. It is saved before each request,
// so rows that are repeated after a crash get later times than any that were sent. While those
// overwrite newer versions the receiver's rows match no moment of the source, so nothing is resolved.
type feedClock struct {
	encoder *changefeed.Encoder
	// These count source transactions since the sink opened: those that an earlier
	// attempt may have posted, and those that the checkpoint covers.
	replay, committed int64
	// advanced is when committed last grew.
	advanced time.Time
	// moved is when a change last came or the clock last moved without one. It is zero
	// until a batch comes, so that a command which only edits the checkpoint posts nothing.
	moved    time.Time
	resolved changefeed.Time
	saved    savedFeed
}

type savedFeed struct {
	Version int `json:"version"`
	// Time is no earlier than any that was sent.
	Time changefeed.Time `json:"time"`
	// Ahead counts the source transactions beyond the checkpoint that may have been posted.
	Ahead int64 `json:"ahead"`
}

func (f *feedClock) restore(entry string) error {
	var saved savedFeed
	if entry != "" && (json.Unmarshal([]byte(entry), &saved) != nil || saved.Version != feedVersion) {
		return errors.New("the changefeed's clock under --state is damaged or from a newer release: upgrade replicant, or restore the folder")
	}
	f.encoder.Restart(saved.Time)
	*f = feedClock{encoder: f.encoder, replay: saved.Ahead, advanced: time.Now(), saved: saved}
	return nil
}

// entry returns what to save, unless that is saved already.
func (f *feedClock) entry() (entry string, differs bool) {
	begun, _ := f.encoder.Transactions()
	state := savedFeed{feedVersion, f.encoder.Time(), max(f.replay, begun) - f.committed}
	if state == f.saved || state.Time == (changefeed.Time{}) {
		return "", false
	}
	f.saved = state
	text, _ := json.Marshal(state) // numbers cannot fail
	return string(text), true
}

// observe lets the clock follow the present while the source is alive and has no changes.
func (f *feedClock) observe(batch *events.Batch) {
	switch now := time.Now(); {
	case len(batch.Changes) > 0, f.moved.IsZero():
		f.moved = now
	case now.Sub(f.moved) >= idleResolve:
		f.moved = now
		f.encoder.Idle(now.Add(-idleResolve))
	}
}

// resolve returns a time to promise, if there is a new one. Every row has been posted.
func (f *feedClock) resolve() (changefeed.Time, bool) {
	begun, ended := f.encoder.Transactions()
	if ended == f.committed && time.Since(f.advanced) > replayPatience {
		f.replay = 0
	}
	if f.moved.IsZero() || begun > ended || ended < f.replay || f.encoder.Time() == f.resolved {
		return f.resolved, false
	}
	f.resolved = f.encoder.Seal()
	return f.resolved, true
}

// commit returns the entry to save with the checkpoint.
func (f *feedClock) commit() (entry string, differs bool) {
	if _, ended := f.encoder.Transactions(); ended > f.committed {
		f.committed, f.advanced = ended, time.Now()
	}
	return f.entry()
}
