package change

import (
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/apply/internal/watch"
	"github.com/replicant-cdc/replicant/events"
)

// Schema is the captured tables on both sides, as planners read them.
type Schema struct {
	// Tables has one entry for each table of the target. For a merged table that is its first shard.
	Tables []*Table
	// ByName has every captured table, shards included, by its name in MySQL.
	ByName map[events.TableName]*Table
	// LeftOut names the captured tables that have no column left. They are in neither of the two.
	LeftOut []events.TableName
	// Records has what the stream remembers of each table. It is empty in a preview.
	Records map[events.TableName]*store.Table
	// Databases are MySQL's that have captured tables.
	Databases []string
	// Mapper also has the dialect.
	Mapper *mapping.Mapper
	// DB is nil in a preview, which plans from definitions before any row is copied.
	DB *postgres.DB
	// Stream is the stream's name.
	Stream string
	// IsRehearsal means that nothing may be made outside the tables' schemas.
	IsRehearsal bool
	// MySQL is nil in a rehearsal.
	MySQL *watch.Source
	Options
}

// Options is what the settings and the flags ask of the planners.
type Options struct {
	SkipIndexes, DeferForeignKeys bool
	// NoValidate leaves foreign keys unchecked for the rows that are there.
	NoValidate bool
}

// Table is a captured table on both sides.
type Table struct {
	// Source is MySQL's table as the rules leave it, with its shard column if it has one. Delivery has it as it is in MySQL too.
	Source   *events.Table
	Delivery watch.Delivery
	// Definition is what SHOW CREATE TABLE gives. It may hold defaults and labels of hidden columns.
	Definition string
	// NextID is the next value of its AUTO_INCREMENT column, or "".
	NextID string
	// Columns are the target's, in the order of Source's.
	Columns []Column
	*Target
}

// Target is a table of the target. The shards of a merged table share one.
type Target struct {
	Shape *catalog.Table
	// Made means that replicant has created the table. In any other, the table's own definition rules.
	Made bool
	// Constraints are those that it has, of every type. A planner that adds one may list it here, for those that follow.
	Constraints []Constraint
	// Shards are the captured tables whose rows it has. That is one, unless it is merged.
	Shards []*Table
	// OtherStreams have fed a merged table too, and ActiveStreams are those of them that are not retired.
	OtherStreams, ActiveStreams []string
}

// Constraint is a row of pg_constraint.
type Constraint struct {
	Name string
	// Type is its contype, such as "c" for a check and "f" for a foreign key.
	Type      string
	Validated bool
	// Parent is the table that a foreign key refers to.
	Parent postgres.Name
}

// Column is a column of the target.
type Column struct {
	catalog.Column
	// Default is its SQL, and is empty if there is none.
	Default string
}

// IsMerged reports whether the table is a shard.
func (t *Table) IsMerged() bool { return t.Delivery.Merge != nil }

// Name is what messages call the table. All shards of a merged table have its name, so that a loss of theirs appears once.
func (t *Table) Name() string {
	if t.IsMerged() {
		return t.Shape.Name.Schema + "." + t.Shape.Name.Name
	}
	return t.Source.String()
}

// Subject returns the subject for one of its columns, indexes or constraints.
func (t *Table) Subject(kind Kind, name, source string) Subject {
	return Subject{Kind: kind, Table: t.Name(), Name: name, Source: source}
}

// Names returns the target's names for columns of MySQL, or nil if one is unknown.
func (t *Table) Names(source []string) (names []string) {
	for _, name := range source {
		i := t.Source.ColumnIndex(name)
		if i < 0 {
			return nil
		}
		names = append(names, t.Columns[i].Name)
	}
	return names
}

// Alter returns the start of a statement that alters the table, with a space at its end.
func (t *Target) Alter() string { return "ALTER TABLE " + t.Shape.Name.String() + " " }

// AlterColumn returns the start of a statement that alters a column, with a space at its end.
func (t *Target) AlterColumn(name string) string {
	return t.Alter() + "ALTER COLUMN " + postgres.Quote(name) + " "
}

// Constraint returns the named constraint, or nil.
func (t *Target) Constraint(name string) *Constraint {
	if i := slices.IndexFunc(t.Constraints, func(c Constraint) bool { return c.Name == name }); i >= 0 {
		return &t.Constraints[i]
	}
	return nil
}

// IsUnique reports whether a foreign key can refer to these columns of the target.
func (t *Target) IsUnique(columns []string) bool {
	return len(columns) > 0 && (catalog.SameColumns(t.Shape.Key, columns) || slices.ContainsFunc(t.Shape.Indexes, func(x catalog.Index) bool {
		return x.Unique && x.Valid && x.Plain && catalog.SameColumns(x.Columns, columns)
	}))
}

// keyColumns returns the columns by which messages name a row: its key, or else the first few.
func (t *Table) keyColumns() (names []string) {
	const withoutKey = 4
	for _, i := range t.Source.Key {
		names = append(names, t.Columns[i].Name)
	}
	if len(names) > 0 {
		return names
	}
	for _, c := range t.Columns[:min(withoutKey, len(t.Columns))] {
		names = append(names, c.Name)
	}
	return names
}
