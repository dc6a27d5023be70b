// Package mapping decides what a MySQL table becomes in the target: its names,
// its types, and the form of its values. It does no I/O.
package mapping

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
)

// RowID is the key that a table gets where it has none and the engine offers no other way to name one row.
const RowID = "_replicant_row"

// Mapper applies Rules for one engine.
type Mapper struct {
	Rules   Rules
	Dialect postgres.Dialect
	// ServerZone is the source's time zone as events.Batch.Zone gives it.
	ServerZone string
	// Lossless holds the IDs of the columns to which the application profile does not apply, in a Mapper for one table.
	Lossless map[int]bool
}

// Table returns the name of a table in the target.
func (m *Mapper) Table(source events.TableName) postgres.Name {
	if merge := m.MergeOf(source); merge != nil {
		return merge.Into
	}
	schema, name := m.Rules.Fold(source.Database), m.Rules.Fold(source.Name)
	if mapped, ok := m.Rules.Databases[source.Database]; ok {
		schema = mapped
	} else if strings.HasPrefix(schema, "pg_") && !systemSchema.MatchString(schema) {
		schema = "_" + schema // PostgreSQL reserves the prefix
	}
	if mapped, ok := m.Rules.Tables[source.String()]; ok {
		name = mapped
		if before, after, qualified := strings.Cut(mapped, "."); qualified {
			schema, name = before, after
		}
	}
	return postgres.Name{Schema: Fit(schema), Name: Fit(name)}
}

// systemSchema matches the engine's own schemas. They keep their names, so that a table in one is refused.
var systemSchema = regexp.MustCompile(`^pg_(catalog|extension|toast|(toast_)?temp(_\d+)?)$`)

var systemColumns = []string{"ctid", "xmin", "xmax", "cmin", "cmax", "tableoid"}

// isReserved reports whether the engine, or replicant, has a use of its own for a column's name.
func (m *Mapper) isReserved(t *events.Table, name string) bool {
	return slices.Contains(systemColumns, name) ||
		name == RowID && len(t.Key) == 0 && !m.Dialect.RowAddress ||
		m.Dialect.Name == postgres.CockroachDB.Name && slices.Contains(cockroachColumns, name)
}

var cockroachColumns = []string{"crdb_internal_mvcc_timestamp", "crdb_internal_origin_id", "crdb_internal_origin_timestamp"}

// isTaken reports whether a column of t has that name in the target, as its own or by a setting.
func (m *Mapper) isTaken(t *events.Table, name string) bool {
	return slices.ContainsFunc(t.Columns, func(c events.Column) bool {
		mapped, _ := m.Rules.entryFor(m.Rules.Columns, t, c.Name)
		return cmp.Or(mapped, m.Rules.Fold(c.Name)) == name
	})
}

// Column returns the name of column i in the target.
func (m *Mapper) Column(t *events.Table, i int) string {
	name := t.Columns[i].Name
	if mapped, ok := m.Rules.entryFor(m.Rules.Columns, t, name); ok {
		return Fit(mapped)
	}
	name = m.Rules.Fold(name)
	if m.isReserved(t, name) {
		name += "_"
		for m.isTaken(t, name) {
			name += "_"
		}
	}
	return Fit(name)
}

// Columns returns the names of several columns in the target.
func (m *Mapper) Columns(t *events.Table, positions []int) []string {
	names := make([]string, len(positions))
	for n, i := range positions {
		names[n] = m.Column(t, i)
	}
	return names
}

// AdviseLeavingOut returns the setting by which one of MySQL's columns is not delivered.
func AdviseLeavingOut(t *events.Table, i int) string {
	expression := regexp.QuoteMeta(t.String() + "." + t.Columns[i].Name)
	if strings.Contains(expression, "'") {
		return fmt.Sprintf("add %q to columns.exclude", expression)
	}
	return "add '" + expression + "' to columns.exclude"
}

// CheckDistinct refuses a table with two columns that have one name in the target.
func (m *Mapper) CheckDistinct(t *events.Table) error {
	if err := m.checkShardColumn(t); err != nil {
		return err
	}
	if err := m.CheckMarkColumn(t); err != nil {
		return err
	}
	sources := make(map[string]string, len(t.Columns))
	for i, c := range t.Columns {
		name := m.Column(t, i)
		if other, taken := sources[name]; taken {
			return fault.Usage(fmt.Errorf("two columns of %s, %q and %q, map to column %q: "+
				"give one another name in target.columns", t.TableName, other, c.Name, name))
		}
		sources[name] = c.Name
	}
	return nil
}

// Fit returns a name of at most 63 bytes. The server would cut a longer one in
// silence, so its tail is replaced by a hash of the whole.
func Fit(name string) string {
	const longest, hashBytes = 63, 6
	if len(name) <= longest {
		return name
	}
	keep := longest - 1 - 2*hashBytes
	for !utf8.RuneStart(name[keep]) {
		keep--
	}
	sum := sha256.Sum256([]byte(name))
	return name[:keep] + "_" + hex.EncodeToString(sum[:hashBytes])
}
