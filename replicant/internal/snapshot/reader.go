package snapshot

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/conn/mysqlconn"
	"github.com/replicant-cdc/replicant/internal/core/state"
	"github.com/replicant-cdc/replicant/replicant/internal/arena"
	"github.com/replicant-cdc/replicant/replicant/internal/rowimage"
)

// plan is how one table is read. It does not change, so readers share it.
type plan struct {
	table *events.Table
	// key is nil if the table must be read in one piece.
	key *key
	// unversioned means that the table's engine has no views.
	unversioned bool
	Selection
}

// job is one query's worth of a table: a range of its key, or a match.
type job struct {
	copy *tableCopy
	span *span
	// keys is the span's range when the job was given out.
	keys state.Range
	// cutAfter, if not 0, has the reader first shorten the range to that many rows.
	cutAfter int64
	match    *state.Match
	reader   *reader
	// pinned means that the job cannot be resumed, so its reader outlasts the cycle.
	pinned bool
	// turn, if not nil, is closed when the table before this one has been read.
	turn <-chan struct{}
	// lock, if not nil, keeps the table as it was at the view. The reader sets outlastedLock before its last report.
	lock          *tableLock
	outlastedLock bool
}

// report is what a reader sends back about a job.
type report struct {
	job *job
	// cut is the new end of the job's range.
	cut []string
	// rows were read up to and including the key reached.
	rows    []events.Change
	size    int
	reached []string
	done    bool
	err     error
}

// reader runs jobs on one connection of a view.
type reader struct {
	source  Source
	conn    *mysqlconn.Conn
	options *Options
	origin  *events.Origin
	reports chan<- report
	arena   arena.Arena
}

// run ends with a report that is done or has an error.
func (r *reader) run(ctx context.Context, j *job) {
	if err := r.read(ctx, j); err != nil {
		_ = r.send(ctx, report{job: j, err: fmt.Errorf("copy %q: %w", j.copy.table.TableName, err)})
	}
}

// maxTurnWait lets tables arrive in order, as Debezium's do, unless a long one would hold up the rest.
const maxTurnWait = time.Second

func (r *reader) send(ctx context.Context, result report) error {
	if j := result.job; j.turn != nil && result.err == nil {
		select {
		case <-j.turn:
		case <-time.After(maxTurnWait):
		case <-ctx.Done():
		}
		j.turn = nil
	}
	select {
	case r.reports <- result:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func where(conditions []string) string {
	if len(conditions) == 0 {
		return ""
	}
	// The line break ends a comment that a row filter may close with.
	return " WHERE (" + strings.Join(conditions, "\n) AND (") + "\n)"
}

// ordered returns the query for a range from FROM onwards.
func (p *plan) ordered(keys state.Range, more ...string) (string, error) {
	if p.key == nil {
		return " FROM " + mysqlconn.QuoteTable(p.table.TableName) + where(more), nil
	}
	conditions, err := p.key.within(keys)
	return " FROM " + mysqlconn.QuoteTable(p.table.TableName) + " FORCE INDEX (" + mysqlconn.Quote(p.key.index) + ")" +
		where(append(conditions, more...)) + p.key.orderBy(), err
}

func (r *reader) read(ctx context.Context, j *job) (err error) {
	p := &j.copy.plan
	if j.match != nil {
		conditions, err := matching(p.table, *j.match)
		if err != nil {
			return err
		}
		return p.explain(r.stream(ctx, j, nil, " FROM "+mysqlconn.QuoteTable(p.table.TableName)+where(p.withTaken(conditions))), j)
	}
	keys := j.keys
	if j.cutAfter > 0 {
		keys.Through, err = p.keyAt(r.conn, keys, j.cutAfter)
		if err != nil && p.Asked {
			return p.explain(err, j)
		} else if err != nil {
			return err
		}
		if keys.Through != nil {
			if err := r.send(ctx, report{job: j, cut: keys.Through}); err != nil {
				return err
			}
		}
	}
	filter := p.withTaken(p.narrowing())
	if p.Filter != "" && !j.labelsRows() {
		filter = append(filter, p.Filter)
	}
	from, err := p.ordered(keys, filter...)
	if err != nil {
		return err
	}
	return p.explain(r.stream(ctx, j, p.key, from), j)
}

// keyAt returns the key of a range's nth row, or nil if it has fewer.
func (p *plan) keyAt(conn *mysqlconn.Conn, keys state.Range, n int64) ([]string, error) {
	from, err := p.ordered(keys, p.narrowing()...)
	if err != nil {
		return nil, err
	}
	bounds := make([]string, len(p.key.parts))
	for i, part := range p.key.parts {
		bounds[i] = part.bound()
	}
	rows, err := conn.Query(fmt.Sprintf("SELECT %s%s LIMIT 1 OFFSET %d", strings.Join(bounds, ", "), from, n-1))
	if len(rows) == 0 {
		return nil, err
	}
	return rows[0], nil
}

// stream reports a query's rows in chunks, each with the key that it reached.
func (r *reader) stream(ctx context.Context, j *job, k *key, from string) error {
	table := j.copy.table
	decoder, list, err := newDecoder(table, r.source.MariaDB, r.options.Lossy(table.TableName), j.extras(k))
	if err != nil {
		return err
	}
	rows, err := r.removal(j)
	if err != nil {
		return err
	}
	var last []events.Value
	var size, expected int
	labelsRows := j.labelsRows()
	flush := func(done bool) error {
		result := report{job: j, rows: rows, size: size, done: done}
		if k != nil && len(rows) > 0 {
			result.reached = k.boundOf(last, len(table.Columns))
		}
		expected = len(rows) + len(rows)/8
		rows, size = nil, 0
		return r.send(ctx, result)
	}
	err = r.fetch(j, "SELECT "+list+from, func(packet []byte) error {
		if len(rows) > 0 && (len(rows) >= r.options.ChunkRows || size+len(packet) > r.options.ChunkSize) {
			if err := flush(false); err != nil {
				return err
			}
			rows = make([]events.Change, 0, expected)
		}
		outside := labelsRows && isOutside(packet)
		row, err := decoder.Row(r.arena.Copy(packet), &r.arena)
		if err != nil && outside {
			return nil // what cannot be delivered is in no sink, and may be why the filter is there
		} else if err != nil {
			return err
		}
		last = row
		width := len(table.Columns)
		change := events.Change{Op: events.Read, Table: table, After: last[:width:width], Origin: r.origin}
		if outside || !r.options.Mirror { // a published row replaces its last record by itself
			rows = withoutRemovalOf(rows, change.After)
		}
		if outside {
			switch holds := j.copy.Holds; {
			case !r.options.Mirror && holds != nil && holds(change.After):
			case r.options.Mirror, j.copy.Sweep:
				change.Op = events.Refresh
			default:
				return nil
			}
		}
		rows, size = append(rows, change), size+len(packet)
		return nil
	})
	if mysqlconn.IsDenied(err) {
		return r.source.explain(r.conn, table.TableName, err)
	}
	if err != nil {
		return err
	}
	return flush(true)
}

// removal returns the Delete that goes before the rows of a match that replaces its key.
func (r *reader) removal(j *job) (_ []events.Change, err error) {
	table := j.copy.table
	if j.match == nil || !j.match.Replace {
		return nil, nil
	}
	row := slices.Repeat([]events.Value{events.Absent()}, len(table.Columns))
	for i := range table.Columns {
		if at := slices.Index(j.match.Columns, table.Columns[i].ID); at >= 0 {
			row[i], err = table.Columns[i].Parse(j.match.Values[at])
			if err != nil {
				return nil, err
			}
		}
	}
	return []events.Change{{Op: events.Delete, Table: table, Before: row, Origin: r.origin}}, nil
}

// newDecoder returns the decoder and the select list of the table's columns, followed by the extras, which are SQL for text.
func newDecoder(table *events.Table, mariaDB bool, lossy rowimage.Lossy, extras []string) (*rowimage.ResultDecoder, string, error) {
	decoder, err := rowimage.NewResultDecoder(table, mariaDB, lossy)
	if err != nil {
		return nil, "", err
	}
	list := decoder.SelectList()
	if len(extras) == 0 {
		return decoder, list, nil
	}
	wide := *table
	wide.Columns = slices.Clone(table.Columns)
	for _, extra := range extras {
		list += ", " + extra
		wide.Columns = append(wide.Columns, events.Column{Name: "extra", Type: events.Blob})
	}
	decoder, err = rowimage.NewResultDecoder(&wide, mariaDB, lossy)
	return decoder, list, err
}

// rawBounds returns SQL for the parts whose bounds a row's values do not tell. A nil key has none.
func (k *key) rawBounds() (bounds []string) {
	if k == nil {
		return nil
	}
	for _, part := range k.parts {
		if part.needsRaw() {
			bounds = append(bounds, part.bound())
		}
	}
	return bounds
}

// boundOf returns the key of a row whose raw bounds start at position raw.
func (k *key) boundOf(row []events.Value, raw int) []string {
	bound := make([]string, len(k.parts))
	for i, part := range k.parts {
		if part.needsRaw() {
			bound[i] = string(row[raw].Bytes())
			raw++
		} else {
			bound[i] = string(part.column.AppendText(nil, row[part.position]))
		}
	}
	return bound
}
