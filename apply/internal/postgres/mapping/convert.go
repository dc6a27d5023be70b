package mapping

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/civil"
	"github.com/replicant-cdc/replicant/settings"
)

// Conversion names the setting that changed a value. It is empty if none did.
type Conversion string

// The conversions.
const (
	ZeroDate    Conversion = "zero_dates"
	InvalidDate Conversion = "invalid_dates"
	NUL         Conversion = "nul"
	Oversized   Conversion = "oversized"
	Rounded     Conversion = "rounding"
)

// Replacement is what target.nul = "replace" writes for a NUL.
var Replacement = []byte("\uFFFD")

// check says what can be wrong with a column's values.
type check uint8

const (
	checkNothing check = iota
	checkDate
	checkSize
	checkText
	checkJSON
	checkRange
)

func (c *Codec) neededCheck() check {
	switch from, kind := c.Source.Type, c.Target.Type.Kind; {
	case c.calendar != nil:
		return checkDate
	case c.decodes:
		return checkText
	case from == events.BigInt && c.Source.Unsigned && kind == sqltype.Int8, from == events.Time && kind == sqltype.Time:
		return checkRange
	case from == events.JSON && kind == sqltype.JSONB:
		return checkJSON
	case from.IsBinary(), from == events.JSON, from.IsText() && kind == sqltype.Bytea:
		return checkSize
	case from.IsText(), from == events.Enum, from == events.Set:
		return checkText
	}
	return checkNothing
}

// Passes reports whether Convert would return v as it is. It is quick, and may say no where Convert then finds nothing.
func (c *Codec) Passes(v events.Value) bool {
	if c.alwaysConverts {
		return false
	}
	switch c.check {
	case checkNothing:
		return true
	case checkDate:
		return v.IsNull() || civil.Exists(civil.Packed(v.Uint()).Date())
	case checkText:
		return len(v.Bytes()) <= c.limit && bytes.IndexByte(v.Bytes(), 0) < 0
	case checkRange:
		return c.isInRange(v)
	default:
		return false
	}
}

// isInRange reports whether a BIGINT UNSIGNED fits an int8, or a TIME is a time of day.
func (c *Codec) isInRange(v events.Value) bool {
	return v.Int() >= 0 && (c.Source.Type != events.Time || v.Int() <= microsPerDay)
}

// MayBeRefused reports whether the target may fail to cast a value that Convert has passed.
func (c *Codec) MayBeRefused() bool {
	return !c.Native || c.Target.Type.Kind == sqltype.Numeric || c.Target.Type.Kind == sqltype.JSONB
}

// IsTooLong reports whether the target's column is text of a size that a converted value exceeds.
func (c *Codec) IsTooLong(v events.Value) bool {
	return c.IsText() && excess(bytes.TrimRight(c.AppendText(nil, v), " "), c.Target.Type.Size()) > 0
}

// Convert returns v as the target can hold it, and the setting that changed it.
// Its error names the column and the way forward, never the value.
func (c *Codec) Convert(v events.Value) (_ events.Value, by Conversion, err error) {
	switch {
	case v.IsNull(), v.IsAbsent():
		return v, "", nil
	case c.recoded != nil:
		return c.recoded.convert(v)
	case c.check == checkDate:
		v, by, err = c.convertDate(v)
	case c.check == checkRange:
		if !c.isInRange(v) {
			return v, "", fmt.Errorf("column %q of %s holds a value beyond the range of %s in the target: give the column a type that holds it, such as %s (%s)",
				c.Source.Name, c.table, c.Target.Type, c.widerType(), c.Retype())
		}
	case c.check != checkNothing:
		v, by, err = c.convertBytes(v)
	}
	if err != nil || v.IsNull() || c.keeps == nil || c.keeps(v) {
		return v, by, err
	}
	return c.round(v)
}

// round deals with a value that the target's type would change. The target does the changing.
func (c *Codec) round(v events.Value) (events.Value, Conversion, error) {
	if c.inKey || c.rules.Rounding != "allow" {
		otherwise := `or set target.rounding to "allow"`
		if c.inKey {
			otherwise = "since in a key that could make two rows one"
		}
		return v, "", fmt.Errorf("column %q of %s holds a value that %s in the target would change: %s, %s",
			c.Source.Name, c.table, c.Target.Type, c.adviseOnChanged(v), otherwise)
	}
	if c.Target.Type.Kind == sqltype.VarChar && c.calendar == nil {
		// A row without a key is found again by its values, as they are stored.
		v = events.BytesValue(v.Bytes()[:len(v.Bytes())-excess(v.Bytes(), c.Target.Type.Size())])
	}
	return v, Rounded, nil
}

func (c *Codec) convertBytes(v events.Value) (events.Value, Conversion, error) {
	data := v.Bytes()
	if len(data) > c.limit {
		return c.toNull(Oversized, c.rules.Oversized == "null",
			"a value larger than the target's limit of "+settings.Size(c.limit).String(), "leave the table out")
	}
	if from := c.Source.Type; c.decodes {
		if c.isRawUUID(v) {
			return v, "", nil
		}
		if from == events.Geometry || from == events.Vector || !utf8.Valid(data) {
			return v, "", c.refuse("bytes that are not UTF-8 text", c.adviseOnBytes())
		}
	}
	if err := c.checkEncoding(data); err != nil {
		return v, "", err
	}
	var replacement []byte
	if c.rules.NUL == "replace" {
		replacement = Replacement
	}
	switch {
	case c.check == checkText && bytes.IndexByte(data, 0) >= 0:
		data = bytes.ReplaceAll(data, []byte{0}, replacement)
	case c.check == checkJSON && bytes.Contains(data, escapedNUL):
		data = replaceEscapedNUL(data, replacement)
		if len(data) == len(v.Bytes()) {
			return v, "", nil
		}
	default:
		return v, "", nil
	}
	if c.rules.NUL == "" || c.rules.NUL == "stop" {
		return v, "", c.refuse("a NUL character", c.adviseOnNUL(v.Bytes()))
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
