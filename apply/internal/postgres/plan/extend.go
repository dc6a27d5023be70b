package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/events"
)

// Received events of a table's old and new definitions come in any order, from several partitions. So a
// table only ever grows to take them all: it gains columns, its types widen, and NOT NULL goes.

// ForReceived returns a planner for a received table, whose columns' Declared are the target's types.
func (p *Planner) ForReceived(t *events.Table) *Planner {
	mapper, planner := *p.Mapper, *p
	planner.Mapper, mapper.Rules.Types = &mapper, map[string]string{}
	for i, c := range t.Columns {
		declared := sqltype.Parse(c.Declared)
		if p.Dialect.FewTypes && declared.Kind.In(sqltype.Array, sqltype.Point, sqltype.Bit, sqltype.VarBit) {
			declared = sqltype.Of(sqltype.Text)
		}
		if c.Declared != "" && !p.IsChosen(t, i) && p.Recoder(t, i) == nil {
			mapper.Rules.Types[t.String()+"."+c.Name] = declared.String()
		}
	}
	maps.Copy(mapper.Rules.Types, p.Rules.Types)
	return &planner
}

// Extension is a definition, and the table that is to take its rows.
type Extension struct {
	Source *events.Table
	Shape  *catalog.Table
	// Made means that the types and constraints are ours to change.
	Made bool
	// Adds means that rows will be added, which leave out the columns that Source lacks.
	Adds bool
}

// Extend returns the steps of an Extension, and the new columns whose value in existing rows it cannot tell or set.
func (p *Planner) Extend(x Extension) (steps []store.Step, unfilled []string, err error) {
	alter := func(format string, args ...any) {
		steps = append(steps, step("ALTER TABLE %s %s", x.Shape.Name, fmt.Sprintf(format, args...)))
	}
	required := map[string]bool{}
	for i := range x.Source.Columns {
		c, name := &x.Source.Columns[i], p.Column(x.Source, i)
		sqlType := p.Type(x.Source, i)
		required[name] = !c.Nullable
		stored := x.Shape.Column(name)
		if stored == nil {
			definition := sqlType.String()
			fill, known, err := p.Fill(x.Source, i)
			switch {
			case err != nil:
				return nil, nil, err
			case fill != "" && p.Dialect.Constrain:
				definition += " DEFAULT " + fill
			case fill != "", !known:
				unfilled = append(unfilled, name)
			}
			alter("ADD COLUMN %s %s", postgres.Quote(name), definition)
			continue
		}
		if sqltype.Parse(c.Declared).IsPlainNumeric() && !sqlType.IsPlainNumeric() && stored.Type.Kind == sqltype.Numeric {
			continue // it cannot be retyped there, and a value that it would round is refused
		}
		if sqlType.Kind.IsFloat() && sqlType.Size() != sqltype.Unlimited {
			continue // float(p) is float4 or float8, depending on p
		}
		wider, widens := stored.Type.Widen(sqlType)
		if !x.Made || !widens {
			continue
		}
		sharded := x.Shape.Shard.Buckets > 0 && slices.Contains(x.Shape.Key, name)
		if !p.Dialect.AlterType && (sharded || !mapping.WidensInPlace(&p.Dialect, stored.Type, wider)) {
			return nil, nil, fmt.Errorf("column %q of %s now needs the type %s, and %s cannot be relied on to change it in place: "+
				"change it by hand, or make the table anew with that type and the same rows, and start again",
				name, x.Shape.Name, wider, p.Dialect.Name)
		}
		alter("ALTER COLUMN %s TYPE %s", postgres.Quote(name), wider)
	}
	for _, c := range x.Shape.Columns {
		if x.Made && x.Adds && c.NotNull && !required[c.Name] && !slices.Contains(x.Shape.Key, c.Name) {
			alter("ALTER COLUMN %s DROP NOT NULL", postgres.Quote(c.Name))
		}
	}
	return steps, unfilled, nil
}

// Fill returns as SQL what the source gave existing rows in a new column, empty being NULL.
func (p *Planner) Fill(t *events.Table, i int) (fill string, known bool, err error) {
	c := &t.Columns[i]
	v, known := c.Fill()
	if !known || c.Type == events.Text && c.Declared != "" && !c.Nullable && c.Default.Kind != events.LiteralDefault {
		return "", false, nil // only text has the empty string for its zero
	}
	fill, err = p.literal(t, i, v)
	if errors.Is(err, errUnreadable) {
		return "", false, nil
	}
	return fill, true, err
}
