package rowimage

import (
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/events"
)

func counted(s string) string { return string([]byte{byte(len(s))}) + s }

func optional(field byte, body string) string { return string([]byte{field}) + counted(body) }

func mapBody(types, metadata, nullable string, optionals ...string) []byte {
	return []byte("\x07\x00\x00\x00\x00\x00\x01\x00\x04shop\x00\x06orders\x00" +
		counted(types) + counted(metadata) + nullable + strings.Join(optionals, ""))
}

// ordersMap is the map of ordersTable, with MINIMAL metadata and whatever else is given.
func ordersMap(more ...string) []byte {
	return mapBody("\x08\x03\xfe\xf6\x0f\xfc\x12\x11", "\xf7\x01\x0c\x02\xe0\x01\x02\x06\x00", "\x20",
		optional(fieldSignedness, "\x40"), optional(fieldDefaultCollation, "\x2d"), strings.Join(more, ""))
}

func ordersFullMap(lastLabel string) []byte {
	return ordersMap(
		optional(fieldNames, "\x02id\x0bcustomer_id\x06status\x05total\x05email\x04note\x0acreated_at\x0aupdated_at"),
		optional(fieldLabelDefaultCollation, "\x2d"),
		optional(fieldEnumLabels, "\x03\x03new\x04paid"+counted(lastLabel)),
		optional(fieldKey, "\x00"), optional(fieldVisibility, "\xff"))
}

func ordersTable() *events.Table {
	return &events.Table{Engine: "innodb", Key: []int{0}, Columns: []events.Column{
		{Name: "id", Type: events.BigInt},
		{Name: "customer_id", Type: events.Int, Unsigned: true},
		{Name: "status", Type: events.Enum, Labels: []string{"new", "paid", "shipped"}, Charset: "utf8mb4"},
		{Name: "total", Type: events.Decimal, Length: 12, Scale: 2},
		{Name: "email", Type: events.VarChar, Length: 120, Charset: "utf8mb4"},
		{Name: "note", Type: events.Text, Length: 65535, Charset: "utf8mb4", Nullable: true},
		{Name: "created_at", Type: events.DateTime, Scale: 6},
		{Name: "updated_at", Type: events.Timestamp},
	}}
}

const (
	note        = "6b86b273ff34fce19d6b804eff5a3f5747ada4eaa22f1d49c01e52ddb7875b4b"
	ordersImage = "\x00" + "\x01\x00\x00\x00\x00\x00\x00\x00" + "\xff\xff\xff\xff" + "\x03" + "\x80\x00\x00\x03\xe7\x5a" +
		"\x17\x00user1234567@example.com" + "\x40\x00" + note + "\x99\xb8\xc2\x00\x00\x00\x03\xe9" + "\x69\x55\xb9\x01"
	ordersPacket = "\x00\x00\x00" + "\x01\x00\x00\x00\x00\x00\x00\x00" + "\xff\xff\xff\xff" + "\x07shipped" + "\x06999.90" +
		"\x17user1234567@example.com" + "\x40" + note + "\x0b\xea\x07\x01\x01\x00\x00\x00\xe9\x03\x00\x00" + "\x07\xea\x07\x01\x01\x00\x00\x01"
	ordersText = "1|4294967295|shipped|999.90|user1234567@example.com|" + note + "|2026-01-01 00:00:00.001001|2026-01-01 00:00:01"
)

var all = []byte{0xFF}

func decoderOf(t testing.TB, body []byte, mariaDB bool, table *events.Table) *Decoder {
	t.Helper()
	d, err := tryDecoder(body, mariaDB, table)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func tryDecoder(body []byte, mariaDB bool, table *events.Table) (*Decoder, error) {
	m, err := ParseTableMap(body, mariaDB)
	if err != nil {
		return nil, err
	}
	return NewDecoder(m, table, nil)
}

func show(table *events.Table, row []events.Value) string {
	texts := make([]string, len(row))
	for i, v := range row {
		switch {
		case v.IsNull():
			texts[i] = "NULL"
		case v.IsAbsent():
			texts[i] = "-"
		default:
			texts[i] = string(table.Columns[i].AppendText(nil, v))
		}
	}
	return strings.Join(texts, "|")
}
