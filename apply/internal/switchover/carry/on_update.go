package carry

import (
	"fmt"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
)

// onUpdateBody serves two triggers. Only a trigger on UPDATE OF a column can tell that a statement sets it, even to the value that it has.
// So that one leaves a note for the second, which fires next and has an argument. The first also follows its column through a rename.
//
// It takes the column's name as a constant, the name quoted, and the present time.
const onUpdateBody = `DECLARE
  is_assigned boolean := current_setting('replicant.assigned', true) = 'on';
  stack text;
  stamped text;
  computed jsonb;
BEGIN
  PERFORM set_config('replicant.assigned', CASE TG_NARGS WHEN 0 THEN 'on' ELSE 'off' END, true);
  IF TG_NARGS = 0 OR is_assigned THEN RETURN NEW; END IF;
  GET DIAGNOSTICS stack = PG_CONTEXT;
  IF pg_trigger_depth() > 1 AND split_part(stack, chr(10), 2) LIKE '%%UPDATE ONLY "%%' THEN RETURN NEW; END IF; -- a foreign key's action
  SELECT min(a.attname) FILTER (WHERE a.attnum = g.tgattr[0]), jsonb_object_agg(a.attname, NULL) FILTER (WHERE a.attgenerated <> '')
    INTO stamped, computed FROM pg_trigger g JOIN pg_attribute a ON a.attrelid = g.tgrelid WHERE g.tgrelid = TG_RELID AND g.tgname = TG_ARGV[0];
  IF stamped IS NULL OR jsonb_populate_record(OLD, computed) *= jsonb_populate_record(NEW, computed) THEN RETURN NEW; END IF;
  IF stamped <> %[1]s THEN RETURN jsonb_populate_record(NEW, jsonb_build_object(stamped, %[3]s)); END IF;
  NEW.%[2]s := %[3]s;
  RETURN NEW;
END`

func (pl *planner) addOnUpdate(t *change.Table, columns []column) {
	count := 0
	for _, c := range columns {
		if !c.original().OnUpdateNow {
			continue
		}
		count++
		switch {
		case c.isMasked():
			pl.plan.Lose(c.subject(kindOnUpdate), "the column is masked")
		case !c.to.Type.Kind.HasDate():
			pl.plan.Lose(c.subject(kindOnUpdate), "the column holds no time in the target")
		case pl.isPostgreSQL():
			pl.addOnUpdateTriggers(t, c, fmt.Sprintf("mysql_on_update_%02d", count))
		case pl.dialect.Name == postgres.CockroachDB.Name:
			pl.addOnUpdateClause(t, c)
		default:
			pl.plan.Lose(c.subject(kindOnUpdate), "DSQL has no triggers")
		}
	}
}

func (pl *planner) addOnUpdateTriggers(t *change.Table, c column, name string) {
	if pl.present.has(isTrigger, t.Shape.Name, name) {
		return
	}
	// Tables share the function where their columns have one name and precision.
	f := function{
		name: functionName(t.Shape.Name.Schema, fmt.Sprintf("on_update_%s_%d", c.to.Name, c.from.Scale)), attributes: "RETURNS trigger",
		body: fmt.Sprintf(onUpdateBody, postgres.Literal(c.to.Name), c.quoted(), truncated("statement_timestamp()", c.from.Scale)),
	}
	pl.addShared(f, change.Final)
	createFirst, dropFirst := trigger(t, name, "UPDATE OF "+c.quoted(), f.name.String()+"()")
	createSecond, dropSecond := trigger(t, name+"_now", "UPDATE", f.name.String()+"("+postgres.Literal(name)+")")
	pl.plan.Add(change.Change{
		Subject: c.subject(kindOnUpdate), Stage: change.Final, On: t.Shape.Name,
		Do: []string{createFirst, createSecond}, Undo: []string{dropSecond, dropFirst},
	})
	pl.plan.Advise("The triggers named mysql_on_update_NN stand for ON UPDATE CURRENT_TIMESTAMP. " +
		"A later migration that drops or retypes such a column must first drop its trigger.")
}

// addOnUpdateClause is for CockroachDB, which has the clause, and applies it even if no value changes.
func (pl *planner) addOnUpdateClause(t *change.Table, c column) {
	now := change.Now(c.to.Type.Kind, c.from.Scale)
	pl.plan.Add(change.Change{
		Subject: c.subject(kindOnUpdate), Stage: change.Final, On: t.Shape.Name,
		Do: []string{t.AlterColumn(c.to.Name) + "SET ON UPDATE " + now}, Undo: []string{t.AlterColumn(c.to.Name) + "DROP ON UPDATE"},
	})
}
