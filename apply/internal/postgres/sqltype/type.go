// Package sqltype is the model of PostgreSQL's types. It parses a type into its kind and modifiers,
// prints it, and answers which values it holds. No other package reads the text of a type.
package sqltype

import (
	"fmt"
	"math"
	"strings"
)

// Type is a type of the target. It prints as it was written, so two spellings of one type are not equal.
type Type struct {
	Kind Kind

	element Kind
	// sized means that the type has numbers in parentheses, which are size and scale.
	sized       bool
	size, scale int
	// lastField is the finest field that an interval keeps, in microseconds. It is zero if that is the second.
	lastField int64
	// text is the type as SQL writes it, and name its name in pg_type: "character varying(6)" and "varchar".
	text, name string
}

// Unlimited is the Size of a type that has none.
const Unlimited = -1

// Of returns the type of a kind, without modifiers.
func Of(kind Kind) Type { return Type{Kind: kind, text: kind.String(), name: kind.String()} }

// NumericOf returns numeric(precision,scale).
func NumericOf(precision, scale int) Type {
	return FromCatalog(fmt.Sprintf("numeric(%d,%d)", precision, scale), Numeric.String())
}

// BitOf returns bit(length).
func BitOf(length int) Type { return Sized(Bit, length) }

// Sized returns the type of a kind with one modifier, such as varchar(20) or time(3).
func Sized(kind Kind, size int) Type {
	return FromCatalog(fmt.Sprintf("%s(%d)", kind, size), kind.String())
}

// FromCatalog returns the type that format_type prints as text, and that has the name in pg_type.
func FromCatalog(text, name string) Type {
	t := Type{Kind: kindNamed(name), text: text, name: name}
	elementText, isArray := strings.CutSuffix(text, "[]")
	if isArray {
		t.Kind, t.element = Array, kindNamed(strings.TrimPrefix(name, "_"))
	}
	if _, numbers, found := strings.Cut(text, "("); found {
		read, _ := fmt.Sscanf(strings.ReplaceAll(numbers, " ", ""), "%d,%d", &t.size, &t.scale) // either may be missing
		t.sized = read > 0
	}
	if t.Kind == Interval || t.element == Interval {
		lastWord := elementText[strings.LastIndexByte(elementText, ' ')+1:]
		t.lastField = intervalFields[strings.ToLower(lastWord)]
	}
	return t
}

// intervalFields has the microseconds in each field that is coarser than a second. The intervals that we write have no days.
var intervalFields = map[string]int64{"year": math.MaxInt64, "month": math.MaxInt64, "day": math.MaxInt64, "hour": 3600e6, "minute": 60e6}

// Parse returns a type as a user may write it. A name that it does not know has the kind Other.
func Parse(text string) Type {
	if element, isArray := strings.CutSuffix(text, "[]"); isArray {
		return FromCatalog(text, "_"+Parse(element).name)
	}
	if _, isDomain := citextLength(text); isDomain && strings.Contains(text, ".") {
		return Of(CIText).Beneath(text).Named(text)
	}
	before, rest, _ := strings.Cut(strings.ToLower(text), "(")
	_, after, _ := strings.Cut(rest, ")")
	name := strings.Join(strings.Fields(before+" "+after), " ")
	if kind, isAlias := aliases[name]; isAlias {
		name = kind.String()
	} else if strings.HasPrefix(name, "interval ") {
		name = Interval.String()
	}
	return FromCatalog(text, name)
}

// String returns the type as it was written.
func (t Type) String() string { return t.text }

// Size returns the first modifier: a length, a numeric's precision, or the decimals of a time's seconds.
// That of an array is its elements'.
func (t Type) Size() int {
	if !t.sized {
		return Unlimited
	}
	return t.size
}

// Scale returns how many decimals a type of numbers keeps. It is negative if the type rounds whole numbers too.
func (t Type) Scale() int {
	if t.Kind == Money {
		return 2
	}
	return t.scale
}

// IsPlainNumeric reports whether t is numeric without a precision, which holds any number.
func (t Type) IsPlainNumeric() bool { return t.Kind == Numeric && !t.sized }

// Resolution returns the microseconds in the smallest step of a type of dates or times. For any other type it is 1.
func (t Type) Resolution() int64 {
	switch {
	case t.Kind == Date:
		return 86_400e6
	case t.IsCoarseInterval():
		return t.lastField
	case t.sized && t.Kind.In(Timestamp, TimestampTZ, Time, TimeTZ, Interval):
		return microsPerDigit(t.size)
	}
	return 1
}

// microsPerDigit returns the microseconds in the last of so many decimals of a second.
func microsPerDigit(decimals int) int64 { return int64(math.Pow10(max(6-decimals, 0))) }

// IsCoarseInterval reports whether t is an interval without seconds, such as interval hour to minute.
func (t Type) IsCoarseInterval() bool { return t.Kind == Interval && t.lastField != 0 }

// IsArrayOf reports whether t is an array of elements of a kind.
func (t Type) IsArrayOf(kind Kind) bool { return t.Kind == Array && t.element == kind }

// Element returns the type of an array's elements. Any other type is returned as it is.
func (t Type) Element() Type {
	if t.Kind != Array {
		return t
	}
	return FromCatalog(strings.TrimSuffix(t.text, "[]"), strings.TrimPrefix(t.name, "_"))
}

// Bare returns t under its name in pg_type, without modifiers. It tells apart two types of the kind Other.
func (t Type) Bare() Type { return Type{Kind: t.Kind, element: t.element, text: t.name, name: t.name} }

// IsAlias reports whether t is written with another name than its own in pg_type, as bigint is.
func (t Type) IsAlias() bool {
	written, _, _ := strings.Cut(strings.ToLower(t.text), "(")
	return !t.Kind.In(Other, Array, CIText) && written != t.name
}

// Named returns t, or for an array its elements, written with another name.
func (t Type) Named(name string) Type {
	if t.Kind == Array {
		name += "[]"
	}
	t.text = name
	return t
}

// Unambiguous returns t with int4 in place of integer, which CockroachDB prints for int4 and reads as int8.
func (t Type) Unambiguous() Type {
	if t.Element().text == "integer" {
		return t.Named(Int4.String())
	}
	return t
}
