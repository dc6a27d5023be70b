package advice

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqlstate"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/settings"
)

// Target is what the target holds already.
type Target struct {
	// Schemas has the names of the tables in each schema that is not the engine's or replicant's.
	Schemas map[string][]string
	// Tables describes those that may be meant for MySQL's rows.
	Tables map[postgres.Name]*Table
	// PublicIsUsable means that the user may create tables in the schema public, and that its default privileges open them to no one.
	PublicIsUsable bool
	// Begun means that the stream has written to the target, so its names and types are settled.
	Begun bool
}

// Table is a table of the target.
type Table struct {
	*catalog.Table
	// Rows is counted up to just past seedRows.
	Rows int64
	// Triggers has the user's triggers that a replicated row would not set off.
	Triggers []Trigger
	// Unsilenced means that the stream would refuse the table unless triggers are disabled.
	Unsilenced bool
	// Made means that this stream created it, and Streamed that any stream has written to it.
	Made, Streamed bool
}

// Trigger is a trigger of a Table.
type Trigger struct {
	Name string
	// BeforeRow means that it can change the row that is being written.
	BeforeRow bool
	// Definition is its CREATE TRIGGER statement, and Body the source of its function.
	Definition, Body string
}

const (
	schemasSQL = `SELECT n.nspname, c.relname FROM pg_namespace n
LEFT JOIN pg_class c ON c.relnamespace = n.oid AND c.relkind IN ('r', 'p') AND c.relispartition IS NOT TRUE %s
WHERE n.nspname !~ '^(pg_|_replicant|(information_schema|crdb_internal|sys)$)' ORDER BY 1, 2`
	notOfExtension = `AND NOT EXISTS (SELECT 1 FROM pg_depend d WHERE d.classid = 'pg_class'::regclass AND d.objid = c.oid AND d.deptype = 'e')`
	publicSQL      = `SELECT 1 FROM pg_namespace n WHERE n.nspname = 'public' AND has_schema_privilege(n.oid, 'CREATE') %s`
	notOpened      = `AND NOT EXISTS (SELECT 1 FROM pg_default_acl d WHERE d.defaclnamespace = n.oid AND d.defaclobjtype = 'r')`
	triggersSQL    = `SELECT t.tgname, t.tgtype::int & 3 = 3, pg_get_triggerdef(t.oid), p.prosrc FROM pg_trigger t JOIN pg_proc p ON p.oid = t.tgfoid
WHERE t.tgrelid = $1 AND NOT t.tgisinternal AND t.tgenabled = 'O' ORDER BY 1`
)

// ReadTarget reads what the advice for some tables rests on. It changes nothing.
func ReadTarget(ctx context.Context, db *postgres.DB, tables []*events.Table, given settings.Target) (Target, error) {
	target := Target{Schemas: map[string][]string{}, Tables: map[postgres.Name]*Table{}}
	if err := target.read(ctx, db, tables, given); err != nil {
		return Target{}, fmt.Errorf("read what the target holds: %w", err)
	}
	return target, nil
}

func (t *Target) read(ctx context.Context, db *postgres.DB, tables []*events.Table, given settings.Target) error {
	if err := t.readSchemas(ctx, db); err != nil {
		return err
	}
	own := store.Store{DB: db, Stream: cmp.Or(given.Name, settings.DefaultName)}
	records, err := readRecords(ctx, own)
	if err != nil {
		return err
	}
	t.Begun = len(records) > 0
	mapper := &mapping.Mapper{Rules: mapping.RulesOf(given), Dialect: db.Dialect}
	owners := own.Owners()
	for _, name := range t.candidates(tables, mapper) {
		table, err := readTable(ctx, db, name)
		if err != nil {
			return err
		}
		if table == nil {
			continue
		}
		t.Tables[name] = table
		table.Streamed, err = owners.WasWritten(ctx, name)
		if unlessForbidden(err) != nil {
			return err
		}
	}
	for _, record := range records {
		if table := t.Tables[record.Target]; table != nil {
			table.Made = record.Made
		}
	}
	return nil
}

func (t *Target) readSchemas(ctx context.Context, db *postgres.DB) error {
	var ofTables, ofPublic string
	if db.Dialect.Name == postgres.PostgreSQL.Name {
		ofTables, ofPublic = notOfExtension, notOpened
	}
	listed, err := db.Run(ctx, postgres.SQL(fmt.Sprintf(schemasSQL, ofTables)))
	if err != nil {
		return err
	}
	for _, row := range listed.Rows {
		names := t.Schemas[string(row[0])]
		if row[1] != nil {
			names = append(names, string(row[1]))
		}
		t.Schemas[string(row[0])] = names
	}
	public, err := db.Run(ctx, postgres.SQL(fmt.Sprintf(publicSQL, ofPublic)))
	t.PublicIsUsable = len(public.Rows) > 0
	return err
}

// readRecords returns nothing to a user who may not read them. The checks report that.
func readRecords(ctx context.Context, own store.Store) (map[events.TableName]*store.Table, error) {
	status, err := own.Status(ctx)
	if err != nil || !status.Exists {
		return nil, unlessForbidden(err)
	}
	records, err := own.Tables().Load(ctx)
	return records, unlessForbidden(err)
}

func unlessForbidden(err error) error {
	if postgres.Code(err) == sqlstate.InsufficientPrivilege {
		return nil
	}
	return err
}

func readTable(ctx context.Context, db *postgres.DB, name postgres.Name) (*Table, error) {
	shape, err := catalog.Read(ctx, db, name)
	if shape == nil {
		return nil, err
	}
	t := &Table{Table: shape}
	count, err := db.Run(ctx, postgres.SQL(fmt.Sprintf("SELECT count(*) FROM (SELECT 1 FROM %s LIMIT %d) AS r", name, seedRows+1)))
	if err == nil {
		t.Rows, err = strconv.ParseInt(string(count.Rows[0][0]), 10, 64)
	}
	if unlessForbidden(err) != nil {
		return nil, err
	}
	if !db.Dialect.ReplicaRole { // where triggers cannot be silenced, the checks refuse them
		return t, nil
	}
	triggers, err := db.Run(ctx, postgres.SQL(triggersSQL, shape.Layout.OID))
	for _, r := range triggers.Rows {
		t.Triggers = append(t.Triggers, Trigger{Name: string(r[0]), BeforeRow: string(r[1]) == "t", Definition: string(r[2]), Body: string(r[3])})
	}
	if err != nil {
		return nil, err
	}
	err = db.CheckTriggers(ctx, name, nil)
	if refusal, is := errors.AsType[*postgres.TableError](err); is { // the checks report it
		t.Unsilenced, err = refusal.Disabling, nil
	}
	return t, unlessForbidden(err)
}
