package binlog

import (
	"errors"
	"math/bits"
)

var errMalformed = errors.New("it is shorter than its fields")

// cursor reads the fields of an event. A read past the end yields zeros and is
// reported once, by err, so that parsers need no check per field.
type cursor struct {
	rest  []byte
	short bool
}

func (c *cursor) bytes(n uint64) []byte {
	if n > uint64(len(c.rest)) {
		c.rest, c.short = nil, true
		return nil
	}
	taken := c.rest[:n]
	c.rest = c.rest[n:]
	return taken
}

// fixed reads a little-endian number of up to eight bytes.
func (c *cursor) fixed(size uint64) (n uint64) {
	for i, b := range c.bytes(size) {
		n |= uint64(b) << (8 * i)
	}
	return n
}

// packed reads the protocol's length-encoded integer.
func (c *cursor) packed() uint64 {
	switch first := c.fixed(1); first {
	case 0xfc:
		return c.fixed(2)
	case 0xfd:
		return c.fixed(3)
	case 0xfe:
		return c.fixed(8)
	default:
		return first
	}
}

// varint reads an integer of MySQL's newer serialisation, in which the low one
// bits of the first byte count the bytes that follow.
func (c *cursor) varint() uint64 {
	first := c.fixed(1)
	more := uint64(bits.TrailingZeros8(^uint8(first)))
	if more == 8 {
		return c.fixed(8)
	}
	return (c.fixed(more)<<8 | first) >> (more + 1)
}

func (c *cursor) err() error {
	if c.short {
		return errMalformed
	}
	return nil
}
