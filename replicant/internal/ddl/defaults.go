package ddl

import (
	"encoding/hex"
	"math"
	"math/big"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/replicant-cdc/replicant/events"
)

// storedDefault returns the default that v gives c. A literal whose stored value is not certain
// becomes an expression. The server refuses defaults that do not fit, except in floats.
func (s *session) storedDefault(c *events.Column, v literal) events.Default {
	switch {
	case v.kind == null:
		return events.Default{}
	case v.kind == characters && v.data == "" && !s.MariaDB && takesNoLiteral(c.Type):
		return events.Default{} // MySQL drops it with a warning
	case v.kind == now && (c.Type == events.Timestamp || c.Type == events.DateTime):
		return events.Default{Kind: events.NowDefault}
	case v.kind != now && v.kind != expression:
		if text, ok := s.storedText(c, v); ok {
			if value, err := c.Parse(text); err == nil {
				return events.Default{Kind: events.LiteralDefault, Text: string(c.AppendText(nil, value))}
			}
		}
	}
	return events.Default{Kind: events.ExpressionDefault, Text: v.sql}
}

func takesNoLiteral(t events.Type) bool {
	return t == events.Text || t == events.Blob || t == events.JSON || t == events.Geometry
}

func (s *session) storedText(c *events.Column, v literal) (string, bool) {
	switch t := c.Type; {
	case t == events.Date, t == events.DateTime, t == events.Timestamp:
		return s.storedDate(c, v)
	case t == events.Time:
		return s.storedTime(c, v)
	case v.kind == temporal:
		return "", false
	case t.IsInteger(), t == events.Decimal:
		return storedExact(c, v)
	case t == events.Float, t == events.Double:
		return storedFloat(c, v)
	case t == events.Bit:
		if v.kind != number {
			v.kind = octets
		}
		return storedExact(c, v)
	case t == events.Year:
		return storedYear(v)
	case t == events.Enum, t == events.Set:
		return storedMembers(c, v)
	case t.IsText(), t == events.Binary, t == events.VarBinary, t == events.Blob:
		return storedString(c, v)
	case t == events.UUID, t == events.Inet4, t == events.Inet6:
		return storedAddress(c, v)
	}
	return "", false
}

// numeral bounds digits and exponent, so that a short literal cannot ask for a huge number.
var numeral = sync.OnceValue(func() *regexp.Regexp { // its long repeats would slow every start
	return regexp.MustCompile(`^[-+]?(\d{1,400}(\.\d{0,400})?|\.\d{1,400})([eE][-+]?\d{1,3})?$`)
})

// approximate reports whether v is a floating-point literal.
func (v literal) approximate() bool { return v.kind == number && strings.ContainsAny(v.data, "eE") }

// numeral returns v as the digits of a number.
func (v literal) numeral() (string, bool) {
	if v.kind == octets {
		if len(v.data) > 8 {
			return "", false
		}
		return new(big.Int).SetBytes([]byte(v.data)).String(), true
	}
	digits := strings.Trim(v.data, " ")
	return digits, numeral().MatchString(digits)
}

// storedExact rounds halves away from zero.
func storedExact(c *events.Column, v literal) (string, bool) {
	digits, ok := v.numeral()
	if !ok || v.recoded || c.Type == events.Bit && strings.ContainsAny(digits, ".-") {
		return "", false
	}
	if v.approximate() {
		f, err := strconv.ParseFloat(digits, 64)
		if err != nil || c.Type != events.Decimal && (math.Abs(f) >= 1<<53 || math.Abs(f-math.Trunc(f)) == 0.5) {
			return "", false
		}
		digits = strconv.FormatFloat(f, 'g', -1, 64)
	}
	n, ok := new(big.Rat).SetString(digits)
	if !ok {
		return "", false
	}
	text := n.FloatString(c.Scale)
	if strings.Trim(text, "-0.") == "" {
		text = strings.TrimPrefix(text, "-")
	}
	return text, true
}

func storedFloat(c *events.Column, v literal) (string, bool) {
	digits, ok := v.numeral()
	f, err := strconv.ParseFloat(digits, 64)
	if !ok || err != nil || f == 0 && math.Signbit(f) {
		return "", false
	}
	if c.Length > 0 {
		whole, unit := math.Floor(f), math.Pow10(c.Scale)
		limit := math.Pow10(c.Length-c.Scale) - 1/unit
		f = max(-limit, min(limit, whole+math.RoundToEven((f-whole)*unit)/unit))
	}
	if c.Unsigned {
		f = max(f, 0)
	}
	if c.Type == events.Float {
		f = float64(float32(f))
	}
	return strconv.FormatFloat(f, 'g', -1, 64), !math.IsInf(f, 0)
}

func storedYear(v literal) (string, bool) {
	year, err := strconv.Atoi(v.data)
	if err != nil || year < 0 || v.kind == octets {
		return "", false
	}
	// Zero is the year 2000 in a string, unless that has four digits.
	if year < 100 && (year > 0 || v.kind == characters && len(v.data) != 4) {
		year = fullYear(year)
	}
	return strconv.Itoa(year), true
}

// plainNumeral matches the numbers that the server prints as they are written.
var plainNumeral = regexp.MustCompile(`^(0|-?[1-9]\d{0,63})(\.\d{1,30})?$|^-0\.\d{0,29}[1-9]0*$`)

func storedString(c *events.Column, v literal) (string, bool) {
	if v.kind == number {
		if !plainNumeral.MatchString(v.data) {
			return "", false
		}
		v.charset = utf8mb4
	}
	if c.Type.IsBinary() {
		data := v.data
		if c.Type == events.Binary {
			data += strings.Repeat("\x00", max(0, c.Length-len(data)))
		}
		return hex.EncodeToString([]byte(data)), !v.recoded && len(data) <= c.Length
	}
	text, exact := v.text(c.Charset)
	if c.Type == events.Char {
		text = strings.TrimRight(text, " ")
	}
	for excess := utf8.RuneCountInString(text) - c.Length; excess > 0 && exact; excess-- {
		text, exact = strings.CutSuffix(text, " ")
	}
	return text, exact && narrow(text, c.Charset) == text
}

func storedMembers(c *events.Column, v literal) (string, bool) {
	if v.kind == number {
		n, err := strconv.ParseUint(v.data, 10, 64)
		if err != nil {
			return "", false
		}
		return membersByNumber(c, n)
	}
	text, exact := v.text(c.Charset)
	if c.Charset != binaryCharset {
		text = strings.TrimRight(text, " ")
	}
	if !exact || c.Type == events.Set && text == "" {
		return "", exact
	}
	if c.Type == events.Enum {
		if i := findLabel(c, text); i >= 0 {
			return c.Labels[i], true
		}
		return "", false
	}
	var bits uint64
	for member := range strings.SplitSeq(text, ",") {
		i := findLabel(c, member)
		if i < 0 || len(c.Labels) > 64 {
			return "", false
		}
		bits |= 1 << i
	}
	return membersByNumber(c, bits)
}

func membersByNumber(c *events.Column, n uint64) (string, bool) {
	if c.Type == events.Enum {
		if n == 0 || n > uint64(len(c.Labels)) {
			return "", false
		}
		return c.Labels[n-1], true
	}
	var members []string
	for i, label := range c.Labels {
		if n>>i&1 != 0 {
			members = append(members, label)
		}
	}
	return strings.Join(members, ","), !slices.Contains(members, "")
}

// findLabel returns the position of the label that text names, or -1 if only the collation can tell.
func findLabel(c *events.Column, text string) int {
	if strings.HasSuffix(c.Collation, "_ci") {
		return slices.IndexFunc(c.Labels, func(label string) bool { return strings.EqualFold(label, text) })
	}
	return slices.Index(c.Labels, text)
}

var uuidText = regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)

// storedAddress reads MariaDB's UUID, INET4 and INET6 where its way to print them is the usual one.
func storedAddress(c *events.Column, v literal) (string, bool) {
	if v.kind != characters || v.charset == binaryCharset {
		return "", false
	}
	if c.Type == events.UUID {
		return strings.ToLower(v.data), uuidText.MatchString(v.data)
	}
	address, err := netip.ParseAddr(v.data)
	text := address.String()
	if c.Type == events.Inet4 {
		return text, err == nil && address.Is4()
	}
	// MariaDB also shortens a single group of zeros, and prints more addresses with dots.
	unusual := slices.Contains(strings.Split(text, ":"), "0") || strings.HasPrefix(text, "::") && strings.Count(text, ":") == 3 && !address.Is4In6()
	return text, err == nil && address.Is6() && !unusual
}
