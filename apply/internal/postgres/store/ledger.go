package store

import (
	"context"
	"fmt"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
)

// ledger is a table of records of what streams have taken from the user's schema, and must give back.
type ledger struct {
	scope
	table string
}

// Create makes the table of the records, unless it is there, and returns the Witness.
func (s ledger) Create(ctx context.Context) (witness string, err error) {
	witness, err = s.Witness(ctx)
	if err != nil || witness != "" {
		return witness, err
	}
	if err := Create(ctx, s.db, "CREATE TABLE IF NOT EXISTS _replicant."+s.table+" (id text NOT NULL PRIMARY KEY, value text NOT NULL)"); err != nil {
		return "", err
	}
	return s.Witness(ctx)
}

// Witness returns the OID of the table of the records, or "" if there is none.
func (s ledger) Witness(ctx context.Context) (string, error) {
	rows, err := s.readAcross(ctx, "SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace "+
		"WHERE n.nspname = $1 AND c.relname = "+postgres.Literal(s.table), Schema)
	if err != nil || len(rows) == 0 {
		return "", err
	}
	return string(rows[0][0]), nil
}

func loadLedger[R any](ctx context.Context, s ledger, parse func([]byte) (R, error)) (records []R, witness string, err error) {
	witness, err = s.Witness(ctx)
	if err != nil || witness == "" {
		return nil, "", err
	}
	rows, err := s.readAcross(ctx, "SELECT value FROM _replicant."+s.table)
	for _, row := range rows {
		record, err := parse(row[0])
		if err != nil {
			return nil, "", err
		}
		records = append(records, record)
	}
	return records, witness, err
}

func (s ledger) insert(id, value string) string {
	return fmt.Sprintf("INSERT INTO _replicant.%s (id, value) VALUES (%s, %s) ON CONFLICT (id) DO NOTHING",
		s.table, postgres.Literal(id), postgres.Literal(value))
}

func (s ledger) remove(id string) string {
	return "DELETE FROM _replicant." + s.table + " WHERE id = " + postgres.Literal(id)
}
