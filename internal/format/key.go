package format

import "github.com/replicant-cdc/replicant/events"

// Key returns an encoder's events.Traits.Key, or nil if it keys records by the table's own key.
func Key(e Encoder) func(table *events.Table) []int {
	if keyer, ok := e.(interface{ Key(*events.Table) []int }); ok {
		return keyer.Key
	}
	return nil
}
