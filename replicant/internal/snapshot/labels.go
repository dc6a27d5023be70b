package snapshot

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/charset"
	"github.com/replicant-cdc/replicant/internal/conn/mysqlconn"
)

// Servers show definitions in utf8mb3, so a character beyond it in an ENUM or SET label
// appears as '?'. With only SELECT, MySQL gives the true label only from a row that holds it.

// UnsureColumns returns the positions of the columns that have a label whose '?' may stand for another character.
func UnsureColumns(t *events.Table) (positions []int) {
	for i := range t.Columns {
		if len(unsureLabels(&t.Columns[i])) > 0 {
			positions = append(positions, i)
		}
	}
	return positions
}

func unsureLabels(column *events.Column) (positions []int) {
	for n := range column.Labels {
		if column.IsUnsure(n) {
			positions = append(positions, n)
		}
	}
	return positions
}

// MendLabels returns the table with the true text of each unsure label that the server can tell,
// or t itself if that is none, and whether every one was found.
func (s Source) MendLabels(conn *mysqlconn.Conn, t *events.Table) (mended *events.Table, complete bool, err error) {
	mended = t
	for _, i := range UnsureColumns(t) {
		for _, n := range unsureLabels(&t.Columns[i]) {
			label, err := s.trueLabel(conn, t.TableName, &t.Columns[i], n)
			if err != nil {
				return t, false, err
			}
			if ShownAlike(label, t.Columns[i].Labels[n]) { // else no row has it, or DDL has moved it since
				mended = withLabel(mended, i, n, label)
			}
		}
	}
	return mended, UnsureColumns(mended) == nil, nil
}

// trueLabel returns a column's nth label, or "" if that is not to be had.
func (s Source) trueLabel(conn *mysqlconn.Conn, table events.TableName, column *events.Column, n int) (string, error) {
	name, from := mysqlconn.Quote(column.Name), mysqlconn.QuoteTable(table)
	number := uint64(n + 1)
	label, holds := name, fmt.Sprintf("%s + 0 = %d", name, number)
	if column.Type == events.Set {
		// The label's place among those that the row has is the count of the bits up to its own.
		number = uint64(1) << n
		label = fmt.Sprintf("SUBSTRING_INDEX(SUBSTRING_INDEX(%s, ',', BIT_COUNT(%[1]s & %d)), ',', -1)", name, number|(number-1))
		holds = fmt.Sprintf("%s & %d", name, number)
	}
	if s.MariaDB { // a recursive query keeps the column's type, so it can make up a row
		from = fmt.Sprintf("(WITH RECURSIVE r (`%s`, %s) AS (SELECT 0, t.%[2]s FROM (SELECT 1) one LEFT JOIN %s t ON FALSE "+
			"UNION ALL SELECT 1, %d FROM r WHERE `%[1]s` = 0) SELECT %[2]s FROM r) made", "replicant step", name, from, number)
	}
	rows, err := conn.Query("SELECT " + label + " FROM " + from + " WHERE " + holds + " LIMIT 1")
	if set, ok := charset.Lookup(column.Charset); ok && len(rows) > 0 {
		if text, exact := set.AppendUTF8(nil, []byte(rows[0][0])); exact {
			return string(text), nil
		}
	}
	if mysqlconn.Code(err) != 0 && !mysqlconn.IsBlocked(err) { // the table or column may be gone by now
		return "", nil
	}
	return "", err
}

// ShownAlike reports whether a server may show two labels as the same.
func ShownAlike(a, b string) bool {
	return slices.EqualFunc([]rune(a), []rune(b), func(x, y rune) bool {
		return x == y || x == '?' && y >= utf8.RuneSelf || y == '?' && x >= utf8.RuneSelf
	})
}

func withLabel(t *events.Table, column, n int, label string) *events.Table {
	changed := *t
	changed.Columns = slices.Clone(t.Columns)
	c := &changed.Columns[column]
	if strings.Contains(label, "?") {
		c.SureLabels = append(slices.Clone(c.SureLabels), n)
	}
	if label != c.Labels[n] && c.Type == events.Enum && c.Default.Kind == events.LiteralDefault && c.Default.Text == c.Labels[n] {
		// Several labels may be shown alike, so which of them is the default is for the server to say.
		c.Default = events.Default{Kind: events.ExpressionDefault, Text: "DEFAULT"}
	}
	c.Labels = slices.Clone(c.Labels)
	c.Labels[n] = label
	return &changed
}
