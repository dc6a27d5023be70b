package advice

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/expr/syntax"
	"github.com/replicant-cdc/replicant/apply/internal/frameworks"
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/conn/mysqlconn"
)

// MariaDB makes of the type JSON a LONGTEXT in utf8mb4_bin with a check, which only SHOW CREATE TABLE tells.

// Source runs a query in MySQL.
type Source interface {
	Query(ctx context.Context, sql string) ([][]string, error)
}

// ReadJSONColumns returns, as "database.table.column", the text columns that were declared as JSON, where that bears on the advice.
func ReadJSONColumns(ctx context.Context, source Source, tables []*events.Table) (map[string]bool, error) {
	found, frameworkOf := map[string]bool{}, frameworks.Recognise(tables)
	for _, t := range tables {
		if !expectsJSON(frameworkOf[t.Database]) || !slices.ContainsFunc(t.Columns, mayBeJSON) {
			continue
		}
		rows, err := source.Query(ctx, "SHOW CREATE TABLE "+mysqlconn.QuoteTable(t.TableName))
		if err != nil {
			return nil, fmt.Errorf("read the definition of %q: %w", t.TableName, err)
		}
		definition, err := syntax.ReadDefinition(rows[0][1])
		if err != nil {
			return nil, fmt.Errorf("read the definition of %q: %w", t.TableName, err)
		}
		for _, check := range definition.Checks {
			if check.Text == "json_valid("+mysqlconn.Quote(check.Name)+")" { // a check in a column's line has the column's name
				found[t.String()+"."+check.Name] = true
			}
		}
	}
	return found, nil
}

func mayBeJSON(c events.Column) bool { return c.Type == events.Text && c.Collation == "utf8mb4_bin" }

// expectsJSON reports whether the framework's migrations give a JSON column a JSON type in the target.
func expectsJSON(f framework) bool { return f == django || f == laravel }

// escapedNUL matches what jsonb refuses and text keeps. An even number of backslashes is no escape.
var escapedNUL = regexp.MustCompile(`(^|[^\\])(\\\\)*\\u0000`)

func jsonProbe(c *column) probe {
	m := mapping.Mapper{Dialect: postgres.PostgreSQL}
	codec := m.Codec(c.table.Table, c.position, catalog.Column{Type: sqltype.Of(sqltype.JSONB)})
	return probeOf(unlike, func(v events.Value) bool {
		_, _, err := codec.Convert(v)
		return err != nil || !json.Valid(v.Bytes()) || escapedNUL.Match(v.Bytes())
	})
}

func (y typist) suitJSON() {
	for _, c := range y.columns(func(c *column) bool { return c.isJSON && y.isOpen(c) && c.kin.counts[unlike] == 0 }) {
		y.enter("target.types", c.key, "jsonb", fmt.Sprintf("MariaDB keeps JSON as text, and %s expects a JSON type in the target. "+
			"The order of an object's keys and the spacing are not kept.", c.table.framework))
	}
	y.noteText(`Mend the values and plan again, or the application's JSON look-ups will fail.`,
		"values that jsonb would refuse or change, such as a NUL or a repeated key,", func(c *column) bool { return c.isJSON && c.kin.counts[unlike] > 0 })
}
