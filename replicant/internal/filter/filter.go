// Package filter decides which tables are captured.
package filter

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/events"
)

var systemDatabases = []string{"mysql", "sys", "performance_schema", "information_schema"}

// Filter holds the include and exclude lists.
type Filter struct {
	database         string
	include, exclude []pattern
	text             string
}

type pattern struct{ database, table *regexp.Regexp }

// New compiles the lists. A pattern is "database.table", in which * stands for
// any text. A database, if given, limits capture to itself; a pattern without a
// dot then names tables in it, and otherwise names whole databases.
func New(database string, include, exclude []string, ignoreCase bool) (*Filter, error) {
	if ignoreCase {
		database = strings.ToLower(database)
	}
	f := &Filter{database: database, text: fmt.Sprintf("in %q include %q exclude %q", database, include, exclude)}
	var err error
	if f.include, err = compileAll(include, database, ignoreCase); err != nil {
		return nil, fmt.Errorf("include: %w", err)
	}
	if f.exclude, err = compileAll(exclude, database, ignoreCase); err != nil {
		return nil, fmt.Errorf("exclude: %w", err)
	}
	return f, nil
}

func compileAll(list []string, within string, ignoreCase bool) ([]pattern, error) {
	var patterns []pattern
	for _, text := range list {
		database, table, dotted := strings.Cut(strings.TrimSpace(text), ".")
		switch {
		case dotted:
		case within == "" || database == within:
			table = "*"
		default:
			database, table = "*", database
		}
		if database == "" || table == "" {
			return nil, fmt.Errorf("%q is not a table pattern: write database.table or database.*", text)
		}
		patterns = append(patterns, pattern{glob(database, ignoreCase), glob(table, ignoreCase)})
	}
	return patterns, nil
}

func glob(text string, ignoreCase bool) *regexp.Regexp {
	flags := "(?s)"
	if ignoreCase {
		flags = "(?si)"
	}
	quoted := regexp.QuoteMeta(strings.ToValidUTF8(text, "\uFFFD"))
	return regexp.MustCompile(flags + "^" + strings.ReplaceAll(quoted, `\*`, ".*") + "$")
}

// String identifies the lists, so that a change to them can be noticed.
func (f *Filter) String() string { return f.text }

// Database returns the database that capture is limited to, or "".
func (f *Filter) Database() string { return f.database }

// Covers reports whether a database may hold captured tables.
func (f *Filter) Covers(database string) bool {
	if f.database != "" && database != f.database || slices.Contains(systemDatabases, database) {
		return false
	}
	return len(f.include) == 0 || slices.ContainsFunc(f.include, func(p pattern) bool { return p.database.MatchString(database) })
}

// Captures reports whether a table's rows are delivered.
func (f *Filter) Captures(name events.TableName) bool {
	matches := func(p pattern) bool { return p.database.MatchString(name.Database) && p.table.MatchString(name.Name) }
	return name.Name != "" && f.Covers(name.Database) &&
		(len(f.include) == 0 || slices.ContainsFunc(f.include, matches)) && !slices.ContainsFunc(f.exclude, matches)
}
