package jsonb

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"math"
	"strings"
	"testing"
)

// The helpers build encoded values: a type byte, then the data.

func number(n int16) string {
	return string(binary.LittleEndian.AppendUint16([]byte{typeInt16}, uint16(n)))
}

func double(f float64) string {
	return string(binary.LittleEndian.AppendUint64([]byte{typeDouble}, math.Float64bits(f)))
}

func counted(s string) string { return string(binary.AppendUvarint(nil, uint64(len(s)))) + s }

func text(s string) string { return "\x0c" + counted(s) }

func array(elements ...string) string { return object(nil, elements...) }

func object(keys []string, elements ...string) string {
	put := func(b []byte, n int) []byte { return binary.LittleEndian.AppendUint16(b, uint16(n)) }
	header := 4 + 4*len(keys) + 3*len(elements)
	var entries, body []byte
	for _, key := range keys {
		entries, body = put(put(entries, header+len(body)), len(key)), append(body, key...)
	}
	for _, e := range elements {
		if e[0] == typeInt16 {
			entries = append(entries, e...)
			continue
		}
		entries, body = put(append(entries, e[0]), header+len(body)), append(body, e[1:]...)
	}
	kind := []byte{typeSmallArray}
	if keys != nil {
		kind[0] = typeSmallObject
	}
	return string(put(put(kind, len(elements)), header+len(body))) + string(entries) + string(body)
}

func diff(op byte, path, operand string) string {
	if op != opRemove {
		operand = counted(operand)
	}
	return string([]byte{op}) + counted(path) + operand
}

var sample = object([]string{"a", "b c"}, array(number(1), number(-2), text("x")), double(1))

var documents = map[string]string{
	"":                                     `null`,
	"\x04\x02":                             `false`,
	sample:                                 `{"a": [1, -2, "x"], "b c": 1.0}`,
	text("<\u2028\"\\\n\x1f\x7f"):          "\"<\u2028\\\"\\\\\\n\\u001f\x7f\"",
	array(double(1e15), double(-1.5e-16)):  `[1e15, -1.5e-16]`,
	double(1234567890123456.8):             `1234567890123456.8`,
	"\x0a\xff\xff\xff\xff\xff\xff\xff\xff": `18446744073709551615`,
	"\x0f\xf6\x03\x02\x02\x4d":             `-0.50`,
	"\x0f\x0f\x02\xca\xfe":                 `"base64:type15:yv4="`,
	"\x0f\x0b\x08\xff\xff\xff\xfe\xff\xff\xff\xff": `"-00:00:01.000001"`,
}

func TestAppend(t *testing.T) {
	for doc, want := range documents {
		if got, err := (Style{}).Append(nil, []byte(doc)); string(got) != want || err != nil {
			t.Errorf("%x: got %s, %v; want %s", doc, got, err, want)
		}
		for n := 1; n < len(doc); n++ {
			if _, err := (Style{}).Append(nil, []byte(doc[:n])); err == nil {
				t.Errorf("%x was accepted when cut to %d bytes", doc, n)
			}
		}
	}
}

var patches = map[string]string{
	diff(opReplace, `$."b c"`, text("y")) + diff(opRemove, "$.a[0]", ""):   `{"a": [-2, "x"], "b c": "y"}`,
	diff(opInsert, "$.zz", array()) + diff(opInsert, "$.zz[9]", number(7)): `{"a": [1, -2, "x"], "zz": [7], "b c": 1.0}`,
	diff(opReplace, "$.a[last-1]", "\x04\x00"):                             `{"a": [1, null, "x"], "b c": 1.0}`,
	diff(opInsert, `$."\"."`, number(0)) + diff(opRemove, "$.a", ""):       `{"\".": 0, "b c": 1.0}`,
	diff(opRemove, "$.a[3]", ""):                                           "",
	diff(opReplace, "$.c", number(0)):                                      "",
	diff(opInsert, "$.a", number(0)):                                       "",
	diff(opReplace, "$", number(0)):                                        "",
	diff(3, "$.a", number(0)):                                              "",
}

func TestAppendPatched(t *testing.T) {
	for diffs, want := range patches {
		got, err := Style{}.AppendPatched(nil, []byte(sample), []byte(diffs))
		if string(got) != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %s, %v; want %s", diffs, got, err, want)
		}
	}
}

func TestNestingIsLimited(t *testing.T) {
	doc := array()
	for range MaxDepth - 1 {
		doc = array(doc)
	}
	if _, err := (Style{}).Append(nil, []byte(doc)); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	if _, err := (Style{}).Append(nil, []byte(array(doc))); !errors.Is(err, errTooDeep) {
		t.Errorf("past the limit: %v", err)
	}
}

func TestOverlappingOffsetsAreRefused(t *testing.T) {
	doc := text(strings.Repeat("x", 100))
	for range 60 { // each level would double the output
		wrapped := []byte(array(doc, number(0)))
		copy(wrapped[8:11], wrapped[5:8])
		doc = string(wrapped)
	}
	if out, err := (Style{}).Append(nil, []byte(doc)); !errors.Is(err, errDamaged) || len(out) > len(doc) {
		t.Errorf("got %d bytes and %v", len(out), err)
	}
}

func TestMend(t *testing.T) {
	if got := Mend([]byte("[\"a\nb\x1f\"]")); string(got) != `["a\nb\u001f"]` {
		t.Errorf("got %q", got)
	}
}

func FuzzJSON(f *testing.F) {
	for doc := range documents {
		f.Add([]byte(doc), []byte{})
	}
	for diffs := range patches {
		f.Add([]byte(sample), []byte(diffs))
	}
	f.Fuzz(func(t *testing.T, doc, diffs []byte) {
		out, err := Style{}.AppendPatched(nil, doc, diffs)
		if len(out) > 32*(len(doc)+len(diffs)+1) {
			t.Fatalf("%d bytes of output", len(out))
		}
		if err == nil && !json.Valid(out) {
			t.Fatalf("not JSON: %q", out)
		}
		if len(diffs) == 0 {
			if plain, _ := (Style{}).Append(nil, doc); string(plain) != string(out) {
				t.Fatalf("%q without diffs, but %q with none", plain, out)
			}
		}
	})
}
