package mapping

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/target/catalog"
)

// Compatibility is how well a column of the target takes the values of one of MySQL's.
type Compatibility uint8

// The degrees of compatibility.
const (
	Fits     Compatibility = iota
	Narrower               // it refuses or would change some values
	Clashes                // it refuses nearly all, or means something else by them
)

// Compatibility judges the target's column for column i. A type that a setting chooses is meant, and one that the dialect falls back on fits.
func (m *Mapper) Compatibility(t *events.Table, i int, to *catalog.Column) Compatibility {
	from := &t.Columns[i]
	switch {
	case mergesKeys(t, i, to), isListInArray(from, to):
		return Clashes
	case m.isChosen(t, i):
		return min(fitOf(from, to), Narrower)
	case m.Type(t, i) == to.Base && m.Type(t, i) != losslessType(from):
		return Fits
	}
	return fitOf(from, to)
}

// mergesKeys reports whether column i is in a key that is known to tell apart what the target's column does not.
func mergesKeys(t *events.Table, i int, to *catalog.Column) bool {
	from := &t.Columns[i]
	return (to.Loose || to.Base == "citext") && slices.Contains(t.Key, i) && (from.Type.IsBinary() || from.Collation != "" && !ignoresCase(from))
}

// isListInArray reports whether a SET or JSON goes to an array, which reads neither.
func isListInArray(from *events.Column, to *catalog.Column) bool {
	return isArray(to) && (from.Type == events.Set || from.Type == events.JSON)
}

func (m *Mapper) isChosen(t *events.Table, i int) bool {
	_, chosen := m.Rules.Types[t.String()+"."+t.Columns[i].Name]
	return chosen
}

func fitsIf(holds bool) Compatibility {
	if holds {
		return Fits
	}
	return Narrower
}

// fitOf gives a type that it does not know, such as a domain or an extension's, the benefit of the doubt.
func fitOf(from *events.Column, to *catalog.Column) Compatibility {
	size, scale := modifiers(to.Type)
	t := from.Type
	if isArray(to) {
		return fitsIf(t == events.Vector && to.Base == "_float4")
	}
	switch to.Base {
	case "text", "varchar", "bpchar":
		return fitsIf(!t.IsBinary() && (size < 0 || size >= textLength(from)))
	case "int2", "int4", "int8", "numeric", "float4", "float8", "bool":
		return numberFit(from, to.Base, size, scale)
	case "name", "char", "money":
		return Narrower
	case "bytea":
		if t.IsBinary() || t.IsText() {
			return Fits
		}
	case "bit", "varbit":
		if t == events.Bit {
			return fitsIf(size < 0 || size >= from.Length)
		}
	case "date", "timestamp", "timestamptz":
		if t == events.Date || t == events.DateTime || t == events.Timestamp {
			return fitsIf(t == events.Date || to.Base != "date" && (size < 0 || size >= from.Scale))
		}
	case "interval", "time", "timetz":
		if t == events.Time { // which goes from -838 to 838 hours
			return fitsIf(to.Base == "interval" && !isCoarse(to.Type) && (size < 0 || size >= from.Scale))
		}
	case "json", "jsonb":
		if t == events.JSON || t.IsText() {
			return fitsIf(t == events.JSON)
		}
	case "uuid":
		if t == events.UUID || t == events.Binary || t == events.VarBinary || t.IsText() {
			return fitsIf(t == events.UUID || t == events.Binary && from.Length == 16)
		}
	default:
		return Fits
	}
	return Clashes
}

func isCoarse(intervalType string) bool {
	_, coarse := intervalUnits[lastWord(intervalType)]
	return coarse
}

func lastWord(sqlType string) string {
	return strings.ToLower(sqlType[strings.LastIndexByte(sqlType, ' ')+1:])
}

// modifiers returns the numbers in a type's parentheses. The size is -1 if there are none.
func modifiers(sqlType string) (size, scale int) {
	size = -1
	_, numbers, _ := strings.Cut(sqlType, "(")
	_, _ = fmt.Sscanf(strings.ReplaceAll(numbers, " ", ""), "%d,%d", &size, &scale) // either may be missing
	return size, scale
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

var (
	integerBits = map[events.Type]int{events.TinyInt: 8, events.SmallInt: 16, events.MediumInt: 24, events.Int: 32, events.BigInt: 64, events.Year: 13}
	// exactBits is how many bits of a whole number, without its sign, a type keeps.
	exactBits = map[string]int{"bool": 1, "int2": 15, "int4": 31, "int8": 63, "float4": 24, "float8": 53}
)

func numberFit(from *events.Column, base string, precision, scale int) Compatibility {
	const digitsPerBit = 0.30103
	isFloat := base == "float4" || base == "float8"
	bits, isWhole := integerBits[from.Type]
	switch t := from.Type; {
	case t == events.Bit:
		bits = max(from.Length, 1)
	case t == events.TinyInt && base == "bool" && from.Length == 1:
		return Fits
	case isWhole && !from.Unsigned:
		bits--
	case isWhole:
	case t == events.Decimal && base == "numeric":
		return fitsIf(precision < 0 || scale >= from.Scale && precision-scale >= from.Length-from.Scale)
	case t == events.Decimal && from.Scale == 0:
		bits = int(float64(from.Length)/digitsPerBit) + 1
	case t == events.Decimal && isFloat:
		return Narrower
	case (t == events.Float || t == events.Double) && (isFloat || base == "numeric"):
		return fitsIf(precision < 0 && (base != "float4" || t == events.Float))
	default:
		return Clashes
	}
	if base == "numeric" {
		return fitsIf(precision < 0 || precision-scale > int(float64(bits)*digitsPerBit))
	}
	return fitsIf(exactBits[base] >= bits)
}
