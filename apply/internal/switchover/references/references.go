// Package references plans the foreign keys of a cutover.
package references

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/aside"
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqlstate"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
	"github.com/replicant-cdc/replicant/events"
)

// Plan adds MySQL's foreign keys that the target lacks, and validates those that it has unchecked.
func Plan(_ context.Context, s *change.Schema, p *change.Plan) error {
	for _, child := range s.Tables {
		keys := child.Source.ForeignKeys
		if child.IsMerged() {
			keys = sharedKeys(s, p, child)
		}
		for _, k := range keys {
			add(s, p, child, k)
		}
	}
	return nil
}

func add(s *change.Schema, p *change.Plan, child *change.Table, k events.ForeignKey) {
	subject, parent := subjectOf(child, k), s.ByName[k.Parent]
	if parent == nil {
		isSame := func(own catalog.ForeignKey) bool { return catalog.SameColumns(own.Columns, child.Names(k.Columns)) }
		if !slices.ContainsFunc(child.Shape.ForeignKeys, isSame) {
			p.Lose(subject, "%s is not captured", k.Parent)
		}
		return
	}
	columns, parentColumns := child.Names(k.Columns), parent.Names(k.ParentColumns)
	name := existingName(child, columns, parent.Shape.Name)
	if name == "" {
		if reason := hindrance(child, parent, k); reason != "" {
			p.Lose(subject, "%s", reason)
			return
		}
		name = freeName(child, s.Mapper.Rules.Fold(k.Name))
	}
	definition := fmt.Sprintf("FOREIGN KEY (%s) REFERENCES %s (%s)%s", postgres.QuoteAll("", columns), parent.Shape.Name,
		postgres.QuoteAll("", parentColumns), actions(k))
	if s.DeferForeignKeys {
		if s.Mapper.Dialect.Name == postgres.CockroachDB.Name {
			p.Lose(change.Subject{Kind: "target.defer_foreign_keys"}, "CockroachDB checks foreign keys after each statement")
		} else {
			definition += " DEFERRABLE INITIALLY DEFERRED"
		}
	}
	c, isLeft := child.AddConstraint(&s.Mapper.Dialect, subject, name, definition)
	if !isLeft {
		return
	}
	c.Binds, c.Refusals = []postgres.Name{parent.Shape.Name}, []string{sqlstate.DatatypeMismatch, sqlstate.InvalidForeignKey}
	if len(c.Do) > 0 && child.Shape.Partitioned { // PostgreSQL before 18 cannot add one unchecked
		c.Do, c.Validate = nil, []string{strings.TrimSuffix(c.Do[0], " NOT VALID")}
	}
	if s.NoValidate {
		p.AddLoss(change.Loss{Subject: child.Subject("the validation of foreign key", k.Name, ""), Reason: "--no-validate", Detail: c.Validate[0]})
		c.Validate = nil
	} else if parentColumns != nil {
		c.Probe = findOrphans(child, parent, columns, parentColumns)
	}
	if len(c.Do)+len(c.Validate) > 0 {
		p.Add(c)
	}
}

// hindrance says why the target cannot have a foreign key, or returns "".
func hindrance(child, parent *change.Table, k events.ForeignKey) string {
	switch parentColumns := parent.Names(k.ParentColumns); {
	case parentColumns == nil:
		return fmt.Sprintf("a column of %s that it refers to is left out", k.Parent)
	case !parent.IsUnique(parentColumns) && parent.IsMerged():
		return parentIsMerged(parent)
	case !parent.IsUnique(parentColumns):
		return fmt.Sprintf("it needs a unique index on exactly the columns of %s that it refers to", k.Parent)
	}
	for i, name := range k.Columns {
		from := child.Columns[child.Source.ColumnIndex(name)].Type
		to := parent.Columns[parent.Source.ColumnIndex(k.ParentColumns[i])].Type
		// The probe finds other mismatches. These types can be compared, and yet the key is refused.
		if from.Kind == sqltype.Numeric && to.Kind.IsInteger() || from.Kind.In(sqltype.Float4, sqltype.Float8) && to.Kind.IsExact() {
			return fmt.Sprintf("a column of type %s cannot refer to one of type %s", from, to)
		}
	}
	return ""
}

// findOrphans gives the probe for the rows of child that have no parent. The columns are the target's.
func findOrphans(child, parent *change.Table, columns, parentColumns []string) *change.Probe {
	var key aside.Key
	key.Child.Columns = columns
	key.Parent.Table, key.Parent.Columns = parent.Shape.Name, parentColumns
	probe := &change.Probe{
		Table: child, Joins: true, Where: key.Violated(),
		Problem: "rows have no parent in " + parent.Name(),
		Mend:    "mend them in MySQL while the stream runs",
	}
	isText := func(name string) bool {
		kind := child.Shape.Column(name).Type.Kind
		return kind.IsText() || kind == sqltype.CIText
	}
	switch {
	case parent.Delivery.Where != "":
		probe.Problem += ", which rows.where filters"
		probe.Mend = "change rows.where so that it leaves out these rows or takes their parents, and restart the stream"
	case slices.ContainsFunc(columns, isText):
		probe.Mend += ", and spell each key as its parent does, since the target may not ignore case, accents or trailing spaces"
	}
	probe.Mend += "; or pass --no-validate to check only rows written from now on"
	return probe
}

// existingName returns the name of the target's foreign key from some columns to a parent, or "".
func existingName(child *change.Table, columns []string, parent postgres.Name) string {
	for _, c := range child.Constraints {
		isIt := func(k catalog.ForeignKey) bool { return k.Name == c.Name && catalog.SameColumns(k.Columns, columns) }
		if c.Parent == parent && slices.ContainsFunc(child.Shape.ForeignKeys, isIt) {
			return c.Name
		}
	}
	return ""
}

// freeName keeps MySQL's name unless another constraint of the table has it. In MySQL a unique key may share a foreign key's name.
func freeName(child *change.Table, name string) string {
	for child.Constraint(mapping.Fit(name)) != nil {
		name += "_fkey"
	}
	return mapping.Fit(name)
}

func subjectOf(child *change.Table, k events.ForeignKey) change.Subject {
	return child.Subject(change.ForeignKey, k.Name, fmt.Sprintf("FOREIGN KEY (%s) REFERENCES %s (%s)%s",
		strings.Join(k.Columns, ", "), k.Parent, strings.Join(k.ParentColumns, ", "), actions(k)))
}

func actions(k events.ForeignKey) string {
	return action("DELETE", k.OnDelete) + action("UPDATE", k.OnUpdate)
}

func action(event string, a events.Action) string {
	switch a {
	case events.Cascade:
		return " ON " + event + " CASCADE"
	case events.SetNull:
		return " ON " + event + " SET NULL"
	}
	return ""
}
