package schema

import (
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/replicant/internal/ddl"
)

// A sink that lacks a key column finds rows by their other values. Its copy must then be exact, with no row delivered twice,
// as that of a table without a key is. So the catalog takes the key out of the definition, and the whole source follows.

// keyedForSink returns a definition without its key if the sink does without that. The table may be nil.
func (c *Catalog) keyedForSink(t *events.Table) *events.Table {
	if t == nil || len(t.Key) == 0 {
		return t
	}
	isKeyless := c.policy.Keyless != nil && c.policy.Keyless(t)
	if !isKeyless && !t.KeyLeftOut {
		return t
	}
	keyed := *t
	keyed.KeyLeftOut = isKeyless
	if isKeyless {
		keyed.Key = nil
	}
	return &keyed
}

// keyForSink applies keyedForSink to what a statement has staged, since DDL derives each key anew.
func (c *Catalog) keyForSink(effects []ddl.Effect) {
	replaced := map[*events.Table]*events.Table{}
	for i := range effects {
		e := &effects[i]
		if earlier := replaced[e.Before]; earlier != nil {
			e.Before = earlier
		}
		keyed := c.keyedForSink(e.After)
		if keyed == e.After {
			continue
		}
		if c.staged.Table(e.To) == e.After {
			c.staged.Put(keyed)
		}
		replaced[e.After] = keyed
		e.After = keyed
	}
}
