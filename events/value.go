package events

import (
	"bytes"
	"math"
	"unsafe"
)

// Value is one column of one row. The zero Value is NULL. The column's Type
// says which accessor to use.
//
// It is two words and never boxed: a number lives in word, and bytes are a
// pointer into the event they came in, with word as their length.
type Value struct {
	_    [0]func() // == would compare addresses, not contents
	data *byte
	word uint64
}

// The addresses in marks tell apart the values that point at no bytes.
var marks struct{ number, absent, empty byte }

// Absent returns the value of a column that a partial row image leaves out.
// It is unknown, which is not NULL.
func Absent() Value { return Value{data: &marks.absent} }

// IntValue returns a Value for Int to read.
func IntValue(n int64) Value { return UintValue(uint64(n)) }

// UintValue returns a Value for Uint to read.
func UintValue(n uint64) Value { return Value{data: &marks.number, word: n} }

// FloatValue returns a Value for Float to read.
func FloatValue(f float64) Value { return UintValue(math.Float64bits(f)) }

// BytesValue returns a Value for Bytes to read. It keeps b, which must not change afterwards.
func BytesValue(b []byte) Value {
	if len(b) == 0 {
		return Value{data: &marks.empty}
	}
	return Value{data: unsafe.SliceData(b), word: uint64(len(b))}
}

// IsNull reports whether v is SQL's NULL.
func (v Value) IsNull() bool { return v.data == nil }

// IsAbsent reports whether the row image left the column out.
func (v Value) IsAbsent() bool { return v.data == &marks.absent }

// Int returns a signed number.
func (v Value) Int() int64 { return int64(v.word) }

// Uint returns an unsigned number.
func (v Value) Uint() uint64 { return v.word }

// Float returns a floating-point number.
func (v Value) Float() float64 { return math.Float64frombits(v.word) }

// Bytes returns text or binary data, which the caller must not change. It is nil for a number.
func (v Value) Bytes() []byte {
	if v.data == &marks.number {
		return nil
	}
	return unsafe.Slice(v.data, v.word)
}

// Equal reports whether two values of one column are identical. NULL equals NULL.
func (v Value) Equal(w Value) bool {
	if v.word != w.word {
		return false
	}
	return v.data == w.data || v.word > 0 && bytes.Equal(v.Bytes(), w.Bytes())
}
