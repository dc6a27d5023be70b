package applier

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/plan"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/events"
)

// schemaFollower turns schema changes into steps of the open commit, as target.schema_changes says.
type schemaFollower struct {
	db           *postgres.DB
	checkpoints  store.Checkpoints
	claim        *store.Claim
	planner      *plan.Planner
	tables       *tableSet
	keys         *keyKeeper
	provisioner  *provisioner
	shards       *shardKeeper
	swapper      *swapper
	steps        *stepQueue
	rows         rowQueue
	builds       indexBuilds
	existingRows existingRows
	// countConversion is told of each setting that a step applies to a column's values.
	countConversion func(conversion)
	log             *slog.Logger
	// ignores means that the user makes the changes by hand, and stops that a change ends the stream.
	ignores, stops bool
}

// draft is the effects of one statement, while they are being planned.
type draft struct {
	steps []store.Step
	// shapes holds what the steps so far will have done to names in the target. A nil table is gone.
	shapes map[postgres.Name]*catalog.Table
	// at is when the statement was committed.
	at time.Time
	// formerNames holds the keys of the mappings that name nothing from now on.
	formerNames []string
	// vacated holds the labels whose rows the statement has removed or relabelled so far.
	vacated map[place]bool
}

func newDraft() *draft {
	return &draft{shapes: map[postgres.Name]*catalog.Table{}, vacated: map[place]bool{}}
}

func (d *draft) add(steps ...store.Step) { d.steps = append(d.steps, steps...) }

// noteFormerNames notes the keys of the mappings that name something in before and nothing in after, which may be nil.
func (d *draft) noteFormerNames(rules *mapping.Rules, before, after *events.Table) {
	var kept []string
	if after != nil {
		kept = rules.KeysOf(after)
	}
	for _, name := range rules.KeysOf(before) {
		if !slices.Contains(kept, name) {
			d.formerNames = append(d.formerNames, name)
		}
	}
}

// follow plans the effects of one DDL statement.
func (f *schemaFollower) follow(ctx context.Context, c *events.Change) error {
	position := fromMySQL.position(c.Origin)
	if err := f.checkRenames(ctx, c.Schema.Tables, position); err != nil {
		return err
	}
	d := newDraft()
	d.at = deletedAt(c)
	if c.Schema.WholeDatabase {
		d.noteFormerNames(&f.planner.Rules, &events.Table{TableName: events.TableName{Database: c.Schema.Database}}, nil)
	}
	if err := f.followTables(ctx, d, c.Schema.Tables); err != nil {
		return fmt.Errorf("follow the schema change at %s: %w", position, err)
	}
	return f.submit(ctx, d, "the schema change at "+position)
}

func (f *schemaFollower) followTables(ctx context.Context, d *draft, changes []events.TableChange) error {
	var swaps []renamePair
	for len(changes) > 0 {
		if pair, found := leadingSwap(changes); found {
			switch followed, err := f.swapper.follow(ctx, d, pair); {
			case err != nil:
				return err
			case followed:
				changes = pair.rest
				continue
			}
			swaps = append(swaps, pair)
		}
		if err := f.followTable(ctx, d, changes[0]); err != nil {
			return err
		}
		changes = changes[1:]
	}
	for _, pair := range swaps {
		if err := f.handOverMarked(ctx, d, pair); err != nil {
			return err
		}
	}
	return f.shards.merged.flush(ctx)
}

// checkRenames refuses a statement that would lose a mapping. It stores the keys that its error asks the user for,
// so that the check at the next start accepts them even if MySQL has renamed the same things again by then.
func (f *schemaFollower) checkRenames(ctx context.Context, changes []events.TableChange, position string) error {
	cause := f.planner.CheckRenames(changes)
	lost, isLost := errors.AsType[*mapping.LostMappingError](cause)
	if !isLost || f.ignores {
		return nil
	}
	if err := f.claim.Commit(ctx, f.checkpoints.SaveFormerNames(lost.Keys)...); err != nil {
		return err
	}
	return fmt.Errorf("stopped before the schema change at %s: %w", position, cause)
}

// submit hands a finished draft to the open commit. The subject names its cause in an error.
func (f *schemaFollower) submit(ctx context.Context, d *draft, subject string) error {
	if err := f.shards.merged.flush(ctx); err != nil {
		return err
	}
	switch {
	case len(d.steps) == 0 || f.ignores:
	case f.stops:
		return stopBefore(subject, d.steps)
	default:
		f.steps.add(d.steps...)
	}
	for name, shape := range d.shapes {
		if shape == nil {
			f.steps.add(f.provisioner.disown(name))
		}
	}
	if len(d.formerNames) == 0 {
		return nil
	}
	return f.claim.Commit(ctx, f.checkpoints.SaveFormerNames(d.formerNames)...) // storing these before the commit does no harm
}

func stopBefore(subject string, steps []store.Step) error {
	return fmt.Errorf(`stopped before %s, as target.schema_changes is "stop". It calls for %s: run once with "follow", `+
		`or make the change by hand and run once with "ignore"`, subject, describeSteps(steps))
}

// shapeAfter returns the table that will have a name once the draft's steps have run, or nil.
func (f *schemaFollower) shapeAfter(ctx context.Context, d *draft, name postgres.Name) (*catalog.Table, error) {
	if shape, known := d.shapes[name]; known && !f.ignores {
		return shape, nil
	}
	return catalog.Read(ctx, f.db, name)
}

func (f *schemaFollower) followTable(ctx context.Context, d *draft, tc events.TableChange) error {
	if tc.Before == nil {
		return f.create(ctx, d, tc.After)
	}
	if f.tables.get(tc.Before.TableName) == nil {
		if tc.After == nil {
			return nil
		}
		if err := f.provisioner.provide(ctx, tc.Before); err != nil {
			return err
		}
	}
	t := f.tables.get(tc.Before.TableName)
	f.builds.cancel(t.ID)
	if tc.After == nil && isWhollyHidden(tc.Before) {
		return f.dropHidden(ctx, d, t)
	}
	if tc.After == nil {
		return f.drop(ctx, d, t, false)
	}
	if t.isShard() || f.planner.MergeOf(tc.After.TableName) != nil {
		return f.followShard(ctx, d, t, tc)
	}
	shape, known := d.shapes[t.Target]
	var err error
	switch {
	case known:
	case f.planner.Table(tc.After.TableName) == t.Target: // the settings may have moved the mapping to the new name already
		shape, err = f.provisioner.readRecorded(ctx, t)
	default:
		shape, err = f.provisioner.locate(ctx, t)
	}
	if err != nil {
		return err
	}
	if err := f.alter(ctx, d, t, plan.Alteration{TableChange: tc, Shape: shape}); err != nil {
		return err
	}
	if tc.Before.TableName == tc.After.TableName {
		return nil
	}
	return f.rename(ctx, d, t, shape, tc.Before.TableName)
}

func (f *schemaFollower) create(ctx context.Context, d *draft, source *events.Table) error {
	if err := f.freeName(ctx, d, source.TableName); err != nil {
		return err
	}
	t, err := f.provisioner.register(ctx, d, source, func(name postgres.Name) (*catalog.Table, error) { return f.shapeAfter(ctx, d, name) })
	if err != nil {
		return err
	}
	f.tables.markChanged(t)
	if t.Made && !t.isShard() {
		d.add(f.provisioner.creationSteps(t)...)
		d.shapes[t.Target] = &catalog.Table{Name: t.Target}
	}
	return nil
}

// freeName drops the table that has a name which another is about to take, if there is one.
func (f *schemaFollower) freeName(ctx context.Context, d *draft, name events.TableName) error {
	old := f.tables.get(name)
	if old == nil {
		return nil
	}
	f.builds.cancel(old.ID)
	return f.drop(ctx, d, old, true)
}

// drop removes a table. One that the settings keep stays under its name, unless that name is needed.
func (f *schemaFollower) drop(ctx context.Context, d *draft, t *table, nameNeeded bool) error {
	if err := f.provisioner.ownRecorded(ctx, t); err != nil {
		return err
	}
	d.noteFormerNames(&f.planner.Rules, t.Source, nil)
	if t.isShard() {
		return f.shards.drop(ctx, d, t, f.planner.Keep, nameNeeded)
	}
	f.steps.discardStaging(t)
	f.rows.clearLetters(t)
	keep := f.planner.Keep
	if f.keepsDropped(t) && t.Phase != store.Dropped {
		if err := f.markDropped(ctx, d, t); err != nil {
			return err
		}
		keep = true
	}
	remove := false
	if !keep && t.Phase != store.Dropped && !f.ignores {
		var err error
		remove, err = f.existingRows.mayRemove(t, "drop")
		if err != nil {
			return err
		}
	}
	switch {
	case remove:
		if err := f.dropReferrers(ctx, d, t); err != nil {
			return err
		}
		d.add(plan.Drop(t.Target))
	case f.ignores:
	case nameNeeded:
		d.add(f.planner.SetAside(t.Target)...)
	default:
		t.Phase = store.Dropped
		f.tables.markChanged(t)
		return nil
	}
	f.tables.remove(t)
	d.shapes[t.Target] = nil
	return nil
}

// dropReferrers drops the foreign keys by which the stream's other tables would keep a table from being dropped.
func (f *schemaFollower) dropReferrers(ctx context.Context, d *draft, t *table) error {
	keys, err := catalog.Referrers(ctx, f.db, t.Target)
	if err != nil {
		return err
	}
	for _, k := range keys {
		if f.tables.inTarget(k.Child) != nil {
			d.add(plan.DropForeignKey(k.Child, k.Name))
			f.log.Warn("a foreign key in the target goes with the table that it refers to",
				"table", k.Child.String(), "constraint", k.Name)
		}
	}
	return nil
}

// rename moves a table to the name that its Source now has. The shape is nil if the target lacks the table.
func (f *schemaFollower) rename(ctx context.Context, d *draft, t *table, shape *catalog.Table, from events.TableName) error {
	to := t.Source.TableName
	if err := f.freeName(ctx, d, to); err != nil {
		return err
	}
	f.tables.rename(t, from)
	old := t.Target
	t.Target = f.planner.Table(to)
	if t.Target == old {
		return nil
	}
	if err := errors.Join(f.planner.CheckMerge(to), f.tables.checkFree(t.Target, to, false)); err != nil {
		return err
	}
	if err := f.provisioner.ownRecorded(ctx, t); err != nil {
		return err
	}
	d.shapes[old] = nil
	if shape == nil {
		return nil
	}
	taken, err := f.shapeAfter(ctx, d, t.Target)
	if err != nil {
		return err
	}
	if taken != nil && !f.ignores {
		return fmt.Errorf("%s is renamed to %s, and the target already has a table %s: drop or rename that", from, to, t.Target)
	}
	d.add(f.planner.Rename(old, t.Target)...)
	moved := *shape
	moved.Name = t.Target
	d.shapes[t.Target] = &moved
	return store.CreateSchema(ctx, f.db, t.Target.Schema)
}
