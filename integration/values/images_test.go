package values

import (
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

func TestPartialImages(t *testing.T) {
	onFlavors(t, rig.Flavors(), func(t *testing.T, server *rig.MySQLServer) {
		db := server.NewDatabase(t)
		db.Exec(t, "CREATE TABLE t (id INT PRIMARY KEY, plan VARCHAR(9) DEFAULT 'free', price DECIMAL(4,2) DEFAULT 1.5, n INT, memo TEXT)")
		f := follow(t, db)
		db.Exec(t, "SET binlog_row_image = 'MINIMAL'",
			"INSERT INTO t (id) VALUES (1), (2)", "UPDATE t SET plan = NULL, memo = 'm' WHERE id = 1",
			"UPDATE t SET id = 3 WHERE id = 2", "DELETE FROM t WHERE id = 3",
			"SET binlog_row_image = 'NOBLOB'",
			"UPDATE t SET n = 7", "INSERT INTO t (id) VALUES (4)", "UPDATE t SET memo = 'new' WHERE id = 4")
		expectImages(t, f,
			"1|free|1.50|<NULL>|<NULL>", "2|free|1.50|<NULL>|<NULL>", "1|<NULL>|<absent>|<absent>|m",
			"3|<absent>|<absent>|<absent>|<absent>",
			"1|<NULL>|1.50|7|<absent>", "4|free|1.50|<NULL>|<NULL>", "4|free|1.50|<NULL>|new")
		f.verify(t, "t")
	})
}

func TestPartialJSON(t *testing.T) {
	onFlavors(t, []rig.Flavor{rig.MySQL80, rig.MySQL84, rig.MySQL96}, func(t *testing.T, server *rig.MySQLServer) {
		db := server.NewDatabase(t)
		db.Exec(t, "CREATE TABLE t (id INT PRIMARY KEY, other JSON, n INT, j JSON)")
		f := follow(t, db)
		db.Exec(t, `INSERT INTO t VALUES (1, '{"n": 1}', 0,
			JSON_OBJECT('pad', REPEAT('x', 900), 's', 'long enough', 'a', JSON_ARRAY(1, 'two', 3, 4, 5), 'a.b "c', 1, 'é', JSON_OBJECT('', 1)))`,
			"INSERT INTO t SELECT 2, NULL, 0, JSON_SET(j, '$.pad', REPEAT('y', 70000)) FROM t")
		session := db.Session(t)
		session.Exec(t, "SET binlog_row_value_options = 'PARTIAL_JSON'")
		// Each update's before image checks the result of the one before.
		for _, change := range []string{
			`j = JSON_SET(j, '$.s', 'short', '$.a[0]', 1.50, '$."a.b \\"c"', NULL), n = 1`,
			`j = JSON_SET(j, '$.b', JSON_ARRAY(), '$.b[5]', DATE '2020-01-02', '$.zzzzzzzzzz', 1e0, '$."é".""', x'00')`,
			`j = JSON_REMOVE(j, '$.a[1]', '$.a[last]', '$.zzzzzzzzzz'), other = JSON_SET(other, '$.n', 2)`,
			`j = JSON_REPLACE(JSON_REMOVE(j, '$.a[0]'), '$.a[last-1]', 'x'), other = '[]'`,
			`j = JSON_SET(j, '$.a[last-9]', 'first')`,
			`j = JSON_SET(j, '$.s[0]', 'itself')`, `j = JSON_SET(j, '$[0].s', 'wrap')`, `j = JSON_SET(j, '$.s[1]', 'wrapped')`,
			`j = JSON_SET(j, '$."é"[0].k', 1)`, `j = JSON_REMOVE(j, '$[0]."é"[last].k')`,
			`j = JSON_REMOVE(j, '$.missing'), n = 2`, `n = 3`,
		} {
			session.Exec(t, "UPDATE t SET "+change)
		}
		session.Exec(t, "SET binlog_row_image = 'MINIMAL'", "UPDATE t SET other = '[1]', j = JSON_REMOVE(j, '$.missing')")
		f.verify(t, "t")
	})
}
