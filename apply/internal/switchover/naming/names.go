package naming

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
	"github.com/replicant-cdc/replicant/events"
)

// primary is MySQL's name for every primary key.
const primary = "PRIMARY"

// Names has the name that each of MySQL's indexes is to have in the target.
//
// MySQL's names are unique within a table, and PostgreSQL's within a schema. Where several tables have an index of one
// name, each gets its table's name in front. So no name depends on the order of the tables.
type Names struct{ byIndex map[index]string }

// index is one of MySQL's indexes, by its table in the target.
type index struct {
	table  postgres.Name
	source string
}

// Index returns the name for one of MySQL's indexes of a table that replicant has made.
func (n Names) Index(t *change.Table, source string) string {
	return n.byIndex[index{t.Shape.Name, source}]
}

// Choose names the indexes of all the tables that replicant has made.
func Choose(ctx context.Context, s *change.Schema) (Names, error) {
	holders, err := readHolders(ctx, s)
	if err != nil {
		return Names{}, err
	}
	c := chooser{rules: &s.Mapper.Rules, perTable: s.Mapper.Dialect.Name == postgres.CockroachDB.Name, holders: holders, wanted: map[slot]int{}}
	var indexes []candidate
	for _, t := range s.Tables {
		indexes = append(indexes, c.candidatesOf(t)...)
	}
	for _, x := range indexes {
		c.wanted[c.slotOf(x, x.plain)]++
	}
	names := Names{byIndex: make(map[index]string, len(indexes))}
	for _, x := range indexes {
		if name := x.plain; c.wanted[c.slotOf(x, name)] == 1 && c.isFree(x, name) {
			names.byIndex[x.index] = name
		}
	}
	for _, x := range indexes {
		if names.byIndex[x.index] == "" {
			names.byIndex[x.index] = c.qualified(x)
		}
	}
	return names, nil
}

// candidate is an index that needs a name.
type candidate struct {
	index
	// plain is the name that it gets unless that clashes.
	plain string
	// constraints has the names that are taken on its table, if it is to be a constraint too.
	constraints []string
}

// slot is a name within what it must be unique in: a schema or, on CockroachDB, a table.
type slot struct {
	within postgres.Name
	name   string
}

type chooser struct {
	rules    *mapping.Rules
	perTable bool
	// holders gives the table that each name of a schema belongs to now. That of anything but an index belongs to none.
	holders map[postgres.Name]string
	wanted  map[slot]int
}

func (c *chooser) candidatesOf(t *change.Table) (found []candidate) {
	if !t.Made {
		return nil
	}
	var constraints []string
	for _, k := range t.Source.ForeignKeys {
		constraints = append(constraints, mapping.Fit(c.rules.Fold(k.Name)))
	}
	for _, k := range t.Constraints {
		if k.Type != "u" && k.Type != "p" {
			constraints = append(constraints, k.Name)
		}
	}
	add := func(x events.Index) {
		named := candidate{index: index{t.Shape.Name, x.Name}, plain: cut(c.rules.Fold(x.Name), "")}
		if x.Name == primary {
			named.plain = cut(t.Shape.Name.Name, "_pkey")
		}
		if x.Unique {
			named.constraints = constraints
		}
		if !slices.ContainsFunc(found, func(other candidate) bool { return other.index == named.index }) {
			found = append(found, named)
		}
	}
	add(events.Index{Name: primary, Unique: true})
	for _, shard := range t.Shards {
		for _, x := range shard.Source.Indexes {
			add(x)
		}
	}
	return found
}

func (c *chooser) slotOf(x candidate, name string) slot {
	if c.perTable {
		return slot{x.table, name}
	}
	return slot{postgres.Name{Schema: x.table.Schema}, name}
}

// isFree reports whether nothing in the target stands in the way of a name. The table's own index does not, since an earlier cutover may have named it.
func (c *chooser) isFree(x candidate, name string) bool {
	holder, isHeld := c.holders[postgres.Name{Schema: x.table.Schema, Name: name}]
	return (c.perTable || !isHeld || holder == x.table.Name) && !slices.Contains(x.constraints, name)
}

// qualified returns the name with its table's in front, and then with the first number that makes it free.
func (c *chooser) qualified(x candidate) string {
	base := x.table.Name + "_" + x.plain
	if x.source == primary {
		base = x.plain
	}
	name := cut(base, "")
	for n := 1; c.wanted[c.slotOf(x, name)] > 0 || !c.isFree(x, name); n++ {
		name = cut(base, strconv.Itoa(n))
	}
	c.wanted[c.slotOf(x, name)]++
	return name
}

// cut shortens a name so that it fits with an ending. Unlike mapping.Fit, it gives what the server makes of the long name in a migration.
func cut(name, ending string) string {
	const longest = 63
	return strings.ToValidUTF8(name[:min(len(name), longest-len(ending))], "") + ending
}

const holdersSQL = `SELECT c.relname, t.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN pg_index i ON i.indexrelid = c.oid LEFT JOIN pg_class t ON t.oid = i.indrelid WHERE n.nspname = $1`

func readHolders(ctx context.Context, s *change.Schema) (map[postgres.Name]string, error) {
	holders, isRead := map[postgres.Name]string{}, map[string]bool{}
	for _, t := range s.Tables {
		name := t.Shape.Name
		holders[name] = ""
		if isRead[name.Schema] || s.DB == nil || s.Mapper.Dialect.Name == postgres.CockroachDB.Name {
			continue
		}
		isRead[name.Schema] = true
		result, err := s.DB.Run(ctx, postgres.SQL(holdersSQL, name.Schema))
		if err != nil {
			return nil, fmt.Errorf("list the names in schema %q of the target: %w", name.Schema, err)
		}
		for _, row := range result.Rows {
			holders[postgres.Name{Schema: name.Schema, Name: string(row[0])}] = string(row[1])
		}
	}
	return holders, nil
}
