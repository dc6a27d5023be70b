package check

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/target/catalog"
)

// fit is how well a column of the target takes the values of one of MySQL's.
type fit uint8

const (
	fits     fit = iota
	narrower     // it refuses or rounds some values
	clashes      // it refuses nearly all, or means something else by them
)

func fitsIf(holds bool) fit {
	if holds {
		return fits
	}
	return narrower
}

// fitOf gives a type that it does not know, such as a domain or an extension's, the benefit of the doubt.
func fitOf(from *events.Column, to *catalog.Column) fit {
	size, scale := modifiers(to.Type)
	t := from.Type
	switch to.Base {
	case "text", "varchar", "bpchar":
		return fitsIf(!t.IsBinary() && (size < 0 || size >= textLength(from)))
	case "int2", "int4", "int8", "numeric", "float4", "float8", "bool":
		return numberFit(from, to.Base, size, scale)
	case "bytea":
		if t.IsBinary() || t.IsText() {
			return fits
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
			return fitsIf(to.Base == "interval" && (size < 0 || size >= from.Scale))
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
		return fits
	}
	return clashes
}

// modifiers returns the numbers in a type's parentheses. The size is -1 if there are none.
func modifiers(sqlType string) (size, scale int) {
	size = -1
	_, numbers, _ := strings.Cut(sqlType, "(")
	_, _ = fmt.Sscanf(numbers, "%d,%d", &size, &scale) // either may be missing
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

func numberFit(from *events.Column, base string, precision, scale int) fit {
	const digitsPerBit = 0.30103
	isFloat := base == "float4" || base == "float8"
	bits, isWhole := integerBits[from.Type]
	switch t := from.Type; {
	case t == events.Bit:
		bits = max(from.Length, 1)
	case t == events.TinyInt && base == "bool" && from.Length == 1:
		return fits
	case isWhole && !from.Unsigned:
		bits--
	case isWhole:
	case t == events.Decimal && base == "numeric":
		return fitsIf(precision < 0 || scale >= from.Scale && precision-scale >= from.Length-from.Scale)
	case t == events.Decimal && from.Scale == 0:
		bits = int(float64(from.Length)/digitsPerBit) + 1
	case t == events.Decimal && isFloat:
		return narrower
	case (t == events.Float || t == events.Double) && (isFloat || base == "numeric"):
		return fitsIf(precision < 0 && (base != "float4" || t == events.Float))
	default:
		return clashes
	}
	if base == "numeric" {
		return fitsIf(precision < 0 || precision-scale > int(float64(bits)*digitsPerBit))
	}
	return fitsIf(exactBits[base] >= bits)
}
