package aside

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqlstate"
	"github.com/replicant-cdc/replicant/internal/base/fault"
)

const (
	// turnLength is how long the stream goes on adding keys before its next commit.
	turnLength = 500 * time.Millisecond
	// lockWait outlasts the second after which PostgreSQL ends an autovacuum that is in the way.
	lockWait = 2 * time.Second
	// The wait between two rounds doubles, since each scans the tables of the keys that are left.
	shortestWait, longestWait = 5 * time.Second, 10 * time.Minute
)

// Restorer restores keys in rounds, beside a stream. A round has three parts:
//
//  1. On a goroutine of its own, it looks for rows that each key would refuse. A key that has some stays aside.
//  2. Between the stream's commits, it adds the others as NOT VALID, which is quick.
//  3. On a goroutine again, it validates them. One that fails is dropped once more, between commits.
//
// Its methods are for the goroutine that commits.
type Restorer struct {
	keys Keys
	log  *slog.Logger

	// owes means that a key may be aside. The next round starts no sooner than next.
	owes bool
	next time.Time
	wait time.Duration
	// round is nil between rounds.
	round *round
	// warned has the IDs of the keys whose trouble has been logged.
	warned map[string]bool
}

// round is the work of one round. While its task runs, only that touches the other fields.
type round struct {
	toAdd, toValidate, toDrop []Key
	restored                  int
	// left holds the keys that stay aside.
	left []setback

	cancel context.CancelFunc
	// done is nil unless a task has been started. It gets the task's error.
	done chan error
}

// setback is why a key stays aside. A nil cause needs no warning.
type setback struct {
	key   Key
	cause error
}

var errViolated = errors.New("rows have no parent")

// NewRestorer returns a Restorer, which has work if any key is recorded.
func NewRestorer(ctx context.Context, keys Keys, log *slog.Logger) (*Restorer, error) {
	records, _, err := keys.Store.ForeignKeys().Load(ctx)
	return &Restorer{keys: keys, log: log, owes: len(records) > 0, warned: map[string]bool{}}, err
}

// Expect tells the Restorer that keys have been set aside.
func (r *Restorer) Expect() { r.owes, r.next, r.wait = true, time.Time{}, 0 }

// Owes reports whether a key may be aside.
func (r *Restorer) Owes() bool { return r.owes }

// IsIdle reports whether no round is under way.
func (r *Restorer) IsIdle() bool { return r.round == nil }

// IsDue reports whether a round may start.
func (r *Restorer) IsDue() bool { return r.owes && r.round == nil && time.Now().After(r.next) }

// Start begins a round for the keys that the stream has set aside, and those that touch its tables.
func (r *Restorer) Start(tables map[postgres.Name]bool) {
	work := new(round)
	r.round = work
	work.start(func(ctx context.Context) error { return r.keys.survey(ctx, tables, work) })
}

func (w *round) start(task func(context.Context) error) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	w.cancel, w.done = cancel, done
	go func() {
		defer cancel()
		done <- fault.Catch(func() error { return task(ctx) })
	}()
}

// Stop ends the round, so that DDL can change the tables. The next one finds what is left.
func (r *Restorer) Stop() {
	if w := r.round; w != nil && w.done != nil {
		w.cancel()
		<-w.done
	}
	r.round = nil
}

// Advance does what must be done between two commits, and returns the tables whose keys have changed.
// If wait is set it first waits for the work that goes on beside the stream.
func (r *Restorer) Advance(ctx context.Context, wait bool) (changed map[postgres.Name]bool, err error) {
	w := r.round
	if w == nil || w.done != nil && len(w.done) == 0 && !wait {
		return nil, nil
	}
	if w.done != nil {
		select {
		case <-ctx.Done():
			return nil, fault.Transient(ctx.Err())
		case err := <-w.done:
			w.done = nil
			if err != nil {
				r.round = nil
				return nil, fmt.Errorf("restore the foreign keys that were set aside: %w", err)
			}
		}
	}
	changed, err = r.keys.takeTurn(ctx, w)
	switch {
	case err != nil, len(w.toAdd)+len(w.toDrop) > 0:
	case len(w.toValidate) > 0:
		w.start(func(ctx context.Context) error { return r.keys.validate(ctx, w) })
	default:
		r.end(w)
	}
	return changed, err
}

func (r *Restorer) end(w *round) {
	if w.restored > 0 {
		r.log.Info("foreign keys are restored", "count", w.restored)
	}
	for _, s := range w.left {
		if s.cause != nil && !r.warned[s.key.ID] {
			r.warned[s.key.ID] = true
			r.log.Warn("a foreign key stays aside for now and will be tried again; replicant cutover --dry-run names any rows that it refuses",
				"table", s.key.Child.Table.String(), "constraint", s.key.Name, "cause", s.cause)
		}
	}
	r.round, r.owes = nil, len(w.left) > 0
	r.wait = min(max(2*r.wait, shortestWait), longestWait)
	r.next = time.Now().Add(r.wait)
}

// leave notes why a key stays aside. It returns an error that is not about the key, such as a lost connection.
func (w *round) leave(k Key, err error) error {
	switch code := postgres.Code(err); {
	case code == sqlstate.ForeignKeyViolation, errors.Is(err, postgres.ErrJobFailed):
		err = errViolated // the server's message quotes a row
	case code == sqlstate.DuplicateObject, code == sqlstate.UndefinedObject:
		err = nil // a cutover or another stream is restoring it too
	case code == sqlstate.LockNotAvailable, code == sqlstate.QueryCanceled:
	case code == "" || fault.IsTransient(postgres.Explain(err)):
		return err
	}
	w.left = append(w.left, setback{k, err})
	return nil
}

// survey is the first part of a round.
func (s Keys) survey(ctx context.Context, tables map[postgres.Name]bool, w *round) error {
	keys, err := s.Recorded(ctx)
	if err != nil || len(keys) == 0 {
		return err
	}
	shared, err := s.Store.Tables().WrittenElsewhere(ctx)
	if err != nil {
		return err
	}
	for _, k := range keys {
		switch {
		case !s.concerns(&k, tables):
		case k.State == Obsolete:
			_, err = s.Store.DB.Run(ctx, postgres.SQL(s.Store.ForeignKeys().Forget(k.ForeignKey)))
		case k.State != Absent:
			w.toValidate = append(w.toValidate, k)
		case k.Touches(shared): // either stream may be ahead of the other, so the key would refuse rows of both
			w.left = append(w.left, setback{key: k})
		case k.Validated && s.isViolated(ctx, &k):
			w.left = append(w.left, setback{k, errViolated})
		default:
			w.toAdd = append(w.toAdd, k)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isViolated spares the stream a key that could refuse its changes. If the query fails, the validation decides.
func (s Keys) isViolated(ctx context.Context, k *Key) bool {
	result, _ := s.Store.DB.Run(ctx, postgres.SQL(fmt.Sprintf("SELECT 1 FROM %s AS t WHERE %s LIMIT 1", k.Child.Table, k.Violated())))
	return len(result.Rows) > 0
}

// takeTurn is the part of a round that needs locks which the stream's writes would wait for.
func (s Keys) takeTurn(ctx context.Context, w *round) (changed map[postgres.Name]bool, err error) {
	var bounded []string
	if s.Store.DB.Dialect.TransactionalDDL {
		bounded = []string{fmt.Sprintf("SET LOCAL lock_timeout = %d", lockWait.Milliseconds())}
	}
	changed = map[postgres.Name]bool{}
	for start := time.Now(); len(w.toDrop)+len(w.toAdd) > 0 && time.Since(start) < turnLength; {
		var k Key
		if len(w.toDrop) > 0 {
			k, w.toDrop = w.toDrop[0], w.toDrop[1:]
			err = s.change(ctx, bounded, []string{k.Drop()})
		} else {
			k, w.toAdd = w.toAdd[0], w.toAdd[1:]
			err = s.add(ctx, bounded, k, w)
		}
		changed[k.Roots[0]], changed[k.Roots[1]] = true, true
		if err != nil && w.leave(k, err) != nil {
			return changed, fmt.Errorf("restore %s: %w", &k, err)
		}
	}
	return changed, nil
}

func (s Keys) add(ctx context.Context, bounded []string, k Key, w *round) error {
	ddl := []string{k.AddQuickly()}
	if k.AlwaysFires {
		ddl = append(ddl, k.enableAlways())
	}
	if err := s.change(ctx, bounded, ddl); err != nil {
		return err
	}
	k.State = Restored
	if k.NeedsValidation() {
		k.State = Unvalidated
	}
	w.toValidate = append(w.toValidate, k)
	return nil
}

// validate is the last part of a round.
func (s Keys) validate(ctx context.Context, w *round) error {
	keys := w.toValidate
	w.toValidate = nil
	for _, k := range keys {
		err := s.complete(ctx, &k)
		if err == nil {
			w.restored++
			continue
		}
		if w.leave(k, err) != nil {
			return err
		}
		if errors.Is(w.left[len(w.left)-1].cause, errViolated) {
			w.toDrop = append(w.toDrop, k)
		}
	}
	return nil
}

func (s Keys) complete(ctx context.Context, k *Key) error {
	ddl := k.Describe()
	if k.State == Unvalidated {
		ddl = append(ddl, k.Validate(&s.Store.DB.Dialect))
	}
	for _, sql := range ddl {
		if err := s.Store.DDL().Run(ctx, sql); err != nil {
			return err
		}
	}
	forget := s.Store.ForeignKeys().Forget(k.ForeignKey)
	if s.Store.DB.Dialect.TransactionalDDL { // a cutover that added the key may have taken it back since
		forget += fmt.Sprintf(" AND EXISTS (SELECT 1 FROM pg_constraint WHERE conrelid = %s AND conname = %s)", postgres.Literal(k.Child.OID), postgres.Literal(k.Name))
	}
	_, err := s.Store.DB.Run(ctx, postgres.SQL(forget))
	return err
}
