package survey

import (
	"context"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/plan"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/union"
)

// DDL is what a new stream runs in the target, apart from making its own tables.
type DDL struct {
	// Tables runs before the copy, and Indexes after it.
	Tables, Indexes []string
	// IndexCounts has the number of secondary indexes that each table of the target is given.
	IndexCounts map[postgres.Name]int
}

// placeholder stands for the random end that a stream gives some names.
const placeholder = "xxxxxxxx"

// DDL plans the tables that the target lacks, with the stream's planner.
func (l *Layout) DDL(ctx context.Context, hasSchema func(context.Context, string) (bool, error)) (*DDL, error) {
	planner := &plan.Planner{
		Mapper: l.Mapper, KeepsDeleted: l.Settings.IgnoreDeletes || l.Mapper.Rules.MarkColumn != "", Token: func() string { return placeholder },
	}
	ddl, asked, said := &DDL{IndexCounts: map[postgres.Name]int{}}, map[string]bool{}, map[string]bool{}
	for _, t := range l.Tables {
		shards := l.byTarget[t.Target]
		if t.Existing != nil || t != shards[0] {
			continue
		}
		if schema := t.Target.Schema; !asked[schema] {
			asked[schema] = true
			switch exists, err := hasSchema(ctx, schema); {
			case err != nil:
				return nil, err
			case !exists:
				ddl.Tables = append(ddl.Tables, store.SchemaCreation(schema))
			}
		}
		c, err := creationOf(planner, shards)
		if err != nil {
			return nil, err
		}
		for _, step := range c.steps {
			if !said[step.SQL] { // tables share their types
				said[step.SQL], ddl.Tables = true, append(ddl.Tables, step.SQL)
			}
		}
		if l.Settings.SkipIndexes {
			continue
		}
		for _, x := range c.indexes {
			ddl.Indexes = append(ddl.Indexes, planner.Indexes().Create(t.Target, c.names[x.Covers], x))
		}
		ddl.IndexCounts[t.Target] = len(c.indexes)
	}
	return ddl, nil
}

// creation is a new table of the target. names has those of its indexes, by what they cover.
type creation struct {
	steps   []store.Step
	indexes []plan.Index
	names   map[string]string
}

func creationOf(p *plan.Planner, shards []*Table) (c creation, _ error) {
	name, first := shards[0].Target, shards[0].Shape.Table
	if shards[0].Merge == nil {
		c.steps = slices.Concat(p.Prerequisites(first), []store.Step{p.Create(name, first)}, p.Identify(name, first))
		c.indexes, _ = p.Indexes().Of(first)
		c.names = p.Indexes().Name(first, nil)
		return c, nil
	}
	var roster union.Roster
	for _, t := range shards {
		roster.Move(nil, new(union.Of(p.Mapper, p.Labelled(t.Shape.Table))))
	}
	merged, conflict := p.Unions().UnionRules().Unite(roster.Definitions(), nil)
	if conflict != nil { // the checks report it
		return c, nil
	}
	united, err := p.Unions().Unite(plan.Uniting{Name: name, To: &merged, Shards: roster.Definitions(), Made: true})
	c.steps, c.names = united.Steps, united.Indexes
	c.indexes, _ = p.Unions().UnionIndexes(name, &merged)
	return c, err
}
