package mapping

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/civil"
	"github.com/replicant-cdc/replicant/internal/units"
)

// Conversion names the setting that changed a value. It is empty if none did.
type Conversion string

// The conversions.
const (
	ZeroDate  Conversion = "zero_dates"
	NUL       Conversion = "nul"
	Oversized Conversion = "oversized"
)

// check says what can be wrong with a column's values.
type check uint8

const (
	checkNothing check = iota
	checkDate
	checkSize
	checkText
	checkJSON
)

func (c *Codec) neededCheck() check {
	switch from, base := c.Source.Type, c.Target.Base; {
	case isDate(from) && !c.IsText():
		return checkDate
	case from == events.JSON && base == "jsonb":
		return checkJSON
	case from.IsBinary(), from == events.JSON, from.IsText() && base == "bytea":
		return checkSize
	case from.IsText(), from == events.Enum, from == events.Set:
		return checkText
	}
	return checkNothing
}

// Passes reports whether Convert would return v as it is. It is quick, and may say no where Convert then finds nothing.
func (c *Codec) Passes(v events.Value) bool {
	switch c.check {
	case checkNothing:
		return true
	case checkDate:
		year, month, day := civil.Packed(v.Uint()).Date()
		return v.IsNull() || year > 0 && civil.Exists(year, month, day)
	case checkText:
		return len(v.Bytes()) <= c.limit && bytes.IndexByte(v.Bytes(), 0) < 0
	default:
		return false
	}
}

// Convert returns v as the target can hold it, and the setting that changed it.
// Its error names the column and the way forward, never the value.
func (c *Codec) Convert(v events.Value) (events.Value, Conversion, error) {
	if c.check == checkNothing || v.IsNull() || v.IsAbsent() {
		return v, "", nil
	}
	if c.check == checkDate {
		if at := v.Civil(); at.Year > 0 && at.Exists() {
			return v, "", nil
		}
		return c.toNull(ZeroDate, c.rules.ZeroDates != "stop", "a zero or invalid date",
			`make the column text in the target (target.types), which keeps such dates`)
	}
	data := v.Bytes()
	if len(data) > c.limit {
		return c.toNull(Oversized, c.rules.Oversized == "null",
			"a value larger than the target's limit of "+units.Size(c.limit).String(), "leave the table out")
	}
	var replacement []byte
	if c.rules.NUL == "replace" {
		replacement = []byte("\uFFFD")
	}
	switch {
	case c.check == checkText && bytes.IndexByte(data, 0) >= 0:
		data = bytes.ReplaceAll(data, []byte{0}, replacement)
	case c.check == checkJSON && bytes.Contains(data, escapedNUL):
		if data = replaceEscapedNUL(data, replacement); len(data) == len(v.Bytes()) {
			return v, "", nil
		}
	default:
		return v, "", nil
	}
	if c.rules.NUL == "" || c.rules.NUL == "stop" {
		return v, "", c.refuse("a NUL character", `set target.nul to "strip" or "replace", or make the column bytea in the target (text for JSON)`)
	}
	if c.rules.NUL == "strip" && c.inKey {
		return v, "", c.refuse("a NUL character", `stripping it could make two keys one, so set target.nul to "replace"`)
	}
	return events.BytesValue(data), NUL, nil
}

func (c *Codec) toNull(setting Conversion, allowed bool, what, otherwise string) (events.Value, Conversion, error) {
	switch {
	case c.inKey:
		return events.Value{}, "", c.refuse(what, "a key cannot be NULL instead, so "+otherwise)
	case !allowed:
		return events.Value{}, "", c.refuse(what, fmt.Sprintf(`set target.%s to "null", or %s`, setting, otherwise))
	case c.Target.NotNull:
		return events.Value{}, "", c.refuse(what, "drop the column's NOT NULL in the target, or "+otherwise)
	}
	return events.Value{}, setting, nil
}

func (c *Codec) refuse(what, fix string) error {
	return fmt.Errorf("column %q of %s holds %s, which the target cannot store: %s", c.Source.Name, c.table, what, fix)
}

var escapedNUL = []byte(`\u0000`)

// replaceEscapedNUL steps over escapes in pairs, since `\\u0000` is a backslash and five characters.
func replaceEscapedNUL(text, replacement []byte) []byte {
	out := make([]byte, 0, len(text))
	for len(text) > 0 {
		step := 1
		if bytes.HasPrefix(text, escapedNUL) {
			out, text = append(out, replacement...), text[len(escapedNUL):]
			continue
		}
		if text[0] == '\\' {
			step = min(2, len(text))
		}
		out, text = append(out, text[:step]...), text[step:]
	}
	return out
}

// Rounds reports whether the target's type drops digits or the time of day from some values, which it does without an error.
func (c *Codec) Rounds() bool {
	from, digits := c.Source, 0
	_, modifiers, limited := strings.Cut(c.Target.Type, "(")
	switch c.Target.Base {
	case "float4":
		return from.Type == events.Double || from.Type == events.Decimal || from.Type.IsInteger() && from.Type > events.MediumInt
	case "float8":
		return from.Type == events.Decimal || from.Type == events.BigInt
	case "date":
		return from.Type == events.DateTime || from.Type == events.Timestamp
	case "numeric":
		_, _ = fmt.Sscanf(modifiers, "%d,%d", new(int), &digits) // without a scale it is 0
		return limited && (from.Type == events.Float || from.Type == events.Double || digits < from.Scale)
	case "timestamp", "timestamptz", "time", "interval":
		_, _ = fmt.Sscanf(modifiers, "%d", &digits) // it is there if limited
		return limited && digits < from.Scale
	}
	return false
}
