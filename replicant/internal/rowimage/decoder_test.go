package rowimage

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/replicant/internal/arena"
)

func TestImageAndResultAgreeWithoutAllocating(t *testing.T) {
	table, a := ordersTable(), new(arena.Arena)
	d := decoderOf(t, ordersMap(), false, table)
	results, _ := NewResultDecoder(table, false, nil)
	for want, read := range map[string]func([]byte) ([]events.Value, error){
		ordersImage: func(b []byte) ([]events.Value, error) {
			row, _, err := d.Insert(b, all, a)
			return row, err
		},
		ordersPacket: func(b []byte) ([]events.Value, error) { return results.Row(b, a) },
	} {
		input := []byte(want)
		if row, err := read(input); err != nil || show(table, row) != ordersText {
			t.Errorf("got %s, %v", show(table, row), err)
		}
		if n := testing.AllocsPerRun(1000, func() { _, _ = read(input) }); n > 0 {
			t.Errorf("%v allocations per row", n)
		}
		for n := range input {
			if _, err := read(input[:n]); err == nil {
				t.Errorf("a row cut to %d bytes was accepted", n)
			}
		}
	}
}

func TestWrongDefinitionsAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(c []events.Column){
		`"id": its type is bigint in the binlog but int`:      func(c []events.Column) { c[0].Type = events.Int },
		`"id": its NOT NULL attribute is true`:                func(c []events.Column) { c[0].Nullable = true },
		`"key": its name is id`:                               func(c []events.Column) { c[0].Name = "key" },
		`"customer_id": its UNSIGNED attribute is true`:       func(c []events.Column) { c[1].Unsigned = false },
		`"status": its member 2 is "paid"`:                    func(c []events.Column) { c[2].Labels[1] = "p?d" },
		`"status": its number of members is 3`:                func(c []events.Column) { c[2].Labels = c[2].Labels[:2] },
		`"total": its precision and scale is [12 2]`:          func(c []events.Column) { c[3].Scale = 3 },
		`"email": its length in bytes is 480`:                 func(c []events.Column) { c[4].Length = 121 },
		`"note": its character set is utf8mb4`:                func(c []events.Column) { c[5].Type = events.Blob },
		`"note": its character set "klingon" is unknown`:      func(c []events.Column) { c[5].Charset = "klingon" },
		`"note": its length in bytes is 65535`:                func(c []events.Column) { c[5].Length = 255 },
		`"created_at": its number of decimals is 6 in the bi`: func(c []events.Column) { c[6].Scale = 5 },
	} {
		table := ordersTable()
		spoil(table.Columns)
		if _, err := tryDecoder(ordersFullMap("shipped"), false, table); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestOnlyMariaDBHashesMayFollowTheColumns(t *testing.T) {
	body := mapBody("\x03\x08", "", "\x02")
	table := &events.Table{Columns: []events.Column{{Name: "a", Type: events.Int}}}
	if _, err := tryDecoder(body, true, table); err == nil {
		t.Error("a table with no unique index was given a hash")
	}
	table.Indexes = []events.Index{{Name: "a", Unique: true}}
	if _, err := tryDecoder(body, false, table); err == nil {
		t.Error("a MySQL table was given a hash")
	}
	row, rest, err := decoderOf(t, body, true, table).Insert([]byte("\x00\x05\x00\x00\x0012345678."), all, new(arena.Arena))
	if show(table, row) != "5" || string(rest) != "." || err != nil {
		t.Errorf("got %s, %q, %v", show(table, row), rest, err)
	}
}

func TestSignednessWithAndWithoutABitForYear(t *testing.T) {
	table := &events.Table{Columns: []events.Column{{Type: events.Year}, {Type: events.Int, Unsigned: true}}}
	for bits, accepted := range map[string]bool{"\xc0": true, "\x80": true, "\x00": false} {
		if _, err := tryDecoder(mapBody("\x0d\x03", "", "\x00", optional(fieldSignedness, bits)), false, table); (err == nil) != accepted {
			t.Errorf("%x: %v", bits, err)
		}
	}
}

func TestLoggedLabelsWinOverGarbledOnes(t *testing.T) {
	table := ordersTable()
	table.Columns[2].Labels[2] = "shipped ?"
	row, _, err := decoderOf(t, ordersFullMap("shipped 🚚"), false, table).Insert([]byte(ordersImage), all, new(arena.Arena))
	if err != nil || string(row[2].Bytes()) != "shipped 🚚" {
		t.Errorf("got %s, %v", show(table, row), err)
	}
}

func TestDefinition(t *testing.T) {
	m, _ := ParseTableMap(ordersMap(), false)
	if _, ok := m.Definition(); ok {
		t.Error("MINIMAL metadata gave a definition")
	}
	m, _ = ParseTableMap(ordersFullMap("shipped"), false)
	table, ok := m.Definition()
	if !ok || table.String() != "shop.orders" || len(table.Key) != 1 || table.Indexes[0].Parts[0].Column != "id" || table.Columns[7].ID != 8 {
		t.Fatalf("got %+v", table)
	}
	d := decoderOf(t, ordersFullMap("shipped"), false, table)
	if row, _, err := d.Insert([]byte(ordersImage), all, new(arena.Arena)); show(table, row) != ordersText {
		t.Errorf("got %s, %v", show(table, row), err)
	}
	if row, _, err := d.Insert([]byte(ordersImage[:9]), []byte{1}, new(arena.Arena)); show(table, row) != "1|-|-|-|-|-|-|-" {
		t.Errorf("defaults that the map does not tell: got %s, %v", show(table, row), err)
	}
}

func TestInsertFillsOnlyCertainDefaults(t *testing.T) {
	table := ordersTable()
	literal := func(i int, text string) {
		table.Columns[i].Default = events.Default{Kind: events.LiteralDefault, Text: text}
	}
	literal(1, "7")
	literal(4, "?")
	literal(7, "2020-01-01 00:00:00")
	table.Columns[6].Default.Kind = events.NowDefault
	row, _, err := decoderOf(t, ordersMap(), false, table).Insert([]byte(ordersImage[:9]), []byte{1}, new(arena.Arena))
	if got := show(table, row); got != "1|7|new|0.00|-|NULL|-|2020-01-01 00:00:00" {
		t.Errorf("got %s, %v", got, err)
	}
}

var (
	documentsMap   = mapBody("\xf5\xf5\x01", "\x04\x04", "\x07")
	documentsTable = &events.Table{Columns: []events.Column{
		{Name: "a", Type: events.JSON, Nullable: true},
		{Name: "b", Type: events.JSON, Nullable: true},
		{Name: "g", Type: events.TinyInt, Nullable: true, Generated: true},
	}}
)

const (
	arrayOfOne  = "\x08\x00\x00\x00\x02\x01\x00\x07\x00\x05\x01\x00"
	patchSecond = "\x01\x02\x00" + "\x0a\x00\x00\x00\x00\x04$[0]\x03\x05\x02\x00"
)

func TestPartialUpdate(t *testing.T) {
	d := decoderOf(t, documentsMap, false, documentsTable)
	for _, c := range []struct {
		present    byte
		data, want string
		err        error
	}{
		{7, "\x00" + arrayOfOne + arrayOfOne + "\x09" + patchSecond, "[1]|[2]|-", nil},
		{2, "\x00" + arrayOfOne + "\x01\x02\x00\x00\x00\x00\x00", "-|[1]|-", nil},
		{2, "\x00" + arrayOfOne + "\x00\x00\x00\x00\x00\x00", "-|null|-", nil},
		{1, "\x00" + arrayOfOne + patchSecond, "[1]|-|-", ErrDiffWithoutDocument},
	} {
		_, after, rest, err := d.Update([]byte(c.data+"."), []byte{c.present}, []byte{2}, true, new(arena.Arena))
		if got := show(documentsTable, after); got != c.want || string(rest) != "." || !errors.Is(err, c.err) {
			t.Errorf("got %s, %q, %v; want %s, %v", got, rest, err, c.want, c.err)
		}
	}
}

func TestLossyTextIsReported(t *testing.T) {
	var lost []string
	lossy := func(c *events.Column) { lost = append(lost, c.Name) }
	table, a := ordersTable(), new(arena.Arena)
	m, _ := ParseTableMap(ordersMap(), false)
	images, _ := NewDecoder(m, table, lossy)
	results, _ := NewResultDecoder(table, false, lossy)
	logged, _, _ := images.Insert([]byte(strings.Replace(ordersImage, "@", "\xff", 1)), all, a)
	copied, _ := results.Row([]byte(strings.Replace(ordersPacket, "@", "\xff", 1)), a)
	want := strings.Replace(ordersText, "@", "?", 1)
	if show(table, logged) != want || show(table, copied) != want || strings.Join(lost, " ") != "email email" {
		t.Errorf("got %s and %s, with losses in %v", show(table, logged), show(table, copied), lost)
	}
}

func TestLossyTextIsRefusedUnlessAllowedAndOutsideTheKey(t *testing.T) {
	keyed := ordersTable()
	keyed.Key = []int{keyed.ColumnIndex("email")}
	for want, c := range map[error]struct {
		table *events.Table
		lossy Lossy
	}{errInvalidText: {ordersTable(), nil}, errTextInKey: {keyed, func(*events.Column) {}}} {
		m, _ := ParseTableMap(ordersMap(), false)
		images, _ := NewDecoder(m, c.table, c.lossy)
		results, _ := NewResultDecoder(c.table, false, c.lossy)
		_, _, logged := images.Insert([]byte(strings.Replace(ordersImage, "@", "\xff", 1)), all, new(arena.Arena))
		_, copied := results.Row([]byte(strings.Replace(ordersPacket, "@", "\xff", 1)), new(arena.Arena))
		if !errors.Is(logged, want) || !errors.Is(copied, want) {
			t.Errorf("got %v and %v, want %v", logged, copied, want)
		}
	}
}

func TestARowAlwaysTakesBytes(t *testing.T) {
	d := decoderOf(t, ordersMap(), false, ordersTable())
	if _, _, err := d.Insert([]byte{0}, []byte{0}, new(arena.Arena)); !errors.Is(err, errEmptyRow) {
		t.Errorf("insert: %v", err)
	}
	if _, _, _, err := d.Update([]byte{0}, []byte{0}, []byte{0}, false, new(arena.Arena)); !errors.Is(err, errEmptyRow) {
		t.Errorf("update: %v", err)
	}
}

func TestTimestampOfEveryDay(t *testing.T) {
	for seconds := int64(1); seconds < 1<<32; seconds += 86399 {
		v, ok := timestamp(uint64(seconds), 0)
		if at := v.Civil(); !ok || !at.Exists() || at.UnixMicro() != seconds*1e6 {
			t.Fatalf("%v gave %+v", time.Unix(seconds, 0).UTC(), at)
		}
	}
}

func BenchmarkInsert(b *testing.B) {
	d, data, a := decoderOf(b, ordersMap(), false, ordersTable()), []byte(ordersImage), new(arena.Arena)
	b.ReportAllocs()
	for b.Loop() {
		if _, _, err := d.Insert(data, all, a); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkResultRow(b *testing.B) {
	d, _ := NewResultDecoder(ordersTable(), false, nil)
	packet, a := []byte(ordersPacket), new(arena.Arena)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := d.Row(packet, a); err != nil {
			b.Fatal(err)
		}
	}
}
