package columns

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/core/finding"
	"github.com/replicant-cdc/replicant/internal/core/state"
	"github.com/replicant-cdc/replicant/offsets"
)

const columnsCheck = "sink.columns"

// namesTimeout bounds the check of the rules at the start of a stream.
const namesTimeout = 3 * time.Second

// Traits returns the traits of the stage and the sink after it. They take the source's tables, and give the sink shaped ones.
func (s *Stage) Traits(next events.Traits) events.Traits {
	if s.mirror == nil {
		next = s.warningOfLostRules(next)
		next.Rekeyed = s.rekeyed
	}
	if !s.shapesAny {
		return next
	}
	traits := next
	if records := s.options.Records; records != nil && len(records.Keys) > 0 {
		traits.Key = func(t *events.Table) []int { return records.keyOf(t, s.treatments(t)) }
	}
	if next.Truncation != nil {
		traits.Truncation = func(ctx context.Context, t *events.Table) (events.Truncation, error) {
			switch shape := s.Of(t); {
			case shape.Err != nil:
				return events.TruncateRefused, shape.Err
			case shape.Table == nil:
				return events.TruncateDelivered, nil
			default:
				return next.Truncation(ctx, shape.Table)
			}
		}
	}
	if next.Sweeps != nil {
		traits.Sweeps = func(ctx context.Context, t *events.Table) (events.Reach, error) {
			if shaped := s.Of(t).Table; shaped != nil {
				return next.Sweeps(ctx, shaped)
			}
			return events.ReachUnwanted, nil
		}
	}
	store := next.Store
	if store == nil {
		store = offsets.NoStore{}
	}
	if next.Checks.Destination != nil {
		traits.Checks.Destination = func(ctx context.Context, request events.SinkCheck) events.SinkReport {
			found := s.shapeRequest(ctx, store, &request)
			report := next.Checks.Destination(ctx, request)
			report.Findings = append(found, report.Findings...)
			return report
		}
	}
	if s.resolver.hidesAny() {
		traits.Hides = s.Hides
		if s.mirror == nil {
			traits.KeyForm = func(t *events.Table) string { return s.Of(t).keyForm() }
		} else {
			traits.Keyless = func(t *events.Table) bool { return losesKey(t, s.treatments(t)) }
		}
		traits.Checks.Rules = func(ctx context.Context, request events.SinkCheck) []events.TableRules {
			listed := s.listHidden(ctx, store, request.Source.Tables)
			if next.Checks.Rules != nil {
				listed = append(listed, next.Checks.Rules(ctx, request)...)
			}
			return listed
		}
		traits.Checks.Names = func(ctx context.Context, request events.SinkCheck) []events.Finding {
			found := s.checkRules(ctx, store, request)
			if next.Checks.Names != nil {
				found = append(found, next.Checks.Names(ctx, request)...)
			}
			return found
		}
	}
	return traits
}

// checkRules reports the masks and exclusions that are typos. It also finds the columns that must stay hidden without a rule.
func (s *Stage) checkRules(ctx context.Context, store offsets.Store, request events.SinkCheck) (found []events.Finding) {
	if request.AtStart {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, namesTimeout)
		defer cancel()
	}
	checkpoint, err := store.Peek(ctx)
	if err != nil || s.Restore(checkpoint) != nil {
		return nil // another check reports that, and a typo is still refused at the table's first row
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	list := func(visit func(*events.Table) bool) error { return request.Source.Catalog.Tables(ctx, visit) }
	for _, typo := range s.check.check(checkpoint, list) {
		found = append(found, finding.Of(columnsCheck, typo).With(events.BlocksStart))
	}
	return found
}

// ahead returns a stage of its own for the server's tables, which may be ahead of the stream's. It also returns the checkpoint.
func (s *Stage) ahead(ctx context.Context, store offsets.Store, captured []events.CapturedTable) (*Stage, offsets.Checkpoint) {
	options := s.options
	options.Logger = slog.New(slog.DiscardHandler)
	ahead := newStage(options, s.resolver.rules)
	checkpoint, err := store.Peek(ctx)
	if err == nil {
		_ = ahead.Restore(checkpoint) // opening the sink reports a damaged entry
	}
	tables := make([]*events.Table, len(captured))
	for i, t := range captured {
		tables[i] = t.Table
	}
	ahead.Learn(tables...)
	return ahead, checkpoint
}

// listHidden returns the columns that the rules hide. Only the stream's own definition of a table has the former names that they follow.
func (s *Stage) listHidden(ctx context.Context, store offsets.Store, captured []events.CapturedTable) (listed []events.TableRules) {
	ahead, checkpoint := s.ahead(ctx, store, captured)
	known := state.TablesIn(checkpoint)
	for _, t := range captured {
		table := t.Table
		if own := known[t.TableName]; own != nil && slices.EqualFunc(own.Columns, table.Columns, func(a, b events.Column) bool { return a.Name == b.Name }) {
			table = own
		}
		if leftOut, masked := ahead.Of(table).Hidden(); leftOut != nil || masked != nil {
			listed = append(listed, events.TableRules{Table: t.String(), LeftOut: leftOut, Masked: masked})
		}
	}
	return listed
}

// shapeRequest gives a check the shaped tables in place of the server's, and reports those that are refused.
func (s *Stage) shapeRequest(ctx context.Context, store offsets.Store, request *events.SinkCheck) (found []events.Finding) {
	captured := request.Source.Tables
	ahead, _ := s.ahead(ctx, store, captured)
	request.Source.Tables = nil
	for _, t := range captured {
		shape := ahead.Of(t.Table)
		switch err := cmp.Or(ahead.check.spelling.checkQualified(t.Table), shape.Err); {
		case err != nil:
			found = append(found, finding.Of(columnsCheck, err).With(events.QuietAtStart))
		case shape.Table == nil:
			found = append(found, finding.Warn(columnsCheck, "add the columns that you need to columns.include, or leave the table out with --exclude",
				"all columns of %q are left out, so nothing of it is delivered", t.TableName).With(events.QuietAtStart))
		default:
			t.Table = shape.Table
			request.Source.Tables = append(request.Source.Tables, t)
		}
	}
	return found
}
