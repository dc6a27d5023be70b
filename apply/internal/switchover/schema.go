package switchover

import (
	"context"
	"fmt"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
	"github.com/replicant-cdc/replicant/apply/internal/watch"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/conn/mysqlconn"
)

// targetReader returns the target's table for a delivery, and its columns' defaults.
type targetReader func(watch.Delivery) (*change.Target, map[string]string, error)

// addTables pairs deliveries with their tables in the target. The shards of a merged table share one reading of that.
func addTables(s *change.Schema, deliveries []watch.Delivery, read targetReader) error {
	s.ByName = map[events.TableName]*change.Table{}
	targets, defaults := map[postgres.Name]*change.Target{}, map[postgres.Name]map[string]string{}
	for _, d := range deliveries {
		if database := d.Shape.Source.Database; !slices.Contains(s.Databases, database) {
			s.Databases = append(s.Databases, database)
		}
		if d.Shape.Table == nil {
			s.LeftOut = append(s.LeftOut, d.Shape.Source.TableName)
			continue
		}
		t := &change.Table{Source: s.Mapper.Labelled(d.Shape.Table), Delivery: d, Target: targets[d.Target]}
		if t.Target == nil {
			var err error
			t.Target, defaults[d.Target], err = read(d)
			if err != nil {
				return err
			}
			targets[d.Target], s.Tables = t.Target, append(s.Tables, t)
		}
		for i := range t.Source.Columns {
			name := s.Mapper.Column(t.Source, i)
			found := t.Shape.Column(name)
			if found == nil {
				return fmt.Errorf("%s has no column %q: add it, or if it is mapped pass the stream's --config", d.Target, name)
			}
			t.Columns = append(t.Columns, change.Column{Column: *found, Default: defaults[d.Target][name]})
		}
		t.Shards, s.ByName[d.Shape.Source.TableName] = append(t.Shards, t), t
	}
	return nil
}

// addStreamTables adds the tables of a stream, as the target has them now.
func addStreamTables(ctx context.Context, s *change.Schema, own store.Store, view *watch.View) error {
	var deliveries []watch.Delivery
	for _, name := range view.Captured() {
		d, err := view.Delivery(name)
		if err != nil {
			return err
		}
		deliveries = append(deliveries, d)
	}
	feeders, err := own.Owners().Merged(ctx)
	if err != nil {
		return err
	}
	s.DB, s.Stream, s.Records = own.DB, own.Stream, view.Records
	return addTables(s, deliveries, func(d watch.Delivery) (*change.Target, map[string]string, error) {
		target, defaults, err := readTarget(ctx, own.DB, d.Target)
		switch record := view.Records[d.Shape.Source.TableName]; {
		case err != nil:
		case target == nil:
			err = fmt.Errorf("the target has no table %s: restore it, and run 'replicant verify'", d.Target)
		case d.Merge != nil:
			err = readMerged(ctx, own, target, feeders[d.Target])
		default:
			target.Made = record != nil && record.Made
		}
		return target, defaults, err
	})
}

const constraintsSQL = `SELECT k.conname, k.contype, k.convalidated, pn.nspname, p.relname FROM pg_constraint k
LEFT JOIN pg_class p ON p.oid = k.confrelid LEFT JOIN pg_namespace pn ON pn.oid = p.relnamespace WHERE k.conrelid = $1 ORDER BY k.conname`

// readTarget returns nil if the target has no such table.
func readTarget(ctx context.Context, db *postgres.DB, name postgres.Name) (*change.Target, map[string]string, error) {
	shape, err := catalog.Read(ctx, db, name)
	if err != nil || shape == nil {
		return nil, nil, err
	}
	constraints, err := db.Run(ctx, postgres.SQL(constraintsSQL, shape.Layout.OID))
	if err != nil {
		return nil, nil, err
	}
	t := &change.Target{Shape: shape}
	for _, row := range constraints.Rows {
		t.Constraints = append(t.Constraints, change.Constraint{
			Name: string(row[0]), Type: string(row[1]), Validated: string(row[2]) == "t", Parent: postgres.Name{Schema: string(row[3]), Name: string(row[4])},
		})
	}
	defaults, err := catalog.ReadDefaults(ctx, db, name)
	return t, defaults, err
}

// readMerged finds out who has made a merged table, and which other streams feed it.
func readMerged(ctx context.Context, own store.Store, t *change.Target, feeders store.Feeders) error {
	for _, stream := range feeders.Streams {
		if stream == own.Stream {
			continue
		}
		status, err := store.Store{DB: own.DB, Stream: stream}.Status(ctx)
		if err != nil {
			return err
		}
		t.OtherStreams = append(t.OtherStreams, stream)
		if !status.Retired {
			t.ActiveStreams = append(t.ActiveStreams, stream)
		}
	}
	united, err := own.Unions().Read(ctx, t.Shape.Name, store.Union{})
	t.Made = united.Made
	return err
}

// readSource gives the tables what only MySQL can tell: their counters, and the text of their definitions.
func readSource(ctx context.Context, s *change.Schema) error {
	counters, err := readActivity(ctx, s.MySQL, s.Databases)
	if err != nil {
		return err
	}
	for name, t := range s.ByName {
		rows, err := s.MySQL.Query(ctx, "SHOW CREATE TABLE "+mysqlconn.QuoteTable(name))
		if err != nil {
			return fmt.Errorf("read the definition of %q: %w", name, err)
		}
		t.Definition, t.NextID = rows[0][1], counters[name].nextID
	}
	return nil
}
