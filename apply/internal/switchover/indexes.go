package switchover

import (
	"context"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	ddl "github.com/replicant-cdc/replicant/apply/internal/postgres/plan"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
)

// planMissingIndexes builds the indexes of the tables of ours that never had a row. The stream puts those off, in case a first copy comes.
func planMissingIndexes(ctx context.Context, s *change.Schema, p *change.Plan) error {
	hasHadRows := func(t *change.Table) bool {
		record := s.Records[t.Source.TableName]
		return record == nil || record.Phase != store.Seen
	}
	for _, t := range s.Tables {
		switch {
		case s.SkipIndexes || !t.Made || slices.ContainsFunc(t.Shards, hasHadRows):
		case t.IsMerged():
			united, err := store.Store{DB: s.DB, Stream: s.Stream}.Unions().Read(ctx, t.Shape.Name, store.Union{})
			if err != nil {
				return err
			}
			if united.Applied != nil {
				addIndexes(s, p, t, united.Indexes, func(planner *ddl.Planner) ([]ddl.Index, []string) {
					return planner.Unions().UnionIndexes(t.Shape.Name, united.Applied)
				})
			}
		default:
			addIndexes(s, p, t, s.Records[t.Source.TableName].Indexes, func(planner *ddl.Planner) ([]ddl.Index, []string) {
				return planner.Indexes().Of(t.Source)
			})
		}
	}
	return nil
}

// addIndexes builds those of the listed indexes that have a name, by what they cover, and that the target lacks.
// They are the stream's own, so they are never taken back.
func addIndexes(s *change.Schema, p *change.Plan, t *change.Table, names map[string]string, list func(*ddl.Planner) ([]ddl.Index, []string)) {
	for _, keepsDeleted := range []bool{false, true} { // the names tell which of the two the stream chose
		planner := &ddl.Planner{Mapper: s.Mapper, KeepsDeleted: keepsDeleted}
		indexes, _ := list(planner)
		for _, x := range indexes {
			name := names[x.Covers]
			existing := t.Shape.Index(name)
			if name == "" || existing != nil && existing.Valid {
				continue
			}
			c := change.Change{Subject: t.Subject(change.Index, x.Source, ""), On: t.Shape.Name}
			if existing != nil {
				c.Do = []string{planner.Indexes().DropFailed(postgres.Name{Schema: t.Shape.Name.Schema, Name: name})}
			}
			c.Do = append(c.Do, planner.Indexes().Create(t.Shape.Name, name, x))
			p.Add(c)
			t.Shape.Indexes = append(slices.DeleteFunc(t.Shape.Indexes, func(old catalog.Index) bool { return old.Name == name }), x.Built(name))
		}
	}
}

// awaitBuilds waits for the jobs that an interrupted run began, which outlive it. It reports whether it had to.
func awaitBuilds(ctx context.Context, s *change.Schema, script Script) (waited bool, err error) {
	for _, t := range s.Tables {
		if !slices.ContainsFunc(t.Shape.Indexes, func(x catalog.Index) bool { return !x.Valid }) {
			continue
		}
		err := catalog.AwaitBuilds(ctx, s.DB, t.Shape.Name, func() {
			waited = true
			script.Comment("Waiting for a job that builds an index of %s.", t.Shape.Name)
		})
		if err != nil {
			return false, err
		}
	}
	return waited, nil
}
