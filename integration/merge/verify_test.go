package merge_test

import (
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// prints runs a command, which must end with a code and print these words. It returns all that it printed.
func (f *feeder) prints(code int, command string, words ...string) string {
	f.t.Helper()
	result := rig.Run(f.t, f.args(command)...)
	output := result.Stdout + result.Stderr
	if result.ExitCode != code {
		f.t.Fatalf("%q gave %+v, want code %d", command, result, code)
	}
	for _, word := range words {
		if !strings.Contains(output, f.spell(word)) {
			f.t.Fatalf("%q printed no %q:\n%s", command, f.spell(word), output)
		}
	}
	return output
}

func TestVerifyComparesEachShardWithItsOwnRows(t *testing.T) {
	onEachEngine(t, func(t *testing.T, target *site) {
		east, west := twoFeeders(t, target)
		east.settings = `merge = [{ from = "DB.orders_*", into = "whole.orders", shard_column = "shard" },
  { from = "DB.log_*", into = "whole.log", shard_column = "shard" }]`
		east.script(orders(4, "orders_1", "orders_2") + `ALTER TABLE orders_2 ADD extra INT DEFAULT 5, MODIFY code BIGINT;
CREATE TABLE log_1 (n INT); CREATE TABLE log_2 (n INT); INSERT INTO log_1 VALUES (1), (1); INSERT INTO log_2 VALUES (1), (2)`)
		west.script(orders(6, "orders_1"))
		west.catchUp()
		east.catchUp()
		west.catchUp()
		east.prints(0, "verify", "DB.orders_1  4 rows", "4 equal")
		west.prints(0, "verify whole.orders", "DB.orders_1  6 rows")
		forgetful := *east
		forgetful.settings = ""
		forgetful.prints(2, "verify --repair", "target.merge", "pass the same --config")

		target.Exec(t, east.spell(`UPDATE whole.orders SET note = 'wrong' WHERE id = 1 AND shard LIKE '%_1';
UPDATE whole.orders SET id = 6, code = 6 WHERE id = 2 AND shard = 'east:DB.orders_1';
UPDATE whole.orders SET extra = 1 WHERE id = 3 AND shard = 'east:DB.orders_1';
INSERT INTO whole.orders (shard, id) VALUES ('gone.orders', 1), ('gone.orders', 2);
UPDATE whole.log SET shard = 'DB.log_1' WHERE n = 2`))
		output := east.prints(3, "verify --repair", "DB.orders_1  4 rows: 1 missing, 1 extra, 1 changed", "equal       DB.orders_2",
			"DB.log_1  2 rows: 0 missing, 1 extra", "DB.log_2  2 rows: 1 missing, 0 extra", "column extra, which the shard lacks", `shard="gone.orders" (2 times)`)
		target.follow(output, "UPDATE ")
		target.follow(output, "DELETE FROM ")
		east.catchUp()
		east.prints(0, "verify")
		west.prints(3, "verify", "0 missing, 0 extra, 1 changed")

		// A reload under a condition keeps to its shard too.
		target.Exec(t, "UPDATE whole.orders SET note = 'wrong' WHERE id = 4; DELETE FROM whole.orders WHERE id = 3")
		east.run("reload", "DB.orders_1", "--where", "id>2")
		east.catchUp()
		east.prints(3, "verify", "equal       DB.orders_1", "DB.orders_2  4 rows: 1 missing, 0 extra, 1 changed")
		west.prints(3, "verify", "1 missing, 0 extra, 2 changed")
	})
}

func TestCutoverOfMergedTables(t *testing.T) {
	t.Parallel()
	target := newSite(t, pgproxy.Engines()[0])
	east, west := twoFeeders(t, target)
	const shard = "CREATE TABLE orders_N (id INT AUTO_INCREMENT PRIMARY KEY, at DATETIME DEFAULT CURRENT_TIMESTAMP, n INT UNSIGNED); INSERT INTO orders_N (id) VALUES (1);"
	const items = `CREATE TABLE items_N (id INT PRIMARY KEY, up INT, order_id INT, color INT, CONSTRAINT up_N FOREIGN KEY (up) REFERENCES items_N (id),
  CONSTRAINT order_N FOREIGN KEY (order_id) REFERENCES orders_N (id), CONSTRAINT color_N FOREIGN KEY (color) REFERENCES colors (id));
INSERT INTO items_N VALUES (1, NULL, 1, 1), (2, 1, 1, 1); CREATE TABLE empty_N (id INT PRIMARY KEY, n INT, KEY (n));`
	east.settings = `merge = [{ from = "DB.orders_*", into = "whole.orders", shard_column = "shard" },
  { from = "DB.items_*", into = "whole.items", shard_column = "shard" }, { from = "DB.empty_*", into = "whole.empty", shard_column = "shard" }]`
	numbered := func(script, n string) string { return strings.ReplaceAll(script, "_N", "_"+n) }
	east.script("CREATE TABLE colors (id INT PRIMARY KEY); INSERT INTO colors VALUES (1);" +
		numbered(shard+items, "1") + numbered(shard+items, "2") + "ALTER TABLE orders_2 AUTO_INCREMENT = 100")
	west.script(numbered(shard, "1") + "ALTER TABLE orders_1 AUTO_INCREMENT = 500")
	east.prints(0, "check", `rules: "DB.items_1", "DB.items_2": merged into "whole.items"`)
	east.catchUp()
	west.catchUp()
	east.catchUp()
	for _, f := range []*feeder{east, west} { // other tests write to the servers too
		rig.Start(t, f.args("run")...).WaitForLog(t, "msg=streaming")
	}

	output := east.prints(0, "cutover --writes-stopped", "START WITH 100", `FOREIGN KEY ("shard", "up") REFERENCES "whole"."items" ("shard", "id")`, `FOREIGN KEY ("color")`,
		"foreign key (2): the keys of merged table whole.orders", "order_1 of whole.items", "a value for the shard column (3)", `whole.orders is still fed by ["west"]`)
	for text, want := range map[string]int{"SET DEFAULT": 1, "VALIDATE": 2, "ready for the application": 0, " index ": 0} {
		if strings.Count(output, text) != want {
			t.Errorf("want %q %d times:\n%s", text, want, output)
		}
	}
	target.expect("SELECT count(*) FROM pg_indexes WHERE tablename = 'empty'", "(2)")
	west.script("INSERT INTO orders_1 (id) VALUES (7)")
	west.prints(0, "cutover --writes-stopped", "ready for the application")
	target.Exec(t, "INSERT INTO whole.orders (shard) VALUES ('app')")
	target.expect("SELECT id FROM whole.orders WHERE id > 1 AND at IS NOT NULL", "(500) (7)")

	// The undo of either stream takes back what the last cutover added, and removes the rows of no shard.
	const added = "SELECT count(*) > 0 FROM pg_constraint WHERE conrelid = 'whole.orders'::regclass AND contype = 'c'"
	target.expect(added, "(t)")
	east.script("ALTER TABLE orders_1 MODIFY n INT; UPDATE orders_1 SET n = -1")
	east.prints(0, "cutover --undo --dry-run", `"whole"."orders" DROP CONSTRAINT`, `DELETE FROM "whole"."orders"`)
	east.prints(0, "cutover --undo", "equals MySQL again")
	target.expect(added, "(f)")
	target.expect("SELECT id, n FROM whole.orders WHERE id > 1 OR n < 0 ORDER BY id", "(1,-1) (7,)")
}
