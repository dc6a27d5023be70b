package copying

import (
	"strings"
	"syscall"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

func TestAFrozenCopyDoesNotBlockDDLForGood(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	keyed(t, db, "item", 1000)
	p := newStream(t, db, "stdout", "[source.copy]\ncycle = '1s'\nrows_per_second = 20").start()
	p.WaitForOutput(t, `"op":"r"`)
	p.WaitFor(t, "a freeze with the table held", func() error {
		p.Signal(syscall.SIGSTOP)
		err := db.DB.QueryRow(`SELECT 1 FROM performance_schema.metadata_locks WHERE object_schema = DATABASE() AND object_name = 'item'`).Scan(new(int))
		if err != nil {
			p.Signal(syscall.SIGCONT)
		}
		return err
	})
	db.Exec(t, "SET lock_wait_timeout = 60", "ALTER TABLE item ADD late INT DEFAULT 4711")
	p.Signal(syscall.SIGCONT)
	p.WaitForOutput(t, `"late":4711`)
}

func TestACopyLeavesConnectionsThatHaveGoneSilent(t *testing.T) {
	t.Parallel()
	db := newDatabase(t)
	keyed(t, db, "item", 30)
	network := rig.Proxy(t, db.Server.Addr())
	p := rig.Command{
		Args: []string{"run", "--until-caught-up", "--source", network.Route(db.URL())},
		Env:  []string{"REPLICANT_SOURCE_TIMEOUT=2s", "REPLICANT_SOURCE_COPY_ROWS_PER_SECOND=20", "REPLICANT_SOURCE_COPY_RANGE_SIZE=100"},
	}.Start(t)
	p.WaitForOutput(t, `"op":"r"`)
	network.Abandon()
	want(t, "the exit code", p.Wait(t), 0)
	want(t, "the rows copied", strings.Count(p.Stdout(), `"op":"r"`), 30)
}
