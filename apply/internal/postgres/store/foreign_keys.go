package store

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
)

// foreignKeyVersion is the version of a ForeignKey's JSON.
const foreignKeyVersion = 1

// ForeignKey is the record of a foreign key that has been dropped for a copy, and is to be restored.
type ForeignKey struct {
	Version int `json:"version"`
	// ID is new each time that the key is set aside, so that a process which has lost its lease cannot remove a later record.
	ID string `json:"id"`
	// Stream has set it aside.
	Stream string  `json:"stream"`
	Name   string  `json:"name"`
	Child  KeySide `json:"child"`
	Parent KeySide `json:"parent"`
	// Period means that the last column on each side is a PERIOD.
	Period bool `json:"period,omitempty"`
	// Options is what follows the parent's columns in its definition.
	Options   string `json:"options,omitempty"`
	Validated bool   `json:"validated,omitempty"`
	Comment   string `json:"comment,omitempty"`
	// AlwaysFires means that its internal triggers are ENABLE ALWAYS.
	AlwaysFires bool `json:"always_fires,omitempty"`
	// Witness is the OID of the table of these records. If that has changed, as by a dump and a restore, so have all others.
	Witness string `json:"witness"`
}

// KeySide is one end of a foreign key. Its OID and the Numbers of its columns find them after a rename.
type KeySide struct {
	Table   postgres.Name `json:"table"`
	OID     string        `json:"oid"`
	Columns []string      `json:"columns"`
	Numbers []string      `json:"numbers"`
}

// ForeignKeys holds the foreign keys that are set aside. They are the target's and no one stream's, so they outlast a reset and a release.
type ForeignKeys struct{ ledger }

// ForeignKeys returns the part that holds the foreign keys that are set aside.
func (s Store) ForeignKeys() ForeignKeys { return ForeignKeys{ledger{s.scope(), "foreign_keys"}} }

// Load returns the records of all streams, and the present Witness.
func (s ForeignKeys) Load(ctx context.Context) (keys []ForeignKey, witness string, err error) {
	return loadLedger(ctx, s.ledger, parseForeignKey)
}

func parseForeignKey(value []byte) (k ForeignKey, err error) {
	err = json.Unmarshal(value, &k)
	switch {
	case k.Version > foreignKeyVersion:
		return k, fmt.Errorf("a foreign key is set aside in %s.foreign_keys in format %d, and this release reads format %d: upgrade replicant",
			Schema, k.Version, foreignKeyVersion)
	case err != nil, !k.Child.isWhole(), !k.Parent.isWhole(), len(k.Child.Columns) != len(k.Parent.Columns):
		return k, fmt.Errorf("a row of %s.foreign_keys is damaged: add the foreign key that it describes yourself, and delete the row: %.300s", Schema, value)
	}
	return k, nil
}

func (s KeySide) isWhole() bool { return len(s.Columns) > 0 && len(s.Columns) == len(s.Numbers) }

// Save returns the SQL that stores a record, unless it is there.
func (s ForeignKeys) Save(k ForeignKey) string {
	k.Version = foreignKeyVersion
	return s.insert(k.ID, marshal(k))
}

// Forget returns the SQL that removes a record.
func (s ForeignKeys) Forget(k ForeignKey) string { return s.remove(k.ID) }

// WrittenElsewhere returns the tables that another stream fills, unless that is retired.
func (s Tables) WrittenElsewhere(ctx context.Context) (map[postgres.Name]bool, error) {
	rows, err := s.read(ctx, "SELECT entry, value FROM _replicant.tables WHERE stream <> $1 "+
		"AND stream NOT IN (SELECT stream FROM _replicant.streams WHERE retired)")
	written := map[postgres.Name]bool{}
	for _, row := range rows {
		var t Table
		isCopied := !strings.HasPrefix(string(row[0]), receivedPrefix) && json.Unmarshal(row[1], &t) == nil
		if isCopied && t.Phase != Dropped {
			written[t.Target] = true
		}
	}
	return written, err
}
