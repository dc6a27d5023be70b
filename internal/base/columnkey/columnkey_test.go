package columnkey

import (
	"slices"
	"strings"
	"testing"
)

func mustParse(t *testing.T, text string) Key {
	t.Helper()
	k, err := Parse(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return k
}

func TestAPatternMatchesEachPartByItself(t *testing.T) {
	for text, want := range map[string]bool{
		"*.page_UUID": true, "*.*_uuid": true, "wiki.*.page_uuid": true, "w*.page.*": true, "*.*.*": true,
		"*.uuid": false, "Wiki.*.page_uuid": false, "wiki.p*uuid.*": false, "*.page": false, "*.page.uuid": false,
	} {
		if got := mustParse(t, text).MatchesName("wiki", "page", "page_uuid"); got != want {
			t.Errorf("%s: got %t", text, got)
		}
	}
}

func TestATypeStandsForTheSizesAndSignsThatItLeavesOut(t *testing.T) {
	flag, price := ColumnType{Name: "tinyint", Sizes: [2]int{1}}, ColumnType{Name: "decimal", Sizes: [2]int{10, 2}, Unsigned: true}
	for text, want := range map[string][2]bool{
		"tinyint": {true, false}, " TINYINT (1) ": {true, false}, "boolean": {true, false}, "tinyint signed": {true, false},
		"numeric": {false, true}, "decimal(10)": {false, true}, "decimal(10, 2) unsigned": {false, true},
		"tinyint(4)": {}, "tinyint unsigned": {}, "decimal(10,0)": {}, "double precision": {},
	} {
		k := mustParse(t, text)
		if got := [2]bool{k.MatchesType(flag), k.MatchesType(price)}; got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}

func TestTheMorePreciseKeyComesFirst(t *testing.T) {
	want := []string{"d.t.c", "shop.*.uuid", "*.uuid", "*.*id", "int(1) unsigned", "int(1)", "int unsigned", "int"}
	var keys []Key
	for _, text := range slices.Backward(want) {
		keys = append(keys, mustParse(t, text))
	}
	slices.SortFunc(keys, Compare)
	if !slices.EqualFunc(keys, want, func(k Key, text string) bool { return k.Text == text }) {
		t.Errorf("got %v", keys)
	}
}

func TestAMalformedKeyIsToldItsForm(t *testing.T) {
	for text, want := range map[string]string{
		"order.paid": `"database.table.column"`, "shop.*": `"*.column"`, "*_at": `"*.column"`, "*.": `"*.column"`,
		"": "write a MySQL type", "tinyint(1": "write a MySQL type", "datetme": `"datetime"`, "paid": `"*.paid"`,
		"created_at": `"database.table.column"`, "text(5)": "no size", "date unsigned": "no sign",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
