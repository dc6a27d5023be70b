package switchover

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/conn/mysqlconn"
)

// noteTables lists what MySQL does for the tables and the target will not.
func noteTables(_ context.Context, s *change.Schema, p *change.Plan) error {
	for _, merged := range s.Tables {
		for _, t := range merged.Shards {
			noteColumns(p, t)
			noteIndexes(p, t)
		}
	}
	return nil
}

func noteColumns(p *change.Plan, t *change.Table) {
	for i := range t.Source.Columns {
		from, to := &t.Source.Columns[i], t.Columns[i]
		lose := func(kind change.Kind, lost bool) {
			if lost {
				p.Lose(t.Subject(kind, from.Name, ""), "")
			}
		}
		lose("ON UPDATE CURRENT_TIMESTAMP", from.OnUpdateNow)
		lose(change.NotNull, !from.Nullable && !to.NotNull)
		lose("the check of ENUM and SET members", len(from.Labels) > 0 && to.Type.Kind == sqltype.Text)
		lose(change.Kind("collation "+from.Collation), from.Type.IsText() && from.Collation != "" && !strings.HasSuffix(from.Collation, "bin"))
	}
}

func noteIndexes(p *change.Plan, t *change.Table) {
	for _, index := range t.Source.Indexes {
		var parts []string
		for _, part := range index.Parts {
			parts = append(parts, part.Column)
		}
		columns := t.Names(parts)
		prefixed := slices.ContainsFunc(index.Parts, func(part events.IndexPart) bool { return part.Prefix > 0 })
		carried := !index.Special && columns != nil && slices.ContainsFunc(t.Shape.Indexes, func(x catalog.Index) bool {
			return (x.Unique || !index.Unique) && (catalog.SameColumns(x.Columns, columns) || prefixed && !x.Plain)
		})
		switch {
		case carried, slices.Contains(parts, ""):
		case index.Unique:
			p.Lose(t.Subject(change.UniqueIndex, index.Name, ""), "")
		default:
			p.Lose(t.Subject(change.Index, index.Name, ""), "")
		}
	}
}

// objects has a query for each kind of object. It selects a description, and its caller appends the databases.
// MySQL silently leaves out the objects for which the user has none of the privileges.
var objects = []struct{ plural, privileges, query string }{
	{"triggers", "TRIGGER", `SELECT CONCAT('trigger ', trigger_schema, '.', trigger_name, ' on ', event_object_table)
		FROM information_schema.triggers WHERE trigger_schema`},
	{"routines", `EXECUTE|SHOW_ROUTINE|ALTER ROUTINE|SELECT.* ON \*\.\*`, `SELECT CONCAT(LOWER(routine_type), ' ', routine_schema, '.', routine_name)
		FROM information_schema.routines WHERE routine_schema`},
	{"events", "EVENT", "SELECT CONCAT('event ', event_schema, '.', event_name) FROM information_schema.events WHERE event_schema"},
	{"views", "SELECT", `SELECT CONCAT('view ', table_schema, '.', table_name)
		FROM information_schema.tables WHERE table_type = 'VIEW' AND table_schema`},
}

// noteObjects lists what the captured databases hold besides tables.
func noteObjects(ctx context.Context, s *change.Schema, p *change.Plan) error {
	source := s.MySQL
	if source == nil {
		return nil
	}
	grants, err := source.Query(ctx, "SHOW GRANTS")
	if err != nil {
		return err
	}
	for _, kind := range objects {
		rows, err := source.Query(ctx, kind.query+" IN "+listOf(s.Databases)+" ORDER BY 1")
		if err != nil && !mysqlconn.IsDenied(err) {
			return fmt.Errorf("list MySQL's %s: %w", kind.plural, err)
		}
		for _, row := range rows {
			kind, name, _ := strings.Cut(row[0], " ")
			p.Lose(change.Subject{Kind: change.Kind(kind), Name: name}, "")
		}
		granted := regexp.MustCompile(`^GRANT [A-Z_, ]*\b(ALL PRIVILEGES|` + kind.privileges + `)`)
		if len(rows) == 0 && !slices.ContainsFunc(grants, func(row []string) bool { return granted.MatchString(row[0]) }) {
			privilege, _, _ := strings.Cut(kind.privileges, "|")
			p.Lose(change.Subject{Kind: change.Kind(kind.plural + ", if there are any")}, "MySQL shows them only to a user with the %s privilege", privilege)
		}
	}
	return nil
}
