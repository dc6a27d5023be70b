package debezium

import (
	"context"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/format/connect"
	"github.com/replicant-cdc/replicant/internal/format/transform"
)

// directWriter is the hot path: it writes whole rows that no transform will see
// straight into the output, and copies what consecutive rows share. Its bytes are
// those that publish would write.
type directWriter struct {
	key, value                     *connect.Codec
	images                         [2]imageWriter
	source, row                    connect.Writer
	block, order, tableOrder, verb connect.Writer

	// clock holds the envelope's last fields as of the time at.
	clock []byte
	at    int64
}

type imageWriter struct {
	connect.Writer
	fields []fieldWriter
}

type fieldWriter struct {
	connect.Writer
	*column
	lane lane
}

// lane says which ordinary values of a column need no more than its converter.
type lane uint8

const (
	noLane lane = iota
	intLane
	bytesLane
)

func laneOf(col *column) lane {
	if col.mask != nil || col.inspect != nil {
		return noLane
	}
	switch col.schema.Type {
	case connect.Int16, connect.Int32, connect.Int64:
		return intLane
	case connect.String, connect.Bytes:
		return bytesLane
	default:
		return noLane
	}
}

// bindDirectly binds when there is a first row, since that may register a schema.
func (e *Encoder) bindDirectly(ctx context.Context, t *table) (w *directWriter, err error) {
	w = new(directWriter)
	if t.keySchema != nil {
		if w.key, err = e.key.Bind(ctx, connect.Use{Topic: t.topic, Key: true, Schema: t.keySchema}); err != nil {
			return nil, err
		}
	}
	if w.value, err = e.value.Bind(ctx, connect.Use{Topic: t.topic, Schema: t.envelope}); err != nil {
		return nil, err
	}
	root := w.value.Root
	for side := range w.images {
		image := imageWriter{Writer: root.Member(side)}
		for i := range t.columns {
			image.fields = append(image.fields, fieldWriter{image.Member(i), &t.columns[i], laneOf(&t.columns[i])})
		}
		w.images[side] = image
	}
	w.source, w.block, w.verb = root.Member(sourceField), root.Member(transactionField), root.Member(opField)
	w.row, w.order, w.tableOrder = w.source.Member(rowField), w.block.Member(1), w.block.Member(2)
	return w, nil
}

// compileRun writes the fragments that the rows of e.run share.
func (e *Encoder) compileRun(w *directWriter) {
	r := &e.run
	r.head, r.tail, r.compiled = r.head[:0], r.tail[:0], true
	for i := range rowField {
		r.head = connect.AppendValue(r.head, w.source.Member(i), sourceSchema.Fields[i].Schema, r.source[i].Value)
	}
	for i := rowField + 1; i < len(r.source); i++ {
		r.tail = connect.AppendValue(r.tail, w.source.Member(i), sourceSchema.Fields[i].Schema, r.source[i].Value)
	}
	if r.counted {
		r.id = w.block.Member(0).Bytes(r.id[:0], connect.Text(r.origin.Transaction).Value.Bytes())
	}
	if now := e.now.UnixNano(); w.clock == nil || w.at != now {
		w.clock, w.at = w.clock[:0], now
		for i, n := range [...]int64{e.now.UnixMilli(), e.now.UnixMicro(), now} {
			w.clock = w.value.Root.Member(clockField+i).Int(w.clock, n)
		}
	}
}

func (e *Encoder) writeDirectly(ctx context.Context, c *events.Change, v *event, r *transform.Record) (err error) {
	t := e.run.table
	if t.direct == nil {
		if t.direct, err = e.bindDirectly(ctx, t); err != nil {
			return err
		}
	}
	w := t.direct
	if !e.run.compiled {
		e.compileRun(w)
	}
	if r.KeyPart.Schema != nil {
		if err = e.setKey(r, w.key); err != nil {
			return err
		}
	}
	dst := append(e.out.Begin(&r.Record), w.value.Prefix...)
	payload := len(dst)
	dst = w.value.Root.Open(dst, len(t.envelope.Fields))
	start := len(dst)
	if dst, err = e.appendImage(dst, &w.images[beforeField], v.before); err != nil {
		return err
	}
	if dst, err = e.appendImage(dst, &w.images[afterField], v.after); err != nil {
		return err
	}
	dst = e.appendRest(dst, w, c.Row, v)
	if dst, err = finish(w.value.Root.Close(dst, start), payload, w.value); err != nil {
		return err
	}
	return e.out.End(&r.Record, dst)
}

// appendRest appends the fields that follow the images.
func (e *Encoder) appendRest(dst []byte, w *directWriter, row int32, v *event) []byte {
	r := &e.run
	dst = w.source.Open(dst, len(r.source))
	start := len(dst)
	dst = w.source.Close(append(w.row.Int(append(dst, r.head...), int64(row)), r.tail...), start)
	if r.counted {
		dst = w.block.Open(dst, len(blockSchema.Fields))
		start = len(dst)
		dst = w.block.Close(w.tableOrder.Int(w.order.Int(append(dst, r.id...), v.order), v.tableOrder), start)
	} else {
		dst = w.block.Null(dst)
	}
	return append(w.verb.Bytes(dst, connect.Text(v.op).Value.Bytes()), w.clock...)
}

func (e *Encoder) appendImage(dst []byte, w *imageWriter, row []events.Value) ([]byte, error) {
	if row == nil {
		return w.Null(dst), nil
	}
	dst = w.Open(dst, len(w.fields))
	start := len(dst)
	for i := range w.fields {
		f := &w.fields[i]
		v := row[f.index]
		switch {
		case f.lane == noLane, v.IsNull(), v.IsAbsent(), f.isZeroDate(v), v.Int() < 0 && f.schema.Unsigned:
			d, err := e.datum(f.column, v)
			if err != nil {
				return nil, err
			}
			if dst, err = connect.Append(dst, f.Writer, f.schema, d, e.value.NullAsDefault); err != nil {
				return nil, columnError{f.index, err}
			}
		case f.lane == intLane:
			dst = f.Int(dst, f.converted(&e.arena, v).Int())
		default:
			dst = f.Bytes(dst, f.converted(&e.arena, v).Bytes())
		}
	}
	return w.Close(dst, start), nil
}
