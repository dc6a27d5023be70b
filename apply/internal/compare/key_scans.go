package compare

import (
	"context"

	"github.com/replicant-cdc/replicant/internal/base/retry"
)

// keysPerRow is how many keys cost about as much to read as a row.
const keysPerRow = 10

// scanSourceKeys visits MySQL's keys, range by range. After a retry it visits some again.
func (r reader) scanSourceKeys(ctx context.Context, visit func(*row)) error {
	_, err := r.inKeyRanges(ctx, nil, r.source.cut, func() bool { return false }, func(keys keyRange) error {
		return r.source.scan(ctx, r.table.key, keys.where(r.source.compare), nil, neverFailing(visit))
	})
	return err
}

// scanTargetKeys does the same for the target's keys after a bound, until isEnough. It returns where to go on, which is nil at the table's end.
func (r reader) scanTargetKeys(ctx context.Context, after []string, isEnough func() bool, visit func(*row)) (last []string, _ error) {
	return r.inKeyRanges(ctx, after, r.target.cut, isEnough, func(keys keyRange) error {
		return r.target.scan(ctx, r.table.key, keys.where(r.target.compareWith(ownBound)), neverFailing(visit))
	})
}

func neverFailing(visit func(*row)) func(*row) error {
	return func(r *row) error {
		visit(r)
		return nil
	}
}

func (r reader) inKeyRanges(ctx context.Context, after []string, cut cutFunc, isEnough func() bool, read func(keyRange) error) (last []string, _ error) {
	for keys := (keyRange{after: after}); ; keys.after = keys.through {
		if err := retry.Briefly(ctx, func() (err error) {
			keys.through, err = cut(ctx, keys.after, keysPerRow*r.pace.rangeRows)
			if err != nil {
				return err
			}
			return read(keys)
		}); err != nil || keys.through == nil {
			return nil, err
		}
		if err := r.pace.wait(ctx, r.pace.rangeRows); err != nil || isEnough() {
			return keys.through, err
		}
	}
}
