package replicant

import (
	"bytes"
	"time"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/replicant/internal/binlog"
)

// askAgainAfter spaces the table scans for a label that no row holds for long.
const askAgainAfter = 10 * time.Second

// labelCheck is the last time that the server was asked for a definition's true labels.
type labelCheck struct {
	table    *events.Table
	at       time.Time
	complete bool
}

// checkLabels runs before rows are decoded with labels that the server may have
// shown garbled. If a row has one, the table now probably holds it too, and can tell its true text.
func (r *run) checkLabels(b *binding, set binlog.RowSet) error {
	last := r.labelChecks[b.name]
	if r.server == nil || last.table == b.table && last.complete || !r.hasUnsureLabel(b, set) {
		return nil
	}
	if last.table != b.table || time.Since(last.at) > askAgainAfter {
		conn, err := r.server.Connect(r.ctx)
		if err != nil {
			return err
		}
		mended, complete, err := r.server.MendLabels(conn, b.table)
		if conn.Quit(); err != nil {
			return err
		}
		r.setDefinition(b.name, mended)
		if err := r.compile(b); err != nil {
			return err
		}
		if complete || !r.hasUnsureLabel(b, set) {
			// Another label may turn up at any moment, so success does not delay the next question.
			r.labelChecks[b.name] = labelCheck{table: mended, complete: complete}
			return nil
		}
		r.labelChecks[b.name] = labelCheck{table: mended, at: time.Now()}
	}
	r.notices.warn("the server shows an ENUM or SET label with '?', which may stand for an emoji, and no row holds it any more; "+
		"it is delivered as shown, which binlog_row_metadata=FULL would avoid", b.name.String())
	return nil
}

func (r *run) hasUnsureLabel(b *binding, set binlog.RowSet) bool {
	for images := set.Images; len(images) > 0; {
		var c events.Change
		rest, _ := r.decode(b, set, images, &c) // delivering the row reports the error
		for _, row := range [][]events.Value{c.Before, c.After} {
			for _, i := range b.unsure {
				if i < len(row) && bytes.ContainsRune(row[i].Bytes(), '?') {
					return true
				}
			}
		}
		if len(rest) >= len(images) {
			break
		}
		images = rest
	}
	return false
}
