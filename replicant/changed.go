package replicant

import (
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/replicant/internal/binlog"
	"github.com/replicant-cdc/replicant/replicant/internal/ddl"
)

// changedSet is the tables and databases that DDL has touched.
type changedSet struct {
	tables    map[events.TableName]bool // false if only by CREATE TABLE IF NOT EXISTS
	databases map[string]bool           // true if dropped
}

func newChangedSet() changedSet {
	return changedSet{map[events.TableName]bool{}, map[string]bool{}}
}

// note reports whether the event is DDL within the covered databases.
func (c changedSet) note(e *binlog.Event, covers func(database string) bool) (relevant bool) {
	if e.Kind != binlog.Statement || e.Statement.Kind != ddl.Definition {
		return false
	}
	s := &e.Statement
	for _, name := range s.Tables {
		if covers(name.Database) {
			c.tables[name], relevant = c.tables[name] || !s.IfNotExists, true
		}
	}
	if len(s.Tables) == 0 && covers(s.Database) {
		c.databases[s.Database], relevant = c.databases[s.Database] || s.WholeDatabase, true
	}
	return relevant
}

func (c changedSet) has(name events.TableName) bool {
	_, touched := c.tables[name]
	return touched || c.databases[name.Database]
}

// hasAltered reports whether the table may have had another definition than the one that it has afterwards.
func (c changedSet) hasAltered(name events.TableName) bool {
	return c.tables[name] || c.databases[name.Database]
}
