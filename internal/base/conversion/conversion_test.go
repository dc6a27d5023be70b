package conversion

import (
	"strings"
	"testing"
)

func TestAWrongConversionIsRefusedWithTheRightForm(t *testing.T) {
	for text, want := range map[string]string{
		"":                  `use "utf8"`,
		"utf8:x":            `use "utf8"`,
		"%Y%m%d":            `put "utc:" before`,
		"%Y-%m-%d %H:%i":    `put "utc:" before`,
		"utc":               "needs %Y, %m and %d",
		"utc:YYYYMMDD":      "needs %Y, %m and %d",
		"utc:%Y%m%d%H%M":    "%i for minutes",
		"utc:%Y%m%d%H%m":    "minutes %i",
		"local:%Y-%m-%d %":  `"%" is not known`,
		"local:%Y-%m-%d %é": "is not known",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzFormatReadsWhatItWrites(f *testing.F) {
	f.Add("%Y%m%d%H%i%s", "20240229235959")
	f.Add("1%%T %d.%m.%Y %T.%f", "1%T 31.12.0001 00:00:00.5")
	f.Fuzz(func(t *testing.T, layout, text string) {
		format, err := parseFormat(layout)
		if err != nil {
			return
		}
		if at, ok := format.Read([]byte(text)); ok {
			written := format.Append(nil, at)
			if again, ok := format.Read(written); !ok || again != at || len(written) != format.Width() {
				t.Errorf("%q under %q is written as %q", text, layout, written)
			}
		}
	})
}
