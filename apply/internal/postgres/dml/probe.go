package dml

import (
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/events"
)

// Probe returns a query that fails if column i of an image cannot be cast to its type in the target, and then to a domain if one is given.
func (t *Table) Probe(i int, image []events.Value, domain string) postgres.Statement {
	fields := t.fields([]int{i})
	value := values(fields)[0]
	if domain != "" {
		value = "(" + value + ")::" + domain
	}
	return t.over(fields, [][]events.Value{image}, "SELECT "+value+" FROM ", "")[0]
}
