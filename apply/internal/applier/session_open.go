package applier

import (
	"context"

	"github.com/replicant-cdc/replicant/apply/internal/applier/recovery"
	"github.com/replicant-cdc/replicant/apply/internal/aside"
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/plan"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/offsets"
)

// Open claims the stream, finishes what the last owner left undone, and returns the checkpoint.
func Open(ctx context.Context, c Config, owner offsets.Owner) (*Session, offsets.Checkpoint, error) {
	parallelWriters := 0
	if c.Writers > 1 {
		parallelWriters = c.Writers
	}
	claim, err := c.Store.Lease().Claim(ctx, owner, parallelWriters)
	if err != nil {
		return nil, nil, err
	}
	var s *Session
	var checkpoint offsets.Checkpoint
	// A panic must not leave the claim renewing itself, or the stream could never be opened again.
	err = fault.Catch(func() (err error) {
		if err := admit(ctx, c); err != nil {
			return err
		}
		if err := c.Cutover.Open(ctx, c.Store, claim); err != nil {
			return err
		}
		s, err = newSession(ctx, c, claim)
		if err == nil {
			checkpoint, err = s.resume(ctx)
		}
		return err
	})
	switch {
	case err == nil:
		s.onReconciling(s.tables.namesToReconcile())
		s.passTurn()
		return s, checkpoint, nil
	case s == nil:
		claim.Release()
	default:
		s.Close()
	}
	return nil, nil, err
}

func admit(ctx context.Context, c Config) error {
	if c.Admit == nil {
		return nil
	}
	checkpoint, err := c.Store.Checkpoints().Load(ctx)
	if err != nil {
		return err
	}
	return c.Admit(checkpoint)
}

// newSession joins the parts of a Session.
func newSession(ctx context.Context, c Config, claim *store.Claim) (*Session, error) {
	common, err := newCommonParts(ctx, c, fromMySQL)
	if err != nil {
		return nil, err
	}
	if err := c.Store.Owners().CheckShared(ctx, false); err != nil {
		return nil, err
	}
	common.tables.diverged, err = isBeingUndone(ctx, c)
	if err != nil {
		return nil, err
	}
	keys, err := newKeyKeeper(ctx, c, claim, common.tables)
	if err != nil {
		return nil, err
	}
	applyLog, err := openApplyLog(c.ApplyLog)
	if err != nil {
		return nil, err
	}
	indexer := startIndexer(c, common.planner, claim.Holder())
	provisioner := &provisioner{
		db:          c.Store.DB,
		stream:      c.Store.Stream,
		records:     c.Store.Tables(),
		checkpoints: c.Store.Checkpoints(),
		claim:       claim,
		owners:      c.Store.Owners(),
		planner:     common.planner,
		tables:      common.tables,
		binder:      common.binder,
		log:         c.Logger,
		skipIndexes: c.SkipIndexes,
	}
	rows := common.newRowWriter(c, provisioner.bind, indexer)
	buffer := &buffer{rows: rows, converter: common.converter, letters: common.letters, applyLog: applyLog}
	existingRows := existingRows{setting: c.ExistingRows, log: c.Logger}
	s := &Session{
		store:         c.Store,
		claim:         claim,
		policy:        c.Retries,
		writers:       c.Writers,
		ignoreDeletes: c.IgnoreDeletes,

		tables:      common.tables,
		binder:      common.binder,
		provisioner: provisioner,

		converter: common.converter,
		buffer:    buffer,
		rows:      rows,
		letters:   common.letters,
		applyLog:  applyLog,
		parallel: &parallelWriter{
			db:      c.Store.DB,
			claim:   claim,
			rows:    rows,
			letters: common.letters,
			bind:    provisioner.bind,
			policy:  c.Retries,
			writers: c.Writers,
			chosen:  recovery.Limits{Changes: c.CommitChanges, Size: int(c.CommitSize)},
		},

		keys: keys,
		triggers: &triggerKeeper{
			setting: c.Triggers, triggers: aside.Triggers{Store: c.Store, Claim: claim}, tables: common.tables, buffer: buffer, rows: rows, log: c.Logger,
		},
		steps: common.steps,
		runner: &stepRunner{
			db: c.Store.DB, plans: c.Store.Plans(), ddl: c.Store.DDL(), claim: claim, planner: common.planner, log: c.Logger,
		},
		indexer:  indexer,
		indexing: &indexScheduler{indexer: indexer, tables: common.tables, waiting: map[postgres.Name]loadedShard{}},
		schema: &schemaFollower{
			db:              c.Store.DB,
			checkpoints:     c.Store.Checkpoints(),
			claim:           claim,
			planner:         common.planner,
			tables:          common.tables,
			keys:            keys,
			provisioner:     provisioner,
			steps:           common.steps,
			rows:            buffer,
			builds:          indexer,
			existingRows:    existingRows,
			countConversion: common.converter.count,
			log:             c.Logger,
			ignores:         c.SchemaChanges == "ignore",
			stops:           c.SchemaChanges == "stop",
		},
		remover: &remover{
			db:            c.Store.DB,
			planner:       common.planner,
			tables:        common.tables,
			letters:       common.letters,
			bind:          provisioner.bind,
			steps:         common.steps,
			ignoreDeletes: c.IgnoreDeletes,
		},
		copies: &copyTracker{
			db:            c.Store.DB,
			stream:        c.Store.Stream,
			ddl:           c.Store.DDL(),
			spellings:     c.Store.Spellings(),
			planner:       common.planner,
			tables:        common.tables,
			provisioner:   provisioner,
			binder:        common.binder,
			steps:         common.steps,
			rows:          buffer,
			letters:       common.letters,
			builds:        indexer,
			existingRows:  existingRows,
			ignoreDeletes: c.IgnoreDeletes,
			setKeysAside:  func(ctx context.Context, t *table) error { return keys.setAside(ctx, t, rows) },
		},
	}
	s.addHolds(c, common.planner)
	s.addShards(c, common.planner)
	s.addReconciler(c, common.planner)
	return s, nil
}

func (s *Session) addHolds(c Config, planner *plan.Planner) {
	uniter := &uniter{
		db:     c.Store.DB,
		unions: c.Store.Unions(),
		claim:  s.claim,
		proposer: &proposer{
			db:           c.Store.DB,
			unions:       c.Store.Unions(),
			holder:       s.claim.Holder(),
			planner:      planner,
			existingRows: s.schema.existingRows,
			archive:      s.schema.archiveMarked,
			ignores:      s.schema.ignores,
		},
		runner:     *s.runner,
		builds:     s.indexer,
		holdsLocks: func() bool { return s.buffer.isSending() || s.rows.txn.isOpen() },
		log:        c.Logger,
	}
	s.holds = &holdKeeper{
		uniter:      uniter,
		planner:     planner,
		tables:      s.tables,
		binder:      s.binder,
		indexing:    s.indexing,
		records:     c.Store.Tables(),
		checkpoints: c.Store.Checkpoints(),
		merged:      map[postgres.Name]*followedTable{},
	}
}

func (s *Session) addShards(c Config, planner *plan.Planner) {
	feeds := &feeds{
		stream: c.Store.Stream, owners: s.provisioner.owners, mapper: planner.Mapper, log: c.Logger, joined: map[postgres.Name]store.Feeders{},
	}
	shards := &shardKeeper{
		db:           c.Store.DB,
		planner:      planner,
		tables:       s.tables,
		feeds:        feeds,
		keys:         s.binder.keys,
		merged:       &mergedTables{schema: s.schema, holds: s.holds, pending: map[postgres.Name][]shardEdit{}},
		steps:        s.steps,
		rows:         s.buffer,
		letters:      s.letters,
		existingRows: s.schema.existingRows,
	}
	s.labeller = &labeller{mapper: planner.Mapper, tables: s.tables, feeds: feeds, latest: map[events.TableName]labelling{}}
	s.schema.shards, s.provisioner.shards, s.provisioner.labeller = shards, shards, s.labeller
	s.shards = shards
	s.schema.swapper = &swapper{schema: s.schema, merged: shards.merged, copies: s.copies, letters: s.letters}
	s.provisioner.resettler = &resettler{
		db: c.Store.DB, planner: planner, tables: s.tables, provisioner: s.provisioner, schema: s.schema, log: c.Logger,
	}
}

func (s *Session) addReconciler(c Config, planner *plan.Planner) {
	s.reconciler = &reconciler{
		db:      c.Store.DB,
		records: c.Store.Tables(),
		ddl:     c.Store.DDL(),
		claim:   s.claim,
		planner: planner,
		tables:  s.tables,
		copies:  s.copies,
		arbiter: s.rows.contests.arbiter,
		keys:    s.binder.keys,
		locate:  s.provisioner.locate,
		commit:  func(ctx context.Context) error { return s.commit(ctx, nil) },
		log:     c.Logger,
	}
	s.turns, s.onReconciling = startTurns(s.reconciler.step), c.OnReconciling
}

// resume finishes what the last owner left undone, and returns the checkpoint.
func (s *Session) resume(ctx context.Context) (offsets.Checkpoint, error) {
	if err := s.holds.awaitChanges(ctx); err != nil {
		return nil, err
	}
	if err := s.runner.resume(ctx); err != nil {
		return nil, err
	}
	if err := s.store.DDL().Relock(ctx); err != nil {
		return nil, err
	}
	if err := s.letters.load(ctx); err != nil {
		return nil, err
	}
	// From here on, tables are brought in line with the settings. Marks are followed last, but a refusal must come before any change.
	if err := s.provisioner.checkProfile(ctx); err != nil {
		return nil, err
	}
	if err := s.binder.marker.checkAll(ctx, s.provisioner.resettler.isMisplaced); err != nil {
		return nil, err
	}
	if err := s.triggers.alignAhead(ctx); err != nil {
		return nil, err
	}
	if err := s.resumeShards(ctx); err != nil {
		return nil, err
	}
	if err := s.holds.resume(ctx); err != nil {
		return nil, err
	}
	if err := s.followDeletesSetting(ctx); err != nil {
		return nil, err
	}
	if err := s.copies.dropAbandonedStaging(ctx); err != nil {
		return nil, err
	}
	for t := range s.tables.all() {
		s.indexing.note(t)
	}
	s.indexing.release(false)
	return s.store.Checkpoints().Load(ctx)
}

// followDeletesSetting commits what a change of target.deletes calls for.
func (s *Session) followDeletesSetting(ctx context.Context) error {
	steps, changed, err := s.binder.marker.alignAll(ctx)
	if err != nil || !changed {
		return err
	}
	s.steps.add(steps...)
	return s.commit(ctx, nil)
}

// isBeingUndone reports whether the undoing of a cutover has yet to repair the tables. It warns if nothing is doing that.
func isBeingUndone(ctx context.Context, c Config) (bool, error) {
	unfinished, err := c.Store.Undo().IsUnfinished(ctx)
	if err != nil || !unfinished {
		return false, err
	}
	runs, err := c.Store.Cutover().IsRunning(ctx)
	if err == nil && !runs {
		c.Logger.Warn("a cutover is half undone, so the target may hold rows that MySQL lacks: run replicant cutover --undo again")
	}
	return true, err
}
