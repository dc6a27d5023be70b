package advice

import (
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/events"
)

// table is one of MySQL's, with what has been learnt about it.
type table struct {
	*events.Table
	framework framework
	columns   []*column
	// existing is its table in the target, or nil if the stream is to create one.
	existing *Table
	leftOut  bool
	rows     int64
	// apps has the values of django_migrations.app, if this is that table.
	apps map[string]bool
}

// column is a column of a table.
type column struct {
	*events.Column
	table    *table
	position int
	// key names it in the settings. The shards of a merged table share their keys.
	key string
	kin *kin
	// isJSON means that it is text which was declared as JSON.
	isJSON bool
	// refers and referred say on which side of a foreign key it is.
	refers, referred bool
	// existing is its column in the target, or nil.
	existing *catalog.Column
	leftOut  bool

	probes []probe
	counts map[trait]int64
}

// kin are columns that must get one type: those of one key, and those that foreign keys join.
type kin struct {
	columns []*column
	// counts sums those of the columns.
	counts map[trait]int64
}

func newTable(definition *events.Table, keyName string, made framework) *table {
	t := &table{Table: definition, framework: made, apps: map[string]bool{}}
	for i := range definition.Columns {
		c := &column{Column: &definition.Columns[i], table: t, position: i, counts: map[trait]int64{}}
		c.key, c.kin = keyName+"."+c.Name, &kin{columns: []*column{c}, counts: map[trait]int64{}}
		t.columns = append(t.columns, c)
	}
	return t
}

// column returns nil if the table lacks one of that name.
func (t *table) column(name string) *column {
	if i := t.ColumnIndex(name); i >= 0 {
		return t.columns[i]
	}
	return nil
}

func (c *column) String() string { return c.table.String() + "." + c.Name }

func (c *column) inKey() bool { return slices.Contains(c.table.Key, c.position) }

// isCreated reports whether the stream is to create the column, and so chooses its type.
func (c *column) isCreated() bool { return c.table.existing == nil }

func (a *Advisor) linkKin() {
	byKey := map[string]*column{}
	for _, t := range a.tables {
		for _, c := range t.columns {
			join(c, byKey[c.key])
			byKey[c.key] = c
		}
		for _, key := range t.ForeignKeys {
			if parent := a.named[key.Parent]; parent != nil {
				follow(key, t, parent)
			}
		}
	}
}

func follow(key events.ForeignKey, child, parent *table) {
	for n := range min(len(key.Columns), len(key.ParentColumns)) {
		if from, to := child.column(key.Columns[n]), parent.column(key.ParentColumns[n]); from != nil && to != nil {
			from.refers, to.referred = true, true
			join(from, to)
		}
	}
}

// join makes kin of two columns. It does nothing if b is nil.
func join(a, b *column) {
	if b == nil || a.kin == b.kin {
		return
	}
	if len(a.kin.columns) < len(b.kin.columns) { // moving the fewer keeps the cost low for a key that many tables refer to
		a, b = b, a
	}
	for _, moved := range b.kin.columns {
		a.kin.columns, moved.kin = append(a.kin.columns, moved), a.kin
	}
}
