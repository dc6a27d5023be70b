package mapping

import (
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/columnkey"
)

// WideNumeric stands in for a numeric without a precision on DSQL.
var WideNumeric = sqltype.NumericOf(200, 100)

var unsignedBigInt = sqltype.NumericOf(20, 0)

// Type returns the type that column i is created with.
func (m *Mapper) Type(t *events.Table, i int) sqltype.Type {
	c := m.Converted(t, i)
	if rule, found := m.typeRule(t, i); found {
		chosen := sqltype.Parse(rule.Value)
		if m.Dialect.FewTypes && chosen.Kind == sqltype.Interval && c.Type == events.Time && slices.Contains(t.Key, i) {
			return sqltype.Of(sqltype.Int8) // no key there takes an interval
		}
		return m.bounded(chosen)
	}
	if m.Rules.ForApplication && !m.Lossless[c.ID] && c == &t.Columns[i] {
		if expected, differs := m.applicationType(t, i); differs {
			return expected
		}
	}
	if m.Dialect.FewTypes {
		inKey := slices.Contains(t.Key, i)
		switch {
		case c.Type == events.Bit && c.Length == 64:
			return unsignedBigInt
		case c.Type == events.Bit, c.Type == events.Time && inKey:
			return sqltype.Of(sqltype.Int8)
		case c.Type.IsBinary() && inKey:
			return sqltype.Of(sqltype.Text)
		}
	}
	return losslessType(c)
}

// typeRule passes over a pattern or a MySQL type that was not meant for what the column is converted to.
func (m *Mapper) typeRule(t *events.Table, i int) (Rule, bool) {
	rule, found := m.Rules.TypeRule(t, i)
	if r := m.Recoder(t, i); found && r != nil && columnkey.KindOf(rule.Key) != columnkey.Name {
		return rule, fitOf(&r.As, sqltype.Parse(rule.Value)) != Clashes
	}
	return rule, found
}

// bounded replaces a numeric without a precision on DSQL, which would take it for numeric(18,6).
func (m *Mapper) bounded(t sqltype.Type) sqltype.Type {
	if m.Dialect.FewTypes && t.IsPlainNumeric() {
		return WideNumeric
	}
	return t
}

// losslessType returns the type that holds all values of a column, on an engine that has every type.
func losslessType(c *events.Column) sqltype.Type {
	switch t := c.Type; {
	case t == events.BigInt && c.Unsigned:
		return unsignedBigInt
	case t == events.BigInt, t == events.Int && c.Unsigned:
		return sqltype.Of(sqltype.Int8)
	case t == events.Int, t == events.MediumInt, t == events.SmallInt && c.Unsigned:
		return sqltype.Of(sqltype.Int4)
	case t.IsInteger(), t == events.Year:
		return sqltype.Of(sqltype.Int2)
	case t == events.Decimal:
		return sqltype.NumericOf(c.Length, c.Scale)
	case t == events.Float:
		return sqltype.Of(sqltype.Float4)
	case t == events.Double:
		return sqltype.Of(sqltype.Float8)
	case t == events.Bit:
		return sqltype.BitOf(max(c.Length, 1))
	case t == events.Date:
		return sqltype.Of(sqltype.Date)
	case t == events.Time:
		return sqltype.Of(sqltype.Interval)
	case t == events.DateTime:
		return sqltype.Of(sqltype.Timestamp)
	case t == events.Timestamp:
		return sqltype.Of(sqltype.TimestampTZ)
	case t == events.JSON:
		return sqltype.Of(sqltype.JSONB)
	case t == events.UUID:
		return sqltype.Of(sqltype.UUID)
	case t.IsBinary():
		return sqltype.Of(sqltype.Bytea)
	}
	return sqltype.Of(sqltype.Text)
}

// NotNull reports whether column i is created NOT NULL: it is in MySQL, and no setting turns its values into NULL.
func (m *Mapper) NotNull(t *events.Table, i int) bool {
	c := &t.Columns[i]
	switch {
	case slices.Contains(t.Key, i):
		return true
	case m.Rules.MarkColumn != "": // no schema change or reload can give a marked row the value that it lacks
		return false
	case isDate(c.Type) && (m.Rules.ZeroDates != "stop" || m.Rules.InvalidDates == "null"), isLarge(c.Type) && m.Rules.Oversized == "null":
		return false
	case m.Rules.InvalidDates == "null" && isDate(m.Converted(t, i).Type):
		return false
	}
	return !c.Nullable
}

func isDate(t events.Type) bool {
	return t == events.Date || t == events.DateTime || t == events.Timestamp
}

func isLarge(t events.Type) bool {
	return t == events.Text || t == events.Blob || t == events.JSON || t == events.Geometry
}

var integerBits = map[events.Type]int{
	events.TinyInt: 8, events.SmallInt: 16, events.MediumInt: 24, events.Int: 32, events.BigInt: 64, events.Year: 13,
}

// numbersOf returns the values of a column of numbers.
func numbersOf(c *events.Column) sqltype.Values {
	switch c.Type {
	case events.Bit:
		return sqltype.Integers(max(c.Length, 1))
	case events.Decimal:
		return sqltype.Decimals(c.Length, c.Scale)
	case events.Float:
		return sqltype.Floats(32)
	case events.Double:
		return sqltype.Floats(64)
	}
	if c.Unsigned {
		return sqltype.Integers(integerBits[c.Type])
	}
	return sqltype.Integers(integerBits[c.Type] - 1)
}

// datesOf returns the values of a DATE, DATETIME or TIMESTAMP.
func datesOf(c *events.Column) sqltype.Values {
	if c.Type == events.Date {
		return sqltype.Days()
	}
	return sqltype.Timestamps(c.Scale)
}

func isNumber(t events.Type) bool {
	return t.IsInteger() || isFloat(t) || t == events.Decimal || t == events.Bit || t == events.Year
}

func isFloat(t events.Type) bool { return t == events.Float || t == events.Double }
