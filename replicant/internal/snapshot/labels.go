package snapshot

import (
	"fmt"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/charset"
	"github.com/replicant-cdc/replicant/internal/mysqlconn"
)

// Servers show definitions in utf8mb3, so a character beyond it in an ENUM or SET
// label appears as '?'. With only SELECT, the true label is to be had from a row that holds it.

// UnsureColumns returns the positions of the columns that have a label whose '?' may stand for another character.
func UnsureColumns(t *events.Table) (positions []int) {
	for i, column := range t.Columns {
		if slices.ContainsFunc(column.Labels, hasPlaceholder) {
			if set, ok := charset.Lookup(column.Charset); ok && set.MaxLen == 4 {
				positions = append(positions, i)
			}
		}
	}
	return positions
}

func hasPlaceholder(label string) bool { return strings.Contains(label, "?") }

// MendLabels returns the table with the true text of each unsure label that some
// row holds, or t itself if that changes none, and whether every one was found.
func (s Source) MendLabels(conn *mysqlconn.Conn, t *events.Table) (mended *events.Table, complete bool, err error) {
	mended, complete = t, true
	for _, i := range UnsureColumns(t) {
		for n, shown := range t.Columns[i].Labels {
			if !hasPlaceholder(shown) {
				continue
			}
			label, err := labelInUse(conn, t.TableName, &t.Columns[i], n)
			if err != nil {
				return t, false, err
			}
			if !ShownAlike(label, shown) { // no row has it, or DDL has moved it since
				complete = false
			} else if label != shown {
				mended = withLabel(mended, i, n, label)
			}
		}
	}
	return mended, complete, nil
}

func labelInUse(conn *mysqlconn.Conn, table events.TableName, column *events.Column, n int) (string, error) {
	name := mysqlconn.Quote(column.Name)
	label, holds := "CONVERT("+name+" USING utf8mb4)", fmt.Sprintf("%s + 0 = %d", name, n+1)
	if column.Type == events.Set {
		// The label's place among those that the row has is the count of the bits up to its own.
		upTo := ^uint64(0) >> (63 - n)
		label = fmt.Sprintf("SUBSTRING_INDEX(SUBSTRING_INDEX(%s, ',', BIT_COUNT(%s & %d)), ',', -1)", label, name, upTo)
		holds = fmt.Sprintf("%s & %d", name, uint64(1)<<n)
	}
	rows, err := conn.Query("SELECT " + label + " FROM " + quote(table) + " WHERE " + holds + " LIMIT 1")
	if len(rows) > 0 {
		return rows[0][0], nil
	}
	if mysqlconn.Code(err) != 0 && !mysqlconn.IsBlocked(err) { // the table or column may be gone by now
		return "", nil
	}
	return "", err
}

// ShownAlike reports whether a server would show two labels as the same.
func ShownAlike(a, b string) bool { return asShown(a) == asShown(b) }

func asShown(label string) string {
	return strings.Map(func(r rune) rune {
		if r > 0xFFFF {
			return '?'
		}
		return r
	}, label)
}

func withLabel(t *events.Table, column, n int, label string) *events.Table {
	changed := *t
	changed.Columns = slices.Clone(t.Columns)
	c := &changed.Columns[column]
	if c.Type == events.Enum && c.Default.Kind == events.LiteralDefault && c.Default.Text == c.Labels[n] {
		// Several labels may be shown alike, so which of them is the default is for the server to say.
		c.Default = events.Default{Kind: events.ExpressionDefault, Text: "DEFAULT"}
	}
	c.Labels = slices.Clone(c.Labels)
	c.Labels[n] = label
	return &changed
}
