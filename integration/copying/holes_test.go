package copying

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
	"github.com/replicant-cdc/replicant/replicant"
)

// The stream stands still while each statement runs, so one that the cycle did not give way to would time out.
func TestDDLInMidCopy(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		statements string
		// resumes names the table whose copy must go on from where it was.
		resumes string
	}{
		"added column":      {"ALTER TABLE item ADD c INT DEFAULT 5 FIRST", "item"},
		"swapped columns":   {"ALTER TABLE item CHANGE a b INT, CHANGE b a INT", "item"},
		"renamed key":       {"ALTER TABLE item CHANGE id number BIGINT", "item"},
		"rename":            {"RENAME TABLE item TO moved", "moved"},
		"swap":              {"RENAME TABLE item TO away, other TO item, away TO other", "other"},
		"new key":           {"ALTER TABLE item DROP PRIMARY KEY, ADD PRIMARY KEY (b)", ""},
		"key becomes text":  {"ALTER TABLE item MODIFY id VARCHAR(9)", ""},
		"no key":            {"ALTER TABLE item DROP PRIMARY KEY; INSERT INTO item VALUES (1, 1, -1)", ""},
		"new identity":      {"DROP TABLE item; CREATE TABLE item LIKE other; INSERT INTO item SELECT * FROM other", ""},
		"truncate":          {"TRUNCATE item; INSERT INTO item VALUES (1, 0, 0), (150, 0, 0)", ""},
		"dropped partition": {"ALTER TABLE item PARTITION BY RANGE (id) (PARTITION p VALUES LESS THAN (20), PARTITION q VALUES LESS THAN MAXVALUE); ALTER TABLE item DROP PARTITION p", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			x := newHookedStream(t, newDatabase(t))
			keyed(t, x.db, "item", 200)
			keyed(t, x.db, "other", 70)
			x.after(40, events.Read, "item", func() { x.db.Script(t, "SET lock_wait_timeout = 30; "+c.statements) })
			x.catchUpAndCompare()
			if c.resumes != "" {
				want(t, "rows read", x.seen(events.Read, "item")+x.seen(events.Read, "other")+x.seen(events.Read, "moved"), 270)
				want(t, "ends of the copy", x.seen(events.CopyEnd, c.resumes), 1)
			}
		})
	}
}

func TestANewCollationResetsProgress(t *testing.T) {
	t.Parallel()
	x := newHookedStream(t, newDatabase(t))
	x.db.Exec(t, "CREATE TABLE word (id VARCHAR(9) COLLATE utf8mb4_general_ci PRIMARY KEY)",
		"INSERT INTO word SELECT CONCAT(IF(n <= 100, 'a', 'B'), n) FROM "+numbers(200))
	x.betweenCycles("word", "ALTER TABLE word MODIFY id VARCHAR(9) COLLATE utf8mb4_bin")
	x.catchUpAndCompare()
}

func TestAKeyWithoutRangesStillGivesWayToDDL(t *testing.T) {
	t.Parallel()
	for name, key := range map[string]string{"prefix": "k TEXT, PRIMARY KEY (k(9))", "double": "k DOUBLE PRIMARY KEY"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			x := newHookedStream(t, newDatabase(t))
			x.db.Exec(t, "CREATE TABLE item (n INT, "+key+")", "INSERT INTO item SELECT n, n FROM "+numbers(200))
			x.options.Copy.Cycle = time.Millisecond
			x.after(40, events.Read, "item", func() {
				x.db.Exec(t, "SET lock_wait_timeout = 20", "ALTER TABLE item ADD c INT DEFAULT 5 FIRST", "RENAME TABLE item TO moved",
					"DELETE FROM moved WHERE n % 7 = 0", "UPDATE moved SET k = -n WHERE n % 5 = 0")
			})
			x.catchUpAndCompare()
			wantText(t, x.log.String(), "read again from its start")
		})
	}
}

func TestRowsThatAreReadAgainAreCountedOnce(t *testing.T) {
	t.Parallel()
	x := newHookedStream(t, newDatabase(t))
	x.db.Exec(t, "CREATE TABLE item (k DOUBLE PRIMARY KEY, note TEXT)", "INSERT INTO item SELECT n, REPEAT('x', 10000) FROM "+numbers(200))
	var counted int64
	x.options.OnCopy = func(p replicant.CopyProgress) { counted = p.Rows }
	x.betweenCycles("item")
	x.catchUpAndCompare()
	want(t, "some rows were read again", x.seen(events.Read, "item") > 200, true)
	want(t, "rows counted", counted, 200)
}

// The server notices a closed connection only when it has a row to send.
func TestAReadThatFindsNoRowsGivesWayToDDL(t *testing.T) {
	t.Parallel()
	x := newHookedStream(t, newDatabase(t))
	x.db.Exec(t, "CREATE TABLE item (k DOUBLE PRIMARY KEY)", "INSERT INTO item SELECT n FROM "+numbers(20))
	x.options.Copy.Where = map[string]string{x.db.Name + ".item": "k > 1 OR BENCHMARK(1e12, MD5(k)) = 0"} // stands for a long scan
	stop := x.background()
	var scan int
	rig.Eventually(t, "the scan", func() error {
		return x.db.DB.QueryRow("SELECT id FROM information_schema.processlist WHERE info LIKE ? AND id <> CONNECTION_ID()",
			"%"+x.db.Name+"%BENCHMARK%").Scan(&scan)
	})
	defer func() { _, _ = x.db.DB.Exec(fmt.Sprint("KILL ", scan)) }() // it is gone unless the test fails
	x.db.Exec(t, "DELETE FROM item WHERE k = 1", "SET lock_wait_timeout = 20", "ALTER TABLE item ADD c INT DEFAULT 5")
	x.awaitSeen(events.CopyEnd, "item", 1)
	stop()
	x.catchUpAndCompare()
}

// A table without a key gives way only to its own DDL, whatever else its cycle and its connection have read.
func TestATableWithoutAKeyHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	x := newHookedStream(t, newDatabase(t))
	keyed(t, x.db, "earlier", 10)
	keyless(t, x.db, "loose", 200)
	keyed(t, x.db, "next", 10)
	x.options.Copy.Connections = 1
	x.after(40, events.Read, "loose", func() {
		x.db.Exec(t, "SET lock_wait_timeout = 20", "ALTER TABLE earlier ADD c INT", "ALTER TABLE next ADD c INT", "DELETE FROM loose WHERE a > 90")
	})
	x.catchUpAndCompare()
	want(t, "rows read without a key", x.seen(events.Read, "loose"), 200)
}

func TestRestartsThatTheUserCausesLeaveACopyResumable(t *testing.T) {
	t.Parallel()
	x := newHookedStream(t, newDatabase(t))
	keyed(t, x.db, "item", 200)
	for _, key := range []string{"b", "a", "id"} {
		ctx, stop := context.WithCancel(t.Context())
		x.after(x.seen(events.Read, "item")+40, events.Read, "item", func() {
			defer stop()
			x.db.Exec(t, "SET lock_wait_timeout = 20", "ALTER TABLE item DROP PRIMARY KEY, ADD PRIMARY KEY ("+key+")")
		})
		rig.Must(t, x.stream(ctx))
	}
	x.catchUpAndCompare()
}

func TestKeysThatMoveBehindTheCursor(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		image          string
		moved, reloads int
	}{"full image": {"FULL", 5, 0}, "partial image": {"MINIMAL", 5, 0}, "past the bound": {"MINIMAL", 1001, 1}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			x := newHookedStream(t, newDatabase(t))
			keyed(t, x.db, "item", 200+c.moved)
			x.betweenCycles("item", "SET binlog_row_image = "+c.image, "UPDATE item SET id = -id WHERE id > 200", "UPDATE item SET a = 0 WHERE id IN (1, 199)")
			x.catchUpAndCompare()
			want(t, "reloads", x.seen(events.ReloadStart, "item"), c.reloads)
		})
	}
	t.Run("cascade", func(t *testing.T) {
		t.Parallel()
		x := newHookedStream(t, newDatabase(t))
		keyed(t, x.db, "parent", 100)
		x.db.Exec(t, "CREATE TABLE child (parent INT, n INT, PRIMARY KEY (parent, n), FOREIGN KEY (parent) REFERENCES parent (id) ON UPDATE CASCADE ON DELETE CASCADE)",
			"INSERT INTO child SELECT id, n FROM parent, "+numbers(2))
		x.betweenCycles("child", "UPDATE parent SET id = -id WHERE id IN (1, 99)", "DELETE FROM parent WHERE id IN (2, 98)")
		x.catchUpAndCompare()
		want(t, "reloads", x.seen(events.ReloadStart, "child"), 0)
	})
}

func TestATableWithoutAKey(t *testing.T) {
	t.Parallel()
	t.Run("skips its earlier changes and outlasts the cycle", func(t *testing.T) {
		t.Parallel()
		x := newHookedStream(t, newDatabase(t))
		keyed(t, x.db, "item", 200)
		keyless(t, x.db, "loose", 300)
		x.options.Copy.Cycle, x.options.Copy.RowsPerSecond, x.options.Copy.Connections = time.Millisecond, 300, 1
		x.betweenCycles("item", "INSERT INTO loose VALUES (1, 0)")
		x.catchUpAndCompare()
		want(t, "rows read", x.seen(events.Read, "loose"), 301)
		want(t, "inserts", x.seen(events.Insert, "loose"), 0)
	})
	t.Run("restarts behind a truncate", func(t *testing.T) {
		t.Parallel()
		db := newDatabase(t)
		keyless(t, db, "loose", 1000)
		s := newStream(t, db, "stdout", "source.copy.rows_per_second = 100")
		p := s.start()
		p.WaitForOutput(t, `"a":10,`)
		p.Kill()
		s.config = ""
		result := s.catchUp()
		want(t, "second run", summary(t, result), "loose:r=1000 loose:t=1")
		want(t, "its first change", envelopes(t, result.Stdout)[0].Op, "t")
	})
}

func TestAReloadAskedForFarBehind(t *testing.T) {
	t.Parallel()
	x := newHookedStream(t, newDatabase(t))
	for _, name := range []string{"renamed", "dropped", "rewritten"} {
		keyed(t, x.db, name, 20)
	}
	x.run()
	x.db.Exec(t, "RENAME TABLE renamed TO moved", "DROP TABLE dropped",
		"ALTER TABLE rewritten ADD c DATETIME DEFAULT CURRENT_TIMESTAMP", "UPDATE rewritten SET a = 0",
		"SET sql_log_bin = 0", "DELETE FROM moved WHERE id = 1")
	x.reload("renamed")
	x.reload("dropped")
	x.catchUpAndCompare()
	want(t, "rows read under the new name", x.seen(events.Read, "moved"), 19)
	want(t, "reloads of the dropped table", x.seen(events.ReloadStart, "dropped"), 0)
	want(t, "reloads of the rewritten table", x.seen(events.ReloadStart, "rewritten"), 1)
	want(t, "its changes before the view", x.seen(events.Update, "rewritten"), 0)
}

func TestAReloadReconcilesAtItsEnd(t *testing.T) {
	t.Parallel()
	x := newHookedStream(t, newDatabase(t))
	keyed(t, x.db, "item", 200)
	x.db.Exec(t, "ALTER TABLE item ADD UNIQUE (a)")
	x.run()
	// In the target, stale rows hold the unique values that the first rows to be read now have.
	x.db.Exec(t, "SET sql_log_bin = 0", "DELETE FROM item WHERE id > 190", "UPDATE item SET a = a + 190 WHERE id <= 10")
	x.reload("item")
	x.after(300, events.Read, "item", func() {
		want(t, "rows in the target meanwhile", x.targetRows("item"), 200)
		x.db.Exec(t, "UPDATE item SET b = 0 WHERE id IN (20, 180)", "RENAME TABLE item TO moved")
	})
	x.catchUpAndCompare()
}
