package store

import (
	"context"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/target"
)

const columnsPrefix = receivedPrefix + "columns-"

func columnsEntry(source events.TableName) string { return columnsPrefix + Tag(marshal(source)) }

// Columns returns what receivers have stored about the columns of a source table, or nothing.
func (s Store) Columns(ctx context.Context, source events.TableName) ([]byte, error) {
	rows, err := s.read(ctx, "SELECT value FROM _replicant.tables WHERE stream = $1 AND entry = $2", columnsEntry(source))
	if len(rows) == 0 {
		return nil, err
	}
	return rows[0][0], err
}

// SaveColumns returns the statement that stores it. An empty value is forgotten.
func (s Store) SaveColumns(source events.TableName, value []byte) target.Statement {
	return s.save("tables", map[string]string{columnsEntry(source): string(value)})[0]
}
