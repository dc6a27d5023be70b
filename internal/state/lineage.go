package state

import "github.com/replicant-cdc/replicant/events"

// Lineage is what the stream remembers, beside a table's definition, of where its values come from.
type Lineage struct {
	// Last is the last known definition, while the present one is unknown. The next takes its columns' former names from it.
	Last *events.Table `json:"last,omitempty"`
	// Triggers names those with which pt-online-schema-change keeps this working table in step with its original.
	Triggers []string `json:"triggers,omitempty"`
}
