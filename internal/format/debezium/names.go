package debezium

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/replicant-cdc/replicant/events"
)

// maxTableName is MySQL's limit, in characters.
const maxTableName = 64

// workingTables match the tables of online schema changes. The group is the name of the table that is changed.
var workingTables = []*regexp.Regexp{
	regexp.MustCompile(`(?is)^_(.+)_(?:gho|ghc|ghk|del|new|old|chkpnt)$`), // gh-ost, pt-online-schema-change and Spirit
	regexp.MustCompile(`(?is)^_(.+)_(?:\d{14}_del|old_\d{8}_\d{6})$`),     // their old tables, with a timestamp
	regexp.MustCompile(`(?is)^(?:lhmn|__osc_(?:new|old|chg))_(.+)$`),      // LHM and Facebook's OnlineSchemaChange
}

// originalsOf returns the tables that a table of this name may be the working table of.
func originalsOf(table string) (originals []string) {
	for _, form := range workingTables {
		if match := form.FindStringSubmatch(table); match != nil {
			originals = append(originals, match[1])
		}
	}
	if rest, found := strings.CutPrefix(table, "_"); found && utf8.RuneCountInString(table) == maxTableName {
		// pt-online-schema-change cuts a name that is too long.
		for _, ending := range []string{"", "_", "_n", "_ne", "_o", "_ol"} {
			if original, found := strings.CutSuffix(rest, ending); found {
				originals = append(originals, original)
			}
		}
	}
	// It also adds underscores until a name is free.
	for i := 0; i < len(originals); i++ {
		if shorter, found := strings.CutPrefix(originals[i], "_"); found {
			originals = append(originals, shorter)
		}
	}
	return originals
}

func qualified(t *events.Table, name string) string { return t.String() + "." + name }

// splitName takes any further dots to be part of the table's name.
func splitName(name string) (database, table, column string) {
	database, rest, _ := strings.Cut(name, ".")
	dot := strings.LastIndexByte(rest, '.')
	return database, rest[:max(dot, 0)], rest[dot+1:]
}

func isInWorkingTable(name string) bool {
	_, table, _ := splitName(name)
	return originalsOf(table) != nil
}

// ownNames returns a column's name, then those that it had, as "database.table.column".
func ownNames(t *events.Table, c *events.Column) []string {
	return append([]string{qualified(t, c.Name)}, c.FormerNames...)
}

// originalNames returns what a column would be called in the table that its own is, or was, the working table of.
func originalNames(t *events.Table, c *events.Column) (names []string) {
	add := func(database, table, column string) {
		if strings.HasSuffix(table, "_ghk") { // gh-ost's checkpoint has two values of each key column
			column = strings.TrimSuffix(strings.TrimSuffix(column, "_min"), "_max")
		}
		for _, original := range originalsOf(table) {
			names = append(names, database+"."+original+"."+column)
		}
	}
	add(t.Database, t.Name, c.Name)
	for _, name := range slices.Concat(c.FormerNames, c.LikeNames) {
		add(splitName(name))
	}
	return names
}

// allNames returns every name that a column's values may go by. A rule that hides one of them hides the column.
func allNames(t *events.Table, c *events.Column) []string {
	return slices.Concat(ownNames(t, c), c.LikeNames, originalNames(t, c))
}
