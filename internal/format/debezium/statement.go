package debezium

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/replicant-cdc/replicant/events"
)

// opening matches the comments that may precede a statement.
const opening = `(?is)^(?:\s|/\*.*?\*/)*`

var (
	namesDatabase = regexp.MustCompile(opening + `(?:SET|USE|(?:CREATE|DROP)\s+(?:DATABASE|SCHEMA))\b`)
	namesIndex    = regexp.MustCompile(opening + `(?:DROP|CREATE(?:\s+UNIQUE|\s+FULLTEXT|\s+SPATIAL)?)\s+INDEX\b`)
	dropsTables   = regexp.MustCompile(opening + `DROP\s+TABLES?\b(\s+IF\s+EXISTS\b)?`)
	renamesTable  = regexp.MustCompile(opening + `RENAME(?:\s|/\*.*?\*/)+TABLES?\b`)
	// padding matches the plain comments around a statement.
	padding = regexp.MustCompile(`^(?:\s|/\*[^!*](?:[^*]|\*[^/])*\*/)+|(?:\s|/\*[^!*'](?:[^*']|\*[^/'])*\*/)+$`)
	// clause matches up to a comma that is not in a name or a comment.
	clause = regexp.MustCompile("(?s)(?:`[^`]*`|\"[^\"]*\"|/\\*.*?\\*/|[^,])+")
)

// onlyIndexes reports whether a statement makes or drops an index that is no captured table's key, in which Debezium sees no change.
func onlyIndexes(text string, changes []events.TableChange) bool {
	c := changes[0]
	return namesIndex.MatchString(text) && c.Before != nil && c.After != nil && (c.Uncaptured || slices.Equal(c.Before.Key, c.After.Key))
}

// statements returns the text that goes with each change. Debezium gives each
// table of a DROP or a RENAME a statement of its own.
func statements(text string, changes []events.TableChange) []string {
	text = padding.ReplaceAllString(text, "")
	drop, rename := dropsTables.FindStringSubmatch(text), renamesTable.FindString(text)
	var renames []string
	if rename != "" {
		renames = clause.FindAllString(text[len(rename):], -1)
	}
	texts := make([]string, len(changes))
	for i, change := range changes {
		switch {
		case drop != nil && drop[1] != "":
			texts[i] = "DROP TABLE IF EXISTS " + backquoted(subject(change))
		case drop != nil:
			texts[i] = "DROP TABLE " + backquoted(subject(change))
		case len(renames) == len(changes):
			texts[i] = rename + " " + strings.TrimSpace(renames[i])
		default:
			texts[i] = text
		}
	}
	return texts
}

func backquoted(name events.TableName) string {
	return quote(name.Database, "`") + "." + quote(name.Name, "`")
}

// affected names the tables of a database that a statement changed, in the order of Java's HashSet.
func affected(changes []events.TableChange, database string) string {
	var names []string
	for _, change := range changes {
		if table := subject(change); table.Database == database && !slices.Contains(names, table.Name) {
			names = append(names, table.Name)
		}
	}
	buckets := uint32(16)
	for int(buckets)*3/4 < len(names) {
		buckets *= 2
	}
	bucket := func(name string) (hash uint32) {
		for _, unit := range utf16.Encode([]rune(database + "." + name)) {
			hash = 31*hash + uint32(unit)
		}
		return (hash ^ hash>>16) % buckets
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(bucket(a), bucket(b)) })
	return strings.Join(names, ",")
}
