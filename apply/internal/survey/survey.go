// Package survey reads MySQL's rows before a migration, and finds those that the target would refuse or change.
// It judges them with the stream's own decoders and codecs, and writes to neither server.
package survey

import (
	"context"
	"time"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/replicant"
)

// Source reads tables in ranges, as a *replicant.Scanner does.
type Source interface {
	NextRange(ctx context.Context, table *events.Table, previous replicant.KeyRange, rows int64) (replicant.KeyRange, error)
	Read(ctx context.Context, q replicant.ScanQuery, visit func(*replicant.ScanRow)) error
}

// Observer is shown the shaped rows of one table.
type Observer interface {
	Observe(row []events.Value)
	// ObserveInvalidText tells that the column at a position had bytes that are no text.
	ObserveInvalidText(column int)
	Close()
}

// Survey is the means of a scan.
type Survey struct {
	Source Source
	Target Querier
	Pace   Pace
	// Observer, if set, is called for each table.
	Observer func(shaped *events.Table) Observer
	// OnProgress is told after each range.
	OnProgress func(replicant.CopyProgress)
}

// Result is what the scan of one table has found.
type Result struct {
	// Rows of about that many Bytes were read. That took Reading, without the pauses and the search for orphans.
	Rows, Bytes int64
	Reading     time.Duration
	// Problem says why not all rows were read.
	Problem  string
	Findings []*Finding
	// Unchecked says what was not looked for.
	Unchecked []string
}

// Scan reads those of a layout's tables that are copied, and that chosen accepts. It puts the result of each into results.
func (s *Survey) Scan(ctx context.Context, l *Layout, chosen func(*Table) bool, results map[events.TableName]*Result) error {
	for _, first := range l.Tables {
		// The shards of a merged table are read together, since their keys may clash.
		shards := l.byTarget[first.Target]
		if first != shards[0] {
			continue
		}
		seen := digests{}
		for _, t := range shards {
			if !t.Source.Copied || !chosen(t) {
				continue
			}
			result, err := s.newScan(l, t, seen).run(ctx, &l.Mapper.Dialect)
			if err != nil {
				return err
			}
			results[t.Source.Name] = result
		}
	}
	return nil
}

// Review gives the findings of a table the effects that they have in another layout, in which it is t.
// It judges the first value of each again. replacesText means that source.invalid_text is "replace".
func (s *Survey) Review(ctx context.Context, l *Layout, t *Table, findings []*Finding, replacesText bool) error {
	for _, f := range findings {
		if f.Kind == InvalidText && replacesText {
			f.Effect = Changed
		}
		if f.evidence == nil || f.Kind == Respelt && t.holdsSpelling(l, f.Columns[0]) { // that takes two values
			continue
		}
		row := make([]events.Value, len(t.columns))
		for i, c := range t.Shape.Table.Columns {
			v, isAtFault := f.evidence[c.Name]
			if !isAtFault {
				v = events.Absent()
			}
			row[i] = v
		}
		again := newFindings(t)
		j := newJudge(l, t, s.Target, again)
		j.row(ctx, row)
		if err := j.settle(ctx); err != nil {
			return err
		}
		f.Effect = Kept
		for _, now := range again.list {
			if now.Columns[0] == f.Columns[0] && f.Effect != StopsStream {
				f.Effect, f.Type, f.NotNull = now.Effect, now.Type, now.NotNull
			}
		}
	}
	return nil
}

// holdsSpelling reports whether a column of the key is a uuid in the target, and so must be spelt in one way.
func (t *Table) holdsSpelling(l *Layout, column string) bool {
	at := t.positionsNamed([]string{column})
	return at != nil && l.Mapper.Codec(t.Shape.Table, at[0], *t.columns[at[0]]).ForgetsSpelling()
}
