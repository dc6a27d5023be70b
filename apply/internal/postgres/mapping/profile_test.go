package mapping

import (
	"slices"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/settings"
)

func typesOf(target settings.Target, dialect postgres.Dialect, t *events.Table) string {
	m := Mapper{Rules: RulesOf(target), Dialect: dialect}
	var types []string
	for i := range t.Columns {
		types = append(types, m.Type(t, i).String())
	}
	return strings.Join(types, " ")
}

var orderName = events.TableName{Database: "Shop", Name: "Order"}

func TestTextIgnoresCaseWhereTheEngineCan(t *testing.T) {
	table := &events.Table{TableName: orderName, Columns: []events.Column{
		{Name: "a", Type: events.Char, Length: 2, Collation: "latin1_swedish_ci"},
		{Name: "b", Type: events.Enum, Collation: "utf8mb4_0900_ai_ci"},
		{Name: "c", Type: events.VarChar, Length: 9, Collation: "utf8mb4_0900_as_cs"},
		{Name: "d", Type: events.VarChar, Length: 9, Collation: "utf8mb4_tr_0900_ai_ci"},
		{Name: "e", Type: events.VarChar, Collation: "utf8mb4_bin"},
	}}
	recent := postgres.CockroachDB
	recent.Version = postgres.Version{Major: 25, Minor: 3}
	for _, c := range []struct {
		dialect postgres.Dialect
		want    string
	}{
		{postgres.PostgreSQL, `"Shop".citext_2 citext varchar(9) varchar(9) text`},
		{recent, "citext citext varchar(9) varchar(9) text"},
		{postgres.CockroachDB, "varchar(2) text varchar(9) varchar(9) text"},
		{postgres.DSQL, "varchar(2) text varchar(9) varchar(9) text"},
	} {
		if got := typesOf(settings.Target{Profile: "application"}, c.dialect, table); got != c.want {
			t.Errorf("%s: got %s, want %s", c.dialect.Release(), got, c.want)
		}
	}
	if domain := sqltype.CITextOf(`a"b.c`, 20); sqltype.Parse(domain.String()) != domain {
		t.Errorf("%s is not read back from a merged table's record", domain)
	}
}

func TestAnIDIsNoBoolean(t *testing.T) {
	flag := func(name string) events.Column { return events.Column{Name: name, Type: events.TinyInt, Length: 1} }
	table := &events.Table{
		TableName: orderName, Key: []int{0},
		Columns:     []events.Column{flag("id"), flag("state"), flag("paid"), {Name: "level", Type: events.TinyInt, Length: 1, Unsigned: true}},
		ForeignKeys: []events.ForeignKey{{Columns: []string{"STATE"}, ParentColumns: []string{"id"}}},
	}
	if got := typesOf(settings.Target{Profile: "application"}, postgres.PostgreSQL, table); got != "int2 int2 bool int2" {
		t.Errorf("got %s", got)
	}
}

func TestTheMostPreciseRuleGivesTheType(t *testing.T) {
	code := func(name string) events.Column { return events.Column{Name: name, Type: events.Char, Length: 32} }
	hashed := code("secret")
	hashed.Mask.Kind = events.Hashed
	table := &events.Table{
		TableName: orderName,
		Columns: []events.Column{
			code("own_key"), code("Other_Key"), code("buyer"), code("seller"), code("plain"), hashed,
			{Name: "note", Type: events.Text, Length: 1<<32 - 1}, {Name: "at", Type: events.DateTime, Scale: 6},
		},
		ForeignKeys: []events.ForeignKey{
			{Columns: []string{"buyer"}, Parent: events.TableName{Database: "Shop", Name: "user"}, ParentColumns: []string{"user_key"}},
			{Columns: []string{"seller"}, Parent: events.TableName{Database: "Shop", Name: "firm"}, ParentColumns: []string{"id"}},
		},
	}
	target := settings.Target{Types: map[string]string{
		"Shop.Order.own_key": "named", "*.*_key": "patterned", "Shop.firm.id": "parental", "char(32)": "typed", "char": "vague",
		"text": "wrong", "longtext": "long", "datetime(6)": "fine",
	}}
	if got := typesOf(target, postgres.PostgreSQL, table); got != "named patterned patterned typed typed text long fine" {
		t.Errorf("got %s", got)
	}
	target.Profile = "application"
	if got := typesOf(target, postgres.PostgreSQL, table); got != "named patterned patterned parental typed varchar(32) long fine" {
		t.Errorf("under the profile, got %s", got)
	}
	rules := RulesOf(target)
	if keys := rules.Keys(); len(keys) != 2 {
		t.Errorf("only whole names must exist, and got %v", keys)
	}
}

func TestNamesAreLoweredUnlessASettingGivesThem(t *testing.T) {
	m := Mapper{Dialect: postgres.PostgreSQL, Rules: RulesOf(settings.Target{
		Names: "lower", Columns: map[string]string{"Shop.Order.Desc": "Text"}, Merge: []settings.Merge{{From: "Part_*.*", Into: "all.*"}},
	})}
	table := &events.Table{TableName: orderName, Columns: []events.Column{{Name: "ÜberID"}, {Name: "Desc"}, {Name: "XMin"}, {Name: "XMIN_"}}}
	if got := m.Columns(table, []int{0, 1, 2, 3}); !slices.Equal(got, []string{"Überid", "Text", "xmin__", "xmin_"}) {
		t.Errorf("got %q", got)
	}
	for name, want := range map[events.TableName]string{orderName: `"shop"."order"`, {Database: "Part_1", Name: "Line"}: `"all"."line"`} {
		if got := m.Table(name).String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
