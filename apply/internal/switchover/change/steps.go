package change

import (
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
)

// Step is the statements that make one change, or that validate some.
type Step struct {
	Changes   []*Change
	SQL       []string
	Validates bool
}

// Steps returns the work of one stage, in order.
//
// Constraints that follow each other are all added before any is validated. So the stream starts over only once for all
// foreign keys, and PostgreSQL validates the checks of a table in one scan.
func (p *Plan) Steps(stage Stage) (steps []Step) {
	var validations []Step
	for _, c := range p.Changes {
		if c.Stage != stage {
			continue
		}
		clause, canWait := c.validation()
		if !canWait {
			steps, validations = append(steps, validations...), nil
		}
		if len(c.Do) > 0 {
			steps = append(steps, Step{Changes: []*Change{c}, SQL: c.Do})
		}
		last := len(validations) - 1
		switch own := (Step{Changes: []*Change{c}, SQL: slices.Clone(c.Validate), Validates: true}); {
		case len(c.Validate) == 0:
		case !canWait:
			steps = append(steps, own)
		case p.Dialect.TransactionalDDL && last >= 0 && sharesScan(validations[last].Changes[0], c):
			validations[last].Changes = append(validations[last].Changes, c)
			validations[last].SQL[0] += ", " + clause
		default:
			validations = append(validations, own)
		}
	}
	return append(steps, validations...)
}

// validation returns the clause of a change whose only slow statement validates a constraint.
func (c *Change) validation() (clause string, ok bool) {
	if len(c.Validate) != 1 {
		return "", false
	}
	for _, alter := range []string{"ALTER TABLE ", "ALTER TABLE ASYNC "} {
		if name, found := strings.CutPrefix(c.Validate[0], alter+c.On.String()+" VALIDATE CONSTRAINT "); found {
			return "VALIDATE CONSTRAINT " + name, true
		}
	}
	return "", false
}

// sharesScan leaves out foreign keys, which need a query each, and changes whose failure must be told from the others'.
func sharesScan(a, b *Change) bool {
	return a.On == b.On && len(a.Binds)+len(b.Binds)+len(a.Refusals)+len(b.Refusals) == 0
}

// Statements returns the SQL of some stages, or of both, in the order in which it runs, and as it is shown to users.
func (p *Plan) Statements(stages ...Stage) (statements []string) {
	if len(stages) == 0 {
		stages = []Stage{Ahead, Final}
	}
	for _, stage := range stages {
		for _, step := range p.Steps(stage) {
			for _, sql := range step.SQL {
				statements = append(statements, Abridge(sql))
			}
		}
	}
	return statements
}

// Tables returns those whose rows the change constrains.
func (c *Change) Tables() []postgres.Name {
	if c.On == (postgres.Name{}) {
		return c.Binds
	}
	return append([]postgres.Name{c.On}, c.Binds...)
}

// IsHarmless reports whether the change can neither refuse nor alter a row that a stream writes.
func (c *Change) IsHarmless() bool { return len(c.Undo) == 0 || c.Kind == Counter || c.Kind == Default }
