package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/dml"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/shard"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
)

// Reloads plans the end of a reload: the correction of a table from its staging table, and the constraints that waited for it.
type Reloads struct{ *Planner }

func (p *Planner) Reloads() Reloads { return Reloads{p} }

func asText(prefix string, columns []string) string {
	return "ROW(" + postgres.QuoteAll(prefix, columns) + ")::text"
}

// Reconcile returns the steps that make live equal staging, touching only the rows that differ,
// and then drop staging. Without remove, rows that staging lacks are kept.
func (p Reloads) Reconcile(live *dml.Table, staging *catalog.Table, remove bool) (steps []store.Step) {
	removal, addition := p.Corrections(live, staging)
	if remove {
		steps = append(steps, removal)
	}
	return append(steps, addition, Drop(staging.Name))
}

// CanReconcileInRanges reports whether Corrections can be run on some keys at a time, with other changes in between.
// An index must find each range and each row in it, and a row may change its place only by a change of MySQL's key.
func CanReconcileInRanges(live *dml.Table, staging *catalog.Table) bool {
	key, written := live.Names(live.Source.Key), live.Written()
	if len(key) == 0 || len(staging.Key) == 0 || len(live.Shape.Key) == 0 {
		return false
	}
	// Only citext has the same order in both tables. A change misses a row that is spelt otherwise, so those must all go first.
	if slices.ContainsFunc(live.LooseKey(), func(c *mapping.Codec) bool {
		return c.Target.Type.Kind != sqltype.CIText || len(live.Shape.Referenced) > 0
	}) {
		return false
	}
	return !slices.ContainsFunc(live.Shape.Key, func(name string) bool { return slices.Contains(written, name) && !slices.Contains(key, name) })
}

// looseKey names the columns of a table's key that take two spellings for one.
func looseKey(live *dml.Table) (names []string) {
	for _, c := range live.LooseKey() {
		names = append(names, c.Target.Name)
	}
	return names
}

// sameKey returns the condition that row s of a staging table has the key of row w of the live one.
func (p Reloads) sameKey(live *dml.Table) string {
	key := live.Names(live.Source.Key)
	terms := make([]string, len(key))
	for n, i := range live.Source.Key {
		terms[n] = "w." + postgres.Quote(key[n])
		// Under a collation of the user's, the staging table's index would not serve.
		if c := live.Codecs[i]; p.Dialect.Name == postgres.PostgreSQL.Name && c.IsText() && !c.Target.Loose {
			terms[n] += ` COLLATE "default"`
		}
	}
	return "(" + postgres.QuoteAll("s.", key) + ") = (" + strings.Join(terms, ", ") + ")"
}

// Corrections returns the step that removes from live what is in the way of staging's rows, and the step that then brings those.
func (p Reloads) Corrections(live *dml.Table, staging *catalog.Table) (removal, addition store.Step) {
	columns, key := live.Written(), live.Names(live.Source.Key)
	removal, differs, tail := DeleteRows(live.Shape, live.Scope), "", ""
	if len(key) > 0 {
		removal = RemoveAll(live, time.Time{}) // when the rows went is not known
		same := p.sameKey(live)
		// A row whose unique values differ goes too, or it could hold one that another row is about to get.
		// So does one whose key is spelt otherwise. Not so a referenced row, whose children would go with it.
		unique, _ := live.UniqueColumns()
		unique = append(unique, looseKey(live)...)
		unique = slices.DeleteFunc(unique, func(name string) bool { return !slices.Contains(columns, name) })
		if len(unique) > 0 && len(live.Shape.Referenced) == 0 {
			same += " AND " + asText("s.", unique) + " = " + asText("w.", unique)
		}
		// PostgreSQL would carry the label over to the staging table, take its rows for few, and read them all for each row.
		if shard.Column(live.Source) >= 0 && p.Dialect.Name == postgres.PostgreSQL.Name {
			same += " OFFSET 0"
		}
		removal.SQL += fmt.Sprintf(" NOT EXISTS (SELECT 1 FROM %s AS s WHERE %s) AND", staging.Name, same)
		differs = p.differsFromLive(live, staging)
		var set []string
		tail, set = live.OnConflict(columns, looseKey(live)...)
		if len(set) > 0 {
			tail += " WHERE " + asText("t.", set) + " <> " + asText("excluded.", set)
		}
	}
	insert := fmt.Sprintf("%s SELECT %s FROM %s AS w WHERE%s", live.Into(columns), postgres.QuoteAll("w.", columns), staging.Name, differs)
	return removal, walk(staging, insert, tail)
}

// differsFromLive returns the condition, followed by AND, that live lacks row w of a staging table as it is there.
// Without it PostgreSQL would lock each row that ON CONFLICT leaves alone, which writes all of the table and as much WAL.
// The operator *= compares bytes, so it serves every type and makes no text.
func (p Reloads) differsFromLive(live *dml.Table, staging *catalog.Table) string {
	if p.Dialect.Name != postgres.PostgreSQL.Name || !CanReconcileInRanges(live, staging) {
		return ""
	}
	key := live.Names(live.Source.Key)
	var had, staged []string
	for _, name := range live.Written() {
		if c := staging.Column(name); c != nil && (!slices.Contains(key, name) || c.Loose) {
			// The staging table has the base type of a domain.
			had, staged = append(had, "l."+postgres.Quote(name)+"::"+c.Type.String()), append(staged, "w."+postgres.Quote(name))
		}
	}
	same := "(" + postgres.QuoteAll("l.", key) + ") = (" + postgres.QuoteAll("w.", key) + ")"
	if live.Marks() {
		same += " AND l." + postgres.Quote(live.MarkColumn) + " IS NULL"
	}
	if len(had) > 0 {
		same += " AND ROW(" + strings.Join(had, ", ") + ")::record *= ROW(" + strings.Join(staged, ", ") + ")::record"
	}
	// OFFSET keeps it a look-up by key for each row, whatever the statistics say.
	return fmt.Sprintf(" NOT EXISTS (SELECT 1 FROM %s AS l WHERE %s OFFSET 0) AND", live.Shape.Name, same)
}

// RestoreNotNull returns the steps that make the columns which were loosened for a reload NOT NULL again.
func (p Reloads) RestoreNotNull(shape *catalog.Table, loosened []string) (steps []store.Step) {
	for _, name := range loosened {
		if c := shape.Column(name); c != nil && !c.NotNull && p.Dialect.Constrain {
			steps = append(steps, step("ALTER TABLE %s ALTER COLUMN %s SET NOT NULL", shape.Name, postgres.Quote(name)))
		}
	}
	return steps
}

// Tighten returns the steps that add the NOT NULL constraints which had to wait for a reload.
func (p Reloads) Tighten(live *dml.Table) (steps []store.Step) {
	for i, c := range live.Codecs {
		if p.Dialect.Constrain && p.NotNull(live.Source, i) && !c.Target.NotNull {
			steps = append(steps, step("ALTER TABLE %s ALTER COLUMN %s SET NOT NULL", live.Shape.Name, postgres.Quote(c.Target.Name)))
		}
	}
	return steps
}
