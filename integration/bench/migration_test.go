//go:build bench

package bench

import (
	"fmt"
	"slices"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// TestMigration times each step of a migration at two sizes. The orders get a unique key of text, a foreign key and a check.
func TestMigration(t *testing.T) {
	db, pg := workload(t, "orders"), postgres(t)
	db.Script(t, `CREATE TABLE customers (id INT UNSIGNED PRIMARY KEY);
		SET cte_max_recursion_depth = 100000;
		INSERT INTO customers WITH RECURSIVE s (k) AS (SELECT 0 UNION ALL SELECT k + 1 FROM s WHERE k < 99999) SELECT k FROM s;
		ALTER TABLE orders ADD UNIQUE (email), ADD FOREIGN KEY (customer_id) REFERENCES customers (id), ADD CHECK (total >= 0)`)
	fillOrders(t, db, orders/10)
	timeMigration(t, db, pg, orders/10)
	fillOrders(t, db, orders-orders/10)
	timeMigration(t, db, pg, orders)
}

func timeMigration(t *testing.T, db *rig.MySQLDatabase, pg *rig.PostgresServer, rows int) {
	profile := settings(t, "[target]\nprofile = \"application\"")
	copyUnder := func(flags ...string) (*rig.PostgresDatabase, sample) {
		target := pg.NewDatabase(t)
		return target, apply(t, db, target, ordersSummary, flags...)
	}
	// target is that of the round, which its later steps share.
	var target *rig.PostgresDatabase
	step := func(name string, command ...string) contender {
		return contender{name, rows, func(int) sample {
			return timed(t, nil, rig.Binary(t), slices.Concat(command, profile, []string{"--source", db.URL(), "--to", target.URL()})...)
		}}
	}
	empty := pg.NewDatabase(t)
	race(fmt.Sprintf("a migration of %d orders", rows), "rows",
		contender{"copy, default profile", rows, func(int) sample {
			copied, s := copyUnder()
			copied.Exec(t, "DROP SCHEMA shop CASCADE")
			return s
		}},
		contender{"plan, unthrottled", rows, func(int) sample {
			return timed(t, nil, rig.Binary(t), "plan", "--rows-per-second=0", "--source", db.URL(), "--to", empty.URL())
		}},
		contender{"copy, application profile", rows, func(int) (s sample) {
			if target != nil {
				target.Exec(t, "DROP SCHEMA shop CASCADE")
			}
			target, s = copyUnder(profile...)
			return s
		}},
		step("verify", "verify"),
		step("cutover --prepare", "cutover", "--prepare"),
		step("then cutover --no-verify", "cutover", "--writes-stopped", "--no-verify"))
}
