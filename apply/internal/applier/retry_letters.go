package applier

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/dml"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/shard"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/journal"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
)

// RetryLetters applies the dead letters that the target now accepts, oldest first, and tells report
// what became of each. It needs no claim: removing a letter and writing its row are one transaction.
func RetryLetters(ctx context.Context, c Config, report func(id int64, stillRefused error)) error {
	status, err := c.Store.Status(ctx)
	if err != nil {
		return err
	}
	if status.Retired {
		return fmt.Errorf("stream %q was retired by cutover, and the application may have written newer data", c.Store.Stream)
	}
	parts, err := newCommonParts(ctx, c, fromRecords)
	if err != nil {
		return err
	}
	parts.planner.Dialect.Arrays = false // one row gains nothing by them, and DSQL may refuse them
	retrier := letterRetrier{store: c.Store, log: c.Logger, binder: parts.binder, converter: parts.converter, ignoreDeletes: c.IgnoreDeletes}
	blocked := map[string]bool{}
	return c.Store.Letters().Each(ctx, func(l *store.Letter) error {
		err := errors.New("an earlier change to the row is still refused")
		if !blocked[l.Key] && !blocked[l.OldKey] {
			err = postgres.Explain(retrier.retryPastPrepared(ctx, l))
		}
		if fault.IsTransient(err) {
			return err
		}
		if err != nil && l.Operation != undecodable {
			blocked[l.Key], blocked[l.OldKey] = true, true
		}
		report(l.ID, err)
		return nil
	})
}

// letterRetrier applies single dead letters.
type letterRetrier struct {
	store         store.Store
	log           *slog.Logger
	binder        *binder
	converter     *converter
	ignoreDeletes bool
}

// retryPastPrepared tries a refused letter once more without what cutover has prepared on its table, as the stream does with a row.
func (r letterRetrier) retryPastPrepared(ctx context.Context, l *store.Letter) error {
	refusal := r.retry(ctx, l)
	if postgres.Code(refusal) == "" || fault.IsTransient(postgres.Explain(refusal)) {
		return refusal
	}
	record, err := r.store.Tables().ByID(ctx, l.TableID)
	if record == nil {
		return errors.Join(refusal, err)
	}
	taken, err := journal.Of(r.store).GiveWay(ctx, []postgres.Name{record.Target, postgres.SubjectOf(refusal, record.Target).Table})
	if err != nil {
		return fmt.Errorf("changes that cutover made may be in its way: %w", err)
	}
	if len(taken) == 0 {
		return refusal
	}
	r.log.Warn("changes that cutover made are taken back, since they may be in the way of a dead letter; the next cutover makes them again",
		"table", record.Target.String(), "changes", len(taken), "first", taken[0])
	return r.retry(ctx, l)
}

func (r letterRetrier) retry(ctx context.Context, l *store.Letter) error {
	if l.Operation == undecodable {
		return fmt.Errorf("the record cannot be decoded: make its change by hand, and run %s", store.AdviseRemoveLetter(l.ID))
	}
	b, err := r.bind(ctx, l)
	if err != nil {
		return err
	}
	from, err := changeOf(l, shard.Unlabelled(b.live.Source))
	if err != nil {
		return err
	}
	if b.table.isShard() && b.live.Keys == nil {
		rows := rowLabeller{value: b.table.labelValue()}
		from.Table, from.Before, from.After = b.live.Source, rows.label(from.Before), rows.label(from.After)
	}
	c := r.converter.convert(b, from)
	if c.refused != nil {
		return c.refused
	}
	err = r.store.DB.Transact(ctx, func(tx *postgres.Tx) error {
		if removed, err := tx.Run(ctx, r.store.Letters().Remove(l.ID)); err != nil || removed.Affected == 0 {
			return err
		}
		if err := r.confirmLabel(ctx, tx, b.table); err != nil {
			return err
		}
		if c.needsKey() {
			if err := tx.WriteAs(ctx, b.live.Shape.Layout, entriesOf(b.live).Vacate([][]events.Value{c.After})...); err != nil {
				return err
			}
		}
		// A letter has no foreign-key actions and no staging table, so no other table is needed.
		statements := statementWriter{tx: tx, strategy: inOrder, ignoreDeletes: r.ignoreDeletes}
		return statements.write(ctx, []change{c})
	})
	if dml.IsCollision(err) {
		return fmt.Errorf("another shard of %s still holds the row's key", b.table.Target)
	}
	return err
}

// confirmLabel refuses to write a shard's row while the stream gives its others a new label. The letter must be locked.
func (r letterRetrier) confirmLabel(ctx context.Context, tx *postgres.Tx, t *table) error {
	if !t.isShard() {
		return nil
	}
	now, err := r.store.Tables().Settled(ctx, tx, t.ID)
	if err == nil && (now == nil || now.Shard != t.Shard) {
		return errors.New("the stream is changing its merged table: retry once that is done")
	}
	return err
}

// bind reads the record of the letter's table afresh, since the stream may be running.
func (r letterRetrier) bind(ctx context.Context, l *store.Letter) (*binding, error) {
	record, err := r.store.Tables().ByID(ctx, l.TableID)
	if err != nil {
		return nil, err
	}
	if record == nil || record.Staging != "" {
		return nil, errors.New("its table is being dropped or reloaded")
	}
	if record.MarkColumn != r.binder.mapper.Rules.MarkColumn {
		return nil, errors.New("the stream has another target.deletes or target.deleted_column: pass its --config")
	}
	column := shard.Column(record.Source)
	if l.Definition != nil && column >= 0 {
		record.Source = shard.Labelled(l.Definition, record.Source.Columns[column].Name)
	} else if l.Definition != nil {
		record.Source = r.binder.mapper.Labelled(l.Definition)
	}
	if l.Cut || fingerprint(shard.Unlabelled(record.Source)) != l.Shape {
		return nil, fmt.Errorf("its values were too large to keep, or the table's columns have changed since: run `replicant reload %s`",
			record.Source.TableName)
	}
	shape, err := readExisting(ctx, r.store.DB, record.Target)
	if err != nil {
		return nil, err
	}
	return r.binder.bind(ctx, &table{Table: record}, record.Source, shape)
}
