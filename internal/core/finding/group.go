package finding

import (
	"regexp"

	"github.com/replicant-cdc/replicant/events"
)

// particulars matches what differs between findings of one kind: quoted names, lists of them, names with a dot, and numbers.
var particulars = regexp.MustCompile(`(?:(?:"(?:[^"\\]|\\.)*"|[\pL\pN_$-]+(?:\.[\pL\pN_$-]+)+|\b\d+\b)(?:, |\.)?)+`)

// Group gathers the findings that say the same of different tables or columns. Groups are in the order of their first findings.
// It goes by the words, since many findings are made of errors, which have no kind of their own.
func Group(findings []events.Finding) (groups [][]events.Finding) {
	type kind struct {
		severity     events.Severity
		check, words string
	}
	places := map[kind]int{}
	for _, f := range findings {
		k := kind{f.Severity, f.Check, particulars.ReplaceAllString(f.Message, "_")}
		at, seen := places[k]
		if !seen {
			at, places[k], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[at] = append(groups[at], f)
	}
	return groups
}
