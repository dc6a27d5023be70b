// Package defaults plans the counters of a cutover, and the defaults that give the current time.
package defaults

import (
	"cmp"
	"context"
	"fmt"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
	"github.com/replicant-cdc/replicant/events"
)

// Plan adds the defaults that a stream leaves out: counters and the current time.
func Plan(ctx context.Context, s *change.Schema, p *change.Plan) error {
	d := newPlanner(p, &s.Mapper.Dialect)
	if s.DB != nil {
		d.db = s.DB
	}
	for _, merged := range s.Tables {
		nextID := largestNextID(merged.Shards)
		for _, t := range merged.Shards {
			if err := d.addDefaults(ctx, t, nextID); err != nil {
				return err
			}
		}
	}
	return nil
}

// largestNextID returns the highest of the tables' counters, which are numbers without a sign.
func largestNextID(tables []*change.Table) (largest string) {
	for _, t := range tables {
		if cmp.Or(cmp.Compare(len(t.NextID), len(largest)), cmp.Compare(t.NextID, largest)) > 0 {
			largest = t.NextID
		}
	}
	return largest
}

type planner struct {
	plan *change.Plan
	// db is nil in a preview.
	db      change.Querier
	dialect *postgres.Dialect
	// sequences holds the names that the plan has given out.
	sequences map[postgres.Name]bool
	// counted holds the columns whose counters are planned. The shards of a merged table share one.
	counted map[change.Subject]bool
}

func newPlanner(p *change.Plan, dialect *postgres.Dialect) *planner {
	return &planner{plan: p, dialect: dialect, sequences: map[postgres.Name]bool{}, counted: map[change.Subject]bool{}}
}

// addDefaults plans those of one table. nextID is the next value of its AUTO_INCREMENT column.
func (d *planner) addDefaults(ctx context.Context, t *change.Table, nextID string) error {
	for i := range t.Source.Columns {
		from, to := &t.Source.Columns[i], t.Columns[i]
		counter, alter := t.Subject(change.Counter, from.Name, ""), t.AlterColumn(to.Name)
		switch {
		case to.Computed, from.Mask.Kind != "", d.counted[counter]:
		case from.AutoIncrement:
			d.counted[counter] = true
			if err := d.addCounter(ctx, counted{counter, t.Target, to}, nextID); err != nil {
				return fmt.Errorf("plan %s: %w", counter, err)
			}
		case to.Default != "":
		case from.Default.Kind == events.NowDefault && change.Now(to.Type.Kind, from.Scale) != "":
			d.plan.Add(change.Change{
				Subject: t.Subject(change.Default, from.Name, "CURRENT_TIMESTAMP"), Stage: change.Final, On: t.Shape.Name,
				Do: []string{alter + "SET DEFAULT " + change.Now(to.Type.Kind, from.Scale)}, Undo: []string{alter + "DROP DEFAULT"},
			})
		case from.Default.Kind == events.NowDefault:
			d.plan.Lose(t.Subject(change.Default, from.Name, "CURRENT_TIMESTAMP"), "the column is %s in the target", to.Type)
		}
	}
	return nil
}
