package snapshot

import (
	"slices"
	"strings"
	"time"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/conn/mysqlconn"
)

const (
	// tablesPerProbe keeps the statement that looks for waiting DDL small.
	tablesPerProbe = 100
	// A probe of many tables may be slow by itself, so only the second that the server waits for a lock ends it.
	untilLockTimeout = 0
	// A probe of the few pinned tables has found a statement in the way after firstLook. secondLook then tells for which table.
	firstLook, secondLook = 400 * time.Millisecond, 100 * time.Millisecond
)

// probe finds out whether a statement waits for some tables. It needs no privilege:
// a new reader queues behind DDL, a flush or a MyISAM writer, and times out.
type probe struct {
	conn    *mysqlconn.Conn
	mariaDB bool
	limit   time.Duration
}

// confirms reports whether a table is the one. It looks twice, since a busy server may be that slow once, and a wrong answer costs a whole read.
func (p *probe) confirms(table events.TableName) bool {
	for range 2 {
		if !p.isAwaited([]events.TableName{table}, secondLook) {
			return false
		}
	}
	return true
}

func (p *probe) isAwaited(tables []events.TableName, limit time.Duration) bool {
	if len(tables) > 0 && limit != p.limit {
		p.limit = limit
		_ = p.conn.Exec(queryLimit(p.mariaDB, limit)) // without it, the wait for a lock still ends after a second
	}
	for group := range slices.Chunk(tables, tablesPerProbe) {
		selects := make([]string, len(group))
		for i, name := range group {
			selects[i] = touching(name)
		}
		if p.conn.Exec(strings.Join(selects, " UNION ALL ")) != nil {
			return true
		}
	}
	return false
}
