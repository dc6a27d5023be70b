package plan

import (
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/events"
)

// Predict returns a table as the catalog will have it once it is created and indexed, and its columns' defaults.
// The names of its indexes lack their random ends.
func (p *Planner) Predict(name postgres.Name, t *events.Table) (*catalog.Table, map[string]string) {
	shape, defaults := &catalog.Table{Name: name, Key: p.Columns(t, t.Key)}, map[string]string{}
	for i := range t.Columns {
		column := p.Column(t, i)
		shape.Columns = append(shape.Columns, catalog.Column{Name: column, Type: p.Type(t, i), NotNull: p.NotNull(t, i)})
		defaults[column] = p.defaultOf(t, i)
	}
	if len(shape.Key) > 0 {
		shape.KeyName = mapping.Fit(name.Name + "_pkey")
		shape.Indexes = []catalog.Index{{Name: shape.KeyName, Columns: shape.Key, Unique: true, Valid: true, Plain: true}}
	}
	indexes, _ := p.Indexes().Of(t)
	for _, x := range indexes {
		shape.Indexes = append(shape.Indexes, x.Built(mapping.Fit(name.Name+"_"+x.Source)))
	}
	return shape, defaults
}
