package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/offsets"
)

// Tag returns a short name for a stream that is safe in identifiers.
func Tag(stream string) string {
	sum := sha256.Sum256([]byte(stream))
	return hex.EncodeToString(sum[:6])
}

func applicationPrefix(stream string) string { return "replicant " + Tag(stream) + " " }

// Application returns a new application name for the connections of one claim, by which a successor finds them.
func Application(stream string) string { return applicationPrefix(stream) + rand.Text()[:8] }

// Claim is the right to write a stream. The lease says who may claim, and the
// epoch, checked by every transaction, shuts out whoever claimed before.
type Claim struct {
	scope
	epoch string
	// stamps has each writer's last commit.
	stamps []stamp
	// sinceCheckpoint marks the writers that have committed since the last checkpoint.
	sinceCheckpoint []bool
	// kept means that Release leaves the lease to its holder.
	kept bool
	// panicked is the panic that has ended the renewals.
	panicked atomic.Pointer[error]
	stop     context.CancelFunc
	done     chan struct{}
}

// fenceOthers raises the epoch. Once that commits no earlier transaction can, so the checkpoint no longer changes.
func (c *Claim) fenceOthers(ctx context.Context, writers int) error {
	if c.epoch != "1" {
		// A frozen owner's locks would hold us up until its sessions time out, which those in mid-statement
		// never do. Standbys have the same name, but only read, or ask for the lease.
		err := c.db.Terminate(ctx, postgres.SQL(`application_name LIKE $1 AND application_name <> $2 AND xact_start IS NOT NULL
AND query NOT LIKE '%\_replicant.leases %' AND (backend_xid IS NOT NULL OR query NOT LIKE 'SELECT%')`, applicationPrefix(c.stream)+"%", c.db.Application()))
		if err != nil {
			return err
		}
	}
	c.stamps[0] = c.stamps[0].next()
	return c.db.Transact(ctx, func(tx *postgres.Tx) error {
		statements := []postgres.Statement{
			c.addStream(),
			c.sql("UPDATE _replicant.streams SET epoch = $2, committed_at = $3::timestamptz WHERE stream = $1 AND epoch < $2",
				c.epoch, c.stamps[0].String()),
			c.sql("UPDATE _replicant.writers SET epoch = $2, committed_at = NULL WHERE stream = $1", c.epoch),
		}
		for writer := 1; writer <= writers; writer++ {
			statements = append(statements, c.sql("INSERT INTO _replicant.writers (stream, writer, epoch) VALUES ($1, $2, $3) "+
				"ON CONFLICT (stream, writer) DO NOTHING", strconv.Itoa(writer), c.epoch))
		}
		if err := tx.Queue(ctx, statements...); err != nil {
			return err
		}
		c.Fence(tx, 0)
		return nil
	})
}

// keepLease renews the lease until ctx ends. After a panic the claim commits nothing more.
func (c *Claim) keepLease(ctx context.Context) {
	defer close(c.done)
	err := fault.Catch(func() error {
		c.renew(ctx)
		return nil
	})
	if err != nil {
		c.panicked.Store(&err)
	}
}

func (c *Claim) renew(ctx context.Context) {
	ticker := time.NewTicker(offsets.LeaseRenewal)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		attempt, cancel := context.WithTimeout(ctx, offsets.LeaseTerm/2)
		// A failure needs no handling: if the lease lapses and is taken, the next commit fails.
		_, _ = c.db.Run(attempt, c.sql("UPDATE _replicant.leases SET renewed_at = now() WHERE stream = $1 AND epoch = $2", c.epoch))
		cancel()
	}
}

// Keep is for a process that is about to claim again. Release then leaves the lease, so that the stream is not seen stopped in between.
func (c *Claim) Keep() { c.kept = true }

// Release lets a standby claim at once. If the target cannot be reached, the lease lapses instead.
func (c *Claim) Release() {
	c.stop()
	<-c.done
	if c.kept {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	_, _ = c.db.Run(ctx, c.sql("UPDATE _replicant.leases SET renewed_at = '2000-01-01 00:00:00+00' "+
		"WHERE stream = $1 AND epoch = $2", c.epoch))
}
