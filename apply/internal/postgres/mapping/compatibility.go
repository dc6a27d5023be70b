package mapping

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
)

// Compatibility is how well a column of the target takes the values of one of MySQL's.
type Compatibility uint8

// The degrees of compatibility.
const (
	Fits     Compatibility = iota
	Narrower               // it refuses or would change some values
	Clashes                // it refuses nearly all, or means something else by them
)

// Compatibility judges the target's column for column i. A type that a setting chooses is meant, and one that the profile gives or the dialect falls back on fits.
func (m *Mapper) Compatibility(t *events.Table, i int, to *catalog.Column) Compatibility {
	from := m.Converted(t, i)
	_, hasConversion := m.Rules.ConvertRule(t, i)
	switch {
	case hasConversion && from == &t.Columns[i]: // it does not take the column's type
		return Clashes
	case mergesKeys(t, i, to), isListInArray(from, to):
		return Clashes
	case m.IsChosen(t, i):
		return min(fitOf(from, to.Type), Narrower)
	}
	created := m.Type(t, i)
	isAsCreated := created.Kind == to.Type.Kind && created.Size() == to.Type.Size() && created.Scale() == to.Type.Scale()
	if isAsCreated && created != losslessType(from) {
		return Fits
	}
	return fitOf(from, to.Type)
}

// mergesKeys reports whether column i is in a key that is known to tell apart what the target's column does not.
func mergesKeys(t *events.Table, i int, to *catalog.Column) bool {
	from := &t.Columns[i]
	return (to.Loose || to.Type.Kind == sqltype.CIText) && slices.Contains(t.Key, i) &&
		(from.Type.IsBinary() || from.Collation != "" && !ignoresCase(from))
}

// isListInArray reports whether a SET or JSON goes to an array, which reads neither.
func isListInArray(from *events.Column, to *catalog.Column) bool {
	return to.Type.Kind == sqltype.Array && (from.Type == events.Set || from.Type == events.JSON)
}

// IsChosen reports whether target.types names the type of column i.
func (m *Mapper) IsChosen(t *events.Table, i int) bool {
	_, chosen := m.typeRule(t, i)
	return chosen
}

func fitsIf(holds bool) Compatibility {
	if holds {
		return Fits
	}
	return Narrower
}

// fitOf gives a type that it does not know, such as a domain or an extension's, the benefit of the doubt.
func fitOf(from *events.Column, to sqltype.Type) Compatibility {
	t := from.Type
	switch to.Kind {
	case sqltype.Array:
		return fitsIf(t == events.Vector && to.IsArrayOf(sqltype.Float4))
	case sqltype.Text, sqltype.VarChar, sqltype.BPChar:
		return fitsIf(!t.IsBinary() && to.Holds(sqltype.Texts(textLength(from))))
	case sqltype.CIText:
		return fitsIf(to.Holds(sqltype.Texts(textLength(from))))
	case sqltype.Int2, sqltype.Int4, sqltype.Int8, sqltype.Numeric, sqltype.Float4, sqltype.Float8, sqltype.Bool:
		return numberFit(from, to)
	case sqltype.Name, sqltype.Char, sqltype.Money:
		return Narrower
	case sqltype.Bytea:
		if t.IsBinary() || t.IsText() {
			return Fits
		}
	case sqltype.Bit, sqltype.VarBit:
		if t == events.Bit {
			return fitsIf(to.Holds(sqltype.BitStrings(from.Length)))
		}
	case sqltype.Date, sqltype.Timestamp, sqltype.TimestampTZ:
		if isDate(t) {
			return fitsIf(to.Holds(datesOf(from)))
		}
	case sqltype.Interval, sqltype.Time, sqltype.TimeTZ:
		if t == events.Time { // which goes from -838 to 838 hours
			return fitsIf(to.Holds(sqltype.Durations(from.Scale)))
		}
	case sqltype.JSON, sqltype.JSONB:
		if t == events.JSON || t.IsText() {
			return fitsIf(t == events.JSON)
		}
	case sqltype.UUID:
		if t == events.UUID || t == events.Binary || t == events.VarBinary || t.IsText() {
			return fitsIf(t == events.UUID || t == events.Binary && from.Length == 16)
		}
	default:
		return Fits
	}
	return Clashes
}

// textLength is the most characters that a value takes as text, or somewhat more.
func textLength(c *events.Column) int {
	const longestScalar = 67 // a DECIMAL with its sign and point
	switch t := c.Type; {
	case t.IsText():
		return c.Length
	case t == events.Set:
		return utf8.RuneCountInString(strings.Join(c.Labels, ","))
	case t == events.Enum && len(c.Labels) > 0:
		return utf8.RuneCountInString(slices.MaxFunc(c.Labels, func(a, b string) int { return utf8.RuneCountInString(a) - utf8.RuneCountInString(b) }))
	case t == events.JSON:
		return 1 << 30
	}
	return longestScalar
}

// numberFit judges a type of numbers, or bool.
func numberFit(from *events.Column, to sqltype.Type) Compatibility {
	hasFraction := isFloat(from.Type) || from.Type == events.Decimal && from.Scale != 0
	switch {
	case !isNumber(from.Type), hasFraction && (to.Kind.IsInteger() || to.Kind == sqltype.Bool):
		return Clashes
	case from.Type == events.TinyInt && from.Length == 1 && to.Kind == sqltype.Bool:
		return Fits
	}
	return fitsIf(to.Holds(numbersOf(from)))
}
