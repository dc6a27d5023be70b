package target_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
)

func clauses(n int, form string) string {
	return strings.Join(many(n, func(i int) string { return fmt.Sprintf(form, i) }), ", ")
}

func TestDroppedColumnsDoNotUseUpTheLimit(t *testing.T) {
	t.Parallel()
	s := newSite(t, pgproxy.PostgreSQL)
	w := s.writer("w", "CREATE TABLE report (id INT PRIMARY KEY, n INT, KEY (n)); INSERT INTO report VALUES (1, 1);", intoShop)
	w.exits(0, runToEnd)
	comeAndGo := func() {
		w.source.Exec(t, "ALTER TABLE report "+clauses(800, "ADD c%d INT"), "ALTER TABLE report "+clauses(800, "DROP c%d"))
	}
	comeAndGo()
	comeAndGo()
	w.source.Exec(t, "INSERT INTO report VALUES (2, 2)")
	w.exits(0, runToEnd)
	s.expect("SELECT *, (SELECT count(*) FROM pg_indexes WHERE tablename = 'report') FROM shop.report ORDER BY id", "(1,1,2) (2,2,2)")

	// A table with a column of the user's is not rebuilt.
	s.exec("ALTER TABLE shop.report ADD mine int DEFAULT 7")
	comeAndGo()
	w.exits(1, runToEnd, `"shop"."report"`, "LIKE")
	s.exec("CREATE TABLE shop.fresh (LIKE shop.report INCLUDING ALL); INSERT INTO shop.fresh TABLE shop.report; " +
		"DROP TABLE shop.report; ALTER TABLE shop.fresh RENAME TO report")
	w.exits(0, runToEnd)
	s.expect("SELECT * FROM shop.report ORDER BY id", "(1,1,7) (2,2,7)")
}

func TestKeysOfAnyLength(t *testing.T) {
	t.Parallel()
	const (
		long   = "CONCAT('\\\\x', TO_BASE64(RANDOM_BYTES(1000)), TO_BASE64(RANDOM_BYTES(1000)), TO_BASE64(RANDOM_BYTES(1000)))"
		longer = "CONCAT(" + long + ", " + long + ", " + long + ")"
	)
	s := newSite(t, pgproxy.PostgreSQL)
	w := s.writer("w", `CREATE TABLE page (site INT, url TEXT NOT NULL, hits INT, PRIMARY KEY (site, url(191)));
CREATE TABLE copied (data BLOB NOT NULL, PRIMARY KEY (data(100)));
CREATE TABLE rekeyed (id INT PRIMARY KEY, body TEXT NOT NULL);
INSERT INTO page VALUES (1, '/home', 1), (1, '/gone', 1);
INSERT INTO copied VALUES (`+longer+`);
INSERT INTO rekeyed VALUES (1, `+long+`);`, "")
	w.exits(0, runToEnd)
	w.source.Exec(t, "INSERT INTO page VALUES (1, "+long+", 1), (2, "+longer+", 1), (3, "+long+", 1)",
		"ALTER TABLE rekeyed DROP PRIMARY KEY, ADD PRIMARY KEY (body(50))", "UPDATE rekeyed SET id = 2",
		"UPDATE page SET hits = 2", "DELETE FROM page WHERE site = 3 OR url = '/gone'",
		"SET binlog_row_image = 'MINIMAL'", "UPDATE page SET site = 4 WHERE site = 2", "UPDATE page SET hits = 3 WHERE site = 1")
	w.exits(0, runToEnd)
	w.exits(0, verifyAll)
	s.exec(w.spell("UPDATE DB.page SET hits = 0"))
	w.exits(0, []string{"reload", w.spell("DB.page")})
	w.source.Exec(t, "ALTER TABLE rekeyed DROP PRIMARY KEY, ADD PRIMARY KEY (id)", "ALTER TABLE copied ADD n INT")
	w.exits(0, runToEnd)
	w.exits(0, verifyAll)
	w.exits(0, checkAll)
	s.expect(w.spell("SELECT site, hits FROM DB.page ORDER BY 1"), "(1,3) (1,3) (4,2)")
}

func TestNamesThatPostgreSQLReserves(t *testing.T) {
	t.Parallel()
	s := newSite(t, pgproxy.PostgreSQL)
	w := s.writer("w", `CREATE TABLE box (id INT PRIMARY KEY, xmin DOUBLE, xmin_ DOUBLE, xmax DOUBLE); INSERT INTO box VALUES (1, 0.5, 1.5, 3);`, intoShop)
	w.exits(0, runToEnd)
	s.expect("SELECT xmin__, xmin_, xmax_ FROM shop.box", "(0.5,1.5,3)")
	w.source.Exec(t, "UPDATE box SET xmin = 2.5", "ALTER TABLE box ADD xmax_ INT DEFAULT 4")
	w.exits(0, runToEnd)
	s.expect("SELECT xmin__, xmin_, xmax__, xmax_ FROM shop.box", "(2.5,1.5,3,4)")
	w.exits(0, verifyAll)
}

func TestARowTooWideNamesTheWayOn(t *testing.T) {
	t.Parallel()
	const columns = 420
	s := newSite(t, pgproxy.PostgreSQL)
	w := s.writer("w", "CREATE TABLE survey (id INT PRIMARY KEY, "+
		clauses(columns, "q%d ENUM('agree', 'neither one nor other') DEFAULT 'neither one nor other'")+");", intoShop)
	w.exits(0, runToEnd)
	w.source.Exec(t, "INSERT INTO survey (id) VALUES (1)")
	w.exits(1, runToEnd, "DB.survey", `column "q1"`, "target.types", "drop the table")
	s.exec("CREATE TYPE answer AS ENUM ('agree', 'neither one nor other'); DROP TABLE shop.survey")
	w.settings += "types = { " + clauses(columns/4, `"DB.survey.q%d" = "answer"`) + " }"
	w.exits(0, runToEnd)
	w.exits(0, runToEnd) // which finishes the reload
	s.expect("SELECT id, q1::text, q420 FROM shop.survey", `(1,"neither one nor other","neither one nor other")`)
}

func TestAForeignKeyActsOnlyWhereMySQLsDoes(t *testing.T) {
	t.Parallel()
	s := newSite(t, pgproxy.PostgreSQL)
	w := s.writer("w", `CREATE TABLE land (id INT PRIMARY KEY);
CREATE TABLE town (id INT PRIMARY KEY, land INT, CONSTRAINT lies FOREIGN KEY (land) REFERENCES land (id) ON DELETE CASCADE);
INSERT INTO land VALUES (1); INSERT INTO town VALUES (1, 1);`, intoShop)
	w.exits(0, runToEnd)
	s.exec("ALTER TABLE shop.town ADD FOREIGN KEY (land) REFERENCES shop.land ON DELETE CASCADE")
	w.source.Exec(t, "ALTER TABLE town RENAME COLUMN land TO country")
	w.exits(0, runToEnd)
	s.expect("SELECT count(*) FROM pg_constraint WHERE contype = 'f'", "(1)")
	w.source.Exec(t, "SET foreign_key_checks = 0", "DELETE FROM land", "INSERT INTO land VALUES (1)", "SET foreign_key_checks = 1")
	w.exits(0, runToEnd)
	s.expect("SELECT * FROM shop.town", "(1,1)")
	w.source.Exec(t, "ALTER TABLE town DROP FOREIGN KEY lies", "DELETE FROM land")
	w.exits(0, runToEnd)
	s.expect("SELECT * FROM shop.town", "(1,1)")
}
