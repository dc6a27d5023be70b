package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/dml"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/plan"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/format/envelope"
)

// ErrNotNext refuses a look at the target for a record whose turn has not come. The records before it may yet change the table.
var ErrNotNext = errors.New("the record is ahead of the target")

// Catalog answers questions about the target's tables, by their names in the source. It is the decoder's envelope.Target.
type Catalog struct {
	db      *postgres.DB
	records store.Tables
	mapper  mapping.Mapper
	// schemas, if set, lists those that may be written.
	schemas []string
	// keepsRows means that target.existing_rows is "keep".
	keepsRows bool
	// made holds the tables that `replicant run` wrote under the stream's name.
	made map[events.TableName]*store.Table
	// early means that the decoder is at records whose turn has not come.
	early bool
}

// DecodeEarly runs decode, during which Describe returns ErrNotNext.
func (c *Catalog) DecodeEarly(decode func()) {
	c.early = true
	defer func() { c.early = false }()
	decode()
}

// Rows is where the target keeps a source table's rows.
type Rows struct {
	Table postgres.Name
	scope dml.Scope
}

// String returns the rows as they follow FROM.
func (r Rows) String() string {
	if len(r.scope) == 0 {
		return r.Table.String()
	}
	return r.Table.String() + " WHERE " + strings.TrimSuffix(r.scope.And(""), " AND ")
}

// HasRows returns where a table's rows are, and whether there are any.
func (c *Catalog) HasRows(ctx context.Context, source events.TableName) (Rows, bool, error) {
	rows := Rows{Table: c.mapper.Table(source)}
	shape, err := catalog.Read(ctx, c.db, rows.Table)
	if err != nil || shape == nil {
		return rows, false, err
	}
	if c.mapper.MergeOf(source) != nil {
		record, err := c.records.ByID(ctx, store.ReceivedID(source, rows.Table))
		if record == nil {
			return rows, false, err
		}
		rows.scope = plan.ReceivedRows(&c.mapper, record, shape)
	}
	found, err := c.db.Run(ctx, slices.Concat(rows.scope, dml.LiveScope(c.mapper.MarkOf(shape))).SelectOne(rows.Table))
	return rows, len(found.Rows) > 0, err
}

// RefuseSecondSnapshot stops a snapshot of a table without a key whose rows would be added to those that are committed.
func (c *Catalog) RefuseSecondSnapshot(ctx context.Context, e *envelope.Event, at Position) error {
	if c.keepsRows {
		return nil
	}
	rows, hasRows, err := c.HasRows(ctx, e.Table.TableName)
	if !hasRows {
		return err
	}
	return fmt.Errorf(`a snapshot of %s, which has no key, starts at %s and would repeat the rows that %s holds: `+
		`to add to them set target.existing_rows to "keep", or else empty the table:`+"\n  DELETE FROM %s;", e.Table.TableName, at, rows.Table, rows)
}

var reservedSchemas = []string{store.Schema, "information_schema", "crdb_internal"}

// Admit keeps events from naming a table outside receive.schemas, or one of the target's own or ours.
func (c *Catalog) Admit(source events.TableName) error {
	switch name := c.mapper.Table(source); {
	case slices.Contains(reservedSchemas, name.Schema), strings.HasPrefix(name.Schema, "pg_"):
		return fmt.Errorf("table %s is in a reserved schema: map it elsewhere with target.databases", name)
	case len(c.schemas) > 0 && !slices.Contains(c.schemas, name.Schema):
		return fmt.Errorf("table %s is in a schema that receive.schemas does not list", name)
	}
	return nil
}

// Describe reads a table from the target's catalog.
func (c *Catalog) Describe(ctx context.Context, name events.TableName, columns []string) (*envelope.Stored, error) {
	if c.early {
		return nil, ErrNotNext
	}
	shape, err := catalog.Read(ctx, c.db, c.mapper.Table(name))
	if err != nil || shape == nil {
		return nil, err
	}
	source := &events.Table{TableName: name}
	stored := &envelope.Stored{Columns: make([]envelope.StoredColumn, len(columns))}
	for _, column := range columns { // a column's name in the target can depend on the others
		source.Columns = append(source.Columns, events.Column{Name: column})
	}
	for i, column := range columns {
		found := shape.Column(c.mapper.Column(source, i))
		if found == nil {
			continue
		}
		stored.Columns[i] = envelope.StoredColumn{Type: envelopeType(found.Type), TypeName: found.Type.String()}
		if sent, isConverted := c.mapper.SentAs(source, i, found.Type); isConverted {
			stored.Columns[i].Type = envelopeType(sent)
		}
		stored.Columns[i].Check = func(from events.Column) error {
			from.Name = column
			return c.mapper.CheckKind(&events.Table{TableName: name, Columns: []events.Column{from}}, 0, found)
		}
		if t := c.made[name]; t != nil && t.Source.ColumnIndex(column) >= 0 {
			stored.Columns[i].Source = &t.Source.Columns[t.Source.ColumnIndex(column)]
		}
		if slices.Contains(shape.Key, found.Name) {
			stored.Key = append(stored.Key, i)
		}
	}
	shardColumn := c.mapper.ShardColumn(name)
	if own := slices.DeleteFunc(shape.Key, func(column string) bool { return column == shardColumn }); len(stored.Key) < len(own) {
		stored.Key = nil
	}
	return stored, nil
}
