package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/internal/base/fault"
)

// ErrFenced is what a commit fails with once its claim has ended.
var ErrFenced = fault.Transient(errors.New(
	"the target has lost the stream's last commits, as in a failover, or another process has claimed the stream, or it was retired, " +
		"or another stream is changing a merged table"))

// Fence ends every transaction of the claim: the commit fails unless the claim is held and the target has the commits that
// this one builds on. It is a write because locks do not fence on CockroachDB or DSQL. Writer 0 keeps the checkpoint.
// The other writers may run beside each other, but not beside it.
func (c *Claim) Fence(tx *postgres.Tx, writer int) {
	if panicked := c.panicked.Load(); panicked != nil {
		tx.Abort(*panicked)
		return
	}
	next := c.stamps[writer].next()
	if writer == 0 {
		tx.Require(c.checkpointFence(next), 1, ErrFenced)
	} else {
		tx.Require(c.writerFence(writer, next), 1, ErrFenced)
	}
	tx.OnCommit(func() {
		c.stamps[writer] = next
		if writer == 0 {
			clear(c.sinceCheckpoint)
		} else {
			c.sinceCheckpoint[writer] = true
		}
	})
}

// claimHeld is true of the stream's row while the claim is held and its last commit is there.
const claimHeld = "stream = $1 AND epoch = $2 AND committed_at = $3::timestamptz AND NOT retired"

// checkpointFence also requires the commits of the writers whose rows the checkpoint is about to pass.
func (c *Claim) checkpointFence(next stamp) postgres.Statement {
	sql := "UPDATE _replicant.streams SET committed_at = $4::timestamptz WHERE " + claimHeld
	args := []string{c.epoch, c.stamps[0].String(), next.String()}
	writers, count := "false", 0
	for writer, committed := range c.sinceCheckpoint {
		if committed {
			args = append(args, c.stamps[writer].String())
			writers += fmt.Sprintf(" OR w.writer = %d AND w.committed_at = $%d::timestamptz", writer, len(args)+1)
			count++
		}
	}
	if count > 0 {
		sql += fmt.Sprintf(" AND (SELECT count(*) FROM _replicant.writers AS w WHERE w.stream = $1 AND (%s)) = %d", writers, count)
	}
	return c.sql(sql, args...)
}

// writerFence also requires the last checkpoint. Without it the tables may be those from before a schema change.
func (c *Claim) writerFence(writer int, next stamp) postgres.Statement {
	sql := "UPDATE _replicant.writers SET committed_at = $4::timestamptz WHERE stream = $1 AND epoch = $2 AND writer = $5 " +
		"AND EXISTS (SELECT 1 FROM _replicant.streams WHERE " + claimHeld + ") AND committed_at "
	args := []string{c.epoch, c.stamps[0].String(), next.String(), strconv.Itoa(writer)}
	if c.stamps[writer] == 0 {
		return c.sql(sql+"IS NULL", args...)
	}
	return c.sql(sql+"= $6::timestamptz", append(args, c.stamps[writer].String())...)
}

// Check returns a transient error if the fence would fail.
func (c *Claim) Check(ctx context.Context) error {
	if panicked := c.panicked.Load(); panicked != nil {
		return *panicked
	}
	rows, err := c.read(ctx, "SELECT 1 FROM _replicant.streams WHERE "+claimHeld, c.epoch, c.stamps[0].String())
	if err == nil && len(rows) == 0 {
		return ErrFenced
	}
	return err
}

// Commit runs statements in a fenced transaction of their own.
func (c *Claim) Commit(ctx context.Context, statements ...postgres.Statement) error {
	return c.db.Transact(ctx, func(tx *postgres.Tx) error {
		if err := tx.Queue(ctx, statements...); err != nil {
			return err
		}
		c.Fence(tx, 0)
		return nil
	})
}
