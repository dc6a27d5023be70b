package plan

import (
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/union"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/zone"
)

// Unions plans for merged tables and their shards.
type Unions struct{ *Planner }

func (p *Planner) Unions() Unions { return Unions{p} }

// UnionRules returns the rules by which the definitions of shards are united in this target.
func (p Unions) UnionRules() union.Rules {
	rules := union.Rules{
		KeepsValues: p.Keep || p.KeepsDeleted,
		KeepsRows:   p.KeepsDeleted,
		InUTC:       p.Rules.DatetimeZone == "" || p.Rules.DatetimeZone == zone.UTC,
		AnyNumber:   sqltype.Of(sqltype.Numeric),
	}
	if p.Dialect.FewTypes {
		rules.AnyNumber = mapping.WideNumeric
	}
	return rules
}

// unmapped returns a planner that takes names as they are. The definitions of merged tables have the target's already.
func (p Unions) unmapped() Unions {
	mapper, planner := *p.Mapper, *p.Planner
	planner.Mapper, mapper.Rules = &mapper, p.Rules.Unmapped()
	return Unions{&planner}
}

// define returns a definition as a table, for whose columns an unmapped planner then gives the stored types.
func (p Unions) define(name postgres.Name, d *union.Definition) *events.Table {
	t := d.Table(events.TableName{Database: name.Schema, Name: name.Name})
	for i, c := range d.Columns {
		if p.Type(t, i).String() != c.Stored {
			p.Rules.Types[t.String()+"."+c.Name] = c.Stored
		}
	}
	return t
}

// UnionIndexes returns the secondary indexes of a merged table, and the names of those that cannot be carried over.
func (p Unions) UnionIndexes(name postgres.Name, d *union.Definition) (indexes []Index, skipped []string) {
	p = p.unmapped()
	return p.Indexes().Of(p.define(name, d))
}

// Uniting is a change from one definition of a merged table to the next.
type Uniting struct {
	Name postgres.Name
	// Shape and From are nil if the table is to be created.
	Shape    *catalog.Table
	From, To *union.Definition
	// Shards holds the definitions that To unites.
	Shards []union.Definition
	// Made and Dependents are as in an Alteration. Indexes names those that the table has of ours.
	Made       bool
	Dependents catalog.Dependents
	Indexes    map[string]string
}

// United is how a merged table follows a Uniting.
type United struct {
	Outcome
	// Indexes names those that it should then have. They are built later.
	Indexes map[string]string
	// Lost lists the columns whose values the steps leave wrong or missing. It has the key's if they remove the rows.
	Lost []string
}

// createMerged is Create with a shard column that sorts by its bytes. Each step down the key compares labels,
// and doing that by a locale makes an insert cost half as much again.
func (p Unions) createMerged(name postgres.Name, t *events.Table, merges []mapping.Merge) store.Step {
	columns := p.definitions(t, p.Type, false, p.Rules.MarkColumn)
	for i, c := range t.Columns {
		isShardColumn := slices.ContainsFunc(merges, func(m mapping.Merge) bool { return m.MayFeed(name) && m.ShardColumn == c.Name })
		if isShardColumn && p.Dialect.SortsByLocale {
			columns[i] += ` COLLATE "C"`
		}
	}
	return p.createWith(name, name.Name, t, columns, catalog.Shard{})
}

// Unite plans a Uniting. It gives no row a value, so a new column is NULL in all.
func (p Unions) Unite(u Uniting) (united United, err error) {
	rules, merges := p.UnionRules(), p.Rules.Merges
	p = p.unmapped()
	after := p.define(u.Name, u.To)
	if u.Shape == nil {
		united.Steps = slices.Concat(p.Prerequisites(after), []store.Step{p.createMerged(u.Name, after, merges)}, p.Identify(u.Name, after))
		united.Indexes = p.Indexes().Name(after, nil)
		return united, nil
	}
	for i := range after.Columns {
		// A column that all shards have as it comes is for those that join. No row that is there has a value for it.
		c := &after.Columns[i]
		c.Generated = u.From.Column(c.Name) == nil && !c.Nullable
	}
	change := Alteration{
		TableChange: events.TableChange{Before: p.define(postgres.Name{}, u.From), After: after},
		Shape:       u.Shape, Made: u.Made, Dependents: u.Dependents,
		StaleRows: !catalog.SameColumns(u.From.Key, u.To.Key),
	}
	change.cast = func(c *column) string {
		cast, exact := rules.Cast(canonical(c.stored.Type), c.sqlType, union.ColumnsNamed(u.Shards, c.name)...)
		if !exact {
			united.Lost = append(united.Lost, c.name)
		}
		return cast
	}
	united.Outcome, err = p.Alter(change)
	if err != nil {
		return United{}, err
	}
	for _, c := range u.To.Columns {
		vanished := u.From.Column(c.Name) != nil && u.Shape.Column(c.Name) == nil
		if vanished || united.Emptied && slices.Contains(u.To.Key, c.Name) {
			united.Lost = append(united.Lost, c.Name)
		}
	}
	if u.Made {
		surviving := united.Surviving(u.Indexes)
		if united.Rebuilt {
			surviving = nil
		}
		united.Indexes = p.Indexes().Name(after, surviving)
		united.Steps = append(p.Indexes().DropReplaced(u.Name.Schema, surviving, united.Indexes), united.Steps...)
	}
	return united, nil
}

// Lock returns the statement that keeps other sessions off a table until the transaction ends.
func Lock(name postgres.Name) postgres.Statement {
	return postgres.SQL("LOCK TABLE " + name.String() + " IN ACCESS EXCLUSIVE MODE")
}
