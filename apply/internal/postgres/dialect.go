// Package postgres connects to a SQL target and knows how its engines differ.
// Its subpackages map names and types, read the catalog, keep replicant's own tables, and plan and apply changes.
package postgres

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// Dialect is everything that differs between engines.
type Dialect struct {
	Name string
	// Version is the release of the server that was reached.
	Version Version
	// Encoding is that of the database that was reached.
	Encoding Encoding
	// SortsByLocale means that its collation may order text otherwise than by its bytes.
	SortsByLocale bool
	// Session holds the statements that set up each connection, on an engine without Backends.
	Session string
	// Lifetime is how long a connection is used before it is replaced.
	Lifetime time.Duration

	// MaxChanges and MaxSize bound the source changes in one transaction; zero is
	// no bound. They leave room for our own rows and for what a change grows to.
	MaxChanges, MaxSize int
	// ChunkRows is how many rows one transaction takes when a whole table is worked through; zero is all.
	ChunkRows int
	// MaxValue is the size of the largest value.
	MaxValue int
	// StatementRows is how many rows one statement carries.
	StatementRows int

	Arrays      bool // rows may be passed as one array for each column
	Copy        bool // binary COPY works inside a transaction
	CopyFollows bool // COPY may follow other statements in one message
	Upsert      bool // UPSERT is a statement
	Savepoints  bool
	RowAddress  bool // a table without a key has ctid or a hidden key that can be read
	ReplicaRole bool // session_replication_role silences triggers and rules
	Terminate   bool // pg_terminate_backend ends the sessions of an earlier owner
	Backends    bool // each session is a process that pg_stat_activity lists, and that a pooler may share

	TransactionalDDL bool
	Truncate         bool
	AlterType        bool // ALTER COLUMN TYPE works on any column
	AlterKey         bool // a primary key can be replaced
	DropKey          bool // a primary key can be dropped without another
	Constrain        bool // SET NOT NULL works, and ADD COLUMN takes a default and NOT NULL
	// FewTypes means that there is no bit type, and that bytea and interval cannot be indexed.
	FewTypes bool
	// IndexMode follows CREATE INDEX to build without blocking writes.
	IndexMode string
	// DropIndexMode ends DROP INDEX, so that it takes a unique one too.
	DropIndexMode string
	// AsyncIndex means that CREATE INDEX returns a job, and takes no DESC.
	AsyncIndex bool
}

// The dialects.
var (
	PostgreSQL = Dialect{
		Name:     "postgresql",
		Lifetime: time.Hour,
		MaxValue: 1<<30 - 1<<20, StatementRows: 5000,
		Arrays: true, Copy: true, CopyFollows: true, Savepoints: true, RowAddress: true, ReplicaRole: true, Terminate: true, Backends: true,
		TransactionalDDL: true, Truncate: true, AlterType: true, AlterKey: true, DropKey: true, Constrain: true,
		IndexMode: "CONCURRENTLY",
	}
	CockroachDB = Dialect{
		Name: "cockroachdb",
		// A role or the cluster may have set any of these otherwise. A follower read would return an old checkpoint.
		Session: "SET idle_in_transaction_session_timeout = '10s'; SET statement_timeout = 0; SET transaction_timeout = 0; " +
			"SET lock_timeout = 0; SET datestyle = 'ISO,MDY'; SET intervalstyle = 'postgres'; SET bytea_output = 'hex'; SET extra_float_digits = 3; " +
			"SET default_transaction_use_follower_reads = off",
		Lifetime:   25 * time.Minute,
		MaxChanges: 100_000, MaxSize: 32 << 20, ChunkRows: 10_000,
		MaxValue: 15 << 20, StatementRows: 500,
		Copy: true, Upsert: true, Savepoints: true, RowAddress: true,
		Truncate: true, AlterKey: true, Constrain: true,
		DropIndexMode: "CASCADE",
	}
	DSQL = Dialect{
		Name:       "dsql",
		Lifetime:   25 * time.Minute,
		MaxChanges: 1400, MaxSize: 3 << 20, ChunkRows: 1000,
		MaxValue: 1 << 20, StatementRows: 2000,
		Arrays: true, FewTypes: true, IndexMode: "ASYNC", AsyncIndex: true,
	}
)

// IsAtomic reports whether the engine can run these statements of DDL in one transaction.
func (d *Dialect) IsAtomic(statements []string) bool {
	return d.TransactionalDDL && !slices.ContainsFunc(statements, refusesTransaction.MatchString)
}

var dialects = map[string]Dialect{PostgreSQL.Name: PostgreSQL, CockroachDB.Name: CockroachDB, DSQL.Name: DSQL}

func detect(ctx context.Context, conn *pgconn.PgConn) (Dialect, error) {
	if conn.ParameterStatus("crdb_version") != "" {
		return CockroachDB, nil
	}
	_, err := conn.Exec(ctx, "SELECT sys.dsql_major_version()").ReadAll()
	switch {
	case err == nil, Classify(err) == Conflict:
		return DSQL, nil
	case errors.As(err, new(*pgconn.PgError)) && !Classify(err).IsTransient():
		return PostgreSQL, nil
	}
	return Dialect{}, err
}
