package ddl

import (
	"cmp"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/events"
)

// This file keeps the other names that a column's values have gone by, so that a rule which hides them follows them.

// maxOtherNames bounds each list, which tables that are made daily like yesterday's would grow for ever.
const maxOtherNames = 32

// Originals returns the tables of which gh-ost or pt-online-schema-change would give a working copy this name.
func Originals(working events.TableName) (names []events.TableName) {
	name, isWorking := strings.CutSuffix(working.Name, "_gho")
	if !isWorking {
		name, isWorking = strings.CutSuffix(working.Name, "_new")
	}
	for isWorking && strings.HasPrefix(name, "_") {
		name = name[1:]
		names = append(names, events.TableName{Database: working.Database, Name: name})
	}
	return names
}

func (c *Catalog) originalOf(working events.TableName) *events.Table {
	for _, name := range Originals(working) {
		if t := c.Table(name); t != nil {
			return t
		}
	}
	return nil
}

func qualified(t *events.Table, c *events.Column) string { return t.String() + "." + c.Name }

// withFormerNames returns after, whose columns correspond by ID, with the names that they had in before.
func withFormerNames(before, after *events.Table) *events.Table {
	return withOtherNames(after, func(c *events.Column) {
		if old := columnByID(before, c.ID); old != nil {
			c.FormerNames, c.LikeNames = append(slices.Clone(old.FormerNames), qualified(before, old)), old.LikeNames
			inheritSources(c, before, old)
		}
	})
}

// ModelledOn returns a new table with the names of the columns that are called alike in model. Its other columns are untraced.
func ModelledOn(model, t *events.Table) *events.Table {
	return withOtherNames(withUntraced(model, t), func(c *events.Column) {
		if i := model.ColumnIndex(c.Name); i >= 0 {
			old := &model.Columns[i]
			c.FormerNames, c.LikeNames = nil, slices.Concat(old.LikeNames, old.FormerNames, []string{qualified(model, old)})
			inheritSources(c, model, old)
		}
	})
}

// Succeed returns a definition that is read anew with the former names of its predecessor, which may be nil.
func Succeed(predecessor, t *events.Table) *events.Table {
	if predecessor == nil || predecessor == t {
		return t
	}
	return withNamesOf(predecessor, withUntraced(predecessor, t))
}

// Replace is Succeed for a table that a rename from before to after puts in the place of another.
func Replace(predecessor, before, after *events.Table) *events.Table {
	if predecessor != nil && descendsFrom(before, predecessor) {
		return withNamesOf(predecessor, withVanished(after, predecessor.Vanished))
	}
	return Succeed(predecessor, after)
}

// withNamesOf has each column succeed the one that has its name, and those that it was modelled on.
func withNamesOf(predecessor, t *events.Table) *events.Table {
	byName := make(map[string]*events.Column, len(predecessor.Columns))
	for i := range predecessor.Columns {
		byName[strings.ToLower(qualified(predecessor, &predecessor.Columns[i]))] = &predecessor.Columns[i]
	}
	return withOtherNames(t, func(c *events.Column) {
		for _, name := range append(slices.Clone(c.LikeNames), qualified(predecessor, c)) {
			if old := byName[strings.ToLower(name)]; old != nil {
				c.FormerNames = slices.Concat(old.FormerNames, []string{qualified(predecessor, old)}, c.FormerNames)
				c.LikeNames = slices.Concat(old.LikeNames, c.LikeNames)
				inheritSources(c, predecessor, old)
			}
		}
	})
}

// Rename returns the last known definition of a table whose present one is Lost, under the names that the statement gives.
func (e Effect) Rename(last *events.Table) *events.Table {
	t := *last
	t.TableName, t.Columns = e.To, slices.Clone(last.Columns)
	for i, c := range t.Columns {
		t.Columns[i].Name = cmp.Or(e.renames[strings.ToLower(c.Name)], c.Name)
	}
	return withFormerNames(last, &t)
}

// withOtherNames returns t with the lists that set gives its columns, tidied. That is t itself if none changes.
func withOtherNames(t *events.Table, set func(*events.Column)) *events.Table {
	result := t
	for i, c := range t.Columns {
		set(&c)
		own := []string{qualified(t, &c)}
		c.FormerNames = tidy(c.FormerNames, own)
		c.LikeNames = tidy(c.LikeNames, append(own, c.FormerNames...))
		c.FormerInputs = tidy(c.FormerInputs, own)
		if was := &t.Columns[i]; slices.Equal(c.FormerNames, was.FormerNames) && slices.Equal(c.LikeNames, was.LikeNames) &&
			slices.Equal(c.FormerInputs, was.FormerInputs) && c.Untraced == was.Untraced {
			continue
		}
		if result == t {
			result = new(*t)
			result.Columns = slices.Clone(t.Columns)
		}
		result.Columns[i] = c
	}
	return result
}

// tidy returns the names without repeats and without those in known. Of too many it keeps the first
// and the last, since a rule was most likely written for the first name or a recent one.
func tidy(names, known []string) (kept []string) {
	for _, name := range names {
		if !slices.Contains(known, name) && !slices.Contains(kept, name) {
			kept = append(kept, name)
		}
	}
	if extra := len(kept) - maxOtherNames; extra > 0 {
		return slices.Delete(kept, maxOtherNames/2, maxOtherNames/2+extra)
	}
	return kept
}
