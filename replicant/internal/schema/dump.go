package schema

import (
	"fmt"
	"strings"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/conn/mysqlconn"
	"github.com/replicant-cdc/replicant/replicant/internal/policy"
	"github.com/replicant-cdc/replicant/replicant/internal/snapshot"
)

// Dump frames a new stream's definitions with the statements that would build them on an empty server.
// No table of the stream needs these, but Debezium's consumers expect them. See source.ddl.
type Dump struct {
	policy  *policy.Policy
	listing *Listing
	origin  *events.Origin
	// wanted is false for a stream that gets no such statements, or has had them.
	wanted bool
	// delivered has the tables that an interrupted run got to, and created the databases that have been created.
	delivered map[events.TableName]bool
	created   map[string]bool
}

// NewDump returns the dump for a listing that the catalog has not taken in yet.
func (c *Catalog) NewDump(l *Listing, origin *events.Origin) *Dump {
	d := &Dump{policy: c.policy, listing: l, origin: origin, delivered: map[events.TableName]bool{}, created: map[string]bool{}}
	d.wanted = c.policy.DeliveredDDL() != policy.DDLCaptured && c.state.Scope.Filter == ""
	if d.wanted {
		for name := range c.state.Tables {
			d.delivered[name] = true
			d.created[name.Database] = d.created[name.Database] || d.lists(name)
		}
	}
	return d
}

func (d *Dump) lists(name events.TableName) bool {
	return d.policy.DeliveredDDL() == policy.DDLAll || d.policy.Captures(name)
}

func (d *Dump) statement(database, text string, tables ...events.TableChange) events.Change {
	change := &events.SchemaChange{Database: database, Statement: text, Tables: tables}
	return events.Change{Op: events.Define, Origin: d.origin, Schema: change}
}

// Preamble returns what precedes all definitions.
func (d *Dump) Preamble(names []events.TableName) []events.Change {
	if !d.wanted || len(d.delivered) > 0 {
		return nil
	}
	collation := d.listing.ServerCollation
	set := fmt.Sprintf("SET character_set_server=%s, collation_server=%s", charsetOf(collation), collation)
	changes := []events.Change{d.statement("", set)}
	for _, name := range names {
		if d.lists(name) {
			drop := events.TableChange{Before: &events.Table{TableName: name}, Uncaptured: !d.policy.Captures(name)}
			changes = append(changes, d.statement(name.Database, DropStatement(name), drop))
		}
	}
	return changes
}

// Introduce returns what precedes a captured table's definition, and all that is delivered for any other table.
func (d *Dump) Introduce(definition snapshot.Definition) (changes []events.Change) {
	name := definition.Table.TableName
	if !d.wanted || d.delivered[name] || !d.lists(name) {
		return nil
	}
	if database, quoted := name.Database, mysqlconn.Quote(name.Database); !d.created[database] {
		d.created[database] = true
		collation := d.listing.Databases[database]
		drop := d.statement(database, "DROP DATABASE IF EXISTS "+quoted)
		drop.Schema.WholeDatabase = true
		changes = append(changes, drop,
			d.statement(database, fmt.Sprintf("CREATE DATABASE %s CHARSET %s COLLATE %s", quoted, charsetOf(collation), collation)),
			d.statement(database, "USE "+quoted))
	}
	if !d.policy.Captures(name) {
		create := events.TableChange{After: definition.Table, Uncaptured: true}
		changes = append(changes, d.statement(name.Database, definition.Statement, create))
	}
	return changes
}

// MarkLast marks the end of a snapshot that has no rows.
func (d *Dump) MarkLast(changes []events.Change) {
	if d.wanted && d.policy.Snapshot == policy.SnapshotNever && len(changes) > 0 {
		changes[len(changes)-1].Marker = events.Last
	}
}

func charsetOf(collation string) string {
	charset, _, _ := strings.Cut(collation, "_")
	return charset
}

// DropStatement returns the SQL that drops a table.
func DropStatement(name events.TableName) string {
	return "DROP TABLE IF EXISTS " + mysqlconn.QuoteTable(name)
}

// Announcement returns the change that gives a sink its first definition of a table.
func Announcement(d snapshot.Definition, origin *events.Origin) events.Change {
	return events.Change{Op: events.Define, Origin: origin, Schema: &events.SchemaChange{
		Database: d.Table.Database, Statement: d.Statement, Tables: []events.TableChange{{After: d.Table}},
	}}
}
