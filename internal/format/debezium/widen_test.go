package debezium

import (
	"context"
	"log/slog"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/format"
	"github.com/replicant-cdc/replicant/internal/format/connect"
)

func day(year, month, day int) events.Value {
	return events.CivilValue(events.Civil{Year: year, Month: month, Day: day})
}

func inserts(t *events.Table, values ...events.Value) (changes []events.Change) {
	for _, v := range values {
		changes = append(changes, events.Change{Op: events.Insert, Table: t, Origin: origin, After: row(1, v)})
	}
	return changes
}

func TestDatesThatTheCalendarLacks(t *testing.T) {
	zero, required := day(0, 0, 0), tableOf("t", events.Column{Name: "day", Type: events.DateTime})
	keyed := new(*required)
	keyed.Key = []int{1}

	var log strings.Builder
	e := newEncoder(Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	expect(t, e, inserts(required, zero, zero), `…"day":null…`, `…"day":null…`)
	if e.Conversions() != 2 || strings.Count(log.String(), "zero date becomes null") != 1 {
		t.Errorf("counted %d and logged %s", e.Conversions(), &log)
	}
	expect(t, e, inserts(keyed, zero), `srv.shop.t {"day":-9223372036832400000} …"day":-9223372036832400000}…`)
	expect(t, newEncoder(Options{Dates: format.Dates{Zero: format.ZeroAsEpoch}}), inserts(required, zero), `…"day":0}…`)
	expectError(t, newEncoder(Options{Dates: format.Dates{Zero: format.ZeroStops}}), `table "shop.t", column "day", at binlog.000003:812`, inserts(required, zero)...)

	for _, invalid := range []events.Value{day(1985, 0, 0), day(2023, 2, 29), events.CivilValue(events.Civil{Hour: 10})} {
		for _, zero := range []format.ZeroDates{format.ZeroAsNull, format.ZeroAsEpoch} {
			expectError(t, newEncoder(Options{Dates: format.Dates{Zero: zero}}), `invalid_dates = "null"`, inserts(required, invalid)...)
			lenient := newEncoder(Options{Dates: format.Dates{Zero: zero, InvalidAsNull: true}, Value: withSchemas})
			expect(t, lenient, inserts(required, invalid), `…"optional":true,"name":"io.debezium.time.Timestamp"…"day":null…`)
			expectError(t, lenient, "collide", inserts(keyed, invalid)...)
		}
	}
}

func TestAFieldStaysWidened(t *testing.T) {
	for _, c := range []struct {
		column               events.Column
		fits, exceeds        events.Value
		narrow, wide, second string
	}{
		{events.Column{Type: events.Date}, day(1970, 1, 2), day(0, 0, 0), `"int32","optional":false,"name"`, `"int32","optional":true,"name"`, "null"},
		{events.Column{Type: events.TinyInt, Declared: "BOOLEAN"}, events.IntValue(1), events.IntValue(-2), `"boolean"`, `"int16"`, "-2"},
		{events.Column{Type: events.Double, Declared: "REAL"}, events.FloatValue(0.5), events.FloatValue(0.1), `"float"`, `"double"`, "0.1"},
	} {
		c.column.Name = "v"
		table, o := tableOf("t", c.column), Options{Value: withSchemas, Types: Types{Declared: true}}
		e := newEncoder(o)
		expect(t, e, inserts(table, c.fits, c.exceeds, c.fits), "…"+c.narrow+"…", "…"+c.wide+`…"v":`+c.second+"}…", "…"+c.wide+"…")
		restarted := newEncoder(o)
		must(t, restarted.Restore(e.TakeEntries()))
		expect(t, restarted, inserts(table, c.fits), "…"+c.wide+"…")
		if again := restarted.TakeEntries(); len(again) > 0 {
			t.Errorf("wrote %v again", again)
		}
	}
}

func TestABooleanKeyStopsAtTwo(t *testing.T) {
	table := tableOf("t", events.Column{Name: "v", Type: events.TinyInt, Declared: "BOOLEAN"})
	table.Key = []int{1}
	expectError(t, newEncoder(Options{Types: Types{Declared: true}}), `types.aliases = "resolved"`, inserts(table, events.IntValue(2))...)
	expect(t, newEncoder(Options{}), inserts(table, events.IntValue(2)), `srv.shop.t {"v":2} …`)
}

// widenedSubject is a registry whose subject has the field "day" as optional already.
type widenedSubject struct{ connect.JSON }

func (w widenedSubject) Bind(ctx context.Context, use connect.Use) (*connect.Codec, error) {
	if image := use.Schema.Fields[afterField].Schema; !image.Fields[image.FieldIndex("day")].Schema.Optional {
		return nil, connect.ErrIncompatible
	}
	return w.JSON.Bind(ctx, use)
}

func TestASubjectThatAnotherStreamWidenedIsFollowed(t *testing.T) {
	table, o := tableOf("t", events.Column{Name: "day", Type: events.Date}), Options{Value: Wire{Wire: widenedSubject{}}}
	expect(t, newEncoder(o), inserts(table, day(1970, 1, 2)), `…"day":1}…`)
	if problems := newEncoder(o).Prepare(t.Context(), []*events.Table{table}); problems != nil {
		t.Error(problems)
	}
}

func TestCountsOutlastARestartInsideATransaction(t *testing.T) {
	o, pen := Options{Transactions: true, Skipped: []events.Op{events.Delete}}, row(7, text("pen"))
	e := newEncoder(o)
	expect(t, e, []events.Change{{Op: events.Delete, Table: item, Origin: origin, Before: pen, Order: 1, TableOrder: 1}})
	restarted := newEncoder(o)
	must(t, restarted.Restore(e.TakeEntries()))
	expect(t, restarted, []events.Change{
		{Op: events.Insert, Table: item, Origin: origin, After: pen, Order: 2, TableOrder: 2},
		{Op: events.End, Origin: origin, Counts: []events.TableCount{{Table: item.TableName, Count: 2}}},
	}, `…"total_order":1,"data_collection_order":1}…`, `…"event_count":1,…"event_count":1}]…`)
	if left, removed := restarted.TakeEntries()[tallyKey]; !removed || left != "" {
		t.Errorf("the tally stays in the checkpoint as %q", left)
	}
}
