package events

import (
	"errors"
	"strings"
)

// Finding is one problem that a check has found. Its JSON form is what `replicant check --json` prints.
type Finding struct {
	Severity Severity `json:"severity"`
	// Check names the kind of problem, such as "source.privileges".
	Check   string `json:"check"`
	Message string `json:"message"`
	// Fix is a statement, a command or a setting to paste where there is one, and otherwise advice.
	Fix string `json:"fix"`
	// RunOn is set if Fix is SQL that changes a server.
	RunOn   Server      `json:"run_on,omitempty"`
	AtStart StartEffect `json:"-"`
	// Alters is set if Fix changes the columns or the key of that table in the source.
	Alters TableName `json:"-"`
}

// Server is one of the two databases of a stream.
type Server string

// The servers.
const (
	OnSource Server = "source"
	OnTarget Server = "target"
)

// Severity says whether a finding fails the check.
type Severity string

// The severities.
const (
	Failure Severity = "failure"
	Warning Severity = "warning"
)

// StartEffect is what a finding does when the checks run at a stream's start.
type StartEffect uint8

// The effects of a finding at a stream's start.
const (
	// LoggedAtStart is logged, and the stream starts.
	LoggedAtStart StartEffect = iota
	// QuietAtStart does nothing: the problem may go away, the stream will report it, or it would be noise at every start.
	QuietAtStart
	// StopsStream is a problem that the stream would stop with at once. The start is refused if there are several, to list them all.
	StopsStream
	// BlocksStart is a problem that the stream would not notice, so the start is refused.
	BlocksStart
	// BlocksNewStream is BlocksStart for a stream without a checkpoint, and LoggedAtStart for any other.
	BlocksNewStream
)

// The values of Finding.Check that every kind of sink has. After a finding of SinkConnection, nothing more is asked of the sink.
const (
	SinkConnection  = "sink.connection"
	SinkPermissions = "sink.permissions"
	SinkSize        = "sink.size"
)

// With returns f with another effect at the start.
func (f Finding) With(effect StartEffect) Finding {
	f.AtStart = effect
	return f
}

// Err returns the message and the fix as an error.
func (f Finding) Err() error {
	return errors.New(f.Message + "\n  fix: " + strings.ReplaceAll(f.Fix, "\n", "\n       "))
}
