// Package debezium encodes changes as Debezium 3.6's MySQL connector does, in any
// wire format. docs/events.md lists the deliberate differences.
package debezium

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/format"
	"github.com/replicant-cdc/replicant/internal/format/connect"
	"github.com/replicant-cdc/replicant/internal/format/transform"
)

var (
	heartbeatKeySchema = connect.StructOf("io.debezium.connector.common.ServerNameKey", 1, stringSchema.As("serverName"))
	heartbeatSchema    = connect.StructOf("io.debezium.connector.common.Heartbeat", 1, int64Schema.As("ts_ms"))
)

// Encoder is a format.Encoder.
type Encoder struct {
	options Options
	publisher
	topics *format.Topics
	tables map[events.TableName]*table
	// context holds the __debezium.context headers, if they are on.
	context []format.Header
	// warned holds the warnings that were logged.
	warned      map[events.TableName]map[warning]bool
	conversions atomic.Uint64
	// widened holds the columns whose fields were widened.
	widened  *marks
	spelling Spelling
	// lastAsked is the table that Hides was last called for.
	lastAsked atomic.Pointer[treatedTable]
	// rules is the checkpoint's entry for the masks and exclusions, or "" to leave it alone. storedRules is what it has now.
	rules, storedRules string

	now           time.Time
	nextHeartbeat time.Time
	run           run
	direct        directRun
	// inPlace lends the output to a converter.
	inPlace connect.Arena
	tally   tally
	// storedTally is its entry in the checkpoint.
	storedTally string
}

type warning struct{ column, message string }

// NewEncoder returns an Encoder.
func NewEncoder(o Options) *Encoder {
	e := &Encoder{
		options:   o,
		publisher: publisher{steps: o.Transforms, key: newSide(o.Key, true), value: newSide(o.Value, false)},
		topics:    format.TopicsFrom(o.Topics.Rows, o.Topics.Single, o.Topics.SchemaChanges, o.Topics.Transactions, o.Topics.Heartbeats),
		tables:    map[events.TableName]*table{},
		warned:    map[events.TableName]map[warning]bool{},
		widened:   newMarks(widenedPrefix),
		spelling:  newSpelling(o.Columns.Named),
	}
	if o.ContextHeaders {
		for _, h := range [][2]string{{"connectorLogicalName", o.Name}, {"taskId", "0"}, {"connectorName", "mysql"}, {"runId", newUUID()}} {
			e.context = append(e.context, format.Header{Name: "__debezium.context." + h[0], Value: []byte(h[1]), Form: format.Text})
		}
	}
	return e
}

func newUUID() string {
	var b [16]byte
	rand.Read(b[:])
	b[6], b[8] = b[6]&0x0F|0x40, b[8]&0x3F|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// Topics is where the sink tells which tables have topics already.
func (e *Encoder) Topics() *format.Topics { return e.topics }

// Spelling returns what checks the names in the masks and exclusions. It is not for use beside Encode.
func (e *Encoder) Spelling() *Spelling { return &e.spelling }

// Conversions counts the values that were replaced.
func (e *Encoder) Conversions() uint64 { return e.conversions.Load() }

// HeartbeatDue reports whether Encode would add a heartbeat.
func (e *Encoder) HeartbeatDue() bool {
	return e.options.Heartbeat > 0 && !e.options.Now().Before(e.nextHeartbeat)
}

// Encode gives out the records for the changes, then a heartbeat if one is due.
func (e *Encoder) Encode(ctx context.Context, changes []events.Change, out format.Output) error {
	e.now, e.out, e.run.table = e.options.Now(), out, nil
	for i := range changes {
		var err error
		e.arena.Reset()
		switch c := &changes[i]; c.Op {
		case events.Read, events.Insert, events.Update, events.Delete, events.Truncate:
			err = e.row(ctx, c)
		case events.Begin, events.End:
			err = e.boundary(ctx, c)
		case events.Define:
			err = e.define(ctx, c)
		default: // Debezium has no record for the start and end of a copy
		}
		if err != nil {
			return err
		}
	}
	if !e.HeartbeatDue() {
		return nil
	}
	e.arena.Reset()
	e.nextHeartbeat = e.now.Add(e.options.Heartbeat)
	return e.publish(ctx, e.metadata(e.options.Topics.Heartbeats, format.FirstPartition,
		transform.Part{Schema: heartbeatKeySchema, Datum: e.arena.Of(connect.Text(e.options.Name))},
		transform.Part{Schema: heartbeatSchema, Datum: e.arena.Of(connect.Int(e.now.UnixMilli()))}))
}

// Prepare binds the schemas of the tables' records and of the stream's own, as publishing
// would, and returns every problem. It leaves out the topics that a row's value chooses.
func (e *Encoder) Prepare(ctx context.Context, tables []*events.Table) (problems []error) {
	for _, def := range tables {
		t, err := e.lookUp(def)
		if err != nil {
			problems = append(problems, err)
			continue
		}
		bind := func() error { return e.prepareRows(ctx, def) }
		if err := e.fitSubject(t, bind(), bind); err != nil && !errors.Is(err, transform.ErrUnknownRoute) {
			problems = append(problems, fmt.Errorf("table %q: %w", def.TableName, err))
		}
	}
	prepare := func(r *transform.Record) {
		if err := e.bindOnly(ctx, r); err != nil {
			problems = append(problems, err)
		}
	}
	o := &e.options
	if o.SchemaChanges {
		prepare(e.metadata(o.Topics.SchemaChanges, format.FirstPartition, e.sample(schemaChangeKeySchema), e.sample(schemaChangeSchema)))
	}
	if o.Transactions {
		prepare(e.metadata(o.Topics.Transactions, format.ByKey, e.sample(transactionKeySchema), e.sample(transactionSchema)))
	}
	if o.Heartbeat > 0 {
		prepare(e.metadata(o.Topics.Heartbeats, format.FirstPartition, e.sample(heartbeatKeySchema), e.sample(heartbeatSchema)))
	}
	return problems
}

func (e *Encoder) prepareRows(ctx context.Context, def *events.Table) error {
	t, err := e.lookUp(def)
	if err != nil {
		return err
	}
	e.arena.Reset()
	insert := e.sample(t.envelope)
	insert.Members[beforeField] = connect.Datum{}
	return e.bindOnly(ctx, &transform.Record{
		Record: format.Record{Topic: t.topic, Table: def}, KeyPart: e.sample(t.keySchema), ValuePart: insert, Envelope: true,
	})
}

// sample returns data of a schema in which no value is known.
func (e *Encoder) sample(s *connect.Schema) transform.Part {
	switch {
	case s == nil:
		return transform.Part{}
	case s.Type == connect.Struct, s.Type == connect.Array:
		d := e.arena.Make(len(s.Fields))
		for i, f := range s.Fields {
			d.Members[i] = e.sample(f.Schema).Datum
		}
		return transform.Part{Schema: s, Datum: d}
	default:
		return transform.Part{Schema: s, Datum: connect.Datum{Value: events.Absent()}}
	}
}

// warnOnce logs a message about the column at a position, unless it has done so.
func (e *Encoder) warnOnce(t *table, index int, message string) {
	w := warning{t.Columns[index].Name, message}
	if e.warned[t.TableName][w] {
		return
	}
	if e.warned[t.TableName] == nil {
		e.warned[t.TableName] = map[warning]bool{}
	}
	e.warned[t.TableName][w] = true
	e.options.Logger.Warn(message, "table", t.String(), "column", w.column)
}
