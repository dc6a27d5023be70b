package replicant

import (
	"context"
	"fmt"
	"slices"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/core/state"
	"github.com/replicant-cdc/replicant/offsets"
	"github.com/replicant-cdc/replicant/replicant/internal/filter"
)

// This file tells whether a checkpoint may be this source's, for a process that does not hold the stream.

// Selects returns a test of whether the lists take a table. It asks no server,
// so a table passes if it would under either setting of lower_case_table_names.
func (s *Source) Selects() func(events.TableName) bool {
	filters := s.capturing()
	return func(name events.TableName) bool {
		return slices.ContainsFunc(filters, func(f *filter.Filter) bool { return f.Captures(name) })
	}
}

// CheckLists returns an error if the checkpoint's tables were chosen by other lists than this source's. It asks no server.
func (s *Source) CheckLists(checkpoint offsets.Checkpoint) error {
	stored, err := state.Load(checkpoint)
	if err != nil || !stored.Scope.IsListed() {
		return err
	}
	given := s.capturing()
	if slices.ContainsFunc(given, func(f *filter.Filter) bool { return f.String() == stored.Scope.Filter }) {
		return nil
	}
	return fmt.Errorf("the stream takes the tables %s, and these settings take those %s", stored.Scope.Filter, given[0])
}

// capturing returns the lists under each setting of lower_case_table_names.
func (s *Source) capturing() (filters []*filter.Filter) {
	for _, ignoreCase := range []bool{false, true} {
		captured, _, _ := s.filters(ignoreCase) // New has compiled them once
		filters = append(filters, captured)
	}
	return filters
}

// IsUnrelatedTo reports whether every host has answered, and none has anything in common with
// the checkpoint's history. A replica that is merely behind is not unrelated.
func (s *Source) IsUnrelatedTo(ctx context.Context, checkpoint offsets.Checkpoint) bool {
	var stored state.Progress
	stored.Apply(checkpoint)
	for _, host := range s.address.Hosts {
		server, conn, err := s.openSession(ctx, host)
		if err != nil {
			return false
		}
		end, err := server.End(conn)
		conn.Quit()
		sharesGTIDs := slices.ContainsFunc(end.GTIDs.Sources(), func(source string) bool { return stored.GTIDs.SourceString(source) != "" })
		if err != nil || server.ID == stored.Head.Server || sharesGTIDs {
			return false
		}
	}
	return len(s.address.Hosts) > 0
}
