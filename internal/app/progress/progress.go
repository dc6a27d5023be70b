// Package progress shows how copies advance: as bars on a terminal, and elsewhere in the log.
package progress

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/replicant"
)

const (
	logEvery = 10 * time.Second
	// A table that is dropped or renamed in mid-copy reports no end, so a bar goes once it has been silent this long.
	forgetAfter = time.Minute
)

// Display is also the log's writer, so that lines appear above the bars and not through them.
type Display struct {
	// Doing and Done are the messages of its log lines.
	Doing, Done string

	out      io.Writer
	terminal bool

	mutex sync.Mutex
	// bars is nil while no table is in flight.
	bars   *mpb.Progress
	tables map[events.TableName]*table
}

// table is a copy in flight. Rates count from the first report, since a copy may be resumed.
type table struct {
	bar           *mpb.Bar
	silence       *time.Timer
	since, logged time.Time
	firstRows     int64
}

// New returns a display on out.
func New(out *os.File) *Display {
	return &Display{Doing: "copying", Done: "copied", out: out, terminal: term.IsTerminal(int(out.Fd())), tables: map[events.TableName]*table{}}
}

func (d *Display) Write(line []byte) (int, error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.bars != nil {
		return d.bars.Write(line)
	}
	return d.out.Write(line)
}

// Report shows a table's progress. The logger may write to d.
func (d *Display) Report(logger *slog.Logger, p replicant.CopyProgress) {
	switch t, due := d.update(p); {
	case p.Done:
		logger.Info(d.Done, "table", p.Table.String(), "rows", p.Rows)
	case due:
		rate, left := t.pace(p.Rows, p.Estimate)
		logger.Info(d.Doing, "table", p.Table.String(), "rows", p.Rows,
			"of_about", max(p.Estimate, p.Rows), "rows_per_second", rate, "left", left)
	}
}

// update reports whether a log line is due.
func (d *Display) update(p replicant.CopyProgress) (*table, bool) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	t, now := d.tables[p.Table], time.Now()
	if t != nil && (p.Done || p.Rows < t.firstRows) {
		d.remove(p.Table)
		t = nil
	}
	if p.Done {
		return nil, false
	}
	if t == nil {
		t = &table{since: now, logged: now, firstRows: p.Rows}
		d.tables[p.Table] = t
		if d.terminal {
			t.bar, t.silence = d.addBar(p.Table, t), time.AfterFunc(forgetAfter, func() { d.forget(p.Table, t) })
		}
	}
	if t.bar != nil {
		t.silence.Reset(forgetAfter)
		t.bar.SetTotal(max(p.Estimate, p.Rows+1), false) // the estimate may be short
		t.bar.SetCurrent(p.Rows)
		return t, false
	}
	due := now.Sub(t.logged) >= logEvery
	if due {
		t.logged = now
	}
	return t, due
}

func (d *Display) addBar(name events.TableName, t *table) *mpb.Bar {
	if d.bars == nil {
		d.bars = mpb.New(mpb.WithOutput(d.out), mpb.WithAutoRefresh())
	}
	label := strings.Trim(strconv.QuoteToGraphic(name.String()), `"`) // a name may hold control characters
	figures := decor.Any(func(s decor.Statistics) string {
		rate, left := t.pace(s.Current, s.Total)
		return fmt.Sprintf(" %d rows  %d/s  %s left", s.Current, rate, left)
	})
	return d.bars.AddBar(0, mpb.BarWidth(30), mpb.PrependDecorators(decor.Name(label, decor.WCSyncSpaceR)), mpb.AppendDecorators(figures))
}

func (t *table) pace(rows, estimate int64) (perSecond int64, left time.Duration) {
	rate := float64(rows-t.firstRows) / time.Since(t.since).Seconds()
	if !(rate > 0) {
		return 0, 0
	}
	return int64(rate), time.Duration(float64(max(0, estimate-rows))/rate) * time.Second
}

func (d *Display) forget(name events.TableName, t *table) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.tables[name] == t {
		d.remove(name)
	}
}

func (d *Display) remove(name events.TableName) {
	if t := d.tables[name]; t.bar != nil {
		t.silence.Stop()
		t.bar.Abort(true)
	}
	delete(d.tables, name)
	if len(d.tables) == 0 && d.bars != nil {
		d.bars.Wait()
		d.bars = nil
	}
}

// Close removes the bars.
func (d *Display) Close() {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	for name := range d.tables {
		d.remove(name)
	}
}
