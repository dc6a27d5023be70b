package expressions

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/expr/translate"
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqlstate"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
)

// PlanGenerated makes computed columns of MySQL's generated ones, which the stream has filled as plain columns.
// No engine can do that in place, so each is dropped and added. It must therefore come before all other planners of changes.
func PlanGenerated(ctx context.Context, s *change.Schema, p *change.Plan) error {
	tables, err := readTables(ctx, s, p)
	if err != nil {
		return err
	}
	planned := map[*table][]candidate[computedColumn]{}
	for _, t := range tables {
		planned[t], err = t.planGenerated(ctx)
		if err != nil {
			return err
		}
	}
	if err := p.Settle(ctx, s.DB); err != nil {
		return err
	}
	for t, columns := range planned {
		for _, c := range columns {
			if !p.IsLost(c.Kind, c.Table, c.Name) && len(t.ActiveStreams) == 0 {
				t.markComputed(c.translated.name)
			}
		}
	}
	return nil
}

// markComputed tells the planners that follow what a column will be.
func (t *table) markComputed(name string) {
	for _, shard := range t.Shards {
		for i := range shard.Columns {
			shard.Columns[i].Computed = shard.Columns[i].Computed || shard.Columns[i].Name == name
		}
	}
}

// computedColumn is a column of the target, with its expression.
type computedColumn struct {
	name string
	translate.Computed
}

func generatedOf(src *source) (found []candidate[computedColumn]) {
	for i, from := range src.Source.Columns {
		if !from.Generated || src.Columns[i].Computed {
			continue
		}
		e, isShown := src.definition.Generated[from.Name]
		c := newCandidate[computedColumn](src, change.Generated, from.Name, e)
		switch at := src.position(from.Name); {
		case !isShown:
			c.err = errors.New("the server computes it by itself")
		case at >= 0:
			c.translated.name = src.Columns[i].Name
			c.translated.Computed, c.err = src.translator.Computed(at)
		}
		found = append(found, c)
	}
	return found
}

// refusalsOfExpressions are the codes by which the target declines an expression in a column or an index that it has evaluated in a query.
// Some releases of PostgreSQL find no collation for a function of constant text in a generated column.
var refusalsOfExpressions = []string{
	sqlstate.FeatureNotSupported, sqlstate.InvalidObjectDefinition, sqlstate.ProgramLimitExceeded, sqlstate.IndeterminateCollation,
}

func (t *table) planGenerated(ctx context.Context) (planned []candidate[computedColumn], _ error) {
	admitted, dialect := admit(t, generatedOf), &t.schema.Mapper.Dialect
	var dependents catalog.Dependents
	if len(admitted) > 0 && t.schema.DB != nil {
		var err error
		dependents, err = catalog.ReadDependents(ctx, t.schema.DB, t.Shape)
		if err != nil {
			return nil, err
		}
	}
	for _, c := range admitted {
		name := c.translated.name
		probe := &change.Probe{Table: t.Table, Where: c.translated.Differs, Problem: reasonDiffers}
		switch isFixed := slices.Contains(t.Shape.Key, name) || slices.Contains(t.Shape.Referenced, name); {
		case !dialect.Constrain:
			t.plan.Lose(c.Subject, "the target cannot add a computed column to a table")
			continue
		case isFixed && t.takesTriggers():
			added := t.fillByTrigger(c.Subject, c.from, c.translated.SQL)
			added.Probe = probe
			t.plan.Add(added)
			continue
		case isFixed:
			t.plan.Lose(c.Subject, "it is in the target's primary key, or a foreign key there refers to it, so it cannot be replaced")
			continue
		}
		r := replacement{Target: t.Target, dialect: dialect, column: c.from.columnOf(c.Name), comment: dependents.Comments[name]}
		for _, object := range dependents.Objects {
			if slices.Contains(object.Columns, name) {
				r.dependents = append(r.dependents, object)
			}
		}
		sqlType, err := t.declaredType(ctx, c)
		if err != nil {
			return nil, err
		}
		r.sqlType = sqlType
		added := change.Change{
			Subject: c.Subject, Stage: change.Ahead, On: t.Shape.Name, Refusals: append(slices.Clone(refusalsOfExpressions), sqlstate.DependentObjects),
			Probe: probe,
		}
		added.Do, added.Undo = r.statements(c.translated.SQL)
		t.plan.Add(added)
		planned = append(planned, c)
	}
	return planned, nil
}

// declaredType returns a column's type as a definition has it. For a domain, the catalog's Type is the one beneath.
func (t *table) declaredType(ctx context.Context, c candidate[computedColumn]) (string, error) {
	column := c.from.columnOf(c.Name)
	switch {
	case t.schema.DB == nil:
		return t.schema.Mapper.Type(c.from.Source, c.from.Source.ColumnIndex(c.Name)).String(), nil
	case !column.Domain:
		return column.Type.Unambiguous().String(), nil
	}
	result, err := t.schema.DB.Run(ctx, postgres.SQL(`SELECT n.nspname, y.typname FROM pg_type y JOIN pg_namespace n ON n.oid = y.typnamespace
WHERE y.oid = $1`, t.Shape.Layout.Types[column.Name].OID))
	if err != nil {
		return "", fmt.Errorf("read the type of %s: %w", c.Subject, err)
	}
	return postgres.Name{Schema: string(result.Rows[0][0]), Name: string(result.Rows[0][1])}.String(), nil
}
