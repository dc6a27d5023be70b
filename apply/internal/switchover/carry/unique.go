package carry

import (
	"fmt"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	ddl "github.com/replicant-cdc/replicant/apply/internal/postgres/plan"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqlstate"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/collation"
)

// A companion is a second unique index, beside one that the stream has built. It refuses the rows that MySQL took
// for duplicates by a collation or a prefix. The first stays for look-ups, foreign keys and the application's migrations.
//
// A companion reads nothing but its row. If it asked the catalog whether the first still stands, a rename or a restore would leave rows out of it.

const companionPrefix = "mysql_unique_"

// keyPart is a part of a companion.
type keyPart struct {
	// sql is as the index has it. plain is what a probe compares, without any function that the plan has yet to create.
	sql, plain string
	// isLooser means that it takes more values for equal than the column does. lost says what it leaves out.
	isLooser bool
	lost     string
}

func (pl *planner) addCompanions(t *change.Table) {
	for _, x := range t.Source.Indexes {
		if !x.Unique || !hasColumnsOnly(x) || slices.ContainsFunc(t.Shards, func(other *change.Table) bool { return !hasAlike(other, t, x) }) {
			continue
		}
		if indexFor(t, x) != nil { // otherwise the index is listed as missing
			pl.addCompanion(t, x)
		}
	}
}

// hasAlike reports whether a shard has a unique index like that of another, under the same collations.
func hasAlike(shard, t *change.Table, x events.Index) bool {
	describe := func(t *change.Table, x events.Index) (parts []string) {
		for _, part := range x.Parts {
			if i := t.Source.ColumnIndex(part.Column); i >= 0 {
				parts = append(parts, fmt.Sprintf("%q %d %s", t.Columns[i].Name, part.Prefix, t.Source.Columns[i].Collation))
			}
		}
		return parts
	}
	return slices.ContainsFunc(shard.Source.Indexes, func(other events.Index) bool {
		return other.Unique && slices.Equal(describe(shard, other), describe(t, x))
	})
}

func (pl *planner) addCompanion(t *change.Table, x events.Index) {
	subject := t.Subject(change.UniqueIndex, x.Name, indexText(t.Definition, x.Name))
	var parts, plain []string
	isNeeded := false
	for _, indexed := range x.Parts {
		i := t.Source.ColumnIndex(indexed.Column)
		part := pl.keyPartOf(column{table: t, from: &t.Source.Columns[i], to: t.Columns[i]}, indexed.Prefix)
		parts, plain, isNeeded = append(parts, part.sql), append(plain, part.plain), isNeeded || part.isLooser
		if part.lost != "" {
			pl.plan.Lose(subject, "%s", part.lost)
		}
	}
	if !isNeeded {
		return
	}
	name := pl.companionName(t, x)
	existing := t.Shape.Index(name)
	if existing != nil && existing.Valid {
		return
	}
	drop := (&ddl.Planner{Mapper: pl.schema.Mapper}).Indexes().DropOf(t.Shape.Name, name)
	c := change.Change{
		Subject: subject, Stage: change.Ahead, On: t.Shape.Name, Undo: []string{drop},
		Refusals: []string{sqlstate.UniqueViolation, sqlstate.ProgramLimitExceeded, sqlstate.FeatureNotSupported},
	}
	if existing != nil {
		c.Do = []string{drop}
	}
	c.Do = append(c.Do, fmt.Sprintf("CREATE UNIQUE %s %s ON %s (%s)",
		strings.TrimSpace("INDEX "+pl.dialect.IndexMode), postgres.Quote(name), t.Shape.Name, strings.Join(parts, ", ")))
	// By MySQL's own weights, the rows of one of its tables cannot clash.
	if t.IsMerged() || !pl.hasKeyFunctions() {
		c.Probe = &change.Probe{Table: t, Unique: plain, Problem: "rows in the target would be duplicates by its collation or prefix"}
	}
	pl.plan.Add(c)
}

func (pl *planner) companionName(t *change.Table, x events.Index) string {
	name := postgres.Name{Schema: t.Shape.Name.Schema}
	for suffix := ""; name.Name == "" || pl.named[name]; suffix += "_" {
		name.Name = mapping.Fit(companionPrefix + t.Shape.Name.Name + "_" + strings.ToLower(x.Name) + suffix)
	}
	pl.named[name] = true
	return name.Name
}

func (pl *planner) hasKeyFunctions() bool {
	return pl.isPostgreSQL() && (pl.dialect.Encoding == postgres.UTF8 || pl.dialect.Encoding == "")
}

func (pl *planner) keyPartOf(c column, prefix int) keyPart {
	switch {
	case c.from.Type.IsText() && c.holdsText() && !c.isMasked():
		return pl.textPart(c, prefix)
	case prefix == 0:
		return keyPart{sql: c.quoted(), plain: c.quoted()}
	case c.from.Type.IsBinary() && c.to.Type.Kind == sqltype.Bytea:
		start := fmt.Sprintf("(substring(%s, 1, %d))", c.quoted(), prefix)
		return keyPart{sql: start, plain: start, isLooser: true}
	}
	return keyPart{sql: c.quoted(), plain: c.quoted(), lost: "the target compares whole values, since a column's type there has no such prefix"}
}

func (pl *planner) textPart(c column, prefix int) keyPart {
	// PostgreSQL keeps this cast, so the index does not stand in the way of a later change to a number or a uuid.
	text := c.quoted() + "::varchar"
	if !pl.isPostgreSQL() {
		text = c.quoted() + "::text"
	}
	if prefix > 0 {
		text = fmt.Sprintf("substring(%s, 1, %d)", text, prefix)
	}
	part := keyPart{plain: text, isLooser: prefix > 0}
	rules, known := collation.Lookup(c.from.Collation)
	isBinary := strings.HasSuffix(c.from.Collation, "_bin") || c.from.Collation == ""
	if mapping.PadsSpace(c.from) && c.from.Collation != "" {
		part.plain, part.isLooser = "rtrim("+part.plain+", ' ')", part.isLooser || c.from.Type != events.Char
	}
	if known && rules.Compare([]byte("AI"), []byte("ai")) == 0 {
		part.plain, part.isLooser = "lower("+part.plain+")", true
	}
	part.sql = "(" + part.plain + ")"
	switch {
	case isBinary:
	case !known:
		part.lost = "the rules of its collation are not known, so the target takes texts for different that MySQL did not"
	case pl.hasKeyFunctions():
		part.sql, part.isLooser = fmt.Sprintf(`(%s(%s) COLLATE "C")`, pl.keyFunction(c.table.Shape.Name.Schema, c.from.Collation, rules), text), true
	default:
		part.lost = "texts that differ in accents are no duplicates: that needs PostgreSQL, and a database in UTF8"
	}
	return part
}

func hasColumnsOnly(x events.Index) bool {
	return !slices.ContainsFunc(x.Parts, func(part events.IndexPart) bool { return part.Column == "" })
}

// indexFor returns the target's index that does the work of one on columns, or nil.
func indexFor(t *change.Table, x events.Index) *catalog.Index {
	var all, whole []string
	for _, part := range x.Parts {
		all = append(all, part.Column)
		if part.Prefix == 0 {
			whole = append(whole, part.Column)
		}
	}
	all, whole = t.Names(all), t.Names(whole)
	switch {
	case x.Special || all == nil:
		return nil
	case t.Shape.DigestKey != "" && catalog.SameColumns(all, keyOf(t)):
		return t.Shape.Index(t.Shape.DigestKey)
	case catalog.SameColumns(all, t.Shape.Key):
		return &catalog.Index{Name: t.Shape.KeyName, Columns: all, Unique: true, Valid: true, Plain: true}
	}
	i := slices.IndexFunc(t.Shape.Indexes, func(built catalog.Index) bool {
		// The catalog does not show which column an expression is a prefix of.
		onPrefixes := len(whole) < len(all) && !built.Plain && isSubset(whole, built.Columns) && isSubset(built.Columns, all)
		return (built.Unique || !x.Unique) && !isCompanion(built) && (catalog.SameColumns(built.Columns, all) || onPrefixes)
	})
	if i < 0 {
		return nil
	}
	return &t.Shape.Indexes[i]
}

func keyOf(t *change.Table) (names []string) {
	for _, i := range t.Source.Key {
		names = append(names, t.Columns[i].Name)
	}
	return names
}

func isSubset(some, all []string) bool {
	return !slices.ContainsFunc(some, func(name string) bool { return !slices.Contains(all, name) })
}
