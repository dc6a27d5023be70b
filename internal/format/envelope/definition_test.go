package envelope

import (
	"context"
	"fmt"
	"strings"
	"testing"
)

// define has a decoder learn that v has a type from a position on.
func define(t *testing.T, d *Decoder, pos int, snapshot, column string) {
	t.Helper()
	value := fmt.Sprintf(`{"source":{"connector":"mysql","file":"b.000001","pos":%d,"snapshot":%q},"ddl":null,`+
		`"tableChanges":[{"id":"\"d\".\"t\",\"d\".\"old\"","table":{"columns":[{"name":"V",%s}]}}]}`, pos, snapshot, column)
	c, err := d.DecodeSchemaChange(context.Background(), &Record{Value: []byte(value)})
	if err != nil || c == nil || len(c.Definitions) != 1 {
		t.Fatalf("got %+v, %v", c, err)
	}
	d.Define(c.Definitions...)
}

func rowAt(pos int, op, value string) string {
	return strings.NewReplacer(`"db"`, fmt.Sprintf(`"file":"b.000001","pos":%d,"db"`, pos), `"op":"c"`, `"op":"`+op+`"`).Replace(insertOf("mysql", value))
}

func TestAValueIsReadByTheDefinitionOfItsMoment(t *testing.T) {
	d := NewDecoder(Options{Target: fakeTarget{"id": "int/int4", "v": "numeric(8,2)/numeric"}})
	define(t, d, 100, "true", `"jdbcType":3,"length":8,"scale":4`)
	define(t, d, 200, "false", `"jdbcType":2,"length":8,"scale":1`)
	for _, c := range []struct {
		pos      int
		op, want string
	}{{100, "r", "1.2345"}, {300, "c", "1234.5"}, {150, "c", "1.2345"}, {200, "r", "1.2345"}, {200, "c", "1234.5"}, {50, "c", "1.2345"}} {
		expect(t, fmt.Sprint(c), decodeV(d, rowAt(c.pos, c.op, `"MDk="`)), c.want)
	}
}

func TestValuesThatContradictTheirType(t *testing.T) {
	for _, c := range []struct{ column, stored, value, want string }{
		{`"jdbcType":93,"length":3`, "timestamp(6)/timestamp", "1700000000000000", "error: name the unit"},
		{`"jdbcType":93,"length":6`, "timestamp(3)/timestamp", "1700000000000", "error: name the unit"},
		{`"jdbcType":-5,"typeName":"BIGINT UNSIGNED"`, "numeric(22,2)/numeric", `"MDk="`, "12345"},
		{"", "date/date", "20240102", "error: no date"},
		{"", "interval/interval", "1700000000000000", "error: no TIME"},
	} {
		d := NewDecoder(Options{Target: fakeTarget{"id": "int/int4", "v": c.stored}})
		if c.column != "" {
			define(t, d, 100, "true", c.column)
		}
		expect(t, fmt.Sprint(c), decodeV(d, rowAt(200, "c", c.value)), c.want)
	}
}
