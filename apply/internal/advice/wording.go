package advice

import (
	"fmt"
	"strings"
)

func namesOf[T fmt.Stringer](things []T) (names []string) {
	for _, thing := range things {
		names = append(names, thing.String())
	}
	return names
}

// all joins names for a sentence.
func all(names []string) string {
	last := len(names) - 1
	if last < 1 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:last], ", ") + " and " + names[last]
}

// some is all for a list that the reader need not go through.
func some(names []string) string {
	const shown = 5
	if len(names) <= shown+1 {
		return all(names)
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

func total(columns []*column, t trait) (count int64) {
	for _, c := range columns {
		count += c.counts[t]
	}
	return count
}
