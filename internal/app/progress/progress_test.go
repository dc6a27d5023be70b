package progress

import (
	"log/slog"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/replicant"
)

var item = events.TableName{Database: "shop", Name: "item"}

func newDisplay(terminal bool) (*Display, *slog.Logger, *strings.Builder) {
	out := new(strings.Builder)
	d := &Display{Doing: "copying", Done: "copied", out: out, terminal: terminal, tables: map[events.TableName]*table{}}
	return d, slog.New(slog.NewTextHandler(d, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey || a.Key == slog.LevelKey {
			return slog.Attr{}
		}
		return a
	}})), out
}

func TestALineEveryTenSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, logger, out := newDisplay(false)
		for second := range int64(25) { // resumed at 1000 rows, and longer than the estimate
			d.Report(logger, replicant.CopyProgress{Table: item, Rows: 1000 + 100*second, Estimate: 2500})
			time.Sleep(time.Second)
		}
		d.Report(logger, replicant.CopyProgress{Table: item, Rows: 3500, Done: true})
		const want = `msg=copying table=shop.item rows=2000 of_about=2500 rows_per_second=100 left=5s
msg=copying table=shop.item rows=3000 of_about=3000 rows_per_second=100 left=0s
msg=copied table=shop.item rows=3500
`
		if out.String() != want {
			t.Errorf("got:\n%swant:\n%s", out, want)
		}
	})
}

func TestABarShowsThePaceAndGoesWhenSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, logger, out := newDisplay(true)
		defer d.Close()
		for second := range int64(5) {
			d.Report(logger, replicant.CopyProgress{Table: item, Rows: 100 * second, Estimate: 1000})
			time.Sleep(time.Second)
		}
		logger.Info("meanwhile")
		time.Sleep(2 * forgetAfter)
		d.mutex.Lock()
		defer d.mutex.Unlock()
		if d.bars != nil {
			t.Fatal("the bar is still there")
		}
		for _, part := range []string{`shop.item +\[=+>-+\] +400 rows  9\d/s  6s left`, "msg=meanwhile\n"} {
			if !regexp.MustCompile(part).MatchString(out.String()) {
				t.Errorf("want %q in %.500q", part, out)
			}
		}
	})
}

func TestNoLineIsLostWhenTheLastBarGoes(t *testing.T) {
	d, logger, out := newDisplay(true)
	d.Report(logger, replicant.CopyProgress{Table: item, Rows: 1, Estimate: 2})
	logger.Warn("just before")
	d.Report(logger, replicant.CopyProgress{Table: item, Rows: 2, Done: true})
	if text := out.String(); !strings.Contains(text, "just before") || !strings.HasSuffix(text, "msg=copied table=shop.item rows=2\n") {
		t.Errorf("got %q", text)
	}
}
