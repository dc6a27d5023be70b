package carry

import (
	"maps"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
	"github.com/replicant-cdc/replicant/events"
)

// listDifferences lists what no table of the target does as MySQL did, whoever has made it.
func (pl *planner) listDifferences(t *change.Table, columns []column) {
	pl.listCommonLosses(columns)
	pl.listIndexes(t)
	pl.listTextDifferences(t, columns)
	for _, c := range columns {
		if c.from.Invisible {
			pl.plan.Lose(c.subject("INVISIBLE"), "SELECT * returns the column")
		}
		if c.from.ZeroFill && c.from.Type != events.Year {
			pl.plan.Lose(c.subject("ZEROFILL"), "numbers are returned without leading zeros")
		}
		if t.Made && c.hasMembers() {
			pl.plan.Lose(c.subject("order of members"), "ORDER BY sorts them as text, and a number does not stand for a member")
		}
		if t.Made && c.isNarrowed() {
			pl.plan.Lose(c.subject(kindRange), "the target's type, %s, refuses some values that MySQL's took", c.to.Type.Kind)
		}
	}
	if t.Source.Partitioning != nil && !t.Shape.Partitioned {
		pl.plan.Lose(t.Subject("partitioning", "", partitioningText(t)), "the target's table has all the rows, and no partitions")
	}
}

// partitioningText leaves out the bounds, which may be values of a hidden column.
func partitioningText(t *change.Table) string {
	return definitionLine(t.Definition, func(line string) bool {
		return strings.HasPrefix(line, "PARTITION BY ") || strings.HasPrefix(line, "/*!") && strings.Contains(line, " PARTITION BY ")
	})
}

// listIndexes lists those on columns that the target lacks. The planner of expressions has the others.
func (pl *planner) listIndexes(t *change.Table) {
	for _, part := range t.Shards {
		for _, x := range part.Source.Indexes {
			if !hasColumnsOnly(x) || indexFor(part, x) != nil {
				continue
			}
			subject := part.Subject(change.Index, x.Name, indexText(part.Definition, x.Name))
			if x.Unique {
				subject.Kind = change.UniqueIndex
			}
			if x.Special {
				pl.plan.Lose(subject, "full-text, spatial and vector indexes, and the queries that use them, have other forms in the target")
			} else {
				pl.plan.Lose(subject, "the target has no such index on these columns")
			}
		}
	}
}

// listTextDifferences has one loss for each collation and character set of a table, since most of its columns share them.
func (pl *planner) listTextDifferences(t *change.Table, columns []column) {
	type difference struct {
		kind         change.Kind
		name, reason string
	}
	affected := map[difference][]string{}
	for _, c := range columns {
		if !c.from.Type.IsText() || !c.holdsText() || c.isMasked() {
			continue
		}
		if reason := pl.comparisonDifference(c); reason != "" {
			d := difference{kindCollation, c.from.Collation, reason}
			affected[d] = append(affected[d], c.from.Name)
		}
		if !slices.Contains([]string{"", "utf8mb4", "utf16", "utf16le", "utf32", "gb18030"}, c.from.Charset) {
			d := difference{kindCharset, c.from.Charset, "the target also takes the characters that it lacks"}
			affected[d] = append(affected[d], c.from.Name)
		}
	}
	inOrder := func(a, b difference) int { return strings.Compare(a.name+a.reason, b.name+b.reason) }
	for _, d := range slices.SortedFunc(maps.Keys(affected), inOrder) {
		pl.plan.AddLoss(change.Loss{Subject: t.Subject(d.kind, d.name, ""), Reason: d.reason, Detail: strings.Join(affected[d], ", ")})
	}
}

func (pl *planner) comparisonDifference(c column) string {
	const order = "ORDER BY follows the target's collation"
	switch isBinary := strings.HasSuffix(c.from.Collation, "_bin"); {
	case c.from.Collation == "", isBinary && !pl.dialect.SortsByLocale:
		return ""
	case isBinary, strings.HasSuffix(c.from.Collation, "_cs"):
		return order
	case c.to.Type.Kind == sqltype.CIText:
		return "look-ups ignore case, but mind accents and trailing spaces, and " + order
	}
	return "look-ups mind case, accents and trailing spaces, and " + order
}

// listUntouched lists what an application could miss in a table to which nothing is added.
func (pl *planner) listUntouched(t *change.Table, columns []column, reason string) {
	for _, c := range columns {
		if !c.from.Nullable && !c.to.NotNull {
			pl.plan.Lose(c.subject(change.NotNull), "%s", reason)
		}
		if c.hasMembers() {
			pl.plan.Lose(c.subject(kindMembers), "%s", reason)
		}
		if c.from.OnUpdateNow {
			pl.plan.Lose(c.subject(kindOnUpdate), "%s", reason)
		}
	}
	if t.Made {
		pl.plan.Lose(t.Subject(kindLimits, "", ""), "%s", reason)
	}
}
