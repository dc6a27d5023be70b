package target_test

import (
	"strconv"
	"testing"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
	"github.com/replicant-cdc/replicant/internal/base/fault"
)

func TestAKeyIsSetAsideAlthoughTheOpenCommitHasLockedItsParent(t *testing.T) {
	t.Parallel()
	f := newSite(t, pgproxy.PostgreSQL).feed()
	parent, child := table("parent", "id int key"), table("child", "id int key")
	f.send(seen(parent), mark(events.CopyStart, parent))
	f.exec("CREATE TABLE d.child (id int PRIMARY KEY REFERENCES d.parent)")
	f.send(seen(child))

	rows := many(5000, func(i int) events.Change { return read(parent, strconv.Itoa(i)) })
	rig.Must(t, f.sink.Write(t.Context(), &events.Batch{Changes: rows, Size: 16 << 20}))
	if err := f.sink.Write(t.Context(), &events.Batch{Changes: []events.Change{mark(events.CopyStart, child)}}); !fault.IsTransient(err) {
		t.Fatalf("got %v, want the commit to be made again", err)
	}
	f.reopen()
	f.send(mark(events.CopyStart, child), read(child, "5000"), mark(events.CopyEnd, child))
	f.send(append(rows, mark(events.CopyEnd, parent))...)
	rig.Must(t, f.sink.Finish(t.Context()))
	f.expect("SELECT conname, convalidated FROM pg_constraint WHERE contype = 'f'", "(child_id_fkey,t)")
}
