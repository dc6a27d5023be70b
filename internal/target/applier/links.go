package applier

import (
	"context"
	"slices"

	"github.com/replicant-cdc/replicant/internal/target"
	"github.com/replicant-cdc/replicant/internal/target/catalog"
	"github.com/replicant-cdc/replicant/internal/target/plan"
)

// The target's foreign keys are the user's or cutover's, and DDL does not change them along with MySQL's.

// tableAt returns the stream's table that has a name in the target, or nil.
func (s *Session) tableAt(name target.Name) *table {
	for _, t := range s.tables {
		if t.Target == name {
			return t
		}
	}
	return nil
}

// unlink drops the foreign keys by which the stream's other tables would keep a table from being dropped.
func (d *definer) unlink(ctx context.Context, t *table) error {
	keys, err := catalog.Referrers(ctx, d.db, t.Target)
	for _, k := range keys {
		if d.tableAt(k.Child) != nil {
			d.planned = append(d.planned, plan.DropForeignKey(k.Child, k.Name))
			d.Logger.Warn("a foreign key in the target goes with the table that it refers to", "table", k.Child.String(), "constraint", k.Name)
		}
	}
	return err
}

// reloadChildren brings back what the target's foreign keys do when a table is emptied. MySQL's TRUNCATE leaves children alone.
func (s *Session) reloadChildren(ctx context.Context, t *table) error {
	if s.claim == nil { // a receiver cannot reload
		return nil
	}
	reached := []target.Name{t.Target}
	for i := 0; i < len(reached); i++ {
		keys, err := catalog.Referrers(ctx, s.db, reached[i])
		if err != nil {
			return err
		}
		for _, k := range keys {
			if !k.Acts || slices.Contains(reached, k.Child) {
				continue
			}
			reached = append(reached, k.Child)
			if child := s.tableAt(k.Child); child != nil {
				child.Incomplete = true
				s.askReload(child, "a foreign key in the target acted on it when rows of "+t.Target.String()+" were removed, and MySQL's did not")
			}
		}
	}
	return nil
}
