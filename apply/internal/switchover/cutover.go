package switchover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/journal"
	"github.com/replicant-cdc/replicant/apply/internal/watch"
	"github.com/replicant-cdc/replicant/internal/core/mailbox"
)

// Cutover is one run of the command, on a stream that is not retired.
type Cutover struct {
	Stream  *watch.Stream
	Script  Script
	Options change.Options
	// WritesStopped is the user's word that nothing writes to MySQL, although something could.
	WritesStopped bool
	// Verify, if set, compares the rows of both sides, and describes the differences. It returns "" if there are none.
	Verify func(context.Context) (differences string, err error)
}

// Outcome is what a run has planned, and how far it has come.
type Outcome struct {
	Plan *change.Plan
	// StillFed describes the merged tables that other streams go on writing.
	StillFed []string
	Retired  bool
	// isPermitted means that the user is not known to lack a privilege.
	isPermitted bool
}

// Prepare makes the slow changes, while the application writes and the stream runs.
func (c *Cutover) Prepare(ctx context.Context) (Outcome, error) {
	end, err := journal.Of(c.Stream.Store).Begin(ctx)
	if err != nil {
		return Outcome{}, err
	}
	defer end()
	view, obstacles, err := newReadiness(c.Stream, c.Options.SkipIndexes).forPreparing(ctx)
	if err != nil || len(obstacles) > 0 {
		return Outcome{}, errors.Join(notReady(obstacles), err)
	}
	s, prepared, err := c.clearStale(ctx, view)
	if err != nil {
		return Outcome{}, err
	}
	outcome, err := c.plan(ctx, s)
	if err != nil || len(outcome.Plan.Obstacles) > 0 {
		return Outcome{}, errors.Join(outcome.obstacle(), err)
	}
	run := newExecution(c.Stream.Store, c.Script, outcome.Plan, prepared)
	err = run.record(ctx, basisOf(s), change.Ahead)
	if err == nil {
		err = run.runStage(ctx, change.Ahead)
	}
	if err != nil { // what is finished may stay, and saves the next run its time
		return outcome, c.takeBack(ctx, err, "run cutover --prepare again for the rest", func(e *journal.Entry) bool { return !e.IsPrepared() })
	}
	c.Script.Losses(outcome.Plan.Losses)
	c.Script.Comment("Prepared. Stream %q goes on, and takes back any of these changes that gets in its way. The cutover does what is left.", c.Stream.Store.Stream)
	return outcome, nil
}

// Run cuts over.
func (c *Cutover) Run(ctx context.Context) (Outcome, error) {
	end, err := journal.Of(c.Stream.Store).Begin(ctx)
	if err != nil {
		return Outcome{}, err
	}
	defer end()
	ready := newReadiness(c.Stream, c.Options.SkipIndexes)
	if err := ready.noteWrites(ctx); err != nil {
		return Outcome{}, err
	}
	view, err := c.checkStill(ctx, ready)
	if err != nil {
		return Outcome{}, err
	}
	s, prepared, err := c.clearStale(ctx, view)
	if err != nil {
		return Outcome{}, err
	}
	outcome, err := c.plan(ctx, s)
	if err != nil || len(outcome.Plan.Obstacles) > 0 {
		return Outcome{}, errors.Join(outcome.obstacle(), err)
	}
	if differences, err := c.verify(ctx); err != nil || len(differences) > 0 {
		return Outcome{}, errors.Join(notReady(differences), err)
	}
	run := newExecution(c.Stream.Store, c.Script, outcome.Plan, prepared)
	if err := c.execute(ctx, run, ready, s); err != nil {
		// The answer to the last commit may have been lost.
		if status, _ := c.Stream.Store.Status(context.WithoutCancel(ctx)); !status.Retired {
			return outcome, c.takeBack(ctx, err, "remove the cause and run cutover again", run.isOwn)
		}
	}
	outcome.Retired = true
	return outcome, c.conclude(context.WithoutCancel(ctx), outcome, ready)
}

// execute retires the stream last, so that until then rows can still be corrected in MySQL and reach the target.
func (c *Cutover) execute(ctx context.Context, run *execution, ready *readiness, s *change.Schema) error {
	if err := run.record(ctx, basisOf(s), change.Ahead, change.Final); err != nil {
		return err
	}
	if err := run.runStage(ctx, change.Ahead); err != nil {
		return err
	}
	if _, err := c.checkStill(ctx, ready); err != nil {
		return err
	}
	return run.finish(ctx)
}

// checkStill returns an error unless writes have stopped, and the stream has applied them all.
func (c *Cutover) checkStill(ctx context.Context, ready *readiness) (*watch.View, error) {
	reason, err := c.whyWritable(ctx)
	if err != nil {
		return nil, err
	}
	view, obstacles, err := ready.forCutover(ctx)
	if err != nil {
		return nil, err
	}
	if reason != "" {
		obstacles = slices.Insert(obstacles, 0, reason)
	}
	if c.WritesStopped {
		open, err := openTransactions(ctx, c.Stream.Source, view)
		if err != nil {
			return nil, err
		}
		obstacles = append(obstacles, open...)
	}
	return view, notReady(obstacles)
}

func (c *Cutover) conclude(ctx context.Context, o Outcome, ready *readiness) error {
	c.Script.Losses(o.Plan.Losses)
	c.Script.Advice(o.Plan.Advice)
	retired := fmt.Sprintf("Stream %q is retired at %s.", c.Stream.Store.Stream, ready.last.End.Position)
	late, err := ready.written(ctx, ready.last)
	switch {
	case err != nil:
		c.Script.Comment("%s MySQL could not be asked whether it was written to in the last moment: run 'replicant verify' before the application starts.", retired)
	case late != "":
		c.Script.Comment("%s", retired)
		return errors.Join(fmt.Errorf("%q was written in MySQL while the stream was being retired, and the target may lack that write: "+
			"stop the writer, run 'replicant cutover --undo', start the stream, and cut over again", late), wake(ctx, c.Stream))
	case len(o.StillFed) > 0:
		c.Script.Comment("%s %s: cut those streams over too, before the application writes there.", retired, strings.Join(o.StillFed, "; "))
	default:
		c.Script.Comment("%s The target is ready for the application.", retired)
	}
	return wake(ctx, c.Stream)
}

// wake lets an idle stream notice that it is retired. It does when it commits, and an empty request makes it commit.
func wake(ctx context.Context, stream *watch.Stream) error {
	if running, err := stream.Store.Lease().IsHeld(ctx); err != nil || !running {
		return err
	}
	key, value := mailbox.Reload()
	return stream.Store.Checkpoints().Post(ctx, key, value)
}

// takeBack undoes the chosen entries after a failure or an interrupt, and returns the error for the user.
func (c *Cutover) takeBack(ctx context.Context, cause error, advice string, chosen func(*journal.Entry) bool) error {
	if ctx.Err() != nil {
		cause = errors.New("interrupted")
	}
	first := true
	err := journal.Of(c.Stream.Store).TakeBack(context.WithoutCancel(ctx), chosen, func(sql string) {
		if first {
			c.Script.Comment("Taking back:")
		}
		first = false
		c.Script.Statement(sql)
	})
	if err != nil {
		return fmt.Errorf("%w\n%w\nthe stream is not retired, and itself takes back what is in its way: %s", cause, postgres.Explain(err), advice)
	}
	return fmt.Errorf("%w\nthe stream is not retired, and works as before: %s", cause, advice)
}

func (c *Cutover) readSchema(ctx context.Context, view *watch.View) (*change.Schema, error) {
	s := &change.Schema{Mapper: c.Stream.Mapper, MySQL: c.Stream.Source, Options: c.Options}
	if err := addStreamTables(ctx, s, c.Stream.Store, view); err != nil {
		return nil, err
	}
	return s, readSource(ctx, s)
}

// clearStale takes back what earlier runs have left unfinished, or have prepared for definitions that MySQL no longer has.
// It returns the tables as they then are, and the entries that stay.
func (c *Cutover) clearStale(ctx context.Context, view *watch.View) (*change.Schema, []*journal.Entry, error) {
	j := journal.Of(c.Stream.Store)
	for {
		// These are read first. If the stream takes one back after that, the retirement finds it missing.
		entries, err := j.Load(ctx)
		if err != nil {
			return nil, nil, err
		}
		s, err := c.readSchema(ctx, view)
		if err != nil {
			return nil, nil, err
		}
		switch waited, err := awaitBuilds(ctx, s, c.Script); {
		case err != nil:
			return nil, nil, err
		case waited:
			continue
		}
		isStale := basisOf(s).isStale
		if !slices.ContainsFunc(entries, isStale) {
			return s, entries, nil
		}
		c.Script.Comment("Taking back what an earlier run has left unfinished, or has made for a table that has changed since:")
		if err := j.TakeBack(ctx, isStale, c.Script.Statement); err != nil {
			return nil, nil, err
		}
	}
}

func (c *Cutover) plan(ctx context.Context, s *change.Schema) (o Outcome, err error) {
	for _, t := range s.Tables {
		if len(t.ActiveStreams) > 0 {
			o.StillFed = append(o.StillFed, fmt.Sprintf("%s is still fed by %q", t.Name(), t.ActiveStreams))
		}
	}
	o.Plan, err = makePlan(ctx, s)
	if err != nil {
		return Outcome{}, err
	}
	before := len(o.Plan.Obstacles)
	err = checkPrivileges(ctx, s.DB, o.Plan)
	o.isPermitted = len(o.Plan.Obstacles) == before
	return o, err
}

func (o Outcome) obstacle() error {
	if o.Plan == nil {
		return nil
	}
	return notReady(o.Plan.Obstacles)
}

// verify returns an obstacle if the rows differ.
func (c *Cutover) verify(ctx context.Context) ([]string, error) {
	if c.Verify == nil {
		return nil, nil
	}
	c.Script.Comment("Comparing the rows of both sides.")
	differences, err := c.Verify(ctx)
	if err != nil || differences == "" {
		return nil, err
	}
	return []string{"the target's rows are not known to equal MySQL's: run 'replicant verify --repair' while the stream runs, " +
		"or pass --no-verify to cut over as they are\n    " + strings.ReplaceAll(strings.TrimSpace(differences), "\n", "\n    ")}, nil
}
