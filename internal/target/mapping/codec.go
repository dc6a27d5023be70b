package mapping

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/civil"
	"github.com/replicant-cdc/replicant/internal/target/catalog"
)

// Codec writes the values of one MySQL column into one column of the target.
type Codec struct {
	Source *events.Column
	Target catalog.Column
	// OID and ArrayOID are the type of what Append writes.
	OID, ArrayOID uint32
	// Native means that this is the column's own type. Otherwise it is text, to be cast.
	Native bool
	// Append appends a converted value that is not NULL, in the protocol's binary format.
	Append func(dst []byte, v events.Value) []byte

	table events.TableName
	inKey bool
	rules *Rules
	limit int
	check check
}

// Codec returns the codec from column i to a column as it is in the target.
func (m *Mapper) Codec(t *events.Table, i int, to catalog.Column) *Codec {
	c := &Codec{
		Source: &t.Columns[i], Target: to,
		table: t.TableName, inKey: slices.Contains(t.Key, i), rules: &m.Rules, limit: m.Dialect.MaxValue,
	}
	c.check = c.neededCheck()
	c.OID, c.ArrayOID, c.Append, c.Native = pgtype.TextOID, pgtype.TextArrayOID, c.AppendText, c.IsText()
	if c.Native && (c.Source.Type.IsText() || c.Source.Type == events.Enum || c.Source.Type == events.Set) {
		c.Append = appendBytes
	}
	if encode := binaryForm(c.Source, to); encode != nil {
		oids := typeOIDs[to.Base]
		c.OID, c.ArrayOID, c.Append, c.Native = oids[0], oids[1], encode, true
	}
	return c
}

// IsText reports whether the target's column holds plain text.
func (c *Codec) IsText() bool {
	return c.Target.Base == "text" || c.Target.Base == "varchar" || c.Target.Base == "bpchar"
}

// Cast returns expr as the type of the target's column. The length of text and bits is
// left to the assignment, which refuses what is too long where a cast would cut it.
func (c *Codec) Cast(expr string) string {
	switch {
	case c.Target.Base == "bpchar":
		return expr + "::bpchar"
	case c.IsText():
		return expr + "::text"
	case c.Target.Base == "varbit", c.Target.Base == "bit" && !c.Native:
		return expr + "::varbit"
	}
	return expr + "::" + c.Target.Type
}

var typeOIDs = map[string][2]uint32{
	"int2": {pgtype.Int2OID, pgtype.Int2ArrayOID}, "int4": {pgtype.Int4OID, pgtype.Int4ArrayOID},
	"int8": {pgtype.Int8OID, pgtype.Int8ArrayOID}, "numeric": {pgtype.NumericOID, pgtype.NumericArrayOID},
	"float4": {pgtype.Float4OID, pgtype.Float4ArrayOID}, "float8": {pgtype.Float8OID, pgtype.Float8ArrayOID},
	"date": {pgtype.DateOID, pgtype.DateArrayOID}, "interval": {pgtype.IntervalOID, pgtype.IntervalArrayOID},
	"timestamp":   {pgtype.TimestampOID, pgtype.TimestampArrayOID},
	"timestamptz": {pgtype.TimestamptzOID, pgtype.TimestamptzArrayOID},
	"bytea":       {pgtype.ByteaOID, pgtype.ByteaArrayOID}, "jsonb": {pgtype.JSONBOID, pgtype.JSONBArrayOID},
	"bit": {pgtype.BitOID, pgtype.BitArrayOID},
}

const (
	microsUntil2000 = 946_684_800_000_000
	microsPerDay    = 86_400_000_000
)

// binaryForm returns the encoder for a pair of types where every value fits, else nil. The
// driver's own encoders would box each value and take decimals through big.Int.
func binaryForm(from *events.Column, to catalog.Column) func([]byte, events.Value) []byte {
	order, lossless := binary.BigEndian, losslessType(from)
	switch base := to.Base; {
	case base == "int2" && lossless == "int2":
		return func(dst []byte, v events.Value) []byte { return order.AppendUint16(dst, uint16(v.Uint())) }
	case base == "int4" && (lossless == "int2" || lossless == "int4"):
		return func(dst []byte, v events.Value) []byte { return order.AppendUint32(dst, uint32(v.Uint())) }
	case base == "int8" && (lossless == "int2" || lossless == "int4" || lossless == "int8"):
		return func(dst []byte, v events.Value) []byte { return order.AppendUint64(dst, v.Uint()) }
	case base == "numeric" && from.Type == events.Decimal:
		return func(dst []byte, v events.Value) []byte { return appendNumeric(dst, v.Bytes()) }
	case base == "numeric" && from.Type.IsInteger():
		return func(dst []byte, v events.Value) []byte {
			// The digits pass through the spare end of dst, which costs no allocation.
			start := len(dst)
			dst = from.AppendText(dst, v)
			end := len(dst)
			dst = appendNumeric(dst, dst[start:end])
			return append(dst[:start], dst[end:]...)
		}
	case base == "float4" && from.Type == events.Float:
		return func(dst []byte, v events.Value) []byte {
			return order.AppendUint32(dst, math.Float32bits(float32(v.Float())))
		}
	case base == "float8" && (from.Type == events.Float || from.Type == events.Double):
		return func(dst []byte, v events.Value) []byte { return order.AppendUint64(dst, v.Uint()) }
	case base == "date" && from.Type == events.Date:
		return func(dst []byte, v events.Value) []byte {
			return order.AppendUint32(dst, uint32((civil.Packed(v.Uint()).UnixMicro()-microsUntil2000)/microsPerDay))
		}
	case (base == "timestamp" || base == "timestamptz") && isDate(from.Type):
		return func(dst []byte, v events.Value) []byte {
			return order.AppendUint64(dst, uint64(civil.Packed(v.Uint()).UnixMicro()-microsUntil2000))
		}
	case base == "interval" && from.Type == events.Time:
		return func(dst []byte, v events.Value) []byte {
			return order.AppendUint64(order.AppendUint64(dst, v.Uint()), 0) // no days, no months
		}
	case base == "bytea" && (from.Type.IsBinary() || from.Type.IsText()):
		return appendBytes
	case base == "jsonb" && from.Type == events.JSON:
		return func(dst []byte, v events.Value) []byte { return append(append(dst, 1), v.Bytes()...) }
	case base == "bit" && to.Type == lossless:
		bits := max(from.Length, 1)
		return func(dst []byte, v events.Value) []byte {
			dst = order.AppendUint64(order.AppendUint32(dst, uint32(bits)), v.Uint()<<(64-bits))
			return dst[:len(dst)-8+(bits+7)/8]
		}
	}
	return nil
}

func appendBytes(dst []byte, v events.Value) []byte { return append(dst, v.Bytes()...) }

// appendNumeric appends a plain decimal number as groups of four digits.
func appendNumeric(dst, text []byte) []byte {
	var sign uint16
	if text[0] == '-' {
		sign, text = 0x4000, text[1:]
	}
	whole, fraction := text, text[:0]
	if point := bytes.IndexByte(text, '.'); point >= 0 {
		whole, fraction = text[:point], text[point+1:]
	}
	before, after := (len(whole)+3)/4, (len(fraction)+3)/4
	for _, field := range [...]uint16{uint16(before + after), uint16(before - 1), sign, uint16(len(fraction))} {
		dst = binary.BigEndian.AppendUint16(dst, field)
	}
	group := func(digits []byte, from int) (n uint16) {
		for i := from; i < from+4; i++ {
			n *= 10
			if i >= 0 && i < len(digits) {
				n += uint16(digits[i] - '0')
			}
		}
		return n
	}
	for from := len(whole) - 4*before; from < len(whole); from += 4 {
		dst = binary.BigEndian.AppendUint16(dst, group(whole, from))
	}
	for from := 0; from < len(fraction); from += 4 {
		dst = binary.BigEndian.AppendUint16(dst, group(fraction, from))
	}
	return dst
}

// AppendText appends a converted value that is not NULL, as text that the target's type reads.
func (c *Codec) AppendText(dst []byte, v events.Value) []byte {
	switch from, base := c.Source.Type, c.Target.Base; {
	case base == "bytea" && from.IsBinary():
		return hex.AppendEncode(append(dst, `\x`...), v.Bytes())
	case base == "bytea":
		return hex.AppendEncode(append(dst, `\x`...), c.Source.AppendText(nil, v))
	case base == "bool" && (from.IsInteger() || from == events.Bit):
		return strconv.AppendUint(dst, v.Uint(), 10) // the server refuses all but 0 and 1
	case (base == "bit" || base == "varbit") && from == events.Bit:
		width := max(c.Source.Length, 1)
		_, _ = fmt.Sscanf(c.Target.Type, "bit(%d)", &width) // a cast to a wider type would pad on the right
		return fmt.Appendf(dst, "%0*b", width, v.Uint())
	case base == "int8" && from == events.Time:
		return strconv.AppendInt(dst, v.Int(), 10)
	case base == "float8" && from == events.Float:
		return strconv.AppendFloat(dst, v.Float(), 'g', -1, 64)
	case (base == "geometry" || base == "geography") && from == events.Geometry && len(v.Bytes()) > 4:
		dst = fmt.Appendf(dst, "SRID=%d;", binary.LittleEndian.Uint32(v.Bytes()))
		return hex.AppendEncode(dst, v.Bytes()[4:])
	case base == "vector" && from == events.Vector:
		return appendFloats(dst, v.Bytes(), "[]")
	case base == "_float4" && from == events.Vector:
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
	switch from, base := c.Source.Type, c.Target.Base; {
	case text == nil:
		return events.Value{}, nil
	case from.IsBinary():
		text = bytes.ReplaceAll(bytes.TrimPrefix(text, []byte(`\x`)), []byte("-"), nil) // bytea, hex or uuid
	case base == "timestamptz":
		text = bytes.TrimSuffix(text, []byte("+00"))
	case base == "bit", base == "varbit":
		n, err := strconv.ParseUint(string(text), 2, 64)
		return events.UintValue(n), err
	case base == "bytea":
		return events.Value{}, fmt.Errorf("column %q: bytea does not print as %s", c.Source.Name, from)
	}
	return c.Source.Parse(string(text))
}
