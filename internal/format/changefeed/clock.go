package changefeed

import (
	"math"
	"strconv"
	"time"
)

// Time is a changefeed's hybrid time. Its JSON form is stored.
type Time struct {
	Nanos   int64 `json:"nanos"`
	Logical int32 `json:"logical"`
}

// next returns the source's time if that is later than t, and otherwise the time just after t.
func (t Time) next(source time.Time) Time {
	switch nanos := source.UnixNano(); {
	case !source.IsZero() && nanos > t.Nanos:
		return Time{Nanos: nanos}
	case t.Logical == math.MaxInt32:
		return Time{Nanos: t.Nanos + 1}
	}
	return Time{t.Nanos, t.Logical + 1}
}

// appendJSON appends nanoseconds, a dot and a counter of ten digits, as a string.
func (t Time) appendJSON(dst []byte) []byte {
	dst = strconv.AppendInt(append(dst, '"'), t.Nanos, 10)
	dot := len(dst)
	dst = strconv.AppendInt(dst, 1e10+int64(t.Logical), 10) // the leading 1 keeps the zeros, and gives way to the dot
	dst[dot] = '.'
	return append(dst, '"')
}

// Resolved returns the message which promises that nothing at or before t is still to come.
func Resolved(t Time) []byte { return append(t.appendJSON([]byte(`{"resolved":`)), '}') }
