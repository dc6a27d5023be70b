package advice

import (
	"bytes"
	"maps"
	"regexp"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/events"
)

// trait is something that a value may have. Only counts of traits are kept, so no advice can show a value.
type trait string

const (
	invalidText trait = "invalid text"
	// refused is a value that stops the stream whatever the settings for odd values say.
	refused trait = "refused"
	// serialized is a value with a NUL that PHP's serialize has written.
	serialized trait = "serialized"
)

// changedBy is the trait of the values that a setting such as target.nul changes.
func changedBy(setting mapping.Conversion) trait { return trait(setting) }

// probe adds the traits of a value that is not NULL to counts.
type probe func(v events.Value, counts map[trait]int64)

func probeOf(t trait, has func(events.Value) bool) probe {
	return func(v events.Value, counts map[trait]int64) {
		if has(v) {
			counts[t]++
		}
	}
}

func (a *Advisor) chooseProbes() {
	lenient := a.draft.Settings
	lenient.NUL, lenient.InvalidDates = "replace", "null"
	m := a.mapper(lenient)
	for _, c := range a.columns(func(*column) bool { return true }) {
		if !c.Type.IsInteger() || m.Recoder(c.table.Table, c.position) != nil {
			c.probes = append(c.probes, oddValueProbe(m.Codec(c.table.Table, c.position, c.destination(m))))
		}
		if c.isCreated() {
			c.probes = append(c.probes, typeProbes(c)...)
		} else {
			c.probes = append(c.probes, conversionProbes(c)...)
		}
	}
}

// destination returns the target's column, as it is or as it will be created.
func (c *column) destination(m *mapping.Mapper) catalog.Column {
	if c.existing != nil {
		return *c.existing
	}
	t, i := c.table.Table, c.position
	return catalog.Column{Name: m.Column(t, i), Type: m.Type(t, i), NotNull: m.NotNull(t, i)}
}

// phpObject matches the start of a serialized object. PHP puts NULs around the names of its private properties.
var phpObject = regexp.MustCompile(`\bO:\d+:\\?"`)

// oddValueProbe asks the stream's own converter, so that the advice cannot disagree with the stream.
func oddValueProbe(codec *mapping.Codec) probe {
	return func(v events.Value, counts map[trait]int64) {
		if codec.Passes(v) {
			return
		}
		switch _, by, err := codec.Convert(v); {
		case err != nil:
			counts[refused]++
		case by == mapping.NUL && phpObject.Match(v.Bytes()):
			counts[serialized]++
			counts[changedBy(by)]++
		case by != "":
			counts[changedBy(by)]++
		}
	}
}

// Observer counts what the advice needs to know of a table's rows. It is for one goroutine.
type Observer struct {
	advisor *Advisor
	table   *table
	// columns and counts go by the position in a row. A column that the Advisor does not know is nil.
	columns []*column
	counts  []map[trait]int64
	rows    int64
	// appAt is the position of django_migrations.app, or -1.
	appAt int
	apps  map[string]bool
}

// Observer returns an observer of rows that have the given definition. It passes over a column that has been added or retyped since New.
func (a *Advisor) Observer(definition *events.Table) *Observer {
	o := &Observer{advisor: a, table: a.named[definition.TableName], appAt: -1, apps: map[string]bool{}}
	if o.table == nil {
		return o
	}
	for i, seen := range definition.Columns {
		c := o.table.column(seen.Name)
		if c != nil && (c.Type != seen.Type || c.Unsigned != seen.Unsigned) {
			c = nil
		}
		if c != nil && c.Name == "app" && c.table.Name == djangoLedger {
			o.appAt = i
		}
		o.columns, o.counts = append(o.columns, c), append(o.counts, map[trait]int64{})
	}
	return o
}

// maxApps bounds the memory that the names of a project's apps take. Large projects have a few hundred.
const maxApps = 10_000

// Observe takes a row as MySQL has it, after the user's filters and masks. It keeps no reference to it.
func (o *Observer) Observe(row []events.Value) {
	o.rows++
	for i, c := range o.columns {
		if v := row[i]; c != nil && !v.IsNull() && !v.IsAbsent() {
			for _, count := range c.probes {
				count(v, o.counts[i])
			}
		}
	}
	if o.appAt >= 0 && len(o.apps) < maxApps {
		o.apps[string(bytes.ToLower(row[o.appAt].Bytes()))] = true
	}
}

// ObserveInvalidText counts a value that has no form in Unicode, in the column at that position of a row.
func (o *Observer) ObserveInvalidText(column int) {
	if o.table != nil {
		o.counts[column][invalidText]++
	}
}

// Close hands the counts to the Advisor. Several observers may do that at once.
func (o *Observer) Close() {
	if o.table == nil {
		return
	}
	o.advisor.counting.Lock()
	defer o.advisor.counting.Unlock()
	o.table.rows += o.rows
	maps.Copy(o.table.apps, o.apps)
	for i, c := range o.columns {
		for t, count := range o.counts[i] {
			if c != nil {
				c.counts[t] += count
				c.kin.counts[t] += count
			}
		}
	}
	o.table = nil
}
