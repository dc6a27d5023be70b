package applier

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/replicant-cdc/replicant/apply/internal/applier/recovery"
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/plan"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/journal"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/internal/base/retry"
)

// indexBuilds is the index builds that go on beside the stream.
type indexBuilds interface {
	// cancel returns once no index of the table is being built or waits to be, so that DDL can change the table.
	cancel(tableID string)
}

// noIndexBuilds is the indexBuilds of a Member, which builds none.
type noIndexBuilds struct{}

func (noIndexBuilds) cancel(string) {}

// indexJob is the indexes that one table should have. What is left to do is read from the catalog, so none of it is stored.
type indexJob struct {
	tableID string
	table   postgres.Name
	// merged means that the indexes are listed only when the job runs, since another stream may change them.
	merged     bool
	names, sql []string
	unanalyzed *atomic.Bool
	// hasKeyTable means that the statistics of the table's key table are gathered with its own.
	hasKeyTable bool
	cancel      context.CancelFunc
	done        chan struct{}
}

// list gives the job those of the indexes that have a name.
func (j *indexJob) list(planner *plan.Planner, indexes []plan.Index, names map[string]string) {
	j.names, j.sql = nil, nil
	for _, index := range indexes {
		if name := names[index.Covers]; name != "" && !slices.Contains(j.names, name) {
			j.names, j.sql = append(j.names, name), append(j.sql, planner.Indexes().Create(j.table, name, index))
		}
	}
}

// indexer builds indexes one at a time, on a goroutine of its own.
type indexer struct {
	builder      indexBuilder
	unionBuilder unionBuilder
	skipIndexes  bool
	retryTimeout time.Duration
	// onRetry gets each error that is retried, and nil when a job's tries are over.
	onRetry func(error)
	// stop ends the goroutine and waits for it.
	stop func()
	wake chan struct{}

	mu      sync.Mutex
	waiting []*indexJob
	running *indexJob
	// retrying is the transient error that the running job last met.
	retrying error
	// crash is the panic that has ended the goroutine.
	crash error
}

func startIndexer(c Config, planner *plan.Planner, me store.Holder) *indexer {
	ctx, cancel := context.WithCancel(context.Background())
	var group sync.WaitGroup
	x := &indexer{
		builder:      indexBuilder{db: c.Store.DB, ddl: c.Store.DDL(), cutover: journal.Of(c.Store), planner: planner, log: c.Logger},
		skipIndexes:  c.SkipIndexes,
		retryTimeout: c.RetryTimeout,
		onRetry:      c.OnIndexRetry,
		stop:         func() { cancel(); group.Wait() },
		wake:         make(chan struct{}, 1),
	}
	x.unionBuilder = unionBuilder{indexBuilder: &x.builder, unions: c.Store.Unions(), me: me, overflowed: map[postgres.Name]string{}}
	if x.onRetry == nil {
		x.onRetry = func(error) {}
	}
	group.Go(func() {
		err := fault.Catch(func() error {
			x.serve(ctx)
			return nil
		})
		x.mu.Lock()
		defer x.mu.Unlock()
		x.crash = err
	})
	return x
}

// scheduleIfLoaded is schedule, unless rows are still to be loaded.
func (x *indexer) scheduleIfLoaded(t *table) {
	if t.Phase == store.Live && !t.mayBeStale() {
		x.schedule(t)
	}
}

// schedule has a table's missing indexes built, and its statistics gathered if that is due.
func (x *indexer) schedule(t *table) {
	job := &indexJob{tableID: t.buildID(), table: t.Target, unanalyzed: &t.unanalyzed, hasKeyTable: t.hasKeyTable(), done: make(chan struct{})}
	switch {
	case t.isShard() && !x.skipIndexes:
		job.merged = true
	case t.Made && !x.skipIndexes && len(t.Indexes) > 0:
		indexes, _ := x.builder.planner.Indexes().Of(t.Source)
		job.list(x.builder.planner, indexes, t.Indexes)
	case !t.unanalyzed.Load():
		return
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.waiting = append(withoutJobOf(x.waiting, job.tableID), job)
	select {
	case x.wake <- struct{}{}:
	default:
	}
}

func withoutJobOf(jobs []*indexJob, tableID string) []*indexJob {
	return slices.DeleteFunc(jobs, func(j *indexJob) bool { return j.tableID == tableID })
}

func (x *indexer) cancel(tableID string) {
	x.mu.Lock()
	x.waiting = withoutJobOf(x.waiting, tableID)
	running := x.running
	x.mu.Unlock()
	if running != nil && running.tableID == tableID {
		running.cancel()
		<-running.done
	}
}

// err returns the panic that has ended the indexer, or nil.
func (x *indexer) err() error {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.crash
}

// wait returns when all jobs are done, or with the error that holds one up.
func (x *indexer) wait(ctx context.Context) error {
	for {
		x.mu.Lock()
		idle := x.running == nil && len(x.waiting) == 0
		err := cmp.Or(x.crash, x.retrying)
		x.mu.Unlock()
		if idle || err != nil {
			return err
		}
		if err := retry.Sleep(ctx, 10*time.Millisecond); err != nil {
			return fault.Transient(err)
		}
	}
}

func (x *indexer) serve(ctx context.Context) {
	for ctx.Err() == nil {
		if x.runNext(ctx) {
			continue
		}
		select {
		case <-ctx.Done():
		case <-x.wake:
		}
	}
}

// runNext runs the job that has waited longest, and reports whether there was one.
func (x *indexer) runNext(session context.Context) bool {
	wanted, cancel := context.WithCancel(session)
	defer cancel()
	x.mu.Lock()
	if len(x.waiting) == 0 {
		x.mu.Unlock()
		return false
	}
	job := x.waiting[0]
	job.cancel = cancel
	x.waiting, x.running = x.waiting[1:], job
	x.mu.Unlock()

	defer close(job.done)
	if err := x.buildWithRetries(session, wanted, job); err != nil {
		x.builder.log.Warn("indexes could not be built", "table", job.table.String(), "error", err)
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.running, x.retrying = nil, nil
	return true
}

// buildWithRetries tries a job again after transient errors, under a time budget like the stream's.
func (x *indexer) buildWithRetries(session, wanted context.Context, job *indexJob) error {
	defer x.onRetry(nil)
	budget := recovery.Budget{Timeout: x.retryTimeout}
	build := x.builder.build
	if job.merged {
		build = x.unionBuilder.build
	}
	for {
		err := budget.Spend(postgres.Explain(build(session, wanted, job)))
		if wanted.Err() != nil {
			return nil //nolint:nilerr // the job is no longer wanted
		}
		if !fault.IsTransient(err) {
			return err
		}
		x.onRetry(err)
		if retry.Sleep(wanted, time.Second) != nil {
			return nil //nolint:nilerr // as above
		}
		x.mu.Lock()
		x.retrying = err
		x.mu.Unlock()
	}
}
