package receive_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
)

// withSource returns the value of an insert or a copied row of shop.log, with more members in its source block.
func withSource(op, text string, pos int, members string) string {
	e := note(text, pos)
	e.op = op
	return strings.Replace(e.value(), `"connector":"mysql"`, `"connector":"mysql",`+members, 1)
}

func record(value string) string { return `{"key":null,"value":` + value + "}" }

const notes = "SELECT note, count(*) FROM shop.log GROUP BY 1 ORDER BY 1"

func TestAReplayFromAnotherServerAddsNoRows(t *testing.T) {
	t.Parallel()
	at := func(txn int, text string, pos int) string {
		return withSource("c", text, pos, fmt.Sprintf(`"gtid":"f0f0f0f0-0000-0000-0000-000000000001:%d"`, txn))
	}
	first := []string{at(1, "a", 500), at(2, "b", 600), at(2, "b", 610)}
	for name, replay := range map[string][]string{
		"of several transactions": {at(1, "a", 900), at(2, "b", 910), at(2, "b", 920), at(2, "b", 930), at(3, "a", 940)},
		"of the last":             {at(2, "b", 10), at(2, "b", 20), at(2, "b", 30), at(3, "a", 40)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			lines, kafka, p := newSite(t, itemTable), newSite(t, itemTable), newTopic(t, 1)
			for _, values := range [][]string{first, replay} {
				var records []string
				for _, value := range values {
					records = append(records, record(value))
					p.write(p.record(0, "", value))
				}
				succeeds(t, lines.pipe("", records...))
				succeeds(t, kafka.catchUp(p.url, ""))
			}
			lines.expect(notes, "(a,2) (b,3)")
			kafka.expect(notes, "(a,2) (b,3)")
		})
	}
}

func TestASecondSnapshotOfATableWithoutAKeyStops(t *testing.T) {
	t.Parallel()
	snapshot := func(pos int) []string {
		return []string{withSource("r", "a", pos, `"snapshot":"first_in_data_collection"`), withSource("r", "b", pos, `"snapshot":"true"`)}
	}
	first, second := snapshot(10), snapshot(20)
	empties := regexp.MustCompile(`DELETE FROM .*;`)

	s, p := newSite(t, itemTable), newTopic(t, 1)
	p.write(p.record(0, "", first[0]), p.record(0, "", second[0]), p.record(0, "", second[1]))
	refused := s.catchUp(p.url, "")
	exits(t, refused, 1, "offset 1", "has no key")
	s.Exec(t, empties.FindString(refused.Stderr))
	succeeds(t, s.catchUp(p.url, ""))
	s.expect(notes, "(a,1) (b,1)")

	s = newSite(t, itemTable)
	lines := []string{record(first[0]), record(second[0]), record(second[1])}
	refused = s.pipe("", lines...)
	exits(t, refused, 1, "line 2", "has no key")
	s.Exec(t, empties.FindString(refused.Stderr))
	succeeds(t, s.pipe("", lines...))
	s.expect(notes, "(a,1) (b,1)")

	e := s.listen(anyPort, "")
	third := snapshot(30)
	contains(t, e.expect(http.StatusUnprocessableEntity, "/immediate", array(record(third[0]), record(third[1]))), "has no key")
	e.post("/immediate", event{table: "log", op: "t", pos: 25}, record(third[0]), record(third[1]))
	s.expect(notes, "(a,1) (b,1)")
	e.Stop(t)
	succeeds(t, s.pipe("[target]\nexisting_rows = 'keep'", record(snapshot(40)[0])))
	s.expect(notes, "(a,2) (b,1)")
}

func TestRowsAfterARepeatedTruncateAreKept(t *testing.T) {
	t.Parallel()
	s, p := newSite(t, itemTable), newTopic(t, 1)
	for range 2 {
		p.add(0, note("before", 10), event{table: "log", op: "t", pos: 20}, note("after", 30))
	}
	succeeds(t, s.catchUp(p.url, ""))
	s.expect(notes, "(after,1)")
}
