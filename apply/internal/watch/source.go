package watch

import (
	"context"
	"fmt"
	"slices"

	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/internal/conn/mysqlconn"
	"github.com/replicant-cdc/replicant/internal/core/state"
)

// session makes values read the same on every server. The timeout lets a throttled reader be slow.
const session = "SET NAMES utf8mb4, time_zone = '+00:00', sql_mode = 'ALLOW_INVALID_DATES', autocommit = 1, " +
	"sql_select_limit = 18446744073709551615, sql_auto_is_null = 0, net_write_timeout = 3600"

// Source is a pool of connections to one MySQL server.
type Source struct {
	*mysqlconn.Server
	// idle holds a slot for each connection, nil until it is needed.
	idle chan *mysqlconn.Conn
}

// openSource prefers the host that the stream reads, and takes another only if GTIDs tell how the two relate.
func openSource(ctx context.Context, address mysqlconn.Address, v *View, size int) (*Source, error) {
	server, err := mysqlconn.ChooseHost(address, func(host string) (*mysqlconn.Server, mysqlconn.Preference, error) {
		return tryHost(ctx, address, host, v.State)
	})
	if err != nil {
		return nil, err
	}
	return NewSource(server, size), nil
}

// NewSource returns a pool of at most that many connections, which are made as they are needed.
func NewSource(server *mysqlconn.Server, size int) *Source {
	s := &Source{Server: server, idle: make(chan *mysqlconn.Conn, size)}
	for range size {
		s.idle <- nil
	}
	return s
}

func tryHost(ctx context.Context, a mysqlconn.Address, host string, stream *state.State) (*mysqlconn.Server, mysqlconn.Preference, error) {
	server, conn, err := a.Open(ctx, host)
	if err != nil {
		return nil, mysqlconn.Fallback, err
	}
	defer conn.Quit()
	end, err := server.End(conn)
	isShared := func(source string) bool { return slices.Contains(stream.GTIDs.Sources(), source) }
	switch {
	case err != nil:
		return nil, mysqlconn.Fallback, err
	case server.ID == stream.Head.Server:
		return server, mysqlconn.Preferred, nil
	case server.HasGTIDs() && slices.ContainsFunc(end.GTIDs.Sources(), isShared):
		return server, mysqlconn.Fallback, nil
	}
	return nil, mysqlconn.Fallback, fault.Usage(fmt.Errorf("MySQL at %s is not the server that the stream reads, "+
		"and shares no GTIDs with it: give the same --source as to 'replicant run'", host))
}

// With lends f a connection, which is dropped if f fails or ctx ends.
func (s *Source) With(ctx context.Context, f func(*mysqlconn.Conn) error) (err error) {
	var conn *mysqlconn.Conn
	select {
	case <-ctx.Done():
		return ctx.Err()
	case conn = <-s.idle:
	}
	// The connection outlives ctx, which may be one query's.
	life, drop := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, drop)
	defer func() {
		if !stop() || err != nil {
			conn.Close()
			conn = nil
		}
		s.idle <- conn
	}()
	if conn != nil {
		defer context.AfterFunc(life, conn.Close)()
		return f(conn)
	}
	conn, err = s.Dial(life)
	if err != nil {
		return err
	}
	if err := conn.Exec(session); err != nil {
		return err
	}
	return f(conn)
}

// Query runs a statement with a small result, in which NULL is "".
func (s *Source) Query(ctx context.Context, sql string) (rows [][]string, err error) {
	err = s.With(ctx, func(c *mysqlconn.Conn) error {
		rows, err = c.Query(sql)
		return err
	})
	return rows, err
}

// End returns the end of the binlog.
func (s *Source) End(ctx context.Context) (end mysqlconn.Point, err error) {
	err = s.With(ctx, func(c *mysqlconn.Conn) error {
		end, err = s.Server.End(c)
		return err
	})
	return end, err
}

// isReached reports whether the stream has applied all that this server had logged at p.
func (s *Source) isReached(stream *state.State, p mysqlconn.Point) bool {
	if stream.Head.Server == s.ID && stream.Head.Compare(p.Position) >= 0 {
		return true
	}
	return s.HasGTIDs() && !p.GTIDs.IsEmpty() && stream.GTIDs.Contains(p.GTIDs)
}

// Close ends the connections.
func (s *Source) Close() {
	for range cap(s.idle) {
		(<-s.idle).Quit()
	}
}
