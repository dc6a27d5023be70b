package advice

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/events"
)

// home is the search for the schema that has a database's tables.
type home struct {
	database string
	// tables leaves out those whose place the user has chosen.
	tables []*events.Table
	// usual is the schema that the settings give the database.
	usual string
	// found is the schema that has the tables, or empty. Doubtful lists those that might.
	found    string
	doubtful []string
}

// isPlaced reports whether the settings name a table's place in the target.
func isPlaced(m *mapping.Mapper, name events.TableName) bool {
	return m.Rules.Tables[name.String()] != "" || m.MergeOf(name) != nil
}

// findHomes goes by the tables' names. Advice to fill the wrong schema could cost its rows, so a doubt decides against it.
func (t *Target) findHomes(tables []*events.Table, m *mapping.Mapper) (homes []*home) {
	byDatabase := map[string]*home{}
	for _, table := range tables {
		if isPlaced(m, table.TableName) {
			continue
		}
		h := byDatabase[table.Database]
		if h == nil {
			h = &home{database: table.Database, usual: m.Table(table.TableName).Schema}
			byDatabase[h.database], homes = h, append(homes, h)
		}
		h.tables = append(h.tables, table)
	}
	holders := map[string][]string{}
	for _, schema := range slices.Sorted(maps.Keys(t.Schemas)) {
		for _, name := range t.Schemas[schema] {
			holders[strings.ToLower(name)] = append(holders[strings.ToLower(name)], schema)
		}
	}
	claims := map[string]int{}
	for _, h := range homes {
		h.search(t, holders, t.Begun || m.Rules.Databases[h.database] != "")
		claims[cmp.Or(h.found, h.usual)]++
	}
	for _, h := range homes {
		if h.found != "" && h.found != h.usual && claims[h.found] > 1 {
			h.found, h.doubtful = "", []string{h.found}
		}
	}
	return homes
}

// search takes the usual schema if that has any of the tables. Another must have half of them, and they must be half of its own.
func (h *home) search(t *Target, holders map[string][]string, settled bool) {
	shared := map[string]int{}
	for _, table := range h.tables {
		for _, schema := range holders[strings.ToLower(table.Name)] {
			shared[schema]++
		}
	}
	if shared[h.usual] > 0 || settled {
		h.found = h.usual
		return
	}
	var likely []string
	for _, schema := range slices.Sorted(maps.Keys(shared)) {
		if 2*shared[schema] < len(h.tables) {
			continue
		}
		h.doubtful = append(h.doubtful, schema)
		if 2*shared[schema] >= len(t.Schemas[schema]) {
			likely = append(likely, schema)
		}
	}
	if len(likely) == 1 {
		h.found, h.doubtful = likely[0], nil
	}
}

// candidates returns the tables of the target that may be meant for some of MySQL's.
func (t *Target) candidates(tables []*events.Table, m *mapping.Mapper) []postgres.Name {
	names := map[postgres.Name]bool{}
	for _, h := range t.findHomes(tables, m) {
		for _, name := range t.Schemas[h.found] {
			names[postgres.Name{Schema: h.found, Name: name}] = true
		}
	}
	for _, table := range tables {
		if isPlaced(m, table.TableName) {
			names[m.Table(table.TableName)] = true
		}
	}
	return slices.Collect(maps.Keys(names))
}
