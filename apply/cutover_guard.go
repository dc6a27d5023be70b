package apply

import (
	"context"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/events"
)

// clearWayFor returns a transient error if what cutover has prepared must go before a batch is written.
func (s *target) clearWayFor(ctx context.Context, batch *events.Batch) error {
	if !s.guard.IsActive() {
		return nil
	}
	sources := reshapedBy(batch)
	if len(sources) == 0 {
		return nil
	}
	mapper := mapping.Mapper{Rules: mapping.RulesOf(s.options), Dialect: s.db.Dialect}
	tables := make([]postgres.Name, len(sources))
	for i, t := range sources {
		tables[i] = mapper.Table(t.TableName)
	}
	return s.guard.BeforeReshaping(ctx, tables)
}

// reshapedBy returns the tables that a batch alters, empties or begins to copy.
func reshapedBy(batch *events.Batch) (tables []*events.Table) {
	for i := range batch.Changes {
		switch c := &batch.Changes[i]; c.Op {
		case events.Truncate, events.CopyStart, events.ReloadStart, events.Stale:
			tables = append(tables, c.Table)
		case events.Define:
			for _, tc := range c.Schema.Tables {
				if tc.Before != nil {
					tables = append(tables, tc.Before)
				}
				if tc.After != nil {
					tables = append(tables, tc.After)
				}
			}
		default:
		}
	}
	return tables
}

func (s *target) readRetired(ctx context.Context) (bool, error) {
	status, err := read(ctx, s.streamStore, func(st store.Store) (store.Status, error) { return st.Status(ctx) })
	return status.Retired, err
}

func (s *target) readUndoing(ctx context.Context) (bool, error) {
	return read(ctx, s.streamStore, func(st store.Store) (bool, error) { return st.Undo().IsUnfinished(ctx) })
}
