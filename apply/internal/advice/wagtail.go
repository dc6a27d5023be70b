package advice

import (
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/wagtail"
)

// divertSearchIndexes sends Wagtail's search index to the side table from which the cutover computes Wagtail's own.
// It must follow the choice of schemas.
func (p placer) divertSearchIndexes() {
	if p.in.Dialect.Name != postgres.PostgreSQL.Name {
		return
	}
	for _, t := range p.tables {
		isForApplication := t.existing != nil || p.Settings.Profile == applicationProfile
		if t.framework != django || !wagtail.IsIndex(t.Table) || !isForApplication || isPlaced(p.given, t.TableName) {
			continue
		}
		t.existing = nil
		for _, c := range t.columns {
			c.existing, c.leftOut = nil, false
			if c.Type.IsText() && !p.given.IsChosen(t.Table, c.position) {
				p.enter("target.types", c.key, "text", "Only the cutover reads this column, so it need not ignore case.")
			}
		}
		p.enter("target.tables", t.String(), p.mapper(p.Settings).Table(t.TableName).Schema+"."+wagtail.SideTable,
			"Wagtail's search index is text on MySQL and vectors on PostgreSQL. MySQL's rows go to this table, and the cutover computes Wagtail's own from them.")
	}
}

// reserveSearchIndexes counts Wagtail's own table as filled where the user's settings name its side table.
func (p placer) reserveSearchIndexes() {
	for _, t := range p.tables {
		side := p.given.Table(t.TableName)
		own := p.in.Target.Tables[postgres.Name{Schema: side.Schema, Name: wagtail.IndexTable}]
		if own != nil && side.Name == wagtail.SideTable {
			p.paired[own] = true
		}
	}
}
