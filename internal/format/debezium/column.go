package debezium

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/format/jsontext"
)

const unavailable = "__debezium_unavailable_value"

var (
	unavailableText  = jsontext.AppendString(nil, unavailable)
	unavailableBytes = jsontext.AppendBase64(nil, []byte(unavailable))
)

// appender appends a value that is neither NULL, absent nor a zero date.
type appender func(dst []byte, v events.Value) []byte

// column is a column compiled for encoding.
type column struct {
	member []byte // ,"name":
	append appender
	// unavailable stands for an absent value. It is nil where a consumer would
	// take it for data, and then the member is left out.
	unavailable []byte
	// zeroDate stands for a day that the calendar lacks. It is nil for types without days.
	zeroDate []byte
	schema   schema
}

func compileColumn(c *events.Column) (column, error) {
	compiled, err := mapType(c)
	if err != nil {
		return column{}, err
	}
	compiled.member = appendMember(nil, c.Name)
	compiled.schema.field = c.Name
	compiled.schema.optional = compiled.schema.optional || c.Nullable
	if compiled.schema.fallback, err = compiled.defaultOf(c); err != nil {
		return column{}, err
	}
	switch {
	case compiled.zeroDate == nil:
	case c.Nullable:
		compiled.zeroDate = []byte(null)
	case compiled.schema.fallback != nil:
		compiled.zeroDate = compiled.schema.fallback
	}
	return compiled, nil
}

// mapType is Debezium's default type mapping. It sets zeroDate to the type's epoch.
func mapType(c *events.Column) (column, error) {
	switch c.Type {
	case events.TinyInt, events.SmallInt, events.MediumInt, events.Int, events.BigInt:
		return integerColumn(c), nil
	case events.Decimal:
		return column{append: appendDecimal, schema: bytesSchema.logical("org.apache.kafka.connect.data.Decimal",
			parameter{"scale", strconv.Itoa(c.Scale)}, parameter{"connect.decimal.precision", strconv.Itoa(c.Length)})}, nil
	case events.Float, events.Double:
		if c.Type == events.Float && c.Length == 0 {
			return column{append: appendFloat, schema: floatSchema}, nil
		}
		return column{append: appendDouble, schema: doubleSchema}, nil
	case events.Bit:
		if c.Length <= 1 {
			return column{append: appendBoolean, schema: booleanSchema}, nil
		}
		return column{append: bitsAppender(c.Length),
			schema: bytesSchema.logical("io.debezium.data.Bits", parameter{"length", strconv.Itoa(c.Length)})}, nil
	case events.Year:
		return column{append: appendInt, schema: int32Schema.logical("io.debezium.time.Year")}, nil
	case events.Date:
		return column{append: appendDays, zeroDate: []byte("0"), schema: int32Schema.logical("io.debezium.time.Date")}, nil
	case events.Time:
		return column{append: appendInt, schema: int64Schema.logical("io.debezium.time.MicroTime")}, nil
	case events.DateTime:
		if c.Scale <= 3 {
			return column{append: appendMillis, zeroDate: []byte("0"), schema: int64Schema.logical("io.debezium.time.Timestamp")}, nil
		}
		return column{append: appendMicros, zeroDate: []byte("0"), schema: int64Schema.logical("io.debezium.time.MicroTimestamp")}, nil
	case events.Timestamp:
		return column{append: zonedAppender(c.Scale), zeroDate: []byte(`"1970-01-01T00:00:00Z"`),
			schema: stringSchema.logical("io.debezium.time.ZonedTimestamp")}, nil
	case events.Char, events.VarChar, events.Text, events.UUID, events.Inet4, events.Inet6:
		return textColumn(stringSchema), nil
	case events.Enum:
		return textColumn(stringSchema.logical("io.debezium.data.Enum", allowed(c.Labels))), nil
	case events.Set:
		return textColumn(stringSchema.logical("io.debezium.data.EnumSet", allowed(c.Labels))), nil
	case events.JSON:
		return textColumn(stringSchema.logical("io.debezium.data.Json")), nil
	case events.Binary, events.VarBinary, events.Blob:
		return column{append: appendBytes, unavailable: unavailableBytes, schema: bytesSchema}, nil
	case events.Geometry:
		if c.Declared == "POINT" {
			return column{append: appendPoint, schema: pointSchema}, nil
		}
		return column{append: appendGeometry, schema: geometrySchema}, nil
	case events.Vector:
		return column{append: appendVector, schema: arrayOf(floatSchema).logical("io.debezium.data.FloatVector")}, nil
	default:
		return column{}, fmt.Errorf("column %q has type %s, which the Debezium formats lack", c.Name, c.Type)
	}
}

func integerColumn(c *events.Column) column {
	compiled := column{append: appendInt, schema: int64Schema}
	if c.Unsigned {
		compiled.append = appendUint
	}
	switch {
	case c.Type == events.TinyInt, c.Type == events.SmallInt && !c.Unsigned:
		compiled.schema = int16Schema
	case c.Type == events.SmallInt, c.Type == events.MediumInt, c.Type == events.Int && !c.Unsigned:
		compiled.schema = int32Schema
	}
	return compiled
}

func textColumn(s schema) column {
	return column{append: appendText, unavailable: unavailableText, schema: s}
}

func allowed(labels []string) parameter {
	escaped := make([]string, len(labels))
	for i, label := range labels {
		escaped[i] = strings.ReplaceAll(label, ",", `\,`)
	}
	return parameter{"allowed", strings.Join(escaped, ",")}
}

// defaultOf returns the default that Debezium puts in the schema, or nil. zeroDate is still the epoch.
func (col *column) defaultOf(c *events.Column) ([]byte, error) {
	switch c.Default.Kind {
	case events.LiteralDefault:
		v, err := c.Parse(c.Default.Text)
		if err != nil {
			return nil, fmt.Errorf("read the default of %w", err)
		}
		if !col.isZeroDate(v) {
			return col.append(nil, v), nil
		}
		if !c.Nullable {
			return col.zeroDate, nil
		}
	case events.NowDefault:
		if !c.Nullable || c.Type == events.DateTime {
			return col.zeroDate, nil
		}
	case events.NoDefault, events.ExpressionDefault:
	}
	return nil, nil
}

func (col *column) isZeroDate(v events.Value) bool {
	return col.zeroDate != nil && !v.Civil().Exists()
}

func (col *column) omits(v events.Value) bool { return v.IsAbsent() && col.unavailable == nil }
