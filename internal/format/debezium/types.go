package debezium

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/format/connect"
	"github.com/replicant-cdc/replicant/internal/format/transform"
)

var (
	booleanSchema = connect.Boolean.Schema()
	int16Schema   = connect.Int16.Schema()
	int32Schema   = connect.Int32.Schema()
	int64Schema   = connect.Int64.Schema()
	floatSchema   = connect.Float.Schema()
	doubleSchema  = connect.Double.Schema()
	stringSchema  = connect.String.Schema()
	bytesSchema   = connect.Bytes.Schema()

	unavailable = connect.Text(transform.Unavailable).Value
)

// converter turns MySQL's value, which is neither NULL, absent nor a zero date, into Connect's.
// One that makes text appends just that text to the arena.
type converter func(a *connect.Arena, v events.Value) events.Value

// mapping is how the values of a MySQL type are published.
type mapping struct {
	schema *connect.Schema
	// convert is nil where the two values are the same. expand takes its place for structs and arrays.
	convert converter
	expand  func(a *connect.Arena, v events.Value) connect.Datum
	// inspect, if set, finds the values that the schema cannot hold. They stop
	// the stream, unless the user chose a mapping that is known to be lossy.
	inspect func(v events.Value) error
	lossy   bool
	// unavailable stands for an absent value. It is NULL where a consumer would
	// take it for data, and then the field is left out.
	unavailable events.Value
	// epoch is NULL for types without days.
	epoch events.Value
}

func (m *mapping) converted(a *connect.Arena, v events.Value) events.Value {
	if m.convert == nil {
		return v
	}
	return m.convert(a, v)
}

// mapType is Debezium's type mapping.
func (t Types) mapType(c *events.Column) (mapping, error) {
	switch c.Type {
	case events.TinyInt, events.SmallInt, events.MediumInt, events.Int, events.BigInt:
		return t.mapInteger(c), nil
	case events.Decimal:
		return t.mapDecimal(c), nil
	case events.Float, events.Double:
		return t.mapFloat(c), nil
	case events.Bit:
		if c.Length <= 1 {
			return mapping{schema: booleanSchema}, nil
		}
		return mapping{convert: bitsConverter(c.Length),
			schema: bytesSchema.Logical("io.debezium.data.Bits").WithParameter("length", strconv.Itoa(c.Length))}, nil
	case events.Year:
		return mapping{schema: int32Schema.Logical("io.debezium.time.Year")}, nil
	case events.Date, events.Time, events.DateTime, events.Timestamp:
		return t.mapTemporal(c), nil
	case events.Char, events.VarChar, events.Text, events.UUID, events.Inet4, events.Inet6:
		return mapText(stringSchema), nil
	case events.Enum:
		return mapText(stringSchema.Logical("io.debezium.data.Enum", allowed(c.Labels))), nil
	case events.Set:
		return mapText(stringSchema.Logical("io.debezium.data.EnumSet", allowed(c.Labels))), nil
	case events.JSON:
		return mapText(stringSchema.Logical("io.debezium.data.Json")), nil
	case events.Binary, events.VarBinary, events.Blob:
		return t.mapBinary(), nil
	case events.Geometry:
		if c.Declared == "POINT" {
			return mapping{expand: expandPoint, schema: pointSchema}, nil
		}
		return mapping{expand: expandGeometry, schema: geometrySchema}, nil
	case events.Vector:
		return mapping{expand: expandVector, schema: connect.ArrayOf(floatSchema).Logical("io.debezium.data.FloatVector")}, nil
	default:
		return mapping{}, fmt.Errorf("column %q has type %s, which the Debezium formats lack", c.Name, c.Type)
	}
}

func (t Types) mapInteger(c *events.Column) mapping {
	switch {
	case t.Declared && (c.Declared == "BOOLEAN" || c.Declared == "BOOL"):
		return mapping{schema: booleanSchema}
	case c.Type == events.TinyInt, c.Type == events.SmallInt && !c.Unsigned:
		return mapping{schema: int16Schema}
	case c.Type == events.SmallInt, c.Type == events.MediumInt, c.Type == events.Int && !c.Unsigned:
		return mapping{schema: int32Schema}
	case c.Type == events.Int, !c.Unsigned:
		return mapping{schema: int64Schema}
	case t.BigintUnsigned == "precise":
		return mapping{convert: unsignedDecimal, schema: decimalSchema(20, 0)}
	default:
		return mapping{schema: &connect.Schema{Type: connect.Int64, Unsigned: true}}
	}
}

// booleanMapping is for the columns that the user has chosen to be booleans.
var (
	errNotBoolean  = errors.New("a number other than 0 and 1 becomes true")
	booleanMapping = mapping{schema: booleanSchema, lossy: true, inspect: func(v events.Value) error {
		if exceedsBoolean(v) {
			return errNotBoolean
		}
		return nil
	}}
)

func (t Types) mapFloat(c *events.Column) mapping {
	switch {
	case t.Declared && c.Declared == "FLOAT4":
	case t.Declared && c.Declared == "REAL", c.Type == events.Float && c.Length == 0:
		return mapping{schema: floatSchema}
	}
	return mapping{schema: doubleSchema}
}

func (t Types) mapDecimal(c *events.Column) mapping {
	switch t.Decimal {
	case "string":
		return mapping{schema: stringSchema}
	case "double":
		return mapping{convert: decimalAsDouble, schema: doubleSchema}
	default:
		return mapping{convert: unscaledDecimal, schema: decimalSchema(c.Length, c.Scale)}
	}
}

func decimalSchema(precision, scale int) *connect.Schema {
	return bytesSchema.Logical(connect.DecimalName).
		WithParameter("scale", strconv.Itoa(scale)).WithParameter("connect.decimal.precision", strconv.Itoa(precision))
}

var binaryEncodings = map[string]func(dst, data []byte) []byte{
	"base64": base64.StdEncoding.AppendEncode, "base64-url-safe": base64.URLEncoding.AppendEncode, "hex": hex.AppendEncode,
}

func (t Types) mapBinary() mapping {
	encode := binaryEncodings[t.Binary]
	if encode == nil {
		return mapping{unavailable: unavailable, schema: bytesSchema}
	}
	return mapping{
		convert:     func(a *connect.Arena, v events.Value) events.Value { return a.Keep(encode(a.Bytes, v.Bytes())) },
		unavailable: events.BytesValue(encode(nil, unavailable.Bytes())), schema: stringSchema,
	}
}

func mapText(s *connect.Schema) mapping { return mapping{unavailable: unavailable, schema: s} }

func allowed(labels []string) connect.Parameter {
	escaped := make([]string, len(labels))
	for i, label := range labels {
		escaped[i] = strings.ReplaceAll(label, ",", `\,`)
	}
	return connect.Parameter{Name: "allowed", Value: strings.Join(escaped, ",")}
}
