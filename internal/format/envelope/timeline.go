package envelope

import (
	"slices"
	"time"
)

// Timeline orders moments across restores of the source, which move its positions backwards. Events do not tell
// of a restore, but the sender lists its tables again after one. So across such a listing only times count.
type Timeline struct {
	// listings are in the order of their times, which are cut to seconds as those of some servers' events are.
	listings []Moment
}

// Learn takes in the next revisions.
func (t *Timeline) Learn(revisions ...Revision) {
	for _, r := range revisions {
		at := r.At
		at.Time = at.Second()
		if r.Relisted {
			t.listings = append(t.listings, at)
		} else if last, found := t.last(); found && at.Time < last.Time && at.Compare(last.Mark) > 0 {
			// A listing's time is by the sender's clock, and must not be later than a statement that followed it.
			t.listings[len(t.listings)-1].Time = at.Time
		}
	}
}

func (t *Timeline) last() (Moment, bool) {
	if len(t.listings) == 0 {
		return Moment{}, false
	}
	return t.listings[len(t.listings)-1], true
}

// Before is Moment.Before for moments that a restore may lie between.
func (t *Timeline) Before(m, n Moment) bool {
	if m.Time != 0 && n.Time != 0 && t.Relists(min(m.Time, n.Time), max(m.Time, n.Time)) {
		return m.Time < n.Time
	}
	return m.Before(n)
}

// Relists reports whether the tables were listed again after one time, and no later than another.
func (t *Timeline) Relists(after, through int64) bool {
	return slices.ContainsFunc(t.listings, func(l Moment) bool { return after < l.Time && l.Time <= through })
}

// Second returns the time, cut to whole seconds.
func (m Mark) Second() int64 { return m.Time - m.Time%time.Second.Microseconds() }
