package applier

import (
	"bytes"
	"context"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/target"
	"github.com/replicant-cdc/replicant/internal/target/dml"
	"github.com/replicant-cdc/replicant/internal/target/fold"
)

// earlyBulkWeight is how little of a bulk is worth sending to a target that has nothing to do.
const earlyBulkWeight = 3 << 20

// bulk is the COPY data of the pending changes, as far as they are copied rows of one table. Those need
// no folding, so each is encoded while it is in the processor's cache, and the target never waits for that.
type bulk struct {
	to   *binding
	rows int
	data []byte
}

// bulkTarget returns the table that takes b's copied rows in bulk, or nil if it takes more than a COPY.
func bulkTarget(b *binding) *dml.Table {
	dests := b.dests()
	if to := dests[len(dests)-1]; to.CanCopy() && len(to.Shape.ForeignKeys) == 0 {
		return to
	}
	return nil
}

// extend takes the newest of the pending changes, if it has all the others.
func (b *bulk) extend(pending []change) {
	c := &pending[len(pending)-1]
	if b.rows != len(pending)-1 || c.Op != events.Read || c.refused != nil || c.to.copied == nil || fold.IsPartial(c.After) {
		return
	}
	if b.rows == 0 {
		b.to, b.data = c.to, append(b.data, dml.CopyHeader...)
	}
	if c.to == b.to {
		b.rows, b.data = b.rows+1, b.to.copied.AppendCopyRow(b.data, c.After)
	}
}

func (b *bulk) send(ctx context.Context, tx *target.Tx) error {
	return tx.Copy(ctx, b.to.copied.CopySQL(), bytes.NewReader(b.data))
}

// emptied returns an empty bulk in the same memory, unless huge rows have swollen that.
func (b *bulk) emptied() bulk {
	if cap(b.data) > 2*flushWeight {
		return bulk{}
	}
	return bulk{data: b.data[:0]}
}

// pendingIsBulk reports whether the bulk can stand for the pending changes.
func (s *Session) pendingIsBulk() bool {
	return s.bulk.rows >= minFreshRows && s.bulk.rows == len(s.pending) && !s.letters.tables[s.bulk.to.table.ID] && !s.noCopy.Load()
}
