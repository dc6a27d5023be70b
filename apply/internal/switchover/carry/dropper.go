package carry

import (
	"context"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqlstate"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
)

// The dropper is an event trigger that drops a companion when a migration drops the key that it stands beside.
// PostgreSQL has no other way to make one index go with another. Without it the companion stays, which errs on the side of uniqueness.

// dropperBody pairs indexes by their columns, which no rename or restore changes, so a key may also be replaced by a like one.
// The event does not tell whose index was dropped, but the locks of the transaction do.
const dropperBody = `DECLARE
  orphan regclass;
BEGIN
  IF NOT EXISTS (SELECT FROM pg_event_trigger_dropped_objects() WHERE object_type = 'index' AND NOT is_temporary) THEN RETURN; END IF;
  FOR orphan IN
    WITH keys AS (
      SELECT i.indexrelid, i.indrelid, starts_with(c.relname, '` + companionPrefix + `') AS is_second, ARRAY(
        SELECT n FROM unnest(i.indkey) AS n WHERE n > 0
        UNION SELECT refobjsubid FROM pg_depend WHERE (classid, objid, refobjid) = (c.tableoid, c.oid, i.indrelid) AND refobjsubid > 0
        EXCEPT SELECT n FROM unnest(i.indkey) WITH ORDINALITY AS included (n, place) WHERE place > i.indnkeyatts ORDER BY 1) AS columns
      FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
      WHERE i.indisunique AND i.indrelid IN (SELECT relation FROM pg_locks WHERE pid = pg_backend_pid() AND mode IN ('AccessExclusiveLock', 'ShareUpdateExclusiveLock')))
    SELECT indexrelid FROM keys k WHERE is_second AND NOT EXISTS (SELECT FROM keys WHERE NOT is_second AND (indrelid, columns) = (k.indrelid, k.columns))
  LOOP
    CONTINUE WHEN NOT EXISTS (SELECT FROM pg_class WHERE oid = orphan); -- the last drop has fired this trigger again
    RAISE WARNING 'dropping index %, since its columns no longer have a unique key', orphan
      USING HINT = 'It kept them unique by MySQL''s collation or prefix. To have it again, run: ' || pg_get_indexdef(orphan);
    EXECUTE 'DROP INDEX ' || orphan;
  END LOOP;
END`

// dropperSQL tells whether an event trigger exists, and whether the user may create one.
const dropperSQL = `SELECT EXISTS (SELECT FROM pg_event_trigger WHERE evtname = $1),
current_setting('is_superuser') = 'on' OR EXISTS (SELECT FROM pg_roles WHERE rolname = 'rds_superuser' AND pg_has_role(oid, 'USAGE'))`

const (
	companionsAre  = "The indexes named " + companionPrefix + "TABLE_INDEX keep text unique by MySQL's collations and prefixes. "
	companionsStay = companionsAre + "A later migration that drops a unique key must drop its index of that name too, or duplicates are still refused."
)

// addDropper must make the plan's last change. It is then taken back first, and does not see the others being taken back.
func addDropper(ctx context.Context, s *change.Schema, p *change.Plan) error {
	schema := companionsSchema(s, p)
	switch {
	case schema == "", s.IsRehearsal:
		return nil
	case s.DB == nil, s.DB.Dialect.Name != postgres.PostgreSQL.Name:
		p.Advise(companionsStay)
		return nil
	}
	// Each stream has its own, so that undoing one cutover leaves the others whole.
	f := function{
		name: functionName(schema, "drop_unique_"+s.Stream), attributes: "RETURNS event_trigger SET search_path = pg_catalog, pg_temp", body: dropperBody,
	}
	result, err := s.DB.Run(ctx, postgres.SQL(dropperSQL, f.name.Name))
	if err != nil {
		return err
	}
	name := postgres.Quote(f.name.Name)
	// A function that is only replaced would keep its owner, who could then have superusers run anything.
	create := []string{f.drop(), f.create(), "CREATE EVENT TRIGGER " + name + " ON sql_drop EXECUTE FUNCTION " + f.name.String() + "()"}
	switch exists, mayCreate := string(result.Rows[0][0]) == "t", string(result.Rows[0][1]) == "t"; {
	case exists:
	case !mayCreate:
		p.Advise(companionsStay+" To have that done for you, run this as a superuser.", create...)
		return nil
	default:
		p.Add(change.Change{
			Subject: change.Subject{Kind: kindDropper, Name: f.name.Name}, Stage: change.Final,
			Do: create, Undo: []string{"DROP EVENT TRIGGER IF EXISTS " + name, f.drop()}, Refusals: []string{sqlstate.InsufficientPrivilege},
		})
	}
	p.Advise(companionsAre + "The event trigger " + name + " drops one, with a warning, when a later migration drops its unique key.")
	return nil
}

// companionsSchema returns the schema of a table that has a companion or is to get one, or "".
func companionsSchema(s *change.Schema, p *change.Plan) string {
	for _, c := range p.Changes {
		if c.Kind == change.UniqueIndex && strings.Contains(strings.Join(c.Do, " "), ` "`+companionPrefix) {
			return c.On.Schema
		}
	}
	for _, t := range s.Tables {
		if t.Made && slices.ContainsFunc(t.Shape.Indexes, isCompanion) {
			return t.Shape.Name.Schema
		}
	}
	return ""
}

func isCompanion(x catalog.Index) bool { return strings.HasPrefix(x.Name, companionPrefix) }
