// Package plan finds out what a migration to a SQL target will take, before anything is copied: the settings that suit the
// application, the rows that the target would refuse or change, the time, the DDL, and what must be ported by hand.
// It writes to neither server.
package plan

import (
	"context"
	"errors"

	"github.com/replicant-cdc/replicant/apply"
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/replicant"
)

// Options configures a run.
type Options struct {
	// Source, To and Target are the settings that the stream is to run with: MySQL's, the target's URL, and the SQL sink's.
	// No recommendation overrules them.
	Source replicant.Options
	To     string
	Target apply.Options

	// RowsPerSecond limits the rate of the scan, and FullSpeed lifts all limits.
	// With neither, the scan rests after each range of rows for as long as that took.
	RowsPerSecond int
	FullSpeed     bool

	// Check, if set, makes the checks of a stream under the recommended settings, as stream.Stream.Check does.
	Check func(context.Context, replicant.Options, apply.Options) ([]events.Finding, error)
	// OnProgress, if set, is told as the rows of each table are read.
	OnProgress func(replicant.CopyProgress)
}

// Run reads the definitions and the rows. What stands in the migration's way is in the report, and is no error.
func Run(ctx context.Context, o Options) (*Report, error) {
	if o.RowsPerSecond < 0 {
		return nil, fault.Usage(errors.New("--rows-per-second must not be negative"))
	}
	if o.OnProgress == nil {
		o.OnProgress = func(replicant.CopyProgress) {}
	}
	ends, err := connect(ctx, &o)
	if err != nil {
		return nil, err
	}
	defer ends.close()
	report, err := (&study{options: &o, ends: ends}).run(ctx)
	if ctx.Err() != nil {
		return nil, errors.New("interrupted; nothing was changed")
	}
	return report, postgres.Explain(err)
}
