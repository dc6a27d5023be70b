package expressions

import (
	"fmt"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
)

// takesTriggers reports whether a trigger may fill a column of the table. Another stream that writes it would meet the trigger.
func (t *table) takesTriggers() bool {
	return t.schema.Mapper.Dialect.Name == postgres.PostgreSQL.Name && len(t.ActiveStreams) == 0
}

// fillByTrigger returns the change that has a trigger give a column the value of sql, where no column of the target can.
// A generated column always gets it. A default fills only the NULL of a new row, so its column must be NOT NULL in MySQL.
func (t *table) fillByTrigger(s change.Subject, from *source, sql string) change.Change {
	name := from.columnOf(s.Name).Name
	column, events, condition := postgres.Quote(name), "INSERT OR UPDATE", ""
	if s.Kind == change.Default {
		events, condition = "INSERT", "WHEN (NEW."+column+" IS NULL) "
	}
	function := postgres.Name{Schema: t.Shape.Name.Schema, Name: mapping.Fit("mysql_set_" + t.Shape.Name.Name + "." + name)}
	// Triggers fire in the order of their names. MySQL lets an expression read only the computed columns before its own.
	trigger := fmt.Sprintf("mysql_set_%04d", from.Source.ColumnIndex(s.Name)+1)
	body := fmt.Sprintf("#variable_conflict use_column\nBEGIN NEW.%s := (SELECT %s FROM (SELECT NEW.*) AS t); RETURN NEW; END", column, sql)
	return change.Change{
		Subject: s, Stage: change.Final, On: t.Shape.Name,
		Do: []string{
			fmt.Sprintf("CREATE FUNCTION %s() RETURNS trigger LANGUAGE plpgsql AS %s", function, postgres.Literal(body)),
			fmt.Sprintf("CREATE TRIGGER %s BEFORE %s ON %s FOR EACH ROW %sEXECUTE FUNCTION %s()", trigger, events, t.Shape.Name, condition, function),
		},
		Undo: []string{fmt.Sprintf("DROP FUNCTION IF EXISTS %s() CASCADE", function)},
	}
}
