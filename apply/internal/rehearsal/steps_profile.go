package rehearsal

import (
	"context"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/apply/internal/switchover"
	"github.com/replicant-cdc/replicant/events"
)

// expected has the columns to which the application profile gives other types, apart from text that ignores case.
var expected = []sample{
	of(events.Column{Name: "flag", Type: events.TinyInt, Length: 1}, "0", "1"),
	of(events.Column{Name: "bit", Type: events.Bit, Length: 1}, "1", "0"),
	of(events.Column{Name: "bigint_unsigned", Type: events.BigInt, Unsigned: true}, "0", "9223372036854775807"),
	of(events.Column{Name: "time", Type: events.Time, Scale: 3}, "00:00:00.000", "23:59:59.999"),
	of(events.Column{Name: "datetime", Type: events.DateTime}, "2024-02-29 12:00:00"),
	of(events.Column{Name: "timestamp", Type: events.Timestamp, Scale: 3}, "2024-02-29 12:00:00.125"),
	of(text(events.Column{Name: "varchar", Type: events.VarChar, Length: 3}), "", "日本 "),
}

func chooseApplicationProfile(t *scenario) { t.options.Profile = "application" }

// followProfile tries a key that ignores case and a longer VARCHAR, and then has cutover name the indexes.
func followProfile(ctx context.Context, t *scenario) {
	items := newItems(t, "items")
	items.Columns[0].AutoIncrement = false
	items.Columns = append(items.Columns, text(events.Column{ID: 4, Name: "code", Type: events.VarChar, Length: 9}))
	if mayUseCIText(ctx, t) {
		items.Columns[3].Collation = "utf8mb4_general_ci"
	}
	setKey(items.Table, "code")
	byID, byAmount := t.prefix+"by_id", t.prefix+"by_amount"
	items.Indexes = append(items.Indexes, index(byID, true, "id"), index(byAmount, false, "amount"))
	t.load(ctx, items, append(item(1), "One"), append(item(2), "Two"), append(item(3), "Three"))
	t.commit(ctx, items.update(0, append(item(1), "ONE")), items.patch(1, 1, "5"), items.delete(2, 3))
	t.alter(ctx, items, func(altered *events.Table) { altered.Columns[2].Length = 80 })
	t.awaitIndexes(ctx, items, 2)
	t.do(func() error {
		own := store.Store{DB: t.db, Stream: t.options.Name}
		return switchover.Rehearsal{Store: own, Mapper: t.mapper, Tables: []*events.Table{items.Table}}.Run(ctx)
	})
	t.inspect(ctx, items.TableName, "the indexes do not have MySQL's names", func(shape *catalog.Table) bool {
		renamesAll := t.db.Dialect.Name != postgres.DSQL.Name
		return shape.KeyName == shape.Name.Name+"_pkey" && shape.Index(byID) != nil && (shape.Index(byAmount) != nil || !renamesAll)
	})
}

// mayUseCIText reports false on PostgreSQL without the extension, which a rehearsal would leave behind.
func mayUseCIText(ctx context.Context, t *scenario) (installed bool) {
	if t.db.Dialect.Name != postgres.PostgreSQL.Name {
		return true
	}
	t.do(func() error {
		found, err := t.db.Run(ctx, postgres.SQL("SELECT 1 FROM pg_extension WHERE extname = 'citext'"))
		installed = len(found.Rows) > 0
		return err
	})
	return installed
}
