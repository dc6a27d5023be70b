package columns

import (
	"cmp"
	"fmt"
	"log/slog"
	"sync"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/core/marks"
	"github.com/replicant-cdc/replicant/internal/core/state"
	"github.com/replicant-cdc/replicant/offsets"
	"github.com/replicant-cdc/replicant/settings"
)

// The stage's entries in the checkpoint. docs/architecture.md lists them.
const (
	matchedPrefix = offsets.SinkPrefix + "matched/"
	linkPrefix    = offsets.SinkPrefix + "refers/"
	shapedPrefix  = offsets.SinkPrefix + "shaped/"
	keyedPrefix   = offsets.SinkPrefix + "keyed/"
	rulesKey      = offsets.SinkPrefix + "rules"
)

// Options are the rules, and the kind of sink that they are applied for.
type Options struct {
	Rules settings.Columns
	// Records is set for Debezium's records. Any other sink gets each shaped table as if MySQL had it.
	Records *Records
	// Mirror marks a sink that keeps the tables' rows. It must be given Stage.Overdue.
	Mirror bool
	Logger *slog.Logger
}

// Stage applies column lists and masks to batches. It is a shape.Stage.
type Stage struct {
	options Options
	// shapesAny is false if there are no rules.
	shapesAny bool

	// mutex guards lastAsked, and changes to the resolver, which the source asks from its own goroutine.
	mutex     sync.Mutex
	resolver  *resolver
	lastAsked treatedTable

	check  *ruleCheck
	shapes *shapeCache
	// mirror is nil unless the sink is one.
	mirror *mirror
	// keyForms has the Shape.keyForm of each table's published records. A mirror has none. The mutex guards it.
	keyForms *marks.Marks
	// restart, if set, fails the batches after a Define, which is committed by then. Restore clears it.
	restart    error
	references references
	buffer     Buffer
}

// treatedTable has a table's treatments. They are worked out for all columns at once, and asked for one by one.
type treatedTable struct {
	table      *events.Table
	treatments []treatment
}

// New checks the rules.
func New(o Options) (*Stage, error) {
	compiled, err := compileRules(o.Rules)
	if err != nil {
		return nil, err
	}
	o.Logger = cmp.Or(o.Logger, slog.Default())
	return newStage(o, compiled), nil
}

func newStage(o Options, compiled *rules) *Stage {
	r := &resolver{rules: compiled, relations: newRelations(), keepsInKey: o.Records != nil && o.Records.KeepInKey}
	s := &Stage{
		keyForms: marks.New(keyedPrefix), references: references{}, options: o, resolver: r, shapesAny: compiled.hidesAny() || o.Records != nil && len(o.Records.Keys) > 0,
		check: &ruleCheck{resolver: r, spelling: newSpellingCheck(compiled.named), logger: o.Logger},
	}
	s.shapes = newShapeCache(r, &s.options, s.check.spelling)
	if o.Mirror {
		s.mirror = newMirror(s.shapes)
	}
	return s
}

// Restore goes back to a committed checkpoint.
func (s *Stage) Restore(checkpoint offsets.Checkpoint) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.check.restore(checkpoint)
	s.shapes.clear()
	s.keyForms.Restore(checkpoint)
	if s.publishesUncovered(checkpoint) {
		s.options.Logger.Warn(lostRules, "fix", lostRulesFix)
	}
	s.lastAsked, s.references, s.restart = treatedTable{}, references{}, nil
	s.resolver.relations = newRelations()
	hadRules := s.mirror != nil && s.mirror.restore(checkpoint)
	if !s.resolver.hidesAny() && !hadRules {
		return nil
	}
	for name, t := range state.TablesIn(checkpoint) {
		s.resolver.relations.put(name, t)
	}
	if s.mirror != nil {
		s.mirror.review(checkpoint)
	}
	err := s.resolver.relations.restore(checkpoint)
	if s.mirror == nil {
		s.restoreKeyForms(checkpoint)
	}
	return err
}

// Learn takes definitions in place of the checkpoint's, for a caller that shapes the tables as the server has them now.
func (s *Stage) Learn(tables ...*events.Table) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.lastAsked = treatedTable{}
	for _, t := range tables {
		s.resolver.relations.put(t.TableName, t)
	}
	for _, t := range tables {
		s.resolver.learnLinks(t)
	}
}

// Of works out the shape of a table. Any goroutine may call it.
func (s *Stage) Of(source *events.Table) *Shape {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return newShape(s.resolver, &s.options, source)
}

// Hides is events.Traits.Hides. Any goroutine may call it.
func (s *Stage) Hides(t *events.Table, column int) (hidden bool, secret string) {
	treated := s.treatments(t)[column]
	if treated.mask.is(events.Hashed) {
		secret = string(treated.mask.salt)
	}
	return treated.hides(&t.Columns[column]), secret
}

func (s *Stage) treatments(t *events.Table) []treatment {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.lastAsked.table != t {
		s.lastAsked = treatedTable{t, s.resolver.treatments(t)}
	}
	return s.lastAsked.treatments
}

// TakeEntries returns the stage's entries that have changed since the last call or Restore.
func (s *Stage) TakeEntries() offsets.Checkpoint {
	var entries marks.Entries
	s.check.addChangesTo(&entries)
	if s.options.Rules.AllowClear && !s.resolver.hidesAny() && s.check.storedEntry != "" {
		entries.Set(rulesKey, "")
		s.check.storedEntry = ""
	}
	s.resolver.relations.stored.AddChangesTo(&entries)
	if s.mirror != nil {
		s.mirror.addChangesTo(&entries)
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.keyForms.AddChangesTo(&entries)
	return offsets.Checkpoint(entries)
}

// Shape returns the batch that the sink gets. It does not change its argument.
func (s *Stage) Shape(batch *events.Batch) (*events.Batch, error) {
	if s.restart != nil {
		return nil, s.restart
	}
	if s.mirror == nil {
		defer s.noteKeyForms(batch.Changes) // by then the batch's definitions are known
	}
	if !s.shapesAny {
		return batch, nil
	}
	defer s.buffer.release()
	var tables map[events.TableName]*events.Table
	if s.resolver.hidesAny() {
		tables = state.TablesIn(batch.Checkpoint)
	}
	for i := range batch.Changes {
		if batch.Changes[i].Op == events.Define {
			return s.shapeDefines(batch, tables)
		}
	}
	if tables != nil {
		s.followUntold(tables)
	}
	return s.shapeRows(batch)
}

// shapeRows copies the batch only from the first change that differs.
func (s *Stage) shapeRows(batch *events.Batch) (*events.Batch, error) {
	var changes []events.Change
	var shape *Shape
	var origin, shapedOrigin *events.Origin
	hasRowsAdmitted := false
	for i := range batch.Changes {
		c := &batch.Changes[i]
		if c.Table != nil && (shape == nil || shape.Source != c.Table) {
			shape, origin, hasRowsAdmitted = s.shapes.of(c.Table), nil, false
		}
		if c.Table != nil && !hasRowsAdmitted && s.needsRows(c.Op) {
			if err := s.shapes.admit(shape); err != nil {
				return nil, err
			}
			if shape.Table != nil && shape.Table.KeyLeftOut && len(c.Table.Key) > 0 { // its copy would bring some rows twice
				return nil, fmt.Errorf("a column of the key of %q is left out, and the source still delivers its rows by that key: "+
					"start the stream again", c.Table.TableName)
			}
			hasRowsAdmitted = true
		}
		if c.Origin != origin || origin == nil {
			origin, shapedOrigin = c.Origin, s.shapeOrigin(c, shape)
		}
		isShaped := c.Table != nil && shape.Table != c.Table
		if changes == nil {
			if !isShaped && shapedOrigin == origin {
				continue
			}
			changes = append(make([]events.Change, 0, len(batch.Changes)), batch.Changes[:i]...)
		}
		if isShaped && shape.Table == nil {
			continue
		}
		changes = append(changes, *c)
		c = &changes[len(changes)-1]
		c.Origin = shapedOrigin
		if isShaped {
			shape.apply(&s.buffer, c)
		}
	}
	if changes == nil {
		return batch, nil
	}
	shaped := *batch
	shaped.Changes = changes
	return &shaped, nil
}

// needsRows reports whether a change must not be delivered for a table whose rows cannot be.
func (s *Stage) needsRows(op events.Op) bool {
	switch op {
	case events.Read, events.Refresh, events.Insert, events.Update, events.Delete, events.Truncate:
		return true
	case events.CopyStart, events.ReloadStart:
		return s.mirror != nil
	default:
		return false
	}
}

// shapeOrigin withholds the statement, since even one on another table can hold hidden values.
func (s *Stage) shapeOrigin(c *events.Change, shape *Shape) *events.Origin {
	if o := c.Origin; o == nil || o.Query == "" && len(o.Unlogged) == 0 || !s.resolver.hidesAny() {
		return o
	}
	shaped := *c.Origin
	shaped.Query, shaped.Unlogged = "", nil
	if c.Table != nil {
		shaped.Unlogged = s.references.shape(c.Origin.Unlogged, shape, s.shapes)
	}
	return &shaped
}
