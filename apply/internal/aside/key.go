// Package aside takes the target's own foreign keys away for a copy, which may bring a child before its parent, and restores them.
//
// A key is recorded with or before its drop, and the record is removed only once the key is back and validated.
// So after a crash, the records and the catalog together always say what is left to do.
//
// Under target.triggers = "disable" it does the like for the target's own triggers, which stay disabled until the cutover.
package aside

import (
	"fmt"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
)

// Key is a foreign key of the target, under the names that its tables and columns have now.
type Key struct {
	store.ForeignKey
	// Roots are its child and its parent, or for a partition the table that it is a part of.
	Roots [2]postgres.Name
	// Partitioned means that the child has partitions. Before PostgreSQL 18 such a table takes no key that is NOT VALID.
	Partitioned bool
	State       State
}

// State says how much of a recorded key the target has.
type State uint8

// The states.
const (
	Absent State = iota
	// Unvalidated means that it has been added, and that the rows which were there have yet to be checked.
	Unvalidated
	Restored
	// Obsolete means that one of its tables or columns has been dropped, which would have taken the key along.
	Obsolete
)

// String names the key for a message.
func (k *Key) String() string { return fmt.Sprintf("foreign key %q of %s", k.Name, k.Child.Table) }

// Touches reports whether its child or its parent is among some tables.
func (k *Key) Touches(tables map[postgres.Name]bool) bool {
	return tables[k.Roots[0]] || tables[k.Roots[1]]
}

func (k *Key) alter() string { return "ALTER TABLE " + k.Child.Table.String() + " " }

// Add returns the statement that adds the key as it was.
func (k *Key) Add() string {
	list := func(columns []string) string {
		last := len(columns) - 1
		if k.Period && last > 0 {
			return postgres.QuoteAll("", columns[:last]) + ", PERIOD " + postgres.Quote(columns[last])
		}
		return postgres.QuoteAll("", columns)
	}
	return fmt.Sprintf("%sADD CONSTRAINT %s FOREIGN KEY (%s) REFERENCES %s (%s)%s",
		k.alter(), postgres.Quote(k.Name), list(k.Child.Columns), k.Parent.Table, list(k.Parent.Columns), k.Options)
}

// NeedsValidation reports whether AddQuickly leaves the rows to Validate.
func (k *Key) NeedsValidation() bool { return k.Validated && !k.Partitioned }

// AddQuickly is Add without the check of the rows, where the target allows that.
func (k *Key) AddQuickly() string {
	if k.NeedsValidation() {
		return k.Add() + " NOT VALID"
	}
	return k.Add()
}

// Validate returns the statement that checks the rows, and does not block writes.
func (k *Key) Validate(dialect *postgres.Dialect) string {
	alter := k.alter()
	if dialect.AsyncIndex {
		alter = "ALTER TABLE ASYNC " + k.Child.Table.String() + " "
	}
	return alter + "VALIDATE CONSTRAINT " + postgres.Quote(k.Name)
}

// Drop returns the statement that removes the key, if it is there.
func (k *Key) Drop() string { return k.alter() + "DROP CONSTRAINT IF EXISTS " + postgres.Quote(k.Name) }

// Describe returns the statement that restores its comment, if it had one.
func (k *Key) Describe() []string {
	if k.Comment == "" {
		return nil
	}
	return []string{fmt.Sprintf("COMMENT ON CONSTRAINT %s ON %s IS %s", postgres.Quote(k.Name), k.Child.Table, postgres.Literal(k.Comment))}
}

// Script returns the SQL by which a user restores the key.
func (k *Key) Script() string {
	statements := []string{k.Add()}
	if k.State != Absent {
		statements = []string{k.alter() + "VALIDATE CONSTRAINT " + postgres.Quote(k.Name)}
	}
	return strings.Join(append(statements, k.Describe()...), "; ") + ";"
}

// enableAlways returns the statement that has the key work where triggers are silenced. Its triggers get their names only as it is added.
func (k *Key) enableAlways() string {
	return "DO " + postgres.Literal(fmt.Sprintf("DECLARE g record; BEGIN FOR g IN SELECT t.tgrelid::regclass AS rel, t.tgname FROM pg_trigger t "+
		"JOIN pg_constraint k ON k.oid = t.tgconstraint WHERE k.conrelid = %s::regclass AND k.conname = %s "+
		"LOOP EXECUTE format('ALTER TABLE %%s ENABLE ALWAYS TRIGGER %%I', g.rel, g.tgname); END LOOP; END",
		postgres.Literal(k.Child.Table.String()), postgres.Literal(k.Name)))
}

// Violated returns the condition that is true of a row that the key refuses. It calls the child t.
func (k *Key) Violated() string {
	var given, joined []string
	for i, name := range k.Child.Columns {
		given = append(given, "t."+postgres.Quote(name)+" IS NOT NULL")
		joined = append(joined, "p."+postgres.Quote(k.Parent.Columns[i])+" = t."+postgres.Quote(name))
	}
	if k.Period { // whether the parents cover the period is left to the target
		joined = joined[:len(joined)-1]
	}
	refers := strings.Join(given, " AND ")
	if strings.Contains(k.Options, " MATCH FULL") {
		refers = "(" + strings.Join(given, " OR ") + ")"
	}
	return fmt.Sprintf("%s AND NOT EXISTS (SELECT 1 FROM %s AS p WHERE %s)", refers, k.Parent.Table, strings.Join(joined, " AND "))
}
