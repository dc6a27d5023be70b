package receive

import (
	"context"
	"fmt"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/format/envelope"
	"github.com/replicant-cdc/replicant/internal/receive/tables"
	"github.com/replicant-cdc/replicant/internal/target"
)

// openTables comes once the session has its decoder.
func (s *session) openTables(ctx context.Context) error {
	tracker, revisions, err := tables.Open(ctx, s.store, s.Target.Settings, s.Target.Rules, s.Admit)
	s.tables = tracker
	s.decoder.Revise(revisions...)
	return err
}

// prepare readies the target for an event, or refuses it.
func (f *feed) prepare(ctx context.Context, e *envelope.Event) error {
	if e.Table == nil {
		return nil
	}
	if err := f.tables.Admit(ctx, e); err != nil || e.Op == events.Truncate {
		return err
	}
	return f.applier.Prepare(ctx, e.Table, e.Op)
}

// followAt deals with the schema change that is record i of a batch. Those before it are committed first, and
// those after it are decoded last, since the target's tables say how. It reports whether it has finished the batch.
func (f *feed) followAt(ctx context.Context, b *batch, i int, c *envelope.SchemaChange) (finished bool, err error) {
	if !f.tables.IsNew(c) {
		_, err := f.tables.Follow(ctx, c, f)
		return false, err
	}
	if i > 0 {
		if err := f.applyBatch(ctx, b.part(0, i)); err != nil {
			return true, err
		}
	}
	revisions, err := f.tables.Follow(ctx, c, f)
	if err != nil {
		return true, fmt.Errorf("%s: %w", b.at(i), err)
	}
	if len(revisions) > 0 {
		f.decoder.Revise(revisions...)
	}
	rest := b.part(i+1, len(b.records))
	rest.digest = b.digest
	return true, f.applyBatch(ctx, rest)
}

func (b *batch) part(from, to int) *batch {
	faults := map[int]error{}
	for i, err := range b.faults {
		faults[i-from] = err
	}
	return &batch{mode: b.mode, records: b.records[from:to], first: b.at(from), faults: faults}
}

// Brings is false, since a feed is in the source's order: the events from before a statement have all come.
func (f *feed) Brings(context.Context, events.TableName) (bool, error) { return false, nil }

// HasPassed is false for the same reason.
func (f *feed) HasPassed(context.Context, events.TableName, envelope.Moment) (bool, error) {
	return false, nil
}

// Fence requires that the feed is still this process's.
func (f *feed) Fence(_ context.Context, tx *target.Tx) error { return f.fence(f.cursor)(tx) }
