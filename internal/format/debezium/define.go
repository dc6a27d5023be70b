package debezium

import (
	"reflect"
	"strings"
	"time"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/format"
	"github.com/replicant-cdc/replicant/internal/format/jsontext"
)

var (
	schemaChangeKeyOpening = structOf("io.debezium.connector.mysql.SchemaChangeKey", 1, stringSchema.as("databaseName")).opening()
	schemaChangeOpening    = structOf("io.debezium.connector.mysql.SchemaChangeValue", 1,
		sourceSchema.as("source"), int64Schema.as("ts_ms"), stringSchema.orNull().as("databaseName"),
		stringSchema.orNull().as("schemaName"), stringSchema.orNull().as("ddl"),
		arrayOf(structOf("io.debezium.connector.schema.Change", 1,
			stringSchema.as("type"), stringSchema.as("id"), definitionSchema.as("table"),
		)).as("tableChanges"),
	).opening()
)

// define writes one record for each table that the statement changed, or one for none.
func (e *Encoder) define(c *events.Change, out format.Output) error {
	changes := c.Schema.Tables
	if err := e.follow(changes); err != nil || !e.options.SchemaChanges {
		return err
	}
	if len(changes) == 0 {
		return e.schemaChange(c, events.TableName{Database: c.Schema.Database}, nil, out)
	}
	for i, change := range changes {
		if i > 0 && onlyFollowsParent(change) {
			continue
		}
		if err := e.schemaChange(c, subject(change), changes[i:i+1], out); err != nil {
			return err
		}
	}
	return nil
}

// onlyFollowsParent reports whether a table changed only in the names that its foreign keys refer to, which no record shows.
func onlyFollowsParent(c events.TableChange) bool {
	if c.Before == nil || c.After == nil || c.Rewritten {
		return false
	}
	before := *c.Before
	before.ForeignKeys = c.After.ForeignKeys
	return reflect.DeepEqual(&before, c.After)
}

// follow forgets the names that are gone, and finds a topic collision at the statement that makes it.
func (e *Encoder) follow(changes []events.TableChange) error {
	for _, change := range changes {
		if old := change.Before; old != nil && (change.After == nil || change.After.TableName != old.TableName) {
			e.topics.Release(old.TableName)
			delete(e.tables, old.TableName)
			delete(e.warned, old.TableName)
			e.run.table = nil
		}
		if change.After != nil {
			if _, err := e.topics.Claim(change.After.TableName); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *Encoder) schemaChange(c *events.Change, about events.TableName, changes []events.TableChange, out format.Output) error {
	e.key = append(jsontext.AppendString(append(e.key[:0], `{"databaseName":`...), about.Database), '}')
	e.record = format.Record{Topic: e.options.Name, Route: format.FirstPartition}
	e.setKey(schemaChangeKeyOpening, e.key)

	marker := events.Streamed
	if c.Origin.Copy {
		marker = events.Copied
	}
	dst := append(e.beginValue(schemaChangeOpening, out), '{')
	dst = e.appendSourceHead(dst, c.Origin, c.Origin.Time.Truncate(time.Millisecond), about, marker)
	dst = appendSourceTail(append(dst, '0'), c.Origin)
	dst = jsontext.AppendInt(append(dst, `,"ts_ms":`...), e.now.UnixMilli())
	dst = jsontext.AppendString(append(dst, `,"databaseName":`...), about.Database)
	dst = jsontext.AppendString(append(dst, `,"schemaName":null,"ddl":`...), c.Schema.Statement)
	dst = appendList(append(dst, `,"tableChanges":`...), changes, appendTableChange)
	return e.endValue(append(dst, '}'), out)
}

func subject(change events.TableChange) events.TableName {
	if change.After == nil {
		return change.Before.TableName
	}
	return change.After.TableName
}

func appendTableChange(dst []byte, change events.TableChange) []byte {
	kind := "ALTER"
	if change.Before == nil {
		kind = "CREATE"
	} else if change.After == nil {
		kind = "DROP"
	}
	name := subject(change)
	dst = jsontext.AppendString(append(dst, `{"type":`...), kind)
	dst = jsontext.AppendString(append(dst, `,"id":`...), quote(name.Database, `"`)+"."+quote(name.Name, `"`))
	return append(appendDefinition(append(dst, `,"table":`...), change.After), '}')
}

func quote(text, mark string) string { return mark + strings.ReplaceAll(text, mark, mark+mark) + mark }
