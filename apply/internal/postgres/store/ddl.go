package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqlstate"
	"github.com/replicant-cdc/replicant/internal/base/fault"
)

// CockroachDB refuses some DDL on a table that has schema_locked. Such a table is unlocked for the one statement.
// A record of that is stored first, so that a crash cannot leave the table unlocked for good.

const unlockedPrefix = "unlocked-"

// unlocked is such a record. The OID stays the same if the statement renames the table.
type unlocked struct {
	OID string `json:"oid"`
}

// DDL runs schema changes outside transactions.
type DDL struct{ scope }

// Run executes a statement outside any transaction, and waits for its job if it has one.
func (s DDL) Run(ctx context.Context, sql string) error {
	if s.db.Dialect.Name != postgres.CockroachDB.Name {
		return s.db.RunJob(ctx, sql)
	}
	qualified, err := s.qualify(ctx, sql)
	if err != nil {
		return err
	}
	// A foreign key involves a second table, and another process may lock one again in between.
	const mostUnlocks = 16
	records := map[string]unlocked{}
	_, err = s.db.Run(ctx, postgres.SQL(qualified))
	for postgres.Code(err) == sqlstate.SchemaLocked && len(records) < mostUnlocks {
		err = s.unlock(ctx, Subject(sql), err, records)
		if err != nil {
			break
		}
		_, err = s.db.Run(ctx, postgres.SQL(qualified))
	}
	var relocking error
	for entry, record := range records {
		relocking = cmp.Or(relocking, s.relock(ctx, entry, record))
	}
	if err == nil && relocking != nil { // the statement has run, so its error must not look like a refusal
		return fault.Transient(errors.New(relocking.Error()))
	}
	return err
}

// RunAny is Run for a statement that may be a query, such as one that sets a sequence.
func (s DDL) RunAny(ctx context.Context, sql string) error {
	if !strings.HasPrefix(sql, "SELECT ") {
		return s.Run(ctx, sql)
	}
	_, err := s.db.Run(ctx, postgres.SQL(sql))
	return err
}

// RunShared is Run for a statement that another process may have run first.
func (s DDL) RunShared(ctx context.Context, sql string) error {
	if err := s.Run(ctx, sql); !slices.Contains([]string{sqlstate.DuplicateColumn, sqlstate.DuplicateObject}, postgres.Code(err)) {
		return err
	}
	return nil
}

var firstName = regexp.MustCompile(`^(?:[^"']|"(?:[^"]|"")*" )*("(?:[^"]|"")*")\.("(?:[^"]|"")*")`)

// Subject returns the table or index that a statement names first. A stored plan has nothing but the text.
func Subject(sql string) postgres.Name {
	match := firstName.FindStringSubmatch(sql)
	if match == nil {
		return postgres.Name{}
	}
	unquote := func(name string) string { return strings.ReplaceAll(name[1:len(name)-1], `""`, `"`) }
	return postgres.Name{Schema: unquote(match[1]), Name: unquote(match[2])}
}

// qualify names the database too if another has the schema's name. Where "shop"."t" is gone, as for a statement
// that is sent twice, CockroachDB takes it for table t in schema public of database shop.
func (s DDL) qualify(ctx context.Context, sql string) (string, error) {
	at := firstName.FindStringSubmatchIndex(sql)
	if at == nil {
		return sql, nil
	}
	result, err := s.db.Run(ctx, postgres.SQL("SELECT current_database() FROM pg_database WHERE datname = $1", Subject(sql).Schema))
	if err != nil || len(result.Rows) == 0 {
		return sql, err
	}
	return sql[:at[2]] + postgres.Quote(string(result.Rows[0][0])) + "." + sql[at[2]:], nil
}

const namedTablesSQL = "SELECT c.oid, n.nspname, c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace " +
	"WHERE c.relkind = 'r' AND "

var lockedTable = regexp.MustCompile(`table "(.+)" (?:because it )?is locked`)

// unlock unlocks the table that a refusal is about, and adds to records. It returns the refusal if it cannot tell which table that is.
func (s DDL) unlock(ctx context.Context, subject postgres.Name, refusal error, records map[string]unlocked) error {
	server, _ := errors.AsType[*pgconn.PgError](refusal)
	if !strings.Contains(server.Message, "locked") {
		return refusal
	}
	name := subject.Name
	if match := lockedTable.FindStringSubmatch(server.Message); match != nil { // only the message tells, and without the schema
		name = strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(match[1])
	}
	found, err := s.db.Run(ctx, postgres.SQL(namedTablesSQL+"c.relname = $1 ORDER BY n.nspname = $2 DESC", name, subject.Schema))
	if err != nil {
		return err
	}
	if len(found.Rows) == 0 || len(found.Rows) > 1 && string(found.Rows[0][1]) != subject.Schema {
		return refusal
	}
	entry, record := unlockedPrefix+rand.Text(), unlocked{OID: string(found.Rows[0][0])}
	if _, err := s.db.Run(ctx, s.addEntry(entry, marshal(record))); err != nil {
		return err
	}
	records[entry] = record
	return s.setLocked(ctx, postgres.Name{Schema: string(found.Rows[0][1]), Name: name}, false)
}

func (s DDL) setLocked(ctx context.Context, table postgres.Name, locked bool) error {
	if _, err := s.db.Run(ctx, postgres.SQL(fmt.Sprintf("ALTER TABLE %s SET (schema_locked = %t)", table, locked))); err != nil {
		return fmt.Errorf("set schema_locked of %s to %t: %w", table, locked, err)
	}
	return nil
}

// relock leaves the record for later while a job is at work on the table.
func (s DDL) relock(ctx context.Context, entry string, record unlocked) error {
	found, err := s.db.Run(ctx, postgres.SQL(namedTablesSQL+"c.oid = $1", record.OID))
	if err != nil {
		return err
	}
	if len(found.Rows) > 0 {
		table := postgres.Name{Schema: string(found.Rows[0][1]), Name: string(found.Rows[0][2])}
		if building, err := catalog.IsBuilding(ctx, s.db, table); err != nil || building {
			return err
		}
		if err := s.setLocked(ctx, table, true); err != nil {
			return err
		}
	}
	_, err = s.db.Run(ctx, s.sql("DELETE FROM _replicant.tables WHERE stream = $1 AND entry = $2", entry))
	return err
}

// Relock locks the tables that an interrupted Run has left unlocked.
func (s DDL) Relock(ctx context.Context) error {
	if s.db.Dialect.Name != postgres.CockroachDB.Name {
		return nil
	}
	entries, err := s.entries(ctx, "SELECT entry, value FROM _replicant.tables WHERE stream = $1 AND entry LIKE '"+unlockedPrefix+"%'")
	if err != nil {
		return err
	}
	for entry, value := range entries {
		var record unlocked
		if err := json.Unmarshal([]byte(value), &record); err != nil {
			return s.damaged("tables", err)
		}
		if err := s.relock(ctx, entry, record); err != nil {
			return err
		}
	}
	return nil
}
