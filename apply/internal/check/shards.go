package check

import (
	"context"
	"fmt"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/dml"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/shard"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/union"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/core/finding"
)

// mergedTable is a merged table that exists, as the shards that are new to it will find it.
type mergedTable struct {
	shape *catalog.Table
	// isAdopted means that it is the user's and has no shard yet, so that it is used as it is. Later shards extend it.
	isAdopted bool
	// stream begins the labels, if it is set.
	stream string
	// judged holds the digests of the definitions that it has been compared with.
	judged map[string]bool
	// awaitsCopy means that a shard has been found whose first copy goes there.
	awaitsCopy bool
}

// checkShard checks what concerns a whole merged table with its first shard, and then what concerns each new shard.
func (t *inspection) checkShard(ctx context.Context, info events.CapturedTable, name postgres.Name) error {
	source := t.mapper.Labelled(info.Table)
	if _, checked := t.owners[name]; !checked {
		t.owners[name] = source.TableName
		if err := t.checkMerged(ctx, source, name); err != nil {
			return err
		}
	}
	merged := t.merged[name]
	if record := t.known[info.TableName]; merged == nil || record != nil && record.Target == name && record.Phase != store.Seen {
		return nil
	}
	if digest := new(union.Of(&t.mapper, source)).Digest(); merged.isAdopted && !merged.judged[digest] {
		merged.judged[digest] = true
		if err := t.checkAdopted(ctx, source, merged); err != nil {
			return err
		}
	}
	if !info.Copied || t.request.TakesOver {
		return nil
	}
	if !merged.awaitsCopy {
		merged.awaitsCopy = true
		t.checkForeignKeys(ctx, merged.shape)
	}
	at := shard.Column(source)
	if at < 0 || merged.shape.Column(t.mapper.Column(source, at)) == nil {
		return nil
	}
	label := shard.Label(merged.stream, source.TableName)
	return t.checkEmpty(ctx, name, dml.ShardScope(t.mapper.Column(source, at), label), fmt.Sprintf("shard %q of table %s", label, name))
}

func (t *inspection) checkMerged(ctx context.Context, source *events.Table, name postgres.Name) error {
	t.checkSizes(source)
	if exists, err := t.existsOrCheckCreate(ctx, name); !exists {
		t.checkTypes(source, nil)
		t.missing = append(t.missing, source)
		return err
	}
	if !t.mayWrite(ctx, name) {
		return nil
	}
	t.interference.check(ctx, name)
	if shard.Column(source) < 0 {
		t.noteError(t.checkKeyTable(ctx, name))
	}
	if t.request.AtStart { // the stream refuses a shard that does not fit before it copies anything
		return nil
	}
	return t.readMerged(ctx, name)
}

func (t *inspection) readMerged(ctx context.Context, name postgres.Name) error {
	shape, err := catalog.Read(ctx, t.db, name)
	if shape == nil {
		return err
	}
	u, err := t.own.Unions().Read(ctx, name, store.Union{})
	if err != nil {
		return err
	}
	all, err := t.own.Owners().Merged(ctx)
	if err != nil {
		return err
	}
	merged := &mergedTable{shape: shape, judged: map[string]bool{}}
	merged.isAdopted = u.Change == nil && (u.Applied == nil || !u.Made && len(u.Roster.Variants) == 0)
	if feeders, isFed := all[name]; isFed && (feeders.Shared || !slices.Contains(feeders.Streams, t.own.Stream)) {
		merged.stream = t.own.Stream
	}
	t.merged[name] = merged
	return nil
}

// checkAdopted compares a table of the user's with one kind of shard.
func (t *inspection) checkAdopted(ctx context.Context, source *events.Table, merged *mergedTable) error {
	shape := merged.shape
	t.checkShape(source, shape)
	t.note(closedIdentities(&t.mapper, source, shape, t.mismatchEffect())...)
	t.noteError(t.checkLabels(ctx, source, shape))
	if len(merged.judged) == 1 {
		t.checkUniqueAcrossShards(source, shape)
		t.noteError(t.checkMarks(ctx, source, shape, nil))
		t.noteOutcome(checkReplicaIdentity(ctx, t.db, shape.Name))
	}
	return t.checkExtraColumns(ctx, source, shape)
}

// checkUniqueAcrossShards warns of a key that leaves out the shard column, as one copied from a shard's definition does.
func (t *inspection) checkUniqueAcrossShards(source *events.Table, shape *catalog.Table) {
	at := shard.Column(source)
	if at < 0 {
		return
	}
	column, own := t.mapper.Column(source, at), union.Of(&t.mapper, shard.Unlabelled(source))
	warn := func(name string, columns []string) {
		if len(columns) > 0 && !slices.ContainsFunc(columns, func(name string) bool { return own.Column(name) == nil }) {
			t.note(finding.Warn(targetCheck, fmt.Sprintf("create it again on (%s)", postgres.QuoteAll("", append([]string{column}, columns...))),
				"%q of table %s in the target is unique on (%s) without the shard column, so a value that two shards have stops the stream",
				name, shape.Name, postgres.QuoteAll("", columns)))
		}
	}
	warn(shape.KeyName, shape.Key)
	for _, x := range shape.Indexes {
		if x.Unique && x.Plain && x.Name != shape.KeyName {
			warn(x.Name, x.Columns)
		}
	}
}

// checkKeyTable fails a merged table without a shard column that has rows of which nothing says whose they are.
func (t *inspection) checkKeyTable(ctx context.Context, name postgres.Name) error {
	occupied, err := catalog.HasRows(ctx, t.db, name)
	if err != nil || !occupied {
		return err
	}
	keys, err := store.KeyTablesOf(ctx, t.db, name)
	if err == nil && len(keys) == 0 {
		t.note(finding.Fail(targetCheck, "drop or rename it, or empty it if it is your own and the stream is new",
			"merged table %s in the target has rows, and neither a shard column nor a key table says which shard each is from", name).With(events.QuietAtStart))
	}
	return err
}
