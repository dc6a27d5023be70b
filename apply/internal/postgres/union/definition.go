// Package union works out the one definition of a table that many shards are merged into. It does no I/O.
//
// Columns correspond by their names in the target. So a rename in one shard is a column that comes and one that goes, and
// never takes away a name that another shard, perhaps in another stream, still writes to.
package union

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/shard"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
)

// Definition is what a shard needs of the merged table, or what all of them need. Its names are the target's. It is stored.
type Definition struct {
	Columns []Column       `json:"columns"`
	Key     []string       `json:"key,omitempty"`
	Indexes []events.Index `json:"indexes,omitempty"`
	// ForeignKeys only tells which columns are searched by the actions of foreign keys.
	ForeignKeys []events.ForeignKey `json:"foreign_keys,omitempty"`
	// Former marks a definition that a shard no longer has in MySQL, and that its rows in the target may still follow.
	Former bool `json:"former,omitempty"`
}

// Column is a column of MySQL with the type that it is stored in. It is Nullable if a setting can turn its values into NULL.
type Column struct {
	events.Column
	Stored string `json:"stored"`
	// Chosen means that target.types has named that type.
	Chosen bool `json:"chosen,omitempty"`
}

// StoredType returns the column's type in the target.
func (c *Column) StoredType() sqltype.Type { return sqltype.Parse(c.Stored) }

// Of returns a shard's definition, without what has no bearing on the target.
func Of(m *mapping.Mapper, t *events.Table) Definition {
	d := Definition{Key: m.Columns(t, t.Key)}
	for i := range t.Columns {
		d.Columns = append(d.Columns, ColumnOf(m, t, i))
	}
	inTarget := func(name string) string {
		if i := t.ColumnIndex(name); i >= 0 {
			return d.Columns[i].Name
		}
		return ""
	}
	for _, x := range t.Indexes {
		x.Parts = slices.Clone(x.Parts)
		for n := range x.Parts {
			x.Parts[n].Column = inTarget(x.Parts[n].Column)
		}
		// What is unique in each shard is so in the merged table only together with the shard column.
		x.Unique = x.Unique && shard.Column(t) >= 0
		if x.Name != "PRIMARY" {
			d.Indexes = append(d.Indexes, x)
		}
	}
	for _, k := range t.ForeignKeys {
		kept := events.ForeignKey{Name: k.Name, OnDelete: k.OnDelete, OnUpdate: k.OnUpdate}
		for _, name := range k.Columns {
			kept.Columns = append(kept.Columns, inTarget(name))
		}
		d.ForeignKeys = append(d.ForeignKeys, kept)
	}
	return d
}

// ColumnOf returns column i of a shard.
func ColumnOf(m *mapping.Mapper, t *events.Table, i int) Column {
	c := m.Converted(t, i)
	kept := events.Column{
		Name: m.Column(t, i), Type: c.Type, Length: c.Length, Scale: c.Scale, Unsigned: c.Unsigned,
		Charset: c.Charset, Collation: c.Collation, Nullable: !m.NotNull(t, i),
	}
	if _, known := c.Fill(); known {
		kept.Default = c.Default
	}
	return Column{Column: kept, Stored: m.Type(t, i).String(), Chosen: m.IsChosen(t, i)}
}

// Column returns the named column, or nil.
func (d *Definition) Column(name string) *Column {
	if i := d.position(name); i >= 0 {
		return &d.Columns[i]
	}
	return nil
}

func (d *Definition) position(name string) int {
	return slices.IndexFunc(d.Columns, func(c Column) bool { return c.Name == name })
}

// Table returns the definition in the form that the planner reads.
func (d *Definition) Table(name events.TableName) *events.Table {
	t := &events.Table{TableName: name, Indexes: d.Indexes, ForeignKeys: d.ForeignKeys}
	for _, c := range d.Columns {
		t.Columns = append(t.Columns, c.Column)
	}
	for _, name := range d.Key {
		t.Key = append(t.Key, d.position(name))
	}
	return t
}

// Digest is equal for definitions that differ at most in the order of their parts and the names of their indexes.
func (d *Definition) Digest() string {
	parts := []string{fmt.Sprintf("%q %t", d.Key, d.Former)}
	for _, c := range d.Columns {
		text, _ := json.Marshal(c) // it has only strings and numbers
		parts = append(parts, string(text))
	}
	for _, x := range d.Indexes {
		parts = append(parts, fmt.Sprintf("%#v %t %t", x.Parts, x.Unique, x.Special))
	}
	for _, k := range d.ForeignKeys {
		parts = append(parts, fmt.Sprintf("%q %q %q", k.Columns, k.OnDelete, k.OnUpdate))
	}
	slices.Sort(parts)
	sum := sha256.Sum256([]byte(strings.Join(parts, "\n")))
	return hex.EncodeToString(sum[:16])
}

// loosened returns a former definition that has d's columns and key, and promises nothing else about the rows.
func (d *Definition) loosened() Definition {
	loose := Definition{Columns: slices.Clone(d.Columns), Key: d.Key, Former: true}
	for i := range loose.Columns {
		c := &loose.Columns[i]
		c.Nullable, c.Default = !slices.Contains(d.Key, c.Name), events.Default{}
	}
	return loose
}

// renamed returns d with other names for some of its columns.
func (d *Definition) renamed(to map[string]string) Definition {
	all := func(names []string) (renamed []string) {
		for _, name := range names {
			renamed = append(renamed, cmp.Or(to[name], name))
		}
		return renamed
	}
	r := Definition{Key: all(d.Key), Former: d.Former}
	for _, c := range d.Columns {
		c.Name = cmp.Or(to[c.Name], c.Name)
		r.Columns = append(r.Columns, c)
	}
	for _, x := range d.Indexes {
		x.Parts = slices.Clone(x.Parts)
		for n, part := range x.Parts {
			x.Parts[n].Column = cmp.Or(to[part.Column], part.Column)
		}
		r.Indexes = append(r.Indexes, x)
	}
	for _, k := range d.ForeignKeys {
		k.Columns = all(k.Columns)
		r.ForeignKeys = append(r.ForeignKeys, k)
	}
	return r
}
