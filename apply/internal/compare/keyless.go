package compare

import (
	"context"
	"encoding/binary"

	"golang.org/x/sync/errgroup"

	"github.com/replicant-cdc/replicant/internal/base/retry"
)

const (
	buckets = 1 << 14
	// groupRows is how many rows' sums are held at once, in about 30 MB.
	groupRows = 500_000
)

// bucket adds up the rows whose sums fall into it, so their order does not matter.
type bucket struct {
	sum  uint64
	rows int
}

// identity is the id of a row of a table without a key.
func identity(sum uint64) string { return string(binary.LittleEndian.AppendUint64(nil, sum)) }

// multisetComparer compares a table without a key: first by buckets, then row by row in the buckets that differ.
type multisetComparer struct {
	read      reader
	confirmer confirmer
	onRows    func(int64)
}

// run records the whole table as one part.
func (m multisetComparer) run(ctx context.Context, record func(Outcome) bool) error {
	var found *reading
	var source, target []bucket
	if err := retry.Briefly(ctx, func() (err error) {
		found, source, target, err = m.fillBuckets(ctx)
		return err
	}); err != nil {
		return err
	}
	var differences []Difference
	var changing int64
	for next := 0; next < buckets && len(differences) < MaxDifferences; {
		group, rows := make([]bool, buckets), 0
		for ; next < buckets && rows < groupRows; next++ {
			group[next] = source[next] != target[next]
			if group[next] {
				rows += source[next].rows + target[next].rows
			}
		}
		if rows == 0 {
			break
		}
		var counted *reading
		if err := retry.Briefly(ctx, func() (err error) {
			counted, err = m.countRows(ctx, group)
			return err
		}); err != nil {
			return err
		}
		more, moreChanging, err := m.confirmer.confirm(ctx, counted.suspects)
		if err != nil {
			return err
		}
		differences = append(differences, more...)
		changing += moreChanging
		counted.suspects = nil
		found.add(counted)
	}
	record(found.outcome(differences, changing, Cursor{Done: true}))
	return nil
}

func (m multisetComparer) fillBuckets(ctx context.Context) (found *reading, source, target []bucket, err error) {
	found = newReading()
	source, target = make([]bucket, buckets), make([]bucket, buckets)
	fill := func(side []bucket, r *row) {
		s := sum(r.data)
		side[s%buckets].sum += s
		side[s%buckets].rows++
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return m.read.scanSource(ctx, found.converted, func(r *row) {
			fill(source, r)
			found.rows++
			if found.rows%int64(m.read.pace.rangeRows) == 0 {
				m.onRows(int64(m.read.pace.rangeRows))
			}
		})
	})
	group.Go(func() error { return m.read.scanTarget(ctx, func(r *row) { fill(target, r) }) })
	return found, source, target, group.Wait()
}

// countRows counts each distinct row of some buckets on both sides.
func (m multisetComparer) countRows(ctx context.Context, group []bool) (*reading, error) {
	type counts struct{ source, outside, target int64 }
	rows := map[uint64]counts{}
	count := func(add func(*counts, *row)) func(*row) {
		var c counts
		return func(r *row) {
			if s := sum(r.data); group[s%buckets] {
				c = rows[s]
				add(&c, r)
				rows[s] = c
			}
		}
	}
	if err := m.read.scanSource(ctx, nil, count(func(c *counts, r *row) {
		c.source++
		if r.outside {
			c.outside++
		}
	})); err != nil {
		return nil, err
	}
	if err := m.read.scanTarget(ctx, count(func(c *counts, _ *row) { c.target++ })); err != nil {
		return nil, err
	}
	found := newReading()
	for s, c := range rows {
		switch kind, _ := m.read.table.judgeCounts(c.source, c.outside, c.target); {
		case kind != "":
			found.suspects = append(found.suspects, identity(s))
		case c.target > c.source:
			found.converted[Cause{Setting: m.read.table.keptBy}] += c.target - c.source
		case c.target < c.source:
			found.converted[Cause{Setting: FilterSetting}] += c.source - c.target
		}
	}
	return found, nil
}
