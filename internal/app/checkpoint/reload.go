package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/internal/core/condition"
	"github.com/replicant-cdc/replicant/internal/core/mailbox"
	"github.com/replicant-cdc/replicant/internal/shape/columns"
	"github.com/replicant-cdc/replicant/offsets"
	"github.com/replicant-cdc/replicant/replicant"
)

// Reload is a request to copy tables again, or to stop that, as the operator gave it.
type Reload struct {
	// Tables are written as database.table, or are patterns.
	Tables      []string
	Truncate    mailbox.Truncate
	SkipChanges bool
	// Where is nil without a condition.
	Where  *string
	Cancel bool
}

// Validate refuses a choice that does not exist, and those that contradict each other.
func (r Reload) Validate() error {
	var problem error
	switch {
	case len(r.Tables) == 0:
		problem = errors.New("name the tables as database.table, or all of them as '*'")
	case !slices.Contains([]mailbox.Truncate{mailbox.TruncateAuto, mailbox.TruncateAlways, mailbox.TruncateNever}, r.Truncate):
		problem = fmt.Errorf("--truncate is %q: use auto, always or never", r.Truncate)
	case r.Cancel && (r.Where != nil || r.SkipChanges || r.Truncate != mailbox.TruncateAuto):
		problem = errors.New("--cancel ends all reloads of its tables: remove --where, --truncate and --skip-changes")
	case r.Where != nil && (r.SkipChanges || r.Truncate == mailbox.TruncateAlways):
		problem = errors.New("--truncate=always and --skip-changes would lose rows outside the condition: remove them, or --where")
	}
	return fault.Usage(problem)
}

// Post leaves the request in the store of the stream whose checkpoint is given, and returns its tables. With Cancel
// there may be none. It needs no lease, so the stream may be running.
func (r Reload) Post(ctx context.Context, sink events.Traits, entries offsets.Checkpoint) ([]events.TableName, error) {
	stored, err := replicant.ParseCheckpoint(entries)
	if err != nil {
		return nil, err
	}
	if stored.IsNew() {
		return nil, fault.Usage(errors.New("no stream has run here: give reload the same --to, --name and --state as run"))
	}
	if sink.ReadRetired != nil {
		if retired, err := sink.ReadRetired(ctx); err != nil || retired {
			return nil, cmp.Or(err, errors.New("the stream was retired by cutover and can reload nothing: 'replicant cutover --undo' takes it up again"))
		}
	}
	tables, err := r.resolve(stored)
	if err != nil {
		return nil, err
	}
	requests, err := sink.Store.Requests(ctx)
	if err != nil {
		return nil, err
	}
	waiting, err := mailbox.InOrder(requests)
	if err != nil {
		return nil, err
	}
	request := mailbox.Request{Turn: 1}
	if len(waiting) > 0 {
		request.Turn += waiting[len(waiting)-1].Turn
	}
	if r.Cancel {
		tables, err = cancellable(stored, tables, waiting)
		request.Cancel = tables
	} else {
		request.Reload, request.Truncate, request.SkipChanges = tables, r.Truncate, r.SkipChanges
		request.Where, err = r.checkCondition(stored, tables, sink)
		err = cmp.Or(err, r.checkRules(entries, tables, sink))
	}
	if err != nil || len(tables) == 0 {
		return nil, fault.Usage(err)
	}
	key, value := request.Entry()
	return tables, sink.Store.Post(ctx, key, value)
}

func (r Reload) resolve(stored *replicant.Checkpoint) (tables []events.TableName, _ error) {
	seen := map[events.TableName]bool{}
	for _, text := range r.Tables {
		names, err := stored.Tables(text)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if !seen[name] {
				tables, seen[name] = append(tables, name), true
			}
		}
	}
	return tables, nil
}

// checkCondition returns the condition if it suits all the tables. The stream checks it again, against the definitions that it then has.
func (r Reload) checkCondition(stored *replicant.Checkpoint, tables []events.TableName, sink events.Traits) (string, error) {
	if r.Where == nil {
		return "", nil
	}
	for _, name := range tables {
		if _, err := condition.Check(*r.Where, stored.Definition(name), sink.Hides); err != nil {
			return "", fmt.Errorf("--where does not suit %q: %w", name, err)
		}
	}
	for _, name := range tables {
		// A truncate event would take the rows outside the condition too.
		if r.Truncate != mailbox.TruncateNever && !sink.Mirror && sink.Sweeps == nil && !stored.Remembers(name) {
			return "", fmt.Errorf("under --where, this sink cannot be told which rows of %q MySQL no longer has: "+
				"to remove them, reload the whole table without --where; to leave them, add --truncate=never", name)
		}
	}
	return *r.Where, nil
}

// checkRules refuses a condition if the command lacks the stream's column rules. It could not tell one that has hidden values, and would store it.
func (r Reload) checkRules(entries offsets.Checkpoint, tables []events.TableName, sink events.Traits) error {
	if r.Where == nil || sink.Hides != nil {
		return nil
	}
	if at := slices.IndexFunc(tables, columns.HeldShaped(entries)); at >= 0 {
		return fmt.Errorf("the stream hides columns of %q, and this command was given no such rules: pass the same --config as to 'replicant run'", tables[at])
	}
	if !sink.Mirror && columns.HasHidden(entries) {
		return errors.New("the stream has had masks or column lists, and this command was given none: pass the same --config as to 'replicant run', " +
			"or if they are gone on purpose, first run the stream once with columns.allow_clear = true")
	}
	return nil
}

// cancellable returns those of the tables that have a reload, which may still be waiting in the mailbox.
func cancellable(stored *replicant.Checkpoint, tables []events.TableName, waiting []mailbox.Waiting) (reloading []events.TableName, _ error) {
	asked := map[events.TableName]bool{}
	for _, request := range waiting {
		for _, name := range request.Reload {
			asked[name] = true
		}
	}
	var refusals []error
	for _, name := range tables {
		switch has, refusal := stored.HasReload(name); {
		case refusal != nil:
			refusals = append(refusals, fmt.Errorf("the copy of %q cannot be cancelled, because %w", name, refusal))
		case has || asked[name]:
			reloading = append(reloading, name)
		}
	}
	if reloading == nil {
		return nil, errors.Join(refusals...)
	}
	return reloading, nil
}
