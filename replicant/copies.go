package replicant

import (
	"fmt"
	"slices"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/state"
	"github.com/replicant-cdc/replicant/replicant/internal/snapshot"
)

// This file moves tables between the phases of state.Copy, as the stream demands.

// maxMatches bounds the rows queued to be read again. Past it, reading the table is cheaper than storing the list.
const maxMatches = 1000

func (r *run) setCopy(name events.TableName, c *state.Copy) {
	r.state.SetCopy(name, c)
	r.links.references = nil
	r.needsCycle = r.needsCycle || c != nil && c.NeedsCycle()
}

func (r *run) setDefinition(name events.TableName, table *events.Table) {
	table = withLineage(r.state, name, table)
	if table == nil {
		r.catalog.Forget(name)
	} else {
		r.catalog.Put(table)
	}
	r.state.SetTable(name, table)
	r.links = links{}
}

// newCopy is the state of a table that the sink has nothing of.
func (r *run) newCopy() *state.Copy {
	return &state.Copy{Phase: state.Waiting, Muted: true, Filtered: true, Initial: r.state.Scope.Filter == ""}
}

// await has a table that the sink has not been told of copied, with whatever definition it has by then.
func (r *run) await(name events.TableName) {
	c := r.newCopy()
	c.Unannounced = true
	r.setCopy(name, c)
}

func (r *run) restart(name events.TableName) {
	c, table := r.state.Copies[name], r.state.Tables[name]
	switch {
	case c.Phase == state.Copying && table != nil && len(table.Key) == 0:
		c.Mute() // without a key, a change cannot find its row in half a table
	case c.Ahead && r.mirror:
		c.Mute() // a change could collide with the rows that are newer than it
	default:
		c.Restart()
	}
	r.setCopy(name, c)
}

// restartSpoilt is restart for a cause that steady writes may bring about again and again.
func (r *run) restartSpoilt(name events.TableName) {
	if c := r.state.Copies[name]; c.Phase == state.Copying {
		c.Restarts++
	}
	r.restart(name)
}

// loseDefinition gives up following a table, until a copy brings its definition and rows anew.
func (r *run) loseDefinition(name events.TableName) {
	c := r.state.Copies[name]
	c.Mute()
	c.Unannounced = true
	r.setCopy(name, c)
	r.setDefinition(name, nil)
}

// readAgain queues the rows of a table whose columns have the values.
func (r *run) readAgain(table *events.Table, columns []int, values []events.Value) {
	c := r.state.Copies[table.TableName]
	match, ok := snapshot.NewMatch(table, columns, values)
	switch {
	case c.Phase == state.Waiting:
	case !ok || len(c.Again) >= maxMatches:
		r.restartSpoilt(table.TableName)
	case !slices.ContainsFunc(c.Again, func(m state.Match) bool {
		return slices.Equal(m.Columns, match.Columns) && slices.Equal(m.Values, match.Values)
	}):
		c.Again = append(c.Again, match)
		r.setCopy(table.TableName, c)
	}
}

// refuseUnlogged returns an error if rows of a table that change without row events must stop the stream.
func (r *run) refuseUnlogged(name events.TableName, cause string) error {
	reloads := r.mirror || r.options.OnUnlogged == actionReload
	c := r.active(name)
	switch {
	case c == nil, c.Phase == state.Waiting:
		return nil
	case reloads && r.server == nil:
		return r.stop(fmt.Sprintf("rows of %q changed through %s, and only a server could tell how", name, cause), "or leave the table out with --exclude")
	case !reloads && r.options.OnUnlogged == actionStop:
		return r.skippable(fmt.Errorf("rows of %q may have changed through %s, which the binlog does not show; "+
			"set source.on_unlogged to \"warn\" or \"reload\", or run: replicant reload %[1]s", name, cause))
	}
	return nil
}

// unlogged answers a change to a table's rows that has no row events.
func (r *run) unlogged(name events.TableName, cause string) error {
	if err := r.refuseUnlogged(name, cause); err != nil {
		return err
	}
	c := r.state.Copies[name]
	wasStale := c.Phase == state.Waiting && c.Stale
	r.reloadOrWarn(name, cause, r.options.OnUnlogged == actionReload)
	if r.mirror && c.Stale && !wasStale {
		r.out.add(events.Change{Op: events.Stale, Table: r.state.Tables[name]}, 0)
	}
	return nil
}

func (r *run) reloadOrWarn(name events.TableName, cause string, reload bool) {
	c, subject := r.state.Copies[name], fmt.Sprintf("%s, through %s", name, cause)
	if !reload && !r.mirror && c.Phase != state.Waiting {
		r.notices.warn("rows may have changed with no event to say so; source.on_unlogged can have the table reloaded", subject)
		return
	}
	r.notices.warn("rows may have changed with no event to say so, so the table is copied again", subject)
	if cause == rewritingDDL {
		r.restart(name)
	} else {
		r.restartSpoilt(name)
	}
	c.Stale = c.Reload
}

// resume readies the tables of a stream that has run before.
func (r *run) resume() {
	r.applyFilter()
	r.abandonKeyless()
	r.needsCycle = r.hasCycleWork()
}

// applyFilter notes the tables that have left the captured set, or come back to it.
func (r *run) applyFilter() {
	for name, c := range r.state.Copies {
		switch captured := r.filter.Captures(name); {
		case captured == (c.Phase != state.Excluded):
		case !captured && (c.Reload || c.Phase != state.Waiting):
			r.setCopy(name, &state.Copy{Phase: state.Excluded})
		case captured && r.copiesNew(name):
			r.loseDefinition(name)
		case captured:
			r.notices.warn("a table is captured again without a copy, so the sink lacks what changed while it was left out; "+
				"replicant reload mends that", name.String())
			r.setCopy(name, nil)
		default:
			r.setCopy(name, nil)
		}
	}
}

// abandonKeyless restarts the tables without a key whose one view ended before they did.
func (r *run) abandonKeyless() {
	for name, c := range r.state.Copies {
		if table := r.state.Tables[name]; c.Phase == state.Copying && len(c.Ranges) > 0 && table != nil && len(table.Key) == 0 {
			r.restart(name)
		}
	}
}

func (r *run) mustList() bool { return r.state.Scope.Filter != r.filter.String() }

func (r *run) hasCycleWork() bool {
	for _, c := range r.state.Copies {
		if c.NeedsCycle() {
			return true
		}
	}
	return r.mustList()
}
