package finding

import (
	"errors"
	"slices"
	"testing"

	"github.com/replicant-cdc/replicant/events"
)

func TestFindingsThatDifferOnlyInNamesAreGrouped(t *testing.T) {
	const narrower = "column %q of %s is %s, and %s in the target is integer"
	var sizes []int
	for _, group := range Group([]events.Finding{
		Warn("target.columns", "", narrower, "id", "shop.item", "BIGINT", `"shop"."item"."id"`),
		Warn("sink.size", "", "%s of %q can hold more than 15 MiB", `"a", "b"`, "shop.item"),
		Warn("target.columns", "", narrower, `the "best"`, "café_2.größe-1", "BIGINT", `"x"`),
		Warn("target.columns", "", narrower, "id", "shop.item", "DECIMAL", `"id"`),
		Warn("sink.size", "", "%s of %q can hold more than 1 MiB", `"c"`, "shop.other"),
		Fail("target.columns", "", narrower, "id", "shop.item", "BIGINT", `"id"`),
	}) {
		sizes = append(sizes, len(group))
	}
	if want := []int{2, 2, 1, 1}; !slices.Equal(sizes, want) {
		t.Errorf("got groups of %v, want %v", sizes, want)
	}
}

func TestAFixKnowsWhereItsSQLRuns(t *testing.T) {
	for _, c := range []struct {
		finding events.Finding
		want    events.Server
	}{
		{Fail("source.settings", "SET GLOBAL x = 1; -- and put x=1 in my.cnf", ""), events.OnSource},
		{Of("source.privileges", errors.New("a user lacks SELECT: run: GRANT SELECT ON *.* TO u")), events.OnSource},
		{Warn("table.key", "ALTER TABLE `a\nb` ADD PRIMARY KEY (id);", ""), events.OnSource},
		{Fail("target.tables", "-- as a superuser:\nALTER TABLE t ENABLE ALWAYS TRIGGER x;", ""), events.OnTarget},
		{ForSource(Fail("target.limits", "ALTER TABLE t ADD PRIMARY KEY (id); -- in MySQL", "")), events.OnSource},
		{ForSource(Fail("target.limits", "/* give the table a key */", "")), ""},
		{Warn("sink.size", "-- None is needed while this finds no row:\nSELECT 1 FROM t;", ""), ""},
		{Warn("target.columns", "-- None is needed. For others: ALTER TABLE t DROP COLUMN c;", ""), ""},
		{Fail("target.tables", "drop it; or rename it", ""), ""},
	} {
		if c.finding.RunOn != c.want {
			t.Errorf("%q runs on %q, want %q", c.finding.Fix, c.finding.RunOn, c.want)
		}
	}
}
