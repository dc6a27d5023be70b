package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/internal/format/registry"
)

// Verb is the name of a command.
type Verb string

// The commands that deliver rows, or prepare for that. No other command is held to the settings' scopes.
const (
	Run   Verb = "run"
	Check Verb = "check"
	Plan  Verb = "plan"
	Apply Verb = "apply"
)

// scopeRule says when the settings with a scope in their `only` tag do not apply, and what to tell the user.
type scopeRule struct {
	scope   string
	outside bool
	why     string
}

// refusalRules are about settings that ask for other rows or values than would be delivered.
func (c *Config) refusalRules(verb Verb) []scopeRule {
	sql := c.Destination().IsSQL()
	return []scopeRule{
		{"record-shape", sql, "that shapes published records, and a SQL target gets rows: remove it"},
		{"column-rules", verb == Apply, "apply takes the columns as they were published: give that to the sender alone"},
		{"record-keys", sql, "a SQL target's tables have the source's keys: remove it"},
		{"record-booleans", sql, "that shapes published records: remove it, and see target.types"},
		{"record-operations", sql, "a SQL target gets every change: remove it, and see target.ignore_deletes"},
		{"record-dates", sql && c.ZeroDates == "stop" && c.Target.ZeroDates != "stop", "that is for published records: set target.zero_dates"},
		{"sql-dates", !sql && c.ZeroDates != "stop", "that is for SQL targets: set zero_dates"},
		{"apply-schemas", sql && verb != Apply, "that limits only 'replicant apply': remove it, and see --include and target.databases"},
		{"selection", verb == Apply, "apply takes every event that it is given: choose the topics in --from, or give that to the sender alone"},
	}
}

// warningRules are about settings that merely have no effect. One file may serve both a sender and its receiver.
func (c *Config) warningRules(verb Verb) []scopeRule {
	sql := c.Destination().IsSQL()
	isShaped := len(c.Rows.Where)+len(c.Columns.Include)+len(c.Columns.Exclude)+len(c.Columns.Masks) > 0
	usesRegistry := verb == Apply || registry.IsFormat(c.Format) || registry.IsFormat(c.KeyFormat)
	return []scopeRule{
		{"records", sql, "they are for published records, and the destination is a SQL target"},
		{"unlogged", sql && !isShaped, "a SQL target that gets all rows and columns redoes such changes itself"},
		{"record-dates", sql && c.ZeroDates == "epoch", "a SQL target gets NULL"},
		{"apply", sql && verb != Apply, "that is for 'replicant apply'"},
		{"sql", !sql, "the destination is no SQL target"},
		{"run", verb == Apply, "apply has one writer and makes no secondary indexes"},
		{"registry", !usesRegistry, "no format needs a registry"},
		{"changefeed", c.Format != "changefeed", "the format is not changefeed"},
	}
}

// Inapplicable is some settings that are changed although a command cannot act on them.
type Inapplicable struct {
	// Settings are their names, separated by commas.
	Settings string
	Why      string
}

func (c *Config) inapplicable(verb Verb, rules []scopeRule) (found []Inapplicable) {
	if !slices.Contains([]Verb{Run, Check, Plan, Apply}, verb) {
		return nil
	}
	changed := c.Settings().Changed()
	for _, rule := range rules {
		if names := changed.OnlyFor(rule.scope).Names(); rule.outside && len(names) > 0 {
			found = append(found, Inapplicable{Settings: strings.Join(names, ", "), Why: rule.why})
		}
	}
	return found
}

// RefuseInapplicable reports the settings that ask for other rows or values than the command would deliver.
func (c *Config) RefuseInapplicable(verb Verb) error {
	var problems []error
	for _, found := range c.inapplicable(verb, c.refusalRules(verb)) {
		problems = append(problems, fmt.Errorf("%s cannot be honoured: %s", found.Settings, found.Why))
	}
	return errors.Join(problems...)
}

// WithoutEffect returns the settings that the command ignores without harm, and should warn of.
func (c *Config) WithoutEffect(verb Verb) []Inapplicable {
	return c.inapplicable(verb, c.warningRules(verb))
}
