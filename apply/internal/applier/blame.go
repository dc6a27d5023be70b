package applier

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/dml"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/plan"
	"github.com/replicant-cdc/replicant/events"
)

// blameTables returns an error if the server's refusal may come from a type, a trigger or a policy
// that is newer than what we know of the tables.
func blameTables(ctx context.Context, db *postgres.DB, changes []change, cause error) error {
	if postgres.Code(cause) == "" || postgres.Classify(cause).IsTransient() {
		return nil
	}
	var layouts []*postgres.Layout
	for i := range changes {
		if layout := changes[i].to.live.Shape.Layout; !slices.Contains(layouts, layout) {
			layouts = append(layouts, layout)
		}
	}
	if err := db.BlameReplicaIdentity(ctx, cause, layouts...); err != nil {
		return err
	}
	return db.ConfirmTables(ctx, layouts...)
}

// blameUnfilledColumn returns an error if the cause is a NOT NULL column that only the target has. No row is at fault for that.
func blameUnfilledColumn(t *dml.Table, cause error) error {
	column := t.Shape.Column(postgres.NullColumn(cause))
	if column == nil || column.Computed || slices.Contains(t.Written(), column.Name) {
		return nil
	}
	return fmt.Errorf("cannot add rows to %s: %w; the rows of %s have no such column, so give it a default, or run %s",
		t.Shape.Name, cause, t.Source.TableName, plan.AdviseDropNotNull(t.Shape.Name, column.Name))
}

// explainWideRow explains a row that does not fit a page. Only values of over about 24 bytes are moved out of it.
func explainWideRow(t *dml.Table, cause error) error {
	counts, first := map[events.Type]int{}, map[events.Type]string{}
	for _, c := range t.Codecs {
		counts[c.Source.Type]++
		first[c.Source.Type] = cmp.Or(first[c.Source.Type], c.Source.Name)
	}
	commonest := slices.MaxFunc(slices.Sorted(maps.Keys(counts)), func(a, b events.Type) int { return counts[a] - counts[b] })
	return fmt.Errorf("a row of %s is too wide for table %s in the target, which keeps short values in the row, "+
		"as in column %q and %d more of type %s: %w; "+
		"give such columns a narrower type in target.types (an enum type that you create takes 4 bytes) "+
		"and drop the table in the target, which `run` then creates and copies again; "+
		"or set such rows aside with target.dead_letters",
		t.Source.TableName, t.Shape.Name, first[commonest], counts[commonest]-1, commonest, cause)
}
