package debezium

import (
	"fmt"

	"github.com/replicant-cdc/replicant/events"
)

// maxShapes bounds the envelope schemas kept for one table: partial row images
// can leave out any subset of its columns.
const maxShapes = 64

var blockSchema = structOf("event.block", 1,
	stringSchema.as("id"), int64Schema.as("total_order"), int64Schema.as("data_collection_order")).orNull()

// table is one version of a table, compiled for encoding.
type table struct {
	*events.Table
	topic     string
	namespace string // of its schemas
	columns   []column

	keyOpening []byte
	// openings holds the envelope's opening for each shape met. A shape lists
	// the members that the two images leave out, so that of whole rows is empty.
	openings map[string][]byte
	shape    []byte
}

// lookUp returns def compiled. Only the latest version of a table is kept.
func (e *Encoder) lookUp(def *events.Table) (*table, error) {
	if t := e.tables[def.TableName]; t != nil && t.Table == def {
		return t, nil
	}
	topic, err := e.topics.Claim(def.TableName)
	if err != nil {
		return nil, err
	}
	t := &table{Table: def, topic: topic, namespace: e.topics.Own(def.TableName), columns: make([]column, len(def.Columns))}
	for i := range def.Columns {
		if t.columns[i], err = compileColumn(&def.Columns[i]); err != nil {
			return nil, fmt.Errorf("table %q: %w", def.TableName, err)
		}
	}
	if e.options.Schemas {
		key := structOf(t.namespace+".Key", 0)
		for _, i := range def.Key {
			key.fields = append(key.fields, t.columns[i].schema)
		}
		t.keyOpening, t.openings = key.opening(), map[string][]byte{}
	}
	e.tables[def.TableName] = t
	return t, nil
}

// opening returns the schema of the envelope around two images, ready for its payload.
func (t *table) opening(before, after []events.Value) []byte {
	t.shape = t.shape[:0]
	for side, row := range [...][]events.Value{before, after} {
		for i, v := range row {
			if t.columns[i].omits(v) {
				t.shape = append(t.shape, byte(side), byte(i>>8), byte(i))
			}
		}
	}
	if opening, met := t.openings[string(t.shape)]; met {
		return opening
	}
	if len(t.openings) == maxShapes {
		clear(t.openings)
	}
	opening := structOf(t.namespace+".Envelope", 2,
		t.imageSchema(before).as("before"), t.imageSchema(after).as("after"),
		sourceSchema.as("source"), blockSchema.as("transaction"), stringSchema.as("op"),
		int64Schema.orNull().as("ts_ms"), int64Schema.orNull().as("ts_us"), int64Schema.orNull().as("ts_ns"),
	).opening()
	t.openings[string(t.shape)] = opening
	return opening
}

// imageSchema has no field for a member that is left out, or a reader would fill in null or the default.
func (t *table) imageSchema(row []events.Value) schema {
	image := structOf(t.namespace+".Value", 0).orNull()
	for i := range t.columns {
		if row == nil || !t.columns[i].omits(row[i]) {
			image.fields = append(image.fields, t.columns[i].schema)
		}
	}
	return image
}
