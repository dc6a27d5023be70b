package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/core/finding"
	"github.com/replicant-cdc/replicant/internal/core/mailbox"
	"github.com/replicant-cdc/replicant/offsets"
)

const (
	// startCheckTimeout keeps a start quick, whichever server is silent.
	startCheckTimeout = 3 * time.Second
	maxStartWarnings  = 20
)

// CheckReport is the result of a check of a stream.
type CheckReport struct {
	// Engine is the name and the release of a SQL target that was reached.
	Engine string
	// Tables counts the tables that are captured.
	Tables int
	// Remembered has the tables of the row memory as the checkpoint describes them. ToRemember has
	// the captured ones that will join them, with the bytes that they take in the source.
	Remembered, ToRemember []events.RememberedTable
	// Rules has an entry for each table whose rows are filtered, whose columns are hidden, or that is merged, by name.
	Rules []events.TableRules
	// Findings has the failures first.
	Findings []events.Finding
}

// Count returns how many findings have a severity.
func (r CheckReport) Count(severity events.Severity) (n int) {
	for _, f := range r.Findings {
		if f.Severity == severity {
			n++
		}
	}
	return n
}

// checkable is the part of events.Source that the checks use.
type checkable interface {
	events.SourceChecker
	NewCheckpointReader() events.CheckpointReader
}

// checker joins the checks of a source and of a closed sink.
type checker struct {
	source checkable
	sink   events.SinkChecks
	store  offsets.Store
	traits events.Traits
	// remembered is from the checkpoint.
	remembered []events.RememberedTable
	// takesOver means that a new stream goes on from another tool's position, without a copy.
	takesOver bool
	found     findings
}

func newChecker(source checkable, traits events.Traits, takesOver bool) *checker {
	c := &checker{source: source, sink: traits.Checks, store: traits.Store, traits: traits, takesOver: takesOver}
	if c.store == nil {
		c.store = offsets.NoStore{}
	}
	return c
}

// checkAll makes every check. Its only error is the context's.
func checkAll(ctx context.Context, source checkable, traits events.Traits, takesOver bool) (CheckReport, error) {
	c := newChecker(source, traits, takesOver)
	request := c.checkSource(ctx, false)
	c.checkNames(ctx, request)
	destination := c.checkDestination(ctx, request)
	if !findings(destination.Findings).has(events.SinkConnection) {
		c.checkCheckpoint(ctx, request.Source.CanStream)
	}
	slices.SortStableFunc(c.found, func(a, b events.Finding) int { return cmp.Compare(a.Severity, b.Severity) })
	isRemembered := map[events.TableName]bool{}
	for _, t := range c.remembered {
		isRemembered[t.TableName] = true
	}
	return CheckReport{
		Engine: destination.Engine, Tables: request.Source.TableCount, Findings: c.found, Remembered: c.remembered, Rules: c.listRules(ctx, request),
		ToRemember: slices.DeleteFunc(request.Source.ToRemember, func(t events.RememberedTable) bool { return isRemembered[t.TableName] }),
	}, ctx.Err()
}

// checkAtStart makes the checks that cost little, and logs the warnings. It leaves to the stream
// any problem that may go away, and also a lone failure that the stream is about to report by itself.
func checkAtStart(ctx context.Context, source checkable, traits events.Traits, takesOver bool, logger *slog.Logger) error {
	c := newChecker(source, traits, takesOver)
	limited, cancel := context.WithTimeout(ctx, startCheckTimeout)
	defer cancel()
	request := c.checkSource(limited, true)
	if c.sink.AtEveryStart || len(c.found.with(events.StopsStream)) > 0 {
		c.checkDestination(limited, request)
	}
	c.checkNames(ctx, request)
	c.resolveNewStreamBlocks(ctx)

	switch blocks, stops := c.found.with(events.BlocksStart), c.found.with(events.StopsStream); {
	case len(blocks) > 0, len(stops) > 1:
		return refuseStart(slices.Concat(blocks, stops))
	case len(stops) == 0:
		logWarnings(logger, c.found.with(events.LoggedAtStart), request.Source.Truncated)
	}
	return nil
}

// checkSource returns what the sink's checks need to know.
func (c *checker) checkSource(ctx context.Context, atStart bool) events.SinkCheck {
	request := events.SourceCheck{AtStart: atStart, NeedsWholeRows: c.sink.NeedsWholeRows, RepeatsCascades: c.sink.RepeatsCascades}
	if !atStart {
		request.Sink = &c.traits
	}
	report := c.source.Check(ctx, request)
	c.found.add(report.Findings...)
	return events.SinkCheck{AtStart: atStart, TakesOver: c.takesOver, Source: report}
}

func (c *checker) checkNames(ctx context.Context, request events.SinkCheck) {
	if c.sink.Names != nil {
		c.found.add(c.sink.Names(ctx, request)...)
	}
}

func (c *checker) checkDestination(ctx context.Context, request events.SinkCheck) events.SinkReport {
	if c.sink.Destination == nil {
		return events.SinkReport{}
	}
	report := c.sink.Destination(ctx, request)
	c.spareTables(report.NotMade)
	c.found.add(report.Findings...)
	return report
}

// spareTables withdraws the fixes that would make tables in the source differ from the user's own in the destination.
func (c *checker) spareTables(tables []events.TableName) {
	spared := map[events.TableName]bool{}
	for _, name := range tables {
		spared[name] = true
	}
	for i := range c.found {
		if f := &c.found[i]; spared[f.Alters] {
			f.Fix, f.RunOn = "none is needed: leave the table as it is, since replicant did not make the target's, which would lack a new column", ""
		}
	}
}

// listRules joins the entries that the parts of the sink have for one table.
func (c *checker) listRules(ctx context.Context, request events.SinkCheck) []events.TableRules {
	if c.sink.Rules == nil {
		return nil
	}
	byTable := map[string]events.TableRules{}
	for _, part := range c.sink.Rules(ctx, request) {
		all := byTable[part.Table]
		byTable[part.Table] = events.TableRules{
			Table: part.Table, Where: cmp.Or(all.Where, part.Where), MergedInto: cmp.Or(all.MergedInto, part.MergedInto),
			LeftOut: append(all.LeftOut, part.LeftOut...), Masked: append(all.Masked, part.Masked...),
		}
	}
	return slices.SortedFunc(maps.Values(byTable), func(a, b events.TableRules) int { return cmp.Compare(a.Table, b.Table) })
}

// checkCheckpoint reads the checkpoint, and has a source that can stream try to go on from it.
func (c *checker) checkCheckpoint(ctx context.Context, canStream bool) {
	checkpoint, err := c.store.Peek(ctx)
	if len(checkpoint) > 0 {
		reader := c.source.NewCheckpointReader()
		reader.Apply(checkpoint)
		progress := reader.Progress()
		c.remembered = progress.Remembered
		c.checkIncomplete(progress.Tables)
		c.checkResume(checkpoint)
	}
	switch {
	case err != nil && !c.found.has(events.SinkPermissions): // a missing permission would be the cause
		c.found.add(finding.Of("checkpoint", err))
	case err == nil && canStream:
		c.found.add(c.source.CheckPosition(ctx, checkpoint)...)
	}
}

func (c *checker) checkResume(checkpoint offsets.Checkpoint) {
	if c.sink.Resume == nil {
		return
	}
	err := c.sink.Resume(checkpoint)
	var causes []error
	if joined, is := err.(interface{ Unwrap() []error }); is {
		causes = joined.Unwrap()
	} else if err != nil {
		causes = []error{err}
	}
	for _, cause := range causes {
		c.found.add(finding.Of("checkpoint", cause))
	}
}

// checkIncomplete warns of the tables that a cancelled reload has left wrong, until another has ended.
func (c *checker) checkIncomplete(tables []events.TableProgress) {
	slices.SortFunc(tables, func(a, b events.TableProgress) int { return cmp.Compare(a.Table.String(), b.Table.String()) })
	for _, t := range tables {
		if !t.Incomplete {
			continue
		}
		fix := "let the stream finish the reload"
		if t.Copy == events.CopyComplete {
			fix = mailbox.ReloadCommand([]events.TableName{t.Table})
		}
		c.found.add(finding.Warn("checkpoint", fix, "%q is incomplete: it was emptied or has missed changes, and its reload was cancelled", t.Table))
	}
}

// resolveNewStreamBlocks turns each BlocksNewStream into the effect that it has on this stream.
// A stream whose checkpoint cannot be read is not taken for new.
func (c *checker) resolveNewStreamBlocks(ctx context.Context) {
	if len(c.found.with(events.BlocksNewStream)) == 0 {
		return
	}
	effect := events.LoggedAtStart
	if checkpoint, err := c.store.Peek(ctx); err == nil && len(checkpoint) == 0 {
		effect = events.BlocksStart
	}
	for i, f := range c.found {
		if f.AtStart == events.BlocksNewStream {
			c.found[i].AtStart = effect
		}
	}
}

func refuseStart(failures findings) error {
	var problems []error
	for _, f := range failures {
		problems = append(problems, f.Err())
	}
	return fmt.Errorf("the stream cannot start:\n%w", errors.Join(problems...))
}

func logWarnings(logger *slog.Logger, warnings findings, tablesLeftOut bool) {
	for _, f := range warnings[:min(len(warnings), maxStartWarnings)] {
		logger.Warn(f.Message, "check", f.Check, "fix", f.Fix)
	}
	if len(warnings) > maxStartWarnings || tablesLeftOut {
		logger.Info("the check at the start covers only the first tables and warnings; run replicant check for all")
	}
}

// findings is a list of findings in the order in which they were made.
type findings []events.Finding

// add leaves out a repetition of a recent message, as when several checks find the same server out of reach.
func (l *findings) add(more ...events.Finding) {
	const window = 20
	for _, f := range more {
		recent := (*l)[max(0, len(*l)-window):]
		if !slices.ContainsFunc(recent, func(g events.Finding) bool { return g.Message == f.Message }) {
			*l = append(*l, f)
		}
	}
}

func (l findings) has(check string) bool {
	return slices.ContainsFunc(l, func(f events.Finding) bool { return f.Check == check })
}

func (l findings) with(effect events.StartEffect) findings {
	return slices.DeleteFunc(slices.Clone(l), func(f events.Finding) bool { return f.AtStart != effect })
}
