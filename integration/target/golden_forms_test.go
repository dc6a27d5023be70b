package target_test

import (
	"regexp"
	"slices"
	"strings"
)

// A form is a statement without what depends on the user's tables and rows.

const quotedName = `"(?:[^"]|"")*"`

var (
	sqlLiteral = regexp.MustCompile(`(?:\bE)?'(?:[^']|'')*'`)
	// ownLiteral is a constant of replicant's in a statement on a user's table.
	ownLiteral    = regexp.MustCompile(`^'(-1ms|UTF8)'$`)
	scratchSchema = regexp.MustCompile(`\b_replicant_\w+\.`)
	sequenceName  = regexp.MustCompile(`\b\w+\.\w+_seq\b`)
	threePartName = regexp.MustCompile(quotedName + `\.` + quotedName + `\.` + quotedName)
	qualifiedName = regexp.MustCompile(quotedName + `(?:\.` + quotedName + `)+`)
	plainName     = regexp.MustCompile(quotedName)
	parameter     = regexp.MustCompile(`\$\d+`)
	parameterList = regexp.MustCompile(`\$n(?:, \$n)+([,)])`)
	numberedName  = regexp.MustCompile(`\b(c|part)\d+\b`)
	number        = regexp.MustCompile(`'[^']*'|(?:OFFSET |-)?\b\d+\b`)
	scale         = regexp.MustCompile(`(\w\(\d+,)\d+`)
	counter       = regexp.MustCompile(`(START WITH |\w\()\d+`)
	ownerLiteral  = regexp.MustCompile(`(table_schema|table_name|stream|foreign_keys WHERE id) = '[^']*'`)
	writerCount   = regexp.MustCompile(`(w\.writer|\)\)) = \d+`)
	typeName      = `((?:timestamp|time)(?:\(N\))? with(?:out)? time zone|double precision|(?:character|bit) varying|` +
		`tbl|u?[a-z]+[248]?)((?:\(N(?:, ?N)?\))?(?:\[\])?)`
	castType   = regexp.MustCompile(`(\$n|u\.c|'…'|name|\(N\)|::T)::` + typeName)
	columnType = regexp.MustCompile(`(^CREATE TABLE tbl \(name |ADD COLUMN name |name TYPE )` + typeName)
	sqlToken   = regexp.MustCompile(`'(?:[^']|'')*'|[\w$.]+|\s+|.`)
)

// formsOf returns the forms of what a message holds: its statements, each part of a CREATE TABLE, and the types that they name.
func formsOf(sql string) (forms []string) {
	if strings.HasPrefix(sql, "--") || sql == "SELECT 1" { // pings come when they will
		return nil
	}
	sql = sequenceName.ReplaceAllString(sql, `"schema"."sequence"`)
	sql = scratchSchema.ReplaceAllString(strings.Join(strings.Fields(sql), " "), "_replicant.")
	for _, statement := range splitOutside(sqlToken.FindAllString(sql, -1), ";") {
		statement = parameter.ReplaceAllString(statement, "$$n")
		statement = strings.ReplaceAll(parameterList.ReplaceAllString(statement, "$$n…$1"), "IN ($n…)", "IN ($n)")
		statement = numberedName.ReplaceAllString(statement, "$1")
		if !strings.Contains(statement, `"`) {
			if !strings.HasPrefix(statement, "SET ") && !strings.Contains(statement, "CONFIGURE ZONE") {
				statement = hideNumbers(writerCount.ReplaceAllString(ownerLiteral.ReplaceAllString(statement, "$1 = '…'"), "$1 = N"))
			}
			forms = append(forms, shortenLists(statement))
			continue
		}
		for _, part := range tableParts(anonymous(statement)) {
			for _, typed := range []*regexp.Regexp{columnType, castType, castType} {
				for _, match := range typed.FindAllStringSubmatch(part, -1) {
					forms = append(forms, "T = "+match[2]+match[3])
				}
				part = typed.ReplaceAllString(part, "${1}::T")
				if typed == columnType {
					part = strings.Replace(part, " ::T", " T", 1)
				}
			}
			forms = append(forms, abbreviated(shortenLists(strings.ReplaceAll(part, "::T::T", "::T")))...)
		}
	}
	return forms
}

// abbreviations name the pieces that many forms share.
var abbreviations = map[string]*regexp.Regexp{
	"ROWS":  regexp.MustCompile(`\((VALUES \(\$n::T\)|SELECT unnest\(\$n\))\) AS u \(c\)`),
	"CHUNK": regexp.MustCompile(`true( AND \(w\.name\) (>|<=) \(\$n::T\))+|\btrue\b`),
	"name":  regexp.MustCompile(`extract\(epoch FROM name\)`),
	"RANGE": regexp.MustCompile(`1 = 1( AND \(\(name\) (>|<=) \([^)]*\)\))*`),
}

// abbreviated returns a form with those names in it, and a form for what each stands for.
func abbreviated(form string) (forms []string) {
	for name, piece := range abbreviations {
		if name == "CHUNK" && !strings.Contains(form, " AS w ") {
			continue
		}
		form = piece.ReplaceAllStringFunc(form, func(text string) string {
			forms = append(forms, name+" = "+text)
			return name
		})
	}
	return append(forms, shortenLists(form))
}

// hideNumbers keeps those in literals, and 0 and 1 unless they are a bound, which are replicant's own.
func hideNumbers(sql string) string {
	return number.ReplaceAllStringFunc(sql, func(token string) string {
		switch {
		case strings.HasPrefix(token, "OFFSET "):
			return "OFFSET N"
		case token == "0", token == "1", strings.HasPrefix(token, "'"):
			return token
		}
		return "N"
	})
}

// anonymous replaces the user's names and values.
func anonymous(sql string) string {
	var kept []string
	sql = sqlLiteral.ReplaceAllStringFunc(sql, func(literal string) string {
		if !ownLiteral.MatchString(literal) && (literal != "'-infinity'" || !strings.HasPrefix(sql, "UPDATE ")) {
			literal = "'…'"
		}
		kept = append(kept, literal)
		return "\x00"
	})
	sql = threePartName.ReplaceAllString(sql, "tbl.name")
	sql = plainName.ReplaceAllString(qualifiedName.ReplaceAllString(sql, "tbl"), "name")
	sql = hideNumbers(counter.ReplaceAllString(scale.ReplaceAllString(sql, "${1}N"), "${1}N"))
	for _, literal := range kept {
		sql = strings.Replace(sql, "\x00", literal, 1)
	}
	return sql
}

// tableParts returns a CREATE TABLE for each column and constraint of one, and any other statement as it is.
func tableParts(sql string) []string {
	head, body, _ := strings.Cut(sql, "(")
	if !strings.HasPrefix(head, "CREATE TABLE ") || !strings.HasSuffix(body, ")") {
		return []string{sql}
	}
	parts := splitOutside(sqlToken.FindAllString(strings.TrimSuffix(body, ")"), -1), ",")
	for i := range parts {
		parts[i] = head + "(" + parts[i] + ")"
	}
	return parts
}

// splitOutside splits at a separator that is outside parentheses.
func splitOutside(tokens []string, separator string) (parts []string) {
	start := 0
	for i, token := range append(tokens, separator) {
		if token == separator && balanced(tokens[start:i]) {
			if part := strings.TrimSpace(strings.Join(tokens[start:i], "")); part != "" {
				parts = append(parts, part)
			}
			start = i + 1
		}
	}
	return parts
}

func balanced(tokens []string) bool {
	depth := 0
	for _, token := range tokens {
		switch token {
		case "(":
			depth++
		case ")":
			depth--
			if depth < 0 {
				return false
			}
		}
	}
	return depth == 0
}

var listSeparators = [][]string{{",", " "}, {","}, {" ", "AND", " "}, {" ", "OR", " "}}

// shortenLists leaves one of each run of equal items. The longest go first, since a short one may be the end of one item and the start of the next.
func shortenLists(sql string) string {
	const longestItem = 80
	tokens := sqlToken.FindAllString(sql, -1)
	for before := 0; before != len(tokens); {
		before = len(tokens)
		for size := min(longestItem, len(tokens)/2); size > 0; size-- {
			for _, separator := range listSeparators {
				if size > 1 || separator[0] == "," {
					tokens = dropRepeats(tokens, size, separator)
				}
			}
		}
	}
	return strings.Join(tokens, "")
}

// dropRepeats removes each separator that stands between two equal runs of size tokens, with the second of them.
func dropRepeats(tokens []string, size int, separator []string) []string {
	for at := size; at+len(separator)+size <= len(tokens); {
		item, next := tokens[at-size:at], at+len(separator)
		if slices.Equal(tokens[at:next], separator) && slices.Equal(tokens[next:next+size], item) && balanced(item) {
			tokens = slices.Delete(tokens, at, next+size)
		} else {
			at++
		}
	}
	return tokens
}
