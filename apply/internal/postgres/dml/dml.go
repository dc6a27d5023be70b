// Package dml builds the set-based statements that change rows. It does no I/O.
package dml

import (
	"fmt"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/shard"
	"github.com/replicant-cdc/replicant/events"
)

// Table joins one version of a MySQL table to a table in the target. It is immutable.
type Table struct {
	Source *events.Table
	Shape  *catalog.Table
	// Codecs has one for each column of Source.
	Codecs []*mapping.Codec
	// Scope confines the statements that are not given whole keys or rows.
	Scope Scope
	// MarkColumn is set if the table marks its deleted rows. Scope then leaves those out.
	MarkColumn string
	// Keys is set for a shard without a shard column. The statements by key then keep its entries, and spare other shards' rows.
	Keys *KeyTable

	// label is the shard's in Keys.
	label   string
	dialect *postgres.Dialect
	name    string
	// byKey names the table in a statement that finds rows by the source's key.
	byKey string
	// written leaves out the columns that the target computes.
	written []int
}

// New checks that the target's table can take the rows of source.
func New(m *mapping.Mapper, source *events.Table, shape *catalog.Table) (*Table, error) {
	t := &Table{Source: source, Shape: shape, dialect: &m.Dialect, name: shape.Name.String()}
	if err := m.CheckDistinct(source); err != nil {
		return nil, err
	}
	for i, c := range source.Columns {
		name := m.Column(source, i)
		column := shape.Column(name)
		if column == nil {
			if other := otherCase(shape, name); other != "" {
				return nil, fmt.Errorf("table %s in the target has no column %q for column %q of %s, but has %q: "+
					"rename that, or have target.names or target.columns give its name", t.name, name, c.Name, source.TableName, other)
			}
			fix := "add it, or map it with target.columns"
			if i != shard.Column(source) {
				fix = "to leave it out, " + mapping.AdviseLeavingOut(source, i) + "; otherwise " + fix
			}
			return nil, fmt.Errorf("table %s in the target has no column %q for column %q of %s: %s", t.name, name, c.Name, source.TableName, fix)
		}
		t.Codecs = append(t.Codecs, m.Codec(source, i, *column))
		if !column.Computed {
			t.written = append(t.written, i)
		}
	}
	if err := t.refuseIdentity(); err != nil {
		return nil, err
	}
	t.MarkColumn = m.MarkOf(shape)
	t.Scope = LiveScope(t.MarkColumn)
	t.byKey = t.name
	if len(source.Key) > 0 && catalog.SameColumns(t.Names(source.Key), shape.Key) && len(t.LooseKey()) == 0 {
		t.byKey += t.dialect.LookupHint()
	}
	if err := t.checkKey(); err != nil {
		return nil, err
	}
	return t, nil
}

// otherCase returns the name of a column that differs from the given one at most in case, or nothing.
func otherCase(shape *catalog.Table, name string) string {
	for _, c := range shape.Columns {
		if strings.EqualFold(c.Name, name) {
			return c.Name
		}
	}
	return ""
}

// checkKey returns an error unless the table has an index by which one of its rows can be found.
func (t *Table) checkKey() error {
	source, shape := t.Source, t.Shape
	switch key := t.Names(source.Key); {
	case len(key) > 0 && shape.DigestKey != "":
	case len(key) > 0 && !catalog.SameColumns(key, shape.Key) && !slices.ContainsFunc(shape.Indexes, func(x catalog.Index) bool {
		return x.Unique && x.Valid && x.Plain && catalog.SameColumns(x.Columns, key)
	}):
		return fmt.Errorf("table %s in the target needs a primary key or a unique index on (%s), the key of %s: add one",
			t.name, postgres.QuoteAll("", key), source.TableName)
	case len(key) > 0 && slices.ContainsFunc(shape.Indexes, func(x catalog.Index) bool { return x.Deferrable && catalog.SameColumns(x.Columns, key) }):
		return fmt.Errorf("table %s in the target has a DEFERRABLE constraint on (%s), the key of %s, which an upsert cannot use: "+
			"create it again as NOT DEFERRABLE", t.name, postgres.QuoteAll("", key), source.TableName)
	case len(key) == 0 && len(shape.Key) == 0 && !t.dialect.RowAddress:
		return fmt.Errorf("%s has no key, so table %s in the target needs one of its own: create it with a column "+
			"%s uuid PRIMARY KEY DEFAULT gen_random_uuid()", source.TableName, t.name, mapping.RowID)
	}
	return nil
}

// Names returns the target's names for columns of Source.
func (t *Table) Names(columns []int) []string {
	names := make([]string, len(columns))
	for n, i := range columns {
		names[n] = t.Codecs[i].Target.Name
	}
	return names
}

// Written returns the target's names for all columns that are written.
func (t *Table) Written() []string { return t.Names(t.written) }

// UniqueColumns returns the columns of the target's unique indexes other than the one on the key.
func (t *Table) UniqueColumns() (names []string, found bool) {
	key := t.Names(t.Source.Key)
	for _, x := range t.Shape.Indexes {
		if x.Unique && (!x.Plain || !catalog.SameColumns(x.Columns, key)) {
			names, found = append(names, x.Columns...), true
		}
	}
	return names, found
}
