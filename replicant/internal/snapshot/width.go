package snapshot

import "time"

// widthPeriod is long enough to span several of a sink's writes.
const widthPeriod = 250 * time.Millisecond

// width is how many readers to keep busy. A mirror gets no more than it can take, since more
// shuffle keys that its index takes faster in order. Any other sink gets them all.
type width struct {
	readers, least, most int
	since                time.Time
	// heldUp is how much of the time since then went into waiting for the sink.
	heldUp time.Duration
}

func newWidth(most int, mirror bool, now time.Time) width {
	least := most
	if mirror {
		least = 1
	}
	return width{readers: least, least: least, most: most, since: now}
}

func (w *width) adjust(now time.Time) {
	switch period := now.Sub(w.since); {
	case period < widthPeriod:
		return
	case w.heldUp > period/4:
		w.readers = max(w.least, w.readers/2)
	case w.heldUp < period/20:
		w.readers = min(w.most, w.readers*2)
	}
	w.since, w.heldUp = now, 0
}
