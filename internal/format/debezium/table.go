package debezium

import (
	"errors"
	"fmt"
	"slices"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/format/connect"
)

// maxShapes bounds the envelope schemas kept for one table: partial row images
// can leave out any subset of its columns.
const maxShapes = 64

var blockSchema = connect.StructOf("event.block", 1,
	stringSchema.As("id"), int64Schema.As("total_order"), int64Schema.As("data_collection_order")).OrNull()

// The positions of the envelope's fields.
const (
	beforeField = iota
	afterField
	sourceField
	transactionField
	opField
	clockField // and the two after it
)

// table is one version of a table, compiled for encoding.
type table struct {
	*events.Table
	topic string
	// columns are those of the row images.
	columns, key []column
	narrow       []narrowField
	// keySchema is nil if there is no key.
	keySchema, envelope *connect.Schema

	// shapes holds the envelope for each shape met: a list of the fields that the two images leave out.
	shapes map[string]*connect.Schema
	shape  []byte
	// direct is set once a row has been written without transforms.
	direct *directWriter
}

// Check returns the reason why none of a table's changes can be encoded, or nil.
func (e *Encoder) Check(def *events.Table) error {
	_, err := e.lookUp(def)
	return err
}

// lookUp returns def compiled. Only the latest version of a table is kept.
func (e *Encoder) lookUp(def *events.Table) (*table, error) {
	if t := e.tables[def.TableName]; t != nil && t.Table == def {
		return t, nil
	}
	if err := e.spelling.check(def); err != nil {
		return nil, err
	}
	topic, err := e.topics.Claim(def.TableName)
	if err != nil {
		return nil, err
	}
	t := &table{Table: def, topic: topic}
	if err := e.compile(t); err != nil {
		return nil, fmt.Errorf("table %q: %w", def.TableName, err)
	}
	e.tables[def.TableName] = t
	return t, nil
}

func (e *Encoder) compile(t *table) error {
	treated := e.options.Columns.treatments(t.Table)
	if err := e.options.Columns.checkSuspects(t.Table, treated); err != nil {
		return err
	}
	key := e.options.Columns.keyOf(t.Table, treated)
	if err := e.compileImage(t, treated, key); err != nil {
		return err
	}
	if err := e.compileKey(t, treated, key); err != nil {
		return err
	}
	name := func(suffix string) string {
		return e.options.SchemaNames.SchemaName(e.topics.Own(t.TableName) + suffix)
	}
	image, err := t.structOf(name(".Value"), t.columns)
	if err != nil {
		return err
	}
	image = image.OrNull()
	t.envelope = connect.StructOf(name(".Envelope"), 2,
		image.As("before"), image.As("after"), sourceSchema.As("source"), blockSchema.As("transaction"), stringSchema.As("op"),
		int64Schema.OrNull().As("ts_ms"), int64Schema.OrNull().As("ts_us"), int64Schema.OrNull().As("ts_ns"))
	if len(t.key) > 0 {
		t.keySchema, err = t.structOf(name(".Key"), t.key)
	}
	return err
}

func (e *Encoder) compileImage(t *table, treated []treatment, key []int) error {
	o := &e.options
	for i := range t.Columns {
		c, mask := &t.Columns[i], treated[i].mask
		if treated[i].inherited {
			e.warnOnce(t, i, "the column is computed from a hidden one, so it is hidden too; give it a mask of its own to choose otherwise")
		}
		if treated[i].isLeftOut() {
			continue
		}
		col, err := o.compileColumn(t.Table, i, role{identifies: slices.Contains(key, i), widened: e.isWidened(t.Table, c), mask: treated[i].maskFor(c)})
		if err != nil {
			return err
		}
		if mask != nil {
			col.schema = mask.annotate(col.schema, c, o.Types.length(c))
		} else if o.Columns.SourceTypes.match(qualified(t.Table, c.Name)) || o.Columns.SourceTypesByType.match(qualified(t.Table, o.Types.typeName(c))) {
			col.schema = o.withSourceType(col.schema, c)
		}
		if col.exceeds != nil {
			t.narrow = append(t.narrow, narrowField{i, col.exceeds})
		}
		t.columns = append(t.columns, col)
	}
	return nil
}

var errLeftOutKey = errors.New("it is left out by columns.include or columns.exclude, but the key would reveal it: " +
	"give it a mask with a hash, give the table another key with columns.keys, or set columns.keep_in_key = true to publish it in the key alone")

func (e *Encoder) compileKey(t *table, treated []treatment, key []int) error {
	o := &e.options
	for _, i := range key {
		c := &t.Columns[i]
		mask := treated[i].maskFor(c)
		switch {
		case mask != nil && mask.Hash != nil, mask == nil && !treated[i].isLeftOut():
		case mask == nil && o.Columns.KeepInKey:
			e.warnOnce(t, i, "the column is left out of the rows but published in the key: choose another with columns.keys")
		case len(t.columns) == 0:
			e.warnOnce(t, i, "all of the table's columns are left out, so its records have no key either")
			t.key = nil
			return nil
		case mask != nil:
			return fmt.Errorf("column %q: %w", c.Name, errMaskedKey)
		default:
			return fmt.Errorf("column %q: %w", c.Name, errLeftOutKey)
		}
		col, err := o.compileColumn(t.Table, i, role{inKey: true, identifies: true, mask: mask})
		if err != nil {
			return err
		}
		t.key = append(t.key, col)
	}
	return nil
}

func (t *table) structOf(name string, columns []column) (*connect.Schema, error) {
	s, named := connect.StructOf(name, 0), map[string]int{}
	for i := range columns {
		col := &columns[i]
		if other, taken := named[col.field]; taken {
			return nil, fmt.Errorf(`columns %q and %q would both be the field %q: set field_name_adjustment to "avro_unicode", or leave one out`,
				t.Columns[other].Name, t.Columns[col.index].Name, col.field)
		}
		named[col.field] = col.index
		s.Fields = append(s.Fields, col.schema.As(col.field))
	}
	return s, nil
}

// omitted returns the first column that an image leaves out, or nil.
func (t *table) omitted(row []events.Value) *column {
	for i := range row {
		if !row[i].IsAbsent() {
			continue
		}
		if at := slices.IndexFunc(t.columns, func(col column) bool { return col.index == i }); at >= 0 && t.columns[at].omits(row[i]) {
			return &t.columns[at]
		}
	}
	return nil
}

// envelopeFor returns the schema around two images. It has no field for a value
// that is left out, or a reader would fill in null or the default.
func (t *table) envelopeFor(before, after []events.Value) *connect.Schema {
	t.shape = t.shape[:0]
	images := [...][]events.Value{beforeField: before, afterField: after}
	for side, row := range images {
		for i := range t.columns {
			if col := &t.columns[i]; row != nil && col.omits(row[col.index]) {
				t.shape = append(t.shape, byte(side), byte(i>>8), byte(i))
			}
		}
	}
	if len(t.shape) == 0 {
		return t.envelope
	}
	if envelope := t.shapes[string(t.shape)]; envelope != nil {
		return envelope
	}
	if t.shapes == nil || len(t.shapes) == maxShapes {
		t.shapes = map[string]*connect.Schema{}
	}
	envelope := connect.StructOf(t.envelope.Name, t.envelope.Version, slices.Clone(t.envelope.Fields)...)
	for side, row := range images {
		image := connect.StructOf(envelope.Fields[side].Schema.Name, 0).OrNull()
		for i := range t.columns {
			if col := &t.columns[i]; row == nil || !col.omits(row[col.index]) {
				image.Fields = append(image.Fields, col.schema.As(col.field))
			}
		}
		envelope.Fields[side].Schema = image
	}
	t.shapes[string(t.shape)] = envelope
	return envelope
}
