// Package syntax finds the expressions in what SHOW CREATE TABLE prints, and parses them.
// It reads the spellings of MySQL 5.7 and later, and of MariaDB.
package syntax

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/replicant-cdc/replicant/internal/base/sqlscan"
)

// Definition is the part of a table's definition that events.Table lacks.
type Definition struct {
	Checks []Check
	// Generated and Defaults go by the column's name. Defaults has the literal ones too.
	Generated, Defaults map[string]Expression
	// Indexes are those that have an expression among their parts.
	Indexes []Index
}

// Expression is one as the server has printed it.
type Expression struct {
	Text string
	// Names has all that may be a column's name. It is known even if Parse fails.
	Names []string
}

// Check is a CHECK constraint. One that MariaDB prints in a column's line has that column's name.
type Check struct {
	Name string
	Expression
	Enforced bool
}

// Index is an index with an expression.
type Index struct {
	Name   string
	Unique bool
	Parts  []Part
	// Expression is the list of the parts, in its parentheses.
	Expression
}

// Part is a part of an Index. A bare column is an expression too.
type Part struct {
	Expression
	// Prefix is the indexed length, or 0 for the whole value.
	Prefix     int
	Descending bool
}

// ReadDefinition reads a CREATE TABLE that a server has printed without ANSI_QUOTES.
func ReadDefinition(sql string) (*Definition, error) {
	tokens, err := sqlscan.ScanShown(sql)
	if err != nil {
		return nil, err
	}
	items := span{sql, tokens}.items()
	body := slices.IndexFunc(items, span.isGroup)
	if body < 0 {
		return nil, errors.New("it has no list of columns")
	}
	d := &Definition{Generated: map[string]Expression{}, Defaults: map[string]Expression{}}
	for _, line := range items[body].inside().split() {
		switch items := line.items(); {
		case len(items) < 2:
		case items[0].is("CONSTRAINT"):
			d.readConstraint(items[1].text(), items[2:])
		case items[0].is("KEY"):
			d.readIndex(items[1:], false)
		case items[0].is("UNIQUE"):
			d.readIndex(items[2:], true)
		case !items[0].is("PRIMARY", "FULLTEXT", "SPATIAL"):
			d.readColumn(items[0].text(), items[1:])
		}
	}
	return d, nil
}

func (d *Definition) readConstraint(name string, items []span) {
	if len(items) >= 2 && items[0].is("CHECK") && items[1].isGroup() {
		enforced := len(items) == 2 || !items[2].is("NOT")
		d.Checks = append(d.Checks, Check{Name: name, Expression: items[1].inside().expression(), Enforced: enforced})
	}
}

// readIndex takes the name and what follows it.
func (d *Definition) readIndex(items []span, unique bool) {
	list := slices.IndexFunc(items, span.isGroup)
	if list < 1 {
		return
	}
	index, hasExpression := Index{Name: items[0].text(), Unique: unique, Expression: items[list].expression()}, false
	for _, text := range items[list].inside().split() {
		words := text.items()
		part := Part{Expression: words[0].expression(), Descending: len(words) > 1 && words[len(words)-1].is("DESC")}
		if words[0].isGroup() {
			part.Expression, hasExpression = words[0].inside().expression(), true
		} else if len(words) > 1 && words[1].isGroup() {
			part.Prefix, _ = strconv.Atoi(words[1].inside().text()) // the server prints a number
		}
		index.Parts = append(index.Parts, part)
	}
	if hasExpression {
		d.Indexes = append(d.Indexes, index)
	}
}

// afterDefault has the words that may follow a default. MariaDB prints a call or a column there without parentheses.
var afterDefault = strings.Fields("ON COMMENT CHECK INVISIBLE WITH WITHOUT AUTO_INCREMENT COLUMN_FORMAT STORAGE SRID REF_SYSTEM_ID")

func (d *Definition) readColumn(name string, items []span) {
	for i := 1; i+1 < len(items); i++ {
		switch word, next := items[i], items[i+1]; {
		case word.is("AS") && next.isGroup():
			d.Generated[name] = next.inside().expression()
		case word.is("CHECK") && next.isGroup():
			d.Checks = append(d.Checks, Check{Name: name, Expression: next.inside().expression(), Enforced: true})
		case word.is("DEFAULT"):
			value := span{sql: word.sql}
			for ; i+1 < len(items) && !items[i+1].is(afterDefault...); i++ {
				value.tokens = append(value.tokens, items[i+1].tokens...)
			}
			d.Defaults[name] = value.expression()
		}
	}
}
