package debezium

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/format/jsontext"
)

var definitionSchema = structOf("io.debezium.connector.schema.Table", 1,
	stringSchema.orNull().as("defaultCharsetName"), arrayOf(stringSchema).orNull().as("primaryKeyColumnNames"),
	arrayOf(structOf("io.debezium.connector.schema.Column", 1,
		stringSchema.as("name"), int32Schema.as("jdbcType"), int32Schema.orNull().as("nativeType"),
		stringSchema.as("typeName"), stringSchema.orNull().as("typeExpression"), stringSchema.orNull().as("charsetName"),
		int32Schema.orNull().as("length"), int32Schema.orNull().as("scale"), int32Schema.as("position"),
		booleanSchema.orNull().as("optional"), booleanSchema.orNull().as("autoIncremented"), booleanSchema.orNull().as("generated"),
		stringSchema.orNull().as("comment"), stringSchema.orNull().as("defaultValueExpression"),
		arrayOf(stringSchema).orNull().as("enumValues"),
	)).as("columns"),
	stringSchema.orNull().as("comment"),
).orNull()

// jdbcTypes holds constants of java.sql.Types. Types not listed are jdbcOther.
var jdbcTypes = map[events.Type]int64{
	events.Bit: -7, events.TinyInt: 5, events.SmallInt: 5, events.MediumInt: 4, events.Int: 4, events.Year: 4,
	events.BigInt: -5, events.Float: 6, events.Double: 8, events.Decimal: 3,
	events.Char: 1, events.Enum: 1, events.Set: 1, events.VarChar: 12, events.Text: 12,
	events.Binary: -2, events.VarBinary: -3, events.Blob: 2004,
	events.Date: 91, events.Time: 92, events.DateTime: 93, events.Timestamp: 2014,
}

const jdbcOther = 1111

// appendDefinition describes a table. Comments are null, as with Debezium's defaults.
func appendDefinition(dst []byte, t *events.Table) []byte {
	if t == nil {
		return append(dst, null...)
	}
	dst = appendStringOrNull(append(dst, `{"defaultCharsetName":`...), t.Charset)
	dst = appendList(append(dst, `,"primaryKeyColumnNames":`...), t.Key, func(dst []byte, i int) []byte {
		return jsontext.AppendString(dst, t.Columns[i].Name)
	})
	var position int64
	dst = appendList(append(dst, `,"columns":`...), t.Columns, func(dst []byte, c events.Column) []byte {
		position++
		return appendColumnDefinition(dst, &c, position)
	})
	return append(dst, `,"comment":null}`...)
}

func appendColumnDefinition(dst []byte, c *events.Column, position int64) []byte {
	name, length := typeName(c), declaredLength(c)
	hasScale := c.Type == events.Decimal || (c.Type == events.Float || c.Type == events.Double) && length > 0
	automatic := c.AutoIncrement || c.OnUpdateNow

	dst = jsontext.AppendString(append(dst, `{"name":`...), c.Name)
	dst = jsontext.AppendInt(append(dst, `,"jdbcType":`...), cmp.Or(jdbcTypes[c.Type], jdbcOther))
	dst = jsontext.AppendString(append(dst, `,"nativeType":null,"typeName":`...), name)
	dst = jsontext.AppendString(append(dst, `,"typeExpression":`...), name)
	dst = appendStringOrNull(append(dst, `,"charsetName":`...), c.Charset)
	dst = appendIntOrNull(append(dst, `,"length":`...), int64(length), length > 0)
	dst = appendIntOrNull(append(dst, `,"scale":`...), int64(c.Scale), hasScale)
	dst = jsontext.AppendInt(append(dst, `,"position":`...), position)
	dst = strconv.AppendBool(append(dst, `,"optional":`...), c.Nullable)
	dst = strconv.AppendBool(append(dst, `,"autoIncremented":`...), automatic)
	dst = strconv.AppendBool(append(dst, `,"generated":`...), automatic)
	dst = appendDefaultExpression(append(dst, `,"comment":null,"defaultValueExpression":`...), c.Default)
	dst = append(dst, `,"enumValues":`...)
	if len(c.Labels) == 0 {
		return append(dst, null+"}"...)
	}
	return append(appendList(dst, c.Labels, func(dst []byte, label string) []byte {
		return jsontext.AppendString(dst, quote(label, "'"))
	}), '}')
}

// typeName is the name that SHOW CREATE TABLE gives, so that a copy and the binlog agree.
func typeName(c *events.Column) string {
	name := strings.ToUpper(c.Type.String())
	// Several of MySQL's types share each of these.
	if c.Type == events.Geometry || (c.Type == events.Text || c.Type == events.Blob) && strings.HasSuffix(c.Declared, name) {
		name = cmp.Or(c.Declared, name)
	}
	if c.Unsigned {
		name += " UNSIGNED"
	}
	if c.ZeroFill {
		name += " ZEROFILL"
	}
	return name
}

// declaredLength is the first number in the type's parentheses, or 0.
func declaredLength(c *events.Column) int {
	switch c.Type {
	case events.Enum:
		return 1
	case events.Set:
		return 2*len(c.Labels) - 1
	case events.Time, events.DateTime, events.Timestamp:
		return c.Scale
	case events.Text, events.Blob:
		return 0
	default:
		return c.Length
	}
}

func appendDefaultExpression(dst []byte, d events.Default) []byte {
	switch d.Kind {
	case events.LiteralDefault:
		return jsontext.AppendString(dst, d.Text)
	case events.NowDefault:
		return append(dst, `"1970-01-01 00:00:00"`...)
	default:
		return append(dst, null...)
	}
}
