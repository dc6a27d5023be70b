package refusal

import (
	"context"
	"fmt"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/dml"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/plan"
)

// constraintSQL gives a row for each column of a constraint. It prints no definition, for which
// the server would lock the table, and wait for the very transaction that was refused.
const constraintSQL = `SELECT k.contype::text, a.attname FROM pg_constraint k
JOIN pg_class c ON c.oid = k.conrelid JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = ANY (k.conkey)
WHERE n.nspname = $1 AND c.relname = $2 AND k.conname = $3 ORDER BY a.attnum`

func adviceOnConstraint(ctx context.Context, db *postgres.DB, to *dml.Table, about postgres.Subject) string {
	result, _ := db.Run(ctx, postgres.SQL(constraintSQL, about.Table.Schema, about.Table.Name, about.Constraint)) // the refusal is what counts
	var kind string
	var columns []string
	for _, row := range result.Rows {
		kind, columns = string(row[0]), append(columns, string(row[1]))
	}
	drop := plan.AdviseDropConstraint(about.Table, about.Constraint)
	index := to.Shape.Index(about.Constraint)
	if index != nil && (kind == "" || db.Dialect.Name == postgres.CockroachDB.Name) {
		kind, columns, drop = "u", index.Columns, plan.AdviseDropIndex(&db.Dialect, to.Shape.Name, index.Name)
		if !index.Plain && db.Dialect.Name == postgres.PostgreSQL.Name {
			columns = columnsOfIndex(ctx, db, postgres.Name{Schema: to.Shape.Name.Schema, Name: index.Name})
		}
	}
	on := "it is on " + describe(columns) + " of " + about.Table.String()
	switch {
	case kind == "":
		return ""
	case kind == "f":
		return fmt.Sprintf("%s: give the target the row that is referred to, or drop the foreign key there (%s;)", on, drop)
	case kind == "c":
		return fmt.Sprintf("%s: drop or widen that check in the target (%s;)", on, drop)
	case about.Constraint == to.Shape.KeyName:
		return on + ": remove the row that has this key in the target"
	}
	for _, c := range to.Codecs {
		if c.Target.Loose && slices.Contains(columns, c.Target.Name) {
			return fmt.Sprintf("%s: remove the other row if only the target has it; column %q ignores case or accents in the target, "+
				"so if the source has values that differ only in those, have it compare exactly (%s)", on, c.Target.Name, c.Retype())
		}
	}
	return fmt.Sprintf("%s: remove the other row if only the target has it, or let the target hold both (%s;)", on, drop)
}

const indexColumnsSQL = `SELECT DISTINCT a.attnum, a.attname FROM pg_depend d JOIN pg_attribute a ON a.attrelid = d.refobjid AND a.attnum = d.refobjsubid
WHERE d.classid = 'pg_class'::regclass AND d.refclassid = d.classid AND d.objid = to_regclass($1) ORDER BY 1`

// columnsOfIndex includes those that its expressions and its condition read.
func columnsOfIndex(ctx context.Context, db *postgres.DB, index postgres.Name) (columns []string) {
	result, _ := db.Run(ctx, postgres.SQL(indexColumnsSQL, index.String())) // the refusal is what counts
	for _, row := range result.Rows {
		columns = append(columns, string(row[1]))
	}
	return columns
}

// isOnKey reports whether a unique index is the one on the source's key. An engine that names none may mean that one.
func isOnKey(to *dml.Table, name string) bool {
	index := to.Shape.Index(name)
	return index == nil || !index.Plain || slices.ContainsFunc(to.Source.Key, func(i int) bool {
		return slices.Contains(index.Columns, to.Codecs[i].Target.Name)
	})
}

const partitionKeySQL = `SELECT a.attname FROM pg_partitioned_table p
JOIN pg_class c ON c.oid = p.partrelid JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = ANY (p.partattrs)
WHERE n.nspname = $1 AND c.relname = $2 ORDER BY a.attnum`

func adviceOnPartition(ctx context.Context, db *postgres.DB, table postgres.Name) string {
	result, _ := db.Run(ctx, postgres.SQL(partitionKeySQL, table.Schema, table.Name)) // the refusal is what counts
	var columns []string
	for _, row := range result.Rows {
		columns = append(columns, string(row[0]))
	}
	return fmt.Sprintf("%s is partitioned by %s, and has no partition for this row: create one in the target", table, describe(columns))
}

func describe(columns []string) string {
	switch len(columns) {
	case 0:
		return "an expression"
	case 1:
		return "column " + postgres.Quote(columns[0])
	}
	return "columns " + postgres.QuoteAll("", columns)
}
