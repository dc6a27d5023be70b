package apply

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"sync/atomic"

	"github.com/replicant-cdc/replicant/apply/internal/applier"
	"github.com/replicant-cdc/replicant/apply/internal/applier/recovery"
	"github.com/replicant-cdc/replicant/apply/internal/aside"
	"github.com/replicant-cdc/replicant/apply/internal/check"
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/journal"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/offsets"
	"github.com/replicant-cdc/replicant/settings"
)

// target is the sink behind the stages that choose rows and columns.
type target struct {
	*streamStore

	options     Options
	connector   *postgres.Connector
	owner       offsets.Owner
	conversions atomic.Uint64
	// reconciling lists the reloaded tables that had yet to be corrected at the last commit.
	reconciling atomic.Pointer[[]events.TableName]
	// retryWatcher is what the stream has given to Traits.WatchRetries.
	retryWatcher func(error)
	// admit is applier.Config.Admit.
	admit func(offsets.Checkpoint) error

	// guard takes back what cutover has added, when that is in the way.
	guard *journal.Guard

	// retries, progress and finishing remember failures from one Open to the next.
	retries   *recovery.Policy
	progress  *recovery.Progress
	finishing recovery.SubjectBudget

	// session and db are set while the sink is open.
	session *applier.Session
	db      *postgres.DB
}

// spareConnections serve the checkpoint, the lease, index builds, the catalog and requests.
const spareConnections = 5

var errNotOpen = errors.New("the SQL target is not open")

func newTarget(url string, o Options) (*target, error) {
	connector, err := postgres.NewConnector(url, postgres.ConnectionOf(o))
	if err := errors.Join(err, o.Validate()); err != nil {
		return nil, fault.Usage(err)
	}
	o.Name = cmp.Or(o.Name, settings.DefaultName)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	applying := applier.SettingsOf(o)
	retries := applying.NewPolicy()
	return &target{
		options:      o,
		connector:    connector,
		owner:        offsets.NewOwner(),
		streamStore:  &streamStore{connector: connector, stream: o.Name},
		retryWatcher: func(error) {},
		guard:        journal.NewGuard(o.Logger),
		retries:      retries,
		progress:     recovery.NewProgress(retries),
		finishing:    recovery.NewSubjectBudget(applying.RetryTimeout),
	}, nil
}

func (s *target) applierConfig(st store.Store) applier.Config {
	return applier.Config{
		Settings:      applier.SettingsOf(s.options),
		Rules:         mapping.RulesOf(s.options),
		Store:         st,
		Logger:        s.options.Logger,
		Conversions:   &s.conversions,
		Retries:       s.retries,
		Admit:         s.admit,
		Cutover:       s.guard,
		OnIndexRetry:  s.reportIndexRetry,
		OnReconciling: func(tables []events.TableName) { s.reconciling.Store(&tables) },
	}
}

func (s *target) reportIndexRetry(err error) {
	s.retryWatcher(err)
	if s.options.OnIndexRetry != nil {
		s.options.OnIndexRetry(err)
	}
}

func (s *target) Open(ctx context.Context) (offsets.Checkpoint, error) {
	_ = s.Close() // it never fails
	s.guard.Close()
	db, err := s.connector.ConnectPrimary(ctx, store.Application(s.options.Name), s.options.Writers+spareConnections)
	if err != nil {
		return nil, s.progress.Failed(postgres.ExplainConnect(err))
	}
	s.retries.Adapt(&db.Dialect)
	session, checkpoint, err := applier.Open(ctx, s.applierConfig(store.Store{DB: db, Stream: s.options.Name}), s.owner)
	if err != nil {
		defer db.Close()
		if errors.As(err, new(*offsets.HeldError)) {
			s.retries.Advanced() // what failed is now the other process's work
		}
		return nil, s.guard.Failed(ctx, s.progress.Failed(err))
	}
	s.session, s.db = session, db
	s.share(db)
	return checkpoint, nil
}

func (s *target) Traits() events.Traits {
	traits := events.Traits{Mirror: true, Removals: true}
	if s.session != nil {
		traits = s.session.Traits()
	}
	traits.Store = s.streamStore
	traits.Finish = s.Finish
	traits.Memory.Folder = filepath.Join(cmp.Or(s.options.StateDir, settings.DefaultStateDir), s.options.Name, "sql-memory")
	traits.Checks = check.Target{Connector: s.connector, Settings: s.options}.Checks()
	traits.Conversions = s.Conversions
	traits.DeadLetters = s.countLetters
	traits.Reconciling, traits.ReadReconciling = s.lastReconciling, s.readReconciling
	traits.ReadRetired, traits.ReadUndoing = s.readRetired, s.readUndoing
	traits.ReadKeysAside, traits.ReadTriggersDisabled = s.readKeysAside, s.readTriggersDisabled
	traits.WatchRetries = func(report func(error)) { s.retryWatcher = report }
	return traits
}

func (s *target) lastReconciling() []events.TableName {
	if tables := s.reconciling.Load(); tables != nil {
		return *tables
	}
	return nil
}

func (s *target) readReconciling(ctx context.Context) ([]events.TableName, error) {
	return read(ctx, s.streamStore, func(st store.Store) ([]events.TableName, error) { return st.Tables().Reconciling(ctx) })
}

func (s *target) readKeysAside(ctx context.Context) ([]events.Aside, error) {
	return read(ctx, s.streamStore, func(st store.Store) (listed []events.Aside, err error) {
		keys, err := aside.Keys{Store: st}.Owed(ctx)
		for _, k := range keys {
			listed = append(listed, events.Aside{Table: k.Child.Table.Schema + "." + k.Child.Table.Name, Name: k.Name, SQL: k.Script()})
		}
		return listed, err
	})
}

func (s *target) readTriggersDisabled(ctx context.Context) ([]events.Aside, error) {
	return read(ctx, s.streamStore, func(st store.Store) (listed []events.Aside, err error) {
		triggers, err := aside.Triggers{Store: st}.Owed(ctx)
		for _, t := range triggers {
			listed = append(listed, events.Aside{Table: t.Table.Schema + "." + t.Table.Name, Name: t.Name, SQL: t.Enable() + ";"})
		}
		return listed, err
	})
}

func (s *target) Write(ctx context.Context, batch *events.Batch) error {
	if s.session == nil {
		return errNotOpen
	}
	s.progress.Written(batch)
	if err := s.clearWayFor(ctx, batch); err != nil {
		return s.explain(ctx, err)
	}
	return s.explain(ctx, s.session.Write(ctx, batch))
}

func (s *target) Commit(ctx context.Context, changed offsets.Checkpoint) error {
	if s.session == nil {
		return errNotOpen
	}
	if err := s.guard.BeforeCommit(ctx); err != nil {
		return s.explain(ctx, err)
	}
	if err := s.session.Commit(ctx, changed); err != nil {
		return s.explain(ctx, err)
	}
	s.progress.Committed(len(changed) > 0)
	return nil
}

// explain readies an error of the open session for the user. The result is transient if another try is due.
func (s *target) explain(ctx context.Context, err error) error {
	if err == nil || errors.Is(err, fault.ErrPanic) {
		return err
	}
	err = postgres.Explain(err)
	if !fault.IsTransient(err) {
		// A target that has lost commits may refuse what follows them, before the fence is reached.
		if fenced := postgres.Explain(s.session.Check(ctx)); fault.IsTransient(fenced) {
			err = fenced
		}
	}
	return s.guard.Failed(ctx, s.progress.Failed(s.guard.Fenced(ctx, err)))
}

// Finish waits for the work that goes on beside the stream: the correction of large reloaded tables, and the building of secondary indexes.
func (s *target) Finish(ctx context.Context) error {
	if s.session == nil {
		return errNotOpen
	}
	return s.guard.Failed(ctx, s.finishing.Spend(s.guard.Fenced(ctx, postgres.Explain(s.session.Finish(ctx)))))
}

// Close discards what is not committed and gives up the claim.
func (s *target) Close() error {
	if s.session == nil {
		return nil
	}
	s.session.Close()
	s.unshare()
	s.db.Close()
	s.session, s.db = nil, nil
	return nil
}

// Conversions counts the values that a setting has changed. Any goroutine may call it.
func (s *target) Conversions() uint64 { return s.conversions.Load() }

func (s *target) countLetters(ctx context.Context) (int64, error) {
	return read(ctx, s.streamStore, func(st store.Store) (int64, error) { return st.Letters().Count(ctx) })
}
