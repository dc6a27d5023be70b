package catalog

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
)

const (
	columnsSQL = `SELECT a.attnum, a.attname, format_type(a.atttypid, a.atttypmod), t.typname, a.attnotnull, a.attgenerated, a.attidentity, c.oid,
t.typbasetype, t.oid, c.relkind, c.relnatts, a.atttypid, a.atttypmod, a.attcollation, c.relreplident
FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_type t ON t.oid = a.atttypid
WHERE n.nspname = $1 AND c.relname = $2 AND c.relkind IN ('r', 'p') AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum`
	domainSQL = `SELECT format_type(d.typbasetype, d.typtypmod), b.typname, d.typnotnull, b.typbasetype, b.oid
FROM pg_type d JOIN pg_type b ON b.oid = d.typbasetype WHERE d.oid = $1`
	indexesSQL = `SELECT c.relname, i.indkey, i.indnkeyatts, i.indisunique, i.indisvalid, i.indexprs IS NULL AND i.indpred IS NULL, i.indcollation
FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid WHERE i.indrelid = $1 ORDER BY c.relname`
	constraintsSQL = `SELECT conname, contype, conrelid, confrelid, conkey, confkey, confupdtype, condeferrable, pg_get_constraintdef(oid)
FROM pg_constraint WHERE (conrelid = $1 OR confrelid = $1) AND contype IN ('p', 'u', 'f') ORDER BY conname`
)

// Read returns the named table, or nil if there is none.
func Read(ctx context.Context, db *postgres.DB, name postgres.Name) (*Table, error) {
	t, err := read(ctx, db, name)
	if err != nil {
		return nil, fmt.Errorf("read the definition of %s in the target: %w", name, err)
	}
	return t, nil
}

// reader fills in a Table, one catalog at a time.
type reader struct {
	db         *postgres.DB
	table      *Table
	names      numbering
	collations collationUsers
}

func read(ctx context.Context, db *postgres.DB, name postgres.Name) (*Table, error) {
	columns, err := db.Run(ctx, postgres.SQL(columnsSQL, name.Schema, name.Name))
	if err != nil || len(columns.Rows) == 0 {
		return nil, err
	}
	t, oid := &Table{Name: name, Partitioned: is(columns.Rows[0][10], "p")}, string(columns.Rows[0][7])
	t.Slots, _ = strconv.Atoi(string(columns.Rows[0][11])) // the column is int2
	t.IdentifiedByKey = db.Dialect.Name == postgres.PostgreSQL.Name && is(columns.Rows[0][15], "d")
	t.Layout = &postgres.Layout{Table: name, OID: oid, Types: make(map[string]postgres.ColumnType, len(columns.Rows))}
	r := reader{db: db, table: t, names: numbering{}, collations: collationUsers{}}
	if err := r.addColumns(ctx, columns.Rows); err != nil {
		return nil, err
	}
	if err := r.readIndexes(ctx); err != nil {
		return nil, err
	}
	if err := r.collations.markLoose(ctx, db, t); err != nil {
		return nil, err
	}
	if err := r.readConstraints(ctx); err != nil {
		return nil, err
	}
	if db.Dialect.Name == postgres.CockroachDB.Name {
		return t, t.dropImplicit(ctx, db)
	}
	return t, nil
}

// addColumns takes the rows of columnsSQL.
func (rd reader) addColumns(ctx context.Context, rows [][][]byte) error {
	t := rd.table
	for _, r := range rows {
		rd.names[string(r[0])] = string(r[1])
		c := Column{
			Name: string(r[1]), Number: string(r[0]), Type: sqltype.FromCatalog(string(r[2]), string(r[3])), NotNull: is(r[4], "t"),
			Computed: is(r[5], "s") || is(r[5], "v"), Identity: is(r[6], "a"), Counts: is(r[6], "a") || is(r[6], "d"), Domain: isDomain(r[8]),
		}
		if c.Domain {
			if err := c.resolve(ctx, rd.db, string(r[9])); err != nil {
				return err
			}
		}
		if err := c.qualifyEnum(ctx, rd.db, string(r[9])); err != nil {
			return err
		}
		if rd.db.Dialect.FewTypes && c.Type.IsPlainNumeric() { // DSQL has none without a precision
			c.Type = sqltype.NumericOf(18, 6)
		}
		c.Loose = c.Type.Kind == sqltype.CIText
		rd.collations.add(string(r[14]), c.Name)
		t.Layout.Types[c.Name] = postgres.ColumnType{OID: string(r[12]), Modifier: string(r[13]), Collation: string(r[14])}
		t.Columns = append(t.Columns, c)
	}
	return nil
}

func (rd reader) readIndexes(ctx context.Context) error {
	t := rd.table
	indexes, err := rd.db.Run(ctx, postgres.SQL(indexesSQL, t.Layout.OID))
	if err != nil {
		return err
	}
	for _, r := range indexes.Rows {
		parts := numbers(r[1])
		var keyParts int // the rest are INCLUDE columns
		if _, err := fmt.Sscan(string(r[2]), &keyParts); err == nil {
			parts = parts[:min(keyParts, len(parts))]
		}
		for n, collation := range numbers(r[6]) {
			if is(r[3], "t") && n < len(parts) && rd.names[parts[n]] != "" {
				rd.collations.add(collation, rd.names[parts[n]])
			}
		}
		if strings.HasPrefix(string(r[0]), DigestKeyPrefix) {
			t.DigestKey = string(r[0])
		}
		t.Indexes = append(t.Indexes, Index{
			Name: string(r[0]), Columns: rd.names.of(parts), Unique: is(r[3], "t"), Valid: is(r[4], "t"), Plain: is(r[5], "t"),
		})
	}
	return nil
}

func (rd reader) readConstraints(ctx context.Context) error {
	t, oid := rd.table, rd.table.Layout.OID
	constraints, err := rd.db.Run(ctx, postgres.SQL(constraintsSQL, oid))
	if err != nil {
		return err
	}
	for _, r := range constraints.Rows {
		if is(r[3], oid) {
			t.Referenced = append(t.Referenced, rd.names.of(numbers(r[5]))...)
		}
		if x := t.Index(string(r[0])); x != nil && !is(r[1], "f") {
			x.Deferrable = is(r[7], "t")
		}
		switch {
		case is(r[1], "u"):
		case is(r[1], "p"):
			t.KeyName, t.Key = string(r[0]), rd.names.of(numbers(r[4]))
			t.KeyParts, _, _ = strings.Cut(strings.TrimPrefix(string(r[8]), "PRIMARY KEY "), " USING HASH")
		case is(r[2], oid):
			t.ForeignKeys = append(t.ForeignKeys, ForeignKey{
				Name: string(r[0]), Columns: rd.names.of(numbers(r[4])), ParentOID: string(r[3]), ParentNumbers: numbers(r[5]),
				CascadesUpdates: is(r[6], "c"), Deferrable: is(r[7], "t"), Definition: string(r[8]),
			})
		}
	}
	return nil
}

func isDomain(baseOID []byte) bool { return len(baseOID) > 0 && !is(baseOID, "0") }

// resolve gives the column the type beneath a domain, which may be another domain.
func (c *Column) resolve(ctx context.Context, db *postgres.DB, domainOID string) error {
	result, err := db.Run(ctx, postgres.SQL(domainSQL, domainOID))
	if err != nil || len(result.Rows) == 0 {
		return err
	}
	r := result.Rows[0]
	c.Type = sqltype.FromCatalog(string(r[0]), string(r[1])).Beneath(c.Type.String())
	c.NotNull = c.NotNull || is(r[2], "t")
	if !isDomain(r[3]) {
		return nil
	}
	return c.resolve(ctx, db, string(r[4]))
}

func is(value []byte, text string) bool { return string(value) == text }

// numbers splits an array or a vector of column numbers.
func numbers(list []byte) []string {
	return strings.FieldsFunc(string(list), func(r rune) bool { return r < '0' || r > '9' })
}

// numbering maps column numbers to names.
type numbering map[string]string

func (n numbering) of(numbers []string) (names []string) {
	for _, number := range numbers {
		if name, known := n[number]; known {
			names = append(names, name)
		}
	}
	return names
}
