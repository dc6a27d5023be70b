package rehearsal

import (
	"context"
	"fmt"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/conversion"
	"github.com/replicant-cdc/replicant/offsets"
)

func configureConversions(t *scenario) {
	t.options.Convert = map[string]string{"*.took": conversion.Microseconds, "*.ends": conversion.CompactUTC}
}

// fillOwnSchema copies a child before its parent, into tables that an application's migrations have made.
func fillOwnSchema(ctx context.Context, t *scenario) {
	parents := newItems(t, "parents")
	children := t.newTable("children",
		events.Column{Name: "id", Type: events.Int},
		events.Column{Name: "parent", Type: events.Int},
		events.Column{Name: "took", Type: events.BigInt},
		text(events.Column{Name: "ends", Type: events.VarChar, Length: 14}))
	setKey(children.Table, "id")
	parent, child := t.mapper.Table(parents.TableName), t.mapper.Table(children.TableName)
	for _, sql := range []string{
		fmt.Sprintf(`CREATE TABLE %s ("id" int4 NOT NULL, "amount" int4, "label" text, PRIMARY KEY ("id"))`, parent),
		fmt.Sprintf(`CREATE TABLE %s ("id" int4 NOT NULL, "parent" int4, "took" interval, "ends" timestamptz, PRIMARY KEY ("id"), `+
			`CONSTRAINT "has_parent" FOREIGN KEY ("parent") REFERENCES %s ("id"))`, child, parent),
	} {
		t.do(func() error {
			return postgres.Explain(store.Store{DB: t.db, Stream: t.options.Name}.DDL().Run(ctx, sql))
		})
	}
	children.insert([]string{"1", "1", "-90000000001", "20240229235959"}, []string{"2", "2", "0", "infinity"})
	parents.insert(span(1, 2, item)...)
	t.commit(ctx, define(copied(), events.TableChange{After: children.Table}, events.TableChange{After: parents.Table}))
	t.commit(ctx, children.announce(events.CopyStart), children.read())
	t.commit(ctx, parents.announce(events.CopyStart), parents.read(), parents.announce(events.CopyEnd), children.announce(events.CopyEnd))
	t.resume(ctx, func(offsets.Checkpoint) error { return t.sink.Finish(ctx) })
	t.inspect(ctx, children.TableName, "the foreign key was not restored after the copy", func(shape *catalog.Table) bool {
		return shape != nil && slices.ContainsFunc(shape.ForeignKeys, func(k catalog.ForeignKey) bool { return k.Name == "has_parent" })
	})
}
