package replicant

import (
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/replicant/internal/snapshot"
)

// sameShape reports whether row events read under one definition mean the same under the other.
// Either may have been followed through DDL or shown by the server, which spell much else differently.
func sameShape(a, b *events.Table) bool {
	return slices.Equal(a.Key, b.Key) && slices.Equal(a.Members, b.Members) && (a.Members == nil) == (b.Members == nil) &&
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
		return hasAction(a) && !slices.ContainsFunc(others, func(b events.ForeignKey) bool {
			return a.Parent == b.Parent && a.OnDelete == b.OnDelete && a.OnUpdate == b.OnUpdate &&
				slices.EqualFunc(a.Columns, b.Columns, strings.EqualFold)
		})
	})
}
