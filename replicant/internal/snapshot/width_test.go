package snapshot

import (
	"testing"
	"time"
)

func TestWidthFollowsTheSink(t *testing.T) {
	now := time.Now()
	w := newWidth(6, false, now)
	for i, step := range []struct {
		passed, heldUp time.Duration
		want           int
	}{
		{widthPeriod / 2, widthPeriod / 2, 6}, // too soon to tell
		{widthPeriod / 2, 0, 3},
		{widthPeriod, widthPeriod, 1},
		{widthPeriod, widthPeriod, 1},
		{widthPeriod, widthPeriod / 10, 1},
		{widthPeriod, 0, 2},
		{widthPeriod, 0, 4},
		{widthPeriod, 0, 6},
	} {
		now, w.heldUp = now.Add(step.passed), w.heldUp+step.heldUp
		if w.adjust(now); w.readers != step.want {
			t.Fatalf("step %d: %d readers, want %d", i, w.readers, step.want)
		}
	}
}

func TestMirrorStartsWithOneReaderAndGetsMoreIfItKeepsUp(t *testing.T) {
	now := time.Now()
	w := newWidth(4, true, now)
	for _, want := range []int{1, 2, 4, 4} {
		if w.readers != want {
			t.Fatalf("%d readers, want %d", w.readers, want)
		}
		now = now.Add(widthPeriod)
		w.adjust(now)
	}
}
