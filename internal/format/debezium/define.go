package debezium

import (
	"context"
	"reflect"
	"strings"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/format"
	"github.com/replicant-cdc/replicant/internal/format/connect"
	"github.com/replicant-cdc/replicant/internal/format/transform"
)

var (
	schemaChangeKeySchema = connect.StructOf("io.debezium.connector.mysql.SchemaChangeKey", 1, stringSchema.As("databaseName"))
	schemaChangeSchema    = connect.StructOf("io.debezium.connector.mysql.SchemaChangeValue", 1,
		sourceSchema.As("source"), int64Schema.As("ts_ms"), stringSchema.OrNull().As("databaseName"),
		stringSchema.OrNull().As("schemaName"), stringSchema.OrNull().As("ddl"),
		connect.ArrayOf(connect.StructOf("io.debezium.connector.schema.Change", 1,
			stringSchema.As("type"), stringSchema.As("id"), definitionSchema.As("table"),
		)).As("tableChanges"),
	)
)

// define writes one record for each table that the statement changed, or one for none.
func (e *Encoder) define(ctx context.Context, c *events.Change) error {
	if err := e.follow(c.Schema.Tables); err != nil {
		return err
	}
	if err := e.followColumns(c); err != nil || !e.options.SchemaChanges {
		return err
	}
	withheld := e.options.Columns.reveals(c.Schema)
	ddl := func(text string) connect.Datum { return connect.Text(text).When(!withheld) }
	var changes []events.TableChange
	for i, change := range c.Schema.Tables {
		if i == 0 || !onlyFollowsParent(change) {
			changes = append(changes, change)
		}
	}
	text := c.Schema.Statement
	switch {
	case c.Schema.WholeDatabase, len(changes) == 0 && namesDatabase.MatchString(text):
		return e.schemaChange(ctx, c, c.Schema.Database, connect.Datum{}, ddl(text))
	case len(changes) == 0, onlyIndexes(text, changes):
		return e.schemaChange(ctx, c, c.Schema.Database, connect.Text(""), ddl(text))
	}
	for i, text := range statements(text, changes) {
		e.arena.Reset()
		name := subject(changes[i])
		var described []connect.Datum
		if changes[i].After == nil || !isVacated(name, changes[i+1:]) {
			described = append(described, e.tableChange(changes[i]))
		}
		if err := e.schemaChange(ctx, c, name.Database, connect.Text(affected(changes, name.Database)), ddl(text), described...); err != nil {
			return err
		}
	}
	return nil
}

// isVacated reports whether a table only passes through a name, under which it is then not described.
func isVacated(name events.TableName, later []events.TableChange) (vacated bool) {
	for _, change := range later {
		if change.After != nil && change.After.TableName == name {
			vacated = false
		} else if change.Before != nil && change.Before.TableName == name {
			vacated = true
		}
	}
	return vacated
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
		if change.After != nil && !change.Uncaptured {
			if _, err := e.topics.Claim(change.After.TableName); err != nil {
				return err
			}
		}
	}
	return nil
}

// followColumns refuses what a rule for columns cannot hide at the first sight of a table, so that a new stream does not start.
func (e *Encoder) followColumns(c *events.Change) error {
	for _, change := range c.Schema.Tables {
		e.spelling.Learn(change.Before)
		e.spelling.Learn(change.After)
		e.widenAdded(change)
		if err := e.options.Columns.checkRename(change); err != nil {
			return err
		}
		if c.Origin.Copy && e.HidesAny() && change.After != nil && !change.Uncaptured {
			if _, err := e.lookUp(change.After); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *Encoder) schemaChange(ctx context.Context, c *events.Change, about string, tables, ddl connect.Datum, described ...connect.Datum) error {
	var source sourceBlock
	e.fillSource(&source, c, about, tables)
	a, database := &e.arena, connect.Text(about)
	r := e.metadata(e.options.Topics.SchemaChanges, format.FirstPartition,
		transform.Part{Schema: schemaChangeKeySchema, Datum: a.Of(database)},
		transform.Part{Schema: schemaChangeSchema, Datum: a.Of(
			a.Of(source[:]...), connect.Int(e.now.UnixMilli()), database, connect.Datum{}, ddl, a.Of(described...))})
	r.Headers = append(r.Headers, e.context...)
	return e.publish(ctx, r)
}

func subject(change events.TableChange) events.TableName {
	if change.After == nil {
		return change.Before.TableName
	}
	return change.After.TableName
}

func (e *Encoder) tableChange(change events.TableChange) connect.Datum {
	kind := "ALTER"
	if change.Before == nil {
		kind = "CREATE"
	} else if change.After == nil {
		kind = "DROP"
	}
	name := subject(change)
	return e.arena.Of(connect.Text(kind), connect.Text(quote(name.Database, `"`)+"."+quote(name.Name, `"`)), e.definition(change.After))
}

func quote(text, mark string) string { return mark + strings.ReplaceAll(text, mark, mark+mark) + mark }
