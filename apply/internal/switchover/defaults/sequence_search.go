package defaults

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
)

var (
	// nextval has the name, and a second group if that was bound to a sequence when the default was made.
	nextval    = regexp.MustCompile(`(?i)nextval\s*\([\s(]*'((?:[^']|'')+)'(::regclass)?`)
	identifier = regexp.MustCompile(`"((?:[^"]|"")+)"|([^".\s]+)`)
)

// sequencesOf returns the sequences that fill a column, as SQL names them. For a column that is known to be
// a counter it looks further: into the functions that its default calls, and at a sequence that it only owns.
func (d *planner) sequencesOf(ctx context.Context, c counted, isCounter bool) (names []string, err error) {
	texts, err := d.defaultTexts(ctx, c, isCounter)
	if err != nil {
		return nil, err
	}
	for _, match := range nextval.FindAllStringSubmatch(texts, -1) {
		name := strings.ReplaceAll(match[1], "''", "'")
		if match[2] == "" && d.db != nil {
			name, err = d.resolve(ctx, c, name)
			if err != nil {
				return nil, err
			}
		}
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	mayOwn := isCounter && !c.table.Made && d.dialect.Name == postgres.PostgreSQL.Name
	if len(names) > 0 || !c.Counts && !mayOwn {
		return names, nil
	}
	rows, err := d.ask(ctx, "SELECT pg_get_serial_sequence($1, $2)", c.table.Shape.Name.String(), c.Name)
	if len(rows) == 0 || rows[0][0] == nil {
		return nil, err
	}
	return []string{string(rows[0][0])}, nil
}

// defaultTexts returns a column's default or else its domain's, and if asked the bodies of the functions that it calls.
func (d *planner) defaultTexts(ctx context.Context, c counted, withFunctions bool) (string, error) {
	const column = " FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid WHERE a.attrelid = $1::regclass AND a.attname = $2"
	text, table, isPostgres := c.Default, c.table.Shape.Name.String(), d.dialect.Name == postgres.PostgreSQL.Name
	if text == "" && c.Domain {
		ofDomain := "SELECT t.typdefault"
		if isPostgres { // that text does not follow a rename
			ofDomain = "SELECT pg_get_expr(t.typdefaultbin, 0)"
		}
		rows, err := d.ask(ctx, ofDomain+column, table, c.Name)
		if len(rows) == 0 {
			return "", err
		}
		text = string(rows[0][0])
	}
	if text == "" || !withFunctions || !isPostgres || nextval.MatchString(text) {
		return text, nil
	}
	rows, err := d.ask(ctx, "SELECT pg_get_functiondef(e.refobjid) FROM pg_depend e WHERE e.refclassid = 'pg_proc'::regclass AND ("+
		"e.classid = 'pg_attrdef'::regclass AND e.objid IN (SELECT f.oid FROM pg_attrdef f WHERE (f.adrelid, f.adnum) IN (SELECT a.attrelid, a.attnum"+column+")) OR "+
		"e.classid = 'pg_type'::regclass AND e.objid IN (SELECT t.oid"+column+" AND NOT a.atthasdef))", table, c.Name)
	for _, r := range rows {
		text += "\n" + string(r[0])
	}
	return text, err
}

// resolve finds a sequence whose name is looked up at each insert, by a search path that only the application knows.
// It prefers the table's schema, and then our own path. If it cannot tell, it adds an obstacle and returns "".
func (d *planner) resolve(ctx context.Context, c counted, text string) (string, error) {
	parts := []string{"", ""} // for a name that lacks them
	for _, part := range identifier.FindAllStringSubmatch(text, -1) {
		parts = append(parts, strings.ReplaceAll(part[1], `""`, `"`)+strings.ToLower(part[2]))
	}
	schema, name := parts[len(parts)-2], parts[len(parts)-1]
	rows, err := d.ask(ctx, "SELECT n.nspname, pg_table_is_visible(c.oid) FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace "+
		"WHERE c.relkind = 'S' AND c.relname = $1", name)
	if err != nil {
		return "", err
	}
	preferences := []func(r [][]byte) bool{func(r [][]byte) bool { return string(r[0]) == schema }}
	if schema == "" {
		preferences = []func(r [][]byte) bool{
			func(r [][]byte) bool { return string(r[0]) == c.table.Shape.Name.Schema },
			func(r [][]byte) bool { return string(r[1]) == "t" },
			func([][]byte) bool { return len(rows) == 1 },
		}
	}
	for _, isPreferred := range preferences {
		if i := slices.IndexFunc(rows, isPreferred); i >= 0 {
			return postgres.Name{Schema: string(rows[i][0]), Name: name}.String(), nil
		}
	}
	d.plan.Obstruct("%s: its default in the target counts by sequence %q, and %d sequences have that name: "+
		"create it, or give its schema in the default", c.subject, text, len(rows))
	return "", nil
}
