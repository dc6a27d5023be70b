package snapshot

import (
	"testing"
	"time"
)

func TestWidthFollowsAMirrorAndNoOtherSink(t *testing.T) {
	now := time.Now()
	mirror, other := newWidth(6, true, now), newWidth(6, false, now)
	for i, step := range []struct {
		passed, heldUp time.Duration
		want           int
	}{
		{widthPeriod / 2, 0, 1}, // too soon to tell
		{widthPeriod / 2, 0, 2},
		{widthPeriod, 0, 4},
		{widthPeriod, 0, 6},
		{widthPeriod, widthPeriod / 10, 6},
		{widthPeriod, widthPeriod / 2, 3},
		{widthPeriod, widthPeriod, 1},
		{widthPeriod, widthPeriod, 1},
		{widthPeriod, widthPeriod / 10, 1},
	} {
		now = now.Add(step.passed)
		for _, w := range []*width{&mirror, &other} {
			w.heldUp += step.heldUp
			w.adjust(now)
		}
		if mirror.readers != step.want || other.readers != 6 {
			t.Fatalf("step %d: %d and %d readers, want %d and 6", i, mirror.readers, other.readers, step.want)
		}
	}
}
