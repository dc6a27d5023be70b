package survey

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/internal/base/retry"
	"github.com/replicant-cdc/replicant/internal/conn/mysqlconn"
	"github.com/replicant-cdc/replicant/internal/shape/columns"
	"github.com/replicant-cdc/replicant/replicant"
)

// scan is the survey of one table.
type scan struct {
	survey   *Survey
	table    *Table
	found    *findings
	judge    *judge
	observer Observer
	unique   []*uniqueness
	seen     digests
	trials   []*trial
	entries  []entryLimit
	clashes  []nulClash
	// references loses those that MySQL fails to check.
	references []reference
	buffer     columns.Buffer

	result Result
	// rowSize is about how many bytes a row takes, by the server's estimate or by the last range.
	rowSize int64
}

func (s *Survey) newScan(l *Layout, t *Table, seen digests) *scan {
	found := newFindings(t)
	unique, uncheckedIndexes := l.uniquenessesOf(t)
	references, uncheckedKeys := l.referencesOf(t)
	return &scan{
		survey: s, table: t, found: found, judge: newJudge(l, t, s.Target, found), unique: unique, seen: seen, references: references,
		entries: l.entryLimitsOf(t), clashes: l.nulClashesOf(t),
		result: Result{Unchecked: append(uncheckedIndexes, uncheckedKeys...)}, rowSize: t.Source.Bytes / max(t.Source.Rows, 1),
	}
}

// run fails only if a server is out of reach. Trouble with the table itself is the result's Problem.
func (s *scan) run(ctx context.Context, dialect *postgres.Dialect) (*Result, error) {
	name := s.table.Source.Name
	if err := s.prepareTrials(ctx, dialect); err != nil {
		return nil, err
	}
	if s.survey.Observer != nil {
		s.observer = s.survey.Observer(s.table.Shape.Table)
		defer s.observer.Close()
	}
	err := s.readRanges(ctx)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case isOutOfReach(err):
		return nil, fmt.Errorf("scan %q: %w", name, err)
	case err != nil:
		s.result.Problem = s.explain(err)
	}
	if err := s.settle(ctx); err != nil {
		return nil, fmt.Errorf("scan %q: %w", name, err)
	}
	s.survey.OnProgress(replicant.CopyProgress{Table: name, Rows: s.result.Rows, Done: true})
	s.noteUnchecked()
	s.result.Findings = s.found.list
	return &s.result, nil
}

func isOutOfReach(err error) bool { return fault.IsTransient(err) && !mysqlconn.IsBlocked(err) }

func (s *scan) explain(err error) string {
	switch {
	case errors.Is(err, replicant.ErrQueryTooLong) && !s.table.Source.HasRanges:
		return "it cannot be read in key ranges, and " + err.Error() + ": give it a key, or raise that setting"
	case errors.Is(err, replicant.ErrQueryTooLong):
		return err.Error() + ": raise that setting"
	case mysqlconn.IsBlocked(err):
		return "a lock or a schema change kept it from being read: run plan again"
	case mysqlconn.IsMissing(err):
		return "it was dropped or renamed meanwhile: run plan again"
	case s.table.Source.Where != "" && mysqlconn.Code(err) != 0: // the server may quote the query, which has keys
		return fmt.Sprintf("MySQL refused the query with error %d: check its condition in source.copy.where", mysqlconn.Code(err))
	}
	return err.Error() + ": if it was altered meanwhile, run plan again"
}

func (s *scan) readRanges(ctx context.Context) error {
	source, pace := &s.table.Source, s.survey.Pace
	var keys replicant.KeyRange
	var passed int64
	for {
		began, size := time.Now(), pace.rowsPerRange(s.rowSize)
		var err error
		keys, err = s.survey.Source.NextRange(ctx, source.Definition, keys, size)
		if err != nil {
			return err
		}
		read, err := s.readRange(ctx, keys)
		if err != nil {
			return err
		}
		if err := s.findOrphans(ctx, keys); err != nil {
			return err
		}
		if !keys.IsLast() { // MySQL has also read the rows that a filter leaves out
			read = max(read, size)
		}
		passed += read
		s.survey.OnProgress(replicant.CopyProgress{Table: source.Name, Rows: passed, Estimate: source.Rows})
		if err := retry.Sleep(ctx, pace.rest(read, time.Since(began))); err != nil || keys.IsLast() {
			return err
		}
	}
}

func (s *scan) readRange(ctx context.Context, keys replicant.KeyRange) (rows int64, _ error) {
	var size int64
	began := time.Now()
	query := replicant.ScanQuery{Table: s.table.Source.Definition, Range: keys, Where: s.table.conditions()}
	err := s.survey.Source.Read(ctx, query, func(row *replicant.ScanRow) {
		rows++
		size += sizeOf(row.Values)
		s.visit(ctx, row)
	})
	s.result.Rows += rows
	s.result.Bytes += size
	s.result.Reading += time.Since(began)
	if rows > 0 {
		s.rowSize = size / rows
	}
	if err != nil {
		return rows, err
	}
	return rows, s.settle(ctx)
}

// settle asks the target about the rows that wait for that.
func (s *scan) settle(ctx context.Context) error {
	for _, t := range s.trials {
		if err := t.settle(ctx); err != nil {
			return err
		}
	}
	return s.judge.settle(ctx)
}

// sizeOf returns about how many bytes a row takes.
func sizeOf(row []events.Value) (size int64) {
	const number = 4
	for _, v := range row {
		size += int64(max(len(v.Bytes()), number))
	}
	return size
}

func (s *scan) visit(ctx context.Context, read *replicant.ScanRow) {
	row := s.table.Shape.Row(&s.buffer, read.Values)
	if s.observer != nil {
		s.observer.Observe(row)
	}
	s.countInvalidText(read, row)
	s.judge.row(ctx, row)
	if read.KeyErr != nil { // it is counted for that, and may well read like another
		return
	}
	for _, u := range s.unique {
		u.check(s.judge, row, s.seen)
	}
	for _, c := range s.clashes {
		c.check(s.judge, row, s.seen)
	}
	for _, e := range s.entries {
		e.check(s.judge, row)
	}
	if len(s.trials) == 0 {
		return
	}
	began := time.Now()
	for _, t := range s.trials {
		t.add(ctx, row)
	}
	s.result.Reading -= time.Since(began) // a copy does not wait for these answers
}

// countInvalidText counts what the source refuses. It decodes hidden columns too, so those count.
func (s *scan) countInvalidText(read *replicant.ScanRow, row []events.Value) {
	source := s.table.Source.Definition
	if read.KeyErr != nil {
		if found, isNew := s.found.count(findingID{kind: UnclearKey, effect: StopsStream, column: -1}, row); isNew {
			for _, i := range source.Key {
				found.Columns = append(found.Columns, source.Columns[i].Name)
			}
		}
	}
	for _, i := range read.Replaced {
		if found, isNew := s.found.count(findingID{kind: InvalidText, effect: StopsStream, column: i}, row); isNew {
			found.Columns = []string{source.Columns[i].Name}
		}
		if at := s.table.Shape.Position(i); at >= 0 && s.observer != nil {
			s.observer.ObserveInvalidText(at)
		}
	}
}

func (s *scan) findOrphans(ctx context.Context, keys replicant.KeyRange) error {
	var checkable []reference
	for _, r := range s.references {
		err := s.survey.Source.Read(ctx, r.query(keys), func(row *replicant.ScanRow) {
			r.count(s.found, s.table.Shape.Row(&s.buffer, row.Values), row.Extras)
		})
		switch {
		case err == nil:
			checkable = append(checkable, r)
		case ctx.Err() != nil, isOutOfReach(err):
			return err
		case mysqlconn.Code(err) != 0: // its words may quote the query
			s.result.Unchecked = append(s.result.Unchecked, r.unchecked(fmt.Sprintf("MySQL refused the query with error %d", mysqlconn.Code(err))))
		default:
			s.result.Unchecked = append(s.result.Unchecked, r.unchecked(err.Error()))
		}
	}
	s.references = checkable
	return nil
}

func (s *scan) noteUnchecked() {
	for _, u := range s.unique {
		if u.isCutShort {
			s.result.Unchecked = append(s.result.Unchecked, u.cutShort())
		}
	}
	for _, t := range s.trials {
		if omission := t.omission(); omission != "" {
			s.result.Unchecked = append(s.result.Unchecked, omission)
		}
	}
	for _, name := range s.judge.unasked() {
		s.result.Unchecked = append(s.result.Unchecked, fmt.Sprintf("the values of column %q: the target cannot cast text to its type yet", name))
	}
}
