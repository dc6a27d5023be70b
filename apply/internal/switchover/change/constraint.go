package change

import "github.com/replicant-cdc/replicant/apply/internal/postgres"

// AddConstraint returns the change that adds a check or a foreign key unchecked, which is quick and is all that DSQL allows,
// and then validates it. definition is what follows the name. For a constraint that is there and not validated, it only validates.
// ok is false if nothing is left to do. The caller adds a probe.
func (t *Target) AddConstraint(dialect *postgres.Dialect, s Subject, name, definition string) (c Change, ok bool) {
	existing, quoted := t.Constraint(name), postgres.Quote(name)
	if existing != nil && existing.Validated {
		return Change{}, false
	}
	c = Change{Subject: s, Stage: Ahead, On: t.Shape.Name}
	alter := t.Alter()
	if dialect.AsyncIndex {
		alter = "ALTER TABLE ASYNC " + t.Shape.Name.String() + " "
	}
	c.Validate = []string{alter + "VALIDATE CONSTRAINT " + quoted}
	if existing == nil {
		c.Do = []string{t.Alter() + "ADD CONSTRAINT " + quoted + " " + definition + " NOT VALID"}
		c.Undo = []string{t.Alter() + "DROP CONSTRAINT IF EXISTS " + quoted}
	}
	return c, true
}
