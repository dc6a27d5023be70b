package aside

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
)

// Present is a foreign key that the target has.
type Present struct {
	Key
	// MayDrop and MayAdd say whether the user has the privileges to drop the key, and to add it again.
	MayDrop, MayAdd bool
	// user is that of the session, as SQL.
	user string
}

// rootSQL selects the schema and the name of the table that a partition is a part of, or else NULLs.
func rootSQL(db *postgres.DB, oid string) string {
	if db.Dialect.Name != postgres.PostgreSQL.Name {
		return "NULL, NULL"
	}
	return fmt.Sprintf("(SELECT rn.nspname FROM pg_class r JOIN pg_namespace rn ON rn.oid = r.relnamespace WHERE r.oid = pg_partition_root(%s)), "+
		"(SELECT r.relname FROM pg_class r WHERE r.oid = pg_partition_root(%[1]s))", oid)
}

func nameOf(fields [][]byte) postgres.Name {
	return postgres.Name{Schema: string(fields[0]), Name: string(fields[1])}
}

// rootOf takes a table's two fields, and those of rootSQL after them.
func rootOf(fields [][]byte) postgres.Name {
	if fields[2] != nil {
		return nameOf(fields[2:])
	}
	return nameOf(fields)
}

// ReadPresent returns the database's foreign keys, without those that partitions inherit.
func ReadPresent(ctx context.Context, db *postgres.DB) ([]Present, error) {
	particulars, uninherited := "false, true, true, NULL", ""
	if db.Dialect.Name == postgres.PostgreSQL.Name {
		particulars = "EXISTS (SELECT 1 FROM pg_trigger g WHERE g.tgconstraint = k.oid AND g.tgenabled = 'A'), pg_has_role(c.relowner, 'USAGE'), " +
			"(SELECT bool_and(has_column_privilege(k.confrelid, a, 'REFERENCES')) FROM unnest(k.confkey) AS a), quote_ident(current_user)"
		uninherited = " AND k.conparentid = 0"
	}
	result, err := db.Run(ctx, postgres.SQL(fmt.Sprintf(`SELECT k.conname, pg_get_constraintdef(k.oid), k.convalidated, d.description, c.relkind,
k.conrelid, k.conkey, cn.nspname, c.relname, %s, k.confrelid, k.confkey, pn.nspname, p.relname, %s, %s FROM pg_constraint k
JOIN pg_class c ON c.oid = k.conrelid JOIN pg_namespace cn ON cn.oid = c.relnamespace
JOIN pg_class p ON p.oid = k.confrelid JOIN pg_namespace pn ON pn.oid = p.relnamespace
LEFT JOIN pg_description d ON d.objoid = k.oid AND d.classoid = 'pg_catalog.pg_constraint'::regclass
WHERE k.contype = 'f'%s ORDER BY cn.nspname, c.relname, k.conname`, rootSQL(db, "c.oid"), rootSQL(db, "p.oid"), particulars, uninherited)))
	if err != nil {
		return nil, fmt.Errorf("read the target's foreign keys: %w", err)
	}
	keys := make([]Present, len(result.Rows))
	for i, r := range result.Rows {
		is := func(field int) bool { return string(r[field]) == "t" }
		side := func(fields [][]byte) store.KeySide {
			return store.KeySide{OID: string(fields[0]), Numbers: strings.Split(strings.Trim(string(fields[1]), "{}"), ","), Table: nameOf(fields[2:])}
		}
		k := &keys[i]
		k.ForeignKey = store.ForeignKey{
			Name: string(r[0]), Validated: is(2), Comment: string(r[3]), Child: side(r[5:]), Parent: side(r[11:]), AlwaysFires: is(17),
		}
		k.Roots, k.Partitioned = [2]postgres.Name{rootOf(r[7:]), rootOf(r[13:])}, string(r[4]) == "p"
		k.MayDrop, k.MayAdd = is(18), is(19)
		k.user = string(r[20])
		if !parseDefinition(&k.ForeignKey, string(r[1])) {
			return nil, fmt.Errorf("the definition of %s cannot be read: %s", &k.Key, r[1])
		}
	}
	return keys, nil
}

// quotedOrPlain is any text up to a parenthesis that is not in a quoted name.
const quotedOrPlain = `((?:"[^"]*"|[^"()])*)`

var (
	definitionSyntax = regexp.MustCompile(`(?s)^FOREIGN KEY \(` + quotedOrPlain + `\) REFERENCES ` + quotedOrPlain + `\(` + quotedOrPlain + `\)(.*)$`)
	columnSyntax     = regexp.MustCompile(`(PERIOD )?(?:"((?:[^"]|"")*)"|([^", ]+))`)
)

// parseDefinition takes the columns and the options from what pg_get_constraintdef gives. The options stay text, so that none is lost.
func parseDefinition(k *store.ForeignKey, definition string) bool {
	parts := definitionSyntax.FindStringSubmatch(definition)
	if parts == nil {
		return false
	}
	columns := func(list string) (names []string) {
		for _, column := range columnSyntax.FindAllStringSubmatch(list, -1) {
			k.Period = column[1] != ""
			names = append(names, strings.ReplaceAll(column[2], `""`, `"`)+column[3])
		}
		return names
	}
	k.Child.Columns, k.Parent.Columns, k.Options = columns(parts[1]), columns(parts[3]), parts[4]
	return len(k.Child.Columns) == len(k.Child.Numbers) && len(k.Parent.Columns) == len(k.Parent.Numbers)
}

// foundTable is a table as the catalog has it now.
type foundTable struct {
	oid         string
	name, root  postgres.Name
	partitioned bool
	// names has the columns by their numbers, and numbers the reverse.
	names, numbers map[string]string
}

// finder finds the tables of recorded keys, each once.
type finder struct {
	db    *postgres.DB
	found map[string]*foundTable
}

// find returns nil if there is no such table.
func (f finder) find(ctx context.Context, where string, args ...string) (*foundTable, error) {
	asked := strings.Join(args, "\x00")
	if t, known := f.found[asked]; known {
		return t, nil
	}
	result, err := f.db.Run(ctx, postgres.SQL("SELECT c.oid, c.relkind, a.attnum, a.attname, n.nspname, c.relname, "+rootSQL(f.db, "c.oid")+
		" FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_attribute a ON a.attrelid = c.oid"+
		" WHERE c.relkind IN ('r', 'p') AND a.attnum > 0 AND NOT a.attisdropped AND "+where, args...))
	if err != nil || len(result.Rows) == 0 {
		return nil, err
	}
	first := result.Rows[0]
	t := &foundTable{
		oid: string(first[0]), partitioned: string(first[1]) == "p", name: nameOf(first[4:]), root: rootOf(first[4:]),
		names: map[string]string{}, numbers: map[string]string{},
	}
	for _, r := range result.Rows {
		t.names[string(r[2])], t.numbers[string(r[3])] = string(r[3]), string(r[2])
	}
	f.found[asked] = t
	return t, nil
}

// follow gives a side the names that it has now. It goes by numbers where those still hold, and otherwise by names,
// as for a table or a column that was made anew. It returns nil if the table or a column is gone.
func (f finder) follow(ctx context.Context, side *store.KeySide, oidsHold bool) (t *foundTable, err error) {
	if oidsHold {
		t, err = f.find(ctx, "c.oid = $1", side.OID)
	}
	isSame := t != nil
	if err == nil && !isSame {
		t, err = f.find(ctx, "n.nspname = $1 AND c.relname = $2", side.Table.Schema, side.Table.Name)
	}
	if t == nil {
		return nil, err
	}
	now := store.KeySide{Table: t.name, OID: t.oid}
	for i, name := range side.Columns {
		if renamed, found := t.names[side.Numbers[i]]; isSame && found {
			name = renamed
		}
		if t.numbers[name] == "" {
			return nil, nil
		}
		now.Columns, now.Numbers = append(now.Columns, name), append(now.Numbers, t.numbers[name])
	}
	*side = now
	return t, nil
}
