package applier

import (
	"context"
	"slices"
	"time"

	"github.com/replicant-cdc/replicant/apply/internal/applier/fold"
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/dml"
	"github.com/replicant-cdc/replicant/events"
)

// minNewRows is where sending rows as new starts to repay COPY's extra round trips, and a second try if they are not new.
const minNewRows = 200

// statementWriter makes one try to send changes, by one insert strategy.
type statementWriter struct {
	tx *postgres.Tx
	// tables, letters and bind serve foreign-key actions and the reload fallback.
	tables  *tableSet
	letters *deadLetters
	bind    bindFunc

	strategy       insertStrategy
	mayCopy        bool
	ignoreDeletes  bool
	reloadFallback bool

	// groups holds the rows that wait to be folded, by table in order of appearance.
	groups []rowGroup
	labels rowLabeller
	// sentAsNew means that some rows went by COPY or a plain INSERT.
	sentAsNew bool
}

type rowGroup struct {
	to   *dml.Table
	rows []fold.Row
	// times has one for each row, if the table marks deleted rows.
	times []time.Time
}

func (w *statementWriter) write(ctx context.Context, changes []change) error {
	deferrable := slices.ContainsFunc(changes, defersChecks)
	if deferrable {
		if err := w.tx.Queue(ctx, dml.DeferConstraints()); err != nil {
			return err
		}
	}
	changes = childrenFirst(withoutEchoes(changes))
	for len(changes) > 0 {
		n, err := w.writeNext(ctx, changes)
		if err != nil {
			return err
		}
		changes = changes[n:]
	}
	if err := w.flush(ctx); err != nil || !deferrable {
		return err
	}
	return w.tx.Queue(ctx, dml.CheckConstraints())
}

// writeNext takes the first change and those after it that can share its statements, and returns how many it took.
func (w *statementWriter) writeNext(ctx context.Context, changes []change) (n int, err error) {
	c := &changes[0]
	if c.outcome == ignored && clearsChildren(c.unlogged()) {
		return 1, w.cascade(ctx, changes[:1])
	}
	if c.outcome.skipped() {
		return 1, nil
	}
	if c.to.spellings != nil {
		if err := c.to.spellings.save(ctx); err != nil {
			return 0, err
		}
	}
	if c.to.replaced != nil {
		if err := c.to.replaced.save(ctx); err != nil {
			return 0, err
		}
	}
	n = 1
	if c.addsRow() || c.Op == events.Delete && w.strategy != inOrder {
		n = countAlike(changes)
	}
	acts := c.setsOffActions()
	if acts && c.to.live.Marks() {
		n = countSimultaneous(changes[:n])
	}
	moves := c.Moves(c.from.Table.Key) && !c.foldsMove()
	// Folding must not hide a delete or a new value from a foreign key of the target's own.
	alone := w.strategy == inOrder || acts || moves || c.to.linked && c.changesReferenced()
	if acts {
		err = w.cascade(ctx, changes[:n])
	} else if alone {
		err = w.flush(ctx)
	}
	if err != nil {
		return 0, err
	}
	w.noteMoves(c, moves)
	for _, to := range w.destinationsOf(c) {
		if moves {
			if err := w.move(ctx, to, c); err != nil {
				return 0, err
			}
			continue
		}
		group := w.groupOf(c.to.writerFor(to))
		group.rows = slices.Grow(group.rows, n)
		for i := range n {
			group.rows = append(group.rows, changes[i].Row)
		}
		if to.Keys != nil {
			w.label(group.rows[len(group.rows)-n:], c.to.label)
		}
		if to.Marks() {
			for i := range n {
				group.times = append(group.times, deletedAt(changes[i].from))
			}
		}
	}
	if alone {
		return n, w.flush(ctx)
	}
	return n, nil
}

// label gives rows their shard's label, so that those of many shards can be folded and sent together.
func (w *statementWriter) label(rows []fold.Row, label events.Value) {
	w.labels.value = label
	for i := range rows {
		rows[i].Before, rows[i].After = w.labels.label(rows[i].Before), w.labels.label(rows[i].After)
	}
}

// noteMoves tells the reconciler of rows that get another key and keep values which may be wrong.
func (w *statementWriter) noteMoves(c *change, moves bool) {
	if moves && c.to.reconciling && fold.IsPartial(c.After) {
		w.tables.disturb(c.to.table)
	}
	if c.to.feed == fromMySQL && c.to.linked && c.Op == events.Update && c.changesReferenced() {
		w.tables.disturbLinked()
	}
}

// countAlike returns how many changes at the start differ from the first only in their values.
func countAlike(changes []change) int {
	first, n := &changes[0], 1
	for n < len(changes) {
		c := &changes[n]
		if c.to != first.to || c.Op != first.Op || c.outcome != first.outcome || c.ends != first.ends ||
			c.from.Origin != first.from.Origin && !slices.Equal(c.unlogged(), first.unlogged()) {
			break
		}
		n++
	}
	return n
}

// countSimultaneous returns how many changes at the start were made at the time of the first, which will mark their children.
func countSimultaneous(changes []change) int {
	at := changes[0].from.Origin.Time
	if n := slices.IndexFunc(changes, func(c change) bool { return !c.from.Origin.Time.Equal(at) }); n >= 0 {
		return n
	}
	return len(changes)
}

// cascade sends what waits, and then repeats the foreign-key actions of changes that are alike.
func (w *statementWriter) cascade(ctx context.Context, changes []change) error {
	if err := w.flush(ctx); err != nil {
		return err
	}
	actions := cascader{
		tx:             w.tx,
		tables:         w.tables,
		letters:        w.letters,
		bind:           w.bind,
		ignoreDeletes:  w.ignoreDeletes,
		reloadFallback: w.reloadFallback,
		at:             deletedAt(changes[0].from),
		ends:           changes[0].ends,
		visited:        map[visit]bool{},
	}
	return actions.repeat(ctx, changes)
}

// destinationsOf returns the tables that a change goes to. What a reload reads reaches the live table only at its end.
func (w *statementWriter) destinationsOf(c *change) []*dml.Table {
	all := c.to.destinations()
	stagingOnly := all[1:]
	switch {
	case c.outcome == leftToReload:
		return stagingOnly
	case c.to.staging == nil:
		return all
	case c.Op == events.Read && c.to.stagesReads():
		return stagingOnly
	case w.reloadFallback:
		w.tables.leaveToReload(c.to.table)
		return stagingOnly
	}
	return all
}

func (w *statementWriter) groupOf(to *dml.Table) *rowGroup {
	for i := len(w.groups) - 1; i >= 0; i-- {
		if w.groups[i].to == to {
			return &w.groups[i]
		}
	}
	w.groups = append(w.groups, rowGroup{to: to})
	return &w.groups[len(w.groups)-1]
}

// move gives a row another key by an update.
func (w *statementWriter) move(ctx context.Context, to *dml.Table, c *change) error {
	var statements []postgres.Statement
	if w.ignoreDeletes { // a row that was kept may have the new key
		statements = to.Delete([][]events.Value{c.After})
	}
	if to.Marks() {
		statements = marksOf(to).MoveAndMark(c.Before, c.After, deletedAt(c.from))
	} else {
		statements = append(statements, to.Move(c.Before, c.After)...)
	}
	if !fold.IsPartial(c.After) { // the row may not have been copied yet
		statements = append(statements, to.Put([][]events.Value{c.After})...)
	}
	return w.tx.WriteAs(ctx, to.Shape.Layout, statements...)
}

// flush sends the net effect of the waiting groups. Deletes go first, since they free unique values.
func (w *statementWriter) flush(ctx context.Context) error {
	nets, marks := make([]fold.Net, len(w.groups)), make([]fold.Marks, len(w.groups))
	for i, g := range w.groups {
		nets[i], marks[i] = w.netOf(g)
		if err := w.tx.WriteAs(ctx, g.to.Shape.Layout, append(g.to.Delete(nets[i].Deletes), marksOf(g.to).Mark(marks[i].Early)...)...); err != nil {
			return err
		}
	}
	for i, g := range w.groups {
		net := nets[i]
		if !w.sendsAsNew(len(net.Inserts)) || slices.ContainsFunc(net.Inserts, fold.IsPartial) {
			net.Upserts, net.Inserts = append(net.Upserts, net.Inserts...), nil
		}
		if len(g.to.Shape.ForeignKeys) == 0 { // otherwise a row may need one that came before it
			fold.SortByKey(g.to.Source, net.Upserts)
		}
		if err := w.tx.WriteAs(ctx, g.to.Shape.Layout, append(g.to.Patch(net.Patches), g.to.Put(net.Upserts)...)...); err != nil {
			return err
		}
		if err := w.insert(ctx, g.to, net.Inserts); err != nil {
			return err
		}
		if late := marks[i].Late; len(late) > 0 {
			if err := w.tx.WriteAs(ctx, g.to.Shape.Layout, marksOf(g.to).Mark(late)...); err != nil {
				return err
			}
		}
	}
	w.groups = w.groups[:0]
	return nil
}

func (w *statementWriter) sendsAsNew(rows int) bool {
	return w.strategy == insertAsNew && rows >= minNewRows
}

// netOf folds a group. One that only adds whole rows as new needs no folding, since the target finds a repeated key itself.
func (w *statementWriter) netOf(g rowGroup) (fold.Net, fold.Marks) {
	if !w.sendsAsNew(len(g.rows)) {
		return g.fold()
	}
	images := make([][]events.Value, len(g.rows))
	for i, row := range g.rows {
		if row.Before != nil || fold.IsPartial(row.After) {
			return g.fold()
		}
		images[i] = row.After
	}
	return fold.Net{Inserts: images}, fold.Marks{}
}

func (g rowGroup) fold() (fold.Net, fold.Marks) {
	key := g.to.Source.Key
	if g.to.Keys != nil { // one shard's delete must not cancel another's row
		key = append(slices.Clip(key), len(g.to.Source.Columns))
	}
	if g.to.Marks() {
		return fold.RowsAndMarks(key, g.rows, g.times)
	}
	return fold.Rows(key, g.rows), fold.Marks{}
}

// insert sends rows as new, which costs the target half of what an upsert does, or less.
func (w *statementWriter) insert(ctx context.Context, to *dml.Table, rows [][]events.Value) error {
	if len(rows) == 0 {
		return nil
	}
	w.sentAsNew = true
	if !to.CanCopy() || !w.mayCopy {
		return w.tx.WriteAs(ctx, to.Shape.Layout, to.Insert(rows)...)
	}
	if to.Keys != nil {
		if err := w.tx.WriteAs(ctx, to.Shape.Layout, entriesOf(to).AddNew(rows)...); err != nil {
			return err
		}
	}
	sql, data := to.Copy(rows, nil)
	return w.tx.Copy(ctx, to.Shape.Layout, sql, data)
}
