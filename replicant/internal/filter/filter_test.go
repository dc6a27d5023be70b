package filter

import (
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/events"
)

func TestCaptures(t *testing.T) {
	for _, c := range []struct{ database, include, exclude, want string }{
		{"", "", "", "shop.a shop.ab crm.a Shop.A"},
		{"shop", "", "", "shop.a shop.ab"},
		{"shop", "a", "", "shop.a"},
		{"", "crm", "", "crm.a"},
		{"", "shop.a* crm.*", "*.ab", "shop.a crm.a"},
		{"", "sh.p.a shop.a?", "", ""},
		{"", "mysql.*", "", ""},
	} {
		f, err := New(c.database, strings.Fields(c.include), strings.Fields(c.exclude), false)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, text := range strings.Fields("shop.a shop.ab crm.a Shop.A mysql.user") {
			if database, name, _ := strings.Cut(text, "."); f.Captures(events.TableName{Database: database, Name: name}) {
				got = append(got, text)
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%+v captures %q", c, got)
		}
	}
	if _, err := New("", []string{"shop."}, nil, false); err == nil {
		t.Error("a pattern without a table was accepted")
	}
}
