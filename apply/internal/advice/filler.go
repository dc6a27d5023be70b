package advice

import (
	"fmt"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/internal/base/human"
	"github.com/replicant-cdc/replicant/settings"
)

// filler recommends what lets MySQL's rows go into tables that exist. It leaves their definitions alone.
type filler struct {
	*Advisor
	*sheet
}

// seedRows is the most rows in one table that are taken for the work of migrations or an installer.
const seedRows = 100_000

func (f filler) adapt() {
	filled := slices.DeleteFunc(slices.Clone(f.tables), func(t *table) bool { return t.existing == nil || t.leftOut })
	f.chooseExistingRows(filled)
	for _, t := range filled {
		f.leaveOutMissing(t)
		if t.isPortableLedger() && t.rows > 0 && t.existing.Rows > 0 && t.rows != t.existing.Rows {
			f.note("%s records %s in MySQL and %d in the target, and the copy brings MySQL's record. "+
				"Run the same migrations on both first, or the record will not describe the target's schema.", t, human.Counted(t.rows, "migration"), t.existing.Rows)
		}
	}
	f.chooseConversions()
	f.chooseTriggers(filled)
}

// isStranger reports whether a table's namesake in the target lacks most of its columns, and so is probably another program's.
func (t *table) isStranger() bool {
	var paired int
	for _, c := range t.columns {
		if c.existing != nil {
			paired++
		}
	}
	return 2*paired < len(t.columns)
}

func (f filler) chooseExistingRows(filled []*table) {
	var seeded, foreign []string
	var rows int64
	for _, t := range filled {
		name := t.existing.Name.Schema + "." + t.existing.Name.Name
		switch {
		case t.existing.Rows == 0, f.given.MergeOf(t.TableName) != nil: // a merged table may hold the shards of other streams
		case t.existing.Rows > seedRows, t.isStranger(), t.existing.Streamed: // after a cutover, those are the application's live rows
			foreign = append(foreign, name)
		default:
			seeded, rows = append(seeded, name), rows+t.existing.Rows
		}
	}
	switch {
	case f.in.Given.ExistingRows != "":
	case len(foreign) > 0:
		f.note("The target has rows in %s that do not look like the work of migrations. Make sure that this is the right database. "+
			`Then set target.existing_rows to "replace", which deletes them, or to "keep".`, some(foreign))
	case len(seeded) > 0:
		f.recommend(settings.Recommendation{
			Setting: "target.existing_rows", Value: "replace", Lossy: true,
			Reason: fmt.Sprintf("The target has %s in %s, as migrations leave them. They are deleted or overwritten, so that each table equals MySQL's, "+
				"whose other rows refer to MySQL's ids. Remove this setting if the target has rows that you need.", human.Counted(rows, "row"), some(seeded)),
		})
	}
}

// canBeLeftOut reports whether columns.exclude is the way to deal with a column that the target lacks.
func (a *Advisor) canBeLeftOut(c *column) bool {
	return !c.hasDependents() && !c.table.isStranger() && len(a.in.Given.ColumnRules.Include) == 0 && !a.isRenamed(c)
}

// hasDependents reports whether leaving a column out would hide others, which refer to it or are computed from it.
func (c *column) hasDependents() bool {
	return c.referred || slices.ContainsFunc(c.table.columns, func(other *column) bool {
		return other.existing != nil && !other.existing.Computed &&
			slices.ContainsFunc(other.Inputs, func(input string) bool { return strings.EqualFold(input, c.Name) })
	})
}

func (a *Advisor) isRenamed(c *column) bool {
	return a.in.Given.Columns[c.key] != "" || a.in.Given.Columns[c.String()] != ""
}

func (f filler) leaveOutMissing(t *table) {
	if t.isStranger() {
		f.note("%s in the target lacks most columns of %s, and may be another program's. Give %[2]s another table with target.tables, or add it to source.exclude.",
			t.existing.Name, t)
		return
	}
	var otherwise string
	if spare := t.spareColumns(); len(spare) > 0 {
		otherwise = fmt.Sprintf(" If it has another name there, map it in target.columns instead: no column of MySQL's goes to %s.", some(spare))
	}
	for _, c := range t.columns {
		lack := fmt.Sprintf("The target has no column for %s", c)
		switch {
		case c.existing != nil, f.isRenamed(c):
		case c.hasDependents():
			f.note("%s. It is not left out, since the columns that refer to it or are computed from it would go with it.%s", lack, otherwise)
		case !c.leftOut:
			f.note("%s. Take it out of columns.include.%s", lack, otherwise)
		case c.inKey():
			f.leaveOutColumn(c, lack+", which is MySQL's key, so its values are not copied. An update or a delete then finds its row by the other columns."+otherwise, true)
		case c.Generated:
			f.leaveOutColumn(c, lack+", which MySQL computes from others."+otherwise, false)
		default:
			f.leaveOutColumn(c, fmt.Sprintf("%s, so its values are not copied. The table has %s.%s", lack, human.Counted(t.rows, "row"), otherwise), true)
		}
	}
}

// spareColumns returns those of the target's table that MySQL does not fill.
func (t *table) spareColumns() []string {
	return slices.DeleteFunc(t.existing.columnNames(), func(name string) bool {
		return slices.ContainsFunc(t.columns, func(c *column) bool { return c.existingName() == name })
	})
}
