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
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/aside"
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/journal"
	"github.com/replicant-cdc/replicant/apply/internal/watch"
	"github.com/replicant-cdc/replicant/events"
)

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
		if view.Records[name] == nil {
			reasons = append(reasons, fmt.Sprintf("%s has been released, or another stream has taken it: start a new stream", d.Target))
		} else {
			reasons = append(reasons, misfits(stream, d.Shape.Table, d.Target, shapes[d.Target])...)
		}
	}
	if len(reasons) == 0 {
		return nil
	}
	return errors.New("the cutover cannot be undone:\n  " + strings.Join(reasons, "\n  "))
}

// misfits finds what a migration of the application has taken from a table.
func misfits(stream *watch.Stream, source *events.Table, name postgres.Name, shape *catalog.Table) (reasons []string) {
	const fix = "take back the migration that has run in the target"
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
func Begin(ctx context.Context, stream *watch.Stream, view *watch.View, onStatement func(sql string)) error {
	own := stream.Store
	if err := own.Undo().Begin(ctx); err != nil {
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
	return own.Undo().Revive(ctx)
}
