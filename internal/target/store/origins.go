package store

import (
	"context"
	"maps"
	"slices"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/target"
)

// originsPrefix starts with columnsPrefix, since those are the entries that are no records of tables.
const originsPrefix = columnsPrefix + "origins-"

func originsEntry(source events.TableName) string { return originsPrefix + Tag(marshal(source)) }

// Origins returns what receivers have stored about the servers that each table's events came from.
func (s Store) Origins(ctx context.Context) ([]string, error) {
	entries, err := s.entries(ctx, "SELECT entry, value FROM _replicant.tables WHERE stream = $1 AND entry LIKE '"+originsPrefix+"%'")
	return slices.Collect(maps.Values(entries)), err
}

// SaveOrigins returns the statements that store it for some tables.
func (s Store) SaveOrigins(values map[events.TableName]string) []target.Statement {
	entries := make(map[string]string, len(values))
	for source, value := range values {
		entries[originsEntry(source)] = value
	}
	return s.save("tables", entries)
}
