package postgres

import (
	"fmt"
	"slices"
	"strings"
)

// The source's rows already hold what its triggers did, so the target's triggers and rules must not act on them again.
// PostgreSQL passes over them while session_replication_role is replica. That takes a privilege, and switches off
// foreign keys too, so it is set only around the statements on tables that need it, and only where no constraint is lost.

// hook is a trigger or a rule that a write to a table can set off.
type hook struct {
	kind  hookKind
	table Name
	name  string
	// enabled is as in pg_trigger: on Origin, on Replica, Always, or Disabled.
	enabled string
	// constraint is the name of the one that an internal trigger enforces.
	constraint string
}

// TriggerName tells a trigger from the others of its database.
type TriggerName struct {
	Table Name
	Name  string
}

type hookKind string

const (
	userTrigger hookKind = "trigger"
	userRule    hookKind = "rule"
	// PostgreSQL refuses an upsert into a table with a rule on UPDATE, even a disabled one.
	updateRule hookKind = "update rule"
	// These enforce foreign keys and deferrable unique constraints. The applier leaves work to ON UPDATE CASCADE.
	constraintTrigger hookKind = "constraint"
	cascadeTrigger    hookKind = "cascade"
)

const (
	onOrigin  = "O"
	onReplica = "R"
	disabled  = "D"
)

func (h hook) isInternal() bool { return h.kind == constraintTrigger || h.kind == cascadeTrigger }

func (h hook) noun() string {
	if h.kind == userRule || h.kind == updateRule {
		return "rule"
	}
	return "trigger"
}

// alter returns the statement that switches the hook on or off.
func (h hook) alter(action string) string {
	return fmt.Sprintf("ALTER TABLE %s %s %s %s;", h.table, action, strings.ToUpper(h.noun()), Quote(h.name))
}

// hooksSQL lists the hooks of the tables in $1, of their partitions, and of the tables that their foreign keys' actions reach.
const hooksSQL = `WITH RECURSIVE reach (root, rel) AS (
SELECT root, to_regclass(root)::oid FROM unnest($1::text[]) AS u (root)
UNION SELECT r.root, e.child FROM reach r JOIN (SELECT inhparent AS parent, inhrelid AS child FROM pg_inherits
UNION ALL SELECT confrelid, conrelid FROM pg_constraint WHERE contype = 'f' AND (confdeltype NOT IN ('a', 'r') OR confupdtype NOT IN ('a', 'r'))
) AS e ON e.parent = r.rel)
SELECT h.root, h.kind, n.nspname, c.relname, h.name, h.enabled, h.con FROM (
SELECT r.root, r.rel, t.tgname::text AS name, t.tgenabled::text AS enabled, k.conname::text AS con, CASE WHEN k.oid IS NULL THEN 'trigger'
WHEN k.confupdtype = 'c' AND k.confrelid = r.rel AND t.tgtype::int & 16 > 0 THEN 'cascade' ELSE 'constraint' END AS kind
FROM reach r JOIN pg_trigger t ON t.tgrelid = r.rel LEFT JOIN pg_constraint k ON k.oid = t.tgconstraint AND k.contype <> 't'
UNION ALL SELECT r.root, r.rel, w.rulename::text, w.ev_enabled::text, NULL,
CASE WHEN w.ev_type = '2' AND r.rel = to_regclass(r.root)::oid THEN 'update rule' ELSE 'rule' END
FROM reach r JOIN pg_rewrite w ON w.ev_class = r.rel
) AS h JOIN pg_class c ON c.oid = h.rel JOIN pg_namespace n ON n.oid = c.relnamespace ORDER BY 3, 4, 5`

// mayHaveHooksSQL has a row unless hooksSQL would have none. It takes a small part of the time.
const mayHaveHooksSQL = `SELECT 1 FROM pg_class WHERE oid = ANY (ARRAY(SELECT to_regclass(unnest($1::text[]))::oid))
AND (relhastriggers OR relhasrules OR relhassubclass) LIMIT 1`

// unusualHooksSQL has a row unless the database's only hooks are constraints that are in force and disabled triggers.
// Then all tables are written as they are.
const unusualHooksSQL = `SELECT 1 FROM pg_trigger WHERE (NOT tgisinternal OR tgconstraint = 0) <> (tgenabled = 'D')
UNION ALL SELECT 1 FROM pg_rewrite WHERE ev_type <> '1'
UNION ALL SELECT 1 WHERE current_setting('session_replication_role') = 'replica' LIMIT 1`

var arrayElement = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// nameArray returns names as a text[] for to_regclass.
func nameArray(tables []Name) string {
	elements := make([]string, len(tables))
	for i, table := range tables {
		elements[i] = `"` + arrayElement.Replace(table.String()) + `"`
	}
	return "{" + strings.Join(elements, ",") + "}"
}

// parseHooks returns the rows of hooksSQL by the quoted name of the table that is written.
func parseHooks(result Result) map[string][]hook {
	hooks := map[string][]hook{}
	for _, r := range result.Rows {
		root := string(r[0])
		hooks[root] = append(hooks[root], hook{
			kind: hookKind(r[1]), table: Name{Schema: string(r[2]), Name: string(r[3])},
			name: string(r[4]), enabled: string(r[5]), constraint: string(r[6]),
		})
	}
	return hooks
}

// replicaRole says what the target's user can do with session_replication_role.
type replicaRole struct {
	// exists means that the engine has the setting, and allowed that the user may change it.
	exists, allowed bool
	// isDefault means that it is replica already, by a setting of the role, the database or the URL.
	isDefault bool
	// disables means that target.triggers is "disable".
	disables bool
	user     string
}

// TableError says why the target's triggers, rules or policies keep a table from being written.
type TableError struct {
	Cause string
	// Fix holds statements, one on each line, and comments.
	Fix string
	// Disabling means that it would do to disable triggers.
	Disabling bool
}

func (e *TableError) Error() string {
	return e.Cause + ". Run in the target:\n  " + strings.ReplaceAll(e.Fix, "\n", "\n  ")
}

func filter(hooks []hook, keep func(hook) bool) []hook {
	return slices.DeleteFunc(slices.Clone(hooks), func(h hook) bool { return !keep(h) })
}

// without returns the hooks as they will be once some triggers are disabled.
func without(hooks []hook, off map[TriggerName]bool) []hook {
	return filter(hooks, func(h hook) bool { return h.kind != userTrigger || !off[TriggerName{h.table, h.name}] })
}

func alterAll(hooks []hook, prefix, action string) string {
	lines := make([]string, len(hooks))
	for i, h := range hooks {
		lines[i] = prefix + h.alter(action)
	}
	return strings.Join(lines, "\n")
}

// needsReplicaRole decides how a table is written. It returns a *TableError if no way leaves the rows as the source has them.
func needsReplicaRole(table Name, hooks []hook, role replicaRole) (bool, error) {
	if !role.exists {
		return false, refuseAnyTrigger(table, hooks)
	}
	if rules := filter(hooks, func(h hook) bool { return h.kind == updateRule }); len(rules) > 0 {
		return false, &TableError{
			Cause: fmt.Sprintf("table %s in the target has rule %q on UPDATE, and PostgreSQL takes no upserts into such a table",
				table, rules[0].name),
			Fix: fmt.Sprintf("DROP RULE %s ON %s;", Quote(rules[0].name), table),
		}
	}
	if off := filter(hooks, func(h hook) bool {
		return h.kind == cascadeTrigger && (h.enabled == disabled || h.enabled == onOrigin && role.isDefault)
	}); len(off) > 0 {
		return false, &TableError{
			Cause: fmt.Sprintf("foreign key %q in the target is switched off for replicant's writes, "+
				"so its ON UPDATE CASCADE would miss changes to %s",
				off[0].constraint, table),
			Fix: "-- as a superuser, or else drop the foreign key:\n" + alterAll(off, "", "ENABLE ALWAYS"),
		}
	}
	if role.isDefault {
		return false, nil
	}
	unwanted := filter(hooks, func(h hook) bool { return !h.isInternal() && h.enabled == onOrigin })
	constraints := filter(hooks, func(h hook) bool { return h.isInternal() && h.enabled == onOrigin })
	possible := role.allowed && len(constraints) == 0
	if len(unwanted) == 0 {
		return possible && slices.ContainsFunc(hooks, func(h hook) bool { return !h.isInternal() && h.enabled == onReplica }), nil
	}
	if possible {
		return true, nil
	}
	return false, cannotSilence(table, unwanted, constraints, role)
}

func wouldAct(table Name, h hook) string {
	return fmt.Sprintf("%s %q on %s in the target would act on the rows replicated to %s", h.noun(), h.name, h.table, table)
}

func cannotSilence(table Name, unwanted, constraints []hook, role replicaRole) error {
	cause := fmt.Sprintf(", and user %s may not set session_replication_role to silence it", Quote(role.user))
	fix := alterAll(unwanted, "", "DISABLE") + "\n-- ENABLE it again after the cutover, which prints the statement. To have it act on replicated rows, " +
		"write ENABLE ALWAYS for DISABLE." +
		"\n-- To keep it for other sessions only, a superuser can run instead:"
	if !role.allowed {
		fix += fmt.Sprintf("\n-- GRANT SET ON PARAMETER session_replication_role TO %s; -- from PostgreSQL 15 on", Quote(role.user))
	}
	if len(constraints) > 0 {
		cause = fmt.Sprintf(", and silencing it would switch off constraint %q too", constraints[0].constraint)
		fix += "\n" + keepInForce(constraints)
	}
	refusal := &TableError{Cause: wouldAct(table, unwanted[0]) + cause, Fix: fix}
	refusal.Disabling = !slices.ContainsFunc(unwanted, func(h hook) bool { return h.kind != userTrigger })
	switch {
	case role.disables:
		refusal.Fix += "\n" + `-- target.triggers = "disable" covers only triggers, on the tables that replicant run fills.`
	case refusal.Disabling:
		refusal.Fix = `-- For the tables that replicant run fills, set target.triggers = "disable" instead: ` +
			"it then disables their triggers, and cutover enables them.\n" + fix
	}
	return refusal
}

// keepInForce returns, as comments, the statements by which constraints act in the replica role too.
// A table's foreign keys may reach hundreds of triggers, and then it is one loop.
func keepInForce(constraints []hook) string {
	const mostListed = 8
	if len(constraints) <= mostListed {
		return alterAll(constraints, "-- ", "ENABLE ALWAYS")
	}
	var tables []Name
	for _, h := range constraints {
		tables = append(tables, h.table)
	}
	return "-- DO $always$ DECLARE g record; BEGIN FOR g IN SELECT tgrelid::regclass AS rel, tgname FROM pg_trigger " +
		"WHERE tgisinternal AND tgenabled = 'O' AND tgrelid = ANY (" + Literal(nameArray(slices.Compact(tables))) + "::regclass[]) " +
		"LOOP EXECUTE format('ALTER TABLE %s ENABLE ALWAYS TRIGGER %I', g.rel, g.tgname); END LOOP; END $always$;"
}

// refuseAnyTrigger is for the engines that cannot silence one. CockroachDB lists each enabled trigger as Always.
func refuseAnyTrigger(table Name, hooks []hook) error {
	unwanted := filter(hooks, func(h hook) bool { return h.kind == userTrigger && h.enabled != disabled })
	if len(unwanted) == 0 {
		return nil
	}
	var fix strings.Builder
	for _, h := range unwanted {
		fmt.Fprintf(&fix, "DROP TRIGGER %s ON %s;\n", Quote(h.name), h.table)
	}
	return &TableError{
		Cause: wouldAct(table, unwanted[0]) + ", and this engine cannot silence it",
		Fix: fix.String() + "-- Create it again at the cutover, and reload the table if it was added while the stream ran.\n" +
			`-- To have triggers act on replicated rows, set target.triggers to "fire" instead.`,
	}
}
