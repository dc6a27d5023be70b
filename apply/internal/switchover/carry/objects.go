package carry

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
	"github.com/replicant-cdc/replicant/apply/internal/watch"
	"github.com/replicant-cdc/replicant/internal/conn/mysqlconn"
)

// objectSort is a sort of thing that a database holds besides tables.
type objectSort struct {
	plural string
	// privileges is a pattern of those that let a user see them. MySQL silently leaves them out for any other user.
	privileges string
	// query selects the word for SHOW CREATE, the database and the name. It ends where the databases are to be named.
	query string
	// textAt is the column of SHOW CREATE that has the definition.
	textAt int
}

var objectSorts = []objectSort{
	{"triggers", "TRIGGER", "SELECT 'TRIGGER', trigger_schema, trigger_name FROM information_schema.triggers WHERE trigger_schema", 2},
	{"routines", `EXECUTE|SHOW_ROUTINE|ALTER ROUTINE|SELECT.* ON \*\.\*`,
		"SELECT routine_type, routine_schema, routine_name FROM information_schema.routines WHERE routine_schema", 2},
	{"events", "EVENT", "SELECT 'EVENT', event_schema, event_name FROM information_schema.events WHERE event_schema", 3},
	{"views", "SELECT",
		"SELECT table_type, table_schema, table_name FROM information_schema.tables WHERE table_type IN ('VIEW', 'SEQUENCE') AND table_schema", 1},
}

// listObjects lists what the captured databases hold besides tables, and what the server does for all of them.
func listObjects(ctx context.Context, s *change.Schema, p *change.Plan) error {
	if s.MySQL == nil || len(s.Databases) == 0 {
		return nil
	}
	grants, err := s.MySQL.Query(ctx, "SHOW GRANTS")
	if err != nil {
		return fmt.Errorf("read the privileges of MySQL's user: %w", err)
	}
	for _, sort := range objectSorts {
		found, err := sort.list(ctx, s, p)
		if err != nil {
			return fmt.Errorf("list MySQL's %s: %w", sort.plural, err)
		}
		granted := regexp.MustCompile(`^GRANT [A-Z_, ]*\b(ALL PRIVILEGES|` + sort.privileges + `)`)
		if !found && !slices.ContainsFunc(grants, func(row []string) bool { return granted.MatchString(row[0]) }) {
			privilege, _, _ := strings.Cut(sort.privileges, "|")
			p.Lose(change.Subject{Kind: change.Kind(sort.plural + ", if there are any")}, "MySQL shows them only to a user with the %s privilege", privilege)
		}
	}
	mode, err := s.MySQL.Query(ctx, "SELECT @@global.sql_mode")
	if err != nil {
		return fmt.Errorf("read MySQL's sql_mode: %w", err)
	}
	if !strings.Contains(mode[0][0], "STRICT_") {
		p.Lose(change.Subject{Kind: "sql_mode", Source: "sql_mode = '" + mode[0][0] + "'"},
			"the target refuses a value that does not fit, or a missing one, where MySQL without strict mode cuts it or makes one up")
	}
	return nil
}

func (sort objectSort) list(ctx context.Context, s *change.Schema, p *change.Plan) (found bool, _ error) {
	databases := make([]string, len(s.Databases))
	for i, name := range s.Databases {
		databases[i] = mysqlconn.Literal(name)
	}
	rows, err := s.MySQL.Query(ctx, sort.query+" IN ("+strings.Join(databases, ", ")+") ORDER BY 1, 2, 3")
	if err != nil && !mysqlconn.IsDenied(err) {
		return false, err
	}
	for _, row := range rows {
		text, err := sort.definition(ctx, s.MySQL, row[0], row[1], row[2])
		if err != nil {
			return false, err
		}
		loss := change.Loss{
			Subject: change.Subject{Kind: change.Kind(strings.ToLower(row[0])), Name: row[1] + "." + row[2], Source: text}, Reason: "port it by hand",
		}
		if text == "" {
			loss.Detail = "MySQL does not show its text to this user"
		}
		p.AddLoss(loss)
	}
	return len(rows) > 0, nil
}

// definition returns "" if the server withholds it, or cannot give it, as for a view of a table that is gone.
func (sort objectSort) definition(ctx context.Context, source *watch.Source, word, database, name string) (string, error) {
	rows, err := source.Query(ctx, "SHOW CREATE "+word+" "+mysqlconn.Quote(database)+"."+mysqlconn.Quote(name))
	switch {
	case mysqlconn.Code(err) != 0:
		return "", nil
	case err != nil || len(rows) == 0:
		return "", err
	}
	return rows[0][sort.textAt], nil
}
