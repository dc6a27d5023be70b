package format

import (
	"maps"

	"github.com/replicant-cdc/replicant/offsets"
)

// keeper is an Encoder with entries of its own in the checkpoint, under offsets.SinkPrefix.
type keeper interface {
	// Restore takes the encoder back to what was committed.
	Restore(checkpoint offsets.Checkpoint) error
	// TakeEntries returns the entries that have changed since the last call or Restore.
	TakeEntries() offsets.Checkpoint
}

// RestoreEncoder gives an encoder its entries back. A sink calls it whenever it opens.
func RestoreEncoder(e Encoder, checkpoint offsets.Checkpoint) error {
	if k, ok := e.(keeper); ok {
		return k.Restore(checkpoint)
	}
	return nil
}

// WithEncoderEntries returns changed and the entries that the encoder has changed, for a sink to commit. It leaves changed as it is.
func WithEncoderEntries(e Encoder, changed offsets.Checkpoint) offsets.Checkpoint {
	k, ok := e.(keeper)
	if !ok {
		return changed
	}
	entries := k.TakeEntries()
	if len(entries) == 0 {
		return changed
	}
	maps.Copy(entries, changed)
	return entries
}
