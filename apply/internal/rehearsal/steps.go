package rehearsal

import (
	"context"
	"slices"
	"strconv"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqlstate"
	"github.com/replicant-cdc/replicant/events"
)

// step tries one thing. When it ends, its tables are read back and compared.
type step struct {
	name string
	run  func(context.Context, *scenario)
	// configure, if set, changes the stream's settings before it opens.
	configure func(*scenario)
	// expects is the SQLSTATE, or the class of them, that the step provokes, if any.
	expects string
}

// bulkRows is enough for the sink to send rows in its fastest way, which is COPY where the engine has it.
const bulkRows = 250

// stepsFor returns the steps in the order of the report.
func stepsFor(dialect postgres.Dialect) []step {
	first := step{name: "replicant's own tables, the lease and the checkpoint", run: keepState}
	steps := slices.Concat([]step{first}, typeSteps(), rowSteps(), schemaSteps())
	if dialect.Name != postgres.DSQL.Name { // it has no enum types, and cannot retype a column
		steps = append(steps, step{name: "a table of your own, with an enum type and a retyped column", run: followOwnTable})
	}
	if dialect.Name == postgres.CockroachDB.Name {
		steps = append(steps, step{name: "hash-sharded keys", run: shardKeys, configure: func(t *scenario) { t.options.HashShardedKeys = true }})
	}
	return append(steps,
		step{name: "a reload", run: reload},
		step{name: "a reload of a table without a key", run: reloadKeyless},
		step{name: "merged shards: their copies, a cascade, a truncate, a rename, a reload, a drop and staggered DDL", run: mergeShards, configure: configureMerge, expects: sqlstate.UndefinedTable},
		step{name: "shards without a shard column: their key table, and a row that moves", run: mergeByKey, configure: configureMergeByKey, expects: sqlstate.UniqueViolation},
		step{name: "the application profile's types", run: tryTypes(expected), configure: chooseApplicationProfile},
		step{name: "the application profile's keys, longer text and names of indexes", run: followProfile, configure: chooseApplicationProfile},
		step{name: "an application's own schema: conversions, and foreign keys set aside for a copy", run: fillOwnSchema, configure: configureConversions},
		step{name: "verify's scans, ranges and look-ups", run: verifyRanges},
		step{name: "cutover's counters, defaults, limits and foreign keys", run: cutOver, expects: sqlstate.ClassIntegrity},
		step{name: "cutover's checks, computed columns and expression indexes", run: carryExpressions, expects: sqlstate.CheckViolation})
}

// newItems makes up the table that most steps use. Its rows are those of item.
func newItems(t *scenario, name string) *table {
	items := t.newTable(name,
		events.Column{Name: "id", Type: events.Int, AutoIncrement: true},
		events.Column{Name: "amount", Type: events.Int},
		text(events.Column{Name: "label", Type: events.VarChar, Length: 40, Nullable: true}))
	setKey(items.Table, "id")
	return items
}

func item(id int) []string {
	return []string{strconv.Itoa(id), strconv.Itoa(10 * id), "item " + strconv.Itoa(id)}
}

// span returns the rows with the numbers from first through last.
func span(first, last int, row func(int) []string) (rows [][]string) {
	for n := first; n <= last; n++ {
		rows = append(rows, row(n))
	}
	return rows
}

// loadItems brings a table with the items 1 to 5 to the target.
func loadItems(ctx context.Context, t *scenario, name string) *table {
	items := newItems(t, name)
	t.load(ctx, items, span(1, 5, item)...)
	return items
}

func text(c events.Column) events.Column {
	c.Charset, c.Collation = "utf8mb4", "utf8mb4_bin"
	return c
}
