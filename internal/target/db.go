package target

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/replicant-cdc/replicant/internal/fault"
)

// DB is a pool of connections in UTC, replaced before the engine cuts them.
// Give []byte arguments an explicit cast.
type DB struct {
	*pgxpool.Pool
	Dialect  Dialect
	silencer *silencer
	// poller is nil if each commit asks for its tables' layouts itself.
	poller *layoutPoller
}

// Retry runs f again, with backoff and jitter, while it loses to a conflict. On
// DSQL even a read can. The last conflict is returned if they do not end.
func Retry(ctx context.Context, f func() error) error {
	const attempts, longest = 16, time.Second
	pause := 4 * time.Millisecond
	for attempt := 1; ; attempt++ {
		err := f()
		if Classify(err) != Conflict || attempt == attempts {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause/2 + rand.N(pause/2)):
		}
		pause = min(2*pause, longest)
	}
}

// Run executes one statement by itself, outside any transaction, retrying conflicts.
func (db *DB) Run(ctx context.Context, s Statement) (result Result, err error) {
	err = Retry(ctx, func() error {
		conn, err := db.Acquire(ctx)
		if err != nil {
			return lost(err)
		}
		defer conn.Release()
		read := conn.Conn().PgConn().ExecParams(ctx, s.SQL, s.Args, s.OIDs, s.formats(), nil).Read()
		result = resultOf(read)
		return lost(read.Err)
	})
	return result, err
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

// ErrJobFailed is the end of a job that RunJob waited for.
var ErrJobFailed = errors.New("its job failed: see sys.jobs")

// RunJob executes DDL that the engine may carry out as a job, and waits for that.
func (db *DB) RunJob(ctx context.Context, sql string) error {
	started, err := db.Run(ctx, SQL(sql))
	if err != nil || !db.Dialect.AsyncIndex || len(started.Rows) == 0 {
		return err
	}
	id := string(started.Rows[0][0])
	for {
		job, err := db.Run(ctx, SQL("SELECT status FROM sys.jobs WHERE job_id = $1", id))
		switch {
		case err != nil:
			return err
		case len(job.Rows) == 0:
		case string(job.Rows[0][0]) == "completed":
			return nil
		case string(job.Rows[0][0]) == "failed":
			return fmt.Errorf("%w, job_id %s", ErrJobFailed, id)
		}
		select {
		case <-ctx.Done():
			return fault.Transient(ctx.Err())
		case <-time.After(500 * time.Millisecond):
		}
	}
}
