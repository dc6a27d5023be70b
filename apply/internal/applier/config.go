package applier

import (
	"context"
	"crypto/rand"
	"log/slog"
	"strings"
	"sync/atomic"

	"github.com/replicant-cdc/replicant/apply/internal/applier/recovery"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/plan"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/journal"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/offsets"
)

// Config is what a Session, a Member and RetryLetters need.
type Config struct {
	Settings
	Rules  mapping.Rules
	Store  store.Store
	Logger *slog.Logger
	// Conversions counts the values that a setting changed.
	Conversions *atomic.Uint64
	// Retries is what earlier connections have learnt from failures. It must have adapted the Store's dialect.
	// RetryLetters does not use it.
	Retries *recovery.Policy
	// Admit, if set, may refuse the checkpoint before a Session changes any table.
	Admit func(offsets.Checkpoint) error
	// Cutover takes back what cutover has added, when that is in a Session's way. It is nil for the other users.
	Cutover *journal.Guard
	// OnIndexRetry, if set, gets each error after which an index build is tried again, and nil when those tries end.
	OnIndexRetry func(error)
	// OnReconciling is told by a Session, after each commit, which reloaded tables it has yet to correct.
	OnReconciling func([]events.TableName)
}

// commonParts are the parts that all three users build alike.
type commonParts struct {
	planner   *plan.Planner
	tables    *tableSet
	steps     *stepQueue
	binder    *binder
	converter *converter
	letters   *deadLetters
}

func newCommonParts(ctx context.Context, c Config, from feed) (commonParts, error) {
	records, err := c.Store.Tables().Load(ctx)
	if err != nil {
		return commonParts{}, err
	}
	planner := &plan.Planner{
		Mapper:       &mapping.Mapper{Rules: c.Rules, Dialect: c.Store.DB.Dialect},
		Keep:         c.SchemaChanges == "keep",
		KeepsDeleted: c.IgnoreDeletes || c.Rules.MarkColumn != "",
		Token:        token,
	}
	tables, steps := newTableSet(records, c.Logger), new(stepQueue)
	return commonParts{
		planner: planner,
		tables:  tables,
		steps:   steps,
		binder: &binder{
			feed: from, db: c.Store.DB, spellings: c.Store.Spellings(), mapper: planner.Mapper, tables: tables, steps: steps,
			writers: sharedWriters{},
			keys:    newKeyTables(c.Store, planner.Mapper),
			marker: &marker{
				feed: from, db: c.Store.DB, ddl: c.Store.DDL(), records: c.Store.Tables(), planner: planner, tables: tables,
				mayAlter: c.SchemaChanges != "stop" && c.SchemaChanges != "ignore",
			},
		},
		converter: newConverter(c, &c.Store.DB.Dialect),
		letters: &deadLetters{
			store:   c.Store.Letters(),
			log:     c.Logger,
			enabled: c.DeadLetters,
			limit:   c.MaxDeadLetters,
			maxSize: c.Store.DB.Dialect.MaxValue,
		},
	}, nil
}

// newRowWriter joins a row writer to the parts. The last two arguments are where a Session and a Member differ.
func (p commonParts) newRowWriter(c Config, bind bindFunc, builds indexBuilds) *rowWriter {
	db := c.Store.DB
	w := &rowWriter{
		db:            db,
		tables:        p.tables,
		letters:       p.letters,
		bind:          bind,
		ignoreDeletes: c.IgnoreDeletes,
		cutover:       c.Cutover,
		indexes: &indexRepairer{
			db: db, ddl: c.Store.DDL(), planner: p.planner, tables: p.tables, builds: builds, log: c.Logger, deadLetters: c.DeadLetters,
		},
		ladder: newLadder(c.Retries, &db.Dialect, p.binder.feed),
		txn:    &transaction{db: db},
	}
	w.contests = &contestWriter{rows: w, arbiter: &arbiter{tables: p.tables, checkpoints: c.Store.Checkpoints(), policy: c.Retries, feed: p.binder.feed}}
	return w
}

// token returns a few random characters for a name.
func token() string { return strings.ToLower(rand.Text()[:8]) }
