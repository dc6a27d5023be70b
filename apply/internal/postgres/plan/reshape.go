package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/dml"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/union"
	"github.com/replicant-cdc/replicant/events"
)

// Reshape plans what a shard's schema change does to its rows in a merged table, which has the columns of both its definitions.
// A new column gets its value, a dropped one NULL, and the values of a renamed one move. It is all one statement, so names may swap.
func (p Unions) Reshape(change Alteration, rows dml.Scope) Outcome {
	r := reshaper{Alteration: change, planner: p, Outcome: Outcome{Converted: map[string]mapping.Conversion{}}}
	leftOut, remasked := change.Hidden(p.Planner)
	var names []string
	for i := range r.After.Columns {
		names = append(names, p.Column(r.After, i))
		switch to, was := r.Shape.Column(names[i]), position(r.Before, r.After.Columns[i].ID); {
		case to == nil, to.Computed:
		case was < 0 && uncovers(change.TableChange, i), was >= 0 && slices.Contains(remasked, p.Column(r.Before, was)):
			r.lose(to)
			r.Unknown = append(r.Unknown, to.Name)
		case was < 0:
			r.fill(to, i)
		default:
			r.carry(to, &r.After.Columns[i], was)
		}
	}
	for was, c := range r.Before.Columns {
		left := r.Shape.Column(p.Column(r.Before, was))
		isKept := p.Keep && position(r.After, c.ID) < 0 && !slices.Contains(leftOut, p.Column(r.Before, was))
		if left != nil && !left.Computed && !left.NotNull && !isKept && !slices.Contains(names, left.Name) {
			r.set(left, "NULL")
		}
	}
	if p.MarkOf(r.Shape) != "" && (r.Reload || r.Rewritten) {
		for i, c := range r.After.Columns {
			if was := position(r.Before, c.ID); was < 0 || r.Before.Columns[was].Declared != c.Declared || p.Column(r.Before, was) != names[i] {
				r.Unknown = append(r.Unknown, names[i])
			}
		}
	}
	if slices.ContainsFunc(slices.Concat(leftOut, remasked), r.needsValue) { // the rows must go with the hidden values, until the reload
		r.Reload, r.assignments = true, nil
		r.Steps = []store.Step{walkWithin(r.Shape, rows, "DELETE FROM "+r.Shape.Name.String()+" AS w WHERE")}
	}
	if len(r.assignments) > 0 {
		update := fmt.Sprintf("UPDATE %s AS w SET %s WHERE", r.Shape.Name, strings.Join(r.assignments, ", "))
		r.Steps = []store.Step{walkWithin(r.Shape, rows, update)}
	}
	return r.Outcome
}

type reshaper struct {
	Alteration
	Outcome
	planner     Unions
	assignments []string
}

// needsValue reports whether one of the table's columns cannot be NULL.
func (r *reshaper) needsValue(name string) bool {
	return slices.Contains(r.Shape.Key, name) || r.Shape.Column(name).NotNull
}

func (r *reshaper) set(to *catalog.Column, value string) {
	if slices.Contains(r.Shape.Key, to.Name) || value == "NULL" && to.NotNull { // the statement goes by the key
		r.Reload = true
		return
	}
	r.assignments = append(r.assignments, postgres.Quote(to.Name)+" = "+value)
}

// clear removes what another column of the same name has left in the shard's rows.
func (r *reshaper) clear(to *catalog.Column) {
	wasUsed := r.planner.Keep
	for was := range r.Before.Columns {
		wasUsed = wasUsed || r.planner.Column(r.Before, was) == to.Name
	}
	if wasUsed {
		r.set(to, "NULL")
	}
}

func (r *reshaper) lose(to *catalog.Column) {
	r.Reload = true
	r.clear(to)
}

// fill gives column i, which is new, the value that MySQL has given it.
func (r *reshaper) fill(to *catalog.Column, i int) {
	source, codec := &r.After.Columns[i], r.planner.Codec(r.After, i, *to)
	value, known := source.Fill()
	if !known {
		r.lose(to)
		return
	}
	switch fill, refused := literalFor(&r.planner.Dialect, codec, value); {
	case refused != nil:
		r.lose(to)
		return
	case fill == "":
		r.clear(to)
	default:
		r.set(to, fill)
	}
	if _, by, _ := codec.Convert(value); by != "" {
		r.Converted[source.Name] = by
	}
}

// carry brings the values of a column that stays to the name that it now has.
func (r *reshaper) carry(to *catalog.Column, now *events.Column, was int) {
	r.Reload = r.Reload || to.Type.Kind.IsAnyText() && spellsOtherwise(&r.Before.Columns[was], now)
	from := r.Shape.Column(r.planner.Column(r.Before, was))
	switch {
	case from == nil:
		r.lose(to)
	case from == to:
	case from.Type == to.Type:
		r.set(to, "w."+postgres.Quote(from.Name))
	case r.Rewritten || r.StaleRows: // the values may not fit
		r.lose(to)
	default:
		cast, exact := r.planner.UnionRules().Cast(canonical(from.Type), canonical(to.Type), union.ColumnOf(r.planner.Mapper, r.Before, was))
		if exact {
			r.set(to, "w."+postgres.Quote(from.Name)+cast)
		} else {
			r.lose(to)
		}
	}
}

// HasSameColumns reports whether a change leaves a table's key, and the names and types of its columns, as they are in the target.
func (p Unions) HasSameColumns(change events.TableChange) bool {
	before, after := change.Before, change.After
	for i, c := range after.Columns {
		was := position(before, c.ID)
		if was < 0 || p.Column(before, was) != p.Column(after, i) || p.Type(before, was) != p.Type(after, i) {
			return false
		}
	}
	return len(before.Columns) == len(after.Columns) && slices.Equal(p.Columns(before, before.Key), p.Columns(after, after.Key))
}
