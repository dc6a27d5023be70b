package snapshot

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/internal/conn/mysqlconn"
)

// ErrInterrupted means that a cycle gave way to DDL or a lock. The next one goes on.
var ErrInterrupted = errors.New("the copy gave way to a statement that needs its tables")

// LockedError is the ErrInterrupted of a cycle that could not begin.
type LockedError struct{ Table events.TableName }

func (e *LockedError) Error() string { return fmt.Sprintf("%q is locked", e.Table) }
func (e *LockedError) Unwrap() error { return ErrInterrupted }

const (
	watchEvery = 250 * time.Millisecond
	// nothingHeld is a savepoint. Going back to it keeps the view and gives up the tables read since.
	nothingHeld = "nothing_held"
	// margin is how much longer than its cycle a connection may keep the server waiting.
	margin = 4 * time.Second
	// endless is for a read that cannot be resumed, which a slow sink may stall.
	endless = time.Hour
)

// Hold keeps DDL off a cycle's tables, as any open transaction that has read
// them does, so that their definitions stay true while their rows are read. It
// releases them by itself when the cycle's time is up or DDL is seen waiting. If this
// process is frozen or cut off, the server does that for it soon after: DDL that
// waited for good would block all of the application's use of the table.
type Hold struct {
	// Definitions has the tables that exist.
	Definitions map[events.TableName]Definition

	source Source
	// Ending ctx closes every connection of the cycle.
	ctx      context.Context
	cancel   context.CancelFunc
	guard    *mysqlconn.Conn
	readers  []*mysqlconn.Conn
	locker   *tableLock
	watching sync.WaitGroup
	// panicked is the first panic of any goroutine of the cycle.
	panicked atomic.Pointer[error]
	// patience is how long the server waits for a reader.
	patience time.Duration
	// guardIdle means that only the watcher uses the guard from now on, under guardMutex.
	guardIdle  atomic.Bool
	guardMutex sync.Mutex

	// closing stops new reads. Time alone does not set it until the cycle has progressed.
	closing, progressed atomic.Bool
	// pinned has the readers that outlast closing, because their tables cannot be resumed.
	pinned map[*mysqlconn.Conn]pin
	// held has the tables that the guard has touched so far.
	held  []events.TableName
	mutex sync.Mutex
}

// pin is the table that a pinned reader holds, and the server's ID of its session.
type pin struct {
	table   events.TableName
	session string
	// unwanted means that the read is of no more use.
	unwanted bool
}

// Hold starts a cycle that lasts about as long as limit.
func (s Source) Hold(ctx context.Context, names []events.TableName, limit time.Duration) (_ *Hold, err error) {
	h := &Hold{source: s, Definitions: map[events.TableName]Definition{}, pinned: map[*mysqlconn.Conn]pin{}, patience: limit + margin}
	h.ctx, h.cancel = context.WithCancel(ctx)
	defer func() {
		if err != nil {
			h.cancel()
			h.watching.Wait()
		}
	}()
	h.guard, err = s.ConnectForQuickWork(h.ctx)
	if err != nil {
		return nil, err
	}
	// The guard must outlast the readers, or they could read on after DDL.
	err = h.guard.Exec(waitingAtMost(h.patience+margin), "START TRANSACTION READ ONLY")
	if err != nil {
		return nil, err
	}
	conn, err := s.ConnectForQuickWork(h.ctx)
	if err != nil {
		return nil, err
	}
	// The watch begins at once, since a statement may come to wait for the first table while the others are touched.
	allHeld := make(chan struct{})
	h.spawn(&h.watching, func() { h.watch(&probe{conn: conn, mariaDB: s.MariaDB}, allHeld, limit) })
	for _, name := range names {
		switch err := h.touch(name); {
		case err == nil:
		case h.closing.Load():
			return nil, ErrInterrupted
		case mysqlconn.IsBlocked(err):
			return nil, &LockedError{name}
		default:
			return nil, err
		}
	}
	close(allHeld)
	return h, nil
}

// spawn runs f on a goroutine of the cycle. A panic ends the cycle, and Close returns it.
func (h *Hold) spawn(group *sync.WaitGroup, f func()) {
	group.Go(func() {
		if err := fault.Catch(func() error { f(); return nil }); err != nil {
			h.panicked.CompareAndSwap(nil, &err)
			h.cancel()
		}
	})
}

// waitingAtMost has the server end a session that neither asks nor reads for that long.
func waitingAtMost(d time.Duration) string {
	return fmt.Sprintf("SET wait_timeout = %d, net_write_timeout = %[1]d", int64(d.Seconds()))
}

func touching(name events.TableName) string {
	return "SELECT 1 FROM " + mysqlconn.QuoteTable(name) + " WHERE FALSE"
}

func (h *Hold) touch(name events.TableName) error {
	if err := h.guard.Exec(touching(name)); mysqlconn.IsMissing(err) || err != nil && isOtherObject(h.guard, name) {
		return nil
	} else if err != nil {
		return h.source.explain(h.guard, name, err)
	}
	definition, err := h.source.Definition(h.guard, name)
	if definition.Table != nil {
		h.Definitions[name] = definition
		h.mutex.Lock()
		h.held = append(h.held, name)
		h.mutex.Unlock()
	}
	return err
}

// watch releases the tables when a statement waits for one, or limit has passed since all were held.
func (h *Hold) watch(p *probe, allHeld <-chan struct{}, limit time.Duration) {
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	defer p.conn.Quit()
	var timeUp <-chan time.Time
	inTheWay := false
	for late := false; !inTheWay && (!late || !h.progressed.Load()); {
		select {
		case <-h.ctx.Done():
			return
		case <-allHeld:
			allHeld, timeUp = nil, time.After(limit)
		case <-timeUp:
			late = true
		case <-ticker.C:
			inTheWay = p.isAwaited(h.pinnedTables(), firstLook) || p.isAwaited(h.heldTables(), untilLockTimeout) || !h.keepGuard()
		}
	}
	for h.release(); ; inTheWay = false {
		h.dropPins(p, inTheWay)
		select {
		case <-h.ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

func (h *Hold) heldTables() []events.TableName {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return slices.Clip(h.held)
}

func (h *Hold) pinnedTables() (tables []events.TableName) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	for _, read := range h.pinned {
		tables = append(tables, read.table)
	}
	return tables
}

// dropPins ends the pinned reads that are of no more use, and those that a statement waits for:
// to read a table again is better than to block its users. inTheWay means that a first look has just found such a statement.
func (h *Hold) dropPins(p *probe, inTheWay bool) {
	h.mutex.Lock()
	pinned := maps.Clone(h.pinned)
	h.mutex.Unlock()
	inTheWay = inTheWay || p.isAwaited(h.pinnedTables(), firstLook)
	for conn, read := range pinned {
		if read.unwanted || inTheWay && p.confirms(read.table) {
			h.drop(conn, p.conn)
		}
	}
}

// dropPinOf has the watcher end a table's pinned read, if there is one.
func (h *Hold) dropPinOf(name events.TableName) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	for conn, read := range h.pinned {
		if read.table == name {
			read.unwanted = true
			h.pinned[conn] = read
		}
	}
}

// drop ends a pinned read on the server too, which notices a closed connection only once it has rows
// to send: under a row filter that may take the whole scan. The mutex keeps the cycle from ending meanwhile.
func (h *Hold) drop(conn, other *mysqlconn.Conn) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if p, pinned := h.pinned[conn]; pinned {
		conn.Close()
		_ = other.Exec("KILL " + p.session) // needs no privilege, and fails if the session has ended by itself
		delete(h.pinned, conn)
	}
}

// keepGuard shows the server that the guard is still wanted, and reports whether it is still there.
func (h *Hold) keepGuard() bool {
	h.guardMutex.Lock()
	defer h.guardMutex.Unlock()
	return !h.guardIdle.Load() || h.guard.Exec("DO 0") == nil
}

// release closes every connection but the pinned ones.
func (h *Hold) release() {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.closing.Swap(true) {
		return
	}
	if len(h.pinned) == 0 {
		h.cancel()
		return
	}
	h.guard.Close()
	for _, conn := range h.readers {
		if _, pinned := h.pinned[conn]; !pinned {
			conn.Close()
		}
	}
}

// pin has a reader hold one table, and no other that it has read, until unpin.
func (h *Hold) pin(conn *mysqlconn.Conn, name events.TableName) error {
	if err := conn.Exec("ROLLBACK TO SAVEPOINT "+nothingHeld, touching(name), waitingAtMost(endless)); err != nil {
		return err
	}
	session, err := conn.QueryRow("SELECT CONNECTION_ID()") // the handshake's may be a proxy's
	if err != nil {
		return err
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.closing.Load() { // DDL may have come between the guard's end and the touch
		return ErrInterrupted
	}
	h.pinned[conn] = pin{table: name, session: session[0]}
	return nil
}

func (h *Hold) unpin(conn *mysqlconn.Conn) {
	_ = conn.Exec(waitingAtMost(h.patience)) // its next read reports a lost connection
	h.mutex.Lock()
	defer h.mutex.Unlock()
	delete(h.pinned, conn)
	if h.closing.Load() {
		conn.Close()
	}
}

// interruption turns what giving way looks like into ErrInterrupted.
func (h *Hold) interruption(err error) error {
	if errors.As(err, new(streamError)) {
		return err
	}
	wasClosed := h.closing.Load() && mysqlconn.Code(err) == 0 && (h.ctx.Err() != nil || fault.IsTransient(err))
	if err != nil && (mysqlconn.IsBlocked(err) || wasClosed) {
		return ErrInterrupted
	}
	return err
}

// Close ends the cycle and releases everything that it holds on the server.
// It fails only if a goroutine of the cycle has panicked, which is then the cause of any other error.
func (h *Hold) Close() error {
	h.locker.unlock()
	for _, conn := range h.readers {
		conn.Quit()
	}
	if h.guardMutex.TryLock() {
		h.guardIdle.Store(false)
		h.guard.Quit()
		h.guardMutex.Unlock()
	}
	h.cancel()
	h.watching.Wait()
	if err := h.panicked.Load(); err != nil {
		return *err
	}
	return nil
}

// Holds reports whether the hold has not been released yet.
func (h *Hold) Holds() bool { return h.ctx.Err() == nil }
