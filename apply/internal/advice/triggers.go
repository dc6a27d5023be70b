package advice

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
)

// A trigger in the target is silenced, since MySQL's rows hold what MySQL's triggers did. That is wrong for one which fills
// a column that MySQL lacks, such as a search vector.

var (
	sqlComment = regexp.MustCompile(`(?s)--[^\n]*|/\*.*?\*/`)
	// otherEffect matches what may write elsewhere, refuse the row, drop it or replace it whole.
	otherEffect = regexp.MustCompile(`(?i)\b(insert\s+into|delete\s+from|update\s+[\w."]+(\s+\w+){0,2}\s+set|merge\s+into|truncate|execute|perform|call|notify|raise|into|return\s+(null|old))\b|\bnew\s*:?=`)
	assignment  = regexp.MustCompile(`(?i)(?:;|\b(?:begin|then|else|loop)\b)\s*new\.(\w+|"[^"]+")\s*:?=`)
	// vectorTrigger matches the use of PostgreSQL's own function, whose first argument is the column that it sets.
	vectorTrigger = regexp.MustCompile(`\btsvector_update_trigger(?:_column)?\('([^']+)'`)
)

// sets returns the columns that a trigger sets, or nothing if it may do anything else.
func (t Trigger) sets() (columns []string) {
	if match := vectorTrigger.FindStringSubmatch(t.Definition); match != nil {
		return match[1:]
	}
	body := sqlComment.ReplaceAllString(t.Body, " ")
	if !t.BeforeRow || otherEffect.MatchString(body) {
		return nil
	}
	for _, match := range assignment.FindAllStringSubmatch(body, -1) {
		name := strings.Trim(match[1], `"`)
		if name == match[1] {
			name = strings.ToLower(name)
		}
		columns = append(columns, name)
	}
	return columns
}

func (f filler) chooseTriggers(filled []*table) {
	var needed, others, statements []string
	var unsilenced []string
	for _, t := range filled {
		for _, trigger := range t.existing.Triggers {
			name, set, spare := trigger.Name+" on "+t.existing.Name.Name, trigger.sets(), t.spareColumns()
			if len(set) == 0 || slices.ContainsFunc(set, func(column string) bool { return !slices.Contains(spare, column) }) {
				others = append(others, name)
				if t.existing.Unsilenced {
					unsilenced = append(unsilenced, name)
				}
				continue
			}
			needed = append(needed, name)
			statements = append(statements, fmt.Sprintf("ALTER TABLE %s ENABLE ALWAYS TRIGGER %s;", t.existing.Name, postgres.Quote(trigger.Name)))
		}
	}
	if f.in.Given.Triggers == "" && len(unsilenced) > 0 {
		f.set("target.triggers", "disable", fmt.Sprintf("Copied rows already hold what MySQL's triggers did, and the target's cannot be silenced: %s. "+
			"The stream disables the triggers of its tables, for all sessions, and the cutover enables them.", some(unsilenced)))
	}
	switch {
	case f.in.Given.Triggers != "":
	case len(others) == 0 && len(needed) > 0:
		f.set("target.triggers", "fire", fmt.Sprintf("The target's triggers only fill columns that MySQL lacks, which would otherwise stay empty: %s.", some(needed)))
	case len(needed) > 0:
		f.note("Some of the target's triggers fill columns that MySQL lacks, and others must not act on copied rows (%s). To let only the former act, run in the target: %s",
			some(others), strings.Join(statements, " "))
	case len(others) > 0:
		f.note("The target's triggers must not act on copied rows: %s. If one does work that nothing does in MySQL, make it ENABLE ALWAYS before the copy.", some(others))
	}
}
