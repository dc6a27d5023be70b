// Package expressions plans what a cutover makes of MySQL's expressions: generated columns, checks, defaults and indexes.
// Each is translated, and then proved against the rows. One that fails either is a loss.
package expressions

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/replicant-cdc/replicant/apply/internal/expr/syntax"
	"github.com/replicant-cdc/replicant/apply/internal/expr/translate"
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/naming"
	"github.com/replicant-cdc/replicant/events"
)

// Plan adds the checks, the defaults and the indexes.
func Plan(ctx context.Context, s *change.Schema, p *change.Plan) error {
	tables, err := readTables(ctx, s, p)
	if err != nil {
		return err
	}
	names := sync.OnceValues(func() (naming.Names, error) { return naming.Choose(ctx, s) })
	for _, t := range tables {
		t.planChecks()
		if err := t.planDefaults(ctx); err != nil {
			return err
		}
		if err := t.planIndexes(ctx, names); err != nil {
			return err
		}
	}
	return nil
}

// table plans one table of the target.
type table struct {
	*change.Table
	schema *change.Schema
	plan   *change.Plan
	// sources has one entry, unless the table is merged.
	sources []*source
}

// source is one of MySQL's tables, with its expressions.
type source struct {
	*change.Table
	definition *syntax.Definition
	// translator knows no hidden column.
	translator translate.Table
}

func readTables(ctx context.Context, s *change.Schema, p *change.Plan) (tables []*table, _ error) {
	servers, err := readServers(ctx, s)
	if err != nil {
		return nil, err
	}
	for _, target := range s.Tables {
		t := &table{Table: target, schema: s, plan: p}
		for _, shard := range target.Shards {
			definition := new(syntax.Definition)
			if shard.Definition != "" { // a rehearsal's table may have none
				definition, err = syntax.ReadDefinition(shard.Definition)
				if err != nil {
					return nil, fmt.Errorf("read the expressions of %q: %w", shard.Source.TableName, err)
				}
			}
			src := &source{Table: shard, definition: definition, translator: translate.Table{Servers: servers}}
			for i := range shard.Source.Columns {
				src.addColumn(i, s.Mapper.IsHexKey(shard.Source, i, shard.Columns[i].Column))
			}
			t.sources = append(t.sources, src)
		}
		tables = append(tables, t)
	}
	return tables, nil
}

func (src *source) addColumn(i int, isHex bool) {
	from := &src.Source.Columns[i]
	if src.isHidden(from.Name) {
		return
	}
	c := translate.Column{Source: from, Name: src.Columns[i].Name, Type: src.Columns[i].Type, Computed: src.Columns[i].Computed, Hex: isHex}
	if e := src.definition.Generated[from.Name]; !slices.ContainsFunc(e.Names, src.isHidden) {
		c.Generated = e.Text
	}
	src.translator.Columns = append(src.translator.Columns, c)
}

// isHidden reports whether a name is that of a column which the rules leave out or mask.
func (src *source) isHidden(name string) bool {
	if i := src.Source.ColumnIndex(name); i >= 0 {
		return src.Source.Columns[i].Mask != events.Mask{}
	}
	return src.Delivery.Shape.Source.ColumnIndex(name) >= 0
}

// caseCollationSQL finds a collation that knows the case of all letters. ICU's is the last resort, since it makes two letters of some.
const caseCollationSQL = `SELECT collname FROM pg_collation WHERE collname IN ('pg_c_utf8', 'C.utf8', 'und-x-icu')
ORDER BY collname = 'und-x-icu', collname <> 'pg_c_utf8' LIMIT 1`

// rehearsedVersion is the release of MySQL whose spellings a rehearsal has.
const rehearsedVersion = 80400

func readServers(ctx context.Context, s *change.Schema) (translate.Servers, error) {
	dialect := &s.Mapper.Dialect
	servers := translate.Servers{Version: rehearsedVersion, Zone: s.Mapper.Zone(), Dialect: dialect}
	if s.MySQL != nil {
		rows, err := s.MySQL.Query(ctx, "SELECT @@global.sql_mode")
		if err != nil {
			return servers, fmt.Errorf("read MySQL's sql_mode: %w", err)
		}
		servers.MariaDB, servers.Version = s.MySQL.MariaDB, s.MySQL.Version
		servers.RefusesZeroDivisor = strings.Contains(rows[0][0], "STRICT_") && strings.Contains(rows[0][0], "ERROR_FOR_DIVISION_BY_ZERO")
	}
	if s.DB == nil {
		return servers, nil
	}
	if err := readCase(ctx, s.DB, &servers); err != nil {
		return servers, fmt.Errorf("find out how the target changes the case of letters: %w", err)
	}
	return servers, nil
}

func readCase(ctx context.Context, db *postgres.DB, servers *translate.Servers) error {
	lowered, err := db.Run(ctx, postgres.SQL("SELECT lower('É')"))
	if change.IsUnevaluable(err) { // the database's encoding lacks the letter
		return nil
	}
	if err != nil {
		return err
	}
	servers.ASCIICase = string(lowered.Rows[0][0]) != "é"
	if !servers.ASCIICase || db.Dialect.Name != postgres.PostgreSQL.Name {
		return nil
	}
	collations, err := db.Run(ctx, postgres.SQL(caseCollationSQL))
	if len(collations.Rows) > 0 {
		servers.CaseCollation = string(collations.Rows[0][0])
	}
	return err
}
