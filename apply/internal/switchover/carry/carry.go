// Package carry plans the behaviour that MySQL's columns and keys have without any expression: limits, NOT NULL, uniqueness under a
// collation, ON UPDATE and the rest. It also lists what cannot be carried, and what the user must do.
//
// The application's migrations know nothing of what it adds. So a check lapses when its column gets another type, an index goes
// with the key that it serves, and a trigger survives a column that is dropped or renamed.
package carry

import (
	"context"
	"fmt"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/shard"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
	"github.com/replicant-cdc/replicant/events"
)

// The kinds of thing that only this package carries or lists.
const (
	kindCharset   change.Kind = "character set"
	kindCollation change.Kind = "collation"
	kindComment   change.Kind = "comment"
	kindFunction  change.Kind = "function"
	kindLength    change.Kind = "length"
	kindLimits    change.Kind = "limits"
	kindMembers   change.Kind = "list of members"
	kindOnUpdate  change.Kind = "ON UPDATE CURRENT_TIMESTAMP"
	kindRange     change.Kind = "range"
	kindStorage   change.Kind = "adjustment of stored values"
	kindDropper   change.Kind = "event trigger"
)

// planner has what the tables of one plan share.
type planner struct {
	schema  *change.Schema
	plan    *change.Plan
	dialect *postgres.Dialect
	present present
	// named holds the indexes and functions that the plan has named.
	named map[postgres.Name]bool
}

// Plan is a change.Planner. It must follow those that plan defaults, counters and generated columns.
func Plan(ctx context.Context, s *change.Schema, p *change.Plan) error {
	present, err := readPresent(ctx, s)
	if err != nil {
		return fmt.Errorf("read the target's functions, triggers and comments: %w", err)
	}
	pl := &planner{
		schema: s, plan: p, dialect: &s.Mapper.Dialect, present: present, named: map[postgres.Name]bool{},
	}
	defaulted := defaultedColumns(p)
	for _, t := range s.Tables {
		columns := pl.columnsOf(t)
		pl.listDifferences(t, columns)
		if reason := whyUntouched(t); reason != "" {
			pl.listUntouched(t, columns, reason)
			continue
		}
		if err := pl.addLimits(ctx, t, columns, pl.settleDefaults(t, columns, defaulted)); err != nil {
			return err
		}
		pl.addCompanions(t)
		pl.addNormalizer(t, columns)
		pl.addOnUpdate(t, columns)
		pl.addComments(t, columns)
	}
	return listObjects(ctx, s, p)
}

// whyUntouched returns the reason to add nothing to a table, or "".
func whyUntouched(t *change.Table) string {
	switch {
	case !t.Made:
		return "replicant did not make the table, so its own definition rules"
	case len(t.ActiveStreams) > 0:
		return "other streams still write the table: the last one's cutover carries it"
	}
	return ""
}

func (pl *planner) isPostgreSQL() bool { return pl.dialect.Name == postgres.PostgreSQL.Name }

// column is a column on both sides.
type column struct {
	table *change.Table
	from  *events.Column
	to    change.Column
	inKey bool
}

// columnsOf returns a table's columns without its shard column, and lists those that its shards do not all have alike.
func (pl *planner) columnsOf(t *change.Table) (columns []column) {
	const differs = "the shards of the merged table do not all have the column, with one definition"
	for _, part := range t.Shards {
		for i := range shard.Unlabelled(part.Source).Columns {
			c := column{table: part, from: &part.Source.Columns[i], to: part.Columns[i], inKey: slices.Contains(part.Source.Key, i)}
			switch {
			case part == t && !slices.ContainsFunc(t.Shards, c.differsIn):
				columns = append(columns, c)
			case part == t || !slices.ContainsFunc(t.Columns, c.isCalled):
				pl.plan.Lose(c.subject(kindLimits), differs)
			}
		}
	}
	return columns
}

func (c column) isCalled(other change.Column) bool { return other.Name == c.to.Name }

// differsIn reports whether another shard lacks the column, or has it with another behaviour.
func (c column) differsIn(other *change.Table) bool {
	i := slices.IndexFunc(other.Columns, c.isCalled)
	if i < 0 {
		return true
	}
	a, b := c.from, &other.Source.Columns[i]
	return a.Type != b.Type || !a.Type.IsInteger() && a.Length != b.Length || a.Scale != b.Scale || a.Unsigned != b.Unsigned ||
		!slices.Equal(a.Labels, b.Labels) || a.Collation != b.Collation || a.Nullable != b.Nullable || a.OnUpdateNow != b.OnUpdateNow
}

func (c column) subject(kind change.Kind) change.Subject {
	if c.isMasked() { // its definition may show a default or labels
		return c.table.Subject(kind, c.from.Name, "")
	}
	return c.table.Subject(kind, c.from.Name, columnText(c.table.Definition, c.from.Name))
}

// isMasked reports whether the column's type is that of a mask, and says nothing of what MySQL took.
func (c column) isMasked() bool { return c.from.Mask.Kind != "" }

func (c column) quoted() string { return postgres.Quote(c.to.Name) }

func (c column) holdsText() bool { return c.to.Type.Kind.IsText() || c.to.Type.Kind == sqltype.CIText }

func (c column) hasMembers() bool { return len(c.from.Labels) > 0 && c.holdsText() }

// hasUnsureMember reports whether MySQL has shown a member with a question mark in place of a character.
func (c column) hasUnsureMember() bool {
	for i := range c.from.Labels {
		if c.from.IsUnsure(i) {
			return true
		}
	}
	return false
}
