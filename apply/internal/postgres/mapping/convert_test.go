package mapping

import (
	"cmp"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
)

// stored returns the text that a value is sent as, "NULL", or "stop: " and the error.
func stored(t *testing.T, m Mapper, from events.Column, sqlType, text string, inKey bool) string {
	t.Helper()
	m.Dialect = cmp.Or(m.Dialect, postgres.PostgreSQL)
	table := &events.Table{Columns: []events.Column{from}}
	if inKey {
		table.Key = []int{0}
	}
	codec := m.Codec(table, 0, catalog.Column{Type: sqltype.Parse(sqlType)})
	v, err := from.Parse(text)
	if from.Type.IsBinary() {
		v, err = events.BytesValue([]byte(text)), nil
	}
	if err != nil {
		t.Fatal(err)
	}
	got, by, err := codec.Convert(v)
	switch {
	case codec.Passes(v) && (err != nil || by != ""):
		return "it passes unconverted"
	case err != nil:
		return "stop: " + err.Error()
	case got.IsNull():
		return "NULL"
	}
	return string(codec.AppendText(nil, got))
}

func TestValuesThatATypeWouldChange(t *testing.T) {
	type column = events.Column
	decimal, text, double := column{Type: events.Decimal, Length: 30, Scale: 4}, column{Type: events.VarChar, Length: 99}, column{Type: events.Double}
	datetime, span, big := column{Type: events.DateTime, Scale: 6}, column{Type: events.Time, Scale: 6}, column{Type: events.BigInt}
	for _, c := range []struct {
		from                   column
		sqlType, kept, changed string
	}{
		{decimal, "numeric(8,2)", "1.2300", "1.2345"},
		{column{Type: events.Decimal}, "numeric(8, 2)", "100", "0.001"},
		{decimal, "numeric(8,-2)", "1200.0000", "1250.0000"},
		{decimal, "bigint", "10.0000", "10.5000"},
		{decimal, "money", "1.2300", "1.2340"},
		{decimal, "double precision", "19.9900", "12345678901234567.8900"},
		{double, "real", "0.1", "0.123456789"},
		{double, "real", "0.10000000149011612", "1e-50"},
		{double, "numeric(8,2)", "1e+03", "1e-03"},
		{big, "double precision", "9007199254740992", "9007199254740993"},
		{big, "real", "16777216", "16777217"},
		{big, "boolean", "1", "2"},
		{big, "boolean", "0", "-1"},
		{big, "bit(2)", "1", "10"},
		{big, "interval", "", "5"},
		{datetime, "timestamp(0) without time zone", "2024-01-01 10:00:00", "2024-01-01 10:00:00.5"},
		{datetime, "timestamp(3) with time zone", "1960-01-01 10:00:00.123", "1960-01-01 10:00:00.1234"},
		{datetime, "date", "1960-01-01 00:00:00", "1960-01-01 00:00:00.000001"},
		{datetime, "time", "", "2024-01-01 10:00:00"},
		{span, "time(0)", "24:00:00", "10:00:00.1"},
		{span, "timetz", "", "10:00:00"},
		{span, "interval(2)", "-100:00:00.12", "-100:00:00.123"},
		{span, "interval hour to minute", "100:01:00", "100:01:01"},
		{span, "interval day", "00:00:00", "48:00:00"},
		{text, "character varying(3)", "éé ", "ééé "},
		{text, "character(3)", "a", "a "},
		{text, "name", strings.Repeat("a", 63), strings.Repeat("é", 32)},
		{text, `"char"`, "a", "é"},
		{text, "integer", "-7", "007"},
		{text, "integer", "0", " 7"},
		{text, "numeric", "1.50", "+1.5"},
		{text, "boolean", "Yes", "tr"},
		{text, "date", "2024-01-02", "01/02/2024"},
		{text, "timestamp", "-infinity", "now"},
		{text, "timestamp(0) with time zone", "2024-01-01T10:00:00+09:00", "2024-01-01T10:00:00.5Z"},
		{text, "uuid", "A0EEBC999C0B4EF8BB6D6BB9BD380A11", "{a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11}"},
		{text, "jsonb", `{"a": {"a": "a"}, "b": [{"b": "\":"}, {"b": 1}]}`, `{"a": {}, "\u0061": 2}`},
		{column{Type: events.Text, Declared: "interval"}, "interval(1)", "P1DT2.5S", "P1DT2.55S"},
		{column{Type: events.Text, Declared: "numeric[]"}, "numeric(8,2)[]", `{"1.5",NULL}`, `{"1.5","1.555"}`},
		{column{Type: events.Text, Declared: "text[]"}, "character varying(2)[]", `{"ab"}`, `{"abc"}`},
	} {
		strict, lenient := Mapper{ServerZone: "UTC"}, Mapper{ServerZone: "UTC", Rules: Rules{Rounding: "allow"}}
		if c.kept != "" && strings.HasPrefix(stored(t, strict, c.from, c.sqlType, c.kept, false), "stop") {
			t.Errorf("%s refuses %q", c.sqlType, c.kept)
		}
		if got := stored(t, strict, c.from, c.sqlType, c.changed, false); !strings.Contains(got, "target.rounding") {
			t.Errorf("%s takes %q as %s", c.sqlType, c.changed, got)
		}
		if got := stored(t, lenient, c.from, c.sqlType, c.changed, false); strings.HasPrefix(got, "stop") {
			t.Errorf("%s refuses %q although it is allowed: %s", c.sqlType, c.changed, got)
		}
		if got := stored(t, lenient, c.from, c.sqlType, c.changed, true); !strings.Contains(got, "in a key") {
			t.Errorf("%s takes %q in a key as %s", c.sqlType, c.changed, got)
		}
	}
}

func TestDatesAndBytes(t *testing.T) {
	type column = events.Column
	date, datetime, timestamp := column{Type: events.Date}, column{Type: events.DateTime}, column{Type: events.Timestamp}
	binary, text := column{Type: events.VarBinary}, column{Type: events.Text}
	in := func(zone string) Mapper { return Mapper{Rules: Rules{DatetimeZone: zone}, ServerZone: "UTC"} }
	utc, berlin := in(""), in("Europe/Berlin")
	for _, c := range []struct {
		mapper               Mapper
		from                 column
		inKey                bool
		sqlType, value, want string
	}{
		{Mapper{Rules: Rules{Rounding: "allow"}}, column{Type: events.Time}, false, "time", "-01:00:00", "stop: TYPE interval"},
		{utc, column{Type: events.Time}, false, "time", "24:00:01", "stop: TYPE interval"},
		{utc, column{Type: events.BigInt, Unsigned: true}, true, "int8", "9223372036854775807", "9223372036854775807"},
		{utc, column{Type: events.BigInt, Unsigned: true}, true, "int8", "9223372036854775808", "stop: TYPE numeric(20,0)"},
		{utc, date, false, "date", "0000-00-00", "NULL"},
		{utc, date, true, "date", "0000-00-00", "-infinity"},
		{berlin, datetime, true, "timestamptz", "0000-00-00 00:00:00", "-infinity"},
		{Mapper{Rules: Rules{ZeroDates: "stop"}}, date, true, "date", "0000-00-00", "stop: target.zero_dates"},
		{utc, date, false, "date", "1985-00-00", "stop: target.invalid_dates"},
		{utc, datetime, false, "timestamp", "0000-00-00 10:00:00", "stop: target.invalid_dates"},
		{Mapper{Rules: Rules{InvalidDates: "null"}}, date, false, "date", "2021-02-30", "NULL"},
		{Mapper{Rules: Rules{InvalidDates: "null"}}, date, true, "date", "2021-02-30", "stop: a key cannot be NULL"},
		{utc, date, true, "text", "1985-00-00", "1985-00-00"},
		{utc, date, false, "date", "0000-01-02", "0001-01-02 00:00:00 BC"},

		{Mapper{ServerZone: "+09:00"}, datetime, false, "timestamptz", "2024-01-01 09:00:00", "stop: target.datetime_zone"},
		{Mapper{}, timestamp, false, "text", "2024-01-01 09:00:00", "stop: target.datetime_zone"},
		{Mapper{}, text, false, "timestamptz", "2024-01-01 09:00:00", "stop: target.datetime_zone"},
		{Mapper{}, text, false, "timestamptz", "2024-01-01T09:00:00+09:00", "2024-01-01 00:00:00"},
		{in("-03:30"), datetime, false, "timestamptz", "2024-01-01 09:00:00", "2024-01-01 12:30:00"},
		{berlin, datetime, false, "timestamptz", "2024-07-01 09:00:00", "2024-07-01 07:00:00"},
		{berlin, datetime, false, "timestamptz", "2024-03-31 02:30:00", "stop: the clocks of Europe/Berlin skip"},
		{berlin, datetime, false, "timestamptz", "2024-10-27 02:30:00", "2024-10-27 00:30:00"},
		{berlin, timestamp, false, "timestamp", "2024-10-27 00:30:00", "2024-10-27 02:30:00"},
		{berlin, timestamp, false, "timestamp", "2024-10-27 01:30:00", "stop: target.rounding"},
		{berlin, timestamp, false, "text", "2024-01-01 23:30:00", "2024-01-02 00:30:00"},
		{berlin, timestamp, false, "date", "2024-01-01 23:00:00", "2024-01-02 00:00:00"},
		{in("America/Sao_Paulo"), date, false, "timestamptz", "2018-11-04", "2018-11-04 03:00:00"},

		{utc, binary, true, "text", "Main_Pagé", "Main_Pagé"},
		{utc, binary, false, "citext", "Main_Page", "Main_Page"},
		{utc, binary, false, "integer", "10", "10"},
		{utc, binary, false, "text", "\xff", "stop: not UTF-8"},
		{utc, binary, false, "text", "a\x00", "stop: target.nul"},
		{utc, column{Type: events.Geometry}, false, "text", "a", "stop: bytea"},
		{utc, binary, false, "uuid", strings.Repeat("\xff\x00", 8), strings.Repeat("ff00", 8)},
		{utc, binary, false, "uuid", strings.Repeat("ab", 16), strings.Repeat("ab", 16)},
		{Mapper{Dialect: postgres.DSQL}, binary, true, "text", "\xff", "ff"},
		{Mapper{Dialect: postgres.DSQL}, binary, false, "text", "a", "a"},
	} {
		got := stored(t, c.mapper, c.from, c.sqlType, c.value, c.inKey)
		if part, stops := strings.CutPrefix(c.want, "stop: "); got != c.want && (!stops || !strings.Contains(got, part)) {
			t.Errorf("%s %q into %s\n got %s\nwant %s", c.from.Type, c.value, c.sqlType, got, c.want)
		}
	}
}
