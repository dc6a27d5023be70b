package debezium

import (
	"errors"
	"fmt"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/format"
	"github.com/replicant-cdc/replicant/internal/format/jsontext"
)

var (
	errAbsentKey = errors.New("the row image lacks this key column: set binlog_row_image to FULL, " +
		"and leave the table out with --exclude to get past this row")
	errZeroDateKey = errors.New("the key holds a zero or impossible date, and replacing it would make rows collide: " +
		"correct the row and start a new stream, or leave the table out with --exclude")
	errZeroDate = errors.New(`the value is a zero or impossible date, which Debezium's types cannot hold: ` +
		`set zero_dates = "null" to replace such values`)
)

// envelope is what differs between the records that one change can give.
type envelope struct {
	op            byte
	before, after []events.Value
	// later is 1 for the second event of a key change.
	later int64
}

func (e *Encoder) row(c *events.Change, out format.Output) (err error) {
	if err = e.enter(c); err != nil {
		return err
	}
	t := e.run.table
	e.record.Topic, e.record.Table, e.record.Route, e.record.Headers = t.topic, t.Table, format.ByKey, nil
	if c.Op == events.Truncate {
		e.record.Route = format.AllPartitions
		e.setKey(nil, nil)
		return e.event(c, envelope{op: 't'}, out)
	}
	keyed := c.After
	if c.Op == events.Delete {
		keyed = c.Before
	}
	if e.key, err = e.appendKey(e.key[:0], keyed); err != nil {
		return err
	}
	e.setKey(t.keyOpening, e.key)
	switch {
	case c.Op == events.Read:
		return e.event(c, envelope{op: 'r', after: c.After}, out)
	case c.Op == events.Insert:
		return e.event(c, envelope{op: 'c', after: c.After}, out)
	case c.Op == events.Delete:
		return e.deletion(c, out)
	case c.ChangesKey():
		return e.keyChange(c, out)
	default:
		return e.event(c, envelope{op: 'u', before: c.Before, after: c.After}, out)
	}
}

// keyChange deletes under the old key and creates under the new one, which is in e.key.
func (e *Encoder) keyChange(c *events.Change, out format.Output) (err error) {
	if e.otherKey, err = e.appendKey(e.otherKey[:0], c.Before); err != nil {
		return err
	}
	e.record.Headers = e.header[:]
	e.header[0] = format.Header{Name: "__debezium.newkey", Value: e.key}
	e.setKey(e.run.table.keyOpening, e.otherKey)
	if err = e.deletion(c, out); err != nil {
		return err
	}
	e.header[0] = format.Header{Name: "__debezium.oldkey", Value: e.otherKey}
	e.setKey(e.run.table.keyOpening, e.key)
	return e.event(c, envelope{op: 'c', after: c.After, later: 1}, out)
}

func (e *Encoder) deletion(c *events.Change, out format.Output) error {
	if err := e.event(c, envelope{op: 'd', before: c.Before}, out); err != nil || !e.options.Tombstones {
		return err
	}
	return out.End(&e.record, out.Begin(&e.record))
}

func (e *Encoder) event(c *events.Change, v envelope, out format.Output) (err error) {
	var opening []byte
	if e.options.Schemas {
		opening = e.run.table.opening(v.before, v.after)
	}
	dst := e.beginValue(opening, out)
	if dst, err = e.appendImage(append(dst, `{"before":`...), v.before); err != nil {
		return err
	}
	if dst, err = e.appendImage(append(dst, `,"after":`...), v.after); err != nil {
		return err
	}
	dst = append(jsontext.AppendInt(append(dst, e.run.head...), int64(c.Row)), e.run.tail...)
	if e.run.counted {
		dst = append(jsontext.AppendInt(dst, c.Order+v.later), `,"data_collection_order":`...)
		dst = append(jsontext.AppendInt(dst, c.TableOrder+v.later), '}')
	}
	dst = append(append(dst, `,"op":"`...), v.op)
	return e.endValue(append(dst, e.clock...), out)
}

// appendKey appends nothing for a table without a key.
func (e *Encoder) appendKey(dst []byte, row []events.Value) ([]byte, error) {
	t, start := e.run.table, len(dst)
	if len(t.Key) == 0 {
		return dst, nil
	}
	for _, i := range t.Key {
		col, v := &t.columns[i], row[i]
		dst = append(dst, col.member...)
		switch {
		case v.IsAbsent():
			return nil, e.columnError(i, errAbsentKey)
		case v.IsNull():
			dst = append(dst, null...)
		case col.isZeroDate(v):
			return nil, e.columnError(i, errZeroDateKey)
		default:
			dst = col.append(dst, v)
		}
	}
	return closeObject(dst, start), nil
}

func (e *Encoder) appendImage(dst []byte, row []events.Value) ([]byte, error) {
	if row == nil {
		return append(dst, null...), nil
	}
	columns, start := e.run.table.columns, len(dst)
	for i, v := range row {
		col := &columns[i]
		if col.omits(v) {
			continue
		}
		dst = append(dst, col.member...)
		switch {
		case v.IsNull():
			dst = append(dst, null...)
		case v.IsAbsent():
			dst = append(dst, col.unavailable...)
		case col.isZeroDate(v):
			if e.options.StopAtZeroDate {
				return nil, e.columnError(i, errZeroDate)
			}
			e.noteZeroDate(i)
			dst = append(dst, col.zeroDate...)
		default:
			dst = col.append(dst, v)
		}
	}
	return closeObject(dst, start), nil
}

func (e *Encoder) noteZeroDate(i int) {
	e.conversions.Add(1)
	t := e.run.table
	name := t.Columns[i].Name
	if e.warned[t.TableName][name] {
		return
	}
	if e.warned[t.TableName] == nil {
		e.warned[t.TableName] = map[string]bool{}
	}
	e.warned[t.TableName][name] = true
	e.options.Logger.Warn(`replacing zero and impossible dates; set zero_dates = "stop" to refuse them`,
		"table", t.String(), "column", name, "with", string(t.columns[i].zeroDate))
}

func (e *Encoder) columnError(i int, err error) error {
	t, at := e.run.table, e.run.origin
	return fmt.Errorf("table %q, column %q, at %s:%d: %w", t.TableName, t.Columns[i].Name, at.File, at.Offset, err)
}
