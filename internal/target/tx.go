package target

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Statements are sent once this many wait, or this many bytes of them.
const maxQueued, maxQueuedBytes = 1000, 1 << 20

// Tx is a transaction whose statements travel together, so that many cost one round trip.
type Tx struct {
	conn         *pgxpool.Conn
	copyFollows  bool
	batch        pgconn.Batch
	queued, size int
	// control repeats those of the queued statements that Control added.
	control []string
}

// Start begins a transaction, which the caller must close.
func (db *DB) Start(ctx context.Context) (*Tx, error) {
	conn, err := db.Acquire(ctx)
	if err != nil {
		return nil, lost(err)
	}
	tx := &Tx{conn: conn, copyFollows: db.Dialect.CopyFollows}
	tx.Control("BEGIN")
	return tx, nil
}

// Control queues a statement that begins the transaction or concerns a savepoint.
func (tx *Tx) Control(sql string) {
	tx.add(SQL(sql))
	tx.control = append(tx.control, sql)
}

func (tx *Tx) clearQueue() {
	tx.batch, tx.queued, tx.size, tx.control = pgconn.Batch{}, 0, 0, tx.control[:0]
}

func (tx *Tx) add(s Statement) {
	tx.batch.ExecParams(s.SQL, s.Args, s.OIDs, s.formats(), nil)
	tx.queued++
	tx.size += len(s.SQL)
	for _, arg := range s.Args {
		tx.size += len(arg)
	}
}

// Queue adds statements. Their errors may come from any later call.
func (tx *Tx) Queue(ctx context.Context, statements ...Statement) error {
	for _, s := range statements {
		if tx.queued >= maxQueued || tx.size >= maxQueuedBytes {
			if err := tx.Flush(ctx); err != nil {
				return err
			}
		}
		tx.add(s)
	}
	return nil
}

// Run executes what is queued and then s, whose result it returns.
func (tx *Tx) Run(ctx context.Context, s Statement) (Result, error) {
	tx.add(s)
	return tx.send(ctx)
}

// Flush executes what is queued.
func (tx *Tx) Flush(ctx context.Context) error {
	if tx.queued == 0 {
		return nil
	}
	_, err := tx.send(ctx)
	return err
}

func (tx *Tx) send(ctx context.Context) (Result, error) {
	results, err := tx.conn.Conn().PgConn().ExecBatch(ctx, &tx.batch).ReadAll()
	tx.clearQueue()
	if err != nil {
		return Result{}, lost(err)
	}
	return resultOf(results[len(results)-1]), nil
}

// Copy executes what is queued and then a COPY FROM STDIN.
func (tx *Tx) Copy(ctx context.Context, sql string, data io.Reader) error {
	if tx.copyFollows && len(tx.control) == tx.queued { // this saves a round trip, in which the server would idle
		sql = strings.Join(append(tx.control, sql), "; ")
		tx.clearQueue()
	}
	if err := tx.Flush(ctx); err != nil {
		return err
	}
	_, err := tx.conn.Conn().PgConn().CopyFrom(ctx, data, sql)
	return lost(err)
}

// Commit executes what is queued and commits. After a transient error the outcome is unknown.
func (tx *Tx) Commit(ctx context.Context) error {
	if err := tx.Flush(ctx); err != nil {
		return err
	}
	results, err := tx.conn.Conn().PgConn().Exec(ctx, "COMMIT").ReadAll()
	if err == nil && results[0].CommandTag.String() != "COMMIT" {
		return errors.New("the target rolled the transaction back")
	}
	return lost(err)
}

// Close rolls back what is not committed and frees the connection.
func (tx *Tx) Close() {
	if conn := tx.conn.Conn().PgConn(); !conn.IsClosed() && conn.TxStatus() != 'I' {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		_ = conn.Exec(ctx, "ROLLBACK").Close() // if this fails the pool discards the connection, to the same effect
	}
	tx.conn.Release()
}
