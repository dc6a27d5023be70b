package emit

import "github.com/replicant-cdc/replicant/internal/format"

// HeartbeatDue reports whether Write has a record to publish even for an empty batch.
func (l *Lines) HeartbeatDue() bool { return format.HeartbeatDue(l.encoder) }

// HeartbeatDue reports whether Write has a record to publish even for an empty batch.
func (k *Kafka) HeartbeatDue() bool { return format.HeartbeatDue(k.encoder) }
