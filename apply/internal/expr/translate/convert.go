package translate

import (
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/internal/base/charset"
)

// as converts a value to a class, as MySQL does where it needs one. A decimal or a float is never wanted as an integer here: see rounded.
func as(t *translator, to class, v value) value {
	switch {
	case v.class == to:
		return v
	case v.class == classNull:
		return value{sql: cast("NULL", classes[to].sqlType), class: to, width: sqltype.Numeric, coercibility: printed}
	case to == classBoolean:
		return booleanOf("(%s <> 0)", asNumber(t, v).sql)
	case to.isNumber():
		return widened(to, asNumber(t, v))
	case to == classText:
		return asText(t, v)
	case to == classBytes:
		return asBytes(t, v)
	case to == classJSON:
		return asJSON(t, v)
	}
	return asTemporal(t, to, v)
}

func allAs(t *translator, to class, values []value) []value {
	converted := make([]value, len(values))
	for i, v := range values {
		converted[i] = as(t, to, v)
	}
	return converted
}

func sqlOf(values []value) []string {
	list := make([]string, len(values))
	for i, v := range values {
		list[i] = v.sql
	}
	return list
}

func (t *translator) refuseConversion(v value, to class) value {
	return t.refuse("it takes %s for %s", v.class, to)
}

var plainNumber = regexp.MustCompile(`^-?\d+(\.\d+)?$`)

// asNumber returns an integer, a decimal or a float. Text that is no number is an error in the target, as in a strict sql_mode.
func asNumber(t *translator, v value) value {
	switch {
	case v.class == classNull:
		return int4Of(cast("NULL", "int4"))
	case v.class == classBoolean && v.isLiteral:
		return numberLiteral(v.literal)
	case v.class == classBoolean:
		return int4Of(cast(v.sql, "int4"))
	case v.class.isNumber():
		return v
	case v.isHex && len(v.literal) <= 8:
		n := numberLiteral(new(big.Int).SetBytes([]byte(v.literal)).String())
		n.unsigned = true
		return n
	case v.isLabel:
		return t.refuse("it takes an ENUM or a SET for a number")
	case v.class == classText && v.isLiteral && !plainNumber.MatchString(v.literal):
	case v.class == classText, v.class == classJSON:
		return floatOf(cast(numeral(t, v), "float8"))
	}
	return t.refuse("it takes %s for a number", v.class)
}

// numeral returns SQL for the digits that text or JSON holds.
func numeral(t *translator, v value) string {
	if v.class != classJSON {
		return v.sql
	}
	text := unquote(t, []value{v}).sql
	return fmt.Sprintf("CASE %s WHEN 'true' THEN '1' WHEN 'false' THEN '0' ELSE %[1]s END", text)
}

// widened returns a number in a class that holds it.
func widened(to class, v value) value {
	switch {
	case v.class >= to:
		return v
	case to == classFloat:
		return floatOf(cast(v.sql, "float8"))
	case v.width != sqltype.Numeric:
		v.sql = cast(v.sql, "numeric")
	}
	v.class = classDecimal
	return v
}

// ofWidth returns an integer in a type of the target that is at least as wide as its own.
func ofWidth(width sqltype.Kind, v value) value {
	if v.width != width {
		v.sql, v.width = cast(v.sql, width.String()), width
	}
	return v
}

// exact returns a value as a decimal without going by a float, so that text keeps all its digits.
func exact(t *translator, v value) value {
	const unknownScale = 30
	switch n := asNumber(t, v); {
	case v.class == classFloat: // the target's own cast would keep only 15 digits
		v.sql = cast(v.sql, "text")
	case n.class == classFloat:
		v.sql = numeral(t, v)
	default:
		return widened(classDecimal, n)
	}
	return value{sql: cast(v.sql, "numeric"), class: classDecimal, scale: unknownScale, held: unknownScale}
}

// rounded returns the nearest integer. A half goes away from zero, except that a float's goes to the even one.
func rounded(t *translator, v value) value {
	switch n := asNumber(t, v); {
	case n.class == classInteger:
		return n
	case v.class == classFloat:
		return value{sql: cast(v.sql, "int8"), class: classInteger, width: sqltype.Int8}
	case v.class == classJSON: // a number with a point is a float there
		digits := numeral(t, v)
		sql := fmt.Sprintf("CASE WHEN strpos(%s, '.') > 0 THEN %s ELSE %s END", digits, cast(cast(n.sql, "int8"), "numeric"), cast(digits, "numeric"))
		return value{sql: sql, class: classInteger, width: sqltype.Numeric}
	}
	return value{sql: invoke("round", exact(t, v).sql), class: classInteger, width: sqltype.Numeric}
}

// atScale returns the SQL of a number without the digits that MySQL computes with and does not show.
func atScale(v value) string {
	if v.class != classDecimal || v.held <= v.scale {
		return v.sql
	}
	return invoke("round", v.sql, fmt.Sprint(v.scale))
}

func asText(t *translator, v value) value {
	text := value{class: classText, collation: "utf8mb4_bin", coercibility: printed}
	switch {
	case v.class == classBytes && v.isLiteral:
		return textLiteral(t, v.literal, "utf8mb4_bin")
	case v.unprintable, v.class == classFloat, v.class == classBytes:
		return t.refuseConversion(v, classText)
	case v.class == classDecimal:
		text.sql = cast(invoke("round", v.sql, fmt.Sprint(v.scale)), "text")
	case v.class.isNumber():
		text.sql = cast(asNumber(t, v).sql, "text")
	case v.class == classJSON:
		text.sql, text.coercibility = cast(v.sql, "text"), implicit
	default:
		text.sql = printTemporal(t, v)
	}
	return text
}

func asBytes(t *translator, v value) value {
	text := as(t, classText, v)
	if set := charset.OfCollation(text.collation); text.class == classText && !isUTF8(set) {
		return t.refuse("it reads the bytes of text in the character set %s", set)
	}
	if text.isLiteral {
		return bytesLiteral(text.literal)
	}
	// convert_to would do, but no generated column or index may call it.
	sql := invoke("decode", invoke("replace", text.sql, postgres.Literal(`\`), postgres.Literal(`\\`)), "'escape'")
	return value{sql: sql, class: classBytes, collation: "binary", coercibility: text.coercibility}
}

// asStrings converts values to text in the collation that MySQL would choose for them, or to bytes if that is binary.
func asStrings(t *translator, values []value) []value {
	strs := slices.Clone(values)
	chosen := value{class: classText, collation: "utf8mb4_bin", coercibility: printed}
	for i, v := range strs {
		if v.class != classBytes {
			strs[i] = as(t, classText, v)
		}
		if v := strs[i]; v.coercibility < chosen.coercibility || v.coercibility == chosen.coercibility && rank(v.collation) > rank(chosen.collation) {
			chosen = v
		}
	}
	strs = allAs(t, chosen.class, strs)
	for i := range strs {
		strs[i].collation, strs[i].coercibility = chosen.collation, chosen.coercibility
	}
	return strs
}

// rank decides between collations of one coercibility: bytes beat text, Unicode beats other character sets, and _bin beats its siblings.
func rank(collation string) (rank int) {
	for _, wins := range []bool{
		collation == "binary", strings.HasPrefix(collation, "utf8mb4"), strings.HasPrefix(collation, "utf"), strings.HasSuffix(collation, "_bin"),
	} {
		rank *= 2
		if wins {
			rank++
		}
	}
	return rank
}

// unified converts the values that a function such as COALESCE chooses from to one class. It also returns their common description.
func unified(t *translator, values []value) ([]value, value) {
	to, unprintable := classNull, false
	for _, v := range values {
		to = commonClass(to, v.class)
	}
	// MySQL makes text of a date beside a constant such as '1970-01-01'. That is nearly always taken for a date again.
	isOtherText := func(v value) bool {
		isDateConstant := v.isLiteral && isDateText(v.literal)
		return v.class != classNull && !v.class.hasDate() && !isDateConstant
	}
	if i := slices.IndexFunc(values, func(v value) bool { return v.class.hasDate() }); i >= 0 && to == classText && !slices.ContainsFunc(values, isOtherText) {
		to, unprintable = classDateTime, true
	}
	if to.isString() {
		values = asStrings(t, values)
		return values, values[0].with("")
	}
	common := value{class: to, width: sqltype.Int4, unsigned: true, unprintable: unprintable}
	converted := slices.Clone(values)
	for i, v := range values {
		if v.class != classNull {
			v = as(t, to, v)
			common.width, common.unsigned = max(common.width, v.width), common.unsigned && v.unsigned
			common.scale, common.held = max(common.scale, v.scale), max(common.held, v.held)
			converted[i], common.unprintable = v, common.unprintable || v.unprintable
		}
	}
	for i, v := range converted {
		if v.class == classInteger && common.width == sqltype.Numeric { // CockroachDB widens no branch by itself
			converted[i] = ofWidth(sqltype.Numeric, v)
		}
	}
	return converted, common
}

func commonClass(a, b class) class {
	switch {
	case a == b, a == classNull, b == classNull, a.isNumber() && b.isNumber():
		return max(a, b)
	case a.hasDate() && b.hasDate():
		return classDateTime
	}
	return classText
}
