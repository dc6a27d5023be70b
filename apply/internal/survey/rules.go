package survey

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/internal/base/retry"
)

// trial has the target work out one of its own rules for the rows, since only it knows what its expressions mean.
type trial struct {
	catalog.Rule
	scan      *scan
	positions []int

	waiting []triedRow
	size    int64
	// errors counts the rows for which the target could not work the rule out.
	errors int
	// unchecked, once it is set, ends the trial and says why.
	unchecked string
	err       error
}

// triedRow is a shaped row, and the texts that the target would get for the rule's columns. Nil is NULL.
type triedRow struct {
	row   []events.Value
	texts [][]byte
}

// prepareTrials reads the rules of a table that the target has.
func (s *scan) prepareTrials(ctx context.Context, dialect *postgres.Dialect) error {
	existing := s.table.Existing
	if existing == nil || dialect.Name != postgres.PostgreSQL.Name {
		return nil
	}
	rules, err := existing.Rules(ctx, s.survey.ask)
	if err != nil {
		return fmt.Errorf("read the constraints of %s in the target: %w", existing.Name, err)
	}
	for _, rule := range rules {
		t := &trial{Rule: rule, scan: s, positions: s.table.positionsOf(rule.Columns)}
		switch {
		case !slices.ContainsFunc(rule.Columns, func(name string) bool { return s.table.positionsOf([]string{name}) != nil }):
			continue // it is not about MySQL's values
		case t.positions == nil:
			t.unchecked = "it reads a column that the stream does not write"
		case !rule.Pure:
			t.unchecked = "it calls a function that is not immutable"
		}
		s.trials = append(s.trials, t)
	}
	return nil
}

// ask runs a query in the target, through short troubles.
func (s *Survey) ask(ctx context.Context, query postgres.Statement) (result postgres.Result, _ error) {
	err := retry.Briefly(ctx, func() (err error) {
		result, err = s.Target.Run(ctx, query)
		return postgres.Explain(err)
	})
	return result, err
}

// add takes the row that the judge has just converted. An error waits for settle.
func (t *trial) add(ctx context.Context, row []events.Value) {
	if t.unchecked != "" || t.err != nil {
		return
	}
	j, texts := t.scan.judge, make([][]byte, len(t.positions))
	for n, i := range t.positions {
		switch v := j.converted[i]; {
		case v.IsAbsent(): // the row is counted for that value
			return
		case !v.IsNull():
			texts[n] = j.columns[i].codec.AppendText([]byte{}, v)
		}
	}
	t.waiting, t.size = append(t.waiting, triedRow{row, texts}), t.size+sizeOf(row)
	if len(t.waiting)*len(t.positions) >= valuesPerQuestion || t.size >= bytesPerQuestion {
		t.err = t.settle(ctx)
	}
}

func (t *trial) settle(ctx context.Context) error {
	if t.err != nil || len(t.waiting) == 0 {
		return t.err
	}
	err := t.try(ctx, t.waiting)
	t.waiting, t.size = nil, 0
	return err
}

// try halves the rows until it has set apart those on which the query fails.
func (t *trial) try(ctx context.Context, rows []triedRow) error {
	if t.unchecked != "" {
		return nil
	}
	result, err := t.scan.survey.ask(ctx, t.statement(rows))
	switch {
	case err == nil:
		for i, verdict := range result.Rows {
			if verdict[0] != nil && (!t.Unique || t.isRepeated(verdict[0])) {
				t.count(rows[i].row)
			}
		}
	case postgres.Classify(err).BlamesRow() && len(rows) == 1:
		t.countError(rows[0].row)
	case postgres.Classify(err).BlamesRow():
		for half := range slices.Chunk(rows, (len(rows)+1)/2) {
			if err := t.try(ctx, half); err != nil {
				return err
			}
		}
	case postgres.Code(err) != "" && !fault.IsTransient(err):
		t.unchecked = "the target cannot work it out apart from its table (SQLSTATE " + postgres.Code(err) + ")"
	default:
		return err
	}
	return nil
}

func (t *trial) isRepeated(key []byte) bool {
	isRepeated, hasRoom := t.scan.seen.add(xxhash.Sum64(append([]byte(t.Name), key...)))
	if !hasRoom {
		t.unchecked = beyondDigests
	}
	return isRepeated
}

func (t *trial) count(row []events.Value) {
	kind := Violation
	if t.Unique {
		kind = Duplicate
	}
	t.countAs(kind, row)
}

// countAs tells findings apart by their first column too, since a domain's rule has one name for all its columns.
func (t *trial) countAs(kind Kind, row []events.Value) {
	id := findingID{kind: kind, effect: StopsStream, column: t.positions[0], constraint: t.Name}
	if found, isNew := t.scan.found.count(id, row); isNew {
		found.Columns = t.scan.table.namesAt(t.positions)
	}
}

// countError leaves a row to the question about its column, if there is one, since then the cast may be what has failed.
func (t *trial) countError(row []events.Value) {
	if !slices.ContainsFunc(t.positions, func(i int) bool { return t.scan.judge.columns[i].question != nil }) {
		t.countAs(Violation, row)
	}
	t.errors++
	if t.errors >= mostRefusals {
		t.unchecked = fmt.Sprintf("the trial ended after %d rows had raised errors", t.errors)
	}
}

func (t *trial) statement(rows []triedRow) (query postgres.Statement) {
	var fields, casts, tuples []string
	for n, i := range t.positions {
		field := fmt.Sprintf("v%d", n)
		fields, casts = append(fields, field), append(casts, t.scan.judge.columns[i].codec.Cast(field)+" AS "+postgres.Quote(t.Columns[n]))
	}
	for n, r := range rows {
		tuple := fmt.Sprintf("(%d", n)
		for _, text := range r.texts {
			query.Args = append(query.Args, text)
			tuple += fmt.Sprintf(", $%d::text", len(query.Args))
		}
		tuples = append(tuples, tuple+")")
	}
	query.SQL = fmt.Sprintf("SELECT (SELECT %s FROM (SELECT %s) AS tried) FROM (VALUES %s) AS asked (n, %s) ORDER BY n",
		t.Verdict, strings.Join(casts, ", "), strings.Join(tuples, ", "), strings.Join(fields, ", "))
	return query
}

// omission says what was not looked for, or nothing.
func (t *trial) omission() string {
	switch {
	case t.unchecked == "":
		return ""
	case t.Unique:
		return fmt.Sprintf("duplicates under the target's index %q: %s", t.Name, t.unchecked)
	}
	return fmt.Sprintf("the target's constraint %q: %s", t.Name, t.unchecked)
}
