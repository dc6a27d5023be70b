package human

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Printable keeps a text on one line, and from steering a terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// Name is Printable with an escape for each such character, so that two names stay apart.
func Name(name string) string {
	quoted := strconv.QuoteToGraphic(name)
	return quoted[1 : len(quoted)-1]
}

// Shorten cuts a text of more than size bytes between two characters, and ends it with dots.
func Shorten(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "") + "..."
}

var number = regexp.MustCompile(`^-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?$`)

// Row gives columns with their values, as in id=7 name="Ann". A nil value is NULL.
func Row(values map[string]*string) string {
	var parts []string
	for _, column := range slices.Sorted(maps.Keys(values)) {
		text := "NULL"
		if value := values[column]; value != nil {
			text = *value
			if !number.MatchString(text) {
				text = strconv.QuoteToGraphic(text)
			}
		}
		parts = append(parts, Name(column)+"="+text)
	}
	return strings.Join(parts, " ")
}
