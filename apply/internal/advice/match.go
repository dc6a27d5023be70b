package advice

import (
	"slices"
	"strings"
)

// spellings are the ways in which one name may differ between the engines, from the least to the most.
var spellings = []func(name string) string{
	func(name string) string { return name },
	strings.ToLower,
	// PostgreSQL cuts a name at 63 bytes. Without underscores, createdAt is created_at.
	func(name string) string {
		return strings.ReplaceAll(strings.ToLower(name[:min(len(name), 63)]), "_", "")
	},
}

// matchNames returns the name among theirs for each of ours that has one. A spelling that two names share matches neither.
func matchNames(ours, theirs []string) map[string]string {
	matches, taken := map[string]string{}, map[string]bool{}
	for _, spell := range spellings {
		ourNames, theirNames := map[string][]string{}, map[string][]string{}
		for _, name := range ours {
			if _, matched := matches[name]; !matched {
				ourNames[spell(name)] = append(ourNames[spell(name)], name)
			}
		}
		for _, name := range theirs {
			if !taken[name] {
				theirNames[spell(name)] = append(theirNames[spell(name)], name)
			}
		}
		for spelt, names := range ourNames {
			if others := theirNames[spelt]; len(names) == 1 && len(others) == 1 {
				matches[names[0]], taken[others[0]] = others[0], true
			}
		}
	}
	return matches
}

func (t *table) columnNames() (names []string) {
	for _, c := range t.columns {
		names = append(names, c.Name)
	}
	return names
}

func (t *Table) columnNames() (names []string) {
	for _, c := range t.Columns {
		names = append(names, c.Name)
	}
	return names
}

func sharedColumns(ours *table, theirs *Table) int {
	return len(matchNames(ours.columnNames(), theirs.columnNames()))
}

// looksRenamed reports whether a table of the target has all the columns of ours, and few others.
// Two columns, such as id and name, are too common to tell.
func looksRenamed(ours *table, theirs *Table) bool {
	n := len(ours.columns)
	return n >= 3 && n <= len(theirs.Columns) && 4*n >= 3*len(theirs.Columns) && sharedColumns(ours, theirs) == n
}

// matchRenamed pairs tables by their columns, where neither has a second match.
func matchRenamed(ours []*table, theirs []*Table) map[*table]*Table {
	matches, suitors := map[*table]*Table{}, map[*Table]int{}
	for _, t := range ours {
		alike := slices.DeleteFunc(slices.Clone(theirs), func(other *Table) bool { return !looksRenamed(t, other) })
		for _, other := range alike {
			suitors[other]++
		}
		if len(alike) == 1 {
			matches[t] = alike[0]
		}
	}
	for t, other := range matches {
		if suitors[other] > 1 {
			delete(matches, t)
		}
	}
	return matches
}
