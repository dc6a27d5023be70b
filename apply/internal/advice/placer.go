package advice

import (
	"fmt"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/internal/base/human"
)

// placer finds the table and the column of the target for each of MySQL's, and recommends the names that lead there.
type placer struct {
	*Advisor
	*sheet
	// paired has the tables of the target that one of MySQL's goes to.
	paired map[*Table]bool
}

func (p placer) place() {
	if p.in.Target.Begun {
		p.note("The stream has begun, so its names and types are settled, and none is recommended. " +
			"This plan holds only if it has the --config that the stream runs with.")
		p.pairAsGiven(func(*table) bool { return true })
		return
	}
	p.set("target.profile", applicationProfile, "The tables that replicant creates get the types that programs expect, such as boolean, varchar(n) and time, "+
		"and text that compares without case where MySQL's does. A value that does not fit stops the stream.")
	homes := p.in.Target.findHomes(p.in.Tables, p.given)
	p.pairAsGiven(func(t *table) bool { return isPlaced(p.given, t.TableName) })
	p.reserveSearchIndexes()
	for _, h := range homes {
		p.moveIn(h)
	}
	p.chooseCase()
	for _, h := range homes {
		if h.found == "" {
			p.chooseNewSchema(h, len(homes) == 1)
		}
	}
	p.divertSearchIndexes()
	p.mapNames()
}

// pairAsGiven gives tables the place that the user's settings name, if the target has it.
func (p placer) pairAsGiven(test func(*table) bool) {
	for _, t := range p.tables {
		if existing := p.in.Target.Tables[p.given.Table(t.TableName)]; existing != nil && test(t) {
			p.pair(t, existing)
		}
	}
}

func (p placer) pair(t *table, existing *Table) {
	t.existing, p.paired[existing] = existing, true
	var unmapped []string
	free := existing.columnNames()
	for _, c := range t.columns {
		name := p.given.Column(t.Table, c.position)
		c.existing = existing.Column(name)
		if c.existing != nil {
			free = slices.DeleteFunc(free, func(other string) bool { return other == name })
		} else if !p.isRenamed(c) {
			unmapped = append(unmapped, c.Name)
		}
	}
	for ours, theirs := range matchNames(unmapped, free) {
		t.column(ours).existing = existing.Column(theirs)
	}
	if p.in.Target.Begun {
		return
	}
	t.leftOut = t.isEngineLedger() && existing.Rows > 0
	for _, c := range t.columns {
		c.leftOut = c.existing == nil && p.canBeLeftOut(c)
	}
}

// moveIn pairs a database's tables with those of the schema that was found for it.
func (p placer) moveIn(h *home) {
	free := p.unpairedIn(h.found)
	var ours, theirs []string
	for _, t := range h.tables {
		ours = append(ours, t.Name)
	}
	for _, t := range free {
		theirs = append(theirs, t.Name.Name)
	}
	pairs := map[*table]*Table{}
	var unmatched []*table
	var columns, shared int
	matches := matchNames(ours, theirs)
	for _, definition := range h.tables {
		t := p.named[definition.TableName]
		existing := p.in.Target.Tables[postgres.Name{Schema: h.found, Name: matches[t.Name]}]
		if existing == nil {
			unmatched = append(unmatched, t)
			continue
		}
		pairs[t] = existing
		columns, shared = columns+len(t.columns), shared+sharedColumns(t, existing)
	}
	if h.found != "" && h.found != h.usual && 4*shared < 3*columns {
		h.found, h.doubtful = "", []string{h.found}
	}
	if len(h.doubtful) > 0 {
		p.note("The target has tables named like those of %s in %s, and it is not clear that they are meant for it. "+
			"If the application's migrations made them, name their schema in target.databases and plan again.", h.database, some(quoted(h.doubtful)))
	}
	if h.found == "" || len(pairs) == 0 {
		return
	}
	for t, existing := range pairs {
		p.pair(t, existing)
	}
	for t, existing := range matchRenamed(unmatched, p.unpairedIn(h.found)) {
		p.pair(t, existing)
	}
	if h.found != h.usual {
		p.enter("target.databases", h.database, h.found,
			fmt.Sprintf("This schema has %d of the database's %s already, so they are filled as they are.", len(pairs), human.Counted(int64(len(h.tables)), "table")))
	}
	p.noteUnpaired(h, unmatched)
}

func quoted(schemas []string) (names []string) {
	for _, schema := range schemas {
		names = append(names, "schema "+postgres.Quote(schema))
	}
	return names
}

// unpairedIn returns the tables of a schema that none of MySQL's goes to.
func (p placer) unpairedIn(schema string) (free []*Table) {
	for _, name := range p.in.Target.Schemas[schema] {
		if t := p.in.Target.Tables[postgres.Name{Schema: schema, Name: name}]; t != nil && !p.paired[t] {
			free = append(free, t)
		}
	}
	return free
}

func (p placer) noteUnpaired(h *home, unmatched []*table) {
	missing := slices.DeleteFunc(unmatched, func(t *table) bool { return t.existing != nil })
	if len(missing) > 0 {
		p.note("The target has no table for %s, so replicant creates one. If the application has no use for such a table there, add it to source.exclude. "+
			"If it has another name there, give that in target.tables.", all(namesOf(missing)))
	}
	var extra []string
	for _, t := range p.unpairedIn(h.found) {
		extra = append(extra, h.found+"."+t.Name.Name)
	}
	if len(extra) > 0 {
		p.note("No table of %s goes to %s in the target. Such a table stays as it is.", h.database, some(extra))
	}
}

// chooseNewSchema puts a lone database where a program looks for its tables without being told.
func (p placer) chooseNewSchema(h *home, alone bool) {
	const public = "public"
	_, prepared := p.in.Target.Schemas[h.usual]
	isFree := p.in.Target.PublicIsUsable && len(p.in.Target.Schemas[public]) == 0
	if alone && !prepared && isFree && len(h.tables) == len(p.tables) {
		p.enter("target.databases", h.database, public, "A program finds tables in this schema without a search_path, and it has none yet.")
	}
}

// chooseCase recommends lower-case names where the target has them, or where the application's SQL is likely to ask for them.
func (p placer) chooseCase() {
	var capitals, lowered, kept []string
	var quoter framework
	lower := mapping.Rules{LowerNames: true}
	look := func(name, whole, existing string, t *table) {
		switch {
		case name == lower.Fold(name):
		case existing == lower.Fold(name):
			lowered = append(lowered, whole)
		case existing == name:
			kept = append(kept, whole)
		case t.existing == nil && t.framework != "":
			quoter = t.framework
		case t.existing == nil:
			capitals = append(capitals, whole)
		}
	}
	folded := map[string]*table{}
	for _, t := range p.tables {
		if twin := folded[lower.Fold(t.String())]; twin != nil && p.in.Given.Names == "" {
			p.note("%s and %s differ only in case, so names keep their case, and the application must quote those with capitals.", twin, t)
			return
		}
		folded[lower.Fold(t.String())] = t
		look(t.Name, t.String(), t.existingName(), t)
		for _, c := range t.columns {
			look(c.Name, c.String(), c.existingName(), t)
		}
	}
	switch {
	case len(kept) > 0, quoter != "": // each recognised framework quotes the names in its SQL
	case len(lowered) > 0:
		p.set("target.names", "lower", fmt.Sprintf("The target has %s in lower case.", some(lowered)))
	case len(capitals) > 0:
		p.set("target.names", "lower", fmt.Sprintf("The target lower-cases a name that SQL does not quote, and so would not find %s. "+
			"Remove this setting if the application quotes its names, as many ORMs do.", some(capitals)))
	}
}

func (t *table) existingName() string {
	if t.existing == nil {
		return ""
	}
	return t.existing.Name.Name
}

func (c *column) existingName() string {
	if c.existing == nil {
		return ""
	}
	return c.existing.Name
}

// mapNames adds an entry for each pair that the settings so far would miss.
func (p placer) mapNames() {
	const otherName = "This is its name in the target."
	m := p.mapper(p.Settings)
	for _, t := range p.tables {
		if t.leftOut {
			p.leaveOutTable(t, "This table records which migration scripts have run. MySQL's scripts are not the target's, so the target keeps its own record.")
		}
		if t.existing == nil || t.leftOut {
			continue
		}
		if name := t.existing.Name; m.Table(t.TableName) != name {
			reason := otherName
			if len(matchNames([]string{t.Name}, []string{name.Name})) == 0 {
				reason = "The target has no table of this name, and only this one has the same columns. Make sure that it is meant."
			}
			p.enter("target.tables", t.String(), name.Schema+"."+name.Name, reason)
		}
		for _, c := range t.columns {
			if c.existing != nil && m.Column(t.Table, c.position) != c.existing.Name {
				p.enter("target.columns", c.key, c.existing.Name, otherName)
			}
		}
	}
}
