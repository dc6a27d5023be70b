package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/events"
)

// Indexes plans secondary indexes.
type Indexes struct{ *Planner }

func (p *Planner) Indexes() Indexes { return Indexes{p} }

// Index is a secondary index that the target can have.
type Index struct {
	// Covers says what is indexed in terms that a rename leaves alone and a change of type does not.
	Covers string
	// Source is its name in MySQL.
	Source string
	unique bool
	parts  []string
	// columns are the parts that are no expression.
	columns []string
}

// Columns returns the parts that are no expression.
func (x Index) Columns() []string { return x.columns }

// IsUnique reports whether it refuses duplicates.
func (x Index) IsUnique() bool { return x.unique }

// IsPlain reports whether it is on whole columns in ascending order, as that of a constraint must be.
func (x Index) IsPlain() bool { return strings.Join(x.parts, ", ") == postgres.QuoteAll("", x.columns) }

// HasPartsOf reports whether two indexes are on the same columns and expressions.
func (x Index) HasPartsOf(other Index) bool { return slices.Equal(x.parts, other.parts) }

// Built returns the index as the catalog will have it.
func (x Index) Built(name string) catalog.Index {
	return catalog.Index{Name: name, Columns: x.columns, Unique: x.unique, Valid: true, Plain: len(x.columns) == len(x.parts)}
}

// Of returns t's secondary indexes, and the names of those that cannot be carried over.
func (p Indexes) Of(t *events.Table) (indexes []Index, skipped []string) {
	for _, x := range t.Indexes {
		var names []string
		for _, part := range x.Parts {
			if i := t.ColumnIndex(part.Column); i >= 0 {
				names = append(names, p.Column(t, i))
			}
		}
		if x.Name == "PRIMARY" || x.Unique && len(names) == len(x.Parts) && catalog.SameColumns(names, p.Columns(t, t.Key)) {
			continue
		}
		if index, ok := p.index(t, x); ok {
			indexes = append(indexes, index)
		} else {
			skipped = append(skipped, x.Name)
		}
	}
	return append(indexes, p.searchIndexes(t)...), skipped
}

func (p Indexes) index(t *events.Table, x events.Index) (Index, bool) {
	const shortText = 255 // characters that fit every engine's index entries
	index := Index{Source: x.Name, unique: x.Unique && !p.KeepsDeleted, Covers: fmt.Sprint(x.Unique && !p.KeepsDeleted)}
	for _, part := range x.Parts {
		i := t.ColumnIndex(part.Column)
		if i < 0 || x.Special {
			return Index{}, false
		}
		c, sqlType := &t.Columns[i], p.Type(t, i)
		expr := postgres.Quote(p.Column(t, i))
		long := part.Prefix > 0 && (c.Length > shortText || c.Type == events.Text || c.Type == events.Blob)
		if p.Dialect.FewTypes && (long || unlessAlias(sqlType).Kind.In(sqltype.Bytea, sqltype.Interval, sqltype.JSONB)) {
			return Index{}, false
		}
		switch {
		case long && sqlType.Kind == sqltype.CIText:
			expr = fmt.Sprintf("(substring(%s::text, 1, %d)::citext)", expr, part.Prefix)
		case long && unlessAlias(sqlType).Kind.In(sqltype.Text, sqltype.VarChar, sqltype.Bytea):
			expr = fmt.Sprintf("(substring(%s, 1, %d))", expr, part.Prefix)
		default:
			index.columns = append(index.columns, p.Column(t, i))
		}
		if part.Descending && !p.Dialect.AsyncIndex {
			expr += " DESC"
		}
		index.parts = append(index.parts, expr)
		index.Covers += coveredColumn(c.ID, sqlType) + fmt.Sprintf("%d:%t", part.Prefix, part.Descending)
	}
	return index, true
}

func coveredColumn(id int, sqlType sqltype.Type) string { return fmt.Sprintf(" %d:%s:", id, sqlType) }

// Name returns names for t's indexes by what they cover, keeping those that are in use.
func (p Indexes) Name(t *events.Table, inUse map[string]string) map[string]string {
	indexes, _ := p.Of(t)
	names := make(map[string]string, len(indexes))
	for _, x := range indexes {
		names[x.Covers] = inUse[x.Covers]
		if names[x.Covers] == "" {
			names[x.Covers] = p.unique(p.Table(t.TableName).Name, x.Source)
		}
	}
	return names
}

// Create returns the statement that builds an index without blocking writes.
func (p Indexes) Create(table postgres.Name, name string, x Index) string {
	return indexStatement(p.Dialect.IndexMode, table, name, x)
}

// Restore returns the statement that builds an index unless it is there. On PostgreSQL it can be part of a transaction.
func (p Indexes) Restore(table postgres.Name, name string, x Index) string {
	if p.Dialect.AsyncIndex {
		return indexStatement("ASYNC IF NOT EXISTS", table, name, x)
	}
	return indexStatement("IF NOT EXISTS", table, name, x)
}

func indexStatement(mode string, table postgres.Name, name string, x Index) string {
	kind := "INDEX"
	if x.unique {
		kind = "UNIQUE INDEX"
	}
	return fmt.Sprintf("CREATE %s %s ON %s (%s)", strings.TrimSpace(kind+" "+mode), postgres.Quote(name), table, strings.Join(x.parts, ", "))
}

// DropFailed returns the statement that drops an index without blocking writes.
func (p Indexes) DropFailed(name postgres.Name) string {
	if p.Dialect.TransactionalDDL {
		return "DROP INDEX CONCURRENTLY IF EXISTS " + name.String()
	}
	return p.drop(name).SQL
}

func (p Indexes) drop(name postgres.Name) store.Step {
	return store.Step{SQL: strings.TrimSpace("DROP INDEX IF EXISTS " + name.String() + " " + p.Dialect.DropIndexMode)}
}

// DropReplaced returns the steps that drop the indexes which are in old and not in kept.
func (p Indexes) DropReplaced(schema string, old, kept map[string]string) (steps []store.Step) {
	for _, covers := range slices.Sorted(maps.Keys(old)) {
		if kept[covers] != old[covers] {
			steps = append(steps, p.drop(postgres.Name{Schema: schema, Name: old[covers]}))
		}
	}
	return steps
}

// DropOf returns the statement that drops an index which replicant did not name. On CockroachDB two tables may have one of that name.
func (p Indexes) DropOf(table postgres.Name, index string) string {
	if p.isCockroachDB() {
		return "DROP INDEX IF EXISTS " + table.String() + "@" + postgres.Quote(index) + " CASCADE"
	}
	return p.drop(postgres.Name{Schema: table.Schema, Name: index}).SQL
}
