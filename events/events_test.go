package events_test

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/replicant-cdc/replicant/events"
)

func TestNullAbsentEmptyAndZeroDiffer(t *testing.T) {
	values := []events.Value{{}, events.Absent(), events.BytesValue(nil), events.IntValue(0), events.BytesValue([]byte{0})}
	for i, v := range values {
		for j, w := range values {
			if v.Equal(w) != (i == j) {
				t.Errorf("values %d and %d: Equal is %t", i, j, v.Equal(w))
			}
		}
	}
	if !events.BytesValue([]byte("ab")).Equal(events.BytesValue([]byte("ab"))) {
		t.Error("equal bytes at two addresses differ")
	}
}

func TestCivilAgreesWithTheCalendar(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := events.Civil{
			Year: rapid.IntRange(0, 9999).Draw(t, "year"), Month: rapid.IntRange(0, 12).Draw(t, "month"),
			Day: rapid.IntRange(0, 31).Draw(t, "day"), Hour: 23, Minute: 59, Second: 58, Microsecond: 999999,
		}
		if got := events.CivilValue(c).Civil(); got != c {
			t.Fatalf("came back as %v", got)
		}
		want := time.Date(c.Year, time.Month(c.Month), c.Day, 23, 59, 58, 999999000, time.UTC)
		exists := int(want.Month()) == c.Month && want.Day() == c.Day
		if c.Exists() != exists || exists && c.UnixMicro() != want.UnixMicro() {
			t.Fatalf("Exists %t, UnixMicro %d; the calendar says %v", c.Exists(), c.UnixMicro(), want)
		}
	})
}

func TestLeapDays(t *testing.T) {
	for year, exists := range map[int]bool{0: true, 1900: false, 2000: true, 2024: true, 2026: false} {
		if got := (events.Civil{Year: year, Month: 2, Day: 29}).Exists(); got != exists {
			t.Errorf("February 29 of %d exists: %t", year, got)
		}
	}
}

func TestTextFormRoundTrips(t *testing.T) {
	for text, column := range map[string]events.Column{
		"18446744073709551615":    {Type: events.BigInt, Unsigned: true},
		"-128":                    {Type: events.TinyInt},
		"0.1":                     {Type: events.Float},
		"0001-00-31":              {Type: events.Date},
		"0000-00-00 00:00:00":     {Type: events.Timestamp},
		"9999-12-31 23:59:59.050": {Type: events.DateTime, Scale: 3},
		"-838:59:58.000001":       {Type: events.Time, Scale: 6},
		"-00:00:00.7":             {Type: events.Time, Scale: 1},
		"00ff00":                  {Type: events.Binary},
	} {
		v, err := column.Parse(text)
		if got := string(column.AppendText(nil, v)); err != nil || got != text {
			t.Errorf("%s %s came back as %s, %v", column.Type, text, got, err)
		}
	}
	for _, text := range []string{"", "2020-13-01", "2020-01-01 24:00:00", "2020-01-01 1:2"} {
		if _, err := (&events.Column{Type: events.DateTime}).Parse(text); err == nil {
			t.Errorf("%q was taken for a DATETIME", text)
		}
	}
}
