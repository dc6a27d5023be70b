package carry

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqlstate"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
	"github.com/replicant-cdc/replicant/events"
)

// Handover is a change.Planner for the statistics, the dropper, and the advice on the application's role. It must come last.
func Handover(ctx context.Context, s *change.Schema, p *change.Plan) error {
	if err := addAnalyses(ctx, s, p); err != nil {
		return fmt.Errorf("read the state of the target's statistics: %w", err)
	}
	if err := addDropper(ctx, s, p); err != nil {
		return fmt.Errorf("read the target's event triggers: %w", err)
	}
	if err := adviseRole(ctx, s, p); err != nil {
		return fmt.Errorf("read the target's database and extensions: %w", err)
	}
	return nil
}

// analysedSQL lists the tables that autovacuum would not analyse again yet.
const analysedSQL = `SELECT schemaname, relname FROM pg_stat_user_tables
WHERE coalesce(last_analyze, last_autoanalyze) IS NOT NULL AND n_mod_since_analyze <= n_live_tup / 10`

// addAnalyses spares the downtime the tables that a prepared cutover has analysed. A new index on expressions has no statistics yet.
func addAnalyses(ctx context.Context, s *change.Schema, p *change.Plan) error {
	isFresh := map[postgres.Name]bool{}
	if s.DB != nil && s.DB.Dialect.Name == postgres.PostgreSQL.Name {
		result, err := s.DB.Run(ctx, postgres.SQL(analysedSQL))
		if err != nil {
			return err
		}
		for _, row := range result.Rows {
			isFresh[postgres.Name{Schema: string(row[0]), Name: string(row[1])}] = true
		}
	}
	for _, c := range p.Of(change.Ahead) {
		isFresh[c.On] = false
	}
	for _, t := range s.Tables {
		if !isFresh[t.Shape.Name] {
			p.Add(change.Change{
				Subject: t.Subject("statistics", "", ""), Stage: change.Ahead, On: t.Shape.Name, Validate: []string{"ANALYZE " + t.Shape.Name.String()},
				Refusals: []string{sqlstate.UndefinedTable}, // the stream may rename or drop the table while a cutover is prepared
			})
		}
	}
	return nil
}

const (
	sessionSQL = "SELECT current_database(), current_user"
	citextSQL  = "SELECT n.nspname FROM pg_extension e JOIN pg_namespace n ON n.oid = e.extnamespace WHERE e.extname = 'citext'"
)

// adviseRole says what the application's role needs in the schemas where replicant has made tables. It has its own ones already.
func adviseRole(ctx context.Context, s *change.Schema, p *change.Plan) error {
	var schemas []string
	for _, t := range s.Tables {
		if t.Made && !slices.Contains(schemas, t.Shape.Name.Schema) {
			schemas = append(schemas, t.Shape.Name.Schema)
		}
	}
	if len(schemas) == 0 {
		return nil
	}
	role, owner, extensions := "app", "the user of --to", "public"
	if s.DB != nil {
		session, err := s.DB.Run(ctx, postgres.SQL(sessionSQL))
		if err != nil {
			return err
		}
		owner = postgres.Quote(string(session.Rows[0][1]))
		if s.DB.Dialect.Name != postgres.DSQL.Name { // which has one database
			role += " IN DATABASE " + postgres.Quote(string(session.Rows[0][0]))
		}
	}
	if s.DB != nil && s.DB.Dialect.Name == postgres.PostgreSQL.Name {
		citext, err := s.DB.Run(ctx, postgres.SQL(citextSQL))
		if err != nil {
			return err
		}
		if len(citext.Rows) > 0 {
			extensions = string(citext.Rows[0][0])
		}
	}
	all := postgres.QuoteAll("", schemas)
	p.Advise("If the application logs in as another role than "+owner+", grant it the following, with its name in place of app. "+
		"To run migrations it must own the tables, or be a member of their owner.",
		"GRANT USAGE ON SCHEMA "+all+" TO app",
		"GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA "+all+" TO app",
		"GRANT USAGE, SELECT, UPDATE ON ALL SEQUENCES IN SCHEMA "+all+" TO app")
	adviseSession(s, p, "ALTER ROLE "+role+" SET ", schemas, extensions)
	return nil
}

func adviseSession(s *change.Schema, p *change.Plan, set string, path []string, extensions string) {
	if s.Mapper.Dialect.Name == postgres.DSQL.Name {
		set = "SET "
	}
	text := "The application's sessions need this search_path to find the tables by their bare names."
	if hasColumn(s, func(_ *events.Column, to sqltype.Kind) bool { return to == sqltype.CIText }) {
		text += " Without schema " + postgres.Quote(extensions) + " on it, comparisons of citext mind case."
	}
	if !slices.Contains(path, extensions) {
		path = append(slices.Clip(path), extensions)
	}
	p.Advise(text, set+"search_path = "+postgres.QuoteAll("", path))

	if hasColumn(s, func(from *events.Column, _ sqltype.Kind) bool {
		return from.Type == events.Timestamp || readsClock(from)
	}) {
		const zoned = "Times are read and shown in the session's time zone, so give the application's sessions the one that they had in MySQL."
		if zone := s.Mapper.Zone(); zone != nil && !strings.ContainsAny(zone.String(), "+-") { // PostgreSQL reads an offset with the other sign
			p.Advise(zoned, set+"timezone = "+postgres.Literal(zone.String()))
		} else {
			p.Advise(zoned)
		}
	}
}

func readsClock(c *events.Column) bool { return c.OnUpdateNow || c.Default.Kind == events.NowDefault }

func hasColumn(s *change.Schema, matches func(from *events.Column, to sqltype.Kind) bool) bool {
	for _, t := range s.Tables {
		for i, to := range t.Columns {
			if matches(&t.Source.Columns[i], to.Type.Kind) {
				return true
			}
		}
	}
	return false
}
