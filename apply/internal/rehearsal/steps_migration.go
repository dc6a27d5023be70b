package rehearsal

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqlstate"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/apply/internal/switchover"
	"github.com/replicant-cdc/replicant/events"
)

func reload(ctx context.Context, t *scenario) { reloadWith(ctx, t, loadItems(ctx, t, "items")) }

func reloadKeyless(ctx context.Context, t *scenario) { reloadWith(ctx, t, loadKeyless(ctx, t)) }

// reloadWith has a reload repair three changes that the target never got, while the stream brings another.
func reloadWith(ctx context.Context, t *scenario, items *table) {
	items.update(0, []string{"1", "-100", "changed unseen"})
	items.delete(1, 2)
	items.insert(item(1000))
	t.commit(ctx, items.announce(events.ReloadStart), items.read())
	t.commit(ctx, items.insert(item(1001)))
	t.commit(ctx, items.announce(events.CopyEnd))
}

// verifyRanges only has to load a table, since verify reads it back. Its key is a tuple.
func verifyRanges(ctx context.Context, t *scenario) {
	items := newItems(t, "items")
	items.Columns[2].Nullable = false
	setKey(items.Table, "label", "id")
	t.load(ctx, items, span(1, 30, item)...)
}

// nextID is where MySQL's counters stand at the cutover.
const nextID = 100

func cutOver(ctx context.Context, t *scenario) {
	parents := loadItems(ctx, t, "parents")
	children := t.newTable("children",
		events.Column{Name: "id", Type: events.BigInt, Unsigned: true, AutoIncrement: true},
		events.Column{Name: "parent", Type: events.Int},
		events.Column{Name: "created", Type: events.Timestamp, Default: events.Default{Kind: events.NowDefault}},
		events.Column{Name: "seen", Type: events.DateTime, Scale: 6, Default: events.Default{Kind: events.NowDefault}})
	setKey(children.Table, "id")
	children.ForeignKeys = []events.ForeignKey{{
		Name: "has_parent", Columns: []string{"parent"}, Parent: parents.TableName, ParentColumns: []string{"id"},
		OnDelete: events.Cascade, OnUpdate: events.Cascade,
	}}
	t.load(ctx, children, []string{"1", "1", "2024-02-29 12:00:00", "2024-02-29 12:00:00"})
	limited := loadLimited(ctx, t)
	t.do(func() error {
		return switchover.Rehearsal{
			Store: store.Store{DB: t.db, Stream: t.options.Name}, Mapper: t.mapper, Options: switchover.OptionsOf(t.options),
			Tables: []*events.Table{parents.Table, children.Table, limited.Table}, NextID: nextID,
		}.Run(ctx)
	})
	t.readBack(ctx)
	t.tables = nil // they are the application's now
	t.do(func() error {
		return writeAsApplication(ctx, t.db, t.mapper.Table(parents.TableName), t.mapper.Table(children.TableName))
	})
	t.do(func() error { return meetLimits(ctx, t.db, t.mapper.Table(limited.TableName)) })
}

// writeAsApplication relies on what a cutover adds.
func writeAsApplication(ctx context.Context, db *postgres.DB, parents, children postgres.Name) error {
	for _, insert := range []string{
		fmt.Sprintf("INSERT INTO %s (amount) VALUES (0) RETURNING id, true", parents),
		fmt.Sprintf("INSERT INTO %s (parent) VALUES (1) RETURNING id, created IS NOT NULL AND seen IS NOT NULL", children),
	} {
		inserted, err := db.Run(ctx, postgres.SQL(insert))
		if err != nil {
			return err
		}
		if id, _ := strconv.Atoi(string(inserted.Rows[0][0])); id < nextID { // a conflict may have used some up
			return fmt.Errorf("a new row got the id %s, and MySQL's counter stood at %d", inserted.Rows[0][0], nextID)
		}
		if string(inserted.Rows[0][1]) != "t" {
			return errors.New("a new row did not get the present time by default")
		}
	}
	switch _, err := db.Run(ctx, postgres.SQL(fmt.Sprintf("INSERT INTO %s (parent) VALUES (-1)", children))); {
	case err == nil:
		return errors.New("the foreign key let in a row without a parent")
	case postgres.Code(err) != sqlstate.ForeignKeyViolation:
		return err
	}
	return nil
}
