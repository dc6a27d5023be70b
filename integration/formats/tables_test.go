package formats

import (
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// tables is a stream into PostgreSQL.
type tables struct {
	t  *testing.T
	db *rig.PostgresDatabase
}

func newTables(t *testing.T, _ string) store {
	return &tables{t: t, db: rig.Postgres(t).NewDatabase(t)}
}

func (s *tables) flags() []string { return []string{"--to", s.db.URL()} }

func (s *tables) column(query string) (values []string, err error) {
	rows, err := s.db.DB.Query(query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		values = append(values, "")
		if err := rows.Scan(&values[len(values)-1]); err != nil {
			return nil, err
		}
	}
	return values, rows.Err()
}

const (
	ourTables = ` FROM pg_class c WHERE relkind = 'r' AND relnamespace IN ('_replicant'::regnamespace, 'shop'::regnamespace) ORDER BY c.oid::regclass::text`
	// definitions writes what pg_dump would, which the rig's PostgreSQL may lack.
	definitions = `SELECT format('CREATE TABLE %s (%s);', c.oid::regclass, concat_ws(', ',
		(SELECT string_agg(concat_ws(' ', quote_ident(attname), format_type(atttypid, atttypmod), CASE WHEN attnotnull THEN 'NOT NULL' END,
				'DEFAULT ' || pg_get_expr(adbin, adrelid)), ', ' ORDER BY attnum)
			FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum) WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
		(SELECT format('CONSTRAINT %I %s', conname, pg_get_constraintdef(oid)) FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p')))
		|| coalesce((SELECT string_agg(' ' || pg_get_indexdef(indexrelid) || ';', '') FROM pg_index WHERE indrelid = c.oid AND NOT indisprimary), '')`
	inserts = `SELECT format('SELECT format(%L, %L, t::text) FROM %2$s t ORDER BY 1', 'INSERT INTO %s SELECT (%L::%1$s).*;', c.oid::regclass)`
)

// dump returns a script with one statement on each line.
func (s *tables) dump() string {
	script, err := s.column(definitions + ourTables)
	rig.Must(s.t, err)
	queries, err := s.column(inserts + ourTables)
	rig.Must(s.t, err)
	for _, query := range queries {
		rows, err := s.column(query)
		rig.Must(s.t, err)
		script = append(script, rows...)
	}
	return "CREATE SCHEMA _replicant; CREATE SCHEMA shop;\n" + strings.Join(script, "\n") + "\n"
}

func (s *tables) save(folder string) { writeFile(s.t, s.dump(), folder, "postgresql.sql") }

func (s *tables) restore(folder string) { s.db.Script(s.t, readFile(s.t, folder, "postgresql.sql")) }

func (s *tables) ids(table string) (ids []int) {
	rows, err := s.db.DB.Query("SELECT id FROM shop." + pgx.Identifier{table}.Sanitize())
	if err != nil {
		return nil // at first there is no table
	}
	defer rows.Close()
	for rows.Next() {
		ids = append(ids, 0)
		rig.Must(s.t, rows.Scan(&ids[len(ids)-1]))
	}
	return ids
}

// A claim comes before the checkpoint can be read, and the report tells of the refusal.
var claimAndReport = regexp.MustCompile(`(?m)^INSERT INTO _replicant\.(leases|streams|writers|reports) .*\n`)

func (s *tables) contents() string {
	formats, err := s.column("SELECT format FROM _replicant.streams")
	rig.Must(s.t, err)
	return claimAndReport.ReplaceAllString(s.dump(), "") + strings.Join(formats, " ")
}

func (s *tables) damages() []damage {
	exec := func(statement string) func() { return func() { s.db.Exec(s.t, statement) } }
	return []damage{
		{"entry cut short", damaged, exec("UPDATE _replicant.checkpoints SET value = left(value, 20) WHERE entry = 'table/shop/bill'")},
		{"position missing", damaged, exec("DELETE FROM _replicant.checkpoints WHERE entry = 'position'")},
		{"newer tables", newer, exec("UPDATE _replicant.streams SET format = 99")},
		{"newer entries", newer, exec("UPDATE _replicant.checkpoints SET value = '99' WHERE entry = 'format'")},
	}
}
