package translate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/expr/syntax"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/internal/base/charset"
)

func logicFunctions() map[string]function {
	truth := func(sql, number string) function {
		return function{0, 0, func(*translator, []value) value {
			return value{sql: sql, class: classBoolean, literal: number, isLiteral: true}
		}}
	}
	junction := func(operator string) function {
		return function{2, many, func(t *translator, args []value) value {
			return booleanOf("%s", infix(operator, sqlOf(allAs(t, classBoolean, args))...))
		}}
	}
	all := map[string]function{
		"true": truth("TRUE", "1"), "false": truth("FALSE", "0"),
		"and": junction("AND"), "or": junction("OR"), "xor": {2, 2, junction("<>").translate},
		"not": {1, 1, func(t *translator, args []value) value {
			return booleanOf("(NOT %s)", as(t, classBoolean, args[0]).sql)
		}},
		"isnull": {1, 1, func(_ *translator, args []value) value { return booleanOf("(%s IS NULL)", args[0].sql) }},
		"is":     {2, 2, is}, "in": {2, many, in}, "between": {3, 3, between},
		"if": {3, 3, choose}, "case": {3, many, choose}, "coalesce": {1, many, coalesce}, "ifnull": {2, 2, coalesce}, "nullif": {2, 2, nullIf},
		"greatest": {2, many, extreme("GREATEST")}, "least": {2, many, extreme("LEAST")},
		"cast": {2, 2, castTo},
	}
	for operator := range strings.FieldsSeq("= <> < <= > >= <=>") {
		all[operator] = function{2, 2, func(t *translator, args []value) value { return compare(t, operator, args[0], args[1]) }}
	}
	return all
}

// demanded translates a condition for which an error is as good as false, since both refuse the row.
// That allows JSON_VALID, which most targets can only answer by a cast that fails.
func demanded(t *translator, n *syntax.Node) string {
	isValidity := func(n *syntax.Node) bool { return n.IsCall("json_valid") && len(n.Args) == 1 }
	switch at := slices.IndexFunc(n.Args, isValidity); {
	case isValidity(n):
		v := t.translate(n.Args[0])
		if v.class == classJSON {
			return "TRUE"
		}
		return fmt.Sprintf("(%s IS NULL OR %s IS NOT NULL)", v.sql, cast(as(t, classText, v).sql, "json"))
	case n.IsCall("and") && len(n.Args) > 1:
		var terms []string
		for _, term := range n.Args {
			terms = append(terms, demanded(t, term))
		}
		return infix("AND", terms...)
	case n.IsCall("or") && len(n.Args) > 1 && at >= 0:
		var others []string
		for _, term := range slices.Delete(slices.Clone(n.Args), at, at+1) {
			others = append(others, as(t, classBoolean, t.translate(term)).sql)
		}
		if validity := demanded(t, n.Args[at]); validity != "TRUE" {
			return fmt.Sprintf("CASE WHEN %s IS FALSE THEN %s ELSE TRUE END", infix("OR", others...), validity)
		}
		return "TRUE"
	}
	return as(t, classBoolean, t.translate(n)).sql
}

func is(t *translator, args []value) value {
	switch word := args[1].word(); word {
	case "null", "unknown":
		return booleanOf("(%s IS NULL)", args[0].sql)
	case "true", "false":
		return booleanOf("(%s IS %s)", as(t, classBoolean, args[0]).sql, strings.ToUpper(word))
	}
	return t.refuse("IS is not translated before this word")
}

func compare(t *translator, operator string, a, b value) value {
	operands := comparands(t, strings.ContainsAny(operator, "<>") && operator != "<>" && operator != "<=>", a, b)
	return booleanOf("%s", infix(strings.Replace(operator, "<=>", "IS NOT DISTINCT FROM", 1), operands...))
}

func in(t *translator, args []value) value {
	subject, items := args[0], args[1:]
	isOdd := func(v value) bool { return v.class.isNumber() != items[0].class.isNumber() }
	if !slices.ContainsFunc(items, isOdd) {
		operands := comparands(t, false, args...)
		return booleanOf("(%s IN (%s))", operands[0], strings.Join(operands[1:], ", "))
	}
	// MySQL compares each sort of item in its own way.
	var terms []string
	for _, item := range items {
		terms = append(terms, compare(t, "=", subject, item).sql)
	}
	return booleanOf("%s", infix("OR", terms...))
}

func between(t *translator, args []value) value {
	if args[0].class == classTime && !t.MariaDB && t.Version < 80000 {
		return t.refuse("MySQL 5.7's BETWEEN does not compare a TIME as one")
	}
	operands := comparands(t, true, args...)
	return booleanOf("(%s BETWEEN %s AND %s)", operands[0], operands[1], operands[2])
}

// comparands returns SQL that the target compares as MySQL compares the values: for equality, and if asked for their order too.
func comparands(t *translator, ordered bool, values ...value) []string {
	has := func(test func(class) bool) bool {
		return slices.ContainsFunc(values, func(v value) bool { return test(v.class) })
	}
	all := func(c class) bool { return !has(func(other class) bool { return other != c && other != classNull }) }
	switch {
	case has(func(c class) bool { return c == classJSON }):
		return jsonComparands(t, ordered, values)
	case all(classBoolean), all(classDate), all(classInstant):
		return sqlOf(values)
	case has(class.hasDate):
		return sqlOf(allAs(t, classDateTime, values))
	case has(func(c class) bool { return c == classTime }):
		return sqlOf(allAs(t, classTime, values))
	case has(class.isNumber):
		return numberComparands(t, values)
	case ordered:
		return inOrder(t, asStrings(t, values))
	}
	return folded(t, forEquality, asStrings(t, values)...)
}

func numberComparands(t *translator, values []value) []string {
	numbers, widest := make([]value, len(values)), classInteger
	for i, v := range values {
		numbers[i] = asNumber(t, v)
		if t.MariaDB { // it compares the digits that it shows, and MySQL all that it holds
			numbers[i].sql = atScale(numbers[i])
		}
		widest = max(widest, numbers[i].class)
	}
	if widest == classFloat {
		numbers = allAs(t, classFloat, numbers)
	}
	return sqlOf(numbers)
}

// choose takes conditions and results by turns, and then the result for all other cases.
func choose(t *translator, args []value) value {
	if len(args)%2 == 0 {
		return t.refuse("CASE lacks a result")
	}
	var results []value
	for i := 1; i < len(args); i += 2 {
		results = append(results, args[i])
	}
	results, v := unified(t, append(results, args[len(args)-1]))
	v.sql = "CASE"
	for i, result := range results[:len(results)-1] {
		v.sql += " WHEN " + bare(as(t, classBoolean, args[2*i]).sql) + " THEN " + bare(result.sql)
	}
	v.sql += " ELSE " + bare(results[len(results)-1].sql) + " END"
	return v
}

func coalesce(t *translator, args []value) value {
	args, v := unified(t, args)
	v.sql = invoke("COALESCE", sqlOf(args)...)
	return v
}

func nullIf(t *translator, args []value) value {
	return choose(t, []value{compare(t, "=", args[0], args[1]), null, args[0]})
}

// extreme is for GREATEST and LEAST, which in the target pass over a NULL.
func extreme(name string) func(*translator, []value) value {
	return func(t *translator, args []value) value {
		args, v := unified(t, args)
		if v.class.isString() || v.class == classJSON {
			return t.refuse("%s is not translated for %s", name, v.class)
		}
		var nulls []string
		for _, arg := range args {
			if !arg.isLiteral {
				nulls = append(nulls, arg.sql+" IS NULL")
			}
		}
		v.sql = invoke(name, sqlOf(args)...)
		if len(nulls) > 0 {
			v.sql = fmt.Sprintf("CASE WHEN %s THEN NULL ELSE %s END", strings.Join(nulls, " OR "), v.sql)
		}
		return v
	}
}

func castTo(t *translator, args []value) value {
	v, to := args[0], args[1].keyword
	if to == nil {
		return t.refuse("CAST lacks a type")
	}
	var sizes [2]int
	for i, size := range to.Args[:min(len(sizes), len(to.Args))] {
		sizes[i] = constant(t, t.translate(size), "a type's size")
	}
	switch to.Text {
	case "signed":
		n := rounded(t, v)
		return ofWidth(sqltype.Int8, value{sql: n.sql, class: classInteger, width: n.width})
	case "unsigned":
		return unsignedOf(rounded(t, v))
	case "decimal":
		if sizes[0] == 0 {
			sizes[0] = 10
		}
		return value{sql: cast(exact(t, v).sql, sqltype.NumericOf(sizes[0], sizes[1]).String()), class: classDecimal, scale: sizes[1], held: sizes[1]}
	case "double":
		return as(t, classFloat, v)
	case "char":
		return castToString(t, v, to, sizes[0])
	case "json":
		return as(t, classJSON, v)
	case "date":
		return as(t, classDate, v)
	case "datetime":
		return withDecimals(t, as(t, classDateTime, v), sizes[0])
	case "timestamp": // only a literal has this type
		return as(t, classDateTime, v)
	case "time":
		return withDecimals(t, as(t, classTime, v), sizes[0])
	}
	return t.refuse("a CAST to %s is not translated", strings.ToUpper(to.Text))
}

func castToString(t *translator, v value, to *syntax.Node, length int) value {
	set := to.Charset
	switch {
	case set == "binary" && len(to.Args) == 0:
		v = as(t, classBytes, v)
	case set == "", isUTF8(set) && set != "ascii", v.class != classText && set != "binary", set == charset.OfCollation(v.collation):
		v = as(t, classText, v)
		if set == "" {
			set = "utf8mb4"
		}
		v.collation = charset.DefaultCollation(set, t.MariaDB, t.Version)
	default:
		return t.refuse("a CAST to the character set %s is not translated", set)
	}
	v.coercibility, v.isLabel, v.isHex = implicit, false, false
	if len(to.Args) > 0 {
		return left(t, []value{v, integerLiteral(length)})
	}
	return v
}
