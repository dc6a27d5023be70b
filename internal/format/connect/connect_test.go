package connect

import (
	"math"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/events"
)

var money = Bytes.Schema().Logical(DecimalName, Parameter{"scale", "2"}, Parameter{"connect.decimal.precision", "5"})

func TestSchemasSurviveJSON(t *testing.T) {
	s := StructOf("a.B", 2,
		money.WithDefault(events.BytesValue([]byte{0xCF, 0xC7})).As("price"),
		(&Schema{Type: Int64, Unsigned: true, Default: events.UintValue(math.MaxUint64)}).As("huge"),
		Int8.Schema().WithDefault(events.IntValue(-1)).As("small"),
		Boolean.Schema().WithDefault(Bool(true).Value).OrNull().As("flag"),
		Float.Schema().WithDefault(events.FloatValue(1.5)).As("f"),
		String.Schema().WithDefault(Text("").Value).WithDoc("é").As(""),
		ArrayOf(&Schema{Type: Map, Keys: String.Schema(), Values: Double.Schema()}).As("list"),
		StructOf("", 0).As("empty"))
	for _, j := range []JSON{{}, {NumericDecimals: true}} {
		text := j.AppendSchema(nil, s)
		parsed, err := ParseSchema(text)
		if err != nil {
			t.Fatal(err)
		}
		if got, want := string(JSON{}.AppendSchema(nil, parsed)), string(JSON{}.AppendSchema(nil, s)); got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
}

func TestBadSchemasAreRefused(t *testing.T) {
	for _, text := range []string{
		`null`, `{"type":"long"}`, `{"type":"array"}`, `{"type":"struct","fields":[null]}`, `{"type":"int32","default":"x"}`,
		`{"type":"string","parameters":[]}`,
		`{"type":"bytes","name":"` + DecimalName + `","parameters":{"scale":"2"},"default":1e999999999}`,
	} {
		if _, err := ParseSchema([]byte(text)); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}

func TestDecimalsAreSpelledAsInJava(t *testing.T) {
	for _, c := range []struct {
		unscaled string
		scale    int
		want     string
	}{{"\x30\x39", 2, "123.45"}, {"\xFF", 2, "-0.01"}, {"\x01", 6, "0.000001"}, {"\x0C", 8, "1.2E-7"}, {"\x00", 10, "0E-10"}, {"\x05", 0, "5"}} {
		if got := string(AppendDecimal(nil, []byte(c.unscaled), c.scale)); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestPlainText(t *testing.T) {
	a := new(Arena)
	s := StructOf("k", 0, String.Schema().OrNull().As("none"), money.As("price"), Int32.Schema().Logical(DateName).As("day"),
		ArrayOf(Float.Schema().OrNull()).As("list"))
	d := a.Of(Datum{}, Text("\x30\x39"), Int(19787), a.Of(Datum{Value: events.FloatValue(1)}, Datum{}))
	codec, _ := Plain{}.Bind(t.Context(), Use{Schema: s})
	got, err := Append(nil, codec.Root, s, d, false)
	if want := "Struct{price=123.45,day=Tue Mar 05 00:00:00 UTC 2024,list=[1.0, null]}"; err != nil || string(got) != want {
		t.Errorf("got %s and %v, want %s", got, err, want)
	}
	if got, want := string(a.Header("h", s, d).Value), `{"none":null,"price":123.45,"day":2024-03-05,"list":[1.0,null]}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if _, err := (Raw{}).Bind(t.Context(), Use{Topic: "t", Schema: s}); err == nil || !strings.Contains(err.Error(), `"bytes"`) {
		t.Errorf("got %v", err)
	}
}
