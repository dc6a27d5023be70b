package applier

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/replicant-cdc/replicant/apply/internal/applier/recovery"
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/internal/base/fault"
)

func ladderFor(dialect postgres.Dialect, from feed) *ladder {
	policy := recovery.NewPolicy(recovery.Limits{}, time.Hour)
	policy.Adapt(&dialect)
	return new(newLadder(policy, &dialect, from))
}

// climb tells what the ladder does if every try to send that many changes fails with err.
// It ends at the first bisection, since the halves climb the ladder anew.
func climb(l *ladder, err error, changes int) string {
	var did []string
	try := failedTry{err: err, strategy: insertAsNew, changes: changes, sentAsNew: changes >= minNewRows}
	for {
		next, ok := l.nextStrategy(try)
		if !ok {
			break
		}
		did = append(did, map[insertStrategy]string{folded: "fold", inOrder: "order"}[next])
		try.strategy, try.sentAsNew = next, false
	}
	switch remedy := l.remedyFor(err, changes); {
	case remedy == bisect:
		did = append(did, "bisect")
	case remedy == refuseRow:
		did = append(did, "refuse")
	case remedy == shrink && l.hasFallback && !l.reloadFallback:
		l.reloadFallback = true
		did = append(did, "fallback", climb(l, err, changes))
	default:
		did = append(did, lastLayers(l.policy, err, changes))
	}
	return strings.Join(did, " ")
}

func lastLayers(policy *recovery.Policy, err error, changes int) string {
	limits := policy.Limits()
	switch err := policy.Failed(err, changes); {
	case !fault.IsTransient(err):
		return "stop"
	case policy.Limits() != limits:
		return "halve"
	case postgres.MayPersist(err):
		return "budget"
	default:
		return "wait"
	}
}

func TestLadder(t *testing.T) {
	const transactionLimit, rowLimit = "transaction row limit exceeded", "maximum row size exceeded"
	for _, c := range []struct {
		dialect        postgres.Dialect
		codes, message string
		// one and many are the outcomes for a lone change, and for a thousand new rows.
		one, many string
	}{
		{postgres.PostgreSQL, "21000 22001 22003 22P02 23502 23503 23505 23514 44000 P0001", "", "refuse", "fold order bisect"},
		{postgres.PostgreSQL, "54000", rowLimit, "refuse", "fold order bisect"},
		{postgres.PostgreSQL, "53200", "", "budget", "bisect"},
		{postgres.PostgreSQL, "40001 40P01", "", "budget", "budget"},
		{postgres.PostgreSQL, "08006 25P03 40003 53100 55P03 57014 57P01 58030 XX000", "", "budget", "budget"},
		{postgres.PostgreSQL, "25006 53300 57P03", "", "wait", "wait"},
		{postgres.PostgreSQL, "0A000 2200H 22P04 42501 42703 42P01", "", "stop", "fold stop"},
		{postgres.PostgreSQL, "54000", transactionLimit, "stop", "fold stop"},

		{postgres.CockroachDB, "23505", "", "refuse", "fold order bisect"},
		{postgres.CockroachDB, "53200", "", "budget", "bisect"},
		{postgres.CockroachDB, "XXUUU", "", "budget", "budget"},
		{postgres.CockroachDB, "XXUUU", "command is too large", "fallback halve", "fallback halve"},
		{postgres.CockroachDB, "57000", "", "stop", "fold stop"},

		{postgres.DSQL, "OC000 OC001", "", "budget", "budget"},
		{postgres.DSQL, "54000", transactionLimit, "fallback halve", "fallback halve"},
		{postgres.DSQL, "54000", rowLimit, "fallback refuse", "fallback fold order bisect"},
	} {
		for code := range strings.FieldsSeq(c.codes) {
			err := &pgconn.PgError{Code: code, Message: c.message}
			for changes, want := range map[int]string{1: c.one, 1000: c.many} {
				if got := climb(ladderFor(c.dialect, fromMySQL), err, changes); got != want {
					t.Errorf("%s, %s %q, %d changes: got %q, want %q", c.dialect.Name, code, c.message, changes, got, want)
				}
			}
		}
	}
}

func TestAReceiverTellsALargeRowFromALargeTransaction(t *testing.T) {
	row := &pgconn.PgError{Code: "54000", Message: "maximum row size exceeded"}
	transaction := &pgconn.PgError{Code: "54000", Message: "transaction row limit exceeded"}
	for _, dialect := range []postgres.Dialect{postgres.CockroachDB, postgres.DSQL} {
		for _, c := range []struct {
			err     error
			changes int
			want    string
		}{{row, 1, "refuse"}, {row, 1000, "fold order bisect"}, {transaction, 1000, "halve"}} {
			if got := climb(ladderFor(dialect, fromRecords), c.err, c.changes); got != c.want {
				t.Errorf("%s, %v, %d changes: got %q, want %q", dialect.Name, c.err, c.changes, got, c.want)
			}
		}
	}
}

func TestFewChangesGoFromFoldingStraightToSourceOrder(t *testing.T) {
	if got := climb(ladderFor(postgres.PostgreSQL, fromMySQL), &pgconn.PgError{Code: "23505"}, 2); got != "order bisect" {
		t.Errorf("got %q", got)
	}
}

func TestAnErrorThatIsNotTheServersBlamesNoRow(t *testing.T) {
	for err, want := range map[error]string{
		errors.New("a fault of ours"):                 "stop",
		fault.Transient(errors.New("a type changed")): "wait",
	} {
		if got := climb(ladderFor(postgres.PostgreSQL, fromMySQL), err, 2); got != want {
			t.Errorf("%v: got %q, want %q", err, got, want)
		}
	}
}

func TestOnlyKeyClashesWithStaleRowsAreLeftToAReload(t *testing.T) {
	w := &rowWriter{tables: new(tableSet)}
	b := bound(t, sourceTable("item", "id", "code"))
	c := rowChange(b, ">1,7")
	unique, check := &pgconn.PgError{Code: "23505"}, &pgconn.PgError{Code: "23514"}
	if w.mayClashWithStaleRows(&c, unique) {
		t.Error("no row of the table is stale")
	}
	w.tables.diverged = true
	if !w.mayClashWithStaleRows(&c, unique) {
		t.Error("any row may be stale while a cutover is being undone")
	}
	w.tables.diverged, b.table.Stale = false, true
	if !w.mayClashWithStaleRows(&c, unique) || w.mayClashWithStaleRows(&c, check) {
		t.Error("a stale row can hold a unique value, and cannot fail another row's check")
	}
	c.outcome = leftToReload
	if w.mayClashWithStaleRows(&c, unique) {
		t.Error("the change would be left to the reload again and again")
	}
}
