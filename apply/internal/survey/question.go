package survey

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/internal/base/retry"
)

// Querier runs a query in the target.
type Querier interface {
	Run(context.Context, postgres.Statement) (postgres.Result, error)
}

const (
	// valuesPerQuestion and bytesPerQuestion bound one query, and the rows that wait for its answer.
	valuesPerQuestion, bytesPerQuestion = 500, 512 << 10
	// mostRefusals ends the questions about a column. Each refusal takes several queries to find, and is an error in the target's log.
	mostRefusals = 20
	// The answers are kept for the first keptAnswers values of up to keptLength bytes, so an enum's labels are asked about once.
	keptAnswers, keptLength = 1000, 64
)

// question has the target cast the values of one column, where only it knows what its type reads: an enum, inet, PostGIS's geometry.
type question struct {
	codec  *mapping.Codec
	target Querier
	// isDoubtful picks the values to ask about, and refuse counts a row.
	isDoubtful func(text []byte) bool
	refuse     func(row []events.Value) *Finding

	// waiting has the distinct texts that are yet to be asked about, and rows the rows that have each.
	waiting []string
	rows    map[string][][]events.Value
	size    int64

	refuses  map[string]bool
	refusals int
	found    *Finding
	// isMoot means that the target cannot cast to the type at all, as when that is yet to be created.
	isMoot bool
	err    error
}

// newQuestion returns nil for a column about which there is nothing to ask.
func newQuestion(c *mapping.Codec, encoding postgres.Encoding, target Querier, refuse func([]events.Value) *Finding) *question {
	q := &question{codec: c, target: target, refuse: refuse, rows: map[string][][]events.Value{}, refuses: map[string]bool{}}
	lacksCharacters := encoding != "" && encoding != postgres.UTF8 && encoding != postgres.SQLASCII
	switch kind := c.Target.Type.Kind; {
	case kind.IsSpatial(), kind.In(sqltype.Other, sqltype.Array, sqltype.Point, sqltype.HStore, sqltype.Vector):
		q.isDoubtful = func([]byte) bool { return true }
	case lacksCharacters && (kind.IsText() || kind.In(sqltype.CIText, sqltype.JSON, sqltype.JSONB)):
		q.isDoubtful = func(text []byte) bool { return utf8.RuneCount(text) < len(text) || hasOddEscape(text) }
	case kind == sqltype.JSONB && c.Source.Type != events.JSON:
		q.isDoubtful = hasOddEscape
	default:
		return nil
	}
	return q
}

// hasOddEscape reports whether JSON may have an escape that jsonb refuses: NUL, or half of a surrogate pair.
func hasOddEscape(text []byte) bool {
	return bytes.Contains(text, []byte(`\u0000`)) || bytes.Contains(text, []byte(`\ud`)) || bytes.Contains(text, []byte(`\uD`))
}

// add takes a converted value of a row. An error waits for settle.
func (q *question) add(ctx context.Context, v events.Value, row []events.Value) {
	text := q.codec.AppendText(nil, v)
	if q.isMoot || q.err != nil || !q.isDoubtful(text) {
		return
	}
	switch refused, isKnown := q.refuses[string(text)]; {
	case refused:
		q.found = q.refuse(row)
	case isKnown:
	case q.refusals >= mostRefusals:
		q.found.AtLeast = true
	default:
		key := string(text)
		if q.rows[key] == nil {
			q.waiting = append(q.waiting, key)
		}
		q.rows[key] = append(q.rows[key], row)
		q.size += sizeOf(row)
		if len(q.waiting) >= valuesPerQuestion || q.size >= bytesPerQuestion {
			q.err = q.settle(ctx)
		}
	}
}

func (q *question) settle(ctx context.Context) error {
	if q.err != nil || len(q.waiting) == 0 {
		return q.err
	}
	err := q.ask(ctx, q.waiting)
	q.waiting, q.size = nil, 0
	clear(q.rows)
	return err
}

// ask halves the texts until it has those that the target refuses.
func (q *question) ask(ctx context.Context, texts []string) error {
	if q.refusals >= mostRefusals {
		q.found.AtLeast = true
		return nil
	}
	err := retry.Briefly(ctx, func() error {
		_, err := q.target.Run(ctx, q.statement(texts))
		return postgres.Explain(err)
	})
	switch {
	case err == nil:
		q.keep(texts, false)
	case postgres.Classify(err).BlamesRow() && len(texts) == 1:
		q.refusals++
		q.keep(texts, true)
		for _, row := range q.rows[texts[0]] {
			q.found = q.refuse(row)
		}
	case postgres.Classify(err).BlamesRow():
		for half := range slices.Chunk(texts, (len(texts)+1)/2) {
			if err := q.ask(ctx, half); err != nil {
				return err
			}
		}
	case postgres.Code(err) != "" && !fault.IsTransient(err):
		q.isMoot = true
	default:
		return err
	}
	return nil
}

func (q *question) keep(texts []string, refused bool) {
	for _, text := range texts {
		if refused || len(q.refuses) < keptAnswers && len(text) <= keptLength {
			q.refuses[text] = refused
		}
	}
}

func (q *question) statement(texts []string) postgres.Statement {
	values := make([]string, len(texts))
	for i := range texts {
		values[i] = fmt.Sprintf("($%d::text)", i+1)
	}
	return postgres.SQL(fmt.Sprintf("SELECT count(%s) FROM (VALUES %s) AS asked (v)", q.codec.Cast("v"), strings.Join(values, ", ")), texts...)
}
