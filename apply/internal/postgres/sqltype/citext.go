package sqltype

import (
	"regexp"
	"strconv"
	"strings"
)

// citext takes no length, so a domain over it holds that of a VARCHAR. Unlike a check
// on the column, a domain goes when an application's migration gives the column another type.

const citextDomainPrefix = "citext_"

// citextDomain matches such a domain's name, which may have a schema and quotes.
var citextDomain = regexp.MustCompile(`(?:^|\.)"?` + citextDomainPrefix + `([1-9][0-9]{0,8})"?$`)

// CITextOf returns the domain in a schema for case-insensitive text of up to so many characters.
func CITextOf(schema string, length int) Type {
	text := `"` + strings.ReplaceAll(schema, `"`, `""`) + `".` + citextDomainPrefix + strconv.Itoa(length)
	return Type{Kind: CIText, sized: true, size: length, text: text, name: CIText.String()}
}

// citextLength returns the length that the name of such a domain tells.
func citextLength(name string) (length int, isDomain bool) {
	match := citextDomain.FindStringSubmatch(name)
	if match == nil {
		return 0, false
	}
	length, _ = strconv.Atoi(match[1]) // it has only digits
	return length, true
}

// Beneath returns t as the base type of the named domain. If that is one of CITextOf, it has the domain's Size, and still prints as the base type.
func (t Type) Beneath(domain string) Type {
	if length, isDomain := citextLength(domain); isDomain && t.Kind == CIText {
		t.sized, t.size = true, length
	}
	return t
}

// IsCITextDomain reports whether t names a domain of CITextOf.
func (t Type) IsCITextDomain() bool { return t.Kind == CIText && citextDomain.MatchString(t.text) }
