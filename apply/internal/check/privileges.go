package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqlstate"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/core/finding"
)

// checkOwnTables checks the access to replicant's own tables, and reads from them which tables the stream writes.
func (t *inspection) checkOwnTables(ctx context.Context, own store.Store) error {
	before := len(t.found)
	if _, err := t.existsOrCheckCreate(ctx, postgres.Name{Schema: store.Schema, Name: "streams"}); err != nil || len(t.found) > before {
		return err
	}
	status, err := own.Status(ctx)
	if postgres.Code(err) == sqlstate.InsufficientPrivilege {
		fix := fmt.Sprintf("GRANT ALL ON SCHEMA %[1]s TO %[2]s; GRANT ALL ON ALL TABLES IN SCHEMA %[1]s TO %[2]s;",
			store.Schema, t.user)
		t.note(finding.Fail(events.SinkPermissions, fix,
			"user %s may not use replicant's own tables in the target", t.user).With(events.StopsStream))
		return nil
	}
	if status.Retired { // any further advice would take apart what the application relies on
		return fmt.Errorf("stream %q was retired by cutover, and its tables belong to the application: "+
			"leave it so, or take it up again with 'replicant cutover --undo'", own.Stream)
	}
	if status.Exists {
		t.known, err = own.Tables().Load(ctx)
	}
	return err
}

// existsOrCheckCreate reports whether a table exists, and otherwise notes what the user lacks to create it.
func (t *inspection) existsOrCheckCreate(ctx context.Context, name postgres.Name) (exists bool, err error) {
	tables, listed := t.existing[name.Schema]
	if !listed {
		tables, err = t.list(ctx, name.Schema)
		if err != nil {
			return false, err
		}
		t.existing[name.Schema] = tables
	}
	if tables[name.Name] {
		return true, nil
	}
	if t.creatable[name.Schema] {
		return false, nil
	}
	t.creatable[name.Schema] = true
	question := "SELECT has_schema_privilege($1::text, 'CREATE') AND has_schema_privilege($1::text, 'USAGE')"
	object := "USAGE, CREATE ON SCHEMA " + postgres.Quote(name.Schema)
	args := []string{name.Schema}
	if tables == nil {
		question = "SELECT has_database_privilege(current_database(), 'CREATE')"
		object = "CREATE ON DATABASE " + t.database
		args = nil
	}
	// An engine that lacks these functions cannot tell.
	if allowed, _ := t.ask(ctx, question, args...); slices.Equal(allowed, []string{"f"}) {
		t.note(finding.Fail(events.SinkPermissions, fmt.Sprintf("GRANT %s TO %s;", object, t.user),
			"user %s lacks %s in the target, which it needs to create tables", t.user, object).With(t.mismatchEffect()))
	}
	return false, nil
}

func (t *inspection) list(ctx context.Context, schema string) (map[string]bool, error) {
	if exists, err := catalog.HasSchema(ctx, t.db, schema); !exists {
		return nil, err
	}
	names, err := catalog.Tables(ctx, t.db, schema)
	tables := map[string]bool{}
	for _, name := range names {
		tables[name] = true
	}
	return tables, err
}

// lackingPrivilegesSQL lists the privileges that the user lacks on a table.
const lackingPrivilegesSQL = `SELECT p FROM unnest(ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']) AS p, pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE n.nspname = $1 AND c.relname = $2 AND NOT (has_table_privilege(c.oid, p) AND has_schema_privilege(n.oid, 'USAGE'))`

// mayWrite reports whether the user may write a table, and otherwise notes what it lacks.
func (t *inspection) mayWrite(ctx context.Context, name postgres.Name) bool {
	lacking, _ := t.ask(ctx, lackingPrivilegesSQL, name.Schema, name.Name) // an engine that lacks these functions cannot tell
	if len(lacking) > 0 {
		fix := fmt.Sprintf("GRANT USAGE ON SCHEMA %s TO %s; ALTER TABLE %s OWNER TO %[2]s;", postgres.Quote(name.Schema), t.user, name)
		t.note(finding.Fail(events.SinkPermissions, fix,
			"user %s lacks %s on %s in the target, and must own it to follow DDL",
			t.user, strings.Join(lacking, ", "), name).With(events.QuietAtStart))
	}
	return len(lacking) == 0
}
