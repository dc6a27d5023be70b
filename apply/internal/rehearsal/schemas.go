package rehearsal

import (
	"context"
	"crypto/rand"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqlstate"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/core/finding"
)

// A scratch schema's name says when it was made by the server's clock, and so whether its rehearsal can still be running.
const (
	schemaPrefix = "_replicant_rehearsal_"
	timeLayout   = "20060102150405"
	// secondSuffix ends the name of the schema that a table is moved to.
	secondSuffix = "_2"

	abandonedAfter = 5 * time.Minute
	// removalLimit ends within the 30 seconds that a supervisor usually allows after SIGTERM.
	removalLimit = 25 * time.Second
)

var scratchName = regexp.MustCompile(`^` + schemaPrefix + `(\d{14})_[a-z2-7]{8}(` + secondSuffix + `)?$`)

// scratchSchemas makes and removes the schemas of rehearsals.
type scratchSchemas struct{ db *postgres.DB }

// create returns the name of a new schema, or nothing and a failure that says why there is none.
func (s scratchSchemas) create(ctx context.Context) (name string, findings []events.Finding) {
	session, err := s.db.Run(ctx, postgres.SQL("SELECT current_user, current_database(), extract(epoch FROM now())::int8"))
	var seconds int64
	if err == nil {
		_, err = fmt.Sscan(string(session.Rows[0][2]), &seconds)
	}
	if err != nil {
		return "", []events.Finding{finding.Of(checkName, postgres.Explain(err))}
	}
	now := time.Unix(seconds, 0).UTC()
	findings = s.sweep(ctx, now)
	if publication := s.followedPublication(ctx); publication != "" {
		return "", append(findings, finding.Fail(checkName, "rehearse in another database of the same server",
			"publication %q would send the scratch tables to its subscribers, and a subscriber stops at a table that it lacks", publication))
	}
	name = schemaPrefix + now.Format(timeLayout) + "_" + strings.ToLower(rand.Text()[:8])
	user, database := postgres.Quote(string(session.Rows[0][0])), postgres.Quote(string(session.Rows[0][1]))
	switch err := createSchema(ctx, s.db, name); postgres.Code(err) {
	case sqlstate.InsufficientPrivilege:
		return "", append(findings, finding.Fail(events.SinkPermissions, fmt.Sprintf("GRANT CREATE ON DATABASE %s TO %s;", database, user),
			"user %s may not create the rehearsal's scratch schema: grant that, or rehearse as another user or in another database", user))
	case sqlstate.ReadOnlyTransaction:
		return "", append(findings, finding.Fail(events.SinkPermissions,
			"point --to at the primary, or turn default_transaction_read_only off", "the target is read-only"))
	case sqlstate.ProgramLimitExceeded:
		return "", append(findings, finding.Fail(checkName, "drop a schema that is not needed, or rehearse on another cluster",
			"the target has no room for a scratch schema: %v", err))
	default:
		if err != nil { // its answer may have been lost
			return "", append(append(findings, finding.Of(checkName, fmt.Errorf("create the scratch schema: %w", err))), s.remove(ctx, name)...)
		}
	}
	return name, findings
}

// createSchema is not interrupted, or the schema might appear after it has been looked for and removed.
func createSchema(ctx context.Context, db *postgres.DB, name string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), removalLimit)
	defer cancel()
	_, err := db.Run(ctx, postgres.SQL("CREATE SCHEMA "+postgres.Quote(name)))
	return err
}

// followedPublication returns a publication of all tables in a database that has subscribers, or nothing.
func (s scratchSchemas) followedPublication(ctx context.Context) string {
	if s.db.Dialect.Name != postgres.PostgreSQL.Name {
		return ""
	}
	found, err := s.db.Run(ctx, postgres.SQL("SELECT pubname FROM pg_publication WHERE puballtables "+
		"AND EXISTS (SELECT 1 FROM pg_replication_slots WHERE database = current_database() AND plugin = 'pgoutput')"))
	if err != nil || len(found.Rows) == 0 {
		return ""
	}
	return string(found.Rows[0][0])
}

// sweep removes the schemas of rehearsals that must have ended, and names the others.
func (s scratchSchemas) sweep(ctx context.Context, now time.Time) (findings []events.Finding) {
	schemas, err := s.db.Run(ctx, postgres.SQL("SELECT nspname FROM pg_namespace WHERE nspname LIKE $1 ORDER BY nspname", schemaPrefix+"%"))
	if err != nil {
		return []events.Finding{finding.Warn(checkName, "rehearse again", "the schemas of earlier rehearsals cannot be listed: %v", err)}
	}
	for _, row := range schemas.Rows {
		match := scratchName.FindStringSubmatch(string(row[0]))
		if match == nil {
			continue
		}
		name := match[0]
		switch made, err := time.Parse(timeLayout, match[1]); {
		case err != nil:
		case now.Sub(made) < abandonedAfter:
			findings = append(findings, finding.Warn(checkName, dropSQL(name)+";",
				"schema %q belongs to another rehearsal, which is running or was killed; "+
					"once it is %.0f minutes old, the next rehearsal removes it", name, abandonedAfter.Minutes()))
		default:
			if err := s.drop(ctx, name); err != nil {
				findings = append(findings, finding.Warn(checkName, dropSQL(name)+";",
					"schema %q was left by an earlier rehearsal, and cannot be removed: %v", name, err))
			}
		}
	}
	return findings
}

// remove drops a rehearsal's own schemas, also after ctx has ended.
func (s scratchSchemas) remove(ctx context.Context, schema string) (findings []events.Finding) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), removalLimit)
	defer cancel()
	for _, name := range []string{schema + secondSuffix, schema} {
		if err := s.drop(ctx, name); err != nil {
			findings = append(findings, finding.Fail(checkName, dropSQL(name)+";", "the scratch schema %q could not be removed: %v", name, err))
		}
	}
	return findings
}

func dropSQL(schema string) string {
	return "DROP SCHEMA IF EXISTS " + postgres.Quote(schema) + " CASCADE"
}

// objectsSQL lists a schema's tables, and then the sequences, types and functions that those may use.
const objectsSQL = `SELECT CASE c.relkind WHEN 'r' THEN 1 ELSE 2 END, c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE n.nspname = $1 AND c.relkind IN ('r', 'S')
UNION ALL SELECT 3, t.typname FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace WHERE n.nspname = $1 AND t.typtype IN ('e', 'd')
UNION ALL SELECT 4, p.proname FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace WHERE n.nspname = $1 ORDER BY 1`

var drops = map[string]string{
	"1": "DROP TABLE IF EXISTS %s CASCADE", "2": "DROP SEQUENCE IF EXISTS %s", "3": "DROP TYPE IF EXISTS %s", "4": "DROP FUNCTION IF EXISTS %s",
}

// drop goes object by object if the engine will not drop them all in one statement.
func (s scratchSchemas) drop(ctx context.Context, schema string) error {
	if _, err := s.db.Run(ctx, postgres.SQL(dropSQL(schema))); err == nil {
		return nil
	}
	objects, err := s.db.Run(ctx, postgres.SQL(objectsSQL, schema))
	if err != nil {
		return err
	}
	for _, row := range objects.Rows {
		name := postgres.Name{Schema: schema, Name: string(row[1])}
		if _, err := s.db.Run(ctx, postgres.SQL(fmt.Sprintf(drops[string(row[0])], name))); err != nil {
			return err
		}
	}
	_, err = s.db.Run(ctx, postgres.SQL("DROP SCHEMA IF EXISTS "+postgres.Quote(schema)))
	return err
}
