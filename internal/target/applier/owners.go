package applier

import (
	"context"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/target"
	"github.com/replicant-cdc/replicant/internal/target/store"
)

// own makes the stream the owner of the tables that sources map to, ahead of the commit. It comes before any change to one.
func (s *Session) own(ctx context.Context, sources ...*events.Table) error {
	wanted := make(map[target.Name]store.Owner, len(sources))
	for _, source := range sources {
		wanted[s.planner.Table(source.TableName)] = store.Owner{Stream: s.Store.Stream, Source: source.TableName}
	}
	return s.owners.Take(ctx, wanted)
}

// ownRecorded is own for a table under the name that it has had so far, whatever the settings now say.
func (s *Session) ownRecorded(ctx context.Context, t *table) error {
	return s.owners.Take(ctx, map[target.Name]store.Owner{t.Target: {Stream: s.Store.Stream, Source: t.Source.TableName}})
}

// leaveVacated gives up the names that the statement has left empty.
func (d *definer) leaveVacated() {
	for name, shape := range d.shapes {
		if shape == nil {
			d.steps = append(d.steps, d.owners.Leave(name))
		}
	}
}
