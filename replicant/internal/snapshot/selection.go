package snapshot

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/internal/conn/mysqlconn"
	"github.com/replicant-cdc/replicant/internal/core/state"
)

// Selection says which of a table's rows a cycle delivers.
type Selection struct {
	// Filter is the row filter, or "".
	Filter string
	// Narrow, if set, is a further condition on the ranges. Rows outside it are not looked at.
	Narrow string
	// Taken, if set, is the condition of the sink's own filter. Rows outside it are not read.
	Taken string
	// Takes is set instead if they are read for the row memory. They then get no marker, and do not count as copied.
	Takes func(row []events.Value) bool
	// Asked means that the stream can do without this read, so that a query which the server refuses gives an AskedError.
	Asked bool
	// ReadsOutside means that the rows outside the filter are looked at too, since the sink may hold some.
	// A mirror gets them as Refreshes. Another sink gets only those of which Holds, if set, says that it has them.
	ReadsOutside bool
	Holds        func(row []events.Value) bool
	// Truncate has a Truncate come first, and Streamed replace the table's, if its copy starts in this cycle.
	Truncate bool
	Streamed *state.Streamed
	// AsDeletes has the sink turn that Truncate into deletes.
	AsDeletes bool
	// Sweep has the sink delete, at the end, the rows that have not come again. It gets Refreshes, so that it spares those outside the filter.
	Sweep bool
}

// counted returns how many of a chunk's rows count as copied. A Refresh does not, since the mirror may pass over it.
func (s *Selection) counted(rows []events.Change) (n int64) {
	if !s.ReadsOutside || s.Filter == "" {
		return int64(len(rows))
	}
	for i := range rows {
		if rows[i].Op != events.Refresh {
			n++
		}
	}
	return n
}

// labelsRows reports whether a job's query leaves the row filter out of its conditions, and says of each row whether it passes.
func (j *job) labelsRows() bool {
	if j.match != nil {
		return j.copy.Filter != "" && !j.match.Completes
	}
	return j.copy.Filter != "" && j.copy.ReadsOutside
}

// extras returns what a job selects after the table's columns: the key's bounds that need it, and last the filter's verdict.
func (j *job) extras(k *key) []string {
	extras := k.rawBounds()
	if j.labelsRows() {
		extras = append(extras, "IF(("+j.copy.Filter+"\n) IS TRUE, 'in', '')")
	}
	return extras
}

// isOutside reads the verdict without decoding the row: an empty string is sent as its length alone.
func isOutside(packet []byte) bool { return packet[len(packet)-1] == 0 }

// withoutRemovalOf takes back the Delete that a match began with, if it is of a row that is still there.
func withoutRemovalOf(rows []events.Change, row []events.Value) []events.Change {
	if len(rows) != 1 || rows[0].Op != events.Delete ||
		slices.ContainsFunc(rows[0].Table.Key, func(i int) bool { return !rows[0].Before[i].Equal(row[i]) }) {
		return rows
	}
	return nil
}

// AskedError is the server's refusal of a query for a Selection that is Asked.
type AskedError struct {
	Table events.TableName
	// Cause may be logged.
	Cause string
	err   error
}

func (e *AskedError) Error() string { return e.Cause }
func (e *AskedError) Unwrap() error { return e.err }

// narrowing returns the conditions that every query for a range has beside the range's own.
func (s *Selection) narrowing() []string {
	if s.Narrow == "" {
		return nil
	}
	return []string{s.Narrow}
}

// withTaken adds the sink's condition to those of a query for rows.
func (s *Selection) withTaken(conditions []string) []string {
	if s.Taken == "" {
		return conditions
	}
	return append(conditions, s.Taken)
}

// explain points at the row filter when the server refuses a query that has one.
func (p *plan) explain(err error, j *job) error {
	switch code := mysqlconn.Code(err); {
	case code == 0 || fault.IsTransient(err):
		return err
	case p.Asked && code == mysql.ER_PARSE_ERROR:
		return &AskedError{p.table.TableName, "MySQL cannot parse the condition", err}
	case p.Asked:
		return &AskedError{p.table.TableName, err.Error(), err}
	case p.Filter == "":
		return err
	case code == mysql.ER_PARSE_ERROR && j.labelsRows(): // the server would quote what follows, which has keys
		return errors.New("MySQL cannot parse its condition in source.copy.where")
	}
	return fmt.Errorf("%w; check its condition in source.copy.where", err)
}
