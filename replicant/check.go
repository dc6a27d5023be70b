package replicant

import (
	"context"
	"errors"
	"log/slog"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/core/finding"
	"github.com/replicant-cdc/replicant/internal/core/state"
	"github.com/replicant-cdc/replicant/offsets"
	"github.com/replicant-cdc/replicant/replicant/internal/check"
)

// Check examines every host's settings and privileges, and the captured tables. It changes nothing.
func (s *Source) Check(ctx context.Context, request events.SourceCheck) events.SourceReport {
	checker := check.Checker{
		Address: s.address,
		Tables:  s.listTables,
		Settings: check.Settings{
			Include:    s.options.Include,
			OnUnlogged: s.options.OnUnlogged,
			CopyOnly:   s.options.Snapshot == snapshotOnly,
		},
	}
	report := checker.Run(ctx, request)
	report.Findings = append(report.Findings, s.checkSignalTable(ctx)...)
	report.Findings = append(report.Findings, s.checkParents(ctx, request, report.Tables)...)
	report.StartsInPast = s.options.Start != ""
	if s.glob != "" {
		report.LoggedTables = check.Files(s.glob).Tables
	}
	return report
}

var errFirstBatch = errors.New("the source can continue the stream")

// CheckPosition runs a second source up to its first batch, which comes once it has accepted the checkpoint or Options.Start.
func (s *Source) CheckPosition(ctx context.Context, from offsets.Checkpoint) []events.Finding {
	if startsNow := len(from) == 0 && len(s.address.Hosts) > 0 && s.options.Start == ""; startsNow {
		return nil
	}
	options := s.options
	options.Logger = slog.New(slog.DiscardHandler)
	options.OnCopy = nil
	options.Takeover = nil
	if options.OnUnlogged == "auto" {
		options.OnUnlogged = "warn" // so that it needs no row memory
	}
	options.ServerID = 0 // the server would disconnect a running stream that has the same id
	probe, err := New(options)
	if err == nil {
		err = probe.Run(ctx, from, events.Traits{}, func(b *events.Batch) error {
			if state.NotesRefusal(b.Checkpoint) { // the refusal itself follows
				return nil
			}
			return errFirstBatch
		})
	}
	if err == nil || errors.Is(err, errFirstBatch) {
		return nil
	}
	return []events.Finding{finding.Of("source.position", err)}
}
