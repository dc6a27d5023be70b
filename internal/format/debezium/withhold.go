package debezium

import (
	"regexp"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/events"
)

var partitionBounds = regexp.MustCompile(`(?is)\bPARTITION\b.*\bVALUES\s+(?:IN|LESS)\b`)

// reveals reports whether a statement may hold values of a hidden column: as its default, as its labels, or as the bounds of a partition.
func (c *Columns) reveals(s *events.SchemaChange) bool {
	if !c.hidesAny() {
		return false
	}
	text, hasBounds := strings.ToLower(s.Statement), partitionBounds.MatchString(s.Statement)
	for _, change := range s.Tables {
		t := change.After
		if t == nil {
			continue
		}
		for i, treated := range c.treatments(t) {
			column := &t.Columns[i]
			name := strings.ToLower(column.Name)
			isNamed := strings.Contains(text, name) || strings.Contains(text, quote(name, "`"))
			canPartition := len(t.Key) == 0 || slices.Contains(t.Key, i)
			if treated.hides(column) && (isNamed && (len(column.Labels) > 0 || hasTellingDefault(column)) || hasBounds && canPartition) {
				return true
			}
		}
	}
	return false
}

// hasTellingDefault reports whether a column's default is anything but NULL, the clock or the zero of its type.
func hasTellingDefault(c *events.Column) bool {
	return c.Default.Kind != events.NowDefault && strings.Trim(c.Default.Text, "0.-: ") != ""
}

// withoutValues returns a column's definition without the values in it.
func withoutValues(c events.Column) *events.Column {
	if c.Labels = nil; hasTellingDefault(&c) {
		c.Default = events.Default{}
	}
	return &c
}
