package advice

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/human"
	"github.com/replicant-cdc/replicant/settings"
)

const applicationProfile = "application"

// typist recommends types for the columns that the stream creates, where the profile's will not do.
type typist struct {
	*Advisor
	*sheet
}

// narrowing is a type of the application profile that does not hold all values of MySQL's.
type narrowing struct {
	kind    sqltype.Kind
	applies func(c *events.Column) bool
	misfits func(v events.Value) bool
	// words describes the values that do not fit.
	words string
}

// misfit is the trait of a value that its column's narrowing does not hold.
const misfit trait = "misfit"

var narrowings = []narrowing{
	{
		kind: sqltype.Bool, words: "other than 0 and 1",
		applies: func(c *events.Column) bool { return c.Type == events.TinyInt && c.Length == 1 },
		misfits: func(v events.Value) bool { return v.Uint() > 1 },
	},
	{
		kind: sqltype.Int8, words: "of 2^63 or more",
		applies: func(c *events.Column) bool { return c.Type == events.BigInt && c.Unsigned },
		misfits: func(v events.Value) bool { return v.Uint() > math.MaxInt64 },
	},
	{
		kind: sqltype.Time, words: "outside a day's 24 hours",
		applies: func(c *events.Column) bool { return c.Type == events.Time },
		misfits: func(v events.Value) bool { return v.Int() < 0 || v.Int() >= (24*time.Hour).Microseconds() },
	},
}

func narrowingOf(c *column) *narrowing {
	if i := slices.IndexFunc(narrowings, func(n narrowing) bool { return n.applies(c.Column) }); i >= 0 {
		return &narrowings[i]
	}
	return nil
}

func typeProbes(c *column) []probe {
	if n := narrowingOf(c); n != nil {
		return []probe{probeOf(misfit, n.misfits)}
	}
	return frameworkProbes(c)
}

func (y typist) choose() {
	if y.Settings.Profile != applicationProfile {
		return
	}
	y.suitDjango()
	y.suitLaravel()
	y.suitRails()
	y.suitJSON()
	y.makeExceptions()
}

// isOpen reports whether a column's type is still to be chosen.
func (y typist) isOpen(c *column) bool {
	return c.isCreated() && c.Mask.Kind == "" && !y.given.IsChosen(c.table.Table, c.position) && !y.isConverted(c)
}

// makeExceptions gives the lossless type to the columns whose values do not fit the profile's, and to their kin.
func (y typist) makeExceptions() {
	profile, lossless := y.mapper(y.Settings), y.mapper(settings.Target{})
	causes := map[*kin]string{}
	var flags []string
	for _, c := range y.columns(y.isOpen) {
		n := narrowingOf(c)
		if _, entered := y.Settings.Types[c.key]; entered || n == nil || profile.Type(c.table.Table, c.position).Kind != n.kind {
			continue
		}
		if _, known := causes[c.kin]; !known {
			causes[c.kin] = n.cause(c.kin.columns)
		}
		if causes[c.kin] == "" {
			if n.kind == sqltype.Bool && c.table.framework == "" {
				flags = append(flags, c.String())
			}
			continue
		}
		reason := fmt.Sprintf("%s, which the profile's %s cannot hold.", causes[c.kin], n.kind)
		if len(c.kin.columns) > 1 {
			reason += " Columns that a foreign key joins, or that are merged, need one type."
		}
		y.recommend(settings.Recommendation{
			Setting: "target.types", Key: c.key, Value: lossless.Type(c.table.Table, c.position).String(), Reason: reason, Columns: c.shards(),
		})
	}
	if len(flags) > 0 {
		y.note(`TINYINT(1) becomes boolean in %s. SQL that compares such a column with a number, as in "= 1", fails there. `+
			`If the application's does, add "tinyint(1)" = "int2" to target.types.`, some(flags))
	}
}

// cause says why some columns do not fit, or nothing if they do.
func (n *narrowing) cause(columns []*column) string {
	for _, c := range columns {
		if count := c.counts[misfit]; count > 0 {
			return fmt.Sprintf("%s has %s %s", c, human.Counted(count, "value"), n.words)
		}
	}
	for _, c := range columns {
		if c.Default.Kind != events.LiteralDefault || !n.applies(c.Column) {
			continue
		}
		if v, err := c.Parse(c.Default.Text); err == nil && n.misfits(v) {
			return fmt.Sprintf("%s has a default %s", c, n.words)
		}
	}
	return ""
}

// shards returns the names of the columns that c's key stands for.
func (c *column) shards() (names []string) {
	if c.key == c.String() {
		return []string{c.key}
	}
	for _, relative := range c.kin.columns {
		if relative.key == c.key {
			names = append(names, relative.String())
		}
	}
	return names
}

// giveType recommends a type for the open columns that pass a test. If that is all the columns of a MySQL type,
// one rule says so, which also serves those that are added while the stream runs.
func (y typist) giveType(mysqlType, to, reason string, test func(*column) bool) {
	rule := mapping.Mapper{Rules: mapping.RulesOf(settings.Target{Types: map[string]string{mysqlType: to}})}
	ofType := y.columns(func(c *column) bool { return rule.IsChosen(c.table.Table, c.position) })
	var open []*column
	isWhole := len(ofType) > 0
	for _, c := range ofType {
		switch {
		case y.isOpen(c) && test(c):
			open = append(open, c)
		case c.existing == nil || c.existing.Type.Bare() != sqltype.Parse(to).Bare() || !test(c):
			isWhole = false
		}
	}
	if len(open) == 0 {
		reason = "The target has this type for every such column, so one that is added while the stream runs gets it too."
	}
	if isWhole && y.enter("target.types", mysqlType, to, reason) {
		return
	}
	for _, c := range open {
		y.enter("target.types", c.key, to, reason)
	}
}
