package survey

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/replicant"
	"github.com/replicant-cdc/replicant/settings"
)

// fixedRows is a source with one range. It ends with err.
type fixedRows struct {
	rows [][]events.Value
	err  error
}

func (fixedRows) NextRange(context.Context, *events.Table, replicant.KeyRange, int64) (replicant.KeyRange, error) {
	return replicant.KeyRange{}, nil
}

func (f fixedRows) Read(_ context.Context, _ replicant.ScanQuery, visit func(*replicant.ScanRow)) error {
	for _, row := range f.rows {
		visit(&replicant.ScanRow{Values: row})
	}
	return f.err
}

var name = events.TableName{Database: "d", Name: "t"}

// endsOf returns an empty target, and a table of columns whose first is the key.
func endsOf(columns ...events.Column) Ends {
	return Ends{
		Tables: []replicant.ScanTable{{Name: name, Definition: &events.Table{TableName: name, Columns: columns, Key: []int{0}}, Copied: true}},
		Zone:   "UTC", Dialect: postgres.PostgreSQL,
		ReadTarget: func(context.Context, postgres.Name) (*catalog.Table, error) { return nil, nil },
	}
}

func surveyOf(source Source) *Survey {
	return &Survey{Source: source, Pace: Pace{Unlimited: true}, OnProgress: func(replicant.CopyProgress) {}}
}

func lay(t *testing.T, e Ends, s settings.Target) *Layout {
	t.Helper()
	l, err := e.Lay(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func scanned(t *testing.T, l *Layout, source Source) *Result {
	t.Helper()
	results := map[events.TableName]*Result{}
	if err := surveyOf(source).Scan(t.Context(), l, func(*Table) bool { return true }, results); err != nil {
		t.Fatal(err)
	}
	return results[name]
}

func linesOf(found []*Finding) (lines []string) {
	for _, f := range found {
		lines = append(lines, fmt.Sprint(f.Columns, " ", f.Rows, " ", f.Kind, " ", f.Effect))
	}
	return lines
}

var (
	id = events.Column{Name: "id", Type: events.Int}
	// big is what fills half of the smallest message.
	big = events.BytesValue([]byte(strings.Repeat("x", 600_000)))
)

func TestTheLimitsOfTypes(t *testing.T) {
	text, decimal := events.Column{Type: events.Text}, events.Column{Type: events.Decimal, Length: 30, Scale: 2}
	for _, c := range []struct {
		from      events.Column
		to, value string
		want      Kind
	}{
		{events.Column{Type: events.BigInt}, "int4", "2147483647", ""},
		{events.Column{Type: events.BigInt}, "int4", "2147483648", OutOfRange},
		{events.Column{Type: events.BigInt}, "int4", "-2147483648", ""},
		{events.Column{Type: events.BigInt}, "int4", "-2147483649", OutOfRange},
		{events.Column{Type: events.BigInt, Unsigned: true}, "numeric(20,0)", "18446744073709551615", ""},
		{decimal, "int2", "32767.00", ""},
		{decimal, "int2", "32768.00", OutOfRange},
		{decimal, "int2", "1.50", Misfit},
		{decimal, "numeric(2,2)", "-0.99", ""},
		{decimal, "numeric(2,2)", "1.00", OutOfRange},
		{events.Column{Type: events.Double}, "numeric(22,0)", "1e21", ""},
		{events.Column{Type: events.Double}, "numeric(22,0)", "1e22", OutOfRange},
		{text, "varchar(2)", "éé", ""},
		{text, "varchar(2)", "abc", TooLong},
		{text, "varchar(2)", "ab ", Misfit},
		{text, "jsonb", "", Unreadable},
		{text, "uuid", "no", Misfit},
		{events.Column{Type: events.Blob}, "text", "c3", NotUTF8},
		{events.Column{Type: events.JSON}, "jsonb", `"\u0000"`, NUL},
	} {
		c.from.Name = "v"
		v, err := c.from.Parse(c.value)
		if err != nil {
			t.Fatal(err)
		}
		l := lay(t, endsOf(id, c.from), settings.Target{Types: map[string]string{"d.t.v": c.to}})
		var got Kind
		for _, f := range scanned(t, l, fixedRows{rows: [][]events.Value{{events.IntValue(1), v}}}).Findings {
			got += f.Kind
		}
		if got != c.want {
			t.Errorf("%s %q as %s: got %q, want %q", c.from.Type, c.value, c.to, got, c.want)
		}
	}
}

func TestAReviewJudgesUnderTheOtherSettings(t *testing.T) {
	ends := endsOf(events.Column{Name: "day", Type: events.Date}, events.Column{Name: "flag", Type: events.TinyInt, Length: 1},
		events.Column{Name: "a", Type: events.Text, Nullable: true}, events.Column{Name: "b", Type: events.Text, Nullable: true})
	day, nul := events.CivilValue(events.Civil{Year: 2000, Month: 1, Day: 1}), events.BytesValue([]byte{0})
	found := scanned(t, lay(t, ends, settings.Target{Profile: "application", MaxMessageSize: 1 << 20}), fixedRows{rows: [][]events.Value{
		{events.UintValue(0), events.IntValue(2), nul, {}},
		{events.CivilValue(events.Civil{Year: 2000}), events.IntValue(-1), {}, {}},
		{day, events.IntValue(1), big, big},
	}}).Findings
	want := []string{
		"[day] 1 zero_date changed", "[flag] 2 not_boolean stops_stream", "[a] 1 nul stops_stream",
		"[day] 1 invalid_date stops_stream", "[a] 1 oversized stops_stream",
	}
	if got := linesOf(found); !slices.Equal(got, want) {
		t.Fatalf("got %q", got)
	}
	l := lay(t, ends, settings.Target{NUL: "strip", InvalidDates: "null", Oversized: "null", MaxMessageSize: 1 << 20})
	if err := surveyOf(nil).Review(t.Context(), l, l.Tables[0], found, false); err != nil {
		t.Fatal(err)
	}
	want = []string{
		"[day] 1 zero_date changed", "[flag] 2 not_boolean kept", "[a] 1 nul changed",
		"[day] 1 invalid_date stops_stream", "[a] 1 oversized changed",
	}
	if got := linesOf(found); !slices.Equal(got, want) {
		t.Errorf("after the review: got %q", got)
	}
}

func TestASampleHasNoColumnThatAStreamHides(t *testing.T) {
	ends := endsOf(events.Column{Name: "renamed", Type: events.Text}, events.Column{Name: "long", Type: events.Text})
	ends.Tables[0].Definition.Key, ends.Hidden = nil, map[string][]string{"d.t": {"renamed"}}
	row := []events.Value{events.BytesValue([]byte("secret\x00")), events.BytesValue([]byte("a" + strings.Repeat("é", 99)))}
	sample := scanned(t, lay(t, ends, settings.Target{}), fixedRows{rows: [][]events.Value{row}}).Findings[0].Sample
	if len(sample) != 1 || *sample["long"] != "a"+strings.Repeat("é", 31)+"..." {
		t.Errorf("got %v", sample)
	}
}

func TestOnlyALostServerEndsASurvey(t *testing.T) {
	l := lay(t, endsOf(id), settings.Target{})
	result := scanned(t, l, fixedRows{rows: [][]events.Value{{events.IntValue(1)}}, err: replicant.ErrQueryTooLong})
	if result.Rows != 1 || !strings.Contains(result.Problem, "give it a key") {
		t.Errorf("got %+v", result)
	}
	lost := fault.Transient(errors.New("lost"))
	if err := surveyOf(fixedRows{err: lost}).Scan(t.Context(), l, func(*Table) bool { return true }, nil); !errors.Is(err, lost) {
		t.Errorf("got %v", err)
	}
}

func TestPace(t *testing.T) {
	for _, c := range []struct {
		pace          Pace
		rowSize, rows int64
		rest          time.Duration
	}{
		{Pace{}, 0, 10_000, 100 * time.Millisecond},
		{Pace{}, 1 << 20, 8, 100 * time.Millisecond},
		{Pace{}, 1 << 30, 1, 100 * time.Millisecond},
		{Pace{Unlimited: true}, 100, 10_000, 0},
		{Pace{RowsPerSecond: 1000}, 100, 250, 150 * time.Millisecond},
		{Pace{RowsPerSecond: 1}, 100, 1, 900 * time.Millisecond},
		{Pace{RowsPerSecond: 1e6}, 100, 10_000, 0},
	} {
		rows := c.pace.rowsPerRange(c.rowSize)
		if rest := c.pace.rest(rows, 100*time.Millisecond); rows != c.rows || rest != c.rest {
			t.Errorf("%+v: got %d rows and %s", c, rows, rest)
		}
	}
}
