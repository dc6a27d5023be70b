package translate

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
)

func jsonFunctions() map[string]function {
	return map[string]function{
		"json_extract": {2, 2, extract}, "json_unquote": {1, 1, unquote}, "json_value": {2, 3, scalarAt},
		"json_valid": {1, 1, isValid}, "json_type": {1, 1, typeOf}, "json_length": {1, 2, lengthOf},
		"json_array": {0, many, build("array", "[]")}, "json_object": {0, many, build("object", "{}")},
	}
}

func jsonOf(sql string) value { return value{sql: sql, class: classJSON} }

// jsonText describes text that comes out of JSON.
func jsonText(sql string) value {
	return value{sql: sql, class: classText, collation: "utf8mb4_bin", coercibility: implicit}
}

func asJSON(t *translator, v value) value {
	if v.class != classText && v.class != classInteger && v.class != classDecimal {
		return t.refuseConversion(v, classJSON)
	}
	return jsonOf(cast(as(t, classText, v).sql, "jsonb"))
}

// pathLeg matches a member, a member in quotes, or an element.
var pathLeg = regexp.MustCompile(`^\s*(?:\.([\pL_$][\pL\pN_$]*)|\.("(?:[^"\\]|\\.)*")|\[(\d{1,9})\])`)

func extract(t *translator, args []value) value {
	sql := as(t, classJSON, args[0]).sql
	path, isPath := strings.CutPrefix(strings.TrimSpace(constantText(t, args[1], "a JSON path")), "$")
	for isPath && path != "" && len(sql) <= maxLength {
		leg := pathLeg.FindStringSubmatch(path)
		if leg == nil {
			isPath = false
			break
		}
		member := leg[1]
		isPath, path = leg[2] == "" || json.Unmarshal([]byte(leg[2]), &member) == nil, path[len(leg[0]):]
		switch {
		case leg[3] == "":
			sql = infix("->", sql, textLiteral(t, member, "").sql)
		case strings.Trim(leg[3], "0") == "": // MySQL takes any other value for an array of itself
			sql = fmt.Sprintf("CASE jsonb_typeof(%s) WHEN 'array' THEN %[1]s -> 0 ELSE %[1]s END", sql)
		default:
			sql = infix("->", sql, leg[3])
		}
	}
	if !isPath {
		return t.refuse("it has a JSON path with more than members and elements")
	}
	return jsonOf(sql)
}

// contents returns SQL for a JSON string's text, or any other value's JSON. It is NULL for JSON's null.
func contents(sql string) string { return infix("#>>", sql, "'{}'") }

func unquote(t *translator, args []value) value {
	if args[0].class != classJSON {
		return t.refuse("JSON_UNQUOTE is not translated for %s", args[0].class)
	}
	return jsonText(invoke("COALESCE", contents(args[0].sql), cast(args[0].sql, "text")))
}

// scalarAt is JSON_VALUE, which gives NULL for what is no scalar or does not convert.
func scalarAt(t *translator, args []value) value {
	found := extract(t, args).sql
	text := contents(found)
	switch {
	case t.MariaDB:
		return jsonText(fmt.Sprintf("CASE WHEN jsonb_typeof(%s) IN ('string', 'number') THEN %s WHEN %[2]s = 'true' THEN '1' WHEN %[2]s = 'false' THEN '0' END", found, text))
	case len(args) < 3, args[2].keyword == nil:
	case args[2].word() == "char" && len(args[2].keyword.Args) == 1:
		length := constant(t, t.translate(args[2].keyword.Args[0]), "a type's size")
		return jsonText(fmt.Sprintf("CASE WHEN char_length(%s) <= %d THEN %[1]s END", text, length))
	case args[2].word() == "signed":
		number := jsonOf(fmt.Sprintf(`CASE WHEN jsonb_typeof(%s) IN ('number', 'boolean') OR %s ~ '^-?[0-9]+$' THEN %[1]s END`, found, text))
		return castTo(t, []value{number, args[2]})
	}
	return t.refuse("JSON_VALUE is not translated for this type")
}

func isValid(t *translator, args []value) value {
	switch v := args[0]; {
	case v.class == classJSON:
		return booleanOf("CASE WHEN %s IS NOT NULL THEN TRUE END", v.sql)
	case v.class == classText && t.isPostgreSQL(16):
		return booleanOf("(%s IS JSON)", v.sql)
	}
	return t.refuse("JSON_VALID needs PostgreSQL 16, unless a CHECK demands that it be true")
}

func typeOf(t *translator, args []value) value {
	sql := as(t, classJSON, args[0]).sql
	v := jsonText(fmt.Sprintf("CASE WHEN jsonb_typeof(%s) <> 'number' THEN upper(jsonb_typeof(%[1]s)) "+
		"WHEN strpos(%s, '.') > 0 THEN 'DOUBLE' WHEN %[1]s IS NOT NULL THEN 'INTEGER' END", sql, contents(sql)))
	if t.MariaDB {
		v.collation = "utf8mb3_general_ci"
	}
	return v
}

func lengthOf(t *translator, args []value) value {
	v := as(t, classJSON, args[0])
	if len(args) == 2 {
		v = extract(t, args)
	}
	return int4Of(fmt.Sprintf("CASE WHEN jsonb_typeof(%s) = 'array' THEN jsonb_array_length(%[1]s) "+
		"WHEN jsonb_typeof(%[1]s) = 'object' THEN jsonb_array_length(jsonb_path_query_array(%[1]s, '$.*')) WHEN %[1]s IS NOT NULL THEN 1 END", v.sql))
}

// build is for JSON_ARRAY and JSON_OBJECT.
func build(kind, empty string) func(*translator, []value) value {
	return func(t *translator, args []value) value {
		if len(args) == 0 {
			return jsonOf(cast("'"+empty+"'", "jsonb"))
		}
		t.varies("JSON_" + strings.ToUpper(kind))
		members := make([]string, len(args))
		for i, v := range args {
			switch {
			case v.class == classText, v.class == classNull, v.class == classDate:
				members[i] = cast(as(t, classText, v).sql, "text")
			case v.class == classBoolean && v.isLiteral, v.class == classInteger, v.class == classDecimal, v.class == classJSON:
				members[i] = atScale(v)
			default:
				return t.refuseConversion(v, classJSON)
			}
		}
		return jsonOf(invoke("jsonb_build_"+kind, members...))
	}
}

// jsonComparands is comparands for values of which one is JSON.
func jsonComparands(t *translator, ordered bool, values []value) []string {
	values = slices.Clone(values)
	hasNumber := slices.ContainsFunc(values, func(v value) bool { return v.class == classInteger || v.class == classDecimal })
	for i, v := range values {
		switch {
		case v.class == classJSON && t.MariaDB: // its JSON is text
			values[i] = unquote(t, []value{v})
		case t.MariaDB, v.class == classNull, hasNumber && (v.class == classInteger || v.class == classDecimal):
		case v.class == classJSON && hasNumber: // JSON's null comes before all numbers, and all else after them
			values[i].sql = fmt.Sprintf("CASE WHEN jsonb_typeof(%s) = 'number' THEN %s WHEN jsonb_typeof(%[1]s) = 'null' THEN -1e99 WHEN %[1]s IS NOT NULL THEN 1e99 END",
				v.sql, cast(contents(v.sql), "numeric"))
		case ordered, hasNumber:
			t.refuse("it orders JSON, or compares it with values of several sorts")
		case v.class == classText && v.isLiteral:
			quoted, _ := json.Marshal(v.literal) // a string always has a form in JSON
			values[i].sql = cast(postgres.Literal(string(quoted)), "jsonb")
		case v.class == classBoolean && v.isLiteral:
			values[i].sql = cast("'"+strings.ToLower(v.sql)+"'", "jsonb")
		case v.class != classJSON:
			t.refuse("it compares JSON with %s", v.class)
		}
	}
	if t.MariaDB {
		return comparands(t, ordered, values...)
	}
	return sqlOf(values)
}
