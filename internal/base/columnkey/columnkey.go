// Package columnkey reads the keys of target.types and target.convert. A key is a column's whole name,
// a pattern of such names, or a MySQL type.
package columnkey

import (
	"cmp"
	"errors"
	"regexp"
	"strings"
)

// Kind is the form of a key. Where keys of two kinds match a column, the earlier kind wins.
type Kind int

// The kinds.
const (
	Name Kind = iota
	Pattern
	Type
)

// KindOf tells the form of a key, which may still be malformed.
func KindOf(text string) Kind {
	switch {
	case strings.Contains(text, "*"):
		return Pattern
	case strings.Contains(text, "."):
		return Name
	}
	return Type
}

// Key is a parsed key.
type Key struct {
	Kind Kind
	Text string

	// database, table and column are the parts of a Pattern.
	database, table, column *regexp.Regexp
	mysqlType               typeKey
	// precision ranks keys of one kind: the characters that a pattern spells out, or the parts that a type has.
	precision int
}

// Parse reads a key. Its error says how to write one.
func Parse(text string) (Key, error) {
	k := Key{Kind: KindOf(text), Text: text}
	if k.Kind == Type {
		var err error
		k.mysqlType, err = parseType(text)
		k.precision = k.mysqlType.precision()
		return k, err
	}
	parts := strings.Split(text, ".")
	if len(parts) == 2 && parts[0] == "*" {
		parts = []string{"*", "*", parts[1]}
	}
	last := len(parts) - 1
	if last < 2 || parts[0] == "" || parts[last] == "" {
		return Key{}, errors.New(`write "database.table.column", in which * stands for any text, or "*.column", or a MySQL type`)
	}
	if k.Kind == Pattern {
		// Like MySQL, it ignores the case of columns.
		k.database, k.table, k.column = glob("(?s)", parts[0]), glob("(?s)", strings.Join(parts[1:last], ".")), glob("(?si)", parts[last])
		k.precision = len(text) - strings.Count(text, "*") - strings.Count(text, ".")
	}
	return k, nil
}

func glob(flags, text string) *regexp.Regexp {
	quoted := regexp.QuoteMeta(strings.ToValidUTF8(text, "\uFFFD"))
	return regexp.MustCompile(flags + "^" + strings.ReplaceAll(quoted, `\*`, ".*") + "$")
}

// MatchesName reports whether k is a pattern that describes a column.
func (k Key) MatchesName(database, table, column string) bool {
	return k.Kind == Pattern && k.column.MatchString(column) && k.table.MatchString(table) && k.database.MatchString(database)
}

// MatchesType reports whether k is a type that describes a column's.
func (k Key) MatchesType(t ColumnType) bool { return k.Kind == Type && k.mysqlType.matches(t) }

// Compare orders keys so that of those which match a column, the first is the one that counts.
func Compare(a, b Key) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(b.precision, a.precision), strings.Compare(a.Text, b.Text))
}
