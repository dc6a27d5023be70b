package store

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/offsets"
)

// Lease says which process may write the stream.
type Lease struct{ scope }

// Claim takes the stream for owner and renews the lease until Release. It returns a
// *offsets.HeldError while another process has it. Parallel writers are numbered from 1.
func (s Lease) Claim(ctx context.Context, owner offsets.Owner, writers int) (*Claim, error) {
	if err := s.prepareToWrite(ctx); err != nil {
		if fault.IsRetired(err) {
			s.giveUp(ctx, owner)
		}
		return nil, err
	}
	c, err := s.hold(ctx, owner)
	if err != nil {
		return nil, err
	}
	c.stamps, c.sinceCheckpoint = make([]stamp, 1+writers), make([]bool, 1+writers)
	if err := c.fenceOthers(ctx, writers); err != nil {
		c.Release()
		return nil, err
	}
	return c, nil
}

// giveUp releases a lease that the owner has kept for its next claim. If that fails, the lease lapses instead.
func (s Lease) giveUp(ctx context.Context, owner offsets.Owner) {
	_, _ = s.db.Run(ctx, s.sql("UPDATE _replicant.leases SET renewed_at = '2000-01-01 00:00:00+00' WHERE stream = $1 AND owner = $2", marshal(owner)))
}

// hold takes the lease and renews it until Release. The claim cannot commit yet.
func (s Lease) hold(ctx context.Context, owner offsets.Owner) (*Claim, error) {
	epoch, err := s.take(ctx, owner)
	if err != nil {
		return nil, err
	}
	renewing, stop := context.WithCancel(context.WithoutCancel(ctx))
	c := &Claim{scope: s.scope, epoch: epoch, stop: stop, done: make(chan struct{})}
	go c.keepLease(renewing)
	return c, nil
}

var lapsed = fmt.Sprintf("renewed_at < now() - interval '%d seconds'", int(offsets.LeaseTerm.Seconds()))

// row returns the lease's epoch, its owner and whether it has lapsed. There is no row if it was never taken.
func (s Lease) row(ctx context.Context) ([][][]byte, error) {
	return s.read(ctx, "SELECT epoch, owner, "+lapsed+" FROM _replicant.leases WHERE stream = $1")
}

// take uses single statements only, so a frozen process never holds the lease's row locked.
func (s Lease) take(ctx context.Context, owner offsets.Owner) (epoch string, err error) {
	me, _ := json.Marshal(owner) // strings and numbers always marshal
	for {
		rows, err := s.row(ctx)
		if err != nil {
			return "", err
		}
		take := s.sql("INSERT INTO _replicant.leases (stream, epoch, owner, renewed_at) "+
			"SELECT $1::text, coalesce(max(epoch), 0) + 1, $2::text, now() FROM _replicant.streams WHERE stream = $1 "+
			"ON CONFLICT (stream) DO NOTHING RETURNING epoch", string(me))
		if len(rows) > 0 {
			var holder offsets.Owner
			if err := json.Unmarshal(rows[0][1], &holder); err != nil {
				return "", s.damaged("leases", err)
			}
			condition := "epoch = $3"
			if !owner.MayReplace(holder) {
				if string(rows[0][2]) != "t" {
					return "", &offsets.HeldError{By: holder}
				}
				condition += " AND " + lapsed
			}
			take = s.sql("UPDATE _replicant.leases SET epoch = epoch + 1, owner = $2, renewed_at = now() WHERE stream = $1 AND "+
				condition+" RETURNING epoch", string(me), string(rows[0][0]))
		}
		taken, err := s.db.Run(ctx, take)
		if err != nil {
			return "", err
		}
		if len(taken.Rows) > 0 {
			return string(taken.Rows[0][0]), nil
		}
	}
}

// IsHeld reports whether a process holds the stream's lease. One that was killed does until the lease lapses.
func (s Lease) IsHeld(ctx context.Context) (bool, error) {
	rows, err := s.read(ctx, fmt.Sprintf("SELECT 1 FROM _replicant.leases WHERE stream = $1 AND renewed_at >= now() - interval '%d seconds'",
		int(offsets.LeaseTerm.Seconds())))
	return len(rows) > 0, err
}
