package carry

import (
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
	"github.com/replicant-cdc/replicant/events"
)

// place is a column of MySQL's, by the names that a subject has.
type place struct{ table, column string }

// defaultedColumns returns the columns to which a plan gives a default, a counter or an expression.
func defaultedColumns(p *change.Plan) map[place]bool {
	columns := map[place]bool{}
	for _, c := range p.Changes {
		if c.Kind == change.Default || c.Kind == change.Counter || c.Kind == change.Generated {
			columns[place{c.Table, c.Name}] = true
		}
	}
	return columns
}

// settleDefaults sees to it that an INSERT may leave out any column that it could leave out in MySQL.
// It returns the columns that lack NOT NULL and can have it.
func (pl *planner) settleDefaults(t *change.Table, columns []column, defaulted map[place]bool) (required []column) {
	for _, c := range columns {
		isFilled := c.to.Default != "" || c.to.Computed || c.to.Counts || defaulted[place{t.Name(), c.from.Name}]
		if !isFilled && c.wasFilled() && !pl.addFirstMember(t, c) {
			pl.doWithoutDefault(t, c)
		} else if !c.from.Nullable && !c.to.NotNull {
			required = append(required, c)
		}
	}
	return required
}

// original returns the column as MySQL has it. A mask takes its default away.
func (c column) original() *events.Column {
	if !c.isMasked() {
		return c.from
	}
	source := c.table.Delivery.Shape.Source
	return &source.Columns[source.ColumnIndex(c.from.Name)]
}

// wasFilled reports whether MySQL gives the column a value in a row that has none for it.
func (c column) wasFilled() bool {
	from := c.original()
	return from.Default.Kind != events.NoDefault || from.AutoIncrement || from.Generated || defaultsToFirstMember(from)
}

func defaultsToFirstMember(c *events.Column) bool {
	return c.Type == events.Enum && len(c.Labels) > 0 && !c.Nullable && c.Default.Kind == events.NoDefault && !c.Generated
}

// addFirstMember plans the default that an ENUM has without saying so, and reports whether it did.
func (pl *planner) addFirstMember(t *change.Table, c column) bool {
	if !defaultsToFirstMember(c.from) || c.from.IsUnsure(0) || !c.holdsText() && c.to.Type.Kind != sqltype.Other {
		return false
	}
	pl.plan.Add(change.Change{
		Subject: c.subject(change.Default), Stage: change.Final, On: t.Shape.Name,
		Do:   []string{t.AlterColumn(c.to.Name) + "SET DEFAULT " + postgres.Literal(c.from.Labels[0])},
		Undo: []string{t.AlterColumn(c.to.Name) + "DROP DEFAULT"},
	})
	return true
}

// doWithoutDefault lets a column whose default is lost take NULL in its place.
func (pl *planner) doWithoutDefault(t *change.Table, c column) {
	switch from := c.original(); {
	case from.Default.Kind != events.LiteralDefault && !defaultsToFirstMember(from): // its own planner has listed it
	case c.isMasked():
		pl.plan.Lose(c.subject(change.Default), "the column is masked")
	default:
		pl.plan.Lose(c.subject(change.Default), "the target's type cannot hold the value")
	}
	switch {
	case c.from.Nullable:
		return
	case c.inKey:
		pl.plan.Advise("Every INSERT into " + t.Name() + " must give " + c.from.Name + " a value: it is in the key, and MySQL's way to fill it is not carried over.")
		return
	case c.to.NotNull:
		// The stream works as well without NOT NULL, and the application may have written NULL by the time of an undo.
		pl.plan.Add(change.Change{
			Subject: c.subject(change.NotNull), Stage: change.Final, On: t.Shape.Name, Do: []string{t.AlterColumn(c.to.Name) + "DROP NOT NULL"},
		})
	}
	pl.plan.Lose(c.subject(change.NotNull), "the column lacks the value that MySQL gave it, so a row that leaves it out gets NULL")
}
