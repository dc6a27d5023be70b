package snapshot

import (
	"strings"
	"sync/atomic"
	"time"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/conn/mysqlconn"
	"github.com/replicant-cdc/replicant/replicant/internal/arena"
)

const (
	// These limit the lock under which a view opens, and the one under which tables without views are read.
	// After the second, a writer may still have to wait until the read gives way.
	viewLockLimit, readLockLimit = 1500 * time.Millisecond, time.Second
	// readAhead is how much of one query is kept in memory, if the table is locked for as long as the query runs.
	readAhead = 32 << 20
)

// tableLock is a LOCK TABLES that ends by itself, because nothing shows whether a writer waits for it.
type tableLock struct {
	conn  *mysqlconn.Conn
	timer *time.Timer
	ended atomic.Bool
}

// lock takes read locks on the chosen tables, and keeps them until limit has passed since it asked.
// It returns nil if there are none, or the lock is not granted or not to be had within a second.
func (h *Hold) lock(chosen func(*events.Table) bool, limit time.Duration) (*tableLock, error) {
	var locks []string
	for name, d := range h.Definitions {
		if chosen(d.Table) {
			locks = append(locks, mysqlconn.QuoteTable(name)+" READ")
		}
	}
	if len(locks) == 0 {
		return nil, nil
	}
	conn, err := h.source.Connect(h.ctx)
	if err != nil {
		return nil, err
	}
	// Without autocommit InnoDB takes its own table lock too, which holds off cascades.
	if err := conn.Exec(waitingAtMost(margin), "SET autocommit = 0, innodb_lock_wait_timeout = 1"); err != nil {
		conn.Quit()
		return nil, err
	}
	l := &tableLock{conn: conn}
	l.timer = time.AfterFunc(limit, func() {
		l.ended.Store(true)
		conn.Close()
	})
	err = conn.Exec("LOCK TABLES " + strings.Join(locks, ", "))
	if err == nil {
		return l, nil
	}
	timedOut := !l.isHeld()
	l.unlock()
	if timedOut || mysqlconn.IsDenied(err) || mysqlconn.IsBlocked(err) {
		return nil, nil
	}
	return nil, err
}

// isHeld reports whether the lock has lasted until now. Any goroutine may call it.
func (l *tableLock) isHeld() bool { return l != nil && !l.ended.Load() }

// unlock ends the lock, and reports whether the server still had it.
func (l *tableLock) unlock() bool {
	if l == nil || l.ended.Swap(true) {
		return false
	}
	defer l.timer.Stop()
	defer l.conn.Quit()
	return l.conn.Exec("UNLOCK TABLES") == nil
}

// fetch runs a job's query. An engine without views keeps writers waiting until the
// last row is sent, so its rows are taken off the server's hands before the sink sees any.
func (r *reader) fetch(j *job, query string, visit func(packet []byte) error) error {
	if !j.copy.unversioned {
		return r.conn.Select(query, visit)
	}
	const sliceSize = 24
	var ahead [][]byte
	var memory arena.Arena
	size := 0
	passOn := func() error {
		for i, packet := range ahead {
			if err := visit(packet); err != nil {
				return err
			}
			ahead[i] = nil
		}
		ahead = nil
		return nil
	}
	err := r.conn.Select(query, func(packet []byte) error {
		size += sliceSize + len(packet)
		if size <= readAhead {
			ahead = append(ahead, memory.Copy(packet))
			return nil
		}
		if err := passOn(); err != nil {
			return err
		}
		return visit(packet)
	})
	if err != nil {
		return err
	}
	j.outlastedLock = j.lock != nil && !j.lock.isHeld()
	return passOn()
}
