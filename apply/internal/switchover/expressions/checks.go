package expressions

import (
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
)

func (t *table) planChecks() {
	isCheck := func(c change.Constraint) bool { return c.Type == "c" }
	if !t.Made && slices.ContainsFunc(t.Constraints, isCheck) { // its author has ported them, under whatever names
		return
	}
	for _, c := range admit(t, checksOf) {
		added, isDue := t.AddConstraint(&t.schema.Mapper.Dialect, c.Subject, t.checkName(c.Name), "CHECK "+c.translated)
		if isDue {
			added.Probe = &change.Probe{Table: t.Table, Where: "NOT " + c.translated, Problem: "rows in the target fail it"}
			t.plan.Add(added)
		}
	}
}

// checksOf leaves out those that bind no row in MySQL, and those that the target's types enforce.
func checksOf(src *source) (found []candidate[string]) {
	for _, check := range src.definition.Checks {
		c := newCandidate[string](src, change.Check, check.Name, check.Expression)
		c.translated, c.err = src.translator.Check(check.Text)
		if check.Enforced && (c.translated != "" || c.err != nil) {
			found = append(found, c)
		}
	}
	return found
}

// checkName returns MySQL's name for a check. It adds a suffix if a key or a foreign key has that name, as only MySQL allows.
func (t *table) checkName(name string) string {
	rules := &t.schema.Mapper.Rules
	isTaken := false
	for _, x := range t.Source.Indexes {
		isTaken = isTaken || x.Unique && rules.Fold(x.Name) == rules.Fold(name)
	}
	for _, k := range t.Source.ForeignKeys {
		isTaken = isTaken || rules.Fold(k.Name) == rules.Fold(name)
	}
	if isTaken {
		name += "_check"
	}
	return mapping.Fit(rules.Fold(name))
}
