package emit

import (
	"github.com/replicant-cdc/replicant/internal/format"
	"github.com/replicant-cdc/replicant/internal/format/recordbus"
)

// forKafka has the one format whose keys are bytes only there use them.
func forKafka(encoder format.Encoder) format.Encoder {
	if raw, ok := encoder.(*recordbus.Encoder); ok {
		raw.UseBinaryKeys()
	}
	return encoder
}
