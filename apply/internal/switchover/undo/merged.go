package undo

import (
	"context"
	"fmt"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/dml"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/plan"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/journal"
	"github.com/replicant-cdc/replicant/apply/internal/watch"
	"github.com/replicant-cdc/replicant/settings"
)

// mergedTable is one that the stream sends shards into.
type mergedTable struct {
	name postgres.Name
	// scope is that of any of its shards, and tells where the labels are.
	scope   dml.Scope
	feeders []string
}

func mergedTables(ctx context.Context, stream *watch.Stream, view *watch.View) (tables []mergedTable, _ error) {
	feeders, err := stream.Store.Owners().Merged(ctx)
	if err != nil {
		return nil, err
	}
	seen := map[postgres.Name]bool{}
	for _, name := range view.Captured() {
		d, err := view.Delivery(name)
		if err != nil {
			return nil, err
		}
		if d.Label == "" || seen[d.Target] {
			continue
		}
		seen[d.Target] = true
		switch shape, err := catalog.Read(ctx, stream.Store.DB, d.Target); {
		case err != nil:
			return nil, err
		case shape != nil:
			tables = append(tables, mergedTable{name: d.Target, scope: d.Scope(stream.Mapper, shape), feeders: feeders[d.Target].Streams})
		}
	}
	return tables, nil
}

// lostKeyTables describes the key tables that were dropped after the cutover.
func lostKeyTables(ctx context.Context, db *postgres.DB, merged []mergedTable) (reasons []string, _ error) {
	existing, err := catalog.Tables(ctx, db, store.Schema)
	for _, t := range merged {
		if keys := t.scope.KeyTable(); keys != nil && !slices.Contains(existing, keys.Name.Name) {
			reasons = append(reasons, fmt.Sprintf("%s is gone, which told the shard of each row of %s: %s", keys.Name, t.name, CopyAgain))
		}
	}
	return reasons, err
}

// takeBackOthers takes back the constraints and triggers of merged tables. They are in the journal of the stream that was cut over last.
func takeBackOthers(ctx context.Context, own store.Store, merged []mergedTable, onStatement func(sql string)) error {
	for _, other := range otherFeeders(own, merged) {
		j := journal.Of(other)
		end, err := j.Begin(ctx)
		if err != nil {
			return err
		}
		err = j.TakeBack(ctx, hindering(merged), onStatement)
		end()
		if err != nil {
			return err
		}
	}
	return nil
}

func otherFeeders(own store.Store, merged []mergedTable) (others []store.Store) {
	seen := map[string]bool{own.Stream: true}
	for _, t := range merged {
		for _, stream := range t.feeders {
			if !seen[stream] {
				seen[stream], others = true, append(others, store.Store{DB: own.DB, Stream: stream})
			}
		}
	}
	return others
}

func hindering(merged []mergedTable) func(*journal.Entry) bool {
	var names []postgres.Name
	for _, t := range merged {
		names = append(names, t.name)
	}
	return journal.Hindering(names)
}

// strayRemovals returns the statements that delete the rows which no stream can have written, and so no repair reaches.
// A label that a shard could have may be a released stream's, and is left to the user.
func strayRemovals(db *postgres.DB, merged []mergedTable, target settings.Target) (statements []string) {
	if target.IgnoreDeletes || target.ExistingRows == "keep" || db.Dialect.Name == postgres.DSQL.Name { // DSQL limits a transaction's rows
		return nil
	}
	for _, t := range merged {
		if keys := t.scope.KeyTable(); keys != nil {
			statements = append(statements, plan.AdviseDeleteUnheld(keys))
		} else {
			statements = append(statements, fmt.Sprintf("DELETE FROM %s WHERE %s IS NULL OR %[2]s::text NOT LIKE '%%.%%'", t.name, postgres.Quote(t.scope[0].Column)))
		}
	}
	return statements
}
