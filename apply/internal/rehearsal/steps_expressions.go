package rehearsal

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqlstate"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/apply/internal/switchover"
	"github.com/replicant-cdc/replicant/events"
)

// ordersDefinition is what SHOW CREATE TABLE would give, apart from its backquotes.
const ordersDefinition = `CREATE TABLE orders (
  id int NOT NULL,
  email varchar(50) DEFAULT NULL,
  amount int NOT NULL,
  doubled bigint GENERATED ALWAYS AS ((amount * 2)) STORED NOT NULL,
  token char(36) DEFAULT (uuid()),
  PRIMARY KEY (id),
  UNIQUE KEY one_email ((lower(email))),
  KEY by_doubled (doubled),
  CONSTRAINT positive CHECK ((amount > 0))
)`

func carryExpressions(ctx context.Context, t *scenario) {
	text := func(name string, kind events.Type, length int) events.Column {
		return events.Column{Name: name, Type: kind, Length: length, Nullable: true, Charset: "utf8mb4", Collation: "utf8mb4_bin"}
	}
	token := text("token", events.Char, 36)
	token.Default = events.Default{Kind: events.ExpressionDefault, Text: "(uuid())"}
	orders := t.newTable("orders", events.Column{Name: "id", Type: events.Int}, text("email", events.VarChar, 50),
		events.Column{Name: "amount", Type: events.Int}, events.Column{Name: "doubled", Type: events.BigInt, Generated: true}, token)
	setKey(orders.Table, "id")
	orders.Indexes = append(orders.Indexes,
		events.Index{Name: "one_email", Unique: true, Parts: []events.IndexPart{{}}},
		events.Index{Name: "by_doubled", Parts: []events.IndexPart{{Column: "doubled"}}})
	t.load(ctx, orders, []string{"1", "a@example.org", "3", "6", "none"})
	t.do(func() error {
		return switchover.Rehearsal{
			Store: store.Store{DB: t.db, Stream: t.options.Name}, Mapper: t.mapper, Options: switchover.OptionsOf(t.options),
			Tables: []*events.Table{orders.Table}, Definitions: map[events.TableName]string{orders.TableName: ordersDefinition},
		}.Run(ctx)
	})
	t.readBack(ctx)
	t.tables = nil // it is the application's now
	t.do(func() error { return writeOrders(ctx, t.db, t.mapper.Table(orders.TableName)) })
}

// writeOrders relies on the expressions that a cutover adds.
func writeOrders(ctx context.Context, db *postgres.DB, orders postgres.Name) error {
	insert := func(id, amount int) (postgres.Result, error) {
		columns, values := []string{"id", "amount"}, fmt.Sprintf("%d, %d", id, amount)
		if !db.Dialect.Constrain { // the column has stayed a plain one
			columns, values = append(columns, "doubled"), fmt.Sprintf("%s, %d", values, 2*amount)
		}
		return db.Run(ctx, postgres.SQL(fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s) RETURNING doubled, token IS NOT NULL", orders, strings.Join(columns, ", "), values)))
	}
	switch inserted, err := insert(2, 5); {
	case err != nil:
		return err
	case string(inserted.Rows[0][0]) != "10":
		return errors.New("a new row did not get its computed value")
	case string(inserted.Rows[0][1]) != "t":
		return errors.New("a new row did not get a UUID by default")
	}
	switch _, err := insert(3, -1); {
	case err == nil:
		return errors.New("the check let in a row that fails it")
	case postgres.Code(err) != sqlstate.CheckViolation:
		return err
	}
	return nil
}
