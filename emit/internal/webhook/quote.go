package webhook

import (
	"bytes"
	"regexp"
	"strings"
)

// plainWords matches the few words that open a reply, before any number, quote or bracket.
var plainWords = regexp.MustCompile(`^[A-Z]?[a-z]+\b( [a-z]+\b){0,5}`)

// opening returns the part of a reply that may be logged: its plain words, up to the first that occurs in the request.
func opening(reply string, request []byte) string {
	words, request := strings.Fields(plainWords.FindString(reply)), bytes.ToLower(request)
	for i, word := range words {
		if bytes.Contains(request, []byte(strings.ToLower(word))) {
			return strings.Join(words[:i], " ")
		}
	}
	return strings.Join(words, " ")
}
