package store

import (
	"context"
	"fmt"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
)

// undoEntry is the journal's row number 0, which is there from the start of an undo until the tables are repaired.
const undoEntry = `{"version":1}`

// Undo holds whether a cutover is being undone. Meanwhile any table may have rows that the application wrote.
type Undo struct{ scope }

// IsUnfinished reports whether an undo has begun and not ended.
func (s Undo) IsUnfinished(ctx context.Context) (bool, error) {
	rows, err := s.read(ctx, "SELECT entry FROM _replicant.cutovers WHERE stream = $1 AND id = 0")
	if len(rows) > 0 && string(rows[0][0]) != undoEntry {
		return true, fmt.Errorf("another release has begun to undo the cutover of stream %q: upgrade replicant", s.stream)
	}
	return len(rows) > 0, err
}

// Begin notes that an undo has begun.
func (s Undo) Begin(ctx context.Context) error {
	return s.commit(ctx, s.sql("INSERT INTO _replicant.cutovers (stream, id, state, entry) VALUES ($1, 0, 'undoing', $2) "+
		"ON CONFLICT (stream, id) DO NOTHING", undoEntry))
}

// Revive lets a retired stream be claimed again. A process that has yet to notice the retirement must claim it too.
func (s Undo) Revive(ctx context.Context) error {
	return s.commit(ctx, s.sql("UPDATE _replicant.streams SET retired = false, epoch = 0 WHERE stream = $1 AND retired"))
}

// End notes that the tables are repaired, and makes a running stream learn of it.
func (s Undo) End(ctx context.Context) error {
	return s.commit(ctx, append(s.shutOut(false), s.sql("DELETE FROM _replicant.cutovers WHERE stream = $1 AND id = 0"))...)
}

func (s Undo) commit(ctx context.Context, statements ...postgres.Statement) error {
	return s.db.Transact(ctx, func(tx *postgres.Tx) error { return tx.Queue(ctx, statements...) })
}
