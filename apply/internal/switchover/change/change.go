// Package change is the model of a cutover. Planners read a Schema, and add changes and losses to a Plan.
// They change nothing themselves: the package switchover runs the plan, and takes it back.
package change

import (
	"context"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
)

// Planner adds to a plan what the target still lacks. It reads that from the catalog, so that a cutover may be repeated.
type Planner func(context.Context, *Schema, *Plan) error

// Kind is a sort of thing that MySQL has, as users would call one of them.
type Kind string

// The kinds that more than one planner knows.
const (
	Check       Kind = "CHECK constraint"
	Counter     Kind = "AUTO_INCREMENT"
	Default     Kind = "default"
	ForeignKey  Kind = "foreign key"
	Generated   Kind = "generated column"
	Index       Kind = "index"
	NotNull     Kind = "NOT NULL"
	UniqueIndex Kind = "unique index"
)

// Subject is something that MySQL has.
type Subject struct {
	Kind Kind
	// Table is a Table's Name, or "" for what belongs to none. Name is that of the column, index, constraint or object, if it has one.
	Table, Name string
	// Source is MySQL's text for it. It is printed, so it must hold no value of a hidden column.
	Source string
}

// Place returns the name and the table, as in "fk of shop.line".
func (s Subject) Place() string {
	if s.Name == "" || s.Table == "" {
		return s.Name + s.Table
	}
	return s.Name + " of " + s.Table
}

// String returns the kind and the place, as in "foreign key fk of shop.line".
func (s Subject) String() string {
	if s.Place() == "" {
		return string(s.Kind)
	}
	return string(s.Kind) + " " + s.Place()
}

// Stage says when a change is made.
type Stage int

const (
	// Ahead is for what may be slow, and may stand while the stream writes: it refuses rows at worst, and alters none.
	Ahead Stage = iota
	// Final is for what is quick, or must not meet the stream's writes. On PostgreSQL it is one transaction with the retirement.
	Final
)

// Change gives the target one thing that MySQL has.
type Change struct {
	Subject
	Stage Stage
	// On is the table that it alters, if any. Binds are the other tables whose rows it constrains, such as a foreign key's parent.
	On    postgres.Name
	Binds []postgres.Name

	// Do has its statements. On PostgreSQL they are one transaction, unless one of them builds or drops an index CONCURRENTLY.
	Do []string
	// Validate has the slow statements that follow, each by itself, such as VALIDATE CONSTRAINT. Only the stage Ahead has them.
	Validate []string
	// Undo takes it back. It must work after any part of Do and Validate, after none, and when repeated.
	// It is empty for what can stay whatever the stream does, such as ANALYZE or a raised sequence.
	Undo []string

	// Probe, if set, finds the rows that would fail it.
	Probe *Probe
	// Refusals are the SQLSTATEs by which the target says that it cannot have this. They make it a loss. Any other error fails the cutover.
	Refusals []string
}

// Loss is something that is not carried over.
type Loss struct {
	Subject
	// Reason is shared by like losses, which are listed together. Detail is what is particular to this one, such as the rows at fault.
	Reason, Detail string
}

// String returns the loss in one line, without the source's text.
func (l Loss) String() string {
	text := l.Subject.String()
	if l.Reason != "" {
		text += ": " + l.Reason
	}
	if l.Detail != "" {
		text += " (" + l.Detail + ")"
	}
	return text
}

// Advice is something that the user must do, such as granting privileges.
type Advice struct {
	Text string
	// SQL is printed in comments, and is not run.
	SQL []string
}
