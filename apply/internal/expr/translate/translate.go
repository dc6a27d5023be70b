// Package translate turns MySQL's expressions into SQL that gives the same values in the target, or says why it cannot.
//
// Each operand has a class, which is MySQL's idea of its type. The target's SQL converts between classes wherever MySQL would,
// and uses only functions that are built in. docs/expressions.md states the set, and where the results can differ.
package translate

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/replicant-cdc/replicant/apply/internal/expr/syntax"
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
)

// Servers is what a translation depends on, apart from the table.
type Servers struct {
	// MariaDB and Version describe the source. The version is written as 80402 for 8.4.2.
	MariaDB bool
	Version int
	// RefusesZeroDivisor means that the source's sql_mode makes a division by zero an error, and not NULL.
	RefusesZeroDivisor bool
	// Zone is that of the application's times, or nil if it is not known.
	Zone    *time.Location
	Dialect *postgres.Dialect
	// ASCIICase means that the target's lower and upper change only the letters of ASCII, unless they are given CaseCollation.
	// That is empty if the target has no collation that does better.
	ASCIICase     bool
	CaseCollation string
}

// Table translates the expressions of one table.
type Table struct {
	Servers
	Columns []Column
}

// Column is a column on both sides.
type Column struct {
	Source *events.Column
	// Generated is its expression in MySQL, if it has one.
	Generated string
	// Name and Type are the target's.
	Name string
	Type sqltype.Type
	// Computed means that the target computes it too.
	Computed bool
	// Hex means that the target keeps its bytes as hexadecimal text.
	Hex bool
}

// Check returns the condition of a CHECK constraint, in parentheses. It returns "" if the target's types enforce it already.
func (table Table) Check(text string) (string, error) {
	t := &translator{Table: table}
	sql := demanded(t, t.parse(text))
	if sql == "TRUE" {
		sql = ""
	}
	return t.finish(enclosed(sql))
}

// Computed is a generated column in the target.
type Computed struct {
	// SQL is its expression, in parentheses. Differs is true of a row that holds another value.
	SQL, Differs string
}

// Computed translates the expression of the generated column at a position.
func (table Table) Computed(column int) (Computed, error) {
	t, c := &translator{Table: table, immutable: true, inlines: true}, &table.Columns[column]
	sql, err := t.finish(store(t, t.translate(t.parse(c.Generated)), c))
	held, computed := postgres.Quote(c.Name), sql
	if c.Type.Kind.In(sqltype.CIText, sqltype.BPChar, sqltype.JSON) { // these have a looser equality, or none
		held, computed = cast(held, "text"), cast(computed, "text")
	}
	return Computed{SQL: enclosed(sql), Differs: held + " IS DISTINCT FROM " + computed}, err
}

// Default is a column's default in the target.
type Default struct {
	SQL string
	// ReadsRow means that it reads other columns, which no DEFAULT clause of the target can.
	ReadsRow bool
}

// Default translates the default of the column at a position.
func (table Table) Default(column int, text string) (Default, error) {
	t := &translator{Table: table, inlines: true}
	sql, err := t.finish(store(t, t.translate(t.parse(text)), &table.Columns[column]))
	return Default{SQL: sql, ReadsRow: len(t.inputs) > 0}, err
}

// Key is a part of an index in the target. Each form is in parentheses, unless it is a column.
type Key struct {
	// Lookup is the form that a query would have. Unique is equal wherever MySQL's values are, under their collation.
	Lookup, Unique string
}

// Key translates a part of an index. It leaves out the form Unique unless it is asked for.
func (table Table) Key(part syntax.Part, unique bool) (key Key, err error) {
	form := func(table Table, isUnique bool) (string, error) {
		// No expression in an index of CockroachDB may read a computed column.
		t := &translator{Table: table, immutable: true, inlines: table.isCockroachDB()}
		n := t.parse(part.Text)
		if n.Kind == syntax.Column && part.Prefix == 0 && t.column(n.Text) != nil {
			if c := t.column(n.Text); !isUnique || c.Source.Collation == "" || c.Type.Kind == sqltype.UUID {
				return postgres.Quote(c.Name), nil
			}
		}
		v := t.translate(n)
		if part.Prefix > 0 {
			v = left(t, []value{v, integerLiteral(part.Prefix)})
		}
		if isUnique && v.class == classText {
			v.sql = folded(t, forEquality, v, v)[0]
		}
		if !strings.HasPrefix(v.sql, `"`) {
			v.sql = enclosed(v.sql)
		}
		return t.finish(v.sql)
	}
	if unique {
		key.Unique, err = form(table, true)
		if err != nil {
			return Key{}, err
		}
	}
	table.ASCIICase, table.CaseCollation = false, "" // no query would make up for it
	key.Lookup, err = form(table, false)
	return key, err
}

func (s Servers) isCockroachDB() bool { return s.Dialect.Name == postgres.CockroachDB.Name }

// isPostgreSQL reports whether the target is PostgreSQL of a release or later.
func (s Servers) isPostgreSQL(major int) bool {
	return s.Dialect.Name == postgres.PostgreSQL.Name && s.Dialect.Version.AtLeast(major, 0)
}

// Some translations repeat an operand, so nesting can multiply the work and the SQL. These bound both.
const (
	maxSteps  = 20_000
	maxLength = 64 << 10
)

// translator translates one expression. After the first error its results are of no use, and it only has to end.
type translator struct {
	Table
	// immutable means that the SQL must give the same value in every session and at any time.
	immutable bool
	// inlines means that every generated column is replaced by its expression, and not only those that the target does not compute.
	inlines bool
	// inTrial means that the column Now stands in for the clock.
	inTrial bool

	// inputs are the columns that the SQL reads.
	inputs []*Column
	// draws counts the random values in the expression.
	draws int
	// readsLocalClock means that the expression has a time in the session's zone.
	readsLocalClock bool
	// inlining holds the generated columns that are being replaced.
	inlining []*Column
	steps    int
	err      error
}

// refuse notes why there is no translation, and returns NULL.
func (t *translator) refuse(format string, args ...any) value {
	if t.err == nil {
		t.err = fmt.Errorf(format, args...)
	}
	return null
}

// varies notes that the SQL depends on the session or the moment.
func (t *translator) varies(what string) {
	if t.immutable {
		t.refuse("the target allows %s in no generated column or index", what)
	}
}

func (t *translator) parse(text string) *syntax.Node {
	n, err := syntax.Parse(text)
	if err != nil {
		t.refuse("%w", err)
		return &syntax.Node{}
	}
	return n
}

func (t *translator) finish(sql string) (string, error) {
	if t.draws > 0 && strings.Count(sql, "random()")+strings.Count(sql, "random_uuid()") > t.draws {
		t.refuse("its translation would draw a random value twice")
	}
	if t.err != nil {
		return "", t.err
	}
	return sql, nil
}

// column returns the named column, or nil. Like MySQL, it ignores case.
func (t *translator) column(name string) *Column {
	if i := slices.IndexFunc(t.Columns, func(c Column) bool { return strings.EqualFold(c.Source.Name, name) }); i >= 0 {
		return &t.Columns[i]
	}
	return nil
}

func (t *translator) translate(n *syntax.Node) (v value) {
	t.steps++
	switch {
	case t.err != nil, t.steps > maxSteps:
		return t.refuse("its translation would be too long")
	case n.Kind == syntax.Null:
		return null
	case n.Kind == syntax.Number:
		return numberLiteral(n.Text)
	case n.Kind == syntax.String:
		return stringLiteral(t, n)
	case n.Kind == syntax.Hex:
		v = bytesLiteral(n.Text)
		v.isHex = true
	case n.Kind == syntax.Keyword:
		return value{sql: "NULL", keyword: n}
	case n.Kind == syntax.Column:
		v = reference(t, n.Text)
	default:
		v = apply(t, n)
	}
	if len(v.sql) > maxLength {
		return t.refuse("its translation would be too long")
	}
	return v
}
