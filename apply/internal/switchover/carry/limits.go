package carry

import (
	"context"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
	"github.com/replicant-cdc/replicant/events"
)

// check is a constraint on one column.
type check struct {
	column
	kind change.Kind
	// holds is the condition for a probe, and definition the one for the constraint.
	holds, definition string
}

var checkSuffixes = map[change.Kind]string{kindRange: "range", kindLength: "length", kindMembers: "members", change.NotNull: "not_null"}

func (k check) name() string { return mapping.Fit("mysql_" + k.to.Name + "_" + checkSuffixes[k.kind]) }

func (pl *planner) checkOf(c column, demand condition) check {
	k := check{column: c, kind: demand.kind, holds: demand.sql(c), definition: demand.sql(c)}
	if pl.isPostgreSQL() {
		k.definition = demand.lapsing(c)
	}
	return k
}

// addLimits plans a table's ranges, lengths and members, and NOT NULL for the required columns.
func (pl *planner) addLimits(ctx context.Context, t *change.Table, columns, required []column) error {
	var wanted []check
	for _, c := range columns {
		switch demand, found := conditionOf(c); {
		case !found:
		case demand.kind == kindMembers && c.hasUnsureMember():
			pl.plan.Lose(c.subject(kindMembers), "MySQL shows a member with ? in place of a character")
		default:
			wanted = append(wanted, pl.checkOf(c, demand))
		}
	}
	for _, c := range required {
		test := c.quoted() + " IS NOT NULL"
		wanted = append(wanted, check{column: c, kind: change.NotNull, holds: test, definition: test})
	}
	checks, err := pl.proven(ctx, t, wanted)
	if err != nil {
		return err
	}
	pl.addChecks(t, checks)
	for _, k := range checks {
		if k.kind == change.NotNull {
			pl.setNotNull(t, k)
		}
	}
	return nil
}

// proven returns the checks that the rows pass, and lists the others. One that stands validated needs no proof.
func (pl *planner) proven(ctx context.Context, t *change.Table, checks []check) (passed []check, _ error) {
	trial, err := pl.try(ctx, t, checks)
	if err != nil {
		return nil, err
	}
	var lenient []check
	for _, k := range checks {
		switch {
		case !trial.IsLost(k.kind, t.Name(), k.from.Name):
			passed = append(passed, k)
		case k.kind == kindMembers && k.from.Type == events.Enum:
			lenient = append(lenient, pl.checkOf(k.column, withInvalidMember(k.from)))
		}
	}
	retrial, err := pl.try(ctx, t, lenient)
	if err != nil {
		return nil, err
	}
	for _, loss := range trial.Losses {
		i := slices.IndexFunc(lenient, func(k check) bool { return k.kind == loss.Kind && k.from.Name == loss.Name })
		if i >= 0 && !retrial.IsLost(loss.Kind, loss.Table, loss.Name) {
			passed, loss.Reason = append(passed, lenient[i]), "rows hold the empty value, so the column takes that besides its members"
		}
		pl.plan.AddLoss(loss)
	}
	return passed, nil
}

// try runs the checks' probes in a plan of their own, since what is planned depends on how they end.
func (pl *planner) try(ctx context.Context, t *change.Table, checks []check) (*change.Plan, error) {
	trial := new(change.Plan)
	for _, k := range checks {
		if isValidated(t, k) {
			continue
		}
		problem := "rows in the target do not meet it"
		if k.kind == change.NotNull {
			problem = "rows hold NULL, where MySQL has a value that the target cannot store, such as a zero date"
		}
		trial.Add(change.Change{
			Subject: k.subject(k.kind), Do: []string{k.name()}, Probe: &change.Probe{Table: t, Where: "NOT (" + k.holds + ")", Problem: problem},
		})
	}
	return trial, trial.Settle(ctx, pl.schema.DB)
}

func isValidated(t *change.Table, k check) bool {
	existing := t.Constraint(k.name())
	return existing != nil && existing.Validated
}

func (pl *planner) addChecks(t *change.Table, checks []check) {
	for _, k := range checks {
		if k.kind == change.NotNull && pl.dialect.Name == postgres.CockroachDB.Name { // a check would not spare SET NOT NULL its scan
			continue
		}
		if c, isDue := t.AddConstraint(pl.dialect, k.subject(k.kind), k.name(), "CHECK ("+k.definition+")"); isDue {
			pl.plan.Add(c)
		}
	}
	if slices.ContainsFunc(checks, func(k check) bool { return k.kind != change.NotNull }) {
		pl.plan.Advise(pl.wideningAdvice())
	}
}

func (pl *planner) wideningAdvice() string {
	const checks = "The checks named mysql_COLUMN_range, _length and _members hold the limits of MySQL's types. "
	if !pl.isPostgreSQL() {
		return checks + "A later migration that widens a column must drop its check."
	}
	return checks + "Each lapses when its column gets another type. A later migration that widens a column to the type " +
		"that it has here already, as from INT UNSIGNED to bigint, must drop its check."
}

// setNotNull comes last, because the stream would stop at a zero date for such a column. On PostgreSQL the check
// spares it a scan, and is then dropped. DSQL has no SET NOT NULL, so there the check stays.
func (pl *planner) setNotNull(t *change.Table, k check) {
	if !pl.dialect.Constrain {
		return
	}
	c := change.Change{
		Subject: k.subject(change.NotNull), Stage: change.Final, On: t.Shape.Name,
		Do: []string{t.AlterColumn(k.to.Name) + "SET NOT NULL"}, Undo: []string{t.AlterColumn(k.to.Name) + "DROP NOT NULL"},
	}
	if pl.isPostgreSQL() {
		c.Do = append(c.Do, t.Alter()+"DROP CONSTRAINT "+postgres.Quote(k.name()))
	}
	pl.plan.Add(c)
}
