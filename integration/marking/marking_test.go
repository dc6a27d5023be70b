package marking

import (
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

const rowTables = `CREATE TABLE item (id INT PRIMARY KEY, code VARCHAR(9) NOT NULL UNIQUE, deleted_at INT);
INSERT INTO item (id, code) VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd'), (5, 'e');
CREATE TABLE plain (id INT PRIMARY KEY, n INT); INSERT INTO plain VALUES (1, 1), (2, 2);
CREATE TABLE bag (n INT); INSERT INTO bag VALUES (1), (1), (1), (2);
CREATE TABLE wiped (id INT PRIMARY KEY); INSERT INTO wiped VALUES (1), (2), (3)`

var rowChanges = []string{
	1:  "DELETE FROM item WHERE id = 1",
	2:  "INSERT INTO item (id, code) VALUES (6, 'a')", // takes the unique value of a marked row
	3:  "BEGIN; UPDATE item SET code = 'B' WHERE id = 2; DELETE FROM item WHERE id = 2; COMMIT",
	4:  "BEGIN; INSERT INTO item (id, code) VALUES (7, 'g'); DELETE FROM item WHERE id = 7; COMMIT",
	5:  "DELETE FROM item WHERE id = 3",
	6:  "INSERT INTO item (id, code) VALUES (3, 'again')",
	7:  "UPDATE item SET id = 1, code = 'moved' WHERE id = 4", // onto a marked row
	8:  "DELETE FROM plain",
	9:  "INSERT INTO plain VALUES (2, 20)",
	10: "DELETE FROM plain",
	11: "DELETE FROM bag WHERE n = 1 LIMIT 1",
	12: "DELETE FROM bag WHERE n = 1 LIMIT 1",
	13: "BEGIN; UPDATE bag SET n = 3 WHERE n = 2; INSERT INTO bag VALUES (4); DELETE FROM bag WHERE n = 4; COMMIT",
	14: "DELETE FROM wiped WHERE id = 1",
	15: "TRUNCATE wiped",
	16: "INSERT INTO wiped VALUES (3)",
}[1:]

func (s *stream) holdsChangedRows() {
	s.t.Helper()
	s.holds("item", "id, code", "1,moved 2,B@3 3,again 4,d@7 5,e 6,a 7,g@4")
	s.holds("plain", "id, n", "1,1@8 2,20@10")
	s.holds("bag", "n", "1 1@11 1@12 3 4@13")
	s.holds("wiped", "id", "1@14 2@15 3")
}

// The streams differ in their engines and in how their commits are cut, and must all give the same rows and times.
func TestEveryWayInWhichARowGoes(t *testing.T) {
	source := newSource(t)
	source.Script(t, rowTables+`;
CREATE TABLE parent (id INT PRIMARY KEY); INSERT INTO parent VALUES (1), (2), (3);
CREATE TABLE child (p INT, n INT, PRIMARY KEY (p, n), FOREIGN KEY (p) REFERENCES parent (id) ON DELETE CASCADE ON UPDATE CASCADE);
INSERT INTO child VALUES (1, 1), (2, 1), (3, 1), (3, 2);
CREATE TABLE note (id INT PRIMARY KEY, p INT, FOREIGN KEY (p) REFERENCES parent (id) ON DELETE SET NULL ON UPDATE CASCADE);
INSERT INTO note VALUES (1, 2), (2, 2);
CREATE TABLE lean (id INT PRIMARY KEY, a INT, b INT); INSERT INTO lean VALUES (1, 1, 1), (2, 2, 2), (3, 3, 3);
CREATE TABLE parted (id INT PRIMARY KEY) PARTITION BY RANGE (id) (PARTITION low VALUES LESS THAN (3), PARTITION high VALUES LESS THAN MAXVALUE);
INSERT INTO parted VALUES (1), (2), (3);
CREATE TABLE rekeyed (id INT PRIMARY KEY, n INT); INSERT INTO rekeyed VALUES (1, 1), (2, 1);
CREATE TABLE altered (id INT PRIMARY KEY, n BIGINT); INSERT INTO altered VALUES (1, NULL), (2, 9000000000), (3, 3);
CREATE TABLE dropped (id INT PRIMARY KEY); INSERT INTO dropped VALUES (1), (2);
CREATE TABLE ghosted (id INT PRIMARY KEY, n INT); INSERT INTO ghosted VALUES (1, 1), (2, 2)`)
	streams := []*stream{
		newStream(t, source, pgproxy.PostgreSQL, marks),
		newStream(t, source, pgproxy.CockroachDB, marks+"writers = 3"),
		newStream(t, source, pgproxy.DSQL, marks+"commit_changes = 1"),
	}
	for _, s := range streams {
		s.catchUp()
	}
	commit(t, source, 1, rowChanges...)
	commit(t, source, 20,
		"DELETE FROM note WHERE id = 1; DELETE FROM child WHERE n = 2",
		"DELETE FROM parent WHERE id = 1",
		"DELETE FROM parent WHERE id = 2",
		"UPDATE parent SET id = 1 WHERE id = 3")
	commit(t, source, 30,
		"SET binlog_row_image = MINIMAL; UPDATE lean SET a = 10 WHERE id = 1; DELETE FROM lean WHERE id < 3",
		"UPDATE lean SET id = 2, a = 30 WHERE id = 3; SET binlog_row_image = FULL")
	commit(t, source, 40,
		"DELETE FROM parted WHERE id = 1; DELETE FROM rekeyed WHERE id = 1; DELETE FROM altered WHERE id < 3; "+
			"DELETE FROM dropped WHERE id = 1; DELETE FROM ghosted WHERE id = 1",
		"ALTER TABLE parted DROP PARTITION low",
		"ALTER TABLE rekeyed DROP PRIMARY KEY, ADD PRIMARY KEY (n)",
		"ALTER TABLE altered MODIFY n INT NOT NULL, MODIFY id BIGINT, ADD more INT NOT NULL DEFAULT 7",
		"DROP TABLE dropped; CREATE TABLE dropped (id INT PRIMARY KEY)",
		`CREATE TABLE _ghosted_ghc (id INT PRIMARY KEY); CREATE TABLE _ghosted_gho LIKE ghosted;
		ALTER TABLE _ghosted_gho MODIFY n BIGINT, ADD more INT NOT NULL; INSERT INTO _ghosted_gho SELECT *, 0 FROM ghosted;
		RENAME /* gh-ost */ TABLE ghosted TO _ghosted_del, _ghosted_gho TO ghosted; DROP TABLE _ghosted_ghc, _ghosted_del`)
	for _, s := range streams {
		s.catchUp()
		s.holdsChangedRows()
		s.holds("parent", "id", "1 2@22 3@23")
		s.holds("child", "p, n", "1,1 2,1@22 3,1@23 3,2@20")
		s.holds("note", "id, p", "1,2@20 2")
		s.holds("lean", "id, a, b", "1,10,1@30 2,30,3 3,3,3@31")
		s.holds("parted", "id", "1@40 2@41 3")
		s.holds("rekeyed", "id, n", "2,1")
		s.holds(s.tablesLike("^rekeyed_deleted_"), "id, n", "1,1@40")
		s.holds("altered", "id, n, more", "1,7@40 2,9000000000,7@40 3,3,7")
		s.holds("dropped", "id", "")
		s.holds(s.tablesLike("^dropped_dropped_"), "id", "1@40 2@44")
		s.holds("ghosted", "id, n, more", "1,1@40 2,2,0")
		if left := s.tablesLike("^_"); left != "" {
			t.Errorf("the working tables %s are left", left)
		}
	}

	source.Script(t, "SET sql_log_bin = 0; DELETE FROM item WHERE id = 5; DELETE FROM bag WHERE n = 3; DELETE FROM wiped; "+
		"INSERT INTO wiped VALUES (2); SET sql_log_bin = 1")
	for _, s := range streams {
		s.target.Exec(t, "UPDATE item SET _replicant_deleted_at = now() WHERE id = 6")
		s.refuses(3, "missing   id=6", "verify", "--repair", source.Name+".item", source.Name+".bag")
		s.expect(0, "reload", source.Name+".wiped")
		s.catchUp()
		s.holds("item", "id, code", "1,moved 2,B@3 3,again 4,d@7 5,e@now 6,a 7,g@4")
		s.holds("bag", "n", "1 1@11 1@12 3@now 4@13")
		s.holds("wiped", "id", "1@14 2 3@now")
	}
	streams[0].expect(0, "verify")
}

func TestApplyMarksAsRunDoes(t *testing.T) {
	source := newSource(t)
	source.Script(t, rowTables)
	s := newStream(t, source, pgproxy.PostgreSQL, marks)
	publish := func() string {
		result := rig.Command{Dir: s.dir, Args: []string{"run", "--source", source.URL(), "--to", "stdout", "--format", "debezium-schema", "--until-caught-up"}}.Run(t)
		if result.ExitCode != 0 {
			t.Fatal(result.Stderr)
		}
		return result.Stdout
	}
	lines := publish()
	commit(t, source, 1, rowChanges...)
	apply := rig.Command{Dir: s.dir, Args: []string{"apply", "--from", "-", "--to", s.to, "--config", "config.toml"}, Stdin: strings.NewReader(lines + publish())}
	if result := apply.Run(t); result.ExitCode != 0 {
		t.Fatal(result.Stderr)
	}
	s.holdsChangedRows()
}

func TestTheSettingChangesAndTheUsersTables(t *testing.T) {
	source := newSource(t)
	source.Script(t, `CREATE TABLE item (id INT PRIMARY KEY, code VARCHAR(9) NOT NULL UNIQUE, deleted_at INT);
INSERT INTO item (id, code) VALUES (1, 'a'), (2, 'b');
CREATE TABLE bare (id INT PRIMARY KEY); INSERT INTO bare VALUES (1);
CREATE TABLE own (id INT PRIMARY KEY, n INT UNIQUE); INSERT INTO own VALUES (1, 1), (2, 2), (3, 3)`)
	s := newStream(t, source, pgproxy.PostgreSQL, "ignore_deletes = true")
	s.target.Exec(t, "CREATE TABLE own (id int PRIMARY KEY, n int UNIQUE, mine text DEFAULT 'new')")
	s.refuses(0, `target.deletes = "mark"`, "check")
	s.configure(marks + "ignore_deletes = true")
	s.refuses(2, "remove target.ignore_deletes", "run")
	s.configure("")
	s.catchUp()

	s.configure(marks + `deleted_column = "deleted_at"`)
	s.refuses(1, "choose another name with target.deleted_column", "check")
	s.configure(marks + "dead_letters = true")
	s.followAdvice(s.refuses(1, "a marked row would keep a new one out", "run"))
	s.catchUp()
	s.target.Exec(t, "CREATE UNIQUE INDEX ON own (n) WHERE _replicant_deleted_at IS NULL", "UPDATE own SET mine = 'old'",
		"ALTER TABLE own ADD CONSTRAINT stays CHECK (id <> 3 OR _replicant_deleted_at IS NULL)")
	commit(t, source, 1,
		"DELETE FROM item WHERE id = 1; INSERT INTO item (id, code) VALUES (3, 'a')",
		"DELETE FROM own WHERE id = 1; UPDATE own SET id = 4, n = 1 WHERE id = 2",
		"DELETE FROM own WHERE id = 3")
	s.catchUp()
	s.target.Exec(t, "ALTER TABLE own DROP CONSTRAINT stays")
	s.expect(0, "dead-letters", "retry")
	s.holds("item", "id, code", "1,a@1 2,b 3,a")
	s.holds("own", "id, n, mine", "1,1,old@2 2,2,new@2 3,3,old@3 4,1,old")

	s.refuses(1, `set it to "remove"`, "cutover")
	s.configure(marks + `deleted_column = "gone"`)
	s.refuses(2, "RENAME COLUMN", "run")
	s.configure("")
	// The table "bare" has no marked rows. Neither a refused run nor an edit of the checkpoint takes its column.
	advice := s.refuses(2, "marked as deleted", "run")
	s.expect(0, "offsets", "set", "now", "--yes")
	s.holds("bare", "id", "1")
	s.holds("item", "id, code", "1,a@1 2,b 3,a")
	s.followAdvice(advice)
	s.catchUp()
	s.expect(0, "verify")
	s.expect(0, "cutover", "--writes-stopped")
	if _, err := s.target.DB.Exec("INSERT INTO item (id, code) VALUES (9, 'a')"); err == nil {
		t.Error("the index on code is not unique again")
	}
}

func TestMergedShardsMarkTheirOwnRows(t *testing.T) {
	source := newSource(t)
	for _, n := range []string{"1", "2", "3"} {
		source.Script(t, strings.ReplaceAll(`CREATE TABLE order_# (id INT PRIMARY KEY, n INT UNIQUE); INSERT INTO order_# VALUES (1, 1), (2, 2);
CREATE TABLE log_# (n INT); INSERT INTO log_# VALUES (1), (1)`, "#", n))
	}
	const merge = `merge = [{ from = "DB.order_*", into = "public.orders", shard_column = "shard" },
	{ from = "DB.log_*", into = "public.logs", shard_column = "shard" }]`
	s := newStream(t, source, pgproxy.PostgreSQL, merge)
	s.catchUp()
	s.configure(marks + merge)
	commit(t, source, 1,
		"DELETE FROM order_1 WHERE id = 1; INSERT INTO order_1 VALUES (3, 1); DELETE FROM log_1 LIMIT 1",
		"TRUNCATE order_2; INSERT INTO order_2 VALUES (2, 20)",
		"DROP TABLE order_3",
		"CREATE TABLE order_3 LIKE order_1; INSERT INTO order_3 VALUES (1, 5)",
		"RENAME TABLE order_1 TO order_4")
	s.catchUp()
	source.Script(t, "SET sql_log_bin = 0; DELETE FROM order_4 WHERE id = 2; DELETE FROM log_2 LIMIT 1; SET sql_log_bin = 1")
	s.expect(0, "reload", source.Name+".order_4", source.Name+".log_2")
	s.catchUp()
	const shard = `substring(shard from '_(\d(_dropped)?)(_\w+)?$')`
	s.holds("orders", shard+", id, n", "2,1,1@2 2,2,20 3,1,5 3_dropped,1,1@3 3_dropped,2,2@3 4,1,1@1 4,2,2@now 4,3,1")
	s.holds("logs", shard+", n", "1,1 1,1@1 2,1 2,1@now 3,1 3,1")

	commit(t, source, 10,
		"ALTER TABLE order_2 ADD more INT NOT NULL DEFAULT 7",
		`CREATE TABLE _order_4_ghc (id INT PRIMARY KEY); CREATE TABLE _order_4_gho LIKE order_2; INSERT INTO _order_4_gho SELECT *, 7 FROM order_4;
		RENAME /* gh-ost */ TABLE order_4 TO _order_4_del, _order_4_gho TO order_4; DROP TABLE _order_4_ghc, _order_4_del`,
		"DELETE FROM order_4")
	s.catchUp()
	s.holds("orders", shard+", id, more", "2,1,7@2 2,2,7 3,1 3_dropped,1@3 3_dropped,2@3 4,1,7@1 4,2,7@now 4,3,7@12")

	// The foreign key of a child follows the table that is set aside. An empty working table leaves the rows to a reload.
	source.Script(t, `CREATE TABLE lone (id INT PRIMARY KEY); INSERT INTO lone VALUES (1), (2);
CREATE TABLE child (a INT, b INT, FOREIGN KEY (a) REFERENCES order_2 (id), FOREIGN KEY (b) REFERENCES lone (id))`)
	commit(t, source, 20, "DELETE FROM lone WHERE id = 1")
	for _, table := range []string{"order_2", "order_4", "lone"} {
		source.Script(t, strings.ReplaceAll(`CREATE TABLE _#_new LIKE #; INSERT INTO _#_new SELECT * FROM #;
RENAME TABLE # TO _#_old, _#_new TO #; SET foreign_key_checks = 0; DROP TABLE _#_old; SET foreign_key_checks = 1`, "#", table))
	}
	s.catchUp()
	s.holds("orders", shard+", id, more", "2,1,7@2 2,2,7 3,1 3_dropped,1@3 3_dropped,2@3 4,1,7@1 4,2,7@now 4,3,7@12")
	s.holds("lone", "id", "1@20 2")
	if left := s.tablesLike("^_"); left != "" {
		t.Errorf("the working tables %s are left", left)
	}
}

func TestForeignKeysOfTheTargetAndReloadsAfterDDL(t *testing.T) {
	source := newSource(t)
	source.Script(t, `CREATE TABLE parent (id INT PRIMARY KEY, n INT); INSERT INTO parent VALUES (1, 1), (2, 2);
CREATE TABLE child (id INT PRIMARY KEY, p INT, FOREIGN KEY (p) REFERENCES parent (id) ON DELETE CASCADE ON UPDATE CASCADE);
INSERT INTO child VALUES (1, 1), (2, 2);
CREATE TABLE bag (n INT); INSERT INTO bag VALUES (1), (2);
CREATE TABLE retyped (id INT PRIMARY KEY, v VARCHAR(9)); INSERT INTO retyped VALUES (1, 'one'), (2, '2')`)
	s := newStream(t, source, pgproxy.PostgreSQL, marks)
	s.catchUp()
	s.target.Exec(t, "ALTER TABLE child ADD FOREIGN KEY (p) REFERENCES parent ON DELETE CASCADE ON UPDATE CASCADE")
	commit(t, source, 1,
		"DELETE FROM parent WHERE id = 1; DELETE FROM bag WHERE n = 1; DELETE FROM retyped WHERE id = 1",
		"UPDATE parent SET id = 3, n = 3",
		"UPDATE parent SET id = 1",
		"ALTER TABLE bag ADD made DATETIME NOT NULL DEFAULT CURRENT_TIMESTAMP; ALTER TABLE retyped MODIFY v INT NOT NULL")
	s.followAdvice(s.refuses(1, "has foreign keys", "run"))
	s.catchUp()
	s.holds("parent", "id, n", "1,3 2,2@2 3,3@3")
	s.holds("child", "id, p", "1,1@1 2,1")
	s.holds("bag", "n, made IS NULL", "1,t@1 2,f")
	s.holds("retyped", "id, v", "1@1 2,2")
	s.holds(s.tablesLike("^retyped_deleted_"), "id, v", "1,one@1")
}

func TestRowsThatLeaveAFilterAndALargeReload(t *testing.T) {
	source := newSource(t)
	source.Script(t, `CREATE TABLE item (id INT PRIMARY KEY, tenant INT, v TEXT); INSERT INTO item VALUES (1, 7, 'a'), (2, 7, 'b'), (3, 8, 'c');
CREATE TABLE large (id INT AUTO_INCREMENT PRIMARY KEY); INSERT INTO large VALUES (NULL);`+
		strings.Repeat("INSERT INTO large SELECT NULL FROM large;", 14))
	s := newStream(t, source, pgproxy.PostgreSQL, marks+"[rows]\nwhere = { \"DB.item\" = \"tenant = 7\" }")
	s.catchUp()
	commit(t, source, 1,
		"UPDATE item SET tenant = 8, v = 'outside' WHERE id < 3",
		"UPDATE item SET tenant = 7, v = 'back' WHERE id = 2",
		"DELETE FROM item WHERE tenant = 8; DELETE FROM large WHERE id < 3")
	s.catchUp()
	source.Script(t, "SET sql_log_bin = 0; DELETE FROM large WHERE id = 3; INSERT INTO large VALUES (1); SET sql_log_bin = 1")
	s.expect(0, "reload", source.Name+".large")
	s.catchUp()
	s.holds("item", "id, tenant, v", "1,7,a@1 2,7,back")
	s.holds("(SELECT * FROM large WHERE id = 1 OR _replicant_deleted_at IS NOT NULL) AS changed", "id", "1 2@3 3@now")
}
