package copying

import (
	"syscall"
	"testing"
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
