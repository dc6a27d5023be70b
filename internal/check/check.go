// Package check looks for what would stop a stream or surprise its operator. It changes nothing.
package check

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/mailbox"
	"github.com/replicant-cdc/replicant/offsets"
	"github.com/replicant-cdc/replicant/replicant"
)

// Report is what was found. Each finding includes its fix.
type Report struct {
	// Tables counts those that are captured.
	Tables   int
	Failures []string
	Warnings []string
}

// Run tries the sink's store and the source, the way that a stream would.
func Run(ctx context.Context, options replicant.Options, store mailbox.Store) (Report, error) {
	var r Report
	options.Logger, options.Requests = slog.New(slog.DiscardHandler), nil
	configured, err := replicant.New(options)
	if err != nil {
		return r, err
	}
	checkpoint, err := store.Peek(ctx)
	r.note(err)
	if err = r.listTables(ctx, options); err == nil && len(checkpoint) > 0 {
		err = tryResuming(ctx, configured, checkpoint)
	}
	r.note(err)
	return r, nil
}

func (r *Report) note(failure error) {
	if failure != nil {
		r.Failures = append(r.Failures, failure.Error())
	}
}

// listTables starts a stream that copies nothing and is not kept, for the definitions that it begins with.
func (r *Report) listTables(ctx context.Context, options replicant.Options) error {
	options.Snapshot, options.Start, options.UntilCaughtUp = "never", "", true
	source, err := replicant.New(options)
	if err != nil {
		return err
	}
	err = source.Run(ctx, nil, events.Traits{}, func(b *events.Batch) error {
		for _, c := range b.Changes {
			if c.Op != events.Define {
				continue
			}
			for _, table := range c.Schema.Tables {
				if table.Before == nil {
					r.examine(table.After)
				}
			}
		}
		return nil
	})
	if err == nil && r.Tables == 0 {
		r.Warnings = append(r.Warnings, "no table is captured: check --include and --exclude, and that the user has the SELECT privilege")
	}
	return err
}

func (r *Report) examine(t *events.Table) {
	r.Tables++
	if len(t.Key) == 0 {
		r.Warnings = append(r.Warnings, fmt.Sprintf("%q has no key, so it is copied within one view, however long that takes: "+
			"DDL on it waits until the end, and a crash starts it over; add a primary key", t.TableName))
	}
}

var errResumed = errors.New("the source can continue the stream")

// tryResuming stops at the first batch, which comes once the source has accepted the checkpoint.
func tryResuming(ctx context.Context, source *replicant.Source, checkpoint offsets.Checkpoint) error {
	err := source.Run(ctx, checkpoint, events.Traits{}, func(*events.Batch) error { return errResumed })
	if errors.Is(err, errResumed) {
		return nil
	}
	return err
}
