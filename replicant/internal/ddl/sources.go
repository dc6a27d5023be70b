package ddl

import (
	"slices"

	"github.com/replicant-cdc/replicant/events"
)

// This file keeps where a column's values may have come from, other than the column itself under another name.

// inheritSources gives c what is known of the values in old, a column of t. They outlast the expression that computed them.
func inheritSources(c *events.Column, t *events.Table, old *events.Column) {
	if c.Generated {
		c.FormerInputs, c.Untraced = nil, false
		return
	}
	c.FormerInputs, c.Untraced = slices.Concat(old.FormerInputs, c.FormerInputs), c.Untraced || old.Untraced
	for _, input := range old.Inputs {
		if !slices.Contains(c.Inputs, input) {
			c.FormerInputs = append(c.FormerInputs, sourceNames(t, input)...)
		}
	}
}

// sourceNames returns every name of a column, and of those that it is computed from.
func sourceNames(t *events.Table, column string) (names []string) {
	queue := []string{column}
	for i := 0; i < len(queue); i++ {
		at := t.ColumnIndex(queue[i])
		if at < 0 || slices.Index(queue, queue[i]) < i {
			continue
		}
		c := &t.Columns[at]
		names = slices.Concat(names, []string{qualified(t, c)}, c.FormerNames, c.LikeNames, c.FormerInputs)
		queue = append(queue, c.Inputs...)
	}
	return names
}

// descendsFrom reports whether a table was modelled on another, or once had its name, so that statements account for how they differ.
func descendsFrom(t, other *events.Table) bool {
	return slices.ContainsFunc(t.Columns, func(c events.Column) bool {
		name := qualified(other, &c)
		return other.ColumnIndex(c.Name) >= 0 && (slices.Contains(c.LikeNames, name) || slices.Contains(c.FormerNames, name))
	})
}

// withUntraced compares two definitions that no statement links. If after both lacks columns and has new ones, any may be a rename.
func withUntraced(before, after *events.Table) *events.Table {
	after = withVanished(after, before.Vanished)
	isNew := func(c events.Column) bool { return !c.Generated && before.ColumnIndex(c.Name) < 0 }
	var vanished []string
	for _, c := range before.Columns {
		if after.ColumnIndex(c.Name) < 0 {
			vanished = append(vanished, sourceNames(before, c.Name)...)
		}
	}
	if vanished == nil || !slices.ContainsFunc(after.Columns, isNew) {
		return after
	}
	return withOtherNames(withVanished(after, vanished), func(c *events.Column) { c.Untraced = c.Untraced || isNew(*c) })
}

func withVanished(t *events.Table, names []string) *events.Table {
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.Vanished, names))))
	if len(all) == len(t.Vanished) {
		return t
	}
	result := *t
	result.Vanished = all
	return &result
}
