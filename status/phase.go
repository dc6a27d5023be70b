package status

import "github.com/replicant-cdc/replicant/events"

// Phase is the one word for what a stream is doing.
type Phase string

// The phases. Two are reported only from outside: New for a stream that has no checkpoint, and Retired for one that cutover has ended.
const (
	New       Phase = "new"
	Starting  Phase = "starting"
	Copying   Phase = "copying"
	Streaming Phase = "streaming"
	Indexing  Phase = "indexing"
	Paused    Phase = "paused"
	Standby   Phase = "standby"
	Retrying  Phase = "retrying"
	Stalled   Phase = "stalled"
	Stopped   Phase = "stopped"
	Retired   Phase = "retired"
)

// IsWorking reports whether changes are getting through.
func (p Phase) IsWorking() bool { return p == Copying || p == Streaming || p == Indexing }

// CopyReconciling is the phase of a reloaded table that has all been read, and that the sink is still correcting.
const CopyReconciling events.CopyPhase = "reconciling"

// Stage is a side of the stream.
type Stage string

// The stages that a bottleneck can be in.
const (
	NoStage Stage = "none"
	Source  Stage = "source"
	Sink    Stage = "sink"
)
