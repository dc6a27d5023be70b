package filter

import (
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/events"
)

func TestCaptures(t *testing.T) {
	list := strings.Fields
	for _, c := range []struct {
		lists Lists
		want  string
	}{
		{Lists{}, "shop.a shop.ab crm.a Shop.A"},
		{Lists{Database: "shop"}, "shop.a shop.ab"},
		{Lists{Database: "shop", Include: list("a")}, "shop.a"},
		{Lists{Include: list("crm")}, "crm.a"},
		{Lists{Include: list("shop.a* crm.*"), Exclude: list("*.ab")}, "shop.a crm.a"},
		{Lists{Include: list("sh.p.a shop.a?")}, ""},
		{Lists{Include: list("mysql.* /mysql.*/")}, ""},
		{Lists{Include: list("/shop.a/")}, "shop.a Shop.A"},
		{Lists{Include: list("/hop.a/ /crm|a/")}, ""},
		{Lists{Include: list(`(shop|crm)\.a`), Exclude: list("Shop.*")}, "shop.a crm.a"},
		{Lists{Include: strings.Split(`/shop\.[ab]{2,3}/,crm.a`, ",")}, "shop.ab crm.a"},
		{Lists{IncludeDatabases: list("/sh.*/"), Exclude: list("/.*b/")}, "shop.a Shop.A"},
		{Lists{ExcludeDatabases: list("sh*")}, "crm.a Shop.A"},
		{Lists{IncludeDatabases: list("crm"), Include: list("/.*a/")}, "crm.a"},
	} {
		f, err := New(c.lists, false)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, text := range list("shop.a shop.ab crm.a Shop.A mysql.user") {
			if database, name, _ := strings.Cut(text, "."); f.Captures(events.TableName{Database: database, Name: name}) {
				got = append(got, text)
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%+v captures %q", c, got)
		}
	}
}

func TestBadPatternsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"shop.": "database.table", "/shop.a": "lacks the /", "/": "lacks the /", "/a)(b/": "RE2", "/(?!tmp).*/": "look-around",
	} {
		if _, err := New(Lists{Exclude: []string{text}}, false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}
