package cascade

import (
	"cmp"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/replicant/internal/schema"
)

// link is a foreign key that has an action, seen from its parent.
type link struct {
	*events.ForeignKey
	child *events.Table
	// columns are positions in the child, and parentColumns in the parent. Either is nil if a column is not known.
	columns, parentColumns []int
	// pairs is nil if the rows that the key acts on cannot be told from their values.
	pairs []pair
	turn  Turn
	// doubted means that the outcome may depend on an order of work that is not known.
	doubted bool
}

func newLink(child *events.Table, key *events.ForeignKey, parent *events.Table) *link {
	l := &link{ForeignKey: key, child: child, columns: positions(child, key.Columns), turn: TurnOf(child, key, parent)}
	if parent == nil || key.FormerParent != schema.NoTable {
		return l
	}
	l.parentColumns = positions(parent, key.ParentColumns)
	if l.columns == nil || len(l.columns) != len(l.parentColumns) {
		return l
	}
	pairs := make([]pair, len(l.columns))
	for i := range pairs {
		p, ok := newPair(&parent.Columns[l.parentColumns[i]], &child.Columns[l.columns[i]])
		if !ok {
			return l
		}
		pairs[i] = p
	}
	l.pairs = pairs
	return l
}

// Turn is a foreign key's place in InnoDB's order of work, which goes through the parent's indexes, and through the keys of each by their names.
type Turn struct {
	index       int
	name, child string
}

// TurnOf returns the turn of a child's key. The parent is nil if it is not known.
func TurnOf(child *events.Table, key *events.ForeignKey, parent *events.Table) Turn {
	t := Turn{name: child.Database + "/" + key.Name, child: child.Name}
	if parent != nil && key.FormerParent == schema.NoTable {
		t.index = slices.IndexFunc(parent.Indexes, func(index events.Index) bool { return startsWith(index, key.ParentColumns) })
		t.index = max(t.index, 0) // the key leans on the primary key's columns at the end of another index
	}
	return t
}

// Compare is negative if t comes first.
func (t Turn) Compare(other Turn) int {
	return cmp.Or(cmp.Compare(t.index, other.index), cmp.Compare(t.name, other.name), cmp.Compare(t.child, other.child))
}

func startsWith(index events.Index, columns []string) bool {
	return !index.Special && len(index.Parts) >= len(columns) &&
		slices.EqualFunc(index.Parts[:len(columns)], columns, func(part events.IndexPart, name string) bool {
			return part.Prefix == 0 && strings.EqualFold(part.Column, name)
		})
}

// positions returns the places of the named columns, or nil if one is missing.
func positions(t *events.Table, names []string) []int {
	found := make([]int, len(names))
	for i, name := range names {
		found[i] = t.ColumnIndex(name)
		if found[i] < 0 {
			return nil
		}
	}
	return found
}

// action returns what the key does when its parent is deleted or updated.
func (l *link) action(op events.Op) events.Action {
	if op == events.Delete {
		return l.OnDelete
	}
	return l.OnUpdate
}

// fires reports whether a change of the parent may set the key's action off. InnoDB
// compares bytes here, so a change of case counts, and a NULL has no children.
func (l *link) fires(parent *events.Change) bool {
	if l.action(parent.Op) == events.NoAction {
		return false
	}
	changes := parent.Op == events.Delete || l.parentColumns == nil
	for _, i := range l.parentColumns {
		if parent.Before[i].IsNull() {
			return false
		}
		changes = changes || !parent.Before[i].Equal(parent.After[i])
	}
	return changes
}

// candidates returns each list of values by which to look for the children of a parent's values.
func (l *link) candidates(parent []events.Value) [][]events.Value {
	lists := [][]events.Value{nil}
	for i, p := range l.pairs {
		var longer [][]events.Value
		for _, v := range p.candidates(parent[i]) {
			for _, list := range lists {
				longer = append(longer, append(slices.Clip(list), v))
			}
		}
		lists = longer
	}
	return lists
}

// matches reports whether a row that was found by the candidates does refer to a parent's values.
func (l *link) matches(parent, row []events.Value) bool {
	for i, p := range l.pairs {
		if !p.matches(parent[i], row[l.columns[i]]) {
			return false
		}
	}
	return true
}

func (l *link) miss(parent *events.Change) Miss {
	m := Miss{Key: l.ForeignKey, Parent: parent.Table.TableName, OnDelete: parent.Op == events.Delete}
	if !m.OnDelete && l.pairs != nil {
		for i, p := range l.pairs {
			m.Values = append(m.Values, p.copied(parent.After[l.parentColumns[i]]))
		}
	}
	return m
}

// pick returns a row's values at some positions.
func pick(row []events.Value, positions []int) []events.Value {
	values := make([]events.Value, len(positions))
	for i, position := range positions {
		values[i] = row[position]
	}
	return values
}
