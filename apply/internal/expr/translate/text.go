package translate

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/internal/base/charset"
)

func textFunctions() map[string]function {
	// ofText is for a function that takes text and gives text of the same collation.
	ofText := func(sql func(t *translator, text string) string) function {
		return function{1, 1, func(t *translator, args []value) value {
			v := as(t, classText, args[0])
			return v.with(sql(t, v.sql))
		}}
	}
	return map[string]function{
		"lower lcase": ofText(func(t *translator, text string) string { return changeCase(t, "lower", unicode.ToLower, text) }),
		"upper ucase": ofText(func(t *translator, text string) string { return changeCase(t, "upper", unicode.ToUpper, text) }),
		"ltrim":       ofText(func(_ *translator, text string) string { return invoke("ltrim", text, "' '") }),
		"rtrim":       ofText(func(_ *translator, text string) string { return invoke("rtrim", text, "' '") }),
		"reverse":     ofText(func(_ *translator, text string) string { return invoke("reverse", text) }),
		"concat":      {1, many, concat}, "concat_ws": {2, many, concatWithSeparator},
		"length octet_length": {1, 1, byteLength}, "char_length character_length": {1, 1, characterLength},
		"substr substring": {2, 3, substring}, "left": {2, 2, left}, "right": {2, 2, right}, "substring_index": {3, 3, substringIndex},
		"trim": {3, 3, trim}, "replace": {3, 3, replace}, "repeat": {2, 2, repeat}, "lpad": {3, 3, pad("lpad")}, "rpad": {3, 3, pad("rpad")},
		"locate": {2, 2, locate}, "collate": {2, 2, collate},
		"like": {2, 3, like}, "regexp_like": {2, 3, regexpLike},
	}
}

func concat(t *translator, args []value) value {
	args = asStrings(t, args)
	return args[0].with(infix("||", sqlOf(args)...))
}

// concatWithSeparator does without the target's concat_ws, which no generated column or index may call.
func concatWithSeparator(t *translator, args []value) value {
	args = allAs(t, classText, asStrings(t, args))
	separator, parts := args[0].sql, []string{}
	for _, arg := range args[1:] {
		parts = append(parts, invoke("COALESCE", infix("||", separator, arg.sql), "''"))
	}
	return args[0].with(invoke("substr", infix("||", parts...), infix("+", invoke("char_length", separator), "1")))
}

// asString returns text or bytes.
func asString(t *translator, v value) value {
	if v.class == classBytes {
		return v
	}
	return as(t, classText, v)
}

func byteLength(t *translator, args []value) value {
	v := asString(t, args[0])
	set, known := charset.Lookup(charset.OfCollation(v.collation))
	switch {
	case v.class == classBytes, known && isUTF8(set.Name):
		return int4Of(invoke("octet_length", v.sql))
	case known && set.MaxLen == 1:
		return characterLength(t, args)
	}
	return t.refuse("it counts the bytes of text under the collation %s", v.collation)
}

func characterLength(t *translator, args []value) value {
	v := asString(t, args[0])
	if v.class == classBytes {
		return byteLength(t, args)
	}
	return int4Of(invoke("char_length", v.sql))
}

// position returns SQL for an argument that counts characters.
func position(t *translator, v value) string { return ofWidth(sqltype.Int4, rounded(t, v)).sql }

// count is position for a length. MySQL takes a negative one for zero.
func count(t *translator, v value) string {
	if v.isNonNegative() {
		return position(t, v)
	}
	return fmt.Sprintf("CASE WHEN %s < 0 THEN 0 ELSE %[1]s END", position(t, v))
}

func left(t *translator, args []value) value {
	v := asString(t, args[0])
	return v.with(invoke("substring", v.sql, "1", count(t, args[1])))
}

func right(t *translator, args []value) value {
	v := as(t, classText, args[0])
	return v.with(invoke("right", v.sql, count(t, args[1])))
}

func substring(t *translator, args []value) value {
	v, start := asString(t, args[0]), position(t, args[1])
	if n, ok := args[1].smallInteger(); ok && n > 0 {
		if len(args) == 3 {
			return v.with(invoke("substring", v.sql, start, count(t, args[2])))
		}
		return v.with(invoke("substring", v.sql, start))
	}
	// A negative start counts from the end. Zero, or one before the text's own start, gives nothing.
	length := characterLength(t, []value{v}).sql
	from := fmt.Sprintf("CASE WHEN %s > 0 THEN %[1]s WHEN %[1]s + %s < 0 THEN %[2]s + 1 ELSE %[2]s + 1 + %[1]s END", start, length)
	rest := v.with(invoke("substring", v.sql, from))
	if len(args) == 3 {
		return left(t, []value{rest, args[2]})
	}
	return rest
}

func substringIndex(t *translator, args []value) value {
	v := as(t, classText, args[0])
	delimiter, n := constantText(t, args[1], "the delimiter of SUBSTRING_INDEX"), constant(t, args[2], "the count of SUBSTRING_INDEX")
	sql, fields := v.sql, max(n, -n)
	if n < 0 {
		runes := []rune(delimiter)
		slices.Reverse(runes)
		sql, delimiter = invoke("reverse", sql), string(runes)
	}
	switch quoted := regexp.QuoteMeta(delimiter); {
	case n == 0, delimiter == "":
		return left(t, []value{v, integerLiteral(0)})
	case fields == 1:
		sql = invoke("split_part", sql, postgres.Literal(delimiter), "1")
	case utf8.RuneCountInString(delimiter) == 1 && fields <= maxRepeats:
		sql = invoke("substring", sql, postgres.Literal(fmt.Sprintf("^(?:[^%s]*%[1]s){0,%d}[^%[1]s]*", quoted, fields-1)))
	default:
		return t.refuse("SUBSTRING_INDEX is not translated for this delimiter and count")
	}
	if n < 0 {
		sql = invoke("reverse", sql)
	}
	return v.with(sql)
}

// trims has for each side the target's function, which removes any of some characters, and a pattern that removes a whole string.
var trims = map[string]struct{ function, pattern string }{
	"both": {"btrim", "^(?:%s)+|(?:%[1]s)+$"}, "leading": {"ltrim", "^(?:%s)+"}, "trailing": {"rtrim", "(?:%s)+$"},
}

func trim(t *translator, args []value) value {
	v, removed, side := as(t, classText, args[0]), constantText(t, args[1], "what TRIM removes"), trims[args[2].word()]
	if utf8.RuneCountInString(removed) <= 1 {
		return v.with(invoke(side.function, v.sql, postgres.Literal(removed)))
	}
	return v.with(invoke("regexp_replace", v.sql, postgres.Literal(fmt.Sprintf(side.pattern, regexp.QuoteMeta(removed))), "''", "'g'"))
}

func replace(t *translator, args []value) value {
	args = allAs(t, classText, asStrings(t, args))
	return args[0].with(invoke("replace", sqlOf(args)...))
}

func repeat(t *translator, args []value) value {
	v := as(t, classText, args[0])
	return v.with(invoke("repeat", v.sql, position(t, args[1])))
}

func pad(name string) func(*translator, []value) value {
	return func(t *translator, args []value) value {
		strs := allAs(t, classText, asStrings(t, []value{args[0], args[2]}))
		length, filler := constant(t, args[1], "the length of a padding"), constantText(t, strs[1], "a padding")
		if length < 0 || filler == "" {
			return t.refuse("%s is not translated for this length and padding", strings.ToUpper(name))
		}
		return strs[0].with(invoke(name, strs[0].sql, fmt.Sprint(length), strs[1].sql))
	}
}

func locate(t *translator, args []value) value {
	strs := folded(t, forSearch, allAs(t, classText, asStrings(t, args))...)
	return int4Of(invoke("strpos", strs[1], strs[0]))
}

func collate(t *translator, args []value) value {
	if args[1].word() == "binary" {
		return as(t, classBytes, args[0])
	}
	v := as(t, classText, args[0])
	v.collation, v.coercibility = args[1].word(), explicit
	return v
}
