package replicant

import (
	"slices"

	"github.com/replicant-cdc/replicant/events"
)

// savepoint is how a transaction stood. The zero savepoint is its beginning.
//
// The server normally cuts rolled-back rows out of the binlog. It leaves them
// in, followed by the ROLLBACK, when the transaction also touched something that
// cannot be rolled back, such as a temporary table.
type savepoint struct {
	changes, size, parts int
	bytes                uint64
	order                int64
	counts               []events.TableCount
}

func (r *run) setSavepoint(name string) {
	tx := &r.tx
	if tx.savepoints == nil {
		tx.savepoints = map[string]savepoint{}
	}
	// Frameworks make a savepoint for each statement, and one this old lies before a split.
	const kept = 10000
	if len(tx.savepoints) >= kept {
		clear(tx.savepoints)
	}
	changes, size := r.out.open()
	tx.savepoints[name] = savepoint{changes, size, tx.parts, tx.progress.Bytes, tx.order, slices.Clone(tx.counts)}
}

func (r *run) rollBackTo(name string) error {
	point, known := r.tx.savepoints[name]
	if !known && r.tx.order > 0 {
		return r.cannotUndo()
	}
	return r.undo(point)
}

func (r *run) undo(to savepoint) error {
	tx := &r.tx
	if tx.order == to.order {
		return nil
	}
	if replaying := tx.progress.Bytes <= tx.delivered.Bytes; !replaying {
		if tx.parts != to.parts || to.bytes < tx.delivered.Bytes {
			return r.cannotUndo()
		}
		r.out.rewind(to.changes, to.size)
	}
	tx.begun, tx.order, tx.counts = to.order > 0, to.order, append(tx.counts[:0], to.counts...)
	return nil
}

func (r *run) cannotUndo() error {
	return r.stop("a large transaction was rolled back in part after its rows were logged, and some may have been delivered", "then reload its tables")
}
