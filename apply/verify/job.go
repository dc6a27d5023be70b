package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"

	"github.com/replicant-cdc/replicant/apply/internal/compare"
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/watch"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/human"
	"github.com/replicant-cdc/replicant/internal/base/retry"
	"github.com/replicant-cdc/replicant/internal/conn/mysqlconn"
)

var errRedefined = errors.New("the table was altered or reloaded while it was compared")

// job is the comparison of one table under one definition.
type job struct {
	options  *Options
	stream   *watch.Stream
	journal  *journalFile
	lag      *lagWatcher
	pace     *compare.Pace
	progress *progressLog

	name       events.TableName
	delivery   watch.Delivery
	allowances compare.Allowances
	// hasStream means that a stream from MySQL fills the target.
	hasStream bool

	table *compare.Table
	// entry has the report so far.
	entry entry
	// isMissing means that the target, which no stream fills, lacks the table.
	isMissing bool
	estimate  int64
	read      atomic.Int64
}

// run compares the rows, or else gives the report a problem.
func (j *job) run(ctx context.Context) error {
	var shape *catalog.Table
	if err := retry.Briefly(ctx, func() (err error) {
		shape, err = catalog.Read(ctx, j.stream.Store.DB, j.delivery.Target)
		if err == nil {
			err = j.readEstimate(ctx)
		}
		return postgres.Explain(err)
	}); err != nil {
		return err
	}
	switch isDelivered := j.delivery.Shape.Table != nil; {
	case shape == nil && isDelivered:
		return j.noteMissingTable(ctx)
	case shape == nil, !isDelivered && j.delivery.Merge != nil: // any rows that such a shard has left are strays
		return nil
	case isDelivered:
		if err := j.compareRows(ctx, shape); err != nil || j.entry.Report.Problem != "" {
			return err
		}
	}
	finder := unwantedFinder{
		stream: j.stream, delivery: j.delivery, shape: shape,
		followsDrops: j.hasStream && j.options.Target.SchemaChanges != "keep" && j.options.Target.SchemaChanges != "ignore",
	}
	return retry.Briefly(ctx, func() (err error) {
		j.entry.Report.Unwanted, err = finder.find(ctx)
		return postgres.Explain(err)
	})
}

func (j *job) compareRows(ctx context.Context, shape *catalog.Table) error {
	if err := j.stream.Mapper.CheckZone(j.delivery.Shape.Table, shape); err != nil {
		j.entry.Report.Problem = err.Error()
		return nil
	}
	table, lacking := compare.NewTable(j.delivery, shape, j.stream.Mapper, j.allowances)
	if len(lacking) > 0 {
		j.entry.Report.Problem = fmt.Sprintf("the target lacks the columns %q: add them, or if they are mapped pass the stream's --config", lacking)
		return nil
	}
	j.table = table
	j.entry.Shape = digestOf(j.delivery) + digest(shape.Columns)
	if saved := j.journal.get(j.name); saved.Shape == j.entry.Shape && table.Fits(saved.Cursor) {
		j.entry = saved
	}
	j.advance(j.entry.Report.Rows)
	return compare.Run(ctx, compare.Config{
		Table: table, Source: j.stream.Source, Target: j.stream.Store.DB, Pace: j.pace, Estimate: j.estimate,
		CatchUp: j.catchUp, OnRows: j.advance, Record: j.record,
	}, j.entry.Cursor)
}

// digestOf covers all that decides which rows the target should have. For a table without rules, that is its definition.
func digestOf(d watch.Delivery) string {
	text := digest(d.Shape.Source)
	if d.Shape.Table != d.Shape.Source || d.Where != "" || d.Label != "" {
		text += digest(d.Shape.Table) + digest([]string{d.Where, d.Label})
	}
	return text
}

func (j *job) isOutdated(view *watch.View) bool {
	if !view.Captures(j.name) || view.Copying(j.name) {
		return true
	}
	now, err := view.Delivery(j.name)
	return err != nil || digestOf(now) != digestOf(j.delivery)
}

// catchUp waits for a running stream to reach the end of the binlog. Without a stream, it can only let some time go by.
func (j *job) catchUp(ctx context.Context) (*watch.View, error) {
	view, err := j.lag.catchUp(ctx, func(v *watch.View) bool { return len(v.Requests) == 0 })
	switch {
	case err != nil:
		return nil, err
	case j.isOutdated(view):
		return nil, errRedefined
	case view.Absent:
		return view, retry.Sleep(ctx, j.options.Persist/compare.Rounds)
	}
	return view, nil
}

func (j *job) noteMissingTable(ctx context.Context) error {
	problem := "the target has no table " + human.Name(j.delivery.Target.Name)
	if j.hasStream {
		j.entry.Report.Problem = problem + ": restore it, then reload it"
		return nil
	}
	j.isMissing = true
	// A receiver creates a table only at its first row, so an empty one is rightly missing.
	return retry.Briefly(ctx, func() error {
		rows, err := j.stream.Source.Query(ctx, "SELECT 1 FROM "+mysqlconn.QuoteTable(j.name)+
			" WHERE "+cmp.Or(j.delivery.Where, "TRUE")+" LIMIT 1")
		if len(rows) > 0 {
			j.entry.Report.Problem = problem + ": if it is mapped or left out, pass the same settings as to the process that fills the target"
		}
		return err
	})
}

func (j *job) readEstimate(ctx context.Context) error {
	rows, err := j.stream.Source.Query(ctx, "SELECT table_rows FROM information_schema.tables WHERE table_schema = "+
		mysqlconn.Literal(j.name.Database)+" AND table_name = "+mysqlconn.Literal(j.name.Name))
	if len(rows) > 0 {
		j.estimate, _ = strconv.ParseInt(rows[0][0], 10, 64) // it only scales the progress
	}
	return err
}

// advance shows that more rows have been compared.
func (j *job) advance(rows int64) {
	j.progress.report(Progress{Table: j.name, Rows: j.read.Add(rows), Estimate: j.estimate})
}

// record adds a part of the table to its report, and saves that. It reports whether the comparison is to go on.
func (j *job) record(part compare.Outcome) bool {
	report := &j.entry.Report
	report.add(part)
	j.entry.Cursor = part.Next
	if len(report.Differences) >= compare.MaxDifferences {
		report.CutShort = true
		j.entry.Cursor = compare.Cursor{Done: true}
	}
	if j.entry.Cursor.Done && !j.options.Repair {
		report.listAtMost(j.options.MaxListed)
	}
	if j.entry.Cursor.Done || !j.table.HashesKey() {
		j.journal.put(j.name, j.entry)
	}
	return !j.entry.Cursor.Done
}

// giveUp returns the report so far, with the reason why it is incomplete.
func (j *job) giveUp(problem string) TableReport {
	j.entry.Report.Problem = problem
	return j.entry.Report
}

// finish gives the verdict, and asks for the repair.
func (j *job) finish(ctx context.Context) (TableReport, error) {
	report := &j.entry.Report
	report.Result = Equal
	if report.differing() > 0 || report.Problem != "" || len(report.Unwanted) > 0 {
		report.Result = Different
	}
	if j.options.Repair && report.differing() > 0 && report.Repair == "" {
		if err := repair(ctx, j.stream.Store.Checkpoints(), j.name, j.table, report); err != nil {
			return *report, fmt.Errorf("ask for the repair of %q: %w", j.name, postgres.Explain(err))
		}
	}
	report.listAtMost(j.options.MaxListed)
	if report.Problem == "" {
		j.journal.put(j.name, j.entry)
	}
	return *report, nil
}
