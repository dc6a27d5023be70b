package mapping

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
)

// The statements here are advice. Each leaves a stored value as the stream would have written it into the
// new type, whatever the time zone of the session that runs it.

// Retype returns the statement that gives the target's column a type that holds all values of column i.
func (m *Mapper) Retype(t *events.Table, i int, to *catalog.Column) string {
	return m.Codec(t, i, *to).Retype()
}

// Retype returns the statement that gives the target's column a type that holds all values of the source's.
func (c *Codec) Retype() string {
	c = c.afterRecoding()
	return c.retypeTo(c.widerType())
}

// widerType keeps the user's choice of text, and of a time zone or none, where that holds all values.
func (c *Codec) widerType() sqltype.Type {
	switch from, kind := c.Source, c.Target.Type.Kind; {
	case from.Type == events.Timestamp && c.calendar.shiftsAll(): // only this tells apart the two passes of a repeated hour
		return sqltype.Of(sqltype.TimestampTZ)
	case isDate(from.Type) && kind == sqltype.TimestampTZ:
		return sqltype.Of(kind)
	case isDate(from.Type) && kind.HasDate():
		return sqltype.Of(sqltype.Timestamp)
	case c.IsText() && !from.Type.IsBinary():
		return sqltype.Of(sqltype.Text)
	case from.Type == events.Decimal && from.Length == 0: // a received one
		return c.mapper.bounded(sqltype.Of(sqltype.Numeric))
	}
	return losslessType(c.Source)
}

func (c *Codec) retypeTo(want sqltype.Type) string { return retyper{c}.statements(want) }

// retyper words the SQL that gives a codec's column another type.
type retyper struct{ *Codec }

func (c retyper) statements(want sqltype.Type) string {
	table, name := c.mapper.Table(c.table), postgres.Quote(c.Target.Name)
	dialect := &c.mapper.Dialect
	if c.Target.Type.Kind == sqltype.Bool && c.Source.Default.Kind == events.LiteralDefault && dialect.Name != postgres.DSQL.Name {
		return c.retypeWithDefault(want)
	}
	switch {
	case dialect.AlterType:
	case WidensInPlace(dialect, c.Target.Type, want):
		return fmt.Sprintf("ALTER TABLE %s ALTER COLUMN %s TYPE %s;", table, name, want)
	case dialect.Name == postgres.DSQL.Name:
		return fmt.Sprintf("ALTER TABLE %[1]s ADD COLUMN _replicant_new %[3]s; UPDATE %[1]s SET _replicant_new = %[4]s; "+
			"ALTER TABLE %[1]s DROP COLUMN %[2]s; ALTER TABLE %[1]s RENAME COLUMN _replicant_new TO %[2]s; "+
			"/* update at most 3,000 rows at a time; to keep a key, an index, a default or NOT NULL on the column, "+
			"make the table anew instead */",
			table, name, want, c.using(want))
	case !dialect.Version.AtLeast(25, 1):
		return "SET enable_experimental_alter_column_type_general = true; " + alterType(table, &c.Target, want, c.using(want))
	}
	return alterType(table, &c.Target, want, c.using(want))
}

// retypeWithDefault takes a boolean's default off meanwhile, since the engine would refuse to cast that to a number.
func (c retyper) retypeWithDefault(want sqltype.Type) string {
	bare, source := *c.Codec, *c.Source
	bare.Source, source.Default = &source, events.Default{}
	alter := fmt.Sprintf("ALTER TABLE %s ALTER COLUMN %s", c.mapper.Table(c.table), postgres.Quote(c.Target.Name))
	return fmt.Sprintf("%s DROP DEFAULT; %s %[1]s SET DEFAULT %[3]s;", alter, bare.retypeTo(want), postgres.Literal(c.Source.Default.Text))
}

// WidensInPlace reports whether CockroachDB stores a column's values just as it would those of a type that holds them all.
// It then changes the type without touching rows or indexes, provided that the statement has no USING.
func WidensInPlace(dialect *postgres.Dialect, have, want sqltype.Type) bool {
	switch {
	case dialect.Name != postgres.CockroachDB.Name, want.IsAlias():
		return false
	case have.Kind == sqltype.VarChar && want.Kind.In(sqltype.VarChar, sqltype.Text):
		return want.IsAsLongAs(have)
	case have.Kind == sqltype.Numeric && want.Kind == sqltype.Numeric:
		return have.Size() > 0 && want.Size() >= have.Size() && want.Scale() == have.Scale()
	case have.Kind.IsInteger() && want.Kind.IsInteger(), have.Kind.IsFloat() && want.Kind.IsFloat():
		return have.Kind != want.Kind && want.Holds(have.Values())
	}
	return false
}

func alterType(table postgres.Name, column *catalog.Column, want sqltype.Type, using string) string {
	return fmt.Sprintf("ALTER TABLE %s ALTER COLUMN %s TYPE %s USING %s;", table, postgres.Quote(column.Name), want, using)
}

// using returns the expression that turns the column's stored values into another type.
func (c retyper) using(want sqltype.Type) string {
	name, from := postgres.Quote(c.Target.Name), c.Source
	have, cast := c.Target.Type.Kind, "::"+want.String()
	switch {
	case have == sqltype.UUID && (want.Kind == sqltype.Text || want.Kind == sqltype.Bytea):
		forms := map[int]string{uuidBytes: raw, uuidDigits: plain}
		return uuidAs(want, name, Spelling{forms[from.Length]})
	case want.Kind == sqltype.Bytea && have != want.Kind:
		return "convert_to(" + name + "::text, 'UTF8')"
	case have == sqltype.Bytea && have != want.Kind:
		return "convert_from(" + name + ", 'UTF8')" + cast
	case want.Kind == sqltype.TimestampTZ && have != want.Kind:
		return name + "::timestamp AT TIME ZONE " + c.zoneSQL()
	case want.Kind == sqltype.Timestamp && have == sqltype.TimestampTZ:
		return name + " AT TIME ZONE " + c.zoneSQL()
	case want.Kind == sqltype.Text && have.HasDate() && isDate(from.Type):
		return c.dateAsText(name)
	case want.Kind == sqltype.Text && have == sqltype.Array && from.Type == events.Set:
		return "array_to_string(" + name + ", ',')"
	case want.Kind == sqltype.JSONB && have == sqltype.Array:
		return "to_jsonb(" + name + ")"
	case have == sqltype.Bool:
		name += "::int4"
	case have == sqltype.Money:
		name += "::numeric"
	}
	switch kind := want.Kind; {
	case kind == sqltype.Bit && have.IsBits(): // a cast would pad on the right
		return fmt.Sprintf("lpad(%s::text, %d, '0')::%s", name, max(from.Length, 1), want)
	case kind == sqltype.Bit && !c.IsText():
		return name + "::int8" + cast
	case kind.IsInteger() && (have == sqltype.Numeric || have == sqltype.Money || have.IsFloat()):
		return name + "::text::numeric" + cast // an integer type does not read 5.00
	case want.Kind == sqltype.Text:
		return name + "::text"
	}
	return name + "::text" + cast
}

// dateAsText spells a stored date as MySQL does.
func (c retyper) dateAsText(name string) string {
	clock := name + "::timestamp"
	if c.Target.Type.Kind == sqltype.TimestampTZ {
		clock = name + " AT TIME ZONE " + c.zoneSQL()
	}
	zero := c.Source.AppendText(nil, events.UintValue(0))
	text := fmt.Sprintf("left(to_char(%s, 'YYYY-MM-DD HH24:MI:SS.US'), %d)", clock, len(zero))
	if c.inKey { // to_char gives NULL for -infinity
		return fmt.Sprintf("coalesce(%s, '%s')", text, zero)
	}
	return text
}

// zoneSQL returns the zone of the source's clocks. As text, PostgreSQL would read an offset with the opposite sign.
func (c retyper) zoneSQL() string {
	name := cmp.Or(c.mapper.Zone(), time.UTC).String()
	if strings.HasPrefix(name, "+") || strings.HasPrefix(name, "-") {
		return "INTERVAL " + postgres.Literal(name)
	}
	return postgres.Literal(name)
}
