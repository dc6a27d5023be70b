package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"golang.org/x/sync/errgroup"

	"github.com/replicant-cdc/replicant/apply/internal/compare"
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqlstate"
	"github.com/replicant-cdc/replicant/apply/internal/watch"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/internal/base/retry"
	"github.com/replicant-cdc/replicant/internal/conn/mysqlconn"
)

// attempts is how often a table is started over because DDL or a reload got in the way.
const attempts = 3

// verifier chooses the tables of a run, gives each a job, and sums up their reports.
type verifier struct {
	options  *Options
	stream   *watch.Stream
	journal  *journalFile
	lag      *lagWatcher
	pace     *compare.Pace
	progress *progressLog
	// missingTables counts the tables that the target lacks.
	missingTables atomic.Int64
}

func newVerifier(o *Options, stream *watch.Stream, journal *journalFile) *verifier {
	return &verifier{
		options: o, stream: stream, journal: journal,
		lag:      &lagWatcher{stream: stream, wait: o.Wait},
		pace:     compare.NewPace(o.Parallel, o.RowsPerSecond),
		progress: &progressLog{log: o.Logger, onProgress: o.OnProgress, loggedAt: time.Now()},
	}
}

func (v *verifier) run(ctx context.Context) (*Report, error) {
	view, err := v.lag.catchUp(ctx, (*watch.View).CopiesDone)
	switch {
	case err != nil:
		return nil, err
	case v.options.Repair && view.Retired:
		return nil, errors.New("the stream was retired by cutover and can repair nothing: leave out --repair")
	case v.options.Repair && view.Absent:
		return nil, fault.Usage(fmt.Errorf("no stream %q from MySQL fills the target, so none can repair it: "+
			"leave out --repair, and use 'replicant reload' on the stream that publishes the tables", v.stream.Store.Stream))
	}
	names, awaited, err := v.chooseTables(ctx, view)
	if err != nil {
		return nil, err
	}
	if err := view.CheckSettings(names); err != nil {
		return nil, err
	}
	tables, err := v.verifyTables(ctx, names, view)
	if err != nil {
		return nil, err
	}
	if view.Absent && v.missingTables.Load() == int64(len(names)) {
		return nil, fault.Usage(fmt.Errorf("the target has no stream %q, and none of the source's tables: "+
			"give the same --to, --name and --config as to the process that fills it, or run that first", v.stream.Store.Stream))
	}
	strays, err := v.findStrays(ctx, view)
	if err != nil {
		return nil, err
	}
	tables = append(tables, strays...)
	for _, name := range awaited {
		tables = append(tables, incomplete(view, name, "the stream has not taken it in yet: start the stream, or see why it stopped with 'replicant status'"))
	}
	report := &Report{Version: reportVersion, Result: Equal, Stream: v.lag.status, Tables: tables}
	for _, t := range tables {
		if t.Result != Equal && report.Result != Different {
			report.Result = t.Result
		}
	}
	return report, nil
}

// chooseTables returns the tables to compare, and those that belong to the stream but have not reached it yet.
func (v *verifier) chooseTables(ctx context.Context, view *watch.View) (names, awaited []events.TableName, err error) {
	if len(v.options.Tables) > 0 {
		names, err = view.Find(v.options.Tables)
		return names, nil, err
	}
	awaited, err = v.stream.Awaited(ctx, view)
	return view.Captured(), awaited, err
}

func (v *verifier) verifyTables(ctx context.Context, names []events.TableName, view *watch.View) ([]TableReport, error) {
	tables := make([]TableReport, len(names))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(v.options.Parallel)
	for i, name := range names {
		group.Go(func() (err error) {
			tables[i], err = v.verifyTable(ctx, name, view)
			return err
		})
	}
	return tables, group.Wait()
}

// verifyTable compares a table, and starts over if its definition changes meanwhile.
func (v *verifier) verifyTable(ctx context.Context, name events.TableName, view *watch.View) (TableReport, error) {
	for attempt := 1; view.Captures(name); attempt++ {
		switch {
		case view.Copying(name):
			return incomplete(view, name, "it is being copied: verify again when the stream has finished"), nil
		case attempt > attempts:
			return incomplete(view, name, errRedefined.Error()+": verify again"), nil
		}
		delivery, err := view.Delivery(name)
		if err != nil {
			return TableReport{}, err
		}
		j := v.newJob(delivery, view)
		err = j.run(ctx)
		v.progress.report(Progress{Table: name, Done: true})
		if j.isMissing {
			v.missingTables.Add(1)
		}
		if ctx.Err() != nil {
			return TableReport{}, ctx.Err()
		}
		if err == nil && j.entry.Report.Problem == "" && len(j.entry.Report.Unwanted) == 0 {
			return j.finish(ctx)
		}
		// DDL that the stream had not yet reached looks like a missing table or column.
		later, lookErr := v.lag.catchUp(ctx, func(w *watch.View) bool { return !w.Captures(name) || !w.Copying(name) })
		switch {
		case lookErr == nil && (j.isOutdated(later) || errors.Is(err, errRedefined)):
			view = later
			v.journal.forget(name)
		case err == nil:
			return j.finish(ctx)
		case delivery.Merge != nil && postgres.Code(err) == sqlstate.UndefinedColumn: // another shard has changed the table
			v.journal.forget(name)
		case !mysqlconn.IsMissing(err) && mysqlconn.Code(err) != mysql.ER_BAD_FIELD_ERROR:
			return TableReport{}, fmt.Errorf("verify %q: %w", name, err)
		case view.Absent:
			return j.giveUp("it was altered or dropped meanwhile: verify again"), nil
		default:
			return j.giveUp("MySQL's table is not as the stream last saw it: run the stream, and verify again"), nil
		}
	}
	return TableReport{Table: name.String(), Result: Incomplete, Problem: "it was dropped or renamed meanwhile: verify again"}, nil
}

// findStrays reports on the merged tables that have rows of no shard. If tables are named, it looks only at the merged ones among them.
func (v *verifier) findStrays(ctx context.Context, view *watch.View) (reports []TableReport, _ error) {
	for _, merge := range v.stream.Mapper.Rules.MergedTables(view.Captured()) {
		if len(v.options.Tables) > 0 && !slices.ContainsFunc(v.options.Tables, merge.IsNamed) {
			continue
		}
		finder := strayFinder{options: v.options, stream: v.stream, lag: v.lag, merge: merge}
		if err := retry.Briefly(ctx, func() error {
			report, err := finder.find(ctx)
			if report != nil {
				reports = append(reports, *report)
			}
			return postgres.Explain(err)
		}); err != nil {
			return nil, fmt.Errorf("verify %s: %w", merge.Into, err)
		}
	}
	return reports, nil
}

func (v *verifier) newJob(delivery watch.Delivery, view *watch.View) *job {
	name := delivery.Shape.Source.TableName
	report := incomplete(view, name, "")
	report.Shard = delivery.Label
	return &job{
		options: v.options, stream: v.stream, journal: v.journal, lag: v.lag, pace: v.pace, progress: v.progress,
		name: name, delivery: delivery, hasStream: !view.Absent,
		allowances: compare.Allowances{
			Filter: view.Condition(v.options.Source.Copy.Where, name), KeptBy: v.keptBy(view, name), MaxMessageSize: int(v.options.Target.MaxMessageSize),
		},
		entry: entry{Report: report},
	}
}

func incomplete(view *watch.View, name events.TableName, problem string) TableReport {
	return TableReport{Table: name.String(), Target: view.TargetOf(name).String(), Result: Incomplete, Problem: problem}
}

// keptBy names the setting, if any, that lets a table have rows which MySQL lacks.
func (v *verifier) keptBy(view *watch.View, name events.TableName) string {
	switch t := view.Records[name]; {
	case v.options.Target.IgnoreDeletes:
		return "ignore_deletes"
	case t != nil && t.ForeignRows && v.options.Target.ExistingRows == "keep":
		return "existing_rows"
	}
	return ""
}
