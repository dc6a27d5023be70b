// Package watch looks at a stream into a SQL target from outside: it connects
// to both ends, and tells whether the stream has caught up with MySQL.
package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/internal/base/retry"
	"github.com/replicant-cdc/replicant/internal/conn/mysqlconn"
	"github.com/replicant-cdc/replicant/internal/core/state"
	"github.com/replicant-cdc/replicant/offsets"
	"github.com/replicant-cdc/replicant/settings"
)

// Options identifies a stream by the settings that it runs with.
type Options struct {
	Source, Target string
	Settings       settings.Target
	// Wait is how long a running stream is given to catch up.
	Wait time.Duration
	// List, if set, returns the checkpoint that a new stream would begin with. That checkpoint names
	// the tables when the target is filled by other means, such as 'replicant apply'.
	List func(context.Context) (offsets.Checkpoint, error)
}

// Stream is both ends of a stream. It is safe for concurrent use.
type Stream struct {
	Store    store.Store
	Source   *Source
	Mapper   *mapping.Mapper
	settings settings.Target
	wait     time.Duration
	list     func(context.Context) (offsets.Checkpoint, error)
	// listed is what Options.List gave, if the target has no stream from MySQL.
	listed offsets.Checkpoint
	// received then has the shards that receivers write.
	received map[events.TableName]*store.Table
	// seenRunning is when the stream last held its lease, as far as Look has seen.
	seenRunning atomic.Pointer[time.Time]
}

// Open connects, with at most that many connections to each end.
// Without Options.List it fails if the target has no such stream.
func Open(ctx context.Context, o Options, connections int) (*Stream, error) {
	if o.Source == "" {
		return nil, fault.Usage(errors.New("no source is given: pass --source mysql://user:password@host:3306/database"))
	}
	if o.Wait < 0 {
		return nil, fault.Usage(errors.New("--wait must not be negative"))
	}
	address, err := mysqlconn.ParseURL(o.Source)
	connector, targetErr := postgres.NewConnector(o.Target, postgres.ConnectionOf(o.Settings))
	if err := errors.Join(err, targetErr, o.Settings.Validate()); err != nil {
		return nil, fault.Usage(err)
	}
	db, err := connector.Connect(ctx, "replicant", connections)
	if err != nil {
		return nil, err
	}
	s := &Stream{
		Store:  store.Store{DB: db, Stream: cmp.Or(o.Settings.Name, settings.DefaultName)},
		Mapper: &mapping.Mapper{Rules: mapping.RulesOf(o.Settings), Dialect: db.Dialect}, settings: o.Settings, wait: o.Wait, list: o.List,
	}
	view, err := s.firstLook(ctx)
	if err == nil {
		s.Source, err = openSource(ctx, address, view, connections)
	}
	if err != nil {
		db.Close()
		return nil, err
	}
	if err := s.Source.With(ctx, func(conn *mysqlconn.Conn) (err error) {
		s.Mapper.ServerZone, err = conn.Zone()
		return err
	}); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// firstLook finds out whether the target has a stream from MySQL. If it has none, the source's tables are listed.
func (s *Stream) firstLook(ctx context.Context) (*View, error) {
	checkpoint, err := s.Store.Checkpoints().Load(ctx)
	if err != nil {
		return nil, postgres.Explain(err)
	}
	stored, err := state.Load(checkpoint)
	switch {
	case err != nil:
		return nil, err
	case !stored.IsNew():
		return s.Look(ctx)
	case s.list == nil:
		return nil, fault.Usage(fmt.Errorf(
			"the target has no stream %q: give the same --to and --name as to 'replicant run', or run that first", s.Store.Stream))
	}
	s.listed, err = s.list(ctx)
	if err != nil {
		return nil, err
	}
	s.received, err = s.receivedShards(ctx)
	if err != nil {
		return nil, err
	}
	return s.Look(ctx)
}

func (s *Stream) listSource(ctx context.Context) (*state.State, error) {
	checkpoint, err := s.list(ctx)
	if err != nil {
		return nil, err
	}
	return state.Load(checkpoint)
}

// Awaited returns the tables that belong to the stream although it has no definition of them yet, in order.
// It needs Options.List, and a view from CatchUp.
func (s *Stream) Awaited(ctx context.Context, v *View) ([]events.TableName, error) {
	copies := maps.Clone(v.Copies)
	if !v.Absent && (!v.CaughtUp || !v.Scope.IsListed()) {
		now, err := s.listSource(ctx)
		if err != nil {
			return nil, err
		}
		// The listing applies to the stream only if it was made with the stream's own table filter.
		if !v.Scope.IsListed() || now.Scope.Filter == v.Scope.Filter {
			maps.Copy(copies, now.Copies)
		}
	}
	return slices.DeleteFunc(sortedNames(copies), func(n events.TableName) bool {
		return v.Captures(n) || copies[n].Phase == state.Excluded
	}), nil
}

// Close ends all connections.
func (s *Stream) Close() {
	s.Source.Close()
	s.Store.DB.Close()
}

// Look reads the stream's checkpoint.
func (s *Stream) Look(ctx context.Context) (*View, error) {
	if s.listed != nil {
		return s.newView(s.listed, s.received)
	}
	// The lease is read first, so that the checkpoint of a stream seen stopped is its last.
	running, err := s.Store.Lease().IsHeld(ctx)
	if err != nil {
		return nil, postgres.Explain(err)
	}
	status, err := s.Store.Status(ctx)
	if err != nil {
		return nil, postgres.Explain(err)
	}
	checkpoint, err := s.Store.Checkpoints().Load(ctx)
	if err != nil {
		return nil, postgres.Explain(err)
	}
	// This is read after the checkpoint, with which a reload's end is stored.
	records, err := s.Store.Tables().Load(ctx)
	if err != nil {
		return nil, postgres.Explain(err)
	}
	v, err := s.newView(checkpoint, records)
	v.Running, v.Retired = running && !status.Retired, status.Retired
	if v.Running {
		s.seenRunning.Store(new(time.Now()))
	}
	return v, err
}

// mayBeRetrying reports whether a stream that holds no lease had one just now. It gives the lease up between two tries.
func (s *Stream) mayBeRetrying(v *View) bool {
	seen := s.seenRunning.Load()
	return !v.Retired && seen != nil && time.Since(*seen) < offsets.LeaseTerm
}

func (s *Stream) receivedShards(ctx context.Context) (map[events.TableName]*store.Table, error) {
	received, err := s.Store.Tables().Received(ctx)
	if err != nil {
		return nil, postgres.Explain(err)
	}
	shards := map[events.TableName]*store.Table{}
	for _, t := range received {
		if t.Shard != "" {
			shards[t.Source.TableName] = t
		}
	}
	return shards, nil
}

func (s *Stream) newView(checkpoint offsets.Checkpoint, records map[events.TableName]*store.Table) (*View, error) {
	loaded, err := state.Load(checkpoint)
	v := &View{State: loaded, Records: records, Absent: s.listed != nil, mapper: s.Mapper}
	v.rules = sync.OnceValues(func() (*rules, error) { return loadRules(s.settings, checkpoint, !v.Absent) })
	return v, err
}

// CatchUp waits until the stream has reached the present end of the binlog, and done reports true.
// It returns the last view early if the stream is not running, or when the wait is over.
func (s *Stream) CatchUp(ctx context.Context, done func(*View) bool) (*View, error) {
	end, err := s.Source.End(ctx)
	if err != nil {
		return nil, err
	}
	deadline := time.Now().Add(s.wait)
	backoff := retry.Backoff{First: 10 * time.Millisecond, Longest: 250 * time.Millisecond}
	for {
		v, err := s.Look(ctx)
		if err != nil {
			return nil, err
		}
		v.End = end
		if v.Absent {
			return v, nil
		}
		// Some engines finish a schema change or a reload only after its checkpoint.
		steps, _, err := s.Store.Plans().Load(ctx)
		if err != nil {
			return nil, postgres.Explain(err)
		}
		v.CaughtUp = len(steps) == 0 && s.Source.isReached(v.State, end)
		if v.CaughtUp && done(v) || !v.Running && !s.mayBeRetrying(v) || !time.Now().Before(deadline) {
			return v, nil
		}
		if err := backoff.Wait(ctx); err != nil {
			return nil, err
		}
	}
}
