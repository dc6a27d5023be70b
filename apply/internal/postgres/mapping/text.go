package mapping

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
)

// AppendText appends a converted value that is not NULL, as text that the target's type reads.
func (c *Codec) AppendText(dst []byte, v events.Value) []byte {
	switch from, kind := c.Source.Type, c.Target.Type.Kind; {
	case c.recoded != nil:
		return c.recoded.appendText(dst, v)
	case kind == sqltype.Bytea && from.IsBinary():
		return hex.AppendEncode(append(dst, `\x`...), v.Bytes())
	case kind == sqltype.Bytea && c.calendar != nil:
		return hex.AppendEncode(append(dst, `\x`...), c.calendar.appendText(nil, v))
	case kind == sqltype.Bytea:
		return hex.AppendEncode(append(dst, `\x`...), c.Source.AppendText(nil, v))
	case c.calendar != nil:
		return c.calendar.appendText(dst, v)
	case c.decodes && !c.isRawUUID(v):
		return append(dst, v.Bytes()...)
	case kind == sqltype.Bool && (from.IsInteger() || from == events.Bit):
		return strconv.AppendUint(dst, min(v.Uint(), 1), 10)
	case kind.IsBits() && from == events.Bit:
		width := max(c.Source.Length, 1)
		if size := c.Target.Type.Size(); kind == sqltype.Bit && size != sqltype.Unlimited {
			width = size // a cast to a wider type would pad on the right
		}
		return fmt.Appendf(dst, "%0*b", width, v.Uint())
	case kind == sqltype.Int8 && from == events.Time:
		return strconv.AppendInt(dst, v.Int(), 10)
	case kind == sqltype.Float8 && from == events.Float:
		return strconv.AppendFloat(dst, v.Float(), 'g', -1, 64)
	case kind.IsSpatial() && from == events.Geometry && len(v.Bytes()) > 4:
		dst = fmt.Appendf(dst, "SRID=%d;", binary.LittleEndian.Uint32(v.Bytes()))
		return hex.AppendEncode(dst, v.Bytes()[4:])
	case kind == sqltype.Vector && from == events.Vector:
		return appendFloats(dst, v.Bytes(), "[]")
	case c.Target.Type.IsArrayOf(sqltype.Float4) && from == events.Vector:
		return appendFloats(dst, v.Bytes(), "{}")
	}
	return c.Source.AppendText(dst, v)
}

func appendFloats(dst, data []byte, brackets string) []byte {
	dst = append(dst, brackets[0])
	for i := 0; i+4 <= len(data); i += 4 {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = strconv.AppendFloat(dst, float64(math.Float32frombits(binary.LittleEndian.Uint32(data[i:]))), 'g', -1, 32)
	}
	return append(dst, brackets[1])
}

// ParseText reads a value as the target prints it. It fails for the types whose text differs from MySQL's in more than trimming.
func (c *Codec) ParseText(text []byte) (events.Value, error) {
	switch from, kind := c.Source.Type, c.Target.Type.Kind; {
	case c.recoded != nil:
		return c.recoded.parseText(text)
	case text == nil:
		return events.Value{}, nil
	case c.keeps != nil && c.rules.Rounding == "allow", c.calendar != nil && c.calendar.shiftsAll(),
		c.decodes && kind != sqltype.Text && kind != sqltype.VarChar && (kind != sqltype.UUID || c.Source.Length != uuidBytes):
		return events.Value{}, fmt.Errorf("column %q: %s does not print as %s", c.Source.Name, kind, from)
	case c.decodes && kind != sqltype.UUID:
		return events.BytesValue(bytes.Clone(text)), nil
	case isDate(from) && IsMinusInfinity(text):
		return events.UintValue(0), nil
	case from.IsBinary():
		text = bytes.ReplaceAll(bytes.TrimPrefix(text, []byte(`\x`)), []byte("-"), nil) // bytea, hex or uuid
	case kind == sqltype.TimestampTZ:
		text = bytes.TrimSuffix(text, []byte("+00"))
	case kind == sqltype.Bool && (from.IsInteger() || from == events.Bit):
		return c.Source.Parse(map[string]string{"f": "0", "t": "1"}[string(text)])
	case kind.IsBits():
		n, err := strconv.ParseUint(string(text), 2, 64)
		return events.UintValue(n), err
	case kind == sqltype.Bytea:
		return events.Value{}, fmt.Errorf("column %q: bytea does not print as %s", c.Source.Name, from)
	}
	return c.Source.Parse(string(text))
}
