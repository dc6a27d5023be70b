package translate

import (
	"fmt"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
)

// The lengths of a UUID in a column: as bytes, and as text without hyphens.
const uuidBytes, uuidDigits = 16, 32

// reference translates a column's name.
func reference(t *translator, name string) value {
	c := t.column(name)
	if c == nil {
		return t.refuse("it reads %s, which is no column in the target", name)
	}
	return read(t, columnSQL(t, c), c)
}

// columnSQL returns SQL for a column's value, in its type in the target.
func columnSQL(t *translator, c *Column) string {
	switch {
	case slices.Contains(t.inlining, c):
		return t.refuse("%s is computed from itself", c.Source.Name).sql
	case c.Generated != "" && (t.inlines || !c.Computed):
		t.inlining = append(t.inlining, c)
		defer func() { t.inlining = t.inlining[:len(t.inlining)-1] }()
		return store(t, t.translate(t.parse(c.Generated)), c)
	case !slices.Contains(t.inputs, c):
		t.inputs = append(t.inputs, c)
	}
	return postgres.Quote(c.Name)
}

// read returns the value that MySQL has where the target has sql, which is of a column's type.
func read(t *translator, sql string, c *Column) value {
	from := c.Source
	var v value
	switch source := from.Type; {
	case source.IsInteger(), source == events.Year, source == events.Bit, source == events.Decimal, source == events.Float, source == events.Double:
		v = readNumber(sql, c)
	case source == events.JSON, source.IsText() && c.Type.Kind == sqltype.JSONB:
		v = readJSON(sql, c)
	case source == events.Binary, source == events.VarBinary, source == events.Blob:
		v = readBytes(t, sql, c)
	case source == events.Date, source == events.DateTime, source == events.Timestamp, source == events.Time:
		v = readTemporal(t, sql, c)
	case !source.IsBinary():
		v = readText(sql, c)
	}
	if v.class == classNull {
		return t.refuse("it reads %s, which is %s in MySQL and %s in the target", from.Name, from.Type, c.Type)
	}
	return v
}

func readNumber(sql string, c *Column) value {
	from, kind := c.Source, c.Type.Kind
	v := value{sql: sql, class: classInteger, width: max(kind, sqltype.Int4), unsigned: from.Unsigned || from.Type == events.Bit}
	v.unprintable = from.ZeroFill || from.Type == events.Bit
	switch isFloat := from.Type == events.Float || from.Type == events.Double; {
	case isFloat && kind == sqltype.Float8:
		return floatOf(sql)
	case isFloat && kind == sqltype.Float4:
		return floatOf(cast(sql, "float8"))
	case isFloat:
		return null
	case from.Type == events.Decimal && kind.IsExact():
		v = widened(classDecimal, v)
		v.scale, v.held, v.unsigned = from.Scale, from.Scale, false
	case kind == sqltype.Bool:
		v.class = classBoolean
	case kind == sqltype.Bit && from.Length < 64:
		v.sql, v.width = cast(sql, "int8"), sqltype.Int8
	case !kind.IsExact():
		return null
	}
	return v
}

func readJSON(sql string, c *Column) value {
	switch kind := c.Type.Kind; {
	case kind == sqltype.JSONB:
		return value{sql: sql, class: classJSON}
	case kind == sqltype.JSON, kind.IsText():
		return value{sql: cast(sql, "jsonb"), class: classJSON}
	}
	return null
}

func readText(sql string, c *Column) value {
	from := c.Source
	v := value{sql: sql, class: classText, collation: from.Collation, coercibility: implicit, isLabel: from.Type == events.Enum || from.Type == events.Set}
	if v.collation == "" { // MariaDB's UUID and INET types
		v.collation = "latin1_swedish_ci"
	}
	switch kind := c.Type.Kind; {
	case kind == sqltype.UUID && from.Length == uuidDigits:
		v.sql, v.uuid = invoke("replace", cast(sql, "text"), "'-'", "''"), sql
	case kind == sqltype.UUID:
		v.sql, v.uuid = cast(sql, "text"), sql
	case kind == sqltype.CIText, kind == sqltype.BPChar:
		v.sql = cast(sql, "text")
	case !kind.IsText():
		return null
	}
	return v
}

func readBytes(t *translator, sql string, c *Column) value {
	v := value{sql: sql, class: classBytes, collation: "binary", coercibility: implicit}
	switch kind := c.Type.Kind; {
	case kind == sqltype.Bytea:
	case c.Hex:
		v.sql = invoke("decode", sql, "'hex'")
	case kind == sqltype.UUID && c.Source.Length == uuidBytes:
		v.sql, v.uuid = bytesOfUUID(cast(sql, "text")), sql
	case kind.IsText() && c.Source.Type != events.Binary: // a BINARY has lost its padding
		return asBytes(t, value{sql: sql, class: classText, collation: "utf8mb4_bin", coercibility: implicit})
	default:
		return null
	}
	return v
}

var temporalClasses = map[events.Type]class{events.Date: classDate, events.DateTime: classDateTime, events.Timestamp: classInstant, events.Time: classTime}

var temporalKinds = map[sqltype.Kind]class{
	sqltype.Date: classDate, sqltype.Timestamp: classDateTime, sqltype.TimestampTZ: classInstant, sqltype.Interval: classTime, sqltype.Time: classTime,
}

func readTemporal(t *translator, sql string, c *Column) value {
	held, isTemporal := temporalKinds[c.Type.Kind]
	if !isTemporal {
		return null
	}
	if c.Type.Kind == sqltype.Time {
		sql = cast(sql, "interval")
	}
	return as(t, temporalClasses[c.Source.Type], value{sql: sql, class: held, scale: c.Source.Scale})
}

// store returns SQL for what a column of the target holds where MySQL has stored a value in its own.
// It cuts no text to a length: the target then refuses what is too long, as MySQL does.
func store(t *translator, v value, c *Column) string {
	var sql string
	switch source := c.Source.Type; {
	case v.class == classNull:
		return "NULL"
	case source.IsInteger(), source == events.Year, source == events.Bit, source == events.Decimal, source == events.Float, source == events.Double:
		sql = storeNumber(t, v, c)
	case source == events.JSON && c.Type.Kind == sqltype.JSONB, source.IsText() && c.Type.Kind == sqltype.JSONB:
		sql = as(t, classJSON, v).sql
	case source == events.Binary, source == events.VarBinary, source == events.Blob:
		sql = storeBytes(as(t, classBytes, v), c)
	case source == events.Date, source == events.DateTime, source == events.Timestamp, source == events.Time:
		sql = storeTemporal(t, v, c)
	case (source == events.Enum || source == events.Set) && v.class.isNumber():
		t.refuse("it takes a number for an ENUM or a SET")
	case source != events.JSON && !source.IsBinary():
		sql = storeText(as(t, classText, v), c)
	}
	if sql == "" {
		return t.refuse("%s is %s in MySQL and %s in the target", c.Source.Name, c.Source.Type, c.Type).sql
	}
	return sql
}

func storeNumber(t *translator, v value, c *Column) string {
	from, kind := c.Source, c.Type.Kind
	switch isFloat := from.Type == events.Float || from.Type == events.Double; {
	case isFloat && (!kind.IsFloat() || from.Length > 0): // FLOAT(M,D) rounds in a way of its own
		return ""
	case from.Type == events.Float:
		return cast(as(t, classFloat, v).sql, "float4")
	case isFloat:
		return as(t, classFloat, v).sql
	case from.Type == events.Decimal && kind == sqltype.Numeric:
		return invoke("round", exact(t, v).sql, fmt.Sprint(from.Scale))
	case from.Type == events.Decimal, from.Type == events.Bit && v.class.isString() && !v.isHex:
		return ""
	case kind == sqltype.Bool && v.class == classBoolean:
		return v.sql
	case kind == sqltype.Bool:
		return as(t, classBoolean, rounded(t, v)).sql
	case kind == sqltype.Bit:
		return cast(ofWidth(sqltype.Int8, rounded(t, v)).sql, c.Type.String())
	case kind.IsExact():
		return ofWidth(kind, rounded(t, v)).sql
	}
	return ""
}

func storeText(v value, c *Column) string {
	switch kind := c.Type.Kind; {
	case kind == sqltype.UUID && v.uuid != "":
		return v.uuid
	case kind == sqltype.UUID:
		return cast(v.sql, "uuid")
	case !kind.IsText() && kind != sqltype.CIText:
		return ""
	case c.Source.Type == events.Char && v.uuid == "":
		return invoke("rtrim", v.sql, "' '")
	}
	return v.sql
}

func storeBytes(v value, c *Column) string {
	from, sql := c.Source, v.sql
	if from.Type == events.Binary && (v.uuid == "" || from.Length != uuidBytes) {
		zeros := invoke("decode", invoke("repeat", "'00'", fmt.Sprint(from.Length)), "'hex'")
		sql = invoke("substring", infix("||", sql, zeros), "1", fmt.Sprint(from.Length))
	}
	switch kind := c.Type.Kind; {
	case kind == sqltype.Bytea:
		return sql
	case c.Hex:
		return invoke("encode", sql, "'hex'")
	case kind == sqltype.UUID && v.uuid != "":
		return v.uuid
	case kind == sqltype.UUID && from.Length == uuidBytes:
		return cast(invoke("encode", sql, "'hex'"), "uuid")
	}
	return ""
}

func storeTemporal(t *translator, v value, c *Column) string {
	held, isTemporal := temporalKinds[c.Type.Kind]
	if !isTemporal {
		return ""
	}
	sql := as(t, held, withDecimals(t, as(t, temporalClasses[c.Source.Type], v), c.Source.Scale)).sql
	if c.Type.Kind == sqltype.Time {
		return cast(sql, "time")
	}
	return sql
}
