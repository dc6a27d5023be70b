package mapping

import (
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/columnkey"
)

// Rule is an entry of target.types or target.convert.
type Rule struct{ Key, Value string }

// wideRules holds the entries of such a setting whose keys are patterns or MySQL types, in the order in which they count.
type wideRules []wideRule

type wideRule struct {
	key   columnkey.Key
	value string
}

// wideRulesOf leaves out the keys that settings.Target.Validate refuses.
func wideRulesOf(entries map[string]string) (rules wideRules) {
	for text, value := range entries {
		if key, err := columnkey.Parse(text); err == nil && key.Kind != columnkey.Name {
			rules = append(rules, wideRule{key, value})
		}
	}
	slices.SortFunc(rules, func(a, b wideRule) int { return columnkey.Compare(a.key, b.key) })
	return rules
}

// ruleFor returns the entry of a setting that counts for column i. Wide is what wideRulesOf makes of the entries.
func (r *Rules) ruleFor(entries map[string]string, wide wideRules, t *events.Table, i int) (Rule, bool) {
	if rule, found := r.ruleByName(entries, wide, t.TableName, t.Columns[i].Name); found {
		return rule, true
	}
	return wide.byType(&t.Columns[i])
}

// ruleByName looks for the column's whole name and then for a pattern, each under its table's name or its merged table's.
func (r *Rules) ruleByName(entries map[string]string, wide wideRules, table events.TableName, column string) (Rule, bool) {
	if len(entries) == 0 {
		return Rule{}, false
	}
	names := r.namesOf(table)
	for _, name := range names {
		key := name.String() + "." + column
		if value, found := entries[key]; found {
			return Rule{key, value}, true
		}
	}
	for _, rule := range wide {
		if matchesUnder(rule.key, names, column) {
			return Rule{rule.key.Text, rule.value}, true
		}
	}
	return Rule{}, false
}

// namesOf returns a table's name, and its merged table's as the settings write it.
func (r *Rules) namesOf(table events.TableName) []events.TableName {
	names := []events.TableName{table}
	if merge := r.mergeOf(table); merge != nil {
		schema, name, _ := strings.Cut(merge.name, ".")
		names = append(names, events.TableName{Database: schema, Name: name})
	}
	return names
}

func matchesUnder(pattern columnkey.Key, tables []events.TableName, column string) bool {
	return slices.ContainsFunc(tables, func(t events.TableName) bool { return pattern.MatchesName(t.Database, t.Name, column) })
}

// Describes reports whether a pattern matches any column of a table.
func (r *Rules) Describes(pattern columnkey.Key, t *events.Table) bool {
	names := r.namesOf(t.TableName)
	return slices.ContainsFunc(t.Columns, func(c events.Column) bool { return matchesUnder(pattern, names, c.Name) })
}

// byType passes over a masked column, whose type is no longer the one that MySQL has.
func (rules wideRules) byType(c *events.Column) (Rule, bool) {
	if len(rules) == 0 || c.Mask.Kind != "" && c.Mask.Kind != events.Truncated {
		return Rule{}, false
	}
	declared := DeclaredType(c)
	for _, rule := range rules {
		if rule.key.MatchesType(declared) {
			return Rule{rule.key.Text, rule.value}, true
		}
	}
	return Rule{}, false
}

// sizePrefixes has what starts the name of a TEXT or a BLOB of so many bytes.
var sizePrefixes = map[int]string{1<<8 - 1: "tiny", 1<<24 - 1: "medium", 1<<32 - 1: "long"}

// DeclaredType returns the type of a column as the keys of rules spell it.
func DeclaredType(c *events.Column) columnkey.ColumnType {
	t := columnkey.ColumnType{Name: c.Type.String(), Sizes: [2]int{c.Length, c.Scale}, Unsigned: c.Unsigned}
	switch c.Type {
	case events.Text, events.Blob:
		t.Name = sizePrefixes[c.Length] + t.Name
	case events.Time, events.DateTime, events.Timestamp:
		t.Sizes = [2]int{c.Scale}
	}
	return t
}

// TypeRule returns the entry of target.types that gives column i its type.
// A column of a foreign key that no key names takes the rule of the column that it refers to, so that the two can be joined.
func (r *Rules) TypeRule(t *events.Table, i int) (Rule, bool) {
	if rule, found := r.ruleByName(r.Types, r.wideTypes, t.TableName, t.Columns[i].Name); found {
		return rule, true
	}
	for _, k := range t.ForeignKeys {
		n := slices.IndexFunc(k.Columns, func(name string) bool { return strings.EqualFold(name, t.Columns[i].Name) })
		if n < 0 || n >= len(k.ParentColumns) {
			continue
		}
		// Under the replica profile, a whole name means that column alone.
		rule, found := r.ruleByName(r.Types, r.wideTypes, k.Parent, k.ParentColumns[n])
		if found && (r.ForApplication || columnkey.KindOf(rule.Key) == columnkey.Pattern) {
			return rule, true
		}
	}
	return r.wideTypes.byType(&t.Columns[i])
}
