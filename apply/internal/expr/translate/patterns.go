package translate

import (
	"cmp"
	"regexp"
	"strings"
	"unicode"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
)

// maxRepeats is the largest bound that PostgreSQL's regular expressions take.
const maxRepeats = 255

func like(t *translator, args []value) value {
	escape := `\`
	if len(args) == 3 {
		escape = constantText(t, args[2], "the escape character")
	}
	if len(escape) != 1 || unicode.IsLetter(rune(escape[0])) || strings.ContainsAny(escape, "%_") {
		return t.refuse("LIKE is not translated for this escape character")
	}
	strs := asStrings(t, args[:2])
	if pattern := strs[1].literal; (len(pattern)-len(strings.TrimRight(pattern, escape)))%2 == 1 {
		return t.refuse("a pattern ends in its escape character")
	}
	operands := folded(t, forLike, strs...)
	if escape == `\` {
		return booleanOf("(%s LIKE %s)", operands[0], operands[1])
	}
	return booleanOf("(%s LIKE %s ESCAPE %s)", operands[0], operands[1], postgres.Literal(escape))
}

func regexpLike(t *translator, args []value) value {
	if !t.MariaDB && t.Version < 80000 {
		return t.refuse("MySQL 5.7's REGEXP, which goes by bytes, is not translated")
	}
	subject, pattern := as(t, classText, args[0]), constantText(t, args[1], "a regular expression")
	common := asStrings(t, args[:2])[0]
	ignoringCase := common.class == classText && strings.HasSuffix(common.collation, "_ci")
	if len(args) == 3 {
		for _, flag := range constantText(t, args[2], "the flags of a regular expression") {
			if flag != 'i' && flag != 'c' {
				return t.refuse("the flag %c of REGEXP_LIKE is not translated", flag)
			}
			ignoringCase = flag == 'i'
		}
	}
	operator := "~"
	if ignoringCase {
		operator = "~*"
	}
	return booleanOf("(%s %s %s)", cased(t, subject.sql), operator, postgres.Literal(respell(t, pattern)))
}

// patternPart matches an escape, a class in brackets, the start of a group, a bound, or any other character.
var patternPart = regexp.MustCompile(`(?s)\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]\\])*\]|\(\?.?|\{[\d,]+\}|.`)

// foreignEscape matches an escape that the engines do not all read alike, and foreignClass such a class.
// ICU reads a class in a class, && and -- as operations on sets.
var (
	foreignEscape = regexp.MustCompile(`^\\[^dDsSwWbnrt[:punct:] ]`)
	foreignClass  = regexp.MustCompile(`\\[^dswnrt[:punct:] ]|&&|--|\[`)
	innerClass    = regexp.MustCompile(`\[:\w+:\]|\\[[:punct:]]`)
)

// respell returns a regular expression of MySQL's ICU or MariaDB's PCRE for the target. It takes only what they share with RE2.
func respell(t *translator, pattern string) string {
	if _, err := regexp.Compile(pattern); err != nil {
		t.refuse("it has a regular expression with look-around, back references or the like")
	}
	// A dot matches no line break in the source, and $ also matches before the last one.
	spellings := map[string]string{".": `[^\n\r]`, "$": `(?:\r\n|\r|\n)?$`, `\b`: `\y`}
	if t.MariaDB {
		spellings["."], spellings["$"] = `[^\n]`, `\n?$`
	}
	if t.isCockroachDB() {
		delete(spellings, `\b`)
	}
	return patternPart.ReplaceAllStringFunc(pattern, func(part string) string {
		isClass := part[0] == '[' && len(part) > 1
		if foreignEscape.MatchString(part) || strings.HasPrefix(part, "(?") && part != "(?:" ||
			isClass && foreignClass.MatchString(innerClass.ReplaceAllString(part[1:], "x")) {
			t.refuse("it has a regular expression with %s", part)
		}
		return cmp.Or(spellings[part], part)
	})
}
