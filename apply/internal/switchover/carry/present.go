package carry

import (
	"context"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
)

// present is what the target has already, of the things that the catalog's tables do not show.
type present struct {
	objects map[object]bool
	// makesEventTriggers is false if the user may not.
	makesEventTriggers bool
}

type object struct {
	sort string
	// on is the table, or the function itself. part is the trigger or the column, if any.
	on   postgres.Name
	part string
}

// The sorts of object, as the queries spell them.
const isComment, isFunction, isTrigger, isEventTrigger = "comment", "function", "trigger", "event trigger"

const (
	commentsSQL = `SELECT 'comment', n.nspname, c.relname, a.attname FROM pg_description d
JOIN pg_class c ON c.oid = d.objoid JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = d.objsubid WHERE d.classoid = 'pg_catalog.pg_class'::regclass`
	routinesSQL = `SELECT 'function', n.nspname, p.proname, '' FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace WHERE p.proname ~ '^mysql_'
UNION ALL SELECT 'trigger', n.nspname, c.relname, g.tgname FROM pg_trigger g
JOIN pg_class c ON c.oid = g.tgrelid JOIN pg_namespace n ON n.oid = c.relnamespace WHERE g.tgname ~ '^mysql_'
UNION ALL SELECT 'event trigger', '', '', evtname FROM pg_event_trigger`
	// Hosted services give the right to a role of their own.
	eventTriggerRightSQL = `SELECT 1 FROM pg_roles WHERE rolname = current_user AND rolsuper
OR rolname IN ('rds_superuser', 'cloudsqlsuperuser') AND pg_has_role(oid, 'USAGE')`
)

func readPresent(ctx context.Context, s *change.Schema) (*present, error) {
	p := &present{objects: map[object]bool{}}
	if s.DB == nil || s.DB.Dialect.Name == postgres.DSQL.Name {
		return p, nil
	}
	if err := p.add(ctx, s.DB, commentsSQL); err != nil || s.DB.Dialect.Name != postgres.PostgreSQL.Name {
		return p, err
	}
	if err := p.add(ctx, s.DB, routinesSQL); err != nil {
		return nil, err
	}
	right, err := s.DB.Run(ctx, postgres.SQL(eventTriggerRightSQL))
	p.makesEventTriggers = len(right.Rows) > 0
	return p, err
}

func (p *present) add(ctx context.Context, db *postgres.DB, query string) error {
	result, err := db.Run(ctx, postgres.SQL(query))
	for _, row := range result.Rows {
		p.objects[object{string(row[0]), postgres.Name{Schema: string(row[1]), Name: string(row[2])}, string(row[3])}] = true
	}
	return err
}

func (p *present) has(sort string, on postgres.Name, part string) bool {
	return p.objects[object{sort, on, part}]
}
