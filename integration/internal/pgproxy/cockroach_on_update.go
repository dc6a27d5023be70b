package pgproxy

import (
	"fmt"
	"regexp"
)

func init() { teach(CockroachDB, behaviour{statement: onUpdateClause}) }

var onUpdate = regexp.MustCompile(`^ALTER TABLE ` + tableName + ` ALTER COLUMN (` + quotedIdentifier + `) (SET|DROP) ON UPDATE`)

// setOnUpdate takes the table and the column. The function is named after the table, which puts it in the same schema.
const setOnUpdate = `CREATE OR REPLACE FUNCTION %[1]s() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  IF to_jsonb(NEW) -> TG_NAME::text IS DISTINCT FROM to_jsonb(OLD) -> TG_NAME::text THEN RETURN NEW; END IF;
  RETURN jsonb_populate_record(NEW, jsonb_build_object(TG_NAME, now()));
END $$; CREATE TRIGGER %[2]s BEFORE UPDATE ON %[1]s FOR EACH ROW EXECUTE FUNCTION %[1]s();`

// onUpdateClause follows the page alter-table, for an expression that gives the present time. A trigger with the column's name stands for the clause.
func onUpdateClause(s *Statement) *Refusal {
	m := onUpdate.FindStringSubmatch(s.SQL)
	if m == nil {
		return nil
	}
	sql := "DROP TRIGGER IF EXISTS " + m[2] + " ON " + m[1] + ";"
	if m[3] == "SET" {
		sql += fmt.Sprintf(setOnUpdate, m[1], m[2])
	}
	s.SQL = "DO $imitation$ BEGIN " + sql + " END $imitation$"
	return nil
}
