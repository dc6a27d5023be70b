// Package predicate evaluates a SQL condition on a table's rows exactly as MySQL would, and refuses one for which it cannot.
//
// Parse reads the text, and Compile binds it to one version of a table. The result both tests rows and gives
// the SQL with which MySQL chooses the same ones. That SQL is made from the bound values, never from the user's text.
package predicate

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/replicant-cdc/replicant/internal/base/sqlscan"
)

const (
	maxLength = 64 << 10
	// maxDepth bounds the nesting of parentheses and NOT.
	maxDepth = 64
)

// Condition is a parsed condition. It does not change.
type Condition struct {
	root  node
	names []Name
}

// Name is a column as a condition names it. Database and Table are empty unless it gives them.
type Name struct{ Database, Table, Column string }

// String returns the name with dots between its parts, unquoted.
func (n Name) String() string { return strings.Join(n.parts(), ".") }

func (n Name) parts() []string {
	return slices.DeleteFunc([]string{n.Database, n.Table, n.Column}, func(part string) bool { return part == "" })
}

// folded returns the name with its column in lower case. Only ASCII is folded, since Unicode's lower case may be another letter.
func (n Name) folded() Name {
	n.Column = strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, n.Column)
	return n
}

// Parse reads a condition as MySQL does under its default sql_mode.
func Parse(text string) (*Condition, error) {
	tooLong := fmt.Errorf("the condition is longer than %d KiB: use ranges in place of long lists", maxLength>>10)
	if len(text) > maxLength {
		return nil, tooLong
	}
	if !utf8.ValidString(text) {
		return nil, errors.New("the condition is not in UTF-8: save it in that encoding")
	}
	c, err := parse(strings.TrimPrefix(text, "\uFEFF"))
	if err != nil {
		return nil, err
	}
	if len(c.String()) > maxLength { // the canonical form must parse too
		return nil, tooLong
	}
	return c, nil
}

// And returns the condition that holds where all the given ones do.
func And(conditions ...*Condition) *Condition {
	var terms []node
	var names []Name
	for _, c := range conditions {
		if !c.IsTrue() {
			terms, names = append(terms, c.root), append(names, c.names...)
		}
	}
	if len(terms) == 0 {
		return &Condition{root: operand{kind: exactNumber, text: "1"}}
	}
	return &Condition{root: join("AND", terms), names: distinct(names)}
}

func distinct(names []Name) []Name {
	seen := map[Name]bool{}
	return slices.DeleteFunc(names, func(n Name) bool {
		repeated := seen[n.folded()]
		seen[n.folded()] = true
		return repeated
	})
}

// String returns the canonical form, which Parse reads. Spacing, comments, needless
// parentheses, the kind of quotes and the case of keywords and columns have no bearing on it.
func (c *Condition) String() string {
	if c.IsTrue() {
		return "TRUE"
	}
	return c.root.String()
}

// Outline returns the canonical form with each column's position in Names, as in #0, in place of its name.
func (c *Condition) Outline() string {
	places := map[string]int{}
	for i, name := range c.names {
		places[operand{kind: columnName, name: name}.String()] = i
	}
	text := c.String()
	tokens, _ := scan(text) // the canonical form has no faults
	var outline []byte
	copied := 0
	for i := 0; i < len(tokens); i++ {
		if tokens[i].Kind != sqlscan.Name {
			continue
		}
		start := tokens[i].Start
		for tokens[i+1].Is(".") {
			i += 2
		}
		outline = fmt.Appendf(outline, "%s#%d", text[copied:start], places[text[start:tokens[i].End]])
		copied = tokens[i].End
	}
	return string(outline) + text[copied:]
}

// IsTrue reports whether the condition is TRUE and nothing else.
func (c *Condition) IsTrue() bool {
	o, ok := c.root.(operand)
	return ok && o.kind == exactNumber && o.text == "1"
}

// Names returns the columns that the condition reads, each once. The caller must not change the list.
func (c *Condition) Names() []Name { return c.names }
