package compare

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"
)

const (
	// lookupKeys keeps a query's list of keys within what MySQL's optimiser turns into index ranges.
	lookupKeys = 1000
	// maxSuspects bounds the keys that one range yields. Only the target's side of a range can be larger.
	maxSuspects = 2 * MaxDifferences
	// shortestPart is the least time between two saves of a table's progress.
	shortestPart = 2 * time.Second
)

// rangeComparer compares a table with a key. It goes through MySQL's keys, and if the servers sort them
// differently then through the target's too, since MySQL's ranges do not show the target's extra rows.
type rangeComparer struct {
	read      reader
	confirmer confirmer
	onRows    func(int64)
	estimate  int64
	// keySums adds up MySQL's keys. It is nil if the servers sort the keys alike.
	keySums *keySums
	// subtracted means that the target's keys have been taken off those sums.
	subtracted bool
	// poorScans counts the consecutive ranges of which a scan of the target found less than half.
	poorScans atomic.Int32
}

// run goes part by part: each is read in parallel, confirmed, and then recorded.
func (c *rangeComparer) run(ctx context.Context, at Cursor, record func(Outcome) bool) error {
	if !c.read.table.sortsAlike() {
		c.keySums = newKeySums(c.estimate)
	}
	length := shortestPart
	for {
		found, next, err := c.readPart(ctx, at, length)
		if err != nil {
			return err
		}
		began := time.Now()
		differences, changing, err := c.confirmer.confirm(ctx, found.suspects)
		if err != nil {
			return err
		}
		c.read.source.originals.clear()
		length = max(shortestPart, 4*time.Since(began)) // so that waiting for a slow stream takes a fifth of the time
		if found.overflowed && len(differences) < MaxDifferences {
			continue // the stream has since removed the extra rows, which may have hidden others
		}
		if !record(found.outcome(differences, changing, next)) || next.Done {
			return nil
		}
		at = next
		if at.InTarget && at.After == nil {
			if err := c.subtractTargetKeys(ctx); err != nil {
				return err
			}
			if c.keySums.isEmpty() {
				record(newReading().outcome(nil, 0, Cursor{Done: true}))
				return nil
			}
		}
	}
}

// readPart compares ranges for about a length of time, and returns where to go on.
func (c *rangeComparer) readPart(ctx context.Context, from Cursor, length time.Duration) (*reading, Cursor, error) {
	found, last, err := c.readAfter(ctx, from, length)
	if last == nil {
		return found, Cursor{InTarget: true, Done: from.InTarget || c.read.table.sortsAlike()}, err
	}
	return found, Cursor{After: last, InTarget: from.InTarget}, err
}

func (c *rangeComparer) readAfter(ctx context.Context, from Cursor, length time.Duration) (found *reading, last []string, err error) {
	switch {
	case !from.InTarget:
		return splitter{pace: c.read.pace, cut: c.read.source.cut, compare: c.compareRange}.read(ctx, from.After, length)
	case c.read.table.HashesKey():
		return c.findExtraByScan(ctx, from.After)
	}
	return splitter{pace: c.read.pace, cut: c.read.target.cut, compare: c.findExtra}.read(ctx, from.After, length)
}

// subtractTargetKeys saves most of the second scan, since only the keys that the sums then show need be looked for in MySQL.
// Keys that were counted twice, or before the run was resumed, only cause needless look-ups.
func (c *rangeComparer) subtractTargetKeys(ctx context.Context) error {
	_, err := c.read.scanTargetKeys(ctx, nil, func() bool { return false }, func(r *row) { c.keySums.subtract(r.key) })
	c.subtracted = err == nil
	return err
}

// compareRange hashes a range of MySQL's rows, and matches the target's rows against the hashes.
func (c *rangeComparer) compareRange(ctx context.Context, r keyRange) (*reading, error) {
	type summed struct {
		sum      uint64
		original string
		outside  bool
	}
	t, found := c.read.table, newReading()
	unmatched := make(map[string]summed, min(c.read.pace.rangeRows, int(c.estimate)))
	suspect := func(key string, source summed) {
		found.suspects = append(found.suspects, key)
		c.read.source.originals.put(key, source.original)
	}
	var keys []string // in MySQL's order, which keeps the target's look-ups near each other
	if err := c.read.source.scan(ctx, t.columns, r.where(c.read.source.compare), found.converted, func(row *row) error {
		key := string(row.key)
		if other, taken := unmatched[key]; taken { // two of MySQL's keys are one in the target
			suspect(key, other)
		}
		unmatched[key], keys = summed{sum(row.data), string(row.original), row.outside}, append(keys, key)
		if c.keySums != nil {
			c.keySums.add(row.key)
		}
		found.rows++
		return nil
	}); err != nil {
		return nil, err
	}
	ignoresCase := slices.ContainsFunc(t.key, func(c *column) bool { return c.target.Loose }) && !t.sortsAlike()
	match := func(row *row) error {
		source, known := unmatched[string(row.key)]
		switch {
		case !known && ignoresCase: // the look-up has found another spelling, which the target's own ranges will show
		case !known:
			found.extra(t, row.key)
		case source.sum != sum(row.data):
			suspect(string(row.key), source)
		}
		delete(unmatched, string(row.key))
		return nil
	}
	var err error
	if t.sortsAlike() {
		err = c.read.target.scan(ctx, t.columns, r.where(c.read.target.compareWith(sharedBound)), match)
	} else {
		err = c.fetch(ctx, keys, func(key []byte) bool { _, wanted := unmatched[string(key)]; return wanted }, match)
	}
	if err != nil {
		return nil, err
	}
	for key, source := range unmatched {
		if source.outside {
			found.converted[Cause{Setting: FilterSetting}]++
		} else {
			suspect(key, source)
		}
	}
	if r.through == nil { // the splitter has waited for the other ranges
		err = c.read.pace.wait(ctx, int(found.rows))
	}
	c.onRows(found.rows)
	return found, err
}

// fetch visits the target's rows with a range of MySQL's keys, where the two orders may differ. Often they
// nearly agree, as on UUIDs and codes, and then a scan between the two ends spares most of the look-ups.
func (c *rangeComparer) fetch(ctx context.Context, keys []string, wanted func(key []byte) bool, visit func(*row) error) error {
	const failuresAllowed = 3
	all := len(keys)
	if all > 1 && c.poorScans.Load() < failuresAllowed {
		if err := c.read.target.between(ctx, keys[0], keys[all-1], 2*all, func(r *row) error {
			if !wanted(r.key) {
				return nil
			}
			return visit(r)
		}); err != nil {
			return err
		}
		keys = slices.DeleteFunc(keys, func(key string) bool { return !wanted([]byte(key)) })
		if len(keys) > all/2 {
			c.poorScans.Add(1)
		} else {
			c.poorScans.Store(0)
		}
	}
	return inBatches(keys, func(batch []string) error { return c.read.target.find(ctx, c.read.table.columns, batch, visit) })
}

// findExtra looks a range of the target's keys up in MySQL.
func (c *rangeComparer) findExtra(ctx context.Context, r keyRange) (*reading, error) {
	t, unmatched := c.read.table, map[string]struct{}{}
	if err := c.read.target.scan(ctx, t.key, r.where(c.read.target.compareWith(ownBound)), func(row *row) error {
		if !c.subtracted || c.keySums.mayDiffer(row.key) {
			unmatched[string(row.key)] = struct{}{}
		}
		return nil
	}); err != nil {
		return nil, err
	}
	err := inBatches(slices.Collect(maps.Keys(unmatched)), func(keys []string) error {
		return c.read.source.find(ctx, t.key, keys, func(row *row) error {
			delete(unmatched, string(row.key))
			return nil
		})
	})
	found := newReading()
	for key := range unmatched {
		found.extra(t, []byte(key))
	}
	c.onRows(0)
	return found, err
}

func inBatches(keys []string, f func([]string) error) error {
	for batch := range slices.Chunk(keys, lookupKeys) {
		if err := f(batch); err != nil {
			return err
		}
	}
	return nil
}
