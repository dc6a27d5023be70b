package emit

import (
	"time"

	"github.com/replicant-cdc/replicant/internal/units"
)

// KafkaOptions are the settings of the Kafka sink. The zero value is the default.
type KafkaOptions struct {
	// Delivery is "exactly-once" (the default) or, for brokers without transactions, "at-least-once".
	Delivery string `toml:"delivery"`
	// Compression is "none", "snappy" (the default), "lz4", "zstd" or "gzip".
	Compression string `toml:"compression"`
	// Partitions is for the topics that the sink creates. The default is the broker's.
	Partitions int32 `toml:"partitions"`
	// ReplicationFactor is for the topics that the sink creates. The default is the broker's.
	ReplicationFactor int16 `toml:"replication_factor"`
	// MaxMessageSize is max.message.bytes for the topics that the sink creates, and is assumed
	// of topics whose settings it may not read. The default is the broker's.
	MaxMessageSize units.Size `toml:"max_message_size"`
	// TransactionTimeout is how long a commit may take, and how long a crash can hold up
	// read_committed consumers if nothing restarts. The default is two minutes.
	TransactionTimeout time.Duration `toml:"transaction_timeout"`
}
