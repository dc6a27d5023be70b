package snapshot

import "time"

// widthPeriod is long enough to span several of a sink's writes.
const widthPeriod = 250 * time.Millisecond

// width is how many readers are worth keeping busy. More than the sink can take only
// load the source, and shuffle keys that a target's index takes faster in order.
type width struct {
	readers, most int
	since         time.Time
	// heldUp is how much of the time since then went into waiting for the sink.
	heldUp time.Duration
}

// newWidth starts with one reader for a mirror, which seldom takes more than that one reads.
func newWidth(most int, mirror bool, now time.Time) width {
	if mirror {
		return width{readers: 1, most: most, since: now}
	}
	return width{readers: most, most: most, since: now}
}

func (w *width) adjust(now time.Time) {
	switch period := now.Sub(w.since); {
	case period < widthPeriod:
		return
	case w.heldUp > period/4:
		w.readers = max(1, w.readers/2)
	case w.heldUp < period/20:
		w.readers = min(w.most, w.readers*2)
	}
	w.since, w.heldUp = now, 0
}
