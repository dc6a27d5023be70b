package envelope

import (
	"fmt"
	"testing"
)

// BenchmarkDecode decodes inserts into the orders table of the end-to-end benchmarks.
func BenchmarkDecode(b *testing.B) {
	const key, value = `{"id":1234567}`, `{"before":null,"after":{"id":1234567,"customer_id":36073,"status":"paid","total":"AIdz",` +
		`"email":"user1234567@example.com","note":"8bb0cf6eb9b17d0f7d22b456f121257dc1254e1f01665370476383ea776df414",` +
		`"created_at":1767226835801567,"updated_at":"2026-01-01T00:09:27Z"},"source":{"version":"1.0.0","connector":"mysql","name":"replicant",` +
		`"ts_ms":1767226835801,"snapshot":"false","db":"shop","sequence":null,"ts_us":1767226835801567,"ts_ns":1767226835801567000,"table":"orders",` +
		`"server_id":1,"gtid":"3e11fa47-71ca-11e1-9e33-c80aa9429562:1235","file":"binlog.000003","pos":152469012,"row":17,"thread":14,"query":null},` +
		`"transaction":{"id":"3e11fa47-71ca-11e1-9e33-c80aa9429562:1235","total_order":567,"data_collection_order":567},"op":"c",` +
		`"ts_ms":1767226835901,"ts_us":1767226835901567,"ts_ns":1767226835901567000}`
	row := `{"type":"struct","fields":[{"type":"int64","field":"id"},{"type":"int64","field":"customer_id"},{"type":"string","field":"status"},{` +
		decimal2 + `,"field":"total"},{"type":"string","field":"email"},{"type":"string","field":"note"},{` + logical("int64", "time.MicroTimestamp") +
		`,"field":"created_at"},{` + logical("string", "time.ZonedTimestamp") + `,"field":"updated_at"}],"field":%q}`
	schema := `{"schema":{"type":"struct","fields":[` + fmt.Sprintf(row, "before") + "," + fmt.Sprintf(row, "after") + `]},"payload":`
	stored := fakeTarget{
		"id": "bigint/int8", "customer_id": "bigint/int8", "status": "text/text", "total": "numeric(12,2)/numeric", "email": "text/text",
		"note": "text/text", "created_at": "timestamp(6) without time zone/timestamp", "updated_at": "timestamp with time zone/timestamptz",
	}
	for name, value := range map[string]string{"payload": value, "schema": schema + value + "}"} {
		b.Run(name, func(b *testing.B) {
			d, r, e := NewDecoder(Options{Target: stored}), &Record{Key: []byte(key), Value: []byte(value)}, new(Event)
			b.ReportAllocs()
			for b.Loop() {
				if err := d.Decode(b.Context(), r, e); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
