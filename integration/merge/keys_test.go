package merge_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// These tests are of merged tables without a shard column.

const mergeByKey = `merge = [{ from = "DB.orders_*", into = "whole.orders" }]` + "\n"

// ordersFrom returns the SQL for a shard whose ids begin at first. Its codes begin at 1, as every shard's do.
func ordersFrom(first, rows int, name string) string {
	return orders(rows, name) + fmt.Sprintf("UPDATE %s SET id = id + %d ORDER BY id DESC;\n", name, first-1)
}

// move returns the two statements that move rows to another shard.
func move(from, to, where string) (insert, remove string) {
	return fmt.Sprintf("INSERT INTO %s (id, note) SELECT id, 'moved' FROM %s WHERE %s;", to, from, where), fmt.Sprintf("DELETE FROM %s WHERE %s;", from, where)
}

// holdsByKey is holds for a table whose key table has the labels. That must have an entry for each row, and no others.
func (s *site) holdsByKey(table, key, columns string, want ...[]string) error {
	schema, name, _ := strings.Cut(table, ".")
	keyTables, err := rig.SortedColumn(s.DB, fmt.Sprintf(`SELECT tablename FROM pg_tables WHERE schemaname = '_replicant'
AND tablename LIKE 'shard_keys_v1_' || left(encode(sha256('"%s"."%s"'), 'hex'), 12) || '%%'`, schema, name))
	if err != nil || len(keyTables) != 1 {
		return fmt.Errorf("%s has the key tables %q: %w", table, keyTables, err)
	}
	entry := strings.Join([]string{"k1", "k2"}[:1+strings.Count(key, ",")], ", ")
	return s.holds(fmt.Sprintf("%s FULL JOIN _replicant.%s ON (%s) = (%s)", table, keyTables[0], key, entry), columns, want...)
}

func (f *feeder) expectOrders(shards ...string) {
	f.t.Helper()
	rig.Must(f.t, f.holdsByKey("whole.orders", "id", orderColumns, f.rowsOf(orderColumns, shards...)))
}

func (f *feeder) catchUpWithoutReload() {
	f.t.Helper()
	if log := f.catchUp(); strings.Contains(log, "will be reloaded") {
		f.t.Fatalf("a reload has made up for a statement:\n%s", log)
	}
}

func TestShardsWithoutAColumnKeepTheirOwnRows(t *testing.T) {
	onEachEngine(t, func(t *testing.T, target *site) {
		f := target.newFeeder(rig.MySQL(t, rig.MySQL84).NewDatabase(t), `merge = [
  { from = "DB.orders_*", into = "whole.orders" }, { from = "DB.items_*", into = "whole.items" }, { from = "DB.days_*", into = "whole.days" },
]`)
		const beyondDSQL = 3100 // rows in a transaction
		f.script(ordersFrom(1, 9, "orders_1") + ordersFrom(11, 9, "orders_2") + ordersFrom(21, 9, "orders_3") + ordersFrom(1001, beyondDSQL, "orders_big") + `
CREATE TABLE kinds_1 (id INT PRIMARY KEY); CREATE TABLE kinds_2 LIKE kinds_1; INSERT INTO kinds_1 VALUES (1), (2); INSERT INTO kinds_2 VALUES (1), (2);
CREATE TABLE items_1 (kind INT, sku VARCHAR(9), PRIMARY KEY (kind, sku), FOREIGN KEY (kind) REFERENCES kinds_1 (id) ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE items_2 (kind INT, sku VARCHAR(9), PRIMARY KEY (sku, kind), FOREIGN KEY (kind) REFERENCES kinds_2 (id) ON DELETE CASCADE ON UPDATE CASCADE);
INSERT INTO items_1 VALUES (1, 'a'), (2, 'a'), (2, 'c'); INSERT INTO items_2 VALUES (1, 'b'), (2, 'b');
CREATE TABLE days_1 (id INT PRIMARY KEY) PARTITION BY RANGE (id) (PARTITION early VALUES LESS THAN (5), PARTITION late VALUES LESS THAN MAXVALUE);
CREATE TABLE days_2 (id INT PRIMARY KEY); INSERT INTO days_1 VALUES (1), (3), (5); INSERT INTO days_2 VALUES (2), (4), (6);`)
		expectAll := func(shards ...string) {
			t.Helper()
			f.expectOrders(shards...)
			rig.Must(t, f.holdsByKey("whole.days", "id", "id", f.rowsOf("id", "days_1", "days_2")))
			rig.Must(t, f.holdsByKey("whole.items", "kind, sku", "kind, sku", f.rowsOf("kind, sku", "items_1", "items_2")))
		}
		f.run("check")
		f.catchUp()
		expectAll("orders_1", "orders_2", "orders_3", "orders_big")
		f.expect("SELECT string_agg(column_name, ' ' ORDER BY ordinal_position) FROM information_schema.columns WHERE table_name = 'orders'", `("id code note")`)

		insert1, delete1 := move("orders_1", "orders_2", "id = 1")
		insert2, delete2 := move("orders_1", "orders_2", "id = 2")
		insert3, delete3 := move("orders_2", "orders_1", "id = 13")
		f.script("BEGIN;" + delete1 + strings.Replace(insert1, "SELECT id, 'moved' FROM orders_1 WHERE id = 1", "VALUES (1, 'back')", 1) + "COMMIT;" +
			// The cascades come between the insert and the delete, and keep them from being folded.
			"BEGIN;" + insert2 + "UPDATE kinds_1 SET id = 7 WHERE id = 2; UPDATE orders_2 SET code = 77 WHERE id = 2; DELETE FROM kinds_2 WHERE id = 1;" + delete2 + "COMMIT;" +
			insert3 + delete3 + `
UPDATE orders_1 SET id = 40 WHERE id = 4; INSERT INTO orders_2 (id) VALUES (4);
SET binlog_row_image = MINIMAL; UPDATE orders_1 SET note = 'patched' WHERE id = 5; UPDATE orders_1 SET id = 60 WHERE id = 6; SET binlog_row_image = FULL;
ALTER TABLE days_1 DROP PARTITION early; INSERT INTO days_2 VALUES (1);
TRUNCATE orders_3; INSERT INTO orders_1 (id) VALUES (21); RENAME TABLE orders_big TO orders_large;
ALTER TABLE orders_2 ADD extra INT NOT NULL DEFAULT 5, MODIFY id BIGINT; ALTER TABLE orders_1 MODIFY id BIGINT UNSIGNED;
INSERT INTO orders_1 (id) VALUES (18446744073709551615); DELETE FROM orders_2 WHERE id = 19;`)
		f.catchUpWithoutReload()
		expectAll("orders_1", "orders_2", "orders_3", "orders_large")
		f.expect("SELECT count(extra) FROM whole.orders", "(10)")

		// Rows have changed places unseen, and one that is not reloaded is wrong.
		f.Exec(t, "UPDATE whole.orders SET note = 'wrong' WHERE id IN (5, 1001)")
		insert1, delete1 = move("orders_1", "orders_2", "id IN (7, 8)")
		insert2, delete2 = move("orders_2", "orders_1", "id = 17")
		f.script("SET sql_log_bin = 0;" + insert1 + delete1 + insert2 + delete2 + "DELETE FROM orders_1 WHERE id = 9; SET sql_log_bin = 1")
		f.run("reload DB.orders_1 DB.orders_2")
		f.catchUp()
		f.expect("SELECT id FROM whole.orders WHERE note = 'wrong'", "(1001)")
		f.Exec(t, "UPDATE whole.orders SET note = 'orders_big' WHERE note = 'wrong'")
		expectAll("orders_1", "orders_2", "orders_3", "orders_large")

		insert1, delete1 = move("orders_large", "orders_3", "id > 1500") // the inserts alone are more than DSQL takes at once
		f.script("BEGIN;" + insert1 + delete1 + "COMMIT; DROP TABLE orders_large")
		f.catchUp()
		expectAll("orders_1", "orders_2", "orders_3")

		// A refused row has the shard corrected at once. Even in chunks, no key is committed without its row.
		f.Exec(t, "ALTER TABLE whole.orders ADD CHECK (id <> 777)")
		f.script("SET sql_log_bin = 0; INSERT INTO orders_1 (id) VALUES (777); SET sql_log_bin = 1")
		f.run("reload DB.orders_1")
		f.expectStop("the target refused a row")
		f.script("DELETE FROM orders_1 WHERE id = 777")
		expectAll("orders_1", "orders_2", "orders_3")
	})
}

func TestAKeyInTwoShardsStopsTheStream(t *testing.T) {
	t.Parallel()
	const impatient = mergeByKey + "retry_timeout = '1s'\n"
	f := newSite(t, pgproxy.PostgreSQL).newFeeder(rig.MySQL(t, rig.MySQL84).NewDatabase(t), impatient)
	both := []string{`"DB.orders_1"`, `"DB.orders_2"`, "both hold the key"}
	f.script(ordersFrom(1, 300, "orders_1") + ordersFrom(300, 300, "orders_2") + "CREATE TABLE orders_log (n INT)")
	f.expectStop("DB.orders_log has no key", "shard_column")
	f.script("DROP TABLE orders_log")
	f.Exec(t, "CREATE SCHEMA IF NOT EXISTS whole; CREATE TABLE whole.orders (id int PRIMARY KEY, code int, note text); INSERT INTO whole.orders VALUES (1)")
	f.expectStop("has rows, and neither a shard column nor a key table")
	if result := rig.Run(t, f.args("check")...); result.ExitCode == 0 || !strings.Contains(result.Stdout, "nor a key table") {
		t.Fatalf("check gave %+v", result)
	}
	f.Exec(t, "DROP TABLE whole.orders")

	f.expectStop(append(both, "id=300")...) // in the copy
	f.script("DELETE FROM orders_2 WHERE id = 300")
	f.catchUp()
	f.expectOrders("orders_1", "orders_2")

	// In the stream. The shard that had the key first gives it up.
	f.script("INSERT INTO orders_2 VALUES (1, NULL, 'second'); UPDATE orders_1 SET note = 'later' WHERE id = 2; TRUNCATE orders_1; INSERT INTO orders_1 VALUES (5, 5, 'a')")
	f.expectStop(append(both, "id=1", "replicant reload --skip-changes DB.orders_2")...)
	f.expect("SELECT note FROM whole.orders WHERE id <= 2", "(orders_1) (orders_1)")
	f.run("reload --skip-changes DB.orders_2")
	f.catchUp()
	f.expectOrders("orders_1", "orders_2")

	// In a reload.
	f.script("SET sql_log_bin = 0; INSERT INTO orders_2 (id) VALUES (5); SET sql_log_bin = 1")
	f.run("reload DB.orders_2")
	f.expectStop(append(both, "id=5", "start again")...)
	f.expect("SELECT note FROM whole.orders WHERE id = 5", "(a)")
	f.script("DELETE FROM orders_2 WHERE id = 5")
	f.catchUp()
	f.expectOrders("orders_1", "orders_2")

	// The holder is reloaded too, and keeps its row until that has told whether MySQL has it.
	for _, unlogged := range []string{"SET sql_log_bin = 0;", ""} {
		f.script(unlogged + "INSERT INTO orders_1 (id) VALUES (302); SET sql_log_bin = 1")
		f.run("reload DB.orders_2")
		if unlogged != "" {
			f.run("reload DB.orders_1")
		}
		f.expectStop(append(both, "id=302")...)
		f.expect("SELECT note FROM whole.orders WHERE id = 302", "(orders_2)")
		f.script("DELETE FROM orders_1 WHERE id = 302")
		f.catchUp()
		f.expectOrders("orders_1", "orders_2")
	}

	// A move whose delete comes after the stop.
	insert, remove := move("orders_2", "orders_1", "id = 303")
	f.script(insert)
	query := regexp.MustCompile(`SELECT .* USING \(.*?\)`).FindString(f.expectStop("if the row was moving"))
	if keys, err := rig.SortedColumn(f.source.DB, query); !slices.Equal(keys, []string{"303"}) {
		t.Fatalf("%q gave %q: %v", query, keys, err)
	}
	f.script(remove)
	f.catchUpWithoutReload()
	f.expectOrders("orders_1", "orders_2")

	// Within one commit, and by a change of key. Neither an update nor a delete reaches the other shard's row.
	f.script(`BEGIN; INSERT INTO orders_1 VALUES (700, 7, 'first'), (701, 8, 'first'); INSERT INTO orders_2 (id) VALUES (700), (701);
UPDATE orders_2 SET id = 5 WHERE id = 301; COMMIT`)
	f.expectStop(append(both, "id=700", "target.dead_letters")...)
	f.settings = impatient + "dead_letters = true"
	f.catchUp()
	f.expect("SELECT count(*) FROM _replicant.dead_letters", "(3)")
	f.script("SET binlog_row_image = MINIMAL; UPDATE orders_2 SET note = 'no' WHERE id = 701; SET binlog_row_image = FULL; DELETE FROM orders_2 WHERE id = 701")
	f.catchUp()
	f.expect("SELECT id, note FROM whole.orders WHERE id IN (5, 700, 701)", "(5,a) (700,first) (701,first)")
	f.script("DELETE FROM orders_1 WHERE id IN (5, 700)")
	f.catchUp()
	f.run("dead-letters retry")
	f.expectOrders("orders_1", "orders_2")

	// A shard column lets both stay.
	f.settings = impatient
	f.script("INSERT INTO orders_1 (id) VALUES (700)")
	f.expectStop(append(both, "give the table a shard_column")...)
	f.settings = mergeOrders
	f.follow(f.expectStop("now gives it one"), "DROP TABLE")
	f.catchUp()
	f.expectUnion("whole.orders", orderColumns, "orders_1", "orders_2")
	f.expect("SELECT count(*) FROM pg_tables WHERE tablename LIKE 'shard_keys%'", "(0)")

	f.script("DELETE FROM orders_1 WHERE id = 700")
	f.settings = mergeByKey
	f.follow(f.expectStop("no longer gives it one"), "DROP TABLE")
	f.run("reload --skip-changes DB.orders_*")
	f.catchUp()
	f.expectOrders("orders_1", "orders_2")
}

func TestRowsMoveBetweenStreams(t *testing.T) {
	t.Parallel()
	target := newSite(t, pgproxy.PostgreSQL)
	east, west := twoFeeders(t, target)
	east.settings, west.settings = mergeByKey, mergeByKey
	both := func() error {
		return target.holdsByKey("whole.orders", "id", orderColumns, east.rowsOf(orderColumns, "orders_1"), west.rowsOf(orderColumns, "orders_1"))
	}
	east.script(ordersFrom(1, 5, "orders_1"))
	west.script(ordersFrom(11, 5, "orders_1"))
	east.catchUp()
	west.catchUp()
	east.prefix, west.prefix = "east:", "west:"

	// The insert arrives first.
	east.script("DELETE FROM orders_1 WHERE id = 1")
	west.script("INSERT INTO orders_1 (id) VALUES (1)")
	running := rig.Start(t, west.args("run")...)
	running.WaitFor(t, "the stream to wait", func() error {
		if !strings.Contains(running.Stderr(), "waiting for one of them") {
			return fmt.Errorf("its log is %s", running.Stderr())
		}
		return nil
	})
	east.catchUp()
	running.WaitFor(t, "the moved row", both)
	running.Stop(t)

	// Each stream has in one commit the delete that the other waits for.
	east.settings, west.settings = mergeByKey+"retry_timeout = '1s'", mergeByKey+"retry_timeout = '1s'"
	east.script("BEGIN; DELETE FROM orders_1 WHERE id = 2; INSERT INTO orders_1 (id) VALUES (12); COMMIT")
	west.script("BEGIN; DELETE FROM orders_1 WHERE id = 12; INSERT INTO orders_1 (id) VALUES (2); COMMIT")
	west.settings = mergeByKey
	running = rig.Start(t, west.args("run")...)
	rig.Run(t, east.args("run", "--until-caught-up")...) // its reload may give up before the other stream's next try
	running.WaitFor(t, "the first move", func() error {
		return target.holds("(SELECT 'x' AS shard, * FROM whole.orders WHERE id = 2) AS o", "note", []string{"x"})
	})
	running.Stop(t)
	east.catchUp()
	rig.Must(t, both())

	east.script("INSERT INTO orders_1 (id) VALUES (13)")
	east.expectStop(`"west:DB.orders_1" and "east:DB.orders_1"`, "id=13", "no longer replicated, delete its row")
	west.run("release")
	target.Exec(t, "DELETE FROM whole.orders WHERE id = 13")
	west.script("DELETE FROM orders_1 WHERE id = 13")
	east.catchUp()
	rig.Must(t, both())
}

func TestTwoStreamsCommitOneKeyAtOnce(t *testing.T) {
	t.Parallel()
	target := newSite(t, pgproxy.PostgreSQL)
	east, west := twoFeeders(t, target)
	feeders := []*feeder{east, west}
	for i, f := range feeders {
		f.settings = mergeByKey + "retry_timeout = '2s'\ndead_letters = true"
		f.script(ordersFrom(1+10*i, 2, "orders_1"))
		f.catchUp()
	}
	east.catchUp()

	// One has entered the key and is held up at its row, while the other comes to the key.
	gate, err := target.DB.Begin()
	rig.Must(t, err)
	defer func() { _ = gate.Rollback() }()
	target.Exec(t, `CREATE FUNCTION gate() RETURNS bool LANGUAGE sql AS 'SELECT pg_advisory_xact_lock_shared(17) IS NOT NULL';
ALTER TABLE whole.orders ADD CHECK (gate())`)
	_, err = gate.Exec("SELECT pg_advisory_xact_lock(17)")
	rig.Must(t, err)
	var running []*rig.Process
	for _, f := range feeders {
		f.script("INSERT INTO orders_1 VALUES (100, 100, '" + f.name + "')")
		running = append(running, rig.Start(t, f.args("run", "--until-caught-up")...))
	}
	running[0].WaitFor(t, "both to wait", func() error {
		const waiting = "(SELECT count(*) AS shard FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock') AS w"
		return target.holds(waiting, "NULL", []string{"2"})
	})
	rig.Must(t, gate.Rollback())
	for _, p := range running {
		if p.Wait(t) != 0 {
			t.Fatal(p.Stderr())
		}
	}
	target.expect("SELECT count(*), bool_and(stream <> note) FROM whole.orders AS o, _replicant.dead_letters WHERE o.id = 100", "(1,t)")
	for _, f := range feeders {
		if notes, _ := rig.SortedColumn(target.DB, "SELECT note FROM whole.orders WHERE id = 100"); notes[0] != f.name {
			f.script("DELETE FROM orders_1 WHERE id = 100")
		}
		f.prefix = f.name + ":"
	}
	rig.Must(t, target.holdsByKey("whole.orders", "id", orderColumns, east.rowsOf(orderColumns, "orders_1"), west.rowsOf(orderColumns, "orders_1")))
}

// Rows move at random, in either order, during the first copy and reloads, with deleted rows marked or removed.
func TestRowsMoveAtRandom(t *testing.T) {
	t.Parallel()
	for seed, deletes := range []string{"remove", "mark"} {
		t.Run(deletes, func(t *testing.T) {
			t.Parallel()
			f := newSite(t, pgproxy.PostgreSQL).newFeeder(rig.MySQL(t, rig.MySQL84).NewDatabase(t), mergeByKey+"writers = 2\ndeletes = '"+deletes+"'")
			shards := []string{"orders_0", "orders_1", "orders_2"}
			for i, name := range shards {
				f.script(ordersFrom(1+300*i, 300, name))
			}
			random := rand.New(rand.NewPCG(uint64(seed), 17)) //nolint:gosec // the test must repeat
			running := rig.Start(t, f.args("run")...)
			for round := range rig.Scaled(4, 40) {
				var script strings.Builder
				for range 25 {
					first := random.IntN(len(shards))
					from, to := shards[first], shards[(first+1+random.IntN(2))%len(shards)]
					where := fmt.Sprintf("id %% 60 = %d", random.IntN(60))
					insert, remove := move(from, to, where)
					fmt.Fprintf(&script, "BEGIN; UPDATE %s SET note = 'before' WHERE %s; %s UPDATE %s SET note = '%d' WHERE %[2]s; %[6]s COMMIT;", from, where, insert, to, round, remove)
					fmt.Fprintf(&script, "DELETE FROM %s WHERE id = %d;", from, random.IntN(900))
				}
				f.script(script.String())
				if round%2 == 1 {
					rig.Run(t, f.args("reload", "DB."+shards[round%3])...) // it is refused until the stream has begun
				}
			}
			running.WaitFor(t, "the union", func() error {
				rows, err := rig.SortedColumn(f.DB, "SELECT concat_ws(' ', "+orderColumns+") FROM whole.orders AS o WHERE NOT jsonb_path_exists(to_jsonb(o), '$._replicant_deleted_at ? (@ != null)')")
				var want []string
				for _, row := range f.rowsOf(orderColumns, shards...) {
					_, values, _ := strings.Cut(row, " ")
					want = append(want, values)
				}
				slices.Sort(want)
				if err == nil && !slices.Equal(rows, want) {
					err = fmt.Errorf("the target has %d rows and MySQL %d, or they differ", len(rows), len(want))
				}
				return err
			})
			running.Stop(t)
			f.script("TRUNCATE orders_1")
			f.catchUp()
			if deletes == "mark" {
				f.expect("SELECT count(*) FROM whole.orders WHERE _replicant_deleted_at IS NULL", fmt.Sprintf("(%d)", len(f.rowsOf("id", shards...))))
			} else {
				f.expectOrders(shards...)
			}
		})
	}
}

func TestLargeMovesAndSwapsWithoutAColumn(t *testing.T) {
	t.Parallel()
	f := newSite(t, pgproxy.PostgreSQL).newFeeder(rig.MySQL(t, rig.MySQL84).NewDatabase(t), mergeByKey)
	f.script(ordersFrom(1, 400, "orders_1") + ordersFrom(1001, 3, "orders_2") + "ALTER TABLE orders_2 ADD scan LONGTEXT")
	f.catchUp()
	moveWide := func(where string) string {
		return fmt.Sprintf("BEGIN; INSERT INTO orders_2 (id, scan) SELECT id, REPEAT('x', 100000) FROM orders_1 WHERE %s; DELETE FROM orders_1 WHERE %[1]s; COMMIT;", where)
	}
	f.script(moveWide("id <= 120") + // this is sent before its commit, and can wait in memory
		`CREATE TABLE _orders_1_gho LIKE orders_1; ALTER TABLE _orders_1_gho ADD extra INT DEFAULT 5; INSERT INTO _orders_1_gho (id, code, note) SELECT * FROM orders_1;
RENAME TABLE orders_1 TO _orders_1_del, _orders_1_gho TO orders_1; INSERT INTO orders_1 (id) VALUES (2000)`)
	f.catchUpWithoutReload()
	f.expectOrders("orders_1", "orders_2")
	f.expect(f.spell("SELECT count(extra), (SELECT count(*) FROM DB._orders_1_del) FROM whole.orders"), "(281,280)")

	f.script(moveWide("id <= 400"))
	f.catchUp()
	f.expectOrders("orders_1", "orders_2")
}

func TestVerifyAndCutoverWithoutAColumn(t *testing.T) {
	t.Parallel()
	f := newSite(t, pgproxy.PostgreSQL).newFeeder(rig.MySQL(t, rig.MySQL84).NewDatabase(t),
		strings.Replace(mergeByKey, "[", `[{ from = "DB.users_*", into = "whole.users" }, `, 1))
	f.script(ordersFrom(1, 5, "orders_1") + ordersFrom(11, 5, "orders_2") + `
CREATE TABLE users_1 (id VARCHAR(36) PRIMARY KEY); CREATE TABLE users_2 LIKE users_1;
INSERT INTO users_1 SELECT UUID() FROM orders_1; INSERT INTO users_2 VALUES ('a'), ('B'), ('c');` +
		"ALTER TABLE orders_1 MODIFY id INT AUTO_INCREMENT; ALTER TABLE orders_2 MODIFY id INT AUTO_INCREMENT")
	f.catchUp()
	running := rig.Start(t, f.args("run")...)
	f.run("verify")

	insert, remove := move("orders_1", "orders_2", "id = 1")
	f.script("SET sql_log_bin = 0;" + insert + remove + "DELETE FROM orders_1 WHERE id = 2; UPDATE users_2 SET id = 'D' WHERE id = 'B'; SET sql_log_bin = 1")
	f.Exec(t, "UPDATE whole.orders SET note = 'wrong' WHERE id = 12; DELETE FROM whole.orders WHERE id = 13; INSERT INTO whole.orders (id) VALUES (99)")
	result := rig.Run(t, f.args("verify")...)
	if !strings.Contains(result.Stdout, "users_2  3 rows: 1 missing, 1 extra") {
		t.Fatalf("verify gave %+v", result)
	}
	f.follow(result.Stdout, "DELETE FROM")
	rig.Run(t, f.args("verify --repair")...) // it reports what it has found
	running.WaitFor(t, "the repair", func() error {
		return f.holdsByKey("whole.orders", "id", orderColumns, f.rowsOf(orderColumns, "orders_1", "orders_2"))
	})
	f.run("verify")

	f.run("cutover --writes-stopped")
	running.Wait(t) // one that has yet to notice its retirement would go on after the undo
	f.expect("SELECT count(*) FROM whole.orders", "(9)")
	f.Exec(t, "INSERT INTO whole.orders (note) VALUES ('own')")
	f.expect("SELECT id > 15 FROM whole.orders WHERE note = 'own'", "(t)")

	f.run("cutover --undo")
	f.expect("SELECT count(*) FROM whole.orders", "(9)")
	rig.Start(t, f.args("run")...).WaitForLog(t, "msg=streaming")
	f.run("cutover --writes-stopped")
	f.Exec(t, `DO $$ BEGIN EXECUTE (SELECT 'DROP TABLE _replicant.' || min(tablename) FROM pg_tables WHERE tablename LIKE 'shard_keys%'); END $$`)
	f.prints(1, "cutover --undo", "cannot be undone", "told the shard of each row")
}

func TestApplyMergesWithoutAColumn(t *testing.T) {
	onEachEngine(t, func(t *testing.T, target *site) {
		r := newRelay(target.newFeeder(rig.MySQL(t, rig.MySQL84).NewDatabase(t), mergeByKey), likeDebezium)
		r.pass(ordersFrom(1, 4, "orders_1") + ordersFrom(11, 4, "orders_2") + ordersFrom(21, 4, "orders_3") + ordersFrom(31, 4, "orders_4") + ordersFrom(41, 2, "spare"))
		r.expectOrders("orders_1", "orders_2", "orders_3", "orders_4")

		insert, remove := move("orders_1", "orders_2", "id = 1")
		r.pass("BEGIN;" + insert + remove + `COMMIT; UPDATE orders_1 SET id = 9 WHERE id = 2; TRUNCATE orders_3; INSERT INTO orders_1 (id) VALUES (21);
DROP TABLE orders_4; RENAME TABLE orders_1 TO orders_5, spare TO orders_6; DELETE FROM orders_6 WHERE id = 41;
CREATE TABLE _orders_2_gho LIKE orders_2; ALTER TABLE _orders_2_gho ADD extra INT NOT NULL DEFAULT 4; INSERT INTO _orders_2_gho (id, code, note) SELECT * FROM orders_2;
RENAME TABLE orders_2 TO _orders_2_del, _orders_2_gho TO orders_2; DROP TABLE _orders_2_del; UPDATE orders_2 SET note = 'swapped' WHERE id = 11;
ALTER TABLE orders_5 ADD extra INT DEFAULT 5; INSERT INTO orders_5 (id) VALUES (31)`)
		r.expectOrders("orders_2", "orders_3", "orders_5", "orders_6")
		target.expect("SELECT extra, count(*) FROM whole.orders GROUP BY 1", "(,1) (4,5) (5,5)")

		// A swap drops a column, and no statement on the shard says so.
		r.script("UPDATE orders_2 SET note = 'late' WHERE id = 12")
		late := r.publish()
		r.pass(`CREATE TABLE _orders_2_gho LIKE orders_2; ALTER TABLE _orders_2_gho DROP extra; INSERT INTO _orders_2_gho SELECT id, code, note FROM orders_2;
RENAME TABLE orders_2 TO _orders_2_del, _orders_2_gho TO orders_2; DROP TABLE _orders_2_del; INSERT INTO orders_2 (id) VALUES (19)`)
		target.expect("SELECT extra, count(*) FROM whole.orders GROUP BY 1", "(,7) (5,5)")
		r.succeed(r.piped(late)) // as from another partition
		target.expect("SELECT note, extra FROM whole.orders WHERE id = 12", "(late,)")
		if target.engine != pgproxy.PostgreSQL {
			return
		}

		r.settings += "retry_timeout = '1s'\n"
		r.script("INSERT INTO orders_3 (id) VALUES (42)")
		lines := r.publish()
		r.refuse(lines, `"DB.orders_6" and "DB.orders_3"`, "id=42")
		r.settings += "dead_letters = true"
		r.succeed(r.piped(lines))
		r.pass("INSERT INTO orders_3 (id) VALUES (31); CREATE TABLE plain (id CHAR(1) PRIMARY KEY, n INT); INSERT INTO plain VALUES ('a', 1)")
		target.Exec(t, r.spell("ALTER TABLE DB.plain ADD CONSTRAINT small CHECK (n < 9)"))
		r.pass("INSERT INTO plain VALUES ('b', 9), ('c', 9); RENAME TABLE plain TO simple; UPDATE simple SET n = 2 WHERE id = 'c'")
		target.Exec(t, r.spell("ALTER TABLE DB.simple DROP CONSTRAINT small"))

		// The letters follow their tables, and a later change still replaces its row's.
		r.pass(`DELETE FROM orders_6 WHERE id = 42; DELETE FROM orders_5 WHERE id = 31;
RENAME TABLE orders_3 TO orders_7; UPDATE orders_7 SET note = 'newer' WHERE id = 31`)
		target.expect("SELECT count(*) FROM _replicant.dead_letters", "(2)")
		r.succeed(r.receiver("dead-letters", "retry"))
		target.expect(r.spell("SELECT * FROM DB.simple"), "(a,1) (b,9) (c,2)")
		r.expectOrders("orders_2", "orders_5", "orders_6", "orders_7")
	})
}
