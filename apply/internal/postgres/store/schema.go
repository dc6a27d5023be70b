package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqlstate"
)

// The lease has a row apart from the fence, so that renewing it never conflicts with a commit.
var definitions = []struct{ name, columns string }{
	{"leases", "stream text NOT NULL PRIMARY KEY, epoch int8 NOT NULL, owner text NOT NULL, renewed_at timestamptz NOT NULL"},
	{"writers", "stream text NOT NULL, writer int4 NOT NULL, epoch int8 NOT NULL, committed_at timestamptz, PRIMARY KEY (stream, writer)"},
	{"checkpoints", "stream text NOT NULL, entry text NOT NULL, value text NOT NULL, PRIMARY KEY (stream, entry)"},
	{"requests", "stream text NOT NULL, entry text NOT NULL, value text NOT NULL, PRIMARY KEY (stream, entry)"},
	{"tables", "stream text NOT NULL, entry text NOT NULL, value text NOT NULL, PRIMARY KEY (stream, entry)"},
	{"plans", "stream text NOT NULL PRIMARY KEY, steps text NOT NULL, progress text NOT NULL"},
	{"reports", "stream text NOT NULL PRIMARY KEY, report text NOT NULL"},
	{"dead_letters", "stream text NOT NULL, id int8 NOT NULL, table_id text NOT NULL, row_key text NOT NULL, old_key text NOT NULL, " +
		"letter text NOT NULL, PRIMARY KEY (stream, id)"},
	{"cursors", "stream text NOT NULL, entry text NOT NULL, epoch int8 NOT NULL, owner text NOT NULL, value text NOT NULL, " +
		"committed_at timestamptz, PRIMARY KEY (stream, entry)"},
	{"segments", "stream text NOT NULL, entry text NOT NULL, number int8 NOT NULL, data bytea NOT NULL, PRIMARY KEY (stream, entry, number)"},
	{"streams", "stream text NOT NULL PRIMARY KEY, format int4 NOT NULL, epoch int8 NOT NULL, retired bool NOT NULL, " +
		"committed_at timestamptz"},
}

// CreateSchema creates a schema unless it exists.
func CreateSchema(ctx context.Context, db *postgres.DB, schema string) error {
	exists, err := catalog.HasSchema(ctx, db, schema)
	if err != nil || exists {
		return err
	}
	return Create(ctx, db, SchemaCreation(schema))
}

// SchemaCreation returns the statement of CreateSchema.
func SchemaCreation(schema string) string {
	return "CREATE SCHEMA IF NOT EXISTS " + postgres.Quote(schema)
}

// Create runs DDL and forgives losing a race to another process, which IF NOT EXISTS alone does not.
func Create(ctx context.Context, db *postgres.DB, sql string) error {
	_, err := db.Run(ctx, postgres.SQL(sql))
	if slices.Contains([]string{sqlstate.UniqueViolation, sqlstate.DuplicateSchema, sqlstate.DuplicateTable, sqlstate.DuplicateObject, sqlstate.DuplicateColumn}, postgres.Code(err)) {
		return nil
	}
	return err
}

func (s scope) prepare(ctx context.Context) error {
	existing, err := catalog.Tables(ctx, s.db, Schema)
	if err == nil && len(existing) == 0 {
		err = CreateSchema(ctx, s.db, Schema)
	}
	for _, d := range definitions {
		if err == nil && !slices.Contains(existing, d.name) {
			err = Create(ctx, s.db, fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s.%s (%s)", Schema, d.name, d.columns))
			if err == nil {
				err = shortenHistory(ctx, s.db, d.name)
			}
		}
	}
	if err != nil {
		return fmt.Errorf("create schema %s in the target: %w", Schema, err)
	}
	return nil
}

// CockroachDB keeps every version of a row for hours, and stalls the writes to a row whose versions fill a range.

// rewritten lists our tables whose rows are rewritten all the time.
var rewritten = []string{"streams", "writers", "checkpoints", "cursors", "reports"}

// historySeconds still leaves an hourly incremental backup the versions that it needs.
const historySeconds = 4500

// shortenHistory has a new table's old versions collected sooner. The table works without that, so a refusal is no error.
func shortenHistory(ctx context.Context, db *postgres.DB, table string) error {
	if db.Dialect.Name != postgres.CockroachDB.Name || !slices.Contains(rewritten, table) {
		return nil
	}
	_, err := db.Run(ctx, postgres.SQL(fmt.Sprintf("ALTER TABLE %s.%s CONFIGURE ZONE USING gc.ttlseconds = %d", Schema, table, historySeconds)))
	if postgres.Code(err) != "" {
		return nil
	}
	return err
}
