package plan

import (
	"fmt"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/events"
)

// Prerequisites returns the steps that must come before Create: those that make the extension citext and its domains,
// where they are missing. Tables that need the same get the same steps.
func (p *Planner) Prerequisites(t *events.Table) []store.Step {
	types := make([]sqltype.Type, len(t.Columns))
	for i := range types {
		types[i] = p.Type(t, i)
	}
	return p.provideTypes(types)
}

// prerequisites is Prerequisites for the columns that a change adds or retypes.
func (d *diff) prerequisites(rebuilt bool) []store.Step {
	var types []sqltype.Type
	for _, c := range d.columns {
		if c.stored == nil || c.retype || rebuilt {
			types = append(types, c.sqlType)
		}
	}
	return d.planner.provideTypes(types)
}

func (p *Planner) provideTypes(types []sqltype.Type) (steps []store.Step) {
	types = slices.DeleteFunc(types, func(t sqltype.Type) bool { return t.Kind != sqltype.CIText })
	if len(types) == 0 || p.Dialect.Name != postgres.PostgreSQL.Name {
		return nil
	}
	steps = append(steps, unlessPresent("CREATE EXTENSION citext"))
	slices.SortFunc(types, func(a, b sqltype.Type) int { return a.Size() - b.Size() })
	for _, t := range slices.Compact(types) {
		if t.IsCITextDomain() {
			steps = append(steps, unlessPresent(fmt.Sprintf("CREATE DOMAIN %s AS citext CHECK (char_length(rtrim(VALUE::text)) <= %d)", t, t.Size())))
		}
	}
	return steps
}

// unlessPresent lets a CREATE pass if its object is there, or if another stream makes it at the same moment.
func unlessPresent(create string) store.Step {
	return store.Step{SQL: "DO " + postgres.Literal("BEGIN "+create+"; EXCEPTION WHEN duplicate_object OR unique_violation THEN NULL; END")}
}
