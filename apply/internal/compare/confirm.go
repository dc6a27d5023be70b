package compare

import (
	"context"
	"maps"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/watch"
	"github.com/replicant-cdc/replicant/internal/base/retry"
)

// Rounds is how often a row must differ in the same way while MySQL is being written. One
// would do, but for a row that changes and changes back between two reads.
const Rounds = 10

// confirmer tells real differences from those that are due to the stream's lag.
type confirmer struct {
	read    reader
	catchUp func(context.Context) (*watch.View, error)
}

// confirm returns the differences that remain when the stream has caught up, and the number of rows that changed too often to tell.
func (c confirmer) confirm(ctx context.Context, ids []string) (differences []Difference, changing int64, err error) {
	slices.Sort(ids)
	for batch := range slices.Chunk(slices.Compact(ids), MaxDifferences) {
		more, moreChanging, err := c.confirmBatch(ctx, batch)
		differences = append(differences, more...)
		changing += moreChanging
		if err != nil || len(differences) >= MaxDifferences {
			return differences, changing, err
		}
	}
	return differences, changing, nil
}

// confirmBatch goes in rounds: with MySQL's row in hand, wait until the stream has reached the end of
// the binlog, read the target, and read MySQL again. A row that has not changed in MySQL must be in the target.
func (c confirmer) confirmBatch(ctx context.Context, ids []string) (differences []Difference, changing int64, err error) {
	open := make(map[string]*suspect, len(ids))
	for _, id := range ids {
		open[id] = nil
	}
	before, err := c.inSource(ctx, ids)
	if err != nil {
		return nil, 0, err
	}
	var earlier *watch.View
	for round := 1; round <= Rounds && len(open) > 0; round++ {
		view, err := c.catchUp(ctx)
		if err != nil {
			return nil, 0, err
		}
		ids = slices.Collect(maps.Keys(open))
		target, err := c.inTarget(ctx, ids)
		if err != nil {
			return nil, 0, err
		}
		after, err := c.inSource(ctx, ids)
		if err != nil {
			return nil, 0, err
		}
		for _, id := range ids {
			old, now := c.read.table.judge(before[id], target[id]), c.read.table.judge(after[id], target[id])
			switch {
			case old == nil, now == nil:
				delete(open, id)
			case !now.narrow(open[id], before[id], after[id]):
				delete(open, id)
				changing++
			default:
				open[id] = now
			}
		}
		end, err := c.read.source.pool.End(ctx)
		if err != nil {
			return nil, 0, err
		}
		if !view.Absent && (!view.CaughtUp || earlier != nil && earlier.End.Position == end.Position) {
			break // waiting would tell no more: the stream has stopped, or nothing was written during the round
		}
		before, earlier = after, view
	}
	for id, s := range open {
		differences = append(differences, c.read.table.describe(id, s))
	}
	return differences, changing, nil
}

// inSource reads the rows with the ids from MySQL.
func (c confirmer) inSource(ctx context.Context, ids []string) (map[string]observation, error) {
	if c.read.table.HashesKey() {
		if err := c.read.locate(ctx, ids); err != nil {
			return nil, err
		}
	}
	scan := func(ctx context.Context, visit func(*row)) error { return c.read.scanSource(ctx, nil, visit) }
	return c.observe(ctx, ids, scan, c.read.source.find)
}

// inTarget reads them from the target, with every commit so far.
func (c confirmer) inTarget(ctx context.Context, ids []string) (map[string]observation, error) {
	present := c.read
	present.target.present = true
	return c.observe(ctx, ids, present.scanTarget, present.target.find)
}

type (
	scanFunc func(ctx context.Context, visit func(*row)) error
	findFunc func(ctx context.Context, columns []*column, keys []string, visit func(*row) error) error
)

// observe reads the rows with the ids on one side: by find, or by scan if the table has no key.
func (c confirmer) observe(ctx context.Context, ids []string, scan scanFunc, find findFunc) (rows map[string]observation, err error) {
	t := c.read.table
	keep := func(id string, r *row) {
		if seen, wanted := rows[id]; wanted {
			rows[id] = t.observe(seen, r)
		}
	}
	err = retry.Briefly(ctx, func() error {
		rows = make(map[string]observation, len(ids))
		for _, id := range ids {
			rows[id] = observation{}
		}
		if len(t.key) == 0 {
			return scan(ctx, func(r *row) { keep(identity(sum(r.data)), r) })
		}
		return inBatches(ids, func(keys []string) error {
			// A collation can find one row for the keys of several batches, and it must count only once.
			asked := make(map[string]bool, len(keys))
			for _, key := range keys {
				asked[key] = true
			}
			return find(ctx, t.columns, keys, func(r *row) error {
				if asked[string(r.key)] {
					keep(string(r.key), r)
				}
				return nil
			})
		})
	})
	return rows, err
}
