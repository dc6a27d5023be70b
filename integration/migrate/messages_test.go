package migrate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
)

func TestARefusedRowNamesItsColumnAndOffersTheTargetsMendFirst(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	p.source.Exec(t, "CREATE TABLE parent (id INT PRIMARY KEY)", "CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT, c INT, d INT, e INT, f INT, g INT)")
	p.target.Exec(t, "CREATE DOMAIN positive AS int CHECK (VALUE > 0)", "CREATE TABLE parent (id int PRIMARY KEY)",
		"CREATE TABLE t (id int PRIMARY KEY, a int NOT NULL, b int CHECK (b > 0), c int UNIQUE, d int, e int, f positive, g positive)",
		"CREATE UNIQUE INDEX by_d ON t (d)")
	p.catchUp()
	p.target.Exec(t, "ALTER TABLE t ADD FOREIGN KEY (e) REFERENCES parent")
	p.source.Exec(t, "INSERT INTO t VALUES (1, 1, 1, 1, 1, NULL, 1, 1)", "INSERT INTO t VALUES (2, NULL, -7777, 1, 1, 7777, 1, -7777)")
	for _, column := range []string{"g", "a", "b", "c", "d", "e"} {
		log := p.expect(1, "run", "--until-caught-up").Stderr
		log = log[strings.LastIndex(log, "replicant: "):]
		cause, _, _ := strings.Cut(log, "ALTER TABLE")
		cause, _, _ = strings.Cut(cause, "DROP INDEX")
		mentions(t, cause, "row id=2", fmt.Sprintf("%q", column))
		if strings.Contains(cause, "skip") || strings.Contains(cause, "dead_letters") || strings.Contains(log, "7777") {
			t.Fatalf("a skip comes before the mend, or a value is shown:\n%s", log)
		}
		p.obey(log)
	}
	p.catchUp()
	p.verify(0)
}

func TestCheckGroupsLikeFindingsAndPrintsTheirSQL(t *testing.T) {
	t.Parallel()
	p := newPair(t, pgproxy.PostgreSQL)
	for n := range 6 {
		p.source.Exec(t, fmt.Sprintf("CREATE TABLE t%d (a INT, b%[1]d INT)", n))
		p.target.Exec(t, fmt.Sprintf("CREATE TABLE t%d (a int NOT NULL, b%[1]d int, own int NOT NULL)", n))
	}
	p.source.Exec(t, "CREATE TABLE only_in_mysql (a INT)") // the one table that is advised to get a key there
	text := p.expect(1, "check").Stdout
	if !strings.HasPrefix(text, "not ready; tables: 7, failures: 6, warnings: 13\n") || strings.Count(text, "like these") != 3 {
		t.Fatalf("no verdict first, or no groups:\n%s", text)
	}
	if all := p.expect(1, "check", "--all").Stdout; strings.Count(all, "fix: ") != 19 {
		t.Fatalf("--all leaves findings out:\n%s", all)
	}
	mentions(t, p.expect(1, "check", "--fixes").Stdout, "-- In MySQL:\nALTER TABLE", "-- In the target:\nALTER TABLE")
	p.target.Exec(t, p.expect(1, "check", "--fixes=target").Stdout)
	mentions(t, p.expect(2, "check", "--fixes=mysql").Stderr, "--fixes=source")
	mentions(t, p.expect(0, "check").Stdout, "ready; tables: 7, failures: 0, warnings: 7\n")
}
