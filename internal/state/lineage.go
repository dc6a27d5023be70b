package state

// Lineage is what the stream remembers, beside a table's definition, of where its values come from.
type Lineage struct {
	// FormerNames holds each column's events.Column.FormerNames while the definition is unknown.
	// It has every column, by its name in lower case.
	FormerNames map[string][]string `json:"former_names,omitempty"`
	// Triggers names those with which pt-online-schema-change keeps this working table in step with its original.
	Triggers []string `json:"triggers,omitempty"`
}
