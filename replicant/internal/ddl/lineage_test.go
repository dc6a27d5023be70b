package ddl

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/events"
)

func otherNames(c events.Column) string {
	return strings.ReplaceAll(fmt.Sprint(c.FormerNames, c.LikeNames), "db.", "")
}

const swap = "; RENAME TABLE t TO _t_old, _t_new TO t; DROP TABLE _t_old"

func TestOtherNames(t *testing.T) {
	// Each result is about the second column of the table that was changed last.
	for script, want := range map[string]string{
		"ALTER TABLE t MODIFY ssn TEXT":                                                               "[] []",
		"ALTER TABLE t RENAME COLUMN ssn TO a; ALTER TABLE t MODIFY a TEXT":                           "[t.ssn] []",
		"ALTER TABLE t CHANGE ssn a INT; ALTER TABLE t CHANGE a ssn INT":                              "[t.a] []",
		"ALTER TABLE t CHANGE ssn a INT, RENAME u; RENAME TABLE u TO v":                               "[t.ssn u.a] []",
		"ALTER TABLE t CHANGE ssn a INT; ALTER TABLE t DROP a, ADD b INT":                             "[] []",
		"ALTER TABLE t CHANGE ssn a INT; CREATE TABLE u LIKE t":                                       "[] [t.ssn t.a]",
		"CREATE TABLE u (id INT, ssn INT)":                                                            "[] []",
		"CREATE TABLE _t_gho LIKE t; ALTER TABLE _t_gho CHANGE ssn a INT":                             "[_t_gho.ssn] [t.ssn]",
		"CREATE TABLE _t_new (id INT, ssn INT); ALTER TABLE _t_new CHANGE ssn a INT":                  "[_t_new.ssn] [t.ssn]",
		"ALTER TABLE t CHANGE ssn a INT; CREATE TABLE n (id INT, a INT); RENAME TABLE t TO o, n TO t": "[t.ssn n.a] []",
	} {
		f := newFixture(t, mysql84, "CREATE TABLE t (id INT, ssn INT)")
		var effects []Effect
		for sql := range strings.SplitSeq(script, ";") {
			effects = f.must(sql)
		}
		if got := otherNames(effects[len(effects)-1].After.Columns[1]); got != want {
			t.Errorf("%s:\n got %s\nwant %s", script, got, want)
		}
	}
}

func TestOtherNamesStayBounded(t *testing.T) {
	f := newFixture(t, mysql84, "CREATE TABLE t (id INT, ssn INT)", "CREATE TABLE day0 LIKE t")
	run := func(script string) {
		for sql := range strings.SplitSeq(script, ";") {
			f.must(sql)
		}
	}
	run("CREATE TABLE _t_new LIKE t; ALTER TABLE _t_new CHANGE ssn a INT" + swap)
	for day := range 100 {
		run("CREATE TABLE _t_new LIKE t" + swap + fmt.Sprintf("; CREATE TABLE day%d LIKE day%d", day+1, day))
	}
	if got := otherNames(f.Table(named("t")).Columns[1]); got != "[t.ssn _t_new.ssn _t_new.a] []" {
		t.Errorf("after the swaps: %s", got)
	}
	names := f.Table(named("day100")).Columns[1].LikeNames
	if len(names) != maxOtherNames || names[0] != "db.t.ssn" || names[maxOtherNames-1] != "db.day99.ssn" {
		t.Errorf("after the copies: %s", names)
	}
}

func TestOtherNamesOutlastALostDefinition(t *testing.T) {
	f := newFixture(t, mysql84, "CREATE TABLE t (id INT, ssn INT)", "CREATE TABLE u (b INT)")
	e := f.run("ALTER TABLE t CHANGE ssn b INT, WOBBLE, RENAME u")[0]
	shown, err := ParseCreateTable("db", "CREATE TABLE u (id INT, b INT) CHARSET latin1", mysql84)
	if err != nil {
		t.Fatal(err)
	}
	if got := otherNames(Succeed(e.Rename(e.Before), shown).Columns[1]); got != "[t.ssn] []" {
		t.Errorf("got %s", got)
	}
}

func TestInputsOfGeneratedColumns(t *testing.T) {
	f := newFixture(t, mariaDB, "CREATE TABLE t (g TEXT AS (CONCAT(`A`, 'concat', b, a) COLLATE utf8mb4_bin), a INT, b INT, concat INT)",
		"ALTER TABLE t RENAME COLUMN b TO c")
	if got := f.Table(named("t")).Columns[0].Inputs; !slices.Equal(got, []string{"a", "c"}) {
		t.Errorf("got %q", got)
	}
}
