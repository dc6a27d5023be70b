package schema

import (
	"context"
	"errors"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/replicant/internal/ddl"
)

var errOtherEngine = errors.New("the server gave the table another engine than the statement implies")

// Draft is what a statement does to the catalog, before Commit.
type Draft struct {
	Statement *ddl.Statement
	// Effects are the statement's steps, in order.
	Effects []ddl.Effect
	// Moves has the net effect on each table, and MoveOf the move that each of Effects belongs to.
	Moves, MoveOf []*Move
}

// Stage works out what a statement does. undefined lists tables that exist although the catalog lacks them,
// and that the statement drops. The caller must either commit the draft or stop using the catalog.
func (c *Catalog) Stage(ctx context.Context, s *ddl.Statement, undefined []events.TableName, inspector Inspector) (*Draft, error) {
	d := &Draft{Statement: s, Effects: c.staged.Apply(*s)}
	succeedDeparted(c.state, c.staged, d.Effects)
	for _, name := range undefined {
		d.Effects = append(d.Effects, ddl.Effect{From: name})
	}
	for i := range d.Effects {
		if err := c.checkEngine(ctx, &d.Effects[i], inspector); err != nil {
			return nil, err
		}
	}
	c.keyForSink(d.Effects)
	d.Moves, d.MoveOf = netMoves(d.Effects)
	mergeSwaps(d.Moves, c.policy.Captures, func(working, original events.TableName) bool {
		return c.IsOnlineSchemaChange(s, working, original)
	})
	return d, nil
}

// checkEngine asks about a table whose foreign keys or rows depend on an engine that no event states.
// If the server disagrees, a captured table loses its definition, since later DDL may be the reason.
func (c *Catalog) checkEngine(ctx context.Context, e *ddl.Effect, inspector Inspector) error {
	if !e.EngineInDoubt || !c.policy.Follows(e.To.Database) {
		return nil
	}
	agrees, today, err := inspector.ConfirmEngine(ctx, e.To, e.After.Engine)
	switch {
	case agrees || err != nil:
		return err
	case today != nil && !c.policy.Captures(e.To): // only its foreign keys matter
		e.After = ddl.Succeed(e.After, today)
		c.staged.Put(e.After)
	default:
		e.After, e.Lost = nil, errOtherEngine
		e.Rewritten = true
		c.staged.Forget(e.To)
	}
	return nil
}

// Commit makes a draft the catalog's content.
func (c *Catalog) Commit(d *Draft) {
	followLineage(c.state, d.Effects, c.policy.Follows)
	followRowFilters(c.state, d.Effects, c.policy.Where)
	for _, m := range d.Moves {
		if m.Swapped && m.After != nil {
			c.staged.Put(m.After)
		}
	}
	for _, e := range d.Effects {
		for _, name := range []events.TableName{e.From, e.To} {
			if !c.follows(name) {
				c.staged.Forget(name)
			}
			c.state.SetTable(name, c.staged.Table(name))
			c.watch(name)
		}
	}
	if database := d.Statement.Database; c.policy.Follows(database) {
		c.state.SetDatabase(database, c.staged.Database(database))
	}
	c.changed()
}

// Apply follows a statement in one step and asks no server, for a stream that copies no tables.
// A table whose statement is not understood is forgotten.
func (c *Catalog) Apply(s *ddl.Statement) {
	effects := c.staged.Apply(*s)
	c.keyForSink(effects)
	c.Commit(&Draft{Statement: s, Effects: effects})
}
