package replicant

import (
	"cmp"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/state"
	"github.com/replicant-cdc/replicant/replicant/internal/ddl"
)

// The server does not know what a column was once called. So a definition that is lost stays in
// the checkpoint until the next one, which is read from the server, has taken the former names from it.

// lastKnown returns a table's definition, or else the one that it had before that was lost, or nil.
func lastKnown(s *state.State, name events.TableName) *events.Table {
	return cmp.Or(s.Tables[name], s.Lineage(name).Last)
}

func setLast(s *state.State, name events.TableName, last *events.Table) {
	if l := s.Lineage(name); l.Last != last {
		l.Last = last
		s.SetLineage(name, l)
	}
}

// withLineage returns a definition that is about to replace a table's, with the former names of its columns. nil loses the table's.
func withLineage(s *state.State, name events.TableName, table *events.Table) *events.Table {
	last := lastKnown(s, name)
	if table == nil {
		setLast(s, name, last)
		return nil
	}
	setLast(s, name, nil)
	return ddl.Succeed(last, table)
}

// followLineage does the same for the effects of a statement, before the state has taken them in.
func followLineage(s *state.State, effects []ddl.Effect, follows func(database string) bool) {
	vacated := map[events.TableName]*events.Table{}
	for _, e := range effects {
		last := cmp.Or(e.Before, s.Lineage(e.From).Last)
		if e.From != e.To {
			vacated[e.From] = last
			setLast(s, e.From, nil)
			forgetTriggers(s, e.From)
		}
		if e.To == noTable || e.After != nil || !follows(e.To.Database) {
			continue
		}
		if last != nil {
			last = ddl.Succeed(vacated[e.To], e.Rename(last))
		}
		setLast(s, e.To, cmp.Or(last, vacated[e.To], s.Lineage(e.To).Last))
	}
}
