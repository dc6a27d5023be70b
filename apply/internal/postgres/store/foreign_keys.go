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
type ForeignKeys struct{ scope }

// ForeignKeys returns the part that holds the foreign keys that are set aside.
func (s Store) ForeignKeys() ForeignKeys { return ForeignKeys{s.scope()} }

// Create makes the table of the records, unless it is there, and returns the Witness.
func (s ForeignKeys) Create(ctx context.Context) (witness string, err error) {
	witness, err = s.Witness(ctx)
	if err != nil || witness != "" {
		return witness, err
	}
	if err := Create(ctx, s.db, "CREATE TABLE IF NOT EXISTS _replicant.foreign_keys (id text NOT NULL PRIMARY KEY, value text NOT NULL)"); err != nil {
		return "", err
	}
	return s.Witness(ctx)
}

// Witness returns the OID of the table of the records, or "" if there is none.
func (s ForeignKeys) Witness(ctx context.Context) (string, error) {
	rows, err := s.readAcross(ctx, "SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace "+
		"WHERE n.nspname = $1 AND c.relname = 'foreign_keys'", Schema)
	if err != nil || len(rows) == 0 {
		return "", err
	}
	return string(rows[0][0]), nil
}

// Load returns the records of all streams, and the present Witness.
func (s ForeignKeys) Load(ctx context.Context) (keys []ForeignKey, witness string, err error) {
	witness, err = s.Witness(ctx)
	if err != nil || witness == "" {
		return nil, "", err
	}
	rows, err := s.readAcross(ctx, "SELECT value FROM _replicant.foreign_keys")
	for _, row := range rows {
		key, err := parseForeignKey(row[0])
		if err != nil {
			return nil, "", err
		}
		keys = append(keys, key)
	}
	return keys, witness, err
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
func (ForeignKeys) Save(k ForeignKey) string {
	k.Version = foreignKeyVersion
	return fmt.Sprintf("INSERT INTO _replicant.foreign_keys (id, value) VALUES (%s, %s) ON CONFLICT (id) DO NOTHING",
		postgres.Literal(k.ID), postgres.Literal(marshal(k)))
}

// Forget returns the SQL that removes a record.
func (ForeignKeys) Forget(k ForeignKey) string {
	return "DELETE FROM _replicant.foreign_keys WHERE id = " + postgres.Literal(k.ID)
}

// LoadingElsewhere returns the tables that another stream may still be filling.
func (s Tables) LoadingElsewhere(ctx context.Context) (map[postgres.Name]bool, error) {
	rows, err := s.read(ctx, "SELECT entry, value FROM _replicant.tables WHERE stream <> $1")
	loading := map[postgres.Name]bool{}
	for _, row := range rows {
		var t Table
		isCopied := !strings.HasPrefix(string(row[0]), receivedPrefix) && json.Unmarshal(row[1], &t) == nil
		if isCopied && (t.Phase == Seen || t.Phase == Copying || t.Staging != "") {
			loading[t.Target] = true
		}
	}
	return loading, err
}
