package tracker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/human"
	"github.com/replicant-cdc/replicant/internal/base/retry"
	"github.com/replicant-cdc/replicant/offsets"
	"github.com/replicant-cdc/replicant/status"
)

// NoBacklog is the BacklogFunc for Read where the source cannot be asked.
func NoBacklog(context.Context, events.Position) (events.Backlog, error) {
	return events.Backlog{}, errors.ErrUnsupported
}

// Read describes a stream from outside its process, changing nothing. The reader must be new.
// If backlog has no server to ask, the report tells what the process last learned.
func Read(ctx context.Context, name string, sink events.Traits, reader events.CheckpointReader, backlog BacklogFunc) (*status.Report, error) {
	store := storeOf(sink)
	r, err := lastReport(ctx, store)
	if err != nil {
		return nil, err
	}
	checkpoint, err := store.Peek(ctx)
	if err != nil {
		return nil, err
	}
	if err := reader.Validate(checkpoint); err != nil {
		return nil, err
	}
	if err := askSink(ctx, r, sink); err != nil {
		return nil, err
	}
	reader.Apply(checkpoint)
	progress := reader.Progress()
	if sink.ReadReconciling != nil {
		tables, err := sink.ReadReconciling(ctx)
		if err != nil {
			return nil, err
		}
		progress = withReconciling(progress, tables)
	}
	r.Name, r.Time = name, time.Now().UTC()
	refresh(r, progress)
	if sink.ReadRetired != nil {
		if retired, err := sink.ReadRetired(ctx); err != nil || retired {
			describeAsRetired(r)
			return r, err
		}
	}
	if len(checkpoint) == 0 && r.Phase == status.Stopped {
		describeAsNew(r)
		return r, nil
	}
	if s, taken := takeSurvey(ctx, backlog, progress.Position); taken {
		setSourceLog(r, s)
	} else if r.SourceLog != nil {
		known := survey{log: *r.SourceLog}
		if r.Phase != status.Stopped {
			known.behind = r.LagBytes
		}
		setSourceLog(r, known)
	}
	if !r.Phase.IsWorking() {
		r.LagSeconds = lagAtRest(r)
	}
	return r, nil
}

// askSink fills in what the sink can tell without a running stream.
func askSink(ctx context.Context, r *status.Report, sink events.Traits) (err error) {
	if sink.DeadLetters != nil {
		r.Totals.DeadLetters, err = sink.DeadLetters(ctx)
	}
	if err == nil && sink.ReadKeysAside != nil {
		r.KeysAside, err = sink.ReadKeysAside(ctx)
	}
	if err == nil && sink.ReadTriggersDisabled != nil {
		r.TriggersDisabled, err = sink.ReadTriggersDisabled(ctx)
	}
	if err == nil && sink.ReadUndoing != nil {
		r.UndoUnfinished, err = sink.ReadUndoing(ctx)
	}
	if err == nil && sink.ReadPinnedTopics != nil {
		r.PinnedTopics, err = sink.ReadPinnedTopics(ctx)
	}
	return err
}

// describeAsNew is for a stopped stream without a checkpoint. One that failed to start stays Stopped, to show its error.
func describeAsNew(r *status.Report) {
	r.Position, r.SourceLog = nil, nil
	r.LagSeconds, r.LagBytes = nil, nil
	if r.LastError == nil {
		r.Phase = status.New
		r.Detail = "it has no checkpoint here; if it should have, give the same --to, --name and --state as to run"
	}
}

// describeAsRetired leaves out all that tells of MySQL or of a failure, since neither matters to the stream any more.
func describeAsRetired(r *status.Report) {
	r.Phase, r.Detail = status.Retired, "cutover has ended it, and its tables belong to the application"
	if r.UndoUnfinished {
		r.Detail = "cutover has ended it, and is half undone"
	}
	r.Process, r.SourceLog, r.LagSeconds, r.LagBytes = nil, nil, nil, nil
	r.LastError, r.Retrying = nil, nil
	r.Rates, r.Bottleneck = status.Rates{}, status.NoStage
}

// refresh brings a stored report up to the checkpoint, which is newer and lists every table.
func refresh(r *status.Report, progress events.Progress) {
	rows, estimates := map[events.TableName]*status.Rows{}, map[events.TableName]int64{}
	unlisted := r.Copy.RowsLeft // of the tables that a stored report has no room for
	for _, t := range r.Tables {
		unlisted -= rowsLeft(t)
		name := events.TableName{Database: t.Database, Name: t.Name}
		rows[name], estimates[name] = &t.Rows, t.CopyEstimate
	}
	var through time.Time
	if r.Position != nil {
		through = r.Position.Time
	}
	setPosition(r, progress.Position, through)
	r.Remembered = progress.Remembered
	setTables(r, progress.Tables, rows, func(name events.TableName) int64 { return estimates[name] })
	unfinished := r.Copy.TablesDone+r.Copy.TablesIncomplete < r.Copy.Tables
	if unfinished {
		r.Copy.RowsLeft += max(0, unlisted)
	}
	switch {
	case r.Phase == status.Streaming && unfinished:
		r.Phase = status.Copying
	case r.Phase == status.Copying && !unfinished:
		r.Phase = status.Streaming
	}
}

// lastReport returns the stored report, with its phase corrected if its process has stopped writing reports.
func lastReport(ctx context.Context, store offsets.Store) (*status.Report, error) {
	last, isLive, err := awaitReport(ctx, store)
	switch {
	case errors.Is(err, errDamaged):
		return &status.Report{Phase: status.Stopped, Detail: err.Error(), Bottleneck: status.NoStage}, nil
	case err != nil:
		return nil, err
	case last == nil:
		return &status.Report{Phase: status.Stopped, Bottleneck: status.NoStage}, nil
	case isLive:
		return last.Report, nil
	}
	r := last.Report
	r.Phase, r.Detail = explainSilence(last)
	r.Rates = status.Rates{}
	r.Bottleneck, r.LagBytes = status.NoStage, nil
	if r.Phase == status.Stopped {
		r.Retrying = nil
	}
	return r, nil
}

// explainSilence says why no report has followed the last one.
func explainSilence(last *stored) (status.Phase, string) {
	r, ago := last.Report, human.Duration(time.Since(last.Report.Time))
	switch {
	case r.Process == nil:
		return status.Stopped, fmt.Sprintf("its position was changed by hand %s ago", ago)
	case r.Phase == status.Stopped && r.LastError != nil && r.LastError.Fatal && r.LastError.Time.After(r.Process.Started):
		return status.Stopped, fmt.Sprintf("an error ended it %s ago", ago)
	case r.Phase == status.Stopped:
		return status.Stopped, fmt.Sprintf("it ended in good order %s ago", ago)
	case last.Owner.IsGone():
		return status.Stopped, fmt.Sprintf("its process was killed or crashed, and last reported %s ago", ago)
	case last.Owner.IsLocal():
		return status.Stalled, fmt.Sprintf("its process has not reported for %s: it is frozen, or cannot reach the sink", ago)
	}
	return status.Stopped, fmt.Sprintf("its process has not reported for %s: it is dead or frozen, or cannot reach the sink", ago)
}

// awaitReport returns the stored report or nil, and whether its process goes on writing reports.
//
// If the report looks old it waits for the next, because that process's clock may differ from ours.
// It does the same for the first report of a process, which says no more than "starting".
func awaitReport(ctx context.Context, store offsets.Store) (last *stored, isLive bool, err error) {
	const pollEvery, patience = 250 * time.Millisecond, sampleEvery * 3 / 2
	first, err := load(ctx, store)
	if first == nil {
		return nil, false, err
	}
	if first.hasEnded() || first.isFresh() && first.Report.Phase != status.Starting {
		return first, first.isFresh(), nil
	}
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		if err := retry.Sleep(ctx, pollEvery); err != nil {
			return nil, false, err
		}
		next, err := load(ctx, store)
		if next == nil {
			return nil, false, err
		}
		if !next.Report.Time.Equal(first.Report.Time) {
			return next, !next.hasEnded(), nil
		}
	}
	return first, false, nil
}
