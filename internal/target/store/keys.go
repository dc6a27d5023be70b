package store

import (
	"net/url"

	"github.com/replicant-cdc/replicant/internal/target"
	"github.com/replicant-cdc/replicant/offsets"
)

// FormerNameEntry returns the checkpoint entry which says that a key of the mappings
// named something until the source dropped or renamed it. Such a key is no misspelling.
func FormerNameEntry(name string) string {
	return offsets.SinkPrefix + "mapped/" + url.PathEscape(name)
}

// SaveFormerNames returns the statements that store those entries.
func (s Store) SaveFormerNames(names []string) []target.Statement {
	entries := offsets.Checkpoint{}
	for _, name := range names {
		entries[FormerNameEntry(name)] = "1"
	}
	return s.SaveCheckpoint(entries)
}
