package postgres

import (
	"context"
	"regexp"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/replicant-cdc/replicant/internal/base/fault"
)

// closeTimeout is how long a closing pool waits for the server to end the sessions and cancel what they still run.
const closeTimeout = 500 * time.Millisecond

// pool holds the connections to one target, and gives each statement the session settings.
type pool struct {
	conns    *pgxpool.Pool
	session  *session
	watchdog *watchdog
}

// close closes the connections, whether or not the server answers.
func (p *pool) close() {
	defer p.watchdog.close()
	defer time.AfterFunc(closeTimeout, p.watchdog.close).Stop()
	p.conns.Close()
}

// ping makes the first connection. A pooler in statement mode shows itself only when a transaction stays open.
func (p *pool) ping(ctx context.Context) error {
	return p.conns.AcquireFunc(ctx, func(acquired *pgxpool.Conn) error {
		if !p.session.pooled.Load() {
			return acquired.Ping(ctx)
		}
		conn := acquired.Conn().PgConn()
		if err := conn.Exec(ctx, "BEGIN").Close(); err != nil {
			return err
		}
		return conn.Exec(ctx, "ROLLBACK").Close()
	})
}

// refusesTransaction matches the statements that PostgreSQL runs only outside a transaction.
var refusesTransaction = regexp.MustCompile(`^(CREATE (UNIQUE )?|DROP )INDEX CONCURRENTLY `)

// Blocking returns a statement in the form that runs inside a transaction, which for an index means without CONCURRENTLY.
func Blocking(sql string) string { return refusesTransaction.ReplaceAllString(sql, "${1}INDEX ") }

// run executes one statement by itself, outside any transaction, retrying conflicts.
func (p *pool) run(ctx context.Context, s Statement) (result Result, err error) {
	s = p.session.scratch.confine(s)
	err = Retry(ctx, func() error {
		result, err = p.exec(ctx, s)
		p.session.scratch.Note(s.SQL, err)
		return err
	})
	if err != nil {
		return result, fault.About(err, Abridge(s.SQL))
	}
	return result, nil
}

// exec makes one try of a statement.
func (p *pool) exec(ctx context.Context, s Statement) (Result, error) {
	acquired, err := p.conns.Acquire(ctx)
	if err != nil {
		return Result{}, lost(err)
	}
	defer acquired.Release()
	conn := acquired.Conn().PgConn()
	switch {
	case !p.session.pooled.Load():
		read := conn.ExecParams(ctx, s.SQL, s.Args, s.OIDs, s.formats(), nil).Read()
		return resultOf(read), lost(read.Err)
	case refusesTransaction.MatchString(s.SQL):
		return Result{}, lost(execAndDiscard(ctx, conn, settingsSQL(p.session.application, "false"), s.SQL))
	}
	results, err := conn.ExecBatch(ctx, p.withSettings(s)).ReadAll()
	if err != nil {
		return Result{}, lost(err)
	}
	return resultOf(results[len(results)-1]), nil
}

// withSettings returns a batch, which is one transaction and one round trip.
func (p *pool) withSettings(s Statement) *pgconn.Batch {
	batch := new(pgconn.Batch)
	batch.ExecParams(p.session.local, nil, nil, nil, nil)
	batch.ExecParams(s.SQL, s.Args, s.OIDs, s.formats(), nil)
	return batch
}

// execAndDiscard runs a statement behind a pooler under settings of the session, and closes the connection.
// It sends no Sync, so the backend never reports that it is ready. However the statement ends, the pooler
// cannot lend that backend to another client, and closes it.
func execAndDiscard(ctx context.Context, conn *pgconn.PgConn, settings, sql string) error {
	// Early minor releases commit the statement's last step only at a Sync or a COMMIT.
	statements := []string{"BEGIN", settings, "COMMIT", sql, "BEGIN", "COMMIT"}
	pipeline := conn.StartPipeline(ctx)
	defer func() { _ = conn.Close(ctx) }()
	for _, statement := range statements {
		pipeline.SendQueryParams(statement, nil, nil, nil, nil)
	}
	pipeline.SendFlushRequest()
	if err := pipeline.Flush(); err != nil {
		return err
	}
	for range len(statements) + 1 { // each call reads the result before it to its end
		if _, err := pipeline.GetResults(); err != nil {
			return err
		}
	}
	return nil
}

// stream passes each row of a query to visit in text form, nil being NULL. The fields last until visit returns.
func (p *pool) stream(ctx context.Context, sql string, visit func(fields [][]byte) error) error {
	acquired, err := p.conns.Acquire(ctx)
	if err != nil {
		return lost(err)
	}
	defer acquired.Release()
	conn := acquired.Conn().PgConn()
	visitAll := func(result *pgconn.ResultReader) error {
		for result.NextRow() {
			if err := visit(result.Values()); err != nil {
				_ = conn.Close(ctx) // sooner than reading the rest
				return err
			}
		}
		_, err := result.Close()
		p.session.scratch.Note(sql, err)
		return lost(err)
	}
	if !p.session.pooled.Load() {
		return visitAll(conn.ExecParams(ctx, sql, nil, nil, nil, nil))
	}
	results := conn.ExecBatch(ctx, p.withSettings(SQL(sql)))
	if results.NextResult() {
		_, _ = results.ResultReader().Close() // the batch keeps the error
	}
	if results.NextResult() {
		if err := visitAll(results.ResultReader()); err != nil {
			return err
		}
	}
	return lost(results.Close())
}
