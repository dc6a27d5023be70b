package carry

import (
	"context"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
)

// present is what the target has already, of the things that the catalog's tables do not show.
type present map[object]bool

type object struct {
	sort string
	// on is the table, or the function itself. part is the trigger or the column, if any.
	on   postgres.Name
	part string
}

// The sorts of object, as the queries spell them.
const isComment, isFunction, isTrigger = "comment", "function", "trigger"

const (
	commentsSQL = `SELECT 'comment', n.nspname, c.relname, a.attname FROM pg_description d
JOIN pg_class c ON c.oid = d.objoid JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = d.objsubid WHERE d.classoid = 'pg_catalog.pg_class'::regclass`
	routinesSQL = `SELECT 'function', n.nspname, p.proname, '' FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace WHERE p.proname ~ '^mysql_'
UNION ALL SELECT 'trigger', n.nspname, c.relname, g.tgname FROM pg_trigger g
JOIN pg_class c ON c.oid = g.tgrelid JOIN pg_namespace n ON n.oid = c.relnamespace WHERE g.tgname ~ '^mysql_'`
)

func readPresent(ctx context.Context, s *change.Schema) (present, error) {
	var queries []string
	switch {
	case s.DB == nil:
	case s.DB.Dialect.Name == postgres.PostgreSQL.Name:
		queries = []string{commentsSQL, routinesSQL}
	case s.DB.Dialect.Name == postgres.CockroachDB.Name:
		queries = []string{commentsSQL}
	}
	p := present{}
	for _, query := range queries {
		result, err := s.DB.Run(ctx, postgres.SQL(query))
		if err != nil {
			return nil, err
		}
		for _, row := range result.Rows {
			p[object{string(row[0]), postgres.Name{Schema: string(row[1]), Name: string(row[2])}, string(row[3])}] = true
		}
	}
	return p, nil
}

func (p present) has(sort string, on postgres.Name, part string) bool {
	return p[object{sort, on, part}]
}
