package pgproxy

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

func init() {
	for _, hook := range []Hook{refuseOtherDatabase, listImplicitColumns, keepFormerKey, shardKey, makeRegional, alterColumnType, dropIndexOfTable, renameIndexOfTable, provideCIText} {
		teach(CockroachDB, behaviour{statement: hook})
	}
	teach(DSQL, behaviour{setup: "ALTER TABLE sys.jobs ADD COLUMN IF NOT EXISTS object_id oid"})
}

const (
	quotedIdentifier = `"(?:[^"]|"")*"`
	// tableName may have the database in front.
	tableName = `((?:` + quotedIdentifier + `\.){1,2}` + quotedIdentifier + `)`
)

// askText returns the one value of a query, or nothing.
func (p *Proxy) askText(query string, args ...any) (value string) {
	_ = p.catalog.QueryRow(context.Background(), query, args...).Scan(&value) // a statement on what is not there is left to PostgreSQL
	return value
}

var dropTable = regexp.MustCompile(`^DROP TABLE IF EXISTS ("((?:[^"]|"")*)"\.` + quotedIdentifier + `)$`)

// refuseOtherDatabase follows the page sql-name-resolution: where a name of two parts finds nothing, its first is taken for a database.
func refuseOtherDatabase(s *Statement) *Refusal {
	m := dropTable.FindStringSubmatch(s.SQL)
	if m == nil || s.Proxy.askText("SELECT datname::text FROM pg_database WHERE datname = $1 AND to_regclass($2) IS NULL", m[2], m[1]) == "" {
		return nil
	}
	return &Refusal{Code: "0A000", Message: "this would drop a table of another database", Unsupported: true}
}

// implicitColumns lists a table's region column, and its shard column if the index is the primary one.
const implicitColumns = `ARRAY(SELECT h.attnum FROM pg_attribute h WHERE h.attrelid = %s AND NOT h.attisdropped AND
(h.attname = 'crdb_region' OR h.attname ~ '^crdb_internal_.*_shard_' AND %s) ORDER BY h.attname DESC)`

// listImplicitColumns puts them in front of keys, as the pages hash-sharded-indexes and table-localities show. The keys in
// PostgreSQL lack them, so that they are unique as CockroachDB's are. pg_index lists them from v24.2 on.
func listImplicitColumns(s *Statement) *Refusal {
	if !strings.HasPrefix(s.SQL, "SELECT c") {
		return nil
	}
	inKey, inIndex := fmt.Sprintf(implicitColumns, "conrelid", "contype = 'p'"), fmt.Sprintf(implicitColumns, "i.indrelid", "i.indisprimary")
	s.SQL = strings.Replace(s.SQL, " conkey,", " CASE contype WHEN 'f' THEN conkey ELSE "+inKey+" || conkey END,", 1)
	if s.Proxy.AtLeast(24, 2, 0) {
		s.SQL = strings.Replace(s.SQL, " i.indkey,", " concat("+inIndex+", i.indkey),", 1)
		s.SQL = strings.Replace(s.SQL, " i.indnkeyatts,", " cardinality("+inIndex+") + i.indnkeyatts,", 1)
	}
	return nil
}

var replaceKey = regexp.MustCompile(`^ALTER TABLE ` + tableName + ` DROP CONSTRAINT (` + quotedIdentifier + `), ADD CONSTRAINT ` + quotedIdentifier + ` PRIMARY KEY (\([^)]*\))`)

// keepFormerKey leaves a unique index on a replaced key, as v26.1 and v26.2.0 do.
func keepFormerKey(s *Statement) *Refusal {
	m := replaceKey.FindStringSubmatch(s.SQL)
	if m == nil || !s.Proxy.AtLeast(26, 1, 0) || s.Proxy.AtLeast(26, 2, 1) {
		return nil
	}
	former := s.Proxy.askText("SELECT substr(pg_get_constraintdef(oid), 13) FROM pg_constraint WHERE conrelid = to_regclass($1) AND contype = 'p'", m[1])
	if former != "" && strings.ReplaceAll(former, `"`, "") != strings.ReplaceAll(m[3], `"`, "") {
		s.SQL += ", ADD UNIQUE " + former
	}
	return nil
}

var shardedKey = regexp.MustCompile(`(PRIMARY KEY \(([^)]*)\)) USING HASH(?: WITH \(bucket_count ?= ?(\d+)\))?`)

// shardKey adds the computed column of the page hash-sharded-indexes. A key that is replaced leaves its own behind.
func shardKey(s *Statement) *Refusal {
	if !ddl.MatchString(s.SQL) {
		return nil
	}
	m := shardedKey.FindStringSubmatch(s.SQL)
	if m == nil {
		return nil
	}
	names := slices.Sorted(strings.SplitSeq(strings.ReplaceAll(m[2], `"`, ""), ", "))
	column := fmt.Sprintf(`"crdb_internal_%s_shard_%s" int8 NOT NULL GENERATED ALWAYS AS (num_nulls(%s)) STORED`, strings.Join(names, "_"), cmp.Or(m[3], "16"), m[2])
	if strings.HasPrefix(s.SQL, "ALTER") {
		column = "ADD COLUMN IF NOT EXISTS " + column
	}
	s.SQL = strings.Replace(s.SQL, m[0], m[1]+", "+column, 1)
	return nil
}

// makeRegional adds the column of the page table-localities.
func makeRegional(s *Statement) *Refusal {
	if create, found := strings.CutSuffix(s.SQL, ") LOCALITY REGIONAL BY ROW"); found {
		s.SQL = create + ", crdb_region text NOT NULL DEFAULT 'home')"
	}
	return nil
}

var (
	alterType = regexp.MustCompile(`(?s)^ALTER TABLE ` + tableName + ` ALTER COLUMN "((?:[^"]|"")*)" TYPE (\S+)( USING .*)?$`)
	// widening matches the old type and the new. Those of numeric need the same scale.
	widening = regexp.MustCompile(`^(?:smallint int[48]|integer int8|real float8|character varying\(\d+\) (?:varchar\(\d+\)|text)|numeric\(\d+,(\d+)\) numeric\(\d+,(\d+)\))$`)
)

// alterColumnType follows the page alter-table. A widening without USING rewrites nothing, and works on a key too, by reports
// in CockroachDB's tracker. Any other change needs v25.1 or a setting, and a column without indexes or checks.
func alterColumnType(s *Statement) *Refusal {
	const preview = "SET enable_experimental_alter_column_type_general = true"
	if s.SQL == preview {
		s.SQL, s.Marks[preview] = "SELECT", true
	}
	m := alterType.FindStringSubmatch(s.SQL)
	if m == nil || s.InTransaction {
		return nil
	}
	const column = " FROM pg_attribute a WHERE a.attrelid = to_regclass($1) AND a.attname = $2"
	have := s.Proxy.askText("SELECT format_type(a.atttypid, a.atttypmod)"+column, m[1], m[2])
	same := s.Proxy.askText("SELECT 'yes'"+column+" AND a.atttypid = to_regtype($3) AND a.atttypmod < 0", m[1], m[2], m[3]) != ""
	if scales := widening.FindStringSubmatch(have + " " + m[3]); m[4] == "" && (same || scales != nil && scales[1] == scales[2]) {
		s.Documented = true
		return nil
	}
	held := s.Proxy.askText("SELECT 'yes'"+column+` AND EXISTS (SELECT FROM pg_depend d WHERE d.refobjid = a.attrelid AND d.refobjsubid = a.attnum
AND (d.classid = 'pg_class'::regclass OR d.objid IN (SELECT oid FROM pg_constraint WHERE contype <> 'n')))`, m[1], m[2]) != ""
	s.Documented = (s.Proxy.AtLeast(25, 1, 0) || s.Marks[preview]) && !held
	return nil
}

var indexOfTable = regexp.MustCompile(`^DROP INDEX IF EXISTS ` + tableName + `@"((?:[^"]|"")*)" CASCADE$`)

// dropIndexOfTable follows the page drop-index, by which CASCADE takes a unique constraint too.
func dropIndexOfTable(s *Statement) *Refusal {
	m := indexOfTable.FindStringSubmatch(s.SQL)
	if m == nil {
		return nil
	}
	s.SQL = "DROP INDEX IF EXISTS " + strings.Join(strings.Split(m[1], `"."`)[:strings.Count(m[1], `"."`)], `"."`) + `"."` + m[2] + `"`
	if s.Proxy.askText("SELECT 'yes' FROM pg_constraint WHERE conrelid = to_regclass($1) AND conname = $2", m[1], m[2]) != "" {
		s.SQL = "ALTER TABLE " + m[1] + ` DROP CONSTRAINT "` + m[2] + `" CASCADE`
	}
	return nil
}

var renamedIndex = regexp.MustCompile(`^ALTER INDEX IF EXISTS (` + quotedIdentifier + `)\.` + quotedIdentifier + `@`)

// renameIndexOfTable follows the page alter-index, which names an index by its table.
func renameIndexOfTable(s *Statement) *Refusal {
	s.SQL = renamedIndex.ReplaceAllString(s.SQL, "ALTER INDEX IF EXISTS $1.")
	return nil
}

// provideCIText follows the page citext, by which the type is built in from v25.3 on.
func provideCIText(s *Statement) *Refusal {
	if ddl.MatchString(s.SQL) && strings.Contains(s.SQL, " citext") && s.Proxy.AtLeast(25, 3, 0) {
		s.Proxy.askText("CREATE EXTENSION IF NOT EXISTS citext SCHEMA public")
	}
	return nil
}
