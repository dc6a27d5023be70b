package schema

import (
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/replicant/internal/ddl"
	"github.com/replicant-cdc/replicant/replicant/internal/snapshot"
)

// SameShape reports whether row events read under one definition mean the same under the other.
// Either may have been followed through DDL or shown by the server, which spell much else differently.
func SameShape(a, b *events.Table) bool {
	sameKey := slices.Equal(a.Key, b.Key) || a.KeyLeftOut || b.KeyLeftOut
	return sameKey && slices.Equal(a.Members, b.Members) && (a.Members == nil) == (b.Members == nil) &&
		slices.EqualFunc(a.Columns, b.Columns, sameColumn) &&
		actsWithin(a.ForeignKeys, b.ForeignKeys) && actsWithin(b.ForeignKeys, a.ForeignKeys)
}

func sameColumn(a, b events.Column) bool {
	return a.Name == b.Name && a.Type == b.Type && a.Unsigned == b.Unsigned && a.Scale == b.Scale &&
		a.Charset == b.Charset && a.Nullable == b.Nullable && slices.EqualFunc(a.Labels, b.Labels, snapshot.ShownAlike) &&
		(a.Length == b.Length || a.Type.IsInteger() || a.Type == events.Year)
}

// actsWithin reports whether others has each of the keys that has an action, under any name.
func actsWithin(keys, others []events.ForeignKey) bool {
	return !slices.ContainsFunc(keys, func(a events.ForeignKey) bool {
		return HasAction(a) && !slices.ContainsFunc(others, func(b events.ForeignKey) bool {
			return a.Parent == b.Parent && a.OnDelete == b.OnDelete && a.OnUpdate == b.OnUpdate &&
				slices.EqualFunc(a.Columns, b.Columns, strings.EqualFold) && refersAlike(a, b)
		})
	})
}

// refersAlike compares the parent's columns of two keys. Those that a statement left out are blank if the parent was not known.
func refersAlike(a, b events.ForeignKey) bool {
	return slices.EqualFunc(a.ParentColumns, b.ParentColumns, func(x, y string) bool {
		return x == "" || y == "" || strings.EqualFold(x, y)
	})
}

// HasAction reports whether a foreign key changes child rows.
func HasAction(key events.ForeignKey) bool {
	return key.OnDelete != events.NoAction || key.OnUpdate != events.NoAction
}

// KeepsKeys reports whether a table has a key, under which each row is published as it was before a statement.
func KeepsKeys(before, after *events.Table) bool {
	keyOf := func(t *events.Table) *events.Table {
		key := new(events.Table)
		for _, i := range t.Key {
			key.Columns = append(key.Columns, t.Columns[i])
		}
		return key
	}
	old, now := keyOf(before), keyOf(after)
	// KeepsValues counts on a strict server, which the statement may not have had.
	return len(old.Columns) > 0 && ddl.KeepsValues(old, now) && slices.EqualFunc(old.Columns, now.Columns, func(a, b events.Column) bool {
		if a.Type.IsInteger() && b.Type.IsInteger() {
			return a.ID == b.ID && a.Unsigned == b.Unsigned && a.Type <= b.Type
		}
		return a.ID == b.ID && a.Type == b.Type && a.Scale == b.Scale && a.Length <= b.Length && len(a.Labels) <= len(b.Labels)
	})
}
