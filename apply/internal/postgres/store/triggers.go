package store

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
)

// triggerVersion is the version of a Trigger's JSON.
const triggerVersion = 1

// Trigger is the record of an ordinary trigger that a stream has disabled, and that a cutover is to enable.
type Trigger struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	// Stream has disabled it.
	Stream string        `json:"stream"`
	Table  postgres.Name `json:"table"`
	Name   string        `json:"name"`
	// OID is the trigger's, and finds it after a rename.
	OID string `json:"oid"`
	// OffIn lists the partitions in which it was disabled already. Any other that has it disabled has inherited that since.
	OffIn []postgres.Name `json:"off_in,omitempty"`
	// Witness is as a ForeignKey's.
	Witness string `json:"witness"`
}

// Triggers holds the triggers that are disabled. Like ForeignKeys, they outlast a reset and a release.
type Triggers struct{ ledger }

// Triggers returns the part that holds the triggers that are disabled.
func (s Store) Triggers() Triggers { return Triggers{ledger{s.scope(), "triggers"}} }

// Load returns the records of all streams, and the present Witness.
func (s Triggers) Load(ctx context.Context) (triggers []Trigger, witness string, err error) {
	return loadLedger(ctx, s.ledger, parseTrigger)
}

func parseTrigger(value []byte) (t Trigger, err error) {
	err = json.Unmarshal(value, &t)
	switch {
	case t.Version > triggerVersion:
		return t, fmt.Errorf("a disabled trigger is recorded in %s.triggers in format %d, and this release reads format %d: upgrade replicant",
			Schema, t.Version, triggerVersion)
	case err != nil, t.ID == "", t.Name == "", t.Table.Name == "":
		return t, fmt.Errorf("a row of %s.triggers is damaged: enable the trigger that it describes yourself, and delete the row: %.300s", Schema, value)
	}
	return t, nil
}

// Save returns the SQL that stores a record, unless it is there.
func (s Triggers) Save(t Trigger) string {
	t.Version = triggerVersion
	return s.insert(t.ID, marshal(t))
}

// Forget returns the SQL that removes a record.
func (s Triggers) Forget(t Trigger) string { return s.remove(t.ID) }
