package connect

import (
	"fmt"
	"strings"
	"unicode/utf16"
)

// Adjustment is how Debezium makes names legal in Avro. Other values than these change nothing.
type Adjustment string

// The adjustments.
const (
	Avro        Adjustment = "avro"         // an underscore for each illegal character
	AvroUnicode Adjustment = "avro_unicode" // its code, and that of the underscore too
)

// SchemaName adjusts a name that may have dots.
func (a Adjustment) SchemaName(name string) string { return a.adjust(name, true) }

// FieldName adjusts a name that may not.
func (a Adjustment) FieldName(name string) string { return a.adjust(name, false) }

func (a Adjustment) adjust(name string, dots bool) string {
	if a != Avro && a != AvroUnicode {
		return name
	}
	var legal strings.Builder
	for i, unit := range utf16.Encode([]rune(name)) {
		letter, digit := unit >= 'a' && unit <= 'z' || unit >= 'A' && unit <= 'Z', unit >= '0' && unit <= '9'
		switch {
		case letter, i > 0 && (digit || dots && unit == '.'):
			legal.WriteByte(byte(unit))
		case a == Avro && digit:
			legal.Write([]byte{'_', byte(unit)})
		case a == Avro:
			legal.WriteByte('_')
		case unit <= 0xFF:
			fmt.Fprintf(&legal, "_u00%x", unit)
		default:
			fmt.Fprintf(&legal, "_u%x", unit)
		}
	}
	return legal.String()
}
