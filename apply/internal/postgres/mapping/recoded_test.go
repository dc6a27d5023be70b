package mapping

import (
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/conversion"
	"github.com/replicant-cdc/replicant/settings"
)

func converting(target settings.Target, columns ...events.Column) (*Mapper, *events.Table) {
	table := &events.Table{TableName: events.TableName{Database: "d", Name: "t"}, Columns: columns}
	return &Mapper{Rules: RulesOf(target), Dialect: postgres.PostgreSQL, ServerZone: "UTC"}, table
}

func TestConversionsGiveTheValuesThatTheApplicationMeans(t *testing.T) {
	binary14, varbinary := events.Column{Type: events.Binary, Length: 14}, events.Column{Type: events.VarBinary, Length: 20}
	bigint, unsigned := events.Column{Type: events.BigInt}, events.Column{Type: events.BigInt, Unsigned: true}
	decimal, varchar := events.Column{Type: events.Decimal, Length: 20, Scale: 7}, events.Column{Type: events.VarChar, Length: 30}
	const compact, precise = conversion.CompactUTC, "local:%d/%m/%Y %T.%f"
	for _, c := range []struct {
		rule           string
		from           events.Column
		to, value      string
		inKey, notNull bool
		// want is the text that is sent, or after "!" a part of the error.
		want string
	}{
		{rule: "utf8", from: binary14, to: "text", value: "é\x00\x00", want: "é"},
		{rule: "utf8", from: binary14, to: "text", value: "\x00\x00", want: ""},
		{rule: "utf8", from: varbinary, to: "text", value: "a\x00", want: "!target.nul"},
		{rule: "utf8", from: varbinary, to: "text", value: "\xff", want: `!"d.t.c" = "hex"`},
		{rule: "hex", from: binary14, to: "text", value: "\xff\x00", want: "ff00"},
		{rule: "bytea_text", from: varbinary, to: "text", value: `\`, want: `\x5c`},
		{rule: "microseconds", from: bigint, to: "interval", value: "-90000000001", want: "-25:00:00.000001"},
		{rule: "milliseconds", from: bigint, to: "time", value: "1500", want: "00:00:01.500"},
		{rule: "milliseconds", from: bigint, to: "interval(0)", value: "1500", want: "!would change"},
		{rule: "seconds", from: bigint, to: "interval", value: "9223372036855", want: "!292,000 years"},
		{rule: "microseconds", from: unsigned, to: "interval", value: "18446744073709551615", want: "!292,000 years"},
		{rule: "seconds", from: decimal, to: "interval", value: "1.5000000", want: "00:00:01.500000"},
		{rule: "seconds", from: decimal, to: "interval", value: "1.0000001", want: "!finer than a microsecond"},
		{rule: "unix_seconds", from: bigint, to: "timestamptz", value: "0", want: "1970-01-01 00:00:00"},
		{rule: "unix_milliseconds", from: bigint, to: "timestamptz", value: "-1", want: "1969-12-31 23:59:59.999"},
		{rule: "unix_seconds", from: bigint, to: "timestamptz", value: "1700000000000", want: "!target.invalid_dates"},
		{rule: compact, from: binary14, to: "timestamptz", value: "20240229235959", want: "2024-02-29 23:59:59"},
		{rule: compact, from: bigint, to: "timestamptz", value: "20240229235959", want: "2024-02-29 23:59:59"},
		{rule: compact, from: binary14, to: "timestamptz", value: "20230229235959", want: "!cannot read"},
		{rule: compact, from: binary14, to: "timestamptz", value: "infinity\x00\x00\x00\x00\x00\x00", inKey: true, want: "infinity"},
		{rule: compact, from: varbinary, to: "timestamptz", value: "infinity\x00", inKey: true, want: "!two rows one"},
		{rule: compact, from: varbinary, to: "timestamptz", value: "", want: "NULL"},
		{rule: compact, from: binary14, to: "timestamptz", value: "00000000000000", notNull: true, want: "-infinity"},
		{rule: compact, from: varbinary, to: "timestamptz", value: "", inKey: true, want: "!two rows one"},
		{rule: precise, from: varchar, to: "timestamp", value: "31/01/2024 01:02:03.5", want: "2024-01-31 01:02:03.500000"},
		{rule: precise, from: varchar, to: "timestamp", value: "31/01/2024 01:02:03.5", inKey: true, want: "!two rows one"},
		{rule: precise, from: varchar, to: "timestamp", value: "31/01/2024 01:02:03.5 ", want: "!cannot read"},
		{rule: "local:%d%m%Y", from: bigint, to: "date", value: "1022024", want: "2024-02-01"},
	} {
		c.from.Name = "c"
		m, table := converting(settings.Target{Convert: map[string]string{"d.t.c": c.rule}}, c.from)
		if c.inKey {
			table.Key = []int{0}
		}
		v := events.BytesValue([]byte(c.value))
		if c.from.Type.IsInteger() {
			v, _ = c.from.Parse(c.value)
		}
		codec := m.Codec(table, 0, catalog.Column{Name: "c", Type: sqltype.Parse(c.to), NotNull: c.notNull})
		got := "NULL"
		if v, _, err := codec.Convert(v); err != nil {
			got = "!" + err.Error()
		} else if !v.IsNull() {
			got = string(codec.AppendText(nil, v))
		}
		if part, isError := strings.CutPrefix(c.want, "!"); got != c.want && (!isError || !strings.Contains(got, part)) {
			t.Errorf("%s of %q into %s: got %q, want %q", c.rule, c.value, c.to, got, c.want)
		}
	}
}

func TestConversionsChooseTypesAndPassOverOtherColumns(t *testing.T) {
	m, table := converting(settings.Target{
		Profile: "application",
		Types:   map[string]string{"bigint": "int8", "d.t.clock": "time"},
		Convert: map[string]string{"*.*_at": conversion.CompactUTC, "bigint": "microseconds", "varbinary": "utf8", "d.t.wrong": "utf8"},
	},
		events.Column{Name: "made_at", Type: events.VarBinary, Length: 14},
		events.Column{Name: "seen_at", Type: events.DateTime},
		events.Column{Name: "took", Type: events.BigInt},
		events.Column{Name: "clock", Type: events.BigInt},
		events.Column{Name: "title", Type: events.VarBinary, Length: 9},
		events.Column{Name: "wrong", Type: events.Int},
	)
	for i, want := range []string{"timestamptz", "timestamp(0)", "interval", "time", "text", "int4"} {
		if got := m.Type(table, i).String(); got != want {
			t.Errorf("%s: got %s, want %s", table.Columns[i].Name, got, want)
		}
	}
	if found := m.Mismatches(table, nil); len(found) != 1 || found[0].Fix != `remove "d.t.wrong" from target.convert` {
		t.Errorf("got %v", found)
	}
}

func TestAConversionIsAdvisedInPlaceOfAnotherType(t *testing.T) {
	m, table := converting(settings.Target{},
		events.Column{Name: "took", Type: events.BigInt},
		events.Column{Name: "at", Type: events.Binary, Length: 14},
		events.Column{Name: "token", Type: events.Binary, Length: 4},
	)
	shape := &catalog.Table{Columns: []catalog.Column{
		{Name: "took", Type: sqltype.Parse("interval")}, {Name: "at", Type: sqltype.Parse("timestamptz")}, {Name: "token", Type: sqltype.Parse("text")},
	}}
	_, _, padded := m.Codec(table, 2, shape.Columns[2]).Convert(events.BytesValue([]byte("ab\x00\x00")))
	said := m.CheckTypes(table, shape).Error() + padded.Error()
	for _, want := range []string{`"d.t.took" = "microseconds"`, `"d.t.at" = "utc:%Y%m%d%H%i%s"`, `"d.t.token" = "utf8"`} {
		if !strings.Contains(said, want) || strings.Contains(said, "ALTER") {
			t.Errorf("want %s and no ALTER: %s", want, said)
		}
	}
}
