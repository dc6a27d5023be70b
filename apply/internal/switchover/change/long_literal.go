package change

import "strings"

const longQuote = "$long$"

// LongLiteral returns a constant that is too long for people to read, and that Abridge leaves out. The text must not contain its quotes.
func LongLiteral(text string) string { return longQuote + text + longQuote }

// Abridge returns a statement as it is shown to users.
func Abridge(sql string) string {
	const longest = 1000
	before, rest, _ := strings.Cut(sql, longQuote)
	text, after, found := strings.Cut(rest, longQuote)
	if !found || len(text) <= longest {
		return sql
	}
	return before + LongLiteral("...") + after
}
