package switchover

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
)

// privilegesSQL tells, for each table of a schema, whether the user owns it and may refer to it, and whether it may create in the schema.
const privilegesSQL = `SELECT c.relname, pg_has_role(c.relowner, 'USAGE'), has_table_privilege(c.oid, 'REFERENCES'), has_schema_privilege(n.oid, 'CREATE'),
quote_ident(current_user), quote_ident(pg_get_userbyid(c.relowner))
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = $1 AND c.relkind IN ('r', 'p')`

type privileges struct {
	owns, refers, creates bool
	user, owner           string
}

var (
	// createsObject matches the statements that make a sequence, an index or a function in the table's schema.
	createsObject = regexp.MustCompile(`^CREATE | AS IDENTITY`)
	raisesCounter = regexp.MustCompile(`^SELECT setval\((E?'(?:[^']|'')*')`)
)

// checkPrivileges adds an obstacle for each privilege that the plan needs and the user lacks. Only PostgreSQL's rules are known.
func checkPrivileges(ctx context.Context, db *postgres.DB, p *change.Plan) error {
	if db.Dialect.Name != postgres.PostgreSQL.Name {
		return nil
	}
	held, err := readPrivileges(ctx, db, p.Changes)
	if err != nil {
		return err
	}
	for _, c := range p.Changes {
		statements := slices.Concat(c.Do, c.Validate)
		if on, known := held[c.On]; known {
			if !on.owns && slices.ContainsFunc(statements, altersTable) {
				p.Obstruct("user %s does not own the tables of %s that cutover alters: run it as their owner, or run in the target: GRANT %[2]s TO %[1]s",
					on.user, on.owner)
			}
			if !on.creates && slices.ContainsFunc(statements, createsObject.MatchString) {
				p.Obstruct("user %s may not create sequences, indexes or functions: run in the target: GRANT CREATE ON SCHEMA %s TO %[1]s",
					on.user, postgres.Quote(c.On.Schema))
			}
		}
		for _, name := range c.Binds {
			if parent, known := held[name]; known && !parent.refers && len(c.Undo) > 0 {
				p.Obstruct("user %s may not add foreign keys to %s: run in the target: GRANT REFERENCES ON %[2]s TO %[1]s", parent.user, name)
			}
		}
		if err := checkSequences(ctx, db, p, statements); err != nil {
			return err
		}
	}
	return nil
}

// altersTable is false for the statements that need no ownership. ANALYZE passes over a table of another user.
func altersTable(sql string) bool {
	return !strings.HasPrefix(sql, "SELECT ") && !strings.HasPrefix(sql, "ANALYZE ")
}

func readPrivileges(ctx context.Context, db *postgres.DB, changes []*change.Change) (map[postgres.Name]privileges, error) {
	held, read := map[postgres.Name]privileges{}, map[string]bool{}
	for _, c := range changes {
		for _, table := range c.Tables() {
			if read[table.Schema] {
				continue
			}
			read[table.Schema] = true
			result, err := db.Run(ctx, postgres.SQL(privilegesSQL, table.Schema))
			if err != nil {
				return nil, err
			}
			for _, r := range result.Rows {
				held[postgres.Name{Schema: table.Schema, Name: string(r[0])}] = privileges{
					owns: string(r[1]) == "t", refers: string(r[2]) == "t", creates: string(r[3]) == "t", user: string(r[4]), owner: string(r[5]),
				}
			}
		}
	}
	return held, nil
}

func checkSequences(ctx context.Context, db *postgres.DB, p *change.Plan, statements []string) error {
	for _, sql := range statements {
		match := raisesCounter.FindStringSubmatch(sql)
		if match == nil {
			continue
		}
		lacking, err := db.Run(ctx, postgres.SQL("SELECT quote_ident(current_user), s::text FROM CAST("+match[1]+" AS regclass) AS s "+
			"WHERE NOT has_sequence_privilege(s, 'UPDATE')"))
		if err != nil {
			return err
		}
		for _, r := range lacking.Rows {
			p.Obstruct("user %s may not raise a sequence: run in the target: GRANT UPDATE ON SEQUENCE %s TO %[1]s", r[0], r[1])
		}
	}
	return nil
}
