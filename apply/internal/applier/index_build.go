package applier

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/plan"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqlstate"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/journal"
	"github.com/replicant-cdc/replicant/internal/base/fault"
)

// indexBuilder does the work of an indexJob in the target.
type indexBuilder struct {
	db      *postgres.DB
	ddl     store.DDL
	cutover journal.Journal
	planner *plan.Planner
	log     *slog.Logger
}

// analyze only warns of a failure, since the engine gathers statistics by itself in time.
func (x *indexBuilder) analyze(ctx context.Context, job *indexJob) {
	if !job.unanalyzed.Swap(false) {
		return
	}
	err := x.ddl.Run(ctx, plan.Analyze(job.table))
	if err == nil && job.hasKeyTable {
		var keys []postgres.Name
		keys, err = store.KeyTablesOf(ctx, x.db, job.table)
		for _, name := range keys {
			err = x.ddl.Run(ctx, plan.Analyze(name))
		}
	}
	if ctx.Err() != nil {
		job.unanalyzed.Store(true)
	} else if err != nil {
		x.log.Warn("statistics could not be gathered", "table", job.table.String(), "error", postgres.Explain(err))
	}
}

// readAfterBuilds reads a table once the builds that an earlier run began have ended.
func (x *indexBuilder) readAfterBuilds(ctx context.Context, name postgres.Name) (*catalog.Table, error) {
	shape, err := catalog.Read(ctx, x.db, name)
	if err != nil || shape == nil || !slices.ContainsFunc(shape.Indexes, func(index catalog.Index) bool { return !index.Valid }) {
		return shape, err
	}
	if err := awaitBuilds(ctx, x.db, x.log, name); err != nil {
		return nil, err
	}
	return catalog.Read(ctx, x.db, name)
}

func awaitBuilds(ctx context.Context, db *postgres.DB, log *slog.Logger, name postgres.Name) error {
	return catalog.AwaitBuilds(ctx, db, name, func() {
		log.Info("waiting for a job in the target that builds an index", "table", name.String())
	})
}

// build builds the job's missing indexes. When wanted ends, it stops before the next index.
// Only PostgreSQL is interrupted within one, since elsewhere the build would carry on.
func (x *indexBuilder) build(session, wanted context.Context, job *indexJob) error {
	ctx := session
	if x.db.Dialect.TransactionalDDL {
		ctx = wanted
	}
	x.analyze(wanted, job)
	shape, err := x.readAfterBuilds(ctx, job.table)
	if err != nil || shape == nil {
		return err
	}
	if err := x.ddl.Relock(ctx); err != nil { // a build that was interrupted may have left the table unlocked
		return err
	}
	var failures []error
	for i, name := range job.names {
		existing := shape.Index(name)
		if existing != nil && existing.Valid || wanted.Err() != nil {
			continue
		}
		// No fence stops a build, and cutover renames indexes. It records that first, so the journal is read after the catalog.
		if renamed, err := x.cutover.HasFinal(ctx); renamed || err != nil {
			return err
		}
		drop := x.planner.Indexes().DropFailed(postgres.Name{Schema: job.table.Schema, Name: name})
		if existing != nil {
			if err := x.ddl.Run(ctx, drop); err != nil {
				return err
			}
		}
		err := x.ddl.Run(ctx, job.sql[i])
		if postgres.Code(err) == sqlstate.DuplicateTable { // a try that lost to a conflict left it behind
			err = fault.Transient(err)
		}
		if fault.IsTransient(postgres.Explain(err)) {
			return err
		}
		if err != nil {
			// A failed index stays, and goes on refusing rows.
			dropping := x.ddl.Run(ctx, drop)
			failures = append(failures, postgres.Explain(err), dropping)
		}
	}
	return errors.Join(failures...)
}
