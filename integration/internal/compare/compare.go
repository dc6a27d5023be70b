// Package compare checks that a SQL target equals MySQL. It reads both by SELECT and shares no code with the product.
package compare

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
)

const maxRowsShown = 5

type column struct{ name, kind string }

// Diff lists how the schema named like a MySQL database differs from it: in its tables, their
// columns, invisible ones included, and their rows. A zero date counts as NULL or -infinity. It is empty if they are equal.
func Diff(ctx context.Context, mysql *sql.DB, database, pgURL string) ([]string, error) {
	config, err := pgx.ParseConfig(pgURL)
	if err != nil {
		return nil, err
	}
	config.RuntimeParams["timezone"] = "UTC"
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	pg, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	defer func() { _ = pg.Close(ctx) }()
	my, err := mysql.Conn(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = my.Close() }()
	if _, err := my.ExecContext(ctx, "SET NAMES utf8mb4, time_zone = '+00:00'"); err != nil {
		return nil, err
	}

	const columnsSQL = `SELECT c.table_name, c.column_name, c.data_type FROM information_schema.columns c
JOIN information_schema.tables t ON t.table_schema = c.table_schema AND t.table_name = c.table_name
WHERE t.table_type = 'BASE TABLE' AND c.column_name NOT IN ('_replicant_row', 'rowid') AND c.table_schema = `
	source, err := byTable(queryMySQL(ctx, my, columnsSQL+"?", database))
	if err != nil {
		return nil, err
	}
	target, err := byTable(queryTarget(ctx, pg, columnsSQL+"$1", database))
	if err != nil {
		return nil, err
	}
	var diffs []string
	tables := slices.Sorted(maps.Keys(source))
	for _, table := range slices.Sorted(maps.Keys(target)) {
		if !slices.ContainsFunc(tables, func(name string) bool { return shortened(name) == table }) {
			diffs = append(diffs, fmt.Sprintf("table %s is only in the target", table))
		}
	}
	for _, table := range tables {
		stored := target[shortened(table)]
		if !slices.EqualFunc(source[table], stored, func(a, b column) bool { return shortened(a.name) == b.name }) {
			diffs = append(diffs, fmt.Sprintf("table %s has columns %v in MySQL and %v in the target", table, source[table], stored))
			continue
		}
		found, err := diffRows(ctx, my, pg, database, table, source[table], stored)
		if err != nil {
			return nil, fmt.Errorf("table %s: %w", table, err)
		}
		diffs = append(diffs, found...)
	}
	return diffs, nil
}

// shortened returns a name as the target has it.
func shortened(name string) string {
	if len(name) <= 63 {
		return name
	}
	return fmt.Sprintf("%s_%.6x", strings.ToValidUTF8(name[:50], ""), sha256.Sum256([]byte(name)))
}

func byTable(rows [][]*string, err error) (map[string][]column, error) {
	tables := map[string][]column{}
	for _, row := range rows {
		tables[*row[0]] = append(tables[*row[0]], column{*row[1], strings.ToLower(*row[2])})
	}
	for _, columns := range tables {
		slices.SortFunc(columns, func(a, b column) int { return strings.Compare(shortened(a.name), shortened(b.name)) })
	}
	return tables, err
}

func backquote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func diffRows(ctx context.Context, my *sql.Conn, pg *pgx.Conn, database, table string, source, target []column) (diffs []string, err error) {
	left, right := make([]string, len(source)), make([]string, len(source))
	for i := range source {
		left[i], right[i] = expressions(source[i], target[i])
	}
	inMySQL, err := queryMySQL(ctx, my, "SELECT "+strings.Join(left, ", ")+" FROM "+backquote(database)+"."+backquote(table))
	if err != nil {
		return nil, err
	}
	inTarget, err := queryTarget(ctx, pg, "SELECT "+strings.Join(right, ", ")+" FROM "+pgx.Identifier{database, shortened(table)}.Sanitize())
	if err != nil {
		return nil, err
	}
	surplus := map[string]int{}
	for _, row := range inMySQL {
		surplus[canonicalRow(source, row)]++
	}
	for _, row := range inTarget {
		surplus[canonicalRow(source, row)]--
	}
	maps.DeleteFunc(surplus, func(_ string, n int) bool { return n == 0 })
	for _, row := range slices.Sorted(maps.Keys(surplus))[:min(len(surplus), maxRowsShown)] {
		side, n := "MySQL", surplus[row]
		if n < 0 {
			side, n = "the target", -n
		}
		diffs = append(diffs, fmt.Sprintf("table %s: %s has %d more of %.400s", table, side, n, row))
	}
	if len(surplus) > maxRowsShown {
		diffs = append(diffs, fmt.Sprintf("table %s: %d more rows differ", table, len(surplus)-maxRowsShown))
	}
	return diffs, nil
}

// expressions returns what selects a column on each side as text that canonical can match.
func expressions(source, target column) (mysql, pg string) {
	mysql, pg = backquote(source.name), pgx.Identifier{target.name}.Sanitize()
	if target.kind == "boolean" {
		pg += "::int4"
	}
	switch source.kind {
	case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob", "vector", "geometry", "point", "linestring",
		"polygon", "multipoint", "multilinestring", "multipolygon", "geomcollection", "geometrycollection":
		if target.kind == "bytea" {
			pg = "encode(" + pg + ", 'hex')"
		}
		return "LOWER(HEX(" + mysql + "))", pg
	case "bit":
		if target.kind == "bit" {
			return "TRIM(LEADING '0' FROM BIN(" + mysql + " + 0))", "ltrim(" + pg + "::text, '0')"
		}
		mysql += " + 0"
	case "float":
		mysql, pg = mysql+" * 1e0", pg+"::float8"
	case "time":
		if target.kind == "interval" {
			pg = "(extract(epoch FROM " + pg + ") * 1000000)::int8"
		}
		mysql = fmt.Sprintf("IF(CAST(%[1]s AS CHAR) LIKE '-%%', -1, 1) * "+
			"((CAST(HOUR(%[1]s) AS DECIMAL(20)) * 3600 + MINUTE(%[1]s) * 60 + SECOND(%[1]s)) * 1000000 + MICROSECOND(%[1]s))", mysql)
	case "date", "datetime", "timestamp":
		if target.kind != "text" {
			// MySQL's year 0 is 1 BC, and to_char makes NULL of -infinity.
			return fmt.Sprintf("IF(DAY(%[1]s) BETWEEN 1 AND DAY(LAST_DAY(%[1]s)), DATE_FORMAT(%[1]s, '%%Y-%%m-%%d %%H:%%i:%%s.%%f'), NULL)", mysql),
				fmt.Sprintf("CASE WHEN %[1]s < '0001-01-01' THEN '0000' ELSE to_char(%[1]s, 'YYYY') END || to_char(%[1]s, '-MM-DD HH24:MI:SS.US')", pg+"::timestamp")
		}
		mysql = "CAST(" + mysql + " AS CHAR)"
	}
	return mysql, pg + "::text"
}

func canonicalRow(columns []column, row []*string) string {
	parts := make([]string, len(row))
	for i, text := range row {
		parts[i] = columns[i].name + "=NULL"
		if text != nil {
			parts[i] = columns[i].name + "=" + canonical(columns[i].kind, *text)
		}
	}
	return strings.Join(parts, " ")
}

func canonical(kind, text string) string {
	switch kind {
	case "tinyint", "smallint", "mediumint", "int", "bigint", "year", "time":
		if n, ok := new(big.Int).SetString(text, 10); ok {
			return n.String()
		}
	case "decimal": // ZEROFILL pads it
		return strings.TrimLeft(text, "0")
	case "float", "double":
		if f, err := strconv.ParseFloat(text, 64); err == nil {
			return strconv.FormatFloat(f, 'g', -1, 64)
		}
	case "json":
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		var document any
		if decoder.Decode(&document) == nil {
			return canonicalJSON(document)
		}
	}
	return strconv.Quote(text)
}

func canonicalJSON(document any) string {
	var parts []string
	switch v := document.(type) {
	case json.Number:
		if exact, ok := new(big.Rat).SetString(v.String()); ok {
			return exact.RatString()
		}
	case string:
		return strconv.Quote(v)
	case []any:
		for _, element := range v {
			parts = append(parts, canonicalJSON(element))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			parts = append(parts, strconv.Quote(key)+":"+canonicalJSON(v[key]))
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	return fmt.Sprint(document)
}

type scanner interface {
	Next() bool
	Scan(dest ...any) error
	Err() error
}

func scanAll(rows scanner, width func() int) (all [][]*string, err error) {
	for rows.Next() {
		row, into := make([]*string, width()), make([]any, width())
		for i := range row {
			into[i] = &row[i]
		}
		if err := rows.Scan(into...); err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, rows.Err()
}

func queryMySQL(ctx context.Context, conn *sql.Conn, query string, args ...any) ([][]*string, error) {
	rows, err := conn.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	names, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	return scanAll(rows, func() int { return len(names) })
}

func queryTarget(ctx context.Context, conn *pgx.Conn, query string, args ...any) ([][]*string, error) {
	rows, err := conn.Query(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	return scanAll(rows, func() int { return len(rows.FieldDescriptions()) })
}
