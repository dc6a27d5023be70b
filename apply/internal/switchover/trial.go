package switchover

import (
	"context"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqlstate"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
)

// trialTimeout bounds each statement of a trial. It is below the usual deadlock_timeout, so the trial gives way and the stream never has to.
const trialTimeout = "SET LOCAL statement_timeout = '500ms'"

// tryPlan runs the plan's changes on PostgreSQL and rolls them back, one table at a time, so that a dry run meets what the server will refuse.
// It leaves out the validations, which the probes stand for. It returns the tables that were too large or too busy to try all of.
func tryPlan(ctx context.Context, db *postgres.DB, p *change.Plan) (untried []postgres.Name, err error) {
	if !db.Dialect.TransactionalDDL {
		return nil, nil
	}
	refusals := map[*change.Change]error{}
	for _, changes := range trialsOf(p) {
		finished, err := try(ctx, db, changes, refusals)
		if err != nil {
			return nil, err
		}
		if table := changes[len(changes)-1].On; !finished && table != (postgres.Name{}) {
			untried = append(untried, table)
		}
	}
	p.Changes = slices.DeleteFunc(p.Changes, func(c *change.Change) bool {
		switch refusal := refusals[c]; {
		case refusal == nil:
		case slices.Contains(c.Refusals, postgres.Code(refusal)):
			p.AddLoss(refusedLoss(c, refusal))
			return true
		default:
			p.Obstruct("%s; remove the cause there", failed(c, refusal))
		}
		return false
	})
	return untried, nil
}

// trialsOf returns the changes of each transaction. A table's come after those that belong to no table, such as the functions that they call.
func trialsOf(p *change.Plan) (trials [][]*change.Change) {
	var tables []postgres.Name
	byTable := map[postgres.Name][]*change.Change{}
	for _, c := range slices.Concat(p.Of(change.Ahead), p.Of(change.Final)) {
		if len(trialStatements(c)) == 0 {
			continue
		}
		if byTable[c.On] == nil {
			tables = append(tables, c.On)
		}
		byTable[c.On] = append(byTable[c.On], c)
	}
	shared := byTable[postgres.Name{}]
	for _, table := range tables {
		if table == (postgres.Name{}) {
			trials = append(trials, shared)
		} else {
			trials = append(trials, slices.Concat(shared, byTable[table]))
		}
	}
	return trials
}

// trialStatements returns those of a change that a rollback takes back, which it does not for setval.
func trialStatements(c *change.Change) (statements []string) {
	for _, sql := range c.Do {
		if !strings.HasPrefix(sql, "SELECT ") {
			statements = append(statements, postgres.Blocking(sql))
		}
	}
	return statements
}

// try notes in refusals the changes that the server refuses. It reports whether it has come to the last one.
func try(ctx context.Context, db *postgres.DB, changes []*change.Change, refusals map[*change.Change]error) (finished bool, err error) {
	tx, err := db.Start(ctx)
	if err != nil {
		return false, err
	}
	defer tx.Close()
	tx.Control(trialTimeout)
	for _, c := range changes {
		tx.Control("SAVEPOINT trial")
		err := runIn(ctx, tx, trialStatements(c))
		switch code := postgres.Code(err); {
		case err == nil:
			tx.Control("RELEASE trial")
			continue
		case code == "":
			return false, err
		case postgres.Classify(err).IsTransient():
			return false, nil
		case code != sqlstate.InvalidForeignKey: // another table's trial has the parent's unique index
			refusals[c] = err
		}
		// This goes by itself, since the server takes no other statement before it.
		if _, err := tx.Run(ctx, postgres.SQL("ROLLBACK TO trial")); err != nil {
			return false, err
		}
	}
	return true, nil
}
