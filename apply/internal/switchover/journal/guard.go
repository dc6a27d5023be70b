package journal

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/internal/base/retry"
)

// Guard is the stream's side of the journal: the stream never stops for something that cutover added.
//
// When an entry is in the way, the Guard returns a transient error and remembers why. The stream then starts over, which ends its
// transaction, and Open takes the entry back before any table is read. A Guard outlasts connections, and serves one goroutine at a time.
type Guard struct {
	log     *slog.Logger
	journal Journal
	claim   *store.Claim
	// active means that the journal had entries at the last Open. A cutover that adds some makes the stream open again.
	active bool
	// unfinished means that some of them were a running cutover's.
	unfinished bool
	// inTheWay chooses the entries that the next Open takes back. It is nil if there are none.
	inTheWay func(*Entry) bool
	// cleared is the last refusal that no entry was to blame for.
	cleared error
}

// NewGuard returns a Guard that warns in log.
func NewGuard(log *slog.Logger) *Guard { return &Guard{log: log} }

// Close tells the Guard that the connections which it was given at Open are gone.
func (g *Guard) Close() { g.active = false }

// IsActive reports whether anything that cutover added may be in the way.
func (g *Guard) IsActive() bool { return g.active }

// Open takes back what is in the way, and what a cutover that was killed has left unfinished.
func (g *Guard) Open(ctx context.Context, own store.Store, claim *store.Claim) error {
	g.journal, g.claim, g.active = Of(own), claim, false
	backoff := retry.Backoff{First: 20 * time.Millisecond, Longest: time.Second}
	for waited := false; ; {
		entries, cutoverRuns, err := g.look(ctx)
		if err != nil {
			return err
		}
		chosen := slices.DeleteFunc(slices.Clone(entries), func(e *Entry) bool {
			return (g.inTheWay == nil || !g.inTheWay(e)) && (cutoverRuns || e.IsPrepared())
		})
		if len(chosen) == 0 {
			g.inTheWay, g.active = nil, len(entries) > 0
			g.unfinished = cutoverRuns
			return nil
		}
		free := slices.DeleteFunc(slices.Clone(chosen), func(e *Entry) bool { return e.State == Undoing || e.State == Running && cutoverRuns })
		switch running := slices.IndexFunc(chosen, func(e *Entry) bool { return e.State == Running }); {
		case len(free) > 0: // under the fence, since a retired stream must take nothing
			err = g.journal.withdraw(ctx, claim.Commit, free)
		case running >= 0:
			if !waited {
				g.log.Warn("the stream waits for a statement of cutover to end, and will then take it back", "change", chosen[running].What)
			}
			waited, err = true, backoff.Wait(ctx)
		default:
			err = g.undo(ctx, chosen)
		}
		if err != nil {
			return err
		}
	}
}

// look reads the lease first, so that the entries of a cutover seen ended are its last.
func (g *Guard) look(ctx context.Context) (entries []*Entry, cutoverRuns bool, err error) {
	if begun, err := g.journal.rows.HasBegun(ctx); !begun {
		return nil, false, err
	}
	cutoverRuns, err = g.journal.rows.IsRunning(ctx)
	if err == nil {
		entries, err = g.journal.Load(ctx)
	}
	if err == nil && !cutoverRuns && len(entries) > 0 { // one may have begun in between
		cutoverRuns, err = g.journal.rows.IsRunning(ctx)
	}
	return entries, cutoverRuns, err
}

func (g *Guard) undo(ctx context.Context, entries []*Entry) error {
	const named = 5
	var names []string
	for _, e := range slices.Backward(entries) {
		e.Reopens = false // the stream has yet to read its tables
		if err := g.journal.undo(ctx, e); err != nil {
			return err
		}
		names = append(names, e.What)
	}
	g.log.Warn("the stream has taken back changes that cutover made, and goes on; the next cutover makes them again",
		"changes", len(names), "first", names[:min(named, len(names))])
	return nil
}

// BeforeCommit returns a transient error once a cutover has died and left changes unfinished.
func (g *Guard) BeforeCommit(ctx context.Context) error {
	if !g.active || !g.unfinished {
		return nil
	}
	if runs, err := g.journal.rows.IsRunning(ctx); runs || err != nil {
		return err
	}
	if err := g.journal.own.RefuseRetired(ctx); err != nil {
		return err
	}
	entries, err := g.journal.Load(ctx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(entries, func(e *Entry) bool { return !e.IsPrepared() }) {
		return g.startOver("a cutover has ended, and has left changes unfinished")
	}
	g.active, g.unfinished = len(entries) > 0, false
	return nil
}

// BeforeReshaping returns a transient error if cutover has added to tables that are about to be altered, emptied or copied.
func (g *Guard) BeforeReshaping(ctx context.Context, tables []postgres.Name) error {
	if !g.active || len(tables) == 0 {
		return nil
	}
	return g.blame(ctx, tables, false, "a schema change, a truncate or a reload")
}

// Refused returns a transient error if what cutover has added may be why the target has refused a row of a table.
// A nil Guard returns nil.
func (g *Guard) Refused(ctx context.Context, table postgres.Name, cause error) error {
	if g == nil || !g.active {
		return nil
	}
	// A foreign key's action may have reached another table, which only PostgreSQL names.
	mayBeAny := g.journal.own.DB.Dialect.Name != postgres.PostgreSQL.Name
	err := g.blame(ctx, []postgres.Name{table, postgres.SubjectOf(cause, table).Table}, mayBeAny, "a row: "+postgres.Explain(cause).Error())
	if err == nil {
		g.cleared = cause
	}
	return err
}

// Failed takes the error that is about to stop the stream. If the target raised it, the stream first tries without cutover's changes.
func (g *Guard) Failed(ctx context.Context, err error) error {
	fromTarget := postgres.Code(err) != "" || errors.As(err, new(*postgres.TableError))
	if !g.active || !fromTarget || fault.IsTransient(err) || errors.Is(err, g.cleared) {
		return err
	}
	subject := postgres.SubjectOf(err, postgres.Name{}).Table
	if again := g.blame(ctx, []postgres.Name{subject}, true, "the stream: "+err.Error()); again != nil {
		return again
	}
	return err
}

// Fenced replaces the error of a commit that was shut out, if a cutover is the likely cause. It returns any other error as it is.
func (g *Guard) Fenced(ctx context.Context, err error) error {
	if !errors.Is(err, store.ErrFenced) {
		return err
	}
	if retired := g.journal.own.RefuseRetired(ctx); fault.IsRetired(retired) {
		return retired
	}
	if reopened, _ := g.journal.rows.IsReopened(ctx); reopened { // if the target cannot tell, the fence's own words will do
		return fault.Expected(g.startOver("the stream's tables have changed in the target, as they do in a cutover, so it reads them again"))
	}
	return err
}

// blame has the next Open take back the entries on some tables. If there are none and mayBeAny, it is all entries.
func (g *Guard) blame(ctx context.Context, tables []postgres.Name, mayBeAny bool, hindered string) error {
	entries, err := g.journal.Load(ctx)
	if err != nil {
		return err
	}
	concerns := func(e *Entry) bool { return e.concerns(tables) }
	switch {
	case slices.ContainsFunc(entries, concerns):
		g.inTheWay = concerns
	case mayBeAny && len(entries) > 0:
		g.inTheWay = func(*Entry) bool { return true }
	default:
		return nil
	}
	return g.startOver("changes that cutover made are taken back, since they may be in the way of " + hindered)
}

func (g *Guard) startOver(why string) error {
	g.claim.Keep()
	return fault.Transient(errors.New(why))
}
