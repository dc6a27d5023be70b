package postgres

import (
	"context"
	"strings"
	"time"

	"github.com/replicant-cdc/replicant/internal/base/retry"
)

// DB is a pool of connections in UTC, replaced before the engine cuts them.
// It is safe for concurrent use.
type DB struct {
	pool     *pool
	Dialect  Dialect
	silencer *silencer
	// poller is nil if each commit asks for its tables' layouts itself.
	poller *layoutPoller
	// Scratch is nil unless the connections serve a rehearsal.
	Scratch *Scratch
}

func newDB(p *pool, triggers string) *DB {
	dialect := p.session.dialect
	db := &DB{pool: p, Dialect: dialect, Scratch: p.session.scratch, silencer: newSilencer(dialect, p.run, triggers)}
	if !dialect.TransactionalDDL {
		db.poller = newLayoutPoller(p.run)
	}
	return db
}

// Application is the name under which the server lists the sessions.
func (db *DB) Application() string { return db.pool.session.application }

// Endpoint is the first host of the URL, with its database.
type Endpoint struct {
	Host     string
	Port     uint16
	Database string
}

// Endpoint returns where the URL leads.
func (db *DB) Endpoint() Endpoint {
	config := db.pool.conns.Config().ConnConfig
	return Endpoint{Host: config.Host, Port: config.Port, Database: config.Database}
}

// Close closes the connections, whether or not the server answers.
func (db *DB) Close() { db.pool.close() }

// Stream passes each row of a query to visit in text form, nil being NULL. The fields last until visit returns.
func (db *DB) Stream(ctx context.Context, sql string, visit func(fields [][]byte) error) error {
	return db.pool.stream(ctx, sql, visit)
}

// Retry runs f again, with backoff and jitter, while it loses to a conflict. On
// DSQL even a read can. The last conflict is returned if they do not end.
func Retry(ctx context.Context, f func() error) error {
	const attempts = 16
	const attemptsIfLate = 2 // each is slow, and only a smaller transaction is quicker
	backoff := retry.Backoff{First: 4 * time.Millisecond, Longest: time.Second}
	for attempt := 1; ; attempt++ {
		err := f()
		if Classify(err) != Conflict || attempt == attempts || attempt >= attemptsIfLate && MissedDeadline(err) {
			return err
		}
		if err := backoff.Wait(ctx); err != nil {
			return err
		}
	}
}

// Run executes one statement by itself, outside any transaction, retrying conflicts.
func (db *DB) Run(ctx context.Context, s Statement) (Result, error) { return db.pool.run(ctx, s) }

// Abridge returns the start of a statement, up to any constant, which may be a row's value.
func Abridge(sql string) string {
	const longest = 200
	if before, _, found := strings.Cut(sql, "'"); found {
		sql = before + "..."
	}
	if len(sql) > longest {
		sql = strings.ToValidUTF8(sql[:longest], "") + "..."
	}
	return sql
}

// Transact runs f in a transaction and commits, starting over after a conflict.
func (db *DB) Transact(ctx context.Context, f func(*Tx) error) error {
	return Retry(ctx, func() error {
		tx, err := db.Start(ctx)
		if err != nil {
			return err
		}
		defer tx.Close()
		if err := f(tx); err != nil {
			return err
		}
		return tx.Commit(ctx)
	})
}
