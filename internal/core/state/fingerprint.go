package state

import "github.com/replicant-cdc/replicant/offsets"

// Fingerprint tells a transaction from another that has its GTID or its position, as after a restore.
type Fingerprint struct {
	GTID string `json:"gtid,omitempty"`
	// At is where it starts in the binlog of the stream's server.
	At offsets.Position `json:"at"`
	// Committed is its commit time in microseconds on the server where it first ran, if that is logged.
	Committed int64 `json:"committed,omitempty"`
	// Started is the second in which its first change began. Replication keeps that.
	Started uint32 `json:"started"`
	// Hash covers its first table and the first Bytes of its row images, or of its statement.
	Bytes int    `json:"bytes"`
	Hash  uint32 `json:"hash"`
	// NoValues means that Hash covers the table alone, since a short hidden value could be worked out from it.
	NoValues bool `json:"no_values,omitempty"`
}

// IsZero reports whether no transaction is known.
func (f Fingerprint) IsZero() bool { return f.At.File == "" }

// SetRefusal records why the stream's own server was refused, or with "" that a server has been accepted since.
func (s *State) SetRefusal(cause string) {
	if cause != s.Refusal {
		s.Refusal, s.changed[refusalKey] = cause, cause
	}
}

// NotesRefusal reports whether the entries of a commit record that the stream's own server was refused.
func NotesRefusal(entries map[string]string) bool { return entries[refusalKey] != "" }
