package translate

import (
	"fmt"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
)

func numberFunctions() map[string]function {
	// ofFloat takes a format for the SQL, which has the arguments as floats.
	ofFloat := func(count int, format string) function {
		return function{count, count, func(t *translator, args []value) value {
			var list []any
			for _, arg := range allAs(t, classFloat, args) {
				list = append(list, arg.sql)
			}
			return floatOf(fmt.Sprintf(format, list...))
		}}
	}
	return map[string]function{
		"+": {2, 2, arithmetic("+")}, "-": {2, 2, arithmetic("-")}, "*": {2, 2, arithmetic("*")},
		"/": {2, 2, divide}, "div": {2, 2, quotient}, "% mod": {2, 2, remainder}, "negate": {1, 1, negate},
		"&": {2, 2, bitwise("&")}, "|": {2, 2, bitwise("|")}, "^": {2, 2, bitwise("#")}, ">>": {2, 2, shiftRight},
		"abs": {1, 1, func(t *translator, args []value) value {
			n := wideEnough(asNumber(t, args[0]))
			return n.with(invoke("abs", n.sql))
		}},
		"sign": {1, 1, func(t *translator, args []value) value {
			return int4Of(cast(invoke("sign", asNumber(t, args[0]).sql), "int4"))
		}},
		"floor": {1, 1, whole("floor")}, "ceiling ceil": {1, 1, whole("ceil")},
		"round": {1, 2, toDecimals("round")}, "truncate": {2, 2, toDecimals("trunc")},
		"sqrt":      ofFloat(1, "CASE WHEN %s >= 0 THEN sqrt(%[1]s) END"),
		"pow power": ofFloat(2, "power(%s, %s)"),
		"rand": {0, 0, func(t *translator, _ []value) value {
			t.varies("a random value")
			t.draws++
			return floatOf("random()")
		}},
	}
}

const (
	maxScale = 30
	// divisionDigits is the default of div_precision_increment.
	divisionDigits = 4
	// wordDigits is how many digits MySQL's decimal arithmetic takes at a time.
	wordDigits = 9
)

// wideEnough returns an integer in 64 bits at least, which is what MySQL computes in.
func wideEnough(v value) value {
	if v.class != classInteger {
		return v
	}
	return ofWidth(max(v.width, sqltype.Int8), v)
}

// operands converts two values to the wider of their classes of number.
func operands(t *translator, args []value) (a, b value) {
	a, b = asNumber(t, args[0]), asNumber(t, args[1])
	if a.class == classFloat || b.class == classFloat {
		return widened(classFloat, a), widened(classFloat, b)
	}
	return a, b
}

func arithmetic(operator string) func(*translator, []value) value {
	return func(t *translator, args []value) value {
		a, b := operands(t, args)
		v := value{class: max(a.class, b.class), scale: max(a.scale, b.scale), held: max(a.held, b.held)}
		if operator == "*" {
			v.scale, v.held = min(a.scale+b.scale, maxScale), a.held+b.held
		}
		if v.class != classInteger {
			v.sql = infix(operator, a.sql, b.sql)
			return v
		}
		v.width, v.unsigned = max(a.width, b.width, sqltype.Int8), a.unsigned || b.unsigned
		if v.unsigned && operator != "-" && max(a.width, b.width) == sqltype.Int8 { // the result may need all 64 bits
			v.width = sqltype.Numeric
		}
		v.sql = infix(operator, ofWidth(v.width, a).sql, b.sql)
		if v.unsigned && (operator == "-" || !a.isNonNegative() || !b.isNonNegative()) {
			return neverNegative(v)
		}
		return v
	}
}

// neverNegative makes a negative result an error, as it is in MySQL's unsigned arithmetic. The target reports a division by zero.
func neverNegative(v value) value {
	v.sql = invoke("div", ofWidth(sqltype.Numeric, v).sql, cast(cast(infix(">=", v.sql, "0"), "int4"), "numeric"))
	v.width = sqltype.Numeric
	return v
}

// unsignedOf returns an integer's 64 bits as a number without a sign.
func unsignedOf(v value) value {
	if !v.isNonNegative() {
		v = ofWidth(sqltype.Numeric, v)
		v.sql = fmt.Sprintf("CASE WHEN %s < 0 THEN %[1]s + 18446744073709551616 ELSE %[1]s END", v.sql)
	}
	return value{sql: v.sql, class: classInteger, width: v.width, unsigned: true}
}

// divisor returns SQL that makes a division by zero what it is in MySQL: an error, or NULL.
func divisor(t *translator, v value) string {
	if t.RefusesZeroDivisor || v.isLiteral && strings.Trim(v.literal, "-0.") != "" {
		return v.sql
	}
	return invoke("NULLIF", v.sql, "0")
}

func divide(t *translator, args []value) value {
	a, b := operands(t, args)
	if a.class == classFloat {
		return floatOf(infix("/", a.sql, divisor(t, b)))
	}
	a, b = widened(classDecimal, a), widened(classDecimal, b)
	// MySQL cuts the quotient off after whole words, of which it takes enough for both operands and four more digits.
	inWords := func(digits int) int { return (digits + wordDigits - 1) / wordDigits * wordDigits }
	held := inWords(max(inWords(a.held)+inWords(b.held), a.held+b.held+divisionDigits))
	if held > 8*wordDigits {
		return t.refuse("it divides more decimals than MySQL keeps")
	}
	sql := infix("*", invoke("div", infix("*", a.sql, fmt.Sprintf("1e%d", held)), divisor(t, b)), fmt.Sprintf("1e-%d", held))
	return value{sql: sql, class: classDecimal, scale: min(a.scale+divisionDigits, maxScale), held: held}
}

func quotient(t *translator, args []value) value {
	a, b := exact(t, args[0]), exact(t, args[1])
	v := value{sql: invoke("div", a.sql, divisor(t, b)), class: classInteger, width: sqltype.Numeric, unsigned: a.unsigned || b.unsigned}
	if v.unsigned && (!a.isNonNegative() || !b.isNonNegative()) {
		return neverNegative(v)
	}
	return v
}

func remainder(t *translator, args []value) value {
	a, b := operands(t, args)
	if a.class == classFloat {
		return t.refuse("MOD is not translated for %s", a.class)
	}
	return value{
		sql: infix("%", a.sql, divisor(t, b)), class: max(a.class, b.class), width: max(a.width, b.width), unsigned: a.unsigned,
		scale: max(a.scale, b.scale), held: max(a.held, b.held),
	}
}

func negate(t *translator, args []value) value {
	n := asNumber(t, args[0])
	if n.isLiteral && !strings.HasPrefix(n.literal, "-") {
		return numberLiteral("-" + n.literal)
	}
	n = wideEnough(n)
	n = n.with("(- " + n.sql + ")")
	n.unsigned = false
	return n
}

// bits returns an integer for an operator on its 64 bits.
func bits(t *translator, v value) value {
	n := asNumber(t, v)
	if n.class != classInteger || n.width == sqltype.Numeric {
		return t.refuse("it takes the bits of what may not fit in a signed BIGINT")
	}
	return ofWidth(sqltype.Int8, n)
}

func bitwise(operator string) func(*translator, []value) value {
	return func(t *translator, args []value) value {
		a, b := bits(t, args[0]), bits(t, args[1])
		v := value{sql: infix(operator, a.sql, b.sql), class: classInteger, width: sqltype.Int8}
		v.unsigned = a.isNonNegative() && b.isNonNegative() || operator == "&" && (a.isNonNegative() || b.isNonNegative())
		return unsignedOf(v)
	}
}

func shiftRight(t *translator, args []value) value {
	n, by := bits(t, args[0]), constant(t, args[1], "a shift")
	if by < 0 || by > 62 {
		return t.refuse("it shifts by %d bits", by)
	}
	if n.isNonNegative() {
		return value{sql: infix(">>", n.sql, fmt.Sprint(by)), class: classInteger, width: sqltype.Int8, unsigned: true}
	}
	return quotient(t, []value{unsignedOf(n), integerLiteral(1 << by)})
}

// whole is for FLOOR and CEILING.
func whole(name string) func(*translator, []value) value {
	return func(t *translator, args []value) value {
		switch n := asNumber(t, args[0]); n.class {
		case classFloat:
			return floatOf(invoke(name, n.sql))
		case classDecimal:
			return value{sql: invoke(name, n.sql), class: classInteger, width: sqltype.Numeric}
		default:
			return n.with(n.sql)
		}
	}
}

// toDecimals is for ROUND and TRUNCATE. Both sides round a float's half to the even neighbour, and a decimal's away from zero.
func toDecimals(name string) func(*translator, []value) value {
	return func(t *translator, args []value) value {
		n, decimals := asNumber(t, args[0]), 0
		if len(args) > 1 {
			decimals = max(-maxScale, min(constant(t, args[1], "the number of decimals"), maxScale))
		}
		power := cast(fmt.Sprintf("1e%d", max(decimals, -decimals)), "float8")
		switch {
		case n.class == classFloat && decimals == 0:
			return floatOf(invoke(name, n.sql))
		case n.class == classFloat && decimals > 0:
			return floatOf(infix("/", invoke(name, infix("*", n.sql, power)), power))
		case n.class == classFloat:
			return floatOf(infix("*", invoke(name, infix("/", n.sql, power)), power))
		case n.class == classInteger && decimals >= 0:
			return n.with(n.sql)
		}
		v := n.with(invoke(name, widened(classDecimal, n).sql, fmt.Sprint(decimals)))
		v.width, v.scale = sqltype.Numeric, max(decimals, 0)
		if !t.MariaDB && t.Version >= 80021 { // it adds no zeros
			v.scale = min(v.scale, n.scale)
		}
		v.held = max(decimals, 0)
		return v
	}
}
