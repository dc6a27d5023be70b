// Package undo gives a retired stream its tables back.
//
// The stream first applies what MySQL has logged since the cutover, and only then are the rows compared, so each difference
// is a write to the target. Until they are repaired, such rows may be in the way of MySQL's. So the target's foreign keys are
// aside meanwhile, and a table in which a unique value clashes is reloaded.
package undo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/aside"
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/journal"
	"github.com/replicant-cdc/replicant/apply/internal/watch"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/settings"
)

// CopyAgain is the advice for a stream that cannot be taken up again.
const CopyAgain = `copy again under another --name with target.existing_rows = "replace"`

// Obstacle returns the reasons why the stream could not write its tables again, or nil.
func Obstacle(ctx context.Context, stream *watch.Stream, view *watch.View) error {
	var reasons []string
	shapes := map[postgres.Name]*catalog.Table{}
	for _, name := range view.Captured() {
		d, err := view.Delivery(name)
		if err != nil {
			return err
		}
		if d.Shape.Table == nil {
			continue
		}
		if _, isRead := shapes[d.Target]; !isRead {
			shapes[d.Target], err = catalog.Read(ctx, stream.Store.DB, d.Target)
			if err != nil {
				return err
			}
		}
		switch record := view.Records[name]; {
		case record == nil:
			reasons = append(reasons, fmt.Sprintf("%s has been released, or another stream has taken it: start a new stream", d.Target))
		case record.Made && record.ForApplication != stream.Mapper.Rules.ForApplication:
			return fault.Usage(errors.New("the stream has another target.profile than these settings: pass the stream's --config"))
		default:
			reasons = append(reasons, misfits(stream, d.Shape.Table, d.Target, shapes[d.Target])...)
		}
	}
	if len(reasons) == 0 { // a key table is found by the key's columns
		merged, err := mergedTables(ctx, stream, view)
		if err != nil {
			return err
		}
		reasons, err = lostKeyTables(ctx, stream.Store.DB, merged)
		if err != nil || len(reasons) == 0 {
			return err
		}
	}
	return errors.New("the cutover cannot be undone:\n  " + strings.Join(reasons, "\n  "))
}

// misfits finds what a migration of the application has taken from a table.
func misfits(stream *watch.Stream, source *events.Table, name postgres.Name, shape *catalog.Table) (reasons []string) {
	const fix = "take back the migration that has run in the target, or pass the stream's --config"
	if shape == nil {
		return []string{fmt.Sprintf("the target has no table %s: %s", name, fix)}
	}
	for i := range source.Columns {
		if column := stream.Mapper.Column(source, i); shape.Column(column) == nil {
			reasons = append(reasons, fmt.Sprintf("%s has no column %q: %s", name, column, fix))
		}
	}
	for _, mismatch := range stream.Mapper.Mismatches(source, shape) {
		reasons = append(reasons, mismatch.Problem+": "+fix)
	}
	return reasons
}

// Begin takes back what the cutover added, sets the other foreign keys aside, and lets the stream run again.
// It calls onStatement before each statement. After an error it can be called again.
func Begin(ctx context.Context, stream *watch.Stream, view *watch.View, target settings.Target, onStatement func(sql string)) error {
	own := stream.Store
	if err := own.Undo().Begin(ctx); err != nil {
		return err
	}
	merged, err := mergedTables(ctx, stream, view)
	if err != nil {
		return err
	}
	if err := takeBackOthers(ctx, own, merged, onStatement); err != nil {
		return err
	}
	if err := journal.Of(own).TakeBackAll(ctx, onStatement); err != nil {
		return err
	}
	tables := map[postgres.Name]bool{}
	for _, t := range view.Records {
		tables[t.Target] = true
	}
	keys, err := aside.Around(ctx, own.DB, tables)
	if err != nil {
		return err
	}
	for i := range keys {
		onStatement(keys[i].Drop())
	}
	if err := (aside.Keys{Store: own}).SetAside(ctx, keys); err != nil {
		return err
	}
	for _, sql := range strayRemovals(own.DB, merged, target) {
		onStatement(sql)
		if _, err := own.DB.Run(ctx, postgres.SQL(sql)); err != nil {
			return err
		}
	}
	return own.Undo().Revive(ctx)
}

// Statements returns those that Begin would run, besides the ones that set foreign keys aside.
func Statements(ctx context.Context, stream *watch.Stream, view *watch.View, target settings.Target) (statements []string, _ error) {
	own := stream.Store
	merged, err := mergedTables(ctx, stream, view)
	if err != nil {
		return nil, err
	}
	for _, other := range otherFeeders(own, merged) {
		theirs, err := journal.Of(other).Undoing(ctx, hindering(merged))
		if err != nil {
			return nil, err
		}
		statements = append(statements, theirs...)
	}
	ours, err := journal.Of(own).Undoing(ctx, journal.All)
	return slices.Concat(statements, ours, strayRemovals(own.DB, merged, target)), err
}
