package sqltype

// Values is a set of values, such as all those of a column of the source or of a Type.
// The zero value is a set that no type is known to hold.
type Values struct {
	class class
	// digits and bits both measure the whole part of an exact number, without its sign. For a float, bits is its size.
	digits, bits int
	// decimals is how many digits follow the point, in a number or in the seconds of a time.
	decimals int
	// length counts characters or bits.
	length int
}

type class uint8

const (
	unknown class = iota
	exactNumbers
	anyNumbers
	floats
	texts
	bitStrings
	days
	timestamps
	durations
)

const digitsPerBit = 0.30103

// Integers returns the whole numbers of so many bits, not counting a sign.
func Integers(bits int) Values {
	return Values{class: exactNumbers, bits: bits, digits: int(float64(bits)*digitsPerBit) + 1}
}

// Decimals returns the numbers of so many digits, of which scale follow the point.
func Decimals(precision, scale int) Values {
	digits := precision - scale
	return Values{class: exactNumbers, digits: digits, bits: int(float64(digits)/digitsPerBit) + 1, decimals: scale}
}

// Floats returns the floating-point numbers of 32 or 64 bits.
func Floats(bits int) Values { return Values{class: floats, bits: bits} }

// Texts returns the texts of up to so many characters.
func Texts(length int) Values { return Values{class: texts, length: length} }

// BitStrings returns the strings of so many bits.
func BitStrings(length int) Values { return Values{class: bitStrings, length: length} }

// Days returns the dates without a time.
func Days() Values { return Values{class: days} }

// Timestamps returns the dates with a time, whose seconds have so many decimals.
func Timestamps(decimals int) Values { return Values{class: timestamps, decimals: decimals} }

// Durations returns the spans of time, also negative ones and those beyond a day, whose seconds have so many decimals.
func Durations(decimals int) Values { return Values{class: durations, decimals: decimals} }

// exactBits is how many bits of a whole number, without its sign, a kind keeps.
var exactBits = map[Kind]int{Bool: 1, Int2: 15, Int4: 31, Int8: 63, Float4: 24, Float8: 53}

// Values returns the values of a type of numbers or dates. For any other type it returns the zero value.
func (t Type) Values() Values {
	switch {
	case t.Kind.IsInteger():
		return Integers(exactBits[t.Kind])
	case t.IsPlainNumeric():
		return Values{class: anyNumbers}
	case t.Kind == Numeric:
		return Decimals(t.size, t.scale)
	case t.Kind == Float4:
		return Floats(32)
	case t.Kind == Float8:
		return Floats(64)
	case t.Kind == Date:
		return Days()
	case t.Kind.HasDate() && t.sized:
		return Timestamps(t.size)
	case t.Kind.HasDate():
		return Timestamps(6)
	}
	return Values{}
}

// Holds reports whether t stores every one of the values, and changes none.
func (t Type) Holds(v Values) bool { return t.reaches(v) && !t.Rounds(v) }

// reaches reports whether t is a type for such values, and large enough for all of them.
func (t Type) reaches(v Values) bool {
	switch v.class {
	case exactNumbers:
		if t.Kind == Numeric {
			return !t.sized || t.size-t.scale >= v.digits
		}
		bits, isNumber := exactBits[t.Kind]
		return isNumber && bits >= v.bits
	case anyNumbers:
		return t.IsPlainNumeric()
	case floats:
		return !t.sized && (t.Kind.IsFloat() || t.Kind == Numeric)
	case texts:
		return t.Kind.IsAnyText() && (!t.sized || t.size >= v.length)
	case bitStrings:
		return t.Kind.IsBits() && (!t.sized || t.size >= v.length)
	case days, timestamps:
		return t.Kind.HasDate()
	case durations:
		return t.Kind == Interval
	}
	return false
}

// Rounds reports whether t lacks decimals that some of the values have. The target drops those in silence,
// whereas it refuses a value that is too large.
func (t Type) Rounds(v Values) bool {
	switch v.class {
	case exactNumbers:
		return !t.IsPlainNumeric() && t.Scale() < v.decimals
	case anyNumbers:
		return !t.IsPlainNumeric()
	case floats:
		return !t.IsPlainNumeric() && t.Kind != Float8 && (t.Kind != Float4 || v.bits > 32)
	case timestamps, durations:
		return microsPerDigit(v.decimals)%t.Resolution() != 0
	}
	return false
}

// Widen returns the type that a column of type t needs in order to hold the values of another type too.
// It returns t and false if the column is to stay, because it holds them already or because no type is sure to hold both.
func (t Type) Widen(other Type) (wider Type, changed bool) {
	switch have, need := t.Kind, other.Kind; {
	case have.IsExact() && need == Text:
		return Of(Text), true
	case have == need && have != Numeric, t.Holds(other.Values()):
		return t, false
	case have.IsInteger() && need.IsInteger(), have == Float4 && need == Float8, have == Date && need == Timestamp:
		return Of(need), true
	case have.IsExact() && (need.IsFloat() || other.IsPlainNumeric()):
		return Of(Numeric), true
	case have.IsExact() && need.IsExact():
		a, b := t.Values(), other.Values()
		scale := max(a.decimals, b.decimals)
		return NumericOf(max(a.digits, b.digits)+scale, scale), true
	}
	return t, false
}

// IsAsLongAs reports whether t takes as many characters as another type of text, or as many decimals as another type of times.
func (t Type) IsAsLongAs(other Type) bool {
	const mostDecimals = 6
	if t.Kind.IsAnyText() {
		return !t.sized || other.sized && t.size >= other.size
	}
	return !t.sized || t.size >= mostDecimals || other.sized && t.size >= other.size
}
