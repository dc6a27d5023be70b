package predicate

import (
	"bytes"
	"cmp"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/sqlscan"
)

func orderSigned(a, b events.Value) int   { return cmp.Compare(a.Int(), b.Int()) }
func orderUnsigned(a, b events.Value) int { return cmp.Compare(a.Uint(), b.Uint()) }
func orderFloats(a, b events.Value) int   { return cmp.Compare(a.Float(), b.Float()) }
func orderDecimals(a, b events.Value) int { return compareDecimals(a.Bytes(), b.Bytes()) }

// compareDecimals takes numbers such as -0.50, without leading zeros.
func compareDecimals(a, b []byte) int {
	switch aIsNegative, bIsNegative := a[0] == '-', b[0] == '-'; {
	case aIsNegative && bIsNegative:
		return compareMagnitudes(b[1:], a[1:])
	case !aIsNegative && !bIsNegative:
		return compareMagnitudes(a, b)
	case isZero(a) && isZero(b):
		return 0
	case aIsNegative:
		return -1
	}
	return 1
}

func compareMagnitudes(a, b []byte) int {
	shared := min(len(a), len(b))
	switch order := cmp.Or(cmp.Compare(wholeDigits(a), wholeDigits(b)), bytes.Compare(a[:shared], b[:shared])); {
	case order != 0:
		return order
	case !isZero(a[shared:]):
		return 1
	case !isZero(b[shared:]):
		return -1
	}
	return 0
}

func wholeDigits(number []byte) int {
	if point := bytes.IndexByte(number, '.'); point >= 0 {
		return point
	}
	return len(number)
}

func isZero(number []byte) bool {
	return !slices.ContainsFunc(number, func(b byte) bool { return b > '0' })
}

func (c column) isUnsigned() bool { return c.Unsigned || c.Type == events.Bit }

func (c column) exactOrder() func(a, b events.Value) int {
	switch {
	case c.Type == events.Decimal:
		return orderDecimals
	case c.isUnsigned():
		return orderUnsigned
	}
	return orderSigned
}

// mixedOrder orders the values of one exact column against those of another.
func mixedOrder(a, b column) func(v, w events.Value) int {
	if (a.Type == events.Decimal) == (b.Type == events.Decimal) && a.isUnsigned() == b.isUnsigned() {
		return a.exactOrder()
	}
	return func(v, w events.Value) int {
		var first, second [20]byte
		return compareDecimals(a.digits(first[:0], v), b.digits(second[:0], w))
	}
}

func (c column) digits(room []byte, v events.Value) []byte {
	switch {
	case c.Type == events.Decimal:
		return v.Bytes()
	case c.isUnsigned():
		return strconv.AppendUint(room, v.Uint(), 10)
	}
	return strconv.AppendInt(room, v.Int(), 10)
}

var integerBits = map[events.Type]int{events.TinyInt: 8, events.SmallInt: 16, events.MediumInt: 24, events.Int: 32, events.BigInt: 64}

func power(base, exponent int) *big.Int {
	return new(big.Int).Exp(big.NewInt(int64(base)), big.NewInt(int64(exponent)), nil)
}

// limits returns an exact column's lowest and highest value, in units of its last decimal.
func (c column) limits() (lowest, highest *big.Int) {
	lowest, one := new(big.Int), big.NewInt(1)
	switch {
	case c.Type == events.Decimal:
		highest = power(10, cmp.Or(c.Length, 10))
		if !c.Unsigned {
			lowest.Sub(one, highest)
		}
	case c.Type == events.Bit:
		highest = power(2, cmp.Or(c.Length, 1))
	case c.Unsigned:
		highest = power(2, integerBits[c.Type])
	default:
		highest = power(2, integerBits[c.Type]-1)
		lowest.Neg(highest)
	}
	return lowest, highest.Sub(highest, one)
}

// number returns the number that MySQL takes a literal for beside this column.
func (c column) number(literal operand) (operand, error) {
	switch {
	case literal.isNumber():
		return literal, nil
	case literal.kind == hexNumber && len(literal.text) <= 8:
		return operand{kind: exactNumber, text: new(big.Int).SetBytes([]byte(literal.text)).String()}, nil
	case literal.kind == quotedText && c.Type != events.Bit: // an index on BIT would take the text's bytes
		digits, negative := strings.CutPrefix(literal.text, "-")
		if !sqlscan.IsNumber(digits) {
			break
		}
		if number, ok := parseNumber(digits); ok && negative {
			return negated(number), nil
		} else if ok {
			return number, nil
		}
	}
	return operand{}, c.refuse("holds numbers, and cannot be compared exactly with %s: write a number, without quotes", literal.brief())
}

// doubleDigits is how many decimal digits a DOUBLE always tells apart.
const doubleDigits = 15

func (c column) exactDomain(literals []operand) domain {
	// One literal with quotes, an exponent or hex makes MySQL compare them all as DOUBLE.
	asDouble := slices.ContainsFunc(literals, func(o operand) bool { return o.kind != exactNumber && !o.isNull() })
	lowest, highest := c.limits()
	unit := power(10, c.Scale)
	return domain{c.exactOrder(), func(literal operand) (point, error) {
		number, err := c.number(literal)
		if err != nil {
			return point{}, err
		}
		if number.kind == floatNumber {
			f, _ := strconv.ParseFloat(number.text, 64)
			number.text = strconv.FormatFloat(f, 'f', -1, 64)
		}
		whole, fraction, _ := strings.Cut(strings.TrimLeft(number.text, "-0"), ".")
		if asDouble && (len(whole)+max(len(fraction), c.Scale) > doubleDigits || c.Type == events.Bit && c.Length == 64) {
			return point{}, c.refuse("would be compared with %s in floating point, which is not exact at that size: "+
				"write the numbers in plain decimal digits, without quotes or an exponent", literal.brief())
		}
		exact, _ := new(big.Rat).SetString(number.text)
		units, rest := new(big.Int).DivMod(new(big.Int).Mul(exact.Num(), unit), exact.Denom(), new(big.Int))
		p := point{subject: c.sql()}
		switch {
		case c.Type == events.Decimal && rest.Sign() != 0:
			return point{}, c.tooFine(literal)
		case c.mayMistakeSign(units, len(literals) > 1):
			return point{}, c.refuse("cannot hold %s, and some servers mistake the sign of such a number: write one in the column's range", literal.brief())
		case units.Cmp(lowest) < 0:
			return point{fit: belowAll}, nil
		case units.Cmp(highest) > 0:
			units, p.fit = highest, justAbove
		case rest.Sign() != 0:
			p.fit = justAbove
		}
		p.sql = new(big.Rat).SetFrac(units, unit).FloatString(c.Scale)
		p.value, err = c.Parse(p.sql)
		return p, err
	}}
}

// mayMistakeSign reports whether a server may take a negative number for a large one, or a large one for a negative.
func (c column) mayMistakeSign(n *big.Int, inList bool) bool {
	switch {
	case c.Type == events.Bit:
		return n.Sign() < 0
	case c.Type == events.Decimal || !inList:
		return false
	case c.Unsigned:
		return n.Sign() < 0
	}
	return n.IsUint64() && !n.IsInt64()
}

func (c column) floatDomain() (domain, error) {
	if c.Length > 0 {
		return domain{}, c.refuse("is declared with a number of decimals, so MySQL compares it only roughly: make it a DECIMAL, or %s", useGenerated)
	}
	return domain{orderFloats, func(literal operand) (point, error) {
		number, err := c.number(literal)
		if err != nil {
			return point{}, err
		}
		f, _ := strconv.ParseFloat(number.text, 64)
		if f < 0 && c.Unsigned || f < -math.MaxFloat32 && c.Type == events.Float {
			return point{fit: belowAll}, nil
		}
		p := point{subject: c.sql()}
		if c.Type == events.Float { // MySQL widens the column, so no FLOAT equals 0.1
			narrow := float32(min(f, math.MaxFloat32))
			if float64(narrow) > f {
				narrow = math.Nextafter32(narrow, -math.MaxFloat32)
			}
			if float64(narrow) != f {
				f, p.fit = float64(narrow), justAbove
			}
		}
		if f == 0 {
			f = 0 // and not minus zero
		}
		p.value, p.sql = events.FloatValue(f), strconv.FormatFloat(f, 'e', -1, 64)
		return p, nil
	}}, nil
}

// memberDomain compares an ENUM by the number of its label, and a SET by the bits of its labels.
func (c column) memberDomain(literals []operand) (domain, error) {
	numbers := map[string]uint64{}
	for i, label := range c.Labels {
		if _, repeated := numbers[label]; repeated || label == "" || c.IsUnsure(i) {
			return domain{}, c.refuse("has labels that do not tell its numbers for certain: compare it with labels in quotes")
		}
		numbers[label] = uint64(i + 1)
		if c.Type == events.Set {
			numbers[label] = 1 << i
		}
	}
	if c.Type == events.Set && len(c.Labels) > 48 {
		return domain{}, c.refuse("has too many labels for MySQL to compare its number exactly: compare it with labels in quotes, or use LIKE")
	}
	isOther := func(o operand) bool { return o.kind != exactNumber && !o.isNull() }
	if slices.ContainsFunc(literals, isOther) {
		return domain{}, c.refuse("must be compared either with labels or with plain numbers: write all as labels in quotes")
	}
	isSet := c.Type == events.Set
	numberOf := func(v events.Value) (sum uint64) {
		labels := v.Bytes()
		if labels == nil { // a literal
			return v.Uint()
		}
		if !isSet {
			return numbers[string(labels)]
		}
		for label := range bytes.SplitSeq(labels, []byte(",")) {
			sum += numbers[string(label)]
		}
		return sum
	}
	asInteger := column{Column: &events.Column{Name: c.Name, Type: events.BigInt, Unsigned: true}}.exactDomain(nil)
	return domain{
		func(a, b events.Value) int { return cmp.Compare(numberOf(a), numberOf(b)) },
		func(literal operand) (point, error) {
			if literal.text[0] == '-' {
				return point{}, c.refuse("has no label with the number %s: compare it with labels in quotes", literal.brief())
			}
			p, err := asInteger.place(literal)
			p.subject = c.sql() + " + 0"
			return p, err
		},
	}, nil
}
