package replicant

import (
	"context"
	"errors"
	"time"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/internal/base/retry"
	"github.com/replicant-cdc/replicant/internal/conn/mysqlconn"
	"github.com/replicant-cdc/replicant/internal/core/state"
	"github.com/replicant-cdc/replicant/replicant/internal/check"
	"github.com/replicant-cdc/replicant/replicant/internal/snapshot"
)

// ErrQueryTooLong means that the server has ended a Scanner's query after CopyOptions.Cycle.
var ErrQueryTooLong = errors.New("a query took longer than source.copy.cycle")

// Scanner reads the captured tables with the decoders of a copy, for a program that looks at rows and follows no changes.
// It needs only the SELECT privilege. It has one connection and holds no view between two queries. One goroutine at a time uses it.
type Scanner struct {
	source *Source
	server snapshot.Source
	// conn is nil after a failure, until the next query.
	conn *mysqlconn.Conn
}

// OpenScanner connects to the first host that answers.
func (s *Source) OpenScanner(ctx context.Context) (*Scanner, error) {
	if len(s.address.Hosts) == 0 {
		return nil, fault.Usage(errors.New("binlog files have no tables to read: pass --source mysql://user:password@host:3306/database"))
	}
	return mysqlconn.FirstHost(s.address, func(host string) (*Scanner, error) {
		server, conn, err := s.openSession(ctx, host)
		conn.Quit()
		return &Scanner{source: s, server: server}, err
	})
}

// Close ends the connection.
func (s *Scanner) Close() {
	s.conn.Quit()
	s.conn = nil
}

// Release returns the server's name and version, such as "MySQL 8.4.2".
func (s *Scanner) Release() string { return s.server.Release() }

// use lends f the connection, and calls it again with a new one while its errors are transient.
func (s *Scanner) use(ctx context.Context, f func(*mysqlconn.Conn) error) error {
	return retry.Briefly(ctx, func() error {
		if err := s.connect(ctx); err != nil {
			return err
		}
		stop := context.AfterFunc(ctx, s.conn.Close)
		err := f(s.conn)
		if !stop() || err != nil {
			s.conn.Close()
			s.conn = nil
		}
		if mysqlconn.IsTimedOut(err) {
			return ErrQueryTooLong
		}
		return err
	})
}

func (s *Scanner) connect(ctx context.Context) (err error) {
	if s.conn != nil {
		return nil
	}
	// The connection outlives ctx, which may be one query's.
	life, drop := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, drop)()
	s.conn, err = s.server.ConnectForScans(life, max(s.source.options.Copy.Cycle, time.Second))
	return err
}

// Zone returns the server's time zone, as events.Batch.Zone would.
func (s *Scanner) Zone(ctx context.Context) (zone string, err error) {
	err = s.use(ctx, func(conn *mysqlconn.Conn) (err error) {
		zone, err = conn.Zone()
		return err
	})
	return zone, err
}

// ScanTable is a captured table as the server has it now.
type ScanTable struct {
	Name events.TableName
	// Definition is nil if it cannot be read. Err says why that or the rows cannot.
	Definition *events.Table
	Err        error
	// Copied means that a new stream copies its rows, as far as they meet Where, its condition in CopyOptions.Where.
	Copied bool
	Where  string
	// Rows and Bytes are the server's estimates.
	Rows, Bytes int64
	// HasRanges means that its key lets it be read in parts.
	HasRanges bool
}

// Tables lists the captured tables.
func (s *Scanner) Tables(ctx context.Context) (tables []ScanTable, err error) {
	where := map[string]string{}
	for name, condition := range s.source.options.Copy.Where {
		where[snapshot.Fold(name, s.server.Dialect)] = condition
	}
	err = s.use(ctx, func(conn *mysqlconn.Conn) error {
		tables = nil
		var names []events.TableName
		if err := s.source.visitTables(s.server, conn, func(t check.Table) bool {
			names = append(names, t.Name)
			tables = append(tables, ScanTable{
				Name: t.Name, Definition: t.Definition, Err: t.Err, Copied: t.Copied, Where: where[t.Name.String()],
				Bytes: t.Size(), HasRanges: !t.InOneView,
			})
			return true
		}); err != nil {
			return err
		}
		estimates, err := s.server.Estimates(conn, names)
		for i := range tables {
			tables[i].Rows = estimates[tables[i].Name].Rows
		}
		return err
	})
	return tables, err
}

// KeyRange is a part of a table. The zero value is the whole of it, and also comes before the first part.
type KeyRange struct{ keys state.Range }

// IsLast reports whether the range goes on to the table's end.
func (r KeyRange) IsLast() bool { return r.keys.Through == nil }

// NextRange returns the range of that many rows which follows another. A table without ranges has only one.
func (s *Scanner) NextRange(ctx context.Context, table *events.Table, previous KeyRange, rows int64) (next KeyRange, err error) {
	next.keys.After = previous.keys.Through
	err = s.use(ctx, func(conn *mysqlconn.Conn) (err error) {
		next.keys.Through, err = s.server.NewScan(table).Cut(conn, next.keys.After, rows)
		return err
	})
	return next, err
}

// ScanQuery selects rows. Its SQL may name the table as `database`.`table`.
type ScanQuery struct {
	Table *events.Table
	Range KeyRange
	// Where has the conditions that a row must meet, and Extras expressions of type text that are returned with it.
	Where, Extras []string
}

// ScanRow is a row that a Scanner has read. Its values last, and the rest is valid only during the visit.
type ScanRow struct {
	// Values has the table's columns, and Extras the results of ScanQuery.Extras.
	Values, Extras []events.Value
	// Replaced has the positions of the columns in which question marks stand for bytes that are no text. See Options.InvalidText.
	Replaced []int
	// KeyErr says why a stream cannot deliver the row's key.
	KeyErr error
}

// Read passes each row of a query to visit, once. After a lost connection it goes on with the next row.
func (s *Scanner) Read(ctx context.Context, q ScanQuery, visit func(*ScanRow)) error {
	scan, visited := s.server.NewScan(q.Table), false
	return s.use(ctx, func(conn *mysqlconn.Conn) error {
		if visited && !snapshot.HasRanges(q.Table) {
			return errors.New("the read was cut off, and cannot go on without a key")
		}
		return scan.Read(conn, &q.Range.keys, q.Where, q.Extras, func(row *snapshot.ScanRow) {
			visited = true
			visit((*ScanRow)(row))
		})
	})
}
