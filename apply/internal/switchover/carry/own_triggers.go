package carry

import (
	"context"
	"fmt"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
)

const disabledTriggersSQL = `SELECT n.nspname, c.relname, t.tgname, rn.nspname, r.relname FROM pg_trigger t
JOIN pg_class c ON c.oid = t.tgrelid JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_class r ON r.oid = coalesce(pg_partition_root(c.oid), c.oid) JOIN pg_namespace rn ON rn.oid = r.relnamespace
WHERE NOT t.tgisinternal AND t.tgenabled = 'D' ORDER BY 1, 2, 3`

// adviseTriggers names the target's own triggers that are switched off, as the stream may have asked.
// It does not enable them, since the application may want one off.
func adviseTriggers(ctx context.Context, s *change.Schema, p *change.Plan) error {
	if s.DB == nil || s.DB.Dialect.Name != postgres.PostgreSQL.Name {
		return nil
	}
	result, err := s.DB.Run(ctx, postgres.SQL(disabledTriggersSQL))
	filled := map[postgres.Name]bool{}
	for _, t := range s.Tables {
		filled[t.Shape.Name] = true
	}
	var statements []string
	for _, r := range result.Rows {
		if table := (postgres.Name{Schema: string(r[0]), Name: string(r[1])}); filled[postgres.Name{Schema: string(r[3]), Name: string(r[4])}] {
			statements = append(statements, fmt.Sprintf("ALTER TABLE %s ENABLE TRIGGER %s", table, postgres.Quote(string(r[2]))))
		}
	}
	if len(statements) > 0 {
		p.Advise("These triggers are disabled in the target. If that was for the stream, enable them after the cutover, before the application starts.", statements...)
	}
	return err
}
