// Package lenenc reads MySQL's little-endian and length-encoded fields from input that may be damaged.
package lenenc

// Reader takes fields off the front of some bytes. Once a field does not fit,
// the reader is empty and Short, so that callers can check once at the end.
type Reader struct {
	rest  []byte
	short bool
}

// NewReader returns a Reader of b.
func NewReader(b []byte) Reader { return Reader{rest: b} }

// Len returns the number of unread bytes.
func (r *Reader) Len() int { return len(r.rest) }

// Rest returns the unread bytes and leaves them unread.
func (r *Reader) Rest() []byte { return r.rest }

// Short reports whether a field did not fit, or had a length that is no number.
func (r *Reader) Short() bool { return r.short }

// Bytes returns the next n bytes, or nil if there are fewer.
func (r *Reader) Bytes(n uint64) []byte {
	if n > uint64(len(r.rest)) {
		r.rest, r.short = nil, true
		return nil
	}
	b := r.rest[:n:n]
	r.rest = r.rest[n:]
	return b
}

// Byte returns the next byte.
func (r *Reader) Byte() byte {
	if len(r.rest) == 0 {
		r.short = true
		return 0
	}
	b := r.rest[0]
	r.rest = r.rest[1:]
	return b
}

// Uint returns the next little-endian number of size bytes.
func (r *Reader) Uint(size int) (n uint64) {
	for i, b := range r.Bytes(uint64(size)) {
		n |= uint64(b) << (8 * i)
	}
	return n
}

// Packed returns the next length-encoded number.
func (r *Reader) Packed() uint64 {
	switch first := r.Byte(); first {
	case 0xFC:
		return r.Uint(2)
	case 0xFD:
		return r.Uint(3)
	case 0xFE:
		return r.Uint(8)
	case 0xFB, 0xFF:
		r.rest, r.short = nil, true
		return 0
	default:
		return uint64(first)
	}
}

// Counted returns the next bytes that follow their length-encoded count.
func (r *Reader) Counted() []byte { return r.Bytes(r.Packed()) }
