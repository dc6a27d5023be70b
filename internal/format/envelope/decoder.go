// Package envelope decodes Debezium's change events, from any of its connectors or from
// replicant, into the values and table definitions that the applier takes.
package envelope

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/format/connect"
)

// maxCached bounds each cache, which starts afresh beyond it.
const maxCached = 10_000

// Options configures a Decoder.
type Options struct {
	Target Target
	// Registry, if set, turns a message in a registry's framing into its schema and Connect's JSON. It returns
	// one pointer for one schema. Only an error from Malformed counts as the record's fault.
	Registry func(ctx context.Context, message []byte) (*connect.Schema, []byte, error)
	// Unavailable is the placeholder for a value that the source does not know. The default is Debezium's.
	Unavailable string
	Encodings   Encodings
}

// Malformed marks an error as a record's fault.
func Malformed(err error) error { return malformed(err) }

// Decoder decodes records. One goroutine at a time may use it.
type Decoder struct {
	options     Options
	placeholder *placeholder
	schemas     map[string]*connect.Schema
	// recent holds the last schemas with their text. Comparing that is much faster than finding its end.
	recent [4]knownSchema
	turn   int
	// tables is keyed by the names as the source block spells them.
	tables map[string]*table

	head             sourceHead
	arena            arena
	scratch          []byte
	image, keyFields []field
}

type knownSchema struct {
	text   []byte
	schema *connect.Schema
}

// NewDecoder returns a Decoder.
func NewDecoder(o Options) *Decoder {
	return &Decoder{options: o, placeholder: newPlaceholder(o.Unavailable), schemas: map[string]*connect.Schema{}, tables: map[string]*table{}}
}

// isFramed reports whether a message starts as a registry's do, and JSON cannot.
func isFramed(message []byte) bool { return len(message) >= 5 && message[0] <= 1 }

// unwrap returns a key's or value's payload, still unchecked, and its schema if it has one.
func (d *Decoder) unwrap(ctx context.Context, message []byte) (*connect.Schema, []byte, error) {
	if isFramed(message) {
		if d.options.Registry == nil {
			return nil, nil, unfit("it is in a schema registry's format: set registry.url")
		}
		return d.options.Registry(ctx, message)
	}
	const head, joint = `{"schema":`, `,"payload":`
	if rest, ok := bytes.CutPrefix(message, []byte(head)); ok && message[len(message)-1] == '}' {
		for _, known := range d.recent {
			if n := len(known.text); n > 0 && bytes.HasPrefix(rest, known.text) && bytes.HasPrefix(rest[n:], []byte(joint)) {
				return known.schema, bytes.TrimSpace(rest[n+len(joint) : len(rest)-1]), nil
			}
		}
	}
	if len(message) > 2 && message[0] == '{' && message[1] == '"' && message[2] != 's' && message[2] != 'p' {
		return nil, message, nil
	}
	var text, payload []byte
	list, _ := members(message)
	for list.nextName() {
		name, start := string(list.name), list.at
		if name != "schema" && name != "payload" {
			return nil, message, nil
		}
		if list.at = skipValue(message, start, 0); list.at > 0 && name == "schema" {
			text = message[start:list.at]
		} else if list.at > 0 {
			payload = message[start:list.at]
		}
	}
	switch {
	case list.err() != nil, text == nil, payload == nil, !isNull(text) && text[0] != '{':
		return nil, message, nil
	case isNull(text):
		return nil, payload, nil
	}
	schema, err := d.parseSchema(text)
	return schema, payload, err
}

func (d *Decoder) parseSchema(text []byte) (schema *connect.Schema, err error) {
	if schema = d.schemas[string(text)]; schema == nil {
		if schema, err = connect.ParseSchema(text); err != nil {
			return nil, malformed(fmt.Errorf("its schema cannot be read: %w", err))
		}
		if len(d.schemas) == maxCached/10 {
			clear(d.schemas)
		}
		d.schemas[string(text)] = schema
	}
	d.turn = (d.turn + 1) % len(d.recent)
	d.recent[d.turn] = knownSchema{append(d.recent[d.turn].text[:0], text...), schema}
	return schema, nil
}

// Decode fills e from r. An error that is neither a MalformedError nor an UnfitError comes from the target or the registry.
func (d *Decoder) Decode(ctx context.Context, r *Record, e *Event) error {
	*e = Event{}
	schema, payload, err := d.unwrap(ctx, r.Value)
	if err != nil {
		return fmt.Errorf("the value: %w", err)
	}
	if payload == nil && r.Value == nil || string(payload) == "null" {
		e.Tombstone = len(r.Key) > 0
		return nil
	}
	list, err := members(payload)
	if err != nil {
		return malformed(fmt.Errorf("the value: %w", err))
	}
	var (
		from           source
		op, status, id []byte
		aside, hasMore bool
	)
	for list.nextName() {
		name, start := list.name, list.at
		if string(name) == "source" && payload[start] == '{' {
			if from, list.at = d.head.readSource(payload[start:]); list.at < 0 {
				break
			}
			e.Mark, list.at, hasMore = from.mark, start+list.at, true
			continue
		}
		if list.at = skipValue(payload, start, 0); list.at < 0 {
			break
		}
		hasMore = hasMore || string(name) != "ts_ms"
		switch raw := payload[start:list.at]; string(name) {
		case "before":
			e.before = raw
		case "after":
			e.after = raw
		case "op":
			op = raw
		case "transaction":
			e.readTransaction(raw)
		case "status":
			status = raw
		case "id":
			id = raw
		case "ddl", "tableChanges":
			aside = true
		}
	}
	if err := list.err(); err != nil {
		return malformed(fmt.Errorf("the value: %w", err))
	}
	switch {
	case op != nil:
		return d.change(ctx, r, e, op, from, schema)
	case string(status) == `"BEGIN"`, string(status) == `"END"`:
		if e.Op, e.Transaction = events.End, transactionID(id); status[1] == 'B' {
			e.Op = events.Begin
		}
		if len(e.Transaction) == 0 {
			return malformed(errors.New(`the transaction boundary has no "id"`))
		}
		return nil
	case aside, !hasMore && list.name != nil: // a schema change, or a heartbeat
		return nil
	}
	return malformed(errors.New(`the value has no "op", so it is no change event: send whole envelopes, not flattened rows`))
}

var operations = [256]events.Op{'r': events.Read, 'c': events.Insert, 'u': events.Update, 'd': events.Delete, 't': events.Truncate}

func (d *Decoder) change(ctx context.Context, r *Record, e *Event, op []byte, from source, schema *connect.Schema) error {
	if string(op) == `"m"` { // a logical decoding message of PostgreSQL
		return nil
	}
	if len(op) == len(`"c"`) && isString(op) {
		e.Op = operations[op[1]]
	}
	if e.Op == 0 {
		return malformed(errors.New(`"op" is none of c, r, u, d and t`))
	}
	t, err := d.tableOf(from, r.Topic)
	if err != nil {
		return err
	}
	if e.op = op[1]; e.Op == events.Truncate {
		e.Table = t.bare
		return nil
	}
	return d.row(ctx, t, r.Key, e, schema)
}

// Bury turns the tombstone r into a Delete, or into nothing if the target lacks its table. The
// caller skips those that follow their own delete event: this has to guess the table.
func (d *Decoder) Bury(ctx context.Context, r *Record, e *Event) error {
	*e = Event{}
	schema, key, err := d.readKey(ctx, r.Key)
	if err != nil || key == nil {
		return err
	}
	t, err := d.guessTable(r.Topic, schema)
	if err != nil {
		return err
	}
	if stored, err := d.options.Target.Describe(ctx, t.bare.TableName, nil); err != nil || stored == nil {
		return err
	}
	e.Op, e.op = events.Delete, 'd'
	return d.row(ctx, t, r.Key, e, nil)
}

// field is a member of a key or an image.
type field struct{ name, value []byte }

func appendFields(fields []field, object []byte) ([]field, error) {
	list, err := members(object)
	if err != nil {
		return fields, err
	}
	for list.next() {
		if len(fields) == maxColumns {
			return fields, fmt.Errorf("it has over %d members", maxColumns)
		}
		fields = append(fields, field{list.name, list.value})
	}
	return fields, list.err()
}

// readKey leaves the key's members in d.keyFields.
func (d *Decoder) readKey(ctx context.Context, message []byte) (schema *connect.Schema, key []byte, err error) {
	d.keyFields = d.keyFields[:0]
	if schema, key, err = d.unwrap(ctx, message); err != nil {
		return nil, nil, fmt.Errorf("the key: %w", err)
	}
	if isNull(key) {
		return nil, nil, nil
	}
	if d.keyFields, err = appendFields(d.keyFields, key); err != nil {
		return nil, nil, malformed(fmt.Errorf("the key: %w", err))
	}
	return schema, key, nil
}

func (d *Decoder) row(ctx context.Context, t *table, key []byte, e *Event, schema *connect.Schema) (err error) {
	var keySchema *connect.Schema
	if keySchema, e.key, err = d.readKey(ctx, key); err != nil {
		return err
	}
	name, image := "after", e.after
	if e.Op == events.Delete {
		name, image = "before", e.before
	}
	if d.image = d.image[:0]; !isNull(image) || e.Op != events.Delete || len(d.keyFields) == 0 {
		if d.image, err = appendFields(d.image, image); err != nil {
			return malformed(fmt.Errorf("%q: %w", name, err))
		}
	}
	l, err := d.layoutOf(ctx, t, keySchema, schema)
	if err != nil {
		return err
	}
	for err = d.images(l, e); errors.Is(err, errWiden); err = d.images(l, e) { //nolint:revive // each turn has widened a column
	}
	if err == nil {
		return nil
	}
	t.layouts = t.layouts[1:] // the user may change the target's column for it
	return malformed(fmt.Errorf("table %s: %w", t.bare.TableName, err))
}

func (d *Decoder) images(l *layout, e *Event) (err error) {
	e.Table = l.table
	row := d.arena.row(len(l.columns))
	if err := d.fill(l, row, d.image); err != nil {
		return err
	}
	// The record's key counts, since masks and filters change only the images.
	for n, f := range d.keyFields {
		if row[l.table.Key[n]], err = d.value(l, l.table.Key[n], f.value); err != nil {
			return err
		}
	}
	for _, i := range l.table.Key {
		if row[i].IsAbsent() || row[i].IsNull() {
			return fmt.Errorf("key column %q has no value", l.table.Columns[i].Name)
		}
	}
	switch {
	case e.Op == events.Delete:
		e.Before = row
	case e.Op != events.Update:
		e.After = row
	case isNull(e.before) && len(l.table.Key) > 0:
		e.Before, e.After = row, row
	default:
		e.Before, e.After = d.arena.row(len(l.columns)), row
		return d.fillBefore(l, e)
	}
	return nil
}

func (d *Decoder) fillBefore(l *layout, e *Event) error {
	fields, err := appendFields(d.image[len(d.image):], e.before)
	if err != nil && len(l.table.Key) == 0 {
		return errors.New(`an update without a key needs "before": give the source's table a key, or REPLICA IDENTITY FULL`)
	}
	if err != nil {
		return fmt.Errorf(`"before": %w`, err)
	}
	d.image = slices.Grow(d.image, len(fields)) // room for the next time
	if err := d.fill(l, e.Before, fields); err != nil {
		return err
	}
	for i, v := range e.After {
		if v.IsAbsent() && len(l.table.Key) == 0 {
			e.After[i] = e.Before[i]
		}
	}
	if len(d.keyFields) > 0 { // a key that changes comes as a delete and a create
		for _, i := range l.table.Key {
			e.Before[i] = e.After[i]
		}
	}
	return nil
}

// fill reads fields into a row. Those that the layout lacks are left out, which only a before image can have.
func (d *Decoder) fill(l *layout, row []events.Value, fields []field) (err error) {
	for i := range row {
		row[i] = events.Absent()
	}
	for i, f := range fields {
		if i >= len(l.names) || l.names[i] != string(f.name) {
			if i = slices.Index(l.names, string(f.name)); i < 0 {
				continue
			}
		}
		if row[i], err = d.value(l, i, f.value); err != nil {
			return err
		}
	}
	return nil
}

func (d *Decoder) value(l *layout, i int, raw []byte) (events.Value, error) {
	if raw[0] == 'n' {
		return events.Value{}, nil
	}
	if d.placeholder.matches(raw) {
		return events.Absent(), nil
	}
	v, err := l.columns[i].read(&d.arena, raw)
	switch {
	case err == nil:
		return v, nil
	case errors.Is(err, errWiden) && l.columns[i].wide == nil:
		err = errRange
	case errors.Is(err, errWiden):
		l.widen(i)
	}
	return v, fmt.Errorf("column %q: %w", l.table.Columns[i].Name, err)
}
