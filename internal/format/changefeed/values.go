package changefeed

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/format/jsontext"
)

var (
	errAbsent = errors.New("the row image lacks this value, and a changefeed has whole rows: set binlog_row_image to FULL, " +
		"and leave the table out with --exclude to get past this row")
	errZeroDateKey = errors.New("the key holds a zero or impossible date, and replacing it would make rows collide: " +
		"correct the row and start a new stream, or leave the table out with --exclude")
	errZeroDate = errors.New(`the value is a zero or impossible date: set zero_dates = "null" to replace such values`)
)

// appendKey appends the key's values as an array.
func appendKey(dst []byte, c *events.Change, row []events.Value) ([]byte, error) {
	separator := byte('[')
	for _, i := range c.Table.Key {
		switch column := &c.Table.Columns[i]; {
		case row[i].IsAbsent():
			return nil, columnError(c, i, errAbsent)
		case isZeroDate(column, row[i]):
			return nil, columnError(c, i, errZeroDateKey)
		default:
			dst, separator = appendValue(append(dst, separator), column, row[i]), ','
		}
	}
	return append(dst, ']'), nil
}

// appendRow appends an object without the values that are absent, or null for no row.
func (e *Encoder) appendRow(dst []byte, c *events.Change, t *table, row []events.Value) ([]byte, error) {
	if row == nil {
		return append(dst, "null"...), nil
	}
	separator := byte('{')
	for i, v := range row {
		column := &t.Columns[i]
		if v.IsAbsent() {
			continue
		}
		if isZeroDate(column, v) {
			if e.options.StopAtZeroDate {
				return nil, columnError(c, i, errZeroDate)
			}
			e.noteZeroDate(t, column)
			v = events.Value{}
		}
		dst, separator = appendValue(append(append(dst, separator), t.members[i]...), column, v), ','
	}
	return append(dst, '}'), nil
}

func isZeroDate(c *events.Column, v events.Value) bool {
	return (c.Type == events.Date || c.Type == events.DateTime || c.Type == events.Timestamp) && !v.IsNull() && !v.Civil().Exists()
}

func (e *Encoder) noteZeroDate(t *table, column *events.Column) {
	e.conversions.Add(1)
	if name := t.String() + "." + column.Name; !e.warned[name] {
		e.warned[name] = true
		e.options.Logger.Warn(`replacing zero and impossible dates; set zero_dates = "stop" to refuse them`,
			"table", t.String(), "column", column.Name, "with", "null")
	}
}

// appendValue spells a value as CockroachDB spells the nearest type of its own.
func appendValue(dst []byte, c *events.Column, v events.Value) []byte {
	switch t := c.Type; {
	case v.IsNull(), t == events.JSON && len(v.Bytes()) == 0:
		return append(dst, "null"...)
	case t.IsInteger(), t == events.Year, t == events.Bit, t == events.Decimal, t == events.JSON:
		return c.AppendText(dst, v)
	case t == events.Float:
		return jsontext.AppendFloat(dst, v.Float(), 32)
	case t == events.Double:
		return jsontext.AppendFloat(dst, v.Float(), 64)
	case t == events.Date, t == events.Time:
		return append(c.AppendText(append(dst, '"'), v), '"')
	case t == events.DateTime, t == events.Timestamp:
		space := len(dst) + len(`"2006-01-02`)
		dst = c.AppendText(append(dst, '"'), v)
		if dst[space] = 'T'; t == events.Timestamp {
			dst = append(dst, 'Z')
		}
		return append(dst, '"')
	case t == events.Vector:
		return appendVector(dst, v.Bytes())
	case t.IsBinary():
		return append(c.AppendText(append(dst, `"\\x`...), v), '"')
	default:
		return jsontext.AppendText(dst, v.Bytes())
	}
}

func appendVector(dst, floats []byte) []byte {
	dst = append(dst, '[')
	for at := 0; at+4 <= len(floats); at += 4 {
		if at > 0 {
			dst = append(dst, ',')
		}
		dst = jsontext.AppendFloat(dst, float64(math.Float32frombits(binary.LittleEndian.Uint32(floats[at:]))), 32)
	}
	return append(dst, ']')
}

func columnError(c *events.Change, i int, err error) error {
	return fmt.Errorf("table %q, column %q, at %s:%d: %w", c.Table.TableName, c.Table.Columns[i].Name, c.Origin.File, c.Origin.Offset, err)
}
