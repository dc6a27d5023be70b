package carry

import (
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
	"github.com/replicant-cdc/replicant/events"
)

// commonLosses hold for every column of a sort, so each is listed once, without the columns.
var commonLosses = []struct {
	kind      change.Kind
	reason    string
	appliesTo func(column) bool
}{
	{
		"every AUTO_INCREMENT column", "NULL or 0 draws no number, so leave the column out or write DEFAULT; a number that you give does not move the counter",
		func(c column) bool { return c.from.AutoIncrement },
	},
	{
		"every TIMESTAMP column", "the target also takes times before 1970 and after 2038",
		func(c column) bool { return c.from.Type == events.Timestamp && c.to.Type.Kind.HasDate() },
	},
	{
		"every column with a date", "the target also takes years after 9999, and infinity",
		func(c column) bool { return c.to.Type.Kind.HasDate() },
	},
	{
		"every FLOAT, DOUBLE and DECIMAL column", "the target also takes NaN, and for the first two Infinity, unless a check gives an upper bound",
		func(c column) bool {
			return slices.Contains([]events.Type{events.Float, events.Double, events.Decimal}, c.from.Type)
		},
	},
	{
		"every VARCHAR whose length a check or a citext domain holds", "spaces beyond the length are kept, where MySQL cuts them off",
		func(c column) bool {
			return c.table.Made && c.from.Type == events.VarChar && c.holdsText() && c.to.Type.Kind != sqltype.VarChar
		},
	},
	{
		"every default of the present time", "it gives the time at which the transaction began, not the statement",
		func(c column) bool {
			return c.from.Default.Kind == events.NowDefault || c.from.Default.Kind == events.ExpressionDefault && c.to.Type.Kind.HasDate()
		},
	},
}

// listCommonLosses relies on the plan to ignore a repeated loss.
func (pl *planner) listCommonLosses(columns []column) {
	for _, loss := range commonLosses {
		if slices.ContainsFunc(columns, loss.appliesTo) {
			pl.plan.Lose(change.Subject{Kind: loss.kind}, "%s", loss.reason)
		}
	}
	hasTime := func(c column) bool {
		return slices.Contains([]events.Type{events.Time, events.DateTime, events.Timestamp}, c.from.Type)
	}
	if pl.schema.Mapper.Rules.ForApplication && slices.ContainsFunc(columns, hasTime) {
		pl.plan.Lose(change.Subject{Kind: "every column with a time"}, "a time is rounded to its type's decimals, which differs if the source is MariaDB: that cuts it")
	}
}
