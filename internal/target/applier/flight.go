package applier

import (
	"context"
	"fmt"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/target"
	"github.com/replicant-cdc/replicant/internal/target/store"
)

// flight is changes on their way to the target while the next are prepared, so that the target is
// never idle. It has the transaction to itself, and shares nothing else that is written.
type flight struct {
	changes []change
	bulk    bulk
	cancel  context.CancelFunc
	outcome chan error
}

// sendsAhead reports whether changes go to the target before their commit.
// A bounded commit is sent in one go, so that its transaction never waits for the source.
func (s *Session) sendsAhead() bool { return s.db.Dialect.MaxChanges == 0 && s.Writers <= 1 }

func (s *Session) pendingIsDue() bool {
	targetIsIdle := s.flight == nil || len(s.flight.outcome) > 0
	return s.sendsAhead() && (s.weight >= flushWeight || s.weight >= earlyBulkWeight && targetIsIdle && s.pendingIsBulk())
}

// sendPending sends what waits ahead of the commit, and lets go of it.
func (s *Session) sendPending(ctx context.Context) error {
	if err := s.land(ctx); err != nil {
		return err
	}
	f, t := &flight{changes: s.pending, bulk: s.bulk, outcome: make(chan error, 1)}, s.txn
	var ready *bulk
	if s.pendingIsBulk() {
		ready = &f.bulk
	}
	s.pending, s.bulk, s.weight = s.spare, s.spareBulk, 0
	s.spare, s.spareBulk = nil, bulk{}
	if ready == nil && (len(f.changes) == 0 || !s.arePlain(f.changes)) {
		return s.noteSent(f, s.apply(ctx, f.changes))
	}
	ctx, f.cancel = context.WithCancel(context.WithoutCancel(ctx))
	go func() { f.outcome <- s.attempt(ctx, t, f.changes, ready) }()
	s.flight = f
	return nil
}

// land waits for the flight. Changes that the target refused go again in the usual way, which finds the row.
func (s *Session) land(ctx context.Context) error {
	f := s.flight
	if f == nil {
		return nil
	}
	defer f.cancel()
	defer context.AfterFunc(ctx, f.cancel)()
	err := <-f.outcome
	if s.flight = nil; target.IsRefusal(err) {
		err = s.apply(ctx, f.changes)
	} else if err != nil {
		err = fmt.Errorf("apply the changes from %s on: %w", position(f.changes[0].from), err)
	}
	return s.noteSent(f, err)
}

// abortFlight leaves the transaction to be closed.
func (s *Session) abortFlight() {
	if f := s.flight; f != nil {
		f.cancel()
		<-f.outcome
		s.flight = nil
	}
}

func (s *Session) noteSent(f *flight, err error) error {
	if err != nil {
		return err
	}
	s.txn.forget()
	err = s.applyLog.record(f.changes)
	clear(f.changes)
	s.spare, s.spareBulk = f.changes[:0], f.bulk.emptied()
	return err
}

// arePlain reports whether sending the changes only writes their own rows, and changes nothing in the session.
func (s *Session) arePlain(changes []change) bool {
	for i := range changes {
		c := &changes[i]
		if s.concernsLetters(c) || c.outcome != applied || c.to.linked || c.to.staging != nil || len(unlogged(c)) > 0 || c.Moves(c.from.Table.Key) {
			return false
		}
	}
	return true
}

// passesFlight reports whether Write can take a change without the transaction.
func (s *Session) passesFlight(c *events.Change) bool {
	switch c.Op {
	case events.Begin, events.End:
		return true
	case events.Read, events.Insert, events.Update, events.Delete:
		t := s.tables[c.Table.TableName]
		return t != nil && t.bound != nil && t.bound.live.Source == c.Table && t.Phase != store.Seen
	default:
		return false
	}
}
