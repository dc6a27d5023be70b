package kafka

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/fault"
	"github.com/replicant-cdc/replicant/internal/format"
	"github.com/replicant-cdc/replicant/internal/lease"
	"github.com/replicant-cdc/replicant/offsets"
)

var errClosed = fault.Transient(errors.New("kafka: the sink was closed"))

// Session is one claim on a stream, from Open to its first error or Close.
type Session struct {
	// ctx ends with the session, and its cause says why.
	ctx  context.Context
	fail context.CancelCauseFunc

	cluster    *cluster
	control    *control
	tenure     *tenure
	renewing   sync.WaitGroup
	output     *output
	checkpoint checkpoint
}

// Open claims the stream and returns its checkpoint, or a *lease.HeldError.
func Open(ctx context.Context, config Config, owner lease.Owner) (*Session, offsets.Checkpoint, error) {
	c, err := dial(ctx, config)
	if err != nil {
		return nil, nil, err
	}
	s := &Session{cluster: c, control: newControl(c)}
	s.ctx, s.fail = context.WithCancelCause(context.Background())
	var entries offsets.Checkpoint
	err = s.step(ctx, func() (err error) {
		entries, err = s.claim(owner)
		return err
	})
	if err != nil {
		s.Close()
		return nil, nil, err
	}
	return s, entries, nil
}

// claim must keep its order. Only the holder of the lease may fence, and only
// after the fence is the checkpoint's last record known to stay the last.
func (s *Session) claim(owner lease.Owner) (offsets.Checkpoint, error) {
	log := stateLog{s.cluster, s.cluster.checkpointTopic()}
	checkpointTopic, err := s.cluster.ensureStateTopic(s.ctx, log.topic, checkpointSegmentSize)
	if err != nil {
		return nil, err
	}
	if _, err := s.cluster.ensureStateTopic(s.ctx, s.control.topic, controlSegmentSize); err != nil {
		return nil, err
	}
	if s.tenure, err = s.control.acquire(s.ctx, owner); err != nil {
		return nil, err
	}
	s.renewing.Go(func() { s.fail(s.tenure.keep(s.ctx)) })
	if err := s.check(); err != nil {
		return nil, err
	}

	p, err := startProducer(s.ctx, s.fail, s.cluster)
	if err != nil {
		return nil, err
	}
	p.learn(log.topic, checkpointTopic)
	s.output = newOutput(p)

	end, err := log.offset(s.ctx, highWatermark)
	if err != nil {
		return nil, err
	}
	if s.checkpoint, err = readCheckpoint(s.ctx, log, end); err != nil {
		return nil, err
	}
	if err := s.control.remove(s.ctx, s.checkpoint.head.Taken); err != nil {
		return nil, err
	}
	view, err := s.control.read(s.ctx)
	if err != nil {
		return nil, err
	}
	entries := s.checkpoint.book.Entries()
	entries.Apply(view.requests)
	return entries, s.check()
}

// step runs work, and ends the session if that fails or the caller's context ends meanwhile.
func (s *Session) step(ctx context.Context, work func() error) error {
	stop := context.AfterFunc(ctx, func() { s.fail(ctx.Err()) })
	defer stop()
	if err := work(); err != nil {
		s.fail(err)
		return context.Cause(s.ctx)
	}
	return nil
}

// check returns what has ended the session. After a pause it is the first to notice the lapse.
func (s *Session) check() error {
	if s.tenure.lapsed() {
		s.fail(errLapsed)
	}
	return context.Cause(s.ctx)
}

// Write produces the records for the changes.
func (s *Session) Write(ctx context.Context, encoder format.Encoder, changes []events.Change) error {
	return s.step(ctx, func() error {
		if err := s.check(); err != nil || len(changes) == 0 && !format.HeartbeatDue(encoder) {
			return err
		}
		if err := s.output.begin(); err != nil {
			return err
		}
		s.output.now = time.Now()
		return s.output.blame(s.ctx, encoder, changes, encoder.Encode(s.ctx, changes, s.output))
	})
}

// Commit makes the records and the changed entries durable.
func (s *Session) Commit(ctx context.Context, changed offsets.Checkpoint) error {
	return s.step(ctx, func() error {
		p := s.output.producer
		if !s.cluster.Transactional {
			// Without a transaction, only the order keeps the checkpoint from passing a lost record.
			if err := p.flush(); err != nil {
				return err
			}
		}
		if err := s.check(); err != nil || !p.begun && len(changed) == 0 {
			return err
		}
		if err := p.begin(); err != nil {
			return err
		}
		if err := s.checkpoint.write(p, s.cluster.checkpointTopic(), changed); err != nil {
			return err
		}
		if err := p.commit(); err != nil {
			return err
		}
		return s.control.remove(s.ctx, s.checkpoint.head.Taken)
	})
}

// Requests returns the requests that wait. It may run beside the other methods.
func (s *Session) Requests(ctx context.Context) (offsets.Checkpoint, error) {
	view, err := s.control.read(ctx)
	// A commit that failed may have taken requests without deleting them.
	if s.ctx.Err() != nil {
		return Requests(ctx, s.cluster.Config)
	}
	return view.requests, err
}

// Close aborts what is not committed and gives up the lease. If the brokers
// are out of reach, the transaction's timeout and the lease's term do the same.
func (s *Session) Close() {
	s.fail(errClosed)
	s.renewing.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if s.output != nil {
		s.output.close(ctx)
	}
	if s.tenure != nil {
		_ = s.tenure.release(ctx)
	}
	s.cluster.client.Close()
}
