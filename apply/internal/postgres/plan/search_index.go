package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/dml"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
)

// searchCovers starts the Covers of a search index.
const searchCovers = "search"

// IsForSearch reports whether the index serves only the stream, and has no counterpart in MySQL.
func (x Index) IsForSearch() bool { return strings.HasPrefix(x.Covers, searchCovers) }

// searchIndexes returns the indexes in which the actions of foreign keys find the spellings of a text key. That
// takes the order of the bytes, which the counterparts of MySQL's indexes lack if the database sorts by a locale, or on citext.
func (p Indexes) searchIndexes(t *events.Table) (indexes []Index) {
	if p.Dialect.Name != postgres.PostgreSQL.Name || !p.Dialect.HoldsAnyText() {
		return nil
	}
	for _, k := range t.ForeignKeys {
		if x, needed := p.searchIndex(t, k); needed && !slices.ContainsFunc(indexes, func(other Index) bool { return other.Covers == x.Covers }) {
			indexes = append(indexes, x)
		}
	}
	return indexes
}

func (p Indexes) searchIndex(t *events.Table, k events.ForeignKey) (x Index, needed bool) {
	const longest = 640 // characters that always fit an index entry
	x, length, sortsOtherwise := Index{Source: k.Name + "_search", Covers: searchCovers}, 0, p.Dialect.SortsByLocale
	for _, name := range k.Columns {
		i := t.ColumnIndex(name)
		if i < 0 {
			return Index{}, false
		}
		c, sqlType := &t.Columns[i], p.Type(t, i)
		part := dml.IndexedByBytes(postgres.Quote(p.Column(t, i)), sqlType.Kind)
		if sqlType.Kind.IsAnyText() {
			length += c.Length
		}
		sortsOtherwise = sortsOtherwise || sqlType.Kind == sqltype.CIText
		equality, _ := mapping.Equality(c, sqlType.Kind)
		needed = needed || equality != nil
		x.parts, x.columns = append(x.parts, part), append(x.columns, p.Column(t, i))
		x.Covers += coveredColumn(c.ID, sqlType)
	}
	return x, needed && sortsOtherwise && length <= longest && (k.OnDelete != events.NoAction || k.OnUpdate != events.NoAction)
}

// NameSearch returns the names in use and those of any search indexes that they lack, and whether there were such.
func (p Indexes) NameSearch(t *events.Table, inUse map[string]string) (names map[string]string, added bool) {
	names = map[string]string{}
	maps.Copy(names, inUse)
	for _, x := range p.searchIndexes(t) {
		if names[x.Covers] == "" {
			names[x.Covers] = p.unique(p.Table(t.TableName).Name, x.Source)
		}
	}
	return names, len(names) > len(inUse)
}
