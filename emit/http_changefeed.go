package emit

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/replicant-cdc/replicant/internal/format/changefeed"
)

const (
	// feedEntry is stored with the checkpoint, and kept from the source.
	feedEntry   = "changefeed"
	feedVersion = 1
	// replayPatience ends the wait for a replay that never comes, as after a change of position or of the filter.
	replayPatience = 10 * time.Second
)

func (o Options) changefeedEncoder(topic string) *changefeed.Encoder {
	return changefeed.NewEncoder(changefeed.Options{
		Name: o.Name, Topic: topic, FullTableNames: o.HTTP.FullTableNames, StopAtZeroDate: o.ZeroDates == "stop", Logger: o.Logger,
	})
}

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
	resolved changefeed.Time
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
	*f = feedClock{encoder: f.encoder, replay: saved.Ahead, advanced: time.Now()}
	return nil
}

func (f *feedClock) entry() string {
	begun, _ := f.encoder.Transactions()
	text, _ := json.Marshal(savedFeed{feedVersion, f.encoder.Time(), max(f.replay, begun) - f.committed}) // numbers cannot fail
	return string(text)
}

// resolve returns a time to promise, if there is a new one. Every row has been posted.
func (f *feedClock) resolve() (changefeed.Time, bool) {
	begun, ended := f.encoder.Transactions()
	if ended == f.committed && time.Since(f.advanced) > replayPatience {
		f.replay = 0
	}
	if begun > ended || ended < f.replay || f.encoder.Time() == f.resolved {
		return f.resolved, false
	}
	f.resolved = f.encoder.Seal()
	return f.resolved, true
}

// commit returns the entry to save with the checkpoint.
func (f *feedClock) commit() string {
	if _, ended := f.encoder.Transactions(); ended > f.committed {
		f.committed, f.advanced = ended, time.Now()
	}
	return f.entry()
}
