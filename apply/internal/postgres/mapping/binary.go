package mapping

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
)

// typeOIDs has the OID of each type that has a binary form here, and that of its array.
var typeOIDs = map[sqltype.Kind][2]uint32{
	sqltype.Bool:        {pgtype.BoolOID, pgtype.BoolArrayOID},
	sqltype.Time:        {pgtype.TimeOID, pgtype.TimeArrayOID},
	sqltype.Int2:        {pgtype.Int2OID, pgtype.Int2ArrayOID},
	sqltype.Int4:        {pgtype.Int4OID, pgtype.Int4ArrayOID},
	sqltype.Int8:        {pgtype.Int8OID, pgtype.Int8ArrayOID},
	sqltype.Numeric:     {pgtype.NumericOID, pgtype.NumericArrayOID},
	sqltype.Float4:      {pgtype.Float4OID, pgtype.Float4ArrayOID},
	sqltype.Float8:      {pgtype.Float8OID, pgtype.Float8ArrayOID},
	sqltype.Date:        {pgtype.DateOID, pgtype.DateArrayOID},
	sqltype.Interval:    {pgtype.IntervalOID, pgtype.IntervalArrayOID},
	sqltype.Timestamp:   {pgtype.TimestampOID, pgtype.TimestampArrayOID},
	sqltype.TimestampTZ: {pgtype.TimestamptzOID, pgtype.TimestamptzArrayOID},
	sqltype.Bytea:       {pgtype.ByteaOID, pgtype.ByteaArrayOID},
	sqltype.JSONB:       {pgtype.JSONBOID, pgtype.JSONBArrayOID},
	sqltype.Bit:         {pgtype.BitOID, pgtype.BitArrayOID},
}

// binaryForm returns the encoder for a pair of types where every converted value fits, else nil. The
// driver's own encoders would box each value and take decimals through big.Int.
func binaryForm(from *events.Column, to sqltype.Type) func([]byte, events.Value) []byte {
	order, lossless := binary.BigEndian, losslessType(from)
	switch kind := to.Kind; {
	case kind == sqltype.Int2 && lossless.Kind == sqltype.Int2:
		return func(dst []byte, v events.Value) []byte { return order.AppendUint16(dst, uint16(v.Uint())) }
	case kind == sqltype.Int4 && lossless.Kind.In(sqltype.Int2, sqltype.Int4):
		return func(dst []byte, v events.Value) []byte { return order.AppendUint32(dst, uint32(v.Uint())) }
	case kind == sqltype.Bool && (from.Type.IsInteger() || from.Type == events.Bit):
		return func(dst []byte, v events.Value) []byte { return append(dst, byte(min(v.Uint(), 1))) }
	case kind == sqltype.Int8 && (from.Type == events.BigInt || lossless.Kind.IsInteger()), kind == sqltype.Time && from.Type == events.Time:
		return func(dst []byte, v events.Value) []byte { return order.AppendUint64(dst, v.Uint()) }
	case kind == sqltype.Numeric && from.Type == events.Decimal:
		return func(dst []byte, v events.Value) []byte { return appendNumeric(dst, v.Bytes()) }
	case kind == sqltype.Numeric && from.Type.IsInteger():
		return func(dst []byte, v events.Value) []byte {
			// The digits pass through the spare end of dst, which costs no allocation.
			start := len(dst)
			dst = from.AppendText(dst, v)
			end := len(dst)
			dst = appendNumeric(dst, dst[start:end])
			return append(dst[:start], dst[end:]...)
		}
	case kind == sqltype.Float4 && from.Type == events.Float:
		return func(dst []byte, v events.Value) []byte {
			return order.AppendUint32(dst, math.Float32bits(float32(v.Float())))
		}
	case kind == sqltype.Float8 && isFloat(from.Type):
		return func(dst []byte, v events.Value) []byte { return order.AppendUint64(dst, v.Uint()) }
	case kind == sqltype.Interval && from.Type == events.Time:
		return func(dst []byte, v events.Value) []byte {
			return order.AppendUint64(order.AppendUint64(dst, v.Uint()), 0) // no days, no months
		}
	case kind == sqltype.Bytea && (from.Type.IsBinary() || from.Type.IsText()):
		return appendBytes
	case kind == sqltype.JSONB && from.Type == events.JSON:
		return func(dst []byte, v events.Value) []byte { return append(append(dst, 1), v.Bytes()...) }
	case kind == sqltype.Bit && to == lossless:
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
