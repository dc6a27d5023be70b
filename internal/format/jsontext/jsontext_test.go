package jsontext

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestEscapesAtEveryPosition(t *testing.T) {
	for raw, escaped := range map[string]string{
		`"`: `\"`, `\`: `\\`, "\n": `\n`, "\x00": `\u0000`, "\x1f": `\u001F`, "😀": `\uD83D\uDE00`, "é/<\x7f€": "é/<\x7f€",
	} {
		for i := range 20 * 20 {
			left, right := strings.Repeat("a", i/20), strings.Repeat("b", i%20)
			if got, want := string(AppendString(nil, left+raw+right)), `"`+left+escaped+right+`"`; got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	}
}

func TestAgreesWithTheStandardLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, f := rapid.String().Draw(t, "text"), rapid.Float64().Draw(t, "f")
		var textBack string
		if err := json.Unmarshal(AppendString(nil, text), &textBack); err != nil || textBack != text {
			t.Fatalf("read back %q, %v", textBack, err)
		}
		var floatBack float64
		if err := json.Unmarshal(AppendFloat(nil, f, 64), &floatBack); err != nil || floatBack != f {
			t.Fatalf("read back %v, %v", floatBack, err)
		}
	})
}

func TestJavaNotation(t *testing.T) {
	for want, f := range map[string]float64{
		"0.0": 0, "-0.0": math.Copysign(0, -1), "1.0": 1, "0.001": 0.001, "1.0E-4": 1e-4, "9999999.0": 9999999,
		"1.0E7": 1e7, "-1.25E100": -1.25e100, `"NaN"`: math.NaN(), `"-Infinity"`: math.Inf(-1),
	} {
		if got := string(AppendFloat([]byte("0.5,"), f, 64)); got != "0.5,"+want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
