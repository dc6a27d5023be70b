// Package format is the seam between wire formats and the sinks that publish
// them: an Encoder turns changes into records, and an Output takes records.
package format

import "github.com/replicant-cdc/replicant/events"

// Encoder is a wire format. One goroutine at a time calls Encode.
type Encoder interface {
	// Encode gives out the records for the changes, in order.
	Encode(changes []events.Change, out Output) error
	// Conversions counts the values that were replaced, as a setting allows. Any goroutine may call it.
	Conversions() uint64
}

// Output takes records. Values, which are most of the bytes, are encoded
// straight into its memory.
type Output interface {
	// Begin starts a record and returns the buffer to append its value to.
	// A record that is never ended leaves no trace.
	Begin(r *Record) []byte
	// End takes that buffer back. If nothing was appended, the value is null.
	// The encoder may then reuse r and everything in it.
	End(r *Record, buffer []byte) error
}

// Record is a message without its value.
type Record struct {
	// Topic consists of letters, digits, '.', '_' and '-'.
	Topic string
	// Key is empty for a null key.
	Key     []byte
	Headers []Header
	Route   Route
	// Table is nil unless the record is about rows.
	Table *events.Table
	// Label is the key as people read it, for error messages.
	Label []byte
}

// Header is a record header, whose value is JSON.
type Header struct {
	Name  string
	Value []byte
}

// Route says which partitions of its topic a record belongs on.
type Route uint8

// The routes.
const (
	ByKey          Route = iota // where its key leads, or without a key, its table
	FirstPartition              // partition 0, so that all such records are in one order
	AllPartitions               // wherever its table may have rows
)
