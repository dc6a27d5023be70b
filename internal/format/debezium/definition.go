package debezium

import (
	"cmp"
	"strings"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/format/connect"
)

var definitionSchema = connect.StructOf("io.debezium.connector.schema.Table", 1,
	stringSchema.OrNull().As("defaultCharsetName"), connect.ArrayOf(stringSchema).OrNull().As("primaryKeyColumnNames"),
	connect.ArrayOf(connect.StructOf("io.debezium.connector.schema.Column", 1,
		stringSchema.As("name"), int32Schema.As("jdbcType"), int32Schema.OrNull().As("nativeType"),
		stringSchema.As("typeName"), stringSchema.OrNull().As("typeExpression"), stringSchema.OrNull().As("charsetName"),
		int32Schema.OrNull().As("length"), int32Schema.OrNull().As("scale"), int32Schema.As("position"),
		booleanSchema.OrNull().As("optional"), booleanSchema.OrNull().As("autoIncremented"), booleanSchema.OrNull().As("generated"),
		stringSchema.OrNull().As("comment"), stringSchema.OrNull().As("defaultValueExpression"),
		connect.ArrayOf(stringSchema).OrNull().As("enumValues"),
	)).As("columns"),
	stringSchema.OrNull().As("comment"),
).OrNull()

// jdbcTypes holds constants of java.sql.Types. Types not listed are jdbcOther.
var jdbcTypes = map[events.Type]int64{
	events.Bit: -7, events.TinyInt: 5, events.SmallInt: 5, events.MediumInt: 4, events.Int: 4, events.Year: 4,
	events.BigInt: -5, events.Float: 6, events.Double: 8, events.Decimal: 3,
	events.Char: 1, events.Enum: 1, events.Set: 1, events.VarChar: 12, events.Text: 12,
	events.Binary: -2, events.VarBinary: -3, events.Blob: 2004,
	events.Date: 91, events.Time: 92, events.DateTime: 93, events.Timestamp: 2014,
}

const jdbcOther = 1111

// definition describes a table.
func (e *Encoder) definition(t *events.Table) connect.Datum {
	if t == nil {
		return connect.Datum{}
	}
	a := &e.arena
	key, columns := a.Make(len(t.Key)), a.Make(len(t.Columns))
	for i, at := range t.Key {
		key.Members[i] = connect.Text(t.Columns[at].Name)
	}
	for i := range t.Columns {
		columns.Members[i] = e.columnDefinition(&t.Columns[i], i+1)
	}
	return a.Of(connect.TextOrNull(t.Charset), key, columns, connect.TextOrNull(t.Comment).When(e.options.Comments))
}

func (e *Encoder) columnDefinition(c *events.Column, position int) connect.Datum {
	name, length := connect.Text(e.options.Types.typeName(c)), declaredLength(c)
	automatic := connect.Bool(c.AutoIncrement || c.OnUpdateNow)
	labels := e.arena.Make(len(c.Labels))
	for i, label := range c.Labels {
		labels.Members[i] = connect.Text(quote(label, "'"))
	}
	return e.arena.Of(connect.Text(c.Name), connect.Int(cmp.Or(jdbcTypes[c.Type], jdbcOther)), connect.Datum{}, name, name,
		connect.TextOrNull(c.Charset), connect.Int(int64(length)).When(length > 0), connect.Int(int64(c.Scale)).When(hasScale(c)),
		connect.Int(int64(position)), connect.Bool(c.Nullable), automatic, automatic,
		connect.TextOrNull(c.Comment).When(e.options.Comments), defaultExpression(c.Default), labels.When(len(c.Labels) > 0))
}

func hasScale(c *events.Column) bool {
	return c.Type == events.Decimal || (c.Type == events.Float || c.Type == events.Double) && c.Length > 0
}

// typeName is the name that SHOW CREATE TABLE gives, so that a copy and the binlog agree.
func (Types) typeName(c *events.Column) string {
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

func defaultExpression(d events.Default) connect.Datum {
	switch d.Kind {
	case events.LiteralDefault:
		return connect.Text(d.Text)
	case events.NowDefault:
		return connect.Text("1970-01-01 00:00:00")
	default:
		return connect.Datum{}
	}
}
