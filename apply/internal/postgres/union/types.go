package union

import (
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
)

var text = sqltype.Of(sqltype.Text)

// uniteTypes returns the type for a column that the shards define in these ways. Present is the table's column, or nil.
func (r Rules) uniteTypes(columns []Column, present *Column) (sqltype.Type, bool) {
	for _, c := range slices.Backward(columns) { // the latest setting counts
		if c.Chosen {
			return c.StoredType(), true
		}
	}
	needed, found := r.commonToAll(columns)
	if present == nil {
		return needed, found
	}
	wide, isWide := r.commonToAll(append([]Column{*present}, columns...))
	if !found {
		return wide, isWide
	}
	// A type narrows only where that costs no value and no reload.
	if _, exact := r.Cast(present.StoredType(), needed, columns...); isWide && (r.KeepsValues || !exact) {
		return wide, true
	}
	return needed, true
}

func (r Rules) commonToAll(columns []Column) (all sqltype.Type, found bool) {
	all = columns[0].StoredType()
	if i := slices.IndexFunc(columns, func(c Column) bool { return isText(c.StoredType()) }); i >= 0 {
		all = columns[i].StoredType() // it may take two that have nothing else in common
	}
	for _, c := range columns {
		all, found = r.Common(all, c.StoredType())
		if !found {
			break
		}
	}
	return all, found
}

// isText leaves out char(n), which pads its values.
func isText(t sqltype.Type) bool { return t.Kind.In(sqltype.Text, sqltype.VarChar, sqltype.CIText) }

func longer(a, b sqltype.Type) sqltype.Type {
	if a.IsAsLongAs(b) {
		return a
	}
	return b
}

// Common returns a type that holds the values of two others exactly.
func (r Rules) Common(a, b sqltype.Type) (sqltype.Type, bool) {
	isNumber := func(t sqltype.Type) bool { return t.Kind.IsExact() || t.Kind.IsFloat() }
	switch {
	case a == b:
		return a, true
	case a.Kind == b.Kind && a.Kind.In(sqltype.VarChar, sqltype.CIText, sqltype.Time, sqltype.Timestamp, sqltype.TimestampTZ):
		return longer(a, b), true
	case isText(a) || isText(b): // where one shard minds case, the table must
		return text, a.Kind != sqltype.Bytea && b.Kind != sqltype.Bytea
	case a.Kind == sqltype.Bool && isNumber(b):
		return r.Common(sqltype.Of(sqltype.Int2), b)
	case a.Kind == sqltype.Bool && b.Kind.In(sqltype.Bool, sqltype.Bit):
		return b, true
	case b.Kind == sqltype.Bool:
		return r.Common(b, a)
	case isNumber(a) && isNumber(b) && (a.Kind.IsFloat() != b.Kind.IsFloat() || a == r.AnyNumber || b == r.AnyNumber):
		return r.AnyNumber, true
	case isNumber(a) && isNumber(b) && b.Holds(a.Values()):
		return b, true
	case isNumber(a) && isNumber(b):
		wider, _ := a.Widen(b)
		return wider, true
	case a.Kind.HasDate() && b.Kind.HasDate() && (a.Kind == sqltype.TimestampTZ || b.Kind == sqltype.TimestampTZ):
		return sqltype.Of(sqltype.TimestampTZ), true
	case a.Kind.HasDate() && b.Kind.HasDate():
		return sqltype.Of(sqltype.Timestamp), true
	case a.Kind == sqltype.Bit && b.Kind == sqltype.Bit:
		return sqltype.BitOf(max(a.Size(), b.Size())), true
	}
	return sqltype.Type{}, false
}

// Cast returns the casts that take stored values to another type, or nothing if there are none that cannot fail.
// They are exact if they leave the values of each of the columns as the stream would have written them into that type.
func (r Rules) Cast(from, to sqltype.Type, columns ...Column) (cast string, exact bool) {
	cast, exact = "::"+to.String(), true
	if from.Kind == to.Kind && from.Size() == to.Size() && from.Scale() == to.Scale() && from.Kind.IsCommon() || from == to {
		return cast, true
	}
	switch {
	case from.Kind == sqltype.Bool && (to.Kind.IsExact() || to.Kind == sqltype.Bit || to == text):
		return "::int4" + cast, true
	case from.Kind == sqltype.Time && to.Kind == sqltype.Time:
		return cast, to.IsAsLongAs(from)
	case from.Kind == to.Kind && isText(to) && to.IsAsLongAs(from):
		return cast, true
	case from.Kind == sqltype.Bit && to.Kind == sqltype.Bit:
		return "::int8" + cast, true // a direct cast would pad on the right
	case from.Kind.HasDate() && to.Kind.HasDate():
		return cast, r.InUTC || (from.Kind == sqltype.TimestampTZ) == (to.Kind == sqltype.TimestampTZ)
	case from.Kind.IsFloat() && to.Kind == sqltype.Numeric:
		cast = "::text" + cast // a direct cast would round to 15 digits
	}
	for _, c := range columns {
		exact = exact && (r.isTooWide(c, from) || r.keeps(c, from, to))
	}
	if exact || to == text {
		return cast, exact
	}
	return "", false
}

// isTooWide reports whether a type cannot hold a column, whose values have therefore yet to come.
func (r Rules) isTooWide(c Column, t sqltype.Type) bool {
	both, found := r.Common(t, c.StoredType())
	return !c.Chosen && found && both != t
}

// keeps reports whether a cast between types of numbers or text is exact for the values of one column.
func (r Rules) keeps(c Column, from, to sqltype.Type) bool {
	switch {
	case c.Type.IsInteger(), c.Type == events.Year, c.Type == events.Decimal:
		if to == text { // the target prints as many decimals as its type has
			return from.Kind.IsExact() && from.Scale() == c.Scale && !from.IsPlainNumeric()
		}
		return (from.Kind.IsExact() || from == text) && to.Kind.IsExact() && (!c.Chosen || to.Holds(from.Values()))
	case c.Type == events.Float, c.Type == events.Double:
		// A FLOAT has more digits in a float8 than in any other type.
		sameDigits := c.Type == events.Double || from.Kind != sqltype.Float8 && to.Kind != sqltype.Float8
		isNumber := to.Kind.IsFloat() || to == r.AnyNumber
		return !c.Chosen && isNumber && (sameDigits || from.Kind.IsFloat() && to.Kind.IsFloat())
	}
	return (c.Type.IsText() || c.Type == events.Enum || c.Type == events.Set) && from.Kind.IsAnyText() && to == text
}
