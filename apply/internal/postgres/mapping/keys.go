package mapping

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/columnkey"
	"github.com/replicant-cdc/replicant/internal/base/spelling"
)

// Level says what a name stands for.
type Level int

// The levels. Each name is the one above it, a dot, and one more part.
const (
	DatabaseLevel Level = iota
	TableLevel
	ColumnLevel
)

func (l Level) String() string { return [...]string{"database", "table", "column"}[l] }

// Key is the left side of an entry in target.databases, .tables, .columns, .types or .convert.
type Key struct {
	Setting, Name string
	Level         Level
}

// Keys returns the keys of those maps, without patterns and types, which need not match anything.
func (r *Rules) Keys() (keys []Key) {
	add := func(setting string, level Level, entries map[string]string) {
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			if setting == "columns" || level != ColumnLevel || columnkey.KindOf(name) == columnkey.Name {
				keys = append(keys, Key{setting, name, level})
			}
		}
	}
	add("databases", DatabaseLevel, r.Databases)
	add("tables", TableLevel, r.Tables)
	add("columns", ColumnLevel, r.Columns)
	add("types", ColumnLevel, r.Types)
	add("convert", ColumnLevel, r.Convert)
	return keys
}

// IsUnder reports whether the key is a name or lies beneath it.
func (k Key) IsUnder(name string) bool { return k.Name == name || strings.HasPrefix(k.Name, name+".") }

// Names holds names of the source by level, spelled as keys are.
type Names [ColumnLevel + 1]map[string]bool

// Add adds a name.
func (n *Names) Add(level Level, name string) {
	if n[level] == nil {
		n[level] = map[string]bool{}
	}
	n[level][name] = true
}

// AddTable adds a table with its database and its columns.
func (n *Names) AddTable(t *events.Table) {
	n.Add(DatabaseLevel, t.Database)
	n.Add(TableLevel, t.String())
	for _, c := range t.Columns {
		n.Add(ColumnLevel, t.String()+"."+c.Name)
	}
}

// UnknownKeyError is a key that names nothing.
type UnknownKeyError struct {
	Key
	// Missing is the start of the key that the source lacks. Nearest is the most similar key that is right, if there is one.
	Missing, Nearest string
}

func (e *UnknownKeyError) Error() string { return e.Cause() + "; " + e.Advice() }

// Cause names the key.
func (e *UnknownKeyError) Cause() string {
	text := fmt.Sprintf("target.%s has the key %q, which names no %s of the source", e.Setting, e.Name, e.Level)
	if e.Nearest != "" {
		text += fmt.Sprintf(" (the nearest is %q)", e.Nearest)
	}
	return text
}

// Advice says what the user can do.
func (e *UnknownKeyError) Advice() string {
	return fmt.Sprintf("correct or remove the key, or if that is yet to come, add %q to target.expected", e.Missing)
}

// Check returns nil if a key is known or expected. An entry of target.expected covers the keys beneath it until it exists.
func (r *Rules) Check(k Key, known Names) *UnknownKeyError {
	covers := func(name string) bool {
		return name == k.Name || k.IsUnder(name) && !known[DatabaseLevel][name] && !known[TableLevel][name]
	}
	if known[k.Level][k.Name] || slices.ContainsFunc(r.Expected, covers) {
		return nil
	}
	unknown, level := &UnknownKeyError{Key: k, Missing: k.Name}, k.Level
	for above := DatabaseLevel; above < k.Level; above++ {
		if !slices.ContainsFunc(slices.Collect(maps.Keys(known[above])), k.IsUnder) {
			parts := strings.Split(k.Name, ".")
			unknown.Missing, level = strings.Join(parts[:min(int(above)+1, len(parts))], "."), above
			break
		}
	}
	if nearest := spelling.Nearest(unknown.Missing, slices.Collect(maps.Keys(known[level]))); nearest != "" {
		unknown.Nearest = nearest + k.Name[len(unknown.Missing):]
	}
	return unknown
}

// KeysOf returns the keys that name a table, its database or one of its columns.
func (r *Rules) KeysOf(t *events.Table) (names []string) {
	if r.Databases[t.Database] != "" {
		names = append(names, t.Database)
	}
	if r.Tables[t.String()] != "" {
		names = append(names, t.String())
	}
	tables := []string{t.String()}
	if merge := r.mergeOf(t.TableName); merge != nil {
		names, tables = append(names, merge.From), slices.Compact(append(tables, merge.name))
	}
	for _, table := range tables {
		for _, c := range t.Columns {
			if name := table + "." + c.Name; r.Columns[name] != "" || r.Types[name] != "" || r.Convert[name] != "" {
				names = append(names, name)
			}
		}
	}
	return names
}

// CheckColumns refuses a key beneath a table that names none of its columns.
func (r *Rules) CheckColumns(t *events.Table) error {
	var known Names
	known.AddTable(t)
	for _, k := range r.Keys() {
		if k.Level != ColumnLevel || !k.IsUnder(t.String()) {
			continue
		}
		if unknown := r.Check(k, known); unknown != nil {
			return unknown
		}
	}
	return nil
}

// Slips returns the keys that look like a misspelling of a name of t, to which their setting gives nothing.
// It is for a caller that cannot list the source, and so must rule out that the Missing name of each exists too.
func (r *Rules) Slips(t *events.Table) (slips []*UnknownKeyError) {
	keys, own := r.Keys(), [...]string{t.Database, t.Name}
	for _, k := range keys {
		if r.IsMergedKey(k) { // a merged table is mostly named much like its shards
			continue
		}
		parts := strings.SplitN(k.Name, ".", int(k.Level)+1)
		for level := range min(len(parts), len(own)) {
			if !isSlip(parts[level], own[level]) {
				continue
			}
			right := slices.Clone(parts)
			right[level] = own[level]
			slip := &UnknownKeyError{Key: k, Missing: strings.Join(parts[:level+1], "."), Nearest: strings.Join(right, ".")}
			meant := Key{k.Setting, slip.Nearest, k.Level}
			var names Names
			names.AddTable(t)
			if names[k.Level][meant.Name] && !slices.Contains(keys, meant) && !slices.ContainsFunc(r.Expected, k.IsUnder) {
				slips = append(slips, slip)
			}
		}
	}
	return slips
}

// isSlip reports whether two names differ in case or in a letter or two. Shards and versions differ in their digits.
func isSlip(a, b string) bool {
	letters := func(name string) string {
		return strings.Join(strings.FieldsFunc(strings.ToLower(name), unicode.IsDigit), "")
	}
	if a == b || strings.EqualFold(a, b) {
		return a != b
	}
	distance := spelling.Distance(letters(a), letters(b))
	sorted := func(name string) []byte { return slices.Sorted(slices.Values([]byte(name))) }
	if distance == 2 && len(a) > 2 && slices.Equal(sorted(a), sorted(b)) { // two letters have changed places
		return true
	}
	return distance > 0 && distance <= min(2, max(len(a), len(b))/4)
}
