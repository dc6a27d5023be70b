package compare

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/replicant-cdc/replicant/internal/base/retry"
)

// keyRange is the keys above after, up to and including through. A nil bound is open.
type keyRange struct{ after, through []string }

// where returns the range's condition, given a function that writes the condition for the keys above a bound, or up to it.
func (r keyRange) where(compare func(bound []string, above bool) string) string {
	condition := "1 = 1"
	if r.after != nil {
		condition += " AND (" + compare(r.after, true) + ")"
	}
	if r.through != nil {
		condition += " AND (" + compare(r.through, false) + ")"
	}
	return condition
}

// cutFunc returns the key that many rows after a bound, or nil if there are fewer.
type cutFunc func(ctx context.Context, after []string, rows int) ([]string, error)

// splitter cuts a table's keys into ranges, and compares several of them at once.
type splitter struct {
	pace    *Pace
	cut     cutFunc
	compare func(context.Context, keyRange) (*reading, error)
}

// read compares the ranges that follow a key, until the table ends, the time is over or there are enough suspects.
// It returns what they showed, and the last key that they cover, which is nil at the table's end.
func (s splitter) read(ctx context.Context, after []string, length time.Duration) (total *reading, last []string, err error) {
	total, last = newReading(), after
	var mu sync.Mutex // guards total
	group, ctx := errgroup.WithContext(ctx)
	compare := func(r keyRange) error {
		found, err := s.compare(ctx, r)
		if err == nil {
			mu.Lock()
			defer mu.Unlock()
			total.add(found)
		}
		return err
	}
	deadline := time.Now().Add(length)
	isEnough := func() bool {
		mu.Lock()
		defer mu.Unlock()
		return len(total.suspects) >= MaxDifferences || !time.Now().Before(deadline)
	}
	group.Go(func() error {
		for {
			r, err := s.next(ctx, last)
			if err != nil {
				return err
			}
			if err := s.pace.ranges.Acquire(ctx, 1); err != nil {
				return err
			}
			group.Go(func() error {
				defer s.pace.ranges.Release(1)
				return retry.Briefly(ctx, func() error { return compare(r) })
			})
			last = r.through
			if last == nil {
				return nil
			}
			if err := s.pace.wait(ctx, s.pace.rangeRows); err != nil || isEnough() {
				return err
			}
		}
	})
	err = group.Wait()
	return total, last, err
}

// next returns the range that starts after a key.
func (s splitter) next(ctx context.Context, after []string) (keyRange, error) {
	r := keyRange{after: after}
	err := retry.Briefly(ctx, func() (err error) {
		r.through, err = s.cut(ctx, after, s.pace.rangeRows)
		return err
	})
	return r, err
}
