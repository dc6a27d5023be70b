package switchover

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/apply/internal/watch"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/retry"
)

// readiness finds the reasons not to cut over yet.
type readiness struct {
	stream      *watch.Stream
	skipIndexes bool
	// before is what noteWrites saw of each table.
	before map[events.TableName]activity
	// last is the stream as it was last seen.
	last *watch.View
}

// newReadiness returns the readiness of a stream. With skipIndexes, secondary indexes are not waited for.
func newReadiness(stream *watch.Stream, skipIndexes bool) *readiness {
	return &readiness{stream: stream, skipIndexes: skipIndexes}
}

// noteWrites remembers when each table was last written, so that later checks can tell whether writes go on.
// After a recent write it waits, because MySQL counts that time in whole seconds.
func (r *readiness) noteWrites(ctx context.Context) error {
	view, err := r.stream.Look(ctx)
	if err != nil {
		return err
	}
	r.before, err = readActivity(ctx, r.stream.Source, databasesOf(view))
	for name, a := range r.before {
		if a.recent && view.Captures(name) {
			return retry.Sleep(ctx, 1500*time.Millisecond)
		}
	}
	return err
}

// written names a captured table that has been written since noteWrites, or returns "".
func (r *readiness) written(ctx context.Context, view *watch.View) (string, error) {
	if r.before == nil {
		return "", nil
	}
	now, err := readActivity(ctx, r.stream.Source, databasesOf(view))
	for _, name := range view.Captured() {
		// MySQL forgets the time when it evicts a table from its cache.
		if now[name].updatedAt != "" && now[name].updatedAt != r.before[name].updatedAt {
			return name.String(), nil
		}
	}
	return "", err
}

// forCutover waits for a running stream to catch up, and returns all the obstacles.
func (r *readiness) forCutover(ctx context.Context) (*watch.View, []string, error) {
	view, obstacles, err := r.forPreparing(ctx)
	if err != nil {
		return nil, nil, err
	}
	if len(view.Prepared) > 0 {
		obstacles = append(obstacles, "XA transactions are prepared in MySQL: see XA RECOVER, and commit them or roll them back")
	}
	table, err := r.written(ctx, view)
	if table != "" {
		obstacles = append(obstacles, fmt.Sprintf("%q is still being written in MySQL: stop the application's writes first", table))
	}
	return view, obstacles, err
}

// forPreparing is forCutover while the application writes.
func (r *readiness) forPreparing(ctx context.Context) (*watch.View, []string, error) {
	view, err := r.stream.CatchUp(ctx, func(v *watch.View) bool {
		if !v.CopiesDone() {
			return false
		}
		unbuilt, err := r.unbuiltIndexes(ctx, v)
		return err != nil || len(unbuilt) == 0 // an error comes again below
	})
	if err != nil {
		return nil, nil, err
	}
	r.last = view
	if err := view.CheckSettings(view.Captured()); err != nil {
		return nil, nil, err
	}
	obstacles := streamObstacles(view)
	if hasMarks(view) {
		obstacles = append(obstacles, `the application would see the rows that target.deletes = "mark" keeps: `+
			`set it to "remove" and start the stream, which prints the statements that delete them`)
	}
	letters, lettersErr := r.stream.Store.DB.Run(ctx, r.stream.Store.Letters().Beyond(0))
	if len(letters.Rows) > 0 {
		obstacles = append(obstacles, "dead letters wait: see 'replicant dead-letters list', remove their causes, and run 'replicant dead-letters retry'")
	}
	unbuilt, indexErr := r.unbuiltIndexes(ctx, view)
	if len(unbuilt) > 0 && view.CopiesDone() {
		obstacles = append(obstacles, fmt.Sprintf("the indexes %s are not built: let the stream build them; if its log says that one cannot be, "+
			"drop that in MySQL, or create it in the target yourself, under that name and in a form that fits, such as on md5(column); "+
			"target.skip_indexes gives up all that are not built", strings.Join(unbuilt, ", ")))
	}
	return view, obstacles, errors.Join(lettersErr, indexErr)
}

func notReady(obstacles []string) error {
	if len(obstacles) == 0 {
		return nil
	}
	return errors.New("not ready to cut over:\n  " + strings.Join(obstacles, "\n  "))
}

// hasMarks reports whether a table may hold rows that are marked as deleted, whichever settings cutover was given.
func hasMarks(view *watch.View) bool {
	return slices.ContainsFunc(view.Captured(), func(name events.TableName) bool {
		return view.Records[name] != nil && view.Records[name].MarkColumn != ""
	})
}

func streamObstacles(view *watch.View) (obstacles []string) {
	advice := "let it finish, or raise --wait"
	if !view.Running {
		advice = "it is not running, so start 'replicant run' and leave it running"
	}
	if !view.CaughtUp {
		obstacles = append(obstacles, fmt.Sprintf("the stream is behind, at %s while MySQL is at %s: %s", view.Head.Position, view.End.Position, advice))
	}
	if !view.CopiesDone() {
		obstacles = append(obstacles, "the stream has tables or rows left to copy: "+advice)
	}
	return obstacles
}

// unbuiltIndexes names the indexes that the stream has yet to build. Once retired it never would.
func (r *readiness) unbuiltIndexes(ctx context.Context, view *watch.View) (names []string, err error) {
	if r.skipIndexes {
		return nil, nil
	}
	checked := map[postgres.Name]bool{}
	for _, name := range view.Captured() {
		t := view.Records[name]
		if t == nil || t.Phase == store.Seen || checked[t.Target] {
			continue
		}
		checked[t.Target] = true
		indexes, err := r.ownIndexes(ctx, t)
		if err != nil {
			return nil, err
		}
		if len(indexes) == 0 {
			continue
		}
		shape, err := catalog.Read(ctx, r.stream.Store.DB, t.Target)
		if err != nil || shape == nil { // the plan names a missing table
			return nil, err
		}
		for _, index := range slices.Compact(slices.Sorted(maps.Values(indexes))) {
			if built := shape.Index(index); built == nil || !built.Valid {
				names = append(names, postgres.Quote(index)+" on "+t.Target.String())
			}
		}
	}
	return names, nil
}

// ownIndexes returns the names of the indexes that the stream builds for a table, or for the merged table of a shard.
func (r *readiness) ownIndexes(ctx context.Context, t *store.Table) (map[string]string, error) {
	made, indexes := t.Made, t.Indexes
	if t.Shard != "" {
		united, err := r.stream.Store.Unions().Read(ctx, t.Target, store.Union{})
		if err != nil {
			return nil, err
		}
		made, indexes = united.Made, united.Indexes
	}
	if !made {
		return nil, nil
	}
	return indexes, nil
}
