// Package check looks for all in a SQL target that would stop a stream or surprise its operator. It changes nothing.
package check

import (
	"context"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/core/finding"
	"github.com/replicant-cdc/replicant/settings"
)

// Target is a SQL target to check, with the settings of the stream that writes to it.
type Target struct {
	Connector *postgres.Connector
	Settings  settings.Target
}

// Checks returns the checks for the sink's traits.
func (t Target) Checks() events.SinkChecks {
	return events.SinkChecks{Destination: t.checkDestination, Names: t.checkNames, Rules: t.listShards, AtEveryStart: true, RepeatsCascades: true}
}

func (t Target) listShards(_ context.Context, request events.SinkCheck) (listed []events.TableRules) {
	mapper := mapping.Mapper{Rules: mapping.RulesOf(t.Settings)}
	for _, table := range request.Source.Tables {
		if merge := mapper.MergeOf(table.TableName); merge != nil {
			listed = append(listed, events.TableRules{Table: table.String(), MergedInto: merge.Into.Schema + "." + merge.Into.Name})
		}
	}
	return listed
}

func (t Target) connect(ctx context.Context) (*postgres.DB, error) {
	return t.Connector.Connect(ctx, "replicant", 1)
}

// checkDestination checks the user's privileges, and whether the source's tables fit the target's.
func (t Target) checkDestination(ctx context.Context, request events.SinkCheck) events.SinkReport {
	db, err := t.connect(ctx)
	if err != nil {
		return events.SinkReport{Findings: []events.Finding{finding.Of(events.SinkConnection, err)}}
	}
	defer db.Close()
	mapper := mapping.Mapper{Rules: mapping.RulesOf(t.Settings), Dialect: db.Dialect, ServerZone: request.Source.Catalog.Zone(ctx)}
	tables := newInspection(db, mapper, t.Settings, request)
	tables.noteError(tables.run(ctx, t.Settings.Name))
	return events.SinkReport{Findings: tables.found, Engine: db.Dialect.Release(), NotMade: tables.notMade}
}
