package ddl

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/events"
)

var (
	mysql57 = Server{Version: 50744}
	mysql84 = Server{Version: 80402, ExplicitTimestampDefaults: true}
	mariaDB = Server{MariaDB: true, Version: 101111, ExplicitTimestampDefaults: true}
)

func sqlMode(mode uint64) []byte { return binary.LittleEndian.AppendUint64([]byte{varSQLMode}, mode) }

func timeZone(name string) []byte { return append([]byte{varTimeZone, byte(len(name))}, name...) }

// names is SET NAMES, by the number of a collation.
func names(id byte) []byte { return []byte{varCharsets, id, 0, id, 0, 8, 0} }

func named(table string) events.TableName { return events.TableName{Database: "db", Name: table} }

// fixture is a catalog that has the database db, and a strict session.
type fixture struct {
	*testing.T
	*Catalog
	vars []byte
}

func newFixture(t *testing.T, server Server, statements ...string) *fixture {
	f := &fixture{t, NewCatalog(server), sqlMode(modeStrict)}
	f.SetDatabase("db", "utf8mb4_general_ci")
	for _, sql := range statements {
		f.must(sql)
	}
	return f
}

func (f *fixture) run(sql string) []Effect {
	return f.Apply(Parse(QueryEvent{"db", f.vars, []byte(sql)}, f.server))
}

func (f *fixture) must(sql string) []Effect {
	f.Helper()
	effects := f.run(sql)
	for _, e := range effects {
		if e.Lost != nil {
			f.Fatalf("%s: %v", sql, e.Lost)
		}
	}
	return effects
}

// outline prints columns as name#ID, the key, indexes and foreign keys.
func outline(t *events.Table) string {
	var parts []string
	for _, c := range t.Columns {
		parts = append(parts, fmt.Sprintf("%s#%d", c.Name, c.ID))
	}
	parts = append(parts, fmt.Sprint("key", t.Key))
	for _, index := range t.Indexes {
		parts = append(parts, fmt.Sprint(index.Name, partColumns(index.Parts)))
	}
	for _, fk := range t.ForeignKeys {
		parts = append(parts, fmt.Sprintf("%s%v>%s%v", fk.Name, fk.Columns, fk.Parent.Name, fk.ParentColumns))
	}
	return strings.Join(parts, " ")
}
