package plan

import (
	"context"

	"github.com/replicant-cdc/replicant/apply/internal/check"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/human"
	"github.com/replicant-cdc/replicant/internal/core/finding"
)

// check adds the findings of Options.Check, without the fixes that would change the application's own schema.
// The warnings that a value might not fit its column become one, since the scan has tried the values.
func (s *study) check(ctx context.Context, r *Report) error {
	if s.options.Check == nil {
		return nil
	}
	all, err := s.options.Check(ctx, s.source, s.advice.Settings)
	if err != nil {
		return err
	}
	var narrower []events.Finding
	for _, f := range all {
		if f.Check == "table.key" {
			f.Fix, f.RunOn = "none is needed for a migration, and a new column would be foreign to the application", ""
		}
		if check.WarnsOfValues(f) {
			narrower = append(narrower, f)
		} else {
			r.Checks = append(r.Checks, f)
		}
	}
	if len(narrower) > 0 {
		r.Checks = append(r.Checks, finding.Warn(narrower[0].Check,
			"none is needed while the application keeps to the target's types; 'replicant check' lists the columns",
			"in %s the target takes fewer values than MySQL: the scan has tried those that are there, and a later one that does not fit stops the stream",
			human.Counted(int64(len(narrower)), "place")))
	}
	return nil
}
