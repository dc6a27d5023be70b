package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/dml"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/events"
)

// Marks plans for the tables that mark their deleted rows.
type Marks struct{ *Planner }

func (p *Planner) Marks() Marks { return Marks{p} }

func markDefinition(column string) string { return postgres.Quote(column) + " timestamptz" }

func isMarked(column string) string { return postgres.Quote(column) + " IS NOT NULL" }

// AddMarkColumn returns the statement that readies a table for marks.
func AddMarkColumn(table postgres.Name, column string) string {
	return fmt.Sprintf("ALTER TABLE %s ADD COLUMN %s", table, markDefinition(column))
}

// DropMarkColumn returns the statement that undoes AddMarkColumn.
func DropMarkColumn(table postgres.Name, column string) string {
	return fmt.Sprintf("ALTER TABLE %s DROP COLUMN IF EXISTS %s", table, postgres.Quote(column))
}

// FindMarked returns a query that has a row if the table has marked ones.
func FindMarked(table postgres.Name, column string) postgres.Statement {
	return postgres.SQL(fmt.Sprintf("SELECT 1 FROM %s WHERE %s LIMIT 1", table, isMarked(column)))
}

// AdviseDeleteMarked returns the SQL by which a user gives up a table's marked rows.
func AdviseDeleteMarked(table postgres.Name, column string) string {
	return fmt.Sprintf("DELETE FROM %s WHERE %s;", table, isMarked(column))
}

// CheckMarkable returns a *postgres.TableError if a table cannot hold marked rows. The indexes in ours are about to be replaced.
func (p Marks) CheckMarkable(source *events.Table, shape *catalog.Table, ours []string) *postgres.TableError {
	if c := shape.Column(p.Rules.MarkColumn); c != nil && !p.isColumnOf(source, c.Name) && (c.Type.Kind != sqltype.TimestampTZ || c.NotNull || c.Computed) {
		return &postgres.TableError{
			Cause: fmt.Sprintf("column %q of %s in the target is to hold the time of a row's deletion, and is no ordinary nullable timestamptz",
				c.Name, shape.Name),
			Fix: fmt.Sprintf("ALTER TABLE %s RENAME COLUMN %s TO %s; -- or choose another name with target.deleted_column",
				shape.Name, postgres.Quote(c.Name), postgres.Quote(c.Name+"_own")),
		}
	}
	if len(shape.ForeignKeys) > 0 {
		return refuseForeignKeys(shape)
	}
	return p.refuseUniqueIndexes(source, shape, ours)
}

// refuseForeignKeys is needed because a marked child still refers to its parent, whose key may change or go to another row.
func refuseForeignKeys(shape *catalog.Table) *postgres.TableError {
	var fixes []string
	for _, k := range shape.ForeignKeys {
		drop := AdviseDropConstraint(shape.Name, k.Name) + ";"
		fixes = append(fixes, drop)
	}
	return &postgres.TableError{
		Cause: fmt.Sprintf("table %s in the target has foreign keys, which would act on its marked rows or refuse changes because of them", shape.Name),
		Fix:   strings.Join(fixes, "\n"),
	}
}

func (p Marks) refuseUniqueIndexes(source *events.Table, shape *catalog.Table, ours []string) *postgres.TableError {
	key := p.Columns(source, source.Key)
	var names, fixes []string
	for _, x := range shape.Indexes {
		// Only values that a deleted row hands on to another can clash. The target fills its own columns anew for each row.
		handsOn := !slices.ContainsFunc(x.Columns, func(name string) bool { return !p.isColumnOf(source, name) })
		holdsKey := len(key) > 0 && !slices.ContainsFunc(key, func(name string) bool { return !slices.Contains(x.Columns, name) })
		if x.Unique && x.Plain && handsOn && !holdsKey && !slices.Contains(ours, x.Name) {
			names, fixes = append(names, x.Name), append(fixes, p.adviseDropUnique(shape.Name, x.Name))
		}
	}
	if names == nil {
		return nil
	}
	return &postgres.TableError{
		Cause: fmt.Sprintf("table %s in the target has the unique index %s, in which a marked row would keep a new one out",
			shape.Name, postgres.QuoteAll("", names)),
		Fix: fmt.Sprintf("%s\n-- you may create it again as a plain index, or as a unique one with WHERE %s IS NULL",
			strings.Join(fixes, "\n"), postgres.Quote(p.Rules.MarkColumn)),
	}
}

func (p Marks) isColumnOf(source *events.Table, name string) bool {
	for i := range source.Columns {
		if p.Column(source, i) == name {
			return true
		}
	}
	return false
}

// adviseDropUnique serves whether or not a constraint owns the index.
func (p Marks) adviseDropUnique(table postgres.Name, index string) string {
	drop := p.Indexes().DropOf(table, index) + ";"
	if p.isCockroachDB() {
		return drop
	}
	return fmt.Sprintf("ALTER TABLE %s DROP CONSTRAINT IF EXISTS %s; %s", table, postgres.Quote(index), drop)
}

// RemoveAll returns the step for a table whose rows the source has all deleted. It marks them or deletes them, chunk by chunk.
// Its SQL takes further conditions, each ending in AND. The zero time stands for the present.
func RemoveAll(t *dml.Table, at time.Time) store.Step {
	if !t.Marks() {
		return DeleteRows(t.Shape, t.Scope)
	}
	return markRows(t.Shape, t.Scope, t.MarkColumn, at)
}

// MarkAll returns the step that marks the live rows of a scope, chunk by chunk.
func MarkAll(shape *catalog.Table, scope dml.Scope, column string, at time.Time) store.Step {
	return markRows(shape, slices.Concat(scope, dml.LiveScope(column)), column, at)
}

func markRows(shape *catalog.Table, live dml.Scope, column string, at time.Time) store.Step {
	return walkWithin(shape, live, fmt.Sprintf("UPDATE %s AS w SET %s = %s WHERE", shape.Name, postgres.Quote(column), dml.Time(at)))
}

// MarkSurplus returns the steps that must come before the Corrections of a table without a key, which replace all its live rows.
// They mark those that staging has fewer of. The columns in unknown are not compared, since live lacks their values.
func (p Marks) MarkSurplus(live *dml.Table, staging *catalog.Table, unknown []string) []store.Step {
	if !live.Marks() || len(live.Source.Key) > 0 {
		return nil
	}
	columns := slices.DeleteFunc(live.Written(), func(name string) bool { return slices.Contains(unknown, name) })
	address := live.Shape.Address()
	selected, aliases := dml.Marker{Table: live}.SelectAddress()
	step := RemoveAll(live, time.Time{})
	step.SQL += fmt.Sprintf(" (%s) IN (SELECT %s FROM (SELECT %s, %s AS image, row_number() OVER (PARTITION BY %[4]s ORDER BY %[5]s) AS nth "+
		"FROM %[6]s AS t WHERE %[7]strue) AS l LEFT JOIN (SELECT %[8]s AS image, count(*) AS copies FROM %[9]s AS s GROUP BY 1) AS g "+
		"ON g.image = l.image WHERE l.nth > COALESCE(g.copies, 0)) AND",
		postgres.QuoteAll("w.", address), postgres.QuoteAll("l.", aliases), selected, asText("t.", columns),
		postgres.QuoteAll("t.", address), live.Shape.Name, live.Scope.And("t."), asText("s.", columns), staging.Name)
	if p.Dialect.Name != postgres.DSQL.Name { // each chunk would read both tables, and only DSQL bounds the rows that one may change
		step.Walk.Key, step.Walk.Types = nil, nil
	}
	return []store.Step{step}
}
