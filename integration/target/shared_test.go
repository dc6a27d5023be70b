package target_test

import (
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
)

func TestTwoStreamsThatHaveWrittenOneTableAreBothRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t, pgproxy.PostgreSQL)
	north := s.writer("north", emptyOrders+"INSERT INTO orders VALUES (1, 'north');", intoShop)
	south := s.writer("south", emptyOrders+"INSERT INTO orders VALUES (2, 'south');", "databases = { DB = 'aside' }\n")
	north.exits(0, runToEnd)
	south.exits(0, runToEnd)
	// This is what a release without the table of owners leaves.
	s.exec("DROP TABLE IF EXISTS _replicant.owners")
	s.exec("INSERT INTO shop.orders SELECT * FROM aside.orders")
	s.exec("DROP TABLE aside.orders")
	s.exec(`UPDATE _replicant.tables SET value = replace(value, '"aside"', '"shop"')`)
	south.settings = intoShop

	const release = `replicant release "shop.orders" --name`
	south.exits(2, runToEnd, `stream "north"`, release) // with nothing to write
	north.source.Exec(t, "TRUNCATE orders", "INSERT INTO orders VALUES (3, 'north')")
	north.exits(2, runToEnd, `stream "south"`, release)
	north.exits(1, checkAll, `stream "south"`, release)
	south.exits(1, checkAll, `stream "north"`, release)
	s.expect(orders, "(1,north) (2,south)")

	south.exits(0, []string{"release", "shop.orders"}, "released: 1")
	south.settings = "databases = { DB = 'aside' }\n"
	for _, w := range []*writer{north, south} {
		w.exits(0, []string{"reload", w.spell("DB.orders")})
		w.exits(0, runToEnd)
	}
	s.expect(orders, "(3,north)")
	s.expect("SELECT * FROM aside.orders", "(2,south)")
}
