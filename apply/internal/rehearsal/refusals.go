package rehearsal

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqlstate"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/settings"
)

type refusal struct {
	sql    string
	answer *pgconn.PgError
}

// refusals collects what the server refuses during one step. It is safe for concurrent use.
type refusals struct {
	mu sync.Mutex
	// expected is the SQLSTATE, or the class of them, that the step provokes, if any.
	expected string
	seen     []refusal
}

// reset begins another step.
func (r *refusals) reset(expected string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.expected, r.seen = expected, nil
}

func (r *refusals) watch(schema string) *settings.Scratch {
	return &settings.Scratch{Schema: schema, Replaces: store.Schema, Refused: func(sql string, err error) {
		answer, _ := errors.AsType[*pgconn.PgError](err)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.seen = append(r.seen, refusal{sql, answer})
	}}
}

// isUnexpected is false for what a stream meets on any target: conflicts, and a look at tables of its own that are yet to be made.
func (r *refusals) isUnexpected(f refusal) bool {
	code := f.answer.Code
	isEarlyRead := code == sqlstate.UndefinedTable && strings.HasPrefix(f.sql, "SELECT")
	return code != r.expected && sqlstate.Class(code) != r.expected && postgres.Classify(f.answer) != postgres.Conflict && !isEarlyRead
}

// judge gives a step its outcome, with the refusal that caused err, or else the first that was unexpected.
func (r *refusals) judge(name string, err error) Result {
	r.mu.Lock()
	defer r.mu.Unlock()
	result := Result{Name: name, Outcome: Worked}
	if err != nil {
		result.Outcome, result.Problem = Failed, err.Error()
	}
	at := slices.IndexFunc(r.seen, func(f refusal) bool { return errors.Is(err, f.answer) })
	if at < 0 {
		at = slices.IndexFunc(r.seen, r.isUnexpected)
	}
	if at >= 0 {
		result.Statement, result.Answer = abridge(r.seen[at].sql), inFull(r.seen[at].answer)
	}
	return result
}

// abridge puts a statement on one line, and leaves out the middle of a long one, which only repeats for each row.
func abridge(sql string) string {
	const end = 700
	sql = strings.ReplaceAll(sql, "\n", " ")
	if len(sql) > 3*end {
		sql = strings.ToValidUTF8(sql[:end]+" ... "+sql[len(sql)-end:], "")
	}
	return sql
}

// inFull keeps the server's detail, which can quote only rows that were made up.
func inFull(answer *pgconn.PgError) string {
	text := answer.Error()
	if answer.Detail != "" {
		text += " DETAIL: " + answer.Detail
	}
	if answer.Hint != "" {
		text += " HINT: " + answer.Hint
	}
	return strings.Join(strings.Fields(text), " ")
}
