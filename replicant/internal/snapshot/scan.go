package snapshot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/conn/mysqlconn"
	"github.com/replicant-cdc/replicant/internal/core/state"
	"github.com/replicant-cdc/replicant/replicant/internal/arena"
	"github.com/replicant-cdc/replicant/replicant/internal/rowimage"
)

// Scan reads a table as a copy does, but outside any view: each query sees the rows as they are when it starts.
type Scan struct {
	source Source
	plan   plan
}

// NewScan returns the scan of a table.
func (s Source) NewScan(t *events.Table) *Scan {
	return &Scan{source: s, plan: plan{table: t, key: orderOf(t)}}
}

// ConnectForScans is Connect for a session in which the server ends each SELECT that runs for longer than the limit.
func (s Source) ConnectForScans(ctx context.Context, limit time.Duration) (*mysqlconn.Conn, error) {
	conn, err := s.Connect(ctx)
	if err != nil {
		return nil, err
	}
	session := queryLimit(s.MariaDB, limit)
	if s.MariaDB { // its cache would give a subquery's result for one text to all that the collation holds equal
		session += ", optimizer_switch = 'subquery_cache=off'"
	}
	if err := conn.Exec(session); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func queryLimit(mariaDB bool, limit time.Duration) string {
	if mariaDB {
		return fmt.Sprint("SET max_statement_time = ", limit.Seconds())
	}
	return fmt.Sprint("SET max_execution_time = ", limit.Milliseconds())
}

// Cut returns the key of the nth row after a key. It returns nil if there are fewer rows, or if the table has no ranges.
func (s *Scan) Cut(conn *mysqlconn.Conn, after []string, n int64) ([]string, error) {
	if s.plan.key == nil {
		return nil, nil
	}
	return s.plan.keyAt(conn, state.Range{After: after}, n)
}

// ScanRow is a row of a scan.
type ScanRow struct {
	// Values has the table's columns, and Extras the results of the extra expressions.
	Values, Extras []events.Value
	// Replaced has the positions of the columns in which question marks stand for bytes that are no text.
	Replaced []int
	// KeyErr says why a stream cannot deliver the row's key.
	KeyErr error
}

// Read passes to visit the rows of a range that meet the conditions. The extras are SQL for text.
// After an error, the start of the range has moved past the rows that were visited.
func (s *Scan) Read(conn *mysqlconn.Conn, keys *state.Range, conditions, extras []string, visit func(*ScanRow)) error {
	table, k := s.plan.table, s.plan.key
	from, err := s.plan.ordered(*keys, conditions...)
	if err != nil {
		return err
	}
	decoder, list, err := newScanDecoder(table, s.source.MariaDB, slices.Concat(k.rawBounds(), extras))
	if err != nil {
		return err
	}
	var last []events.Value
	err = conn.Select("SELECT "+list+from, func(packet []byte) error {
		values, err := decoder.decode(packet)
		if err != nil {
			return err
		}
		last = values
		decoder.row.Values, decoder.row.Extras = values[:len(table.Columns)], values[len(values)-len(extras):]
		visit(&decoder.row)
		return nil
	})
	if err != nil && k != nil && last != nil {
		keys.After = k.boundOf(last, len(table.Columns))
	}
	if mysqlconn.IsDenied(err) {
		return s.source.explain(conn, table.TableName, err)
	}
	return err
}

// scanDecoder notes in its row the values that would stop a copy, and goes on.
type scanDecoder struct {
	keyed *rowimage.ResultDecoder
	// keyless reads the rows whose key the other refuses.
	keyless *rowimage.ResultDecoder
	arena   arena.Arena
	row     ScanRow
}

func newScanDecoder(table *events.Table, mariaDB bool, extras []string) (d *scanDecoder, list string, err error) {
	d = new(scanDecoder)
	note := func(c *events.Column) { d.row.Replaced = append(d.row.Replaced, table.ColumnIndex(c.Name)) }
	d.keyed, list, err = newDecoder(table, mariaDB, note, extras)
	if err != nil {
		return nil, "", err
	}
	keyless := *table
	keyless.Key = nil
	d.keyless, _, err = newDecoder(&keyless, mariaDB, func(*events.Column) {}, extras)
	return d, list, err
}

func (d *scanDecoder) decode(packet []byte) ([]events.Value, error) {
	packet = d.arena.Copy(packet)
	d.row = ScanRow{Replaced: d.row.Replaced[:0]}
	values, err := d.keyed.Row(packet, &d.arena)
	if errors.Is(err, rowimage.ErrUnconvertible) {
		d.row.KeyErr = err
		return d.keyless.Row(packet, &d.arena)
	}
	return values, err
}
