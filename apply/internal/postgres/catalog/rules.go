package catalog

import (
	"context"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
)

// Rule is a CHECK constraint of a table or of a column's domain, or a unique index that has an expression or a condition.
type Rule struct {
	Name   string
	Unique bool
	// Columns are those that it reads, in the table's order.
	Columns []string
	// Verdict is SQL on those columns. For a check it is not NULL in a row that is refused.
	// For an index it is the text of the row's key, or NULL if no other row can clash with it.
	Verdict string
	// Pure means that it calls none but immutable functions of the user's, so it neither writes nor reads other rows.
	Pure bool
}

// rulesSQL gives each rule's name, condition, key and columns, and whether it is pure.
// A domain's condition names the column VALUE, which is also a valid alias.
const rulesSQL = `WITH RECURSIVE domains (attnum, attname, type) AS (
SELECT attnum, attname, atttypid FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped
UNION ALL SELECT d.attnum, d.attname, t.typbasetype FROM domains d JOIN pg_type t ON t.oid = d.type AND t.typtype = 'd'
), rules (class, id, name, condition, key, numbers) AS (
SELECT tableoid, oid, conname, pg_get_expr(conbin, conrelid), NULL, conkey::int[] FROM pg_constraint
WHERE conrelid = $1 AND contype = 'c' AND pg_get_constraintdef(oid) NOT LIKE '% NOT ENFORCED'
UNION ALL SELECT k.tableoid, k.oid, k.conname, format('SELECT %s FROM (SELECT %I AS value) AS domain', pg_get_expr(k.conbin, 0), d.attname),
NULL, ARRAY[d.attnum::int]
FROM domains d JOIN pg_constraint k ON k.contypid = d.type AND k.contype = 'c'
UNION ALL SELECT c.tableoid, c.oid, c.relname, coalesce(pg_get_expr(i.indpred, i.indrelid), 'true'),
(SELECT string_agg(pg_get_indexdef(c.oid, n, false), ', ' ORDER BY n) FROM generate_series(1, i.indnkeyatts) AS n),
ARRAY(SELECT refobjsubid FROM pg_depend WHERE classid = c.tableoid AND objid = c.oid AND refclassid = c.tableoid AND refobjid = i.indrelid)
FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid WHERE i.indrelid = $1 AND i.indisunique AND (i.indexprs IS NOT NULL OR i.indpred IS NOT NULL)
)
SELECT name, condition, key, array_to_string(numbers, ' '), NOT EXISTS (SELECT 1 FROM pg_depend d JOIN pg_proc p ON p.tableoid = d.refclassid AND p.oid = d.refobjid
WHERE d.classid = r.class AND d.objid = r.id AND p.provolatile <> 'i') FROM rules r ORDER BY name, numbers`

// Rules returns those of a table in PostgreSQL.
func (t *Table) Rules(ctx context.Context, run func(context.Context, postgres.Statement) (postgres.Result, error)) (rules []Rule, _ error) {
	result, err := run(ctx, postgres.SQL(rulesSQL, t.Layout.OID))
	for _, r := range result.Rows {
		condition, key, numbers := string(r[1]), string(r[2]), strings.Fields(string(r[3]))
		rule := Rule{Name: string(r[0]), Unique: key != "", Pure: is(r[4], "t"), Verdict: "CASE WHEN NOT (" + condition + ") THEN '' END"}
		if rule.Unique {
			rule.Verdict = "CASE WHEN (" + condition + ") THEN CASE WHEN ROW(" + key + ") IS NOT NULL THEN ROW(" + key + ")::text END END"
		}
		for _, c := range t.Columns {
			if slices.Contains(numbers, c.Number) {
				rule.Columns = append(rule.Columns, c.Name)
			}
		}
		rules = append(rules, rule)
	}
	return rules, err
}
