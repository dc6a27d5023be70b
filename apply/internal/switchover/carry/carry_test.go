package carry

import (
	"slices"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
	"github.com/replicant-cdc/replicant/events"
)

// preview returns a table of one column, as the stream would make it.
func preview(m *mapping.Mapper, c events.Column) *change.Table {
	c.Name = "c"
	source := &events.Table{TableName: events.TableName{Database: "d", Name: "t"}, Columns: []events.Column{c}}
	to := catalog.Column{Name: "c", Type: m.Type(source, 0), NotNull: m.NotNull(source, 0)}
	t := &change.Table{
		Source: source, Columns: []change.Column{{Column: to}},
		Target: &change.Target{Made: true, Shape: &catalog.Table{Name: m.Table(source.TableName), Columns: []catalog.Column{to}}},
	}
	t.Shards = []*change.Table{t}
	return t
}

func TestConditionsHoldWhatTheTypeDoesNot(t *testing.T) {
	for _, test := range []struct {
		from                 events.Column
		replica, application string
	}{
		{events.Column{Type: events.Int}, "", ""},
		{events.Column{Type: events.TinyInt, Length: 1}, `"c" BETWEEN -128 AND 127`, ""},
		{events.Column{Type: events.BigInt, Unsigned: true}, `"c" BETWEEN 0 AND 18446744073709551615`, `"c" >= 0`},
		{events.Column{Type: events.Int, Unsigned: true, AutoIncrement: true}, `"c" >= 0`, `"c" >= 0`},
		{events.Column{Type: events.Float, Length: 3, Scale: 3}, `"c" BETWEEN -.999 AND .999`, `"c" BETWEEN -.999 AND .999`},
		{events.Column{Type: events.VarChar, Length: 5, Collation: "latin1_swedish_ci"}, `char_length(rtrim("c")) <= 5`, ""},
		{events.Column{Type: events.Char}, `char_length(rtrim("c")) <= 0`, `char_length(rtrim("c")) <= 0`},
		{events.Column{Type: events.Text, Length: 255, Charset: "utf32"}, `char_length(rtrim("c")) <= 63`, `char_length(rtrim("c")) <= 63`},
		{events.Column{Type: events.Text, Length: 1<<32 - 1, Charset: "utf8mb4"}, "", ""},
		{events.Column{Type: events.Enum, Labels: []string{`%s\'`}, Collation: "ascii_general_ci"}, `"c" IN (E'%s\\''')`, `"c"::text IN (E'%s\\''')`},
		{events.Column{Type: events.VarChar, Length: 5, Mask: events.Mask{Kind: "hash"}}, "", ""},
	} {
		for forApplication, want := range map[bool]string{false: test.replica, true: test.application} {
			table := preview(&mapping.Mapper{Dialect: postgres.PostgreSQL, Rules: mapping.Rules{ForApplication: forApplication}}, test.from)
			c, got := column{table: table, from: &table.Source.Columns[0], to: table.Columns[0]}, ""
			if demand, found := conditionOf(c); found {
				got = demand.sql(c)
			}
			if got != want {
				t.Errorf("%s in %s: got %q, want %q", test.from.Type, c.to.Type, got, want)
			}
		}
	}
}

func TestNotNullNeedsTheDefaultThatItHad(t *testing.T) {
	clock := events.Column{Type: events.DateTime, Scale: 6, Default: events.Default{Kind: events.NowDefault}}
	for name, test := range map[string]struct {
		from               events.Column
		planned            change.Kind
		isListed           bool
		statement, without string
	}{
		"carried default":   {from: clock, planned: change.Default, statement: "SET NOT NULL"},
		"lost default":      {from: clock, isListed: true, without: "NOT NULL"},
		"lost expression":   {from: events.Column{Type: events.Int, Generated: true}, isListed: true, statement: "DROP NOT NULL"},
		"carried counter":   {from: events.Column{Type: events.Int, AutoIncrement: true}, planned: change.Counter, without: "NOT NULL"},
		"first member":      {from: events.Column{Type: events.Enum, Labels: []string{"a", "b"}}, statement: "SET DEFAULT 'a'", without: "NOT NULL"},
		"unreadable member": {from: events.Column{Type: events.Enum, Labels: []string{"?"}, Charset: "utf8mb4"}, isListed: true, statement: "DROP NOT NULL", without: "CHECK"},
	} {
		m := &mapping.Mapper{Dialect: postgres.PostgreSQL}
		table, p := preview(m, test.from), new(change.Plan)
		if test.planned != "" {
			p.Add(change.Change{Subject: table.Subject(test.planned, "c", ""), Do: []string{"earlier"}})
		}
		if err := Plan(t.Context(), &change.Schema{Tables: []*change.Table{table}, Mapper: m}, p); err != nil {
			t.Fatal(err)
		}
		script := strings.Join(p.Statements(), "\n")
		if !strings.Contains(script, test.statement) || test.without != "" && strings.Contains(script, test.without) ||
			p.IsLost(change.NotNull, "d.t", "c") != test.isListed {
			t.Errorf("%s: got the losses %v and\n%s", name, p.Losses, script)
		}
	}
}

func TestSourceTextIsFoundByExactName(t *testing.T) {
	const definition = "CREATE TABLE `t` (\n  `a b` int,\n  `a` int COMMENT 'KEY `a` (',\n  PRIMARY KEY (`a b`),\n  UNIQUE KEY `a` (`a`)\n)"
	got := []string{columnText(definition, "a"), indexText(definition, "a"), indexText(definition, "PRIMARY"), columnText(definition, "b")}
	if want := []string{"`a` int COMMENT 'KEY `a` ('", "UNIQUE KEY `a` (`a`)", "PRIMARY KEY (`a b`)", ""}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNoNameEndsAFunctionsBody(t *testing.T) {
	const body = `NEW."$body$" $body______$`
	quoted := dollarQuoted(body)
	if tag, _, _ := strings.Cut(quoted, "\n"); strings.Count(quoted, tag) != 2 {
		t.Errorf("got %s", quoted)
	}
}
