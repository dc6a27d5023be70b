package format

import "github.com/replicant-cdc/replicant/events"

// Hides returns the encoder's part of events.Traits.Hides, or nil if it hides no column.
func Hides(e Encoder) func(table *events.Table, column int) (hidden bool, secret string) {
	hider, ok := e.(interface {
		HidesAny() bool
		Hides(table *events.Table, column int) (hidden bool, secret string)
	})
	if !ok || !hider.HidesAny() {
		return nil
	}
	return hider.Hides
}
