package switchover

import (
	"context"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	ddl "github.com/replicant-cdc/replicant/apply/internal/postgres/plan"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
	"github.com/replicant-cdc/replicant/apply/internal/watch"
	"github.com/replicant-cdc/replicant/settings"
)

// Definitions describes a migration that has not begun.
type Definitions struct {
	Deliveries []watch.Delivery
	Mapper     *mapping.Mapper
	Settings   settings.Target
	MySQL      *watch.Source
	// Catalog is the target. Only the definitions of its tables are read.
	Catalog *postgres.DB
}

// Preview returns the plan that a cutover would have once the tables are copied, if no row is in its way. It only reads.
func Preview(ctx context.Context, d Definitions) (*change.Plan, error) {
	s := &change.Schema{Mapper: d.Mapper, MySQL: d.MySQL, Stream: d.Settings.Name, Options: OptionsOf(d.Settings)}
	shards := map[postgres.Name][]watch.Delivery{}
	for _, delivery := range d.Deliveries {
		if delivery.Shape.Table != nil {
			shards[delivery.Target] = append(shards[delivery.Target], delivery)
		}
	}
	err := addTables(s, d.Deliveries, func(first watch.Delivery) (*change.Target, map[string]string, error) {
		existing, existingDefaults, err := readTarget(ctx, d.Catalog, first.Target)
		if err != nil {
			return nil, nil, err
		}
		predicted, defaults := predict(s, shards[first.Target])
		if existing == nil {
			return &change.Target{Shape: predicted, Made: true}, defaults, nil
		}
		addColumns(existing.Shape, predicted) // check reports those that the table lacks
		return existing, existingDefaults, nil
	})
	if err != nil {
		return nil, err
	}
	if err := readSource(ctx, s); err != nil {
		return nil, err
	}
	return makePlan(ctx, s)
}

// OptionsOf returns what a stream's settings ask of the planners.
func OptionsOf(t settings.Target) change.Options {
	return change.Options{SkipIndexes: t.SkipIndexes, DeferForeignKeys: t.DeferForeignKeys}
}

// predict returns the table that a stream would make for some shards, or for one table.
func predict(s *change.Schema, shards []watch.Delivery) (*catalog.Table, map[string]string) {
	planner := &ddl.Planner{Mapper: s.Mapper}
	shape, defaults := planner.Predict(shards[0].Target, s.Mapper.Labelled(shards[0].Shape.Table))
	for _, d := range shards[1:] {
		other, _ := planner.Predict(d.Target, s.Mapper.Labelled(d.Shape.Table))
		addColumns(shape, other)
	}
	if s.SkipIndexes {
		shape.Indexes = slices.DeleteFunc(shape.Indexes, func(x catalog.Index) bool { return x.Name != shape.KeyName })
	}
	return shape, defaults
}

// addColumns gives a table the columns that only the other has.
func addColumns(to, from *catalog.Table) {
	for _, c := range from.Columns {
		if to.Column(c.Name) == nil {
			c.NotNull = false
			to.Columns = append(to.Columns, c)
		}
	}
}
