package plan

import (
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
)

// chooseType decides whether a kept column changes its type, and how. A number
// is at most widened if the user chose its type, or if it holds deleted rows' values.
func (d differ) chooseType(c *column) {
	before, after := &d.Before.Columns[c.was], &d.After.Columns[c.at]
	old, stored := d.planner.Type(d.Before, c.was), canonical(c.stored.Type)
	chosen := !d.Made && stored.Kind == sqltype.Numeric && stored != old
	exact := isExact(before, stored) && isExact(after, c.sqlType)
	otherKind := stored.Bare() != old.Bare()
	switch {
	case old == c.sqlType, c.stored.Computed, !d.Made && (c.stored.Domain || otherKind && (!chosen || !exact)):
		return
	case c.stored.Counts && after.Type.IsInteger() && c.sqlType.Kind == sqltype.Numeric:
		old, c.sqlType = stored, sqltype.Of(sqltype.Int8)
		if old == c.sqlType { // the widest that an identity column can be
			return
		}
	case (chosen || d.planner.KeepsDeleted) && exact:
		wider, widens := stored.Widen(c.sqlType)
		old, c.sqlType = stored, wider
		if !widens {
			return
		}
	case otherKind: // the settings have changed since the column was created
		old = stored
	}
	c.retype, c.cast = true, d.conversion(c, unlessAlias(old))
	c.lost = c.cast == ""
}

// conversion returns the casts that turn a column's values into those that MySQL has after retyping it, or nothing.
// If MySQL rewrote them, any cast that cannot fail will do until the reload. Stale rows may hold
// values that MySQL no longer had, so for them no range may shrink and no two keys may become one.
func (d differ) conversion(c *column, from sqltype.Type) string {
	if d.cast != nil {
		return d.cast(c)
	}
	to, cast := unlessAlias(c.sqlType), "::"+c.sqlType.String()
	exact := func(t sqltype.Type) bool { return isExact(&d.Before.Columns[c.was], t) }
	stored, after := canonical(c.stored.Type), &d.After.Columns[c.at]
	switch {
	case to.Kind == sqltype.Date && d.inKey(*c):
		return ""
	case from.Kind.IsAnyText() && to.Kind.In(sqltype.VarChar, sqltype.CIText) && isText(&d.Before.Columns[c.was]) && isText(after):
		return d.textConversion(c, stored)
	case from.Kind == to.Kind && to.Kind.In(sqltype.Time, sqltype.Timestamp, sqltype.TimestampTZ):
		if d.StaleRows && d.inKey(*c) && !to.IsAsLongAs(stored) {
			return ""
		}
		return cast
	case from.Kind == sqltype.CIText && to.Kind == sqltype.Text:
		return cast
	case from.Kind == sqltype.Bool && to.Kind.IsInteger() && after.Type.IsInteger():
		return "::int4" + cast
	case to.Kind == sqltype.Int8 && after.Type == events.BigInt && after.Unsigned && !holdsOther(to, from):
		return "" // the reload stops at a value that does not fit, and names the mend
	case to.Kind == sqltype.Text && (d.Rewritten || exact(from)),
		from.Kind.HasDate() && to.Kind.HasDate(),
		from.Kind == sqltype.Float4 && to.Kind == sqltype.Float8,
		exact(from) && exact(to) && (!d.StaleRows || holdsOther(to, from)):
		return cast
	case from.Kind == sqltype.Bit && to.Kind == sqltype.Bit && (!d.StaleRows || !d.inKey(*c)):
		return "::int8" + cast // a direct cast would pad on the right
	}
	return ""
}

func isText(c *events.Column) bool {
	return c.Type.IsText() || c.Type == events.Enum || c.Type == events.Set
}

// textConversion is conversion between two types of text. Stale values may be too long, and are then cut.
func (d differ) textConversion(c *column, stored sqltype.Type) string {
	cast, shrinks := "::"+c.sqlType.String(), !c.sqlType.IsAsLongAs(stored)
	switch folds := c.sqlType.Kind == sqltype.CIText && stored.Kind != sqltype.CIText; {
	case !d.StaleRows:
	case d.inKey(*c) && (shrinks || folds):
		return ""
	case shrinks && c.sqlType.Kind == sqltype.CIText:
		return "::" + sqltype.Sized(sqltype.VarChar, c.sqlType.Size()).String() + cast
	}
	return cast
}

// respells reports whether a column that stays text holds values that will be written otherwise from now on, as 1.5 is
// when it gains a decimal. A later change would not find its row by them.
func (d differ) respells(c column) bool {
	return !c.retype && !c.stored.Computed && c.stored.Type.Kind.IsAnyText() && spellsOtherwise(&d.Before.Columns[c.was], &d.After.Columns[c.at])
}

func spellsOtherwise(was, now *events.Column) bool {
	switch was.Type {
	case events.Decimal, events.Date, events.DateTime, events.Timestamp, events.Time, events.Float:
		return !now.Type.IsText() && (was.Type != now.Type || was.Scale != now.Scale)
	}
	return was.Type.IsInteger() && now.Type == events.Decimal && now.Scale > 0
}

// canonical returns a type of the catalog as the mapping writes it. That gives other types no modifiers.
func canonical(stored sqltype.Type) sqltype.Type {
	switch kind := stored.Kind; {
	case kind.In(sqltype.Numeric, sqltype.Bit), kind == sqltype.CIText && stored.Size() != sqltype.Unlimited:
		return stored
	case kind.In(sqltype.VarChar, sqltype.Time, sqltype.Timestamp, sqltype.TimestampTZ) && stored.Size() != sqltype.Unlimited:
		return sqltype.Sized(kind, stored.Size())
	}
	return stored.Bare()
}

// unlessAlias returns t, or an unknown type if the user wrote it with an alias. No cast or index is planned on the strength of one,
// because engines read them differently: integer has 64 bits on CockroachDB.
func unlessAlias(t sqltype.Type) sqltype.Type {
	if t.IsAlias() {
		return sqltype.Type{}
	}
	return t
}

// isExact reports whether a type holds a column's values as the exact numbers that they are.
func isExact(c *events.Column, t sqltype.Type) bool {
	return unlessAlias(t).Kind.IsExact() && c.Type != events.Time
}

// holdsOther reports whether one exact type holds all values of another. It errs towards no, which costs a reload or a stop,
// for two that only a change by hand brings here: a numeric without a precision, and an integer that is the new type already.
func holdsOther(wide, narrow sqltype.Type) bool {
	if wide.IsPlainNumeric() || wide.Kind.IsInteger() && wide.Kind == narrow.Kind {
		return false
	}
	return wide.Holds(narrow.Values())
}
