package translate

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/replicant-cdc/replicant/apply/internal/expr/syntax"
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/internal/base/charset"
)

// class is MySQL's idea of a value's type. The classes of numbers are in the order in which they widen.
type class uint8

const (
	classNull class = iota
	// classBoolean is 0 or 1 in MySQL, and true or false in the target.
	classBoolean
	classInteger
	classDecimal
	classFloat
	classText
	classBytes
	classJSON
	classDate
	classDateTime
	// classInstant is a TIMESTAMP, which shows as a date and time only in some zone.
	classInstant
	classTime
)

// classes has each class's name for messages, and its type in the target.
var classes = [...]struct{ name, sqlType string }{
	classNull: {"NULL", "text"}, classBoolean: {"a condition", "bool"},
	classInteger: {"an integer", "numeric"}, classDecimal: {"a decimal", "numeric"}, classFloat: {"a floating-point number", "float8"},
	classText: {"text", "text"}, classBytes: {"binary data", "bytea"}, classJSON: {"JSON", "jsonb"},
	classDate: {"a date", "date"}, classDateTime: {"a DATETIME", "timestamp"}, classInstant: {"a TIMESTAMP", "timestamptz"}, classTime: {"a TIME", "interval"},
}

func (c class) String() string { return classes[c].name }

func (c class) isNumber() bool { return c >= classBoolean && c <= classFloat }

func (c class) hasDate() bool { return c >= classDate && c <= classInstant }

func (c class) isString() bool { return c == classText || c == classBytes }

// coercibility says how readily text gives up its collation for that of other text. The lowest wins.
type coercibility uint8

const (
	explicit coercibility = iota
	implicit
	coercible
	// printed is a number or a time that has become text.
	printed
)

// value is a translated expression.
type value struct {
	// sql needs no parentheses as an operand. If it starts with one, that encloses all of it.
	sql   string
	class class

	// width is an integer's type in the target: Int4 (or less), Int8 or Numeric.
	width sqltype.Kind
	// unsigned is MySQL's flag, under which a negative result is an error.
	unsigned bool
	// scale is the decimals that MySQL prints, of a number or of seconds. held is those that it computes with, which a division makes more.
	scale, held int

	collation    string
	coercibility coercibility
	// uuid, if set, is SQL for the same text or bytes as a uuid.
	uuid string

	// literal is the text or the bytes of a constant.
	literal   string
	isLiteral bool
	// isHex marks a literal such as 0x41, which is a number beside a number.
	isHex bool
	// isLabel marks an ENUM or a SET, whose number the target does not have.
	isLabel bool
	// unprintable means that MySQL prints the value otherwise than its class tells, as under ZEROFILL.
	unprintable bool
	// keyword is set, and nothing else, for a unit, a type or the like among a function's arguments.
	keyword *syntax.Node
}

var null = value{sql: "NULL"}

func cast(sql, to string) string { return "CAST(" + bare(sql) + " AS " + to + ")" }

// bare returns a value's SQL without its outer parentheses, for a place that needs none.
func bare(sql string) string {
	if strings.HasPrefix(sql, "(") {
		return sql[1 : len(sql)-1]
	}
	return sql
}

// enclosed returns a value's SQL in one pair of parentheses.
func enclosed(sql string) string {
	if sql == "" {
		return ""
	}
	return "(" + bare(sql) + ")"
}

// invoke returns the SQL of a call.
func invoke(function string, args ...string) string {
	list := make([]string, len(args))
	for i, arg := range args {
		list[i] = bare(arg)
	}
	return function + "(" + strings.Join(list, ", ") + ")"
}

// infix returns the SQL of operands that an operator joins.
func infix(operator string, operands ...string) string {
	if len(operands) == 1 {
		return operands[0]
	}
	return "(" + strings.Join(operands, " "+operator+" ") + ")"
}

func booleanOf(format string, args ...any) value {
	return value{sql: fmt.Sprintf(format, args...), class: classBoolean}
}

func int4Of(sql string) value { return value{sql: sql, class: classInteger, width: sqltype.Int4} }

func floatOf(sql string) value { return value{sql: sql, class: classFloat} }

// with returns a value of the same class and collation, which other SQL computes.
func (v value) with(sql string) value {
	return value{
		sql: sql, class: v.class, width: v.width, unsigned: v.unsigned, scale: v.scale, held: v.held,
		collation: v.collation, coercibility: v.coercibility,
	}
}

// smallInteger returns the number that a literal stands for, if it is whole and far from any overflow.
func (v value) smallInteger() (int, bool) {
	n, err := strconv.ParseInt(v.literal, 10, 31)
	return int(n), err == nil && v.isLiteral && v.class == classInteger
}

func (v value) isNonNegative() bool {
	return v.unsigned || v.class == classBoolean || v.isLiteral && v.class.isNumber() && !strings.HasPrefix(v.literal, "-")
}

// word returns a keyword's text, and "" for any other value.
func (v value) word() string {
	if v.keyword == nil {
		return ""
	}
	return v.keyword.Text
}

func integerLiteral(n int) value { return numberLiteral(strconv.Itoa(n)) }

// numberLiteral takes a number as MySQL writes it, with or without a minus sign.
func numberLiteral(text string) value {
	v := value{sql: text, class: classInteger, literal: text, isLiteral: true}
	if strings.HasPrefix(text, "-") {
		v.sql = "(" + text + ")"
	}
	_, fraction, hasPoint := strings.Cut(text, ".")
	n, signedErr := strconv.ParseInt(text, 10, 64)
	_, unsignedErr := strconv.ParseUint(text, 10, 64)
	switch {
	case strings.ContainsAny(text, "eE"):
		v.sql, v.class = cast(text, "float8"), classFloat
	case hasPoint, signedErr != nil && unsignedErr != nil:
		v.class, v.scale, v.held = classDecimal, len(fraction), len(fraction)
	case signedErr != nil:
		v.width, v.unsigned = sqltype.Numeric, true
	case n == int64(int32(n)):
		v.width = sqltype.Int4
	default:
		v.width = sqltype.Int8
	}
	return v
}

func bytesLiteral(data string) value {
	sql := invoke("decode", "'"+hex.EncodeToString([]byte(data))+"'", "'hex'")
	return value{sql: sql, class: classBytes, collation: "binary", coercibility: coercible, literal: data, isLiteral: true}
}

func stringLiteral(t *translator, n *syntax.Node) value {
	set := cmp.Or(n.Charset, "utf8mb4")
	switch isASCII := !strings.ContainsFunc(n.Text, func(r rune) bool { return r >= utf8.RuneSelf }); {
	case strings.Contains(n.Text, "????"):
		return t.refuse("the server shows question marks in place of a character, as it does for an emoji")
	case set == "binary":
		return bytesLiteral(n.Text)
	case !isASCII && !isUTF8(set), isWide(set):
		return t.refuse("it has a constant in the character set %s", set)
	}
	return textLiteral(t, n.Text, charset.DefaultCollation(set, t.MariaDB, t.Version))
}

func textLiteral(t *translator, text, collation string) value {
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return t.refuse("it has a constant with a NUL or with invalid UTF-8")
	}
	return value{sql: postgres.Literal(text), class: classText, collation: collation, coercibility: coercible, literal: text, isLiteral: true}
}

func isUTF8(set string) bool { return strings.HasPrefix(set, "utf8") || set == "ascii" }

// isWide reports whether a character set takes several bytes for a character of ASCII.
func isWide(set string) bool {
	return set == "ucs2" || set == "utf32" || strings.HasPrefix(set, "utf16")
}
