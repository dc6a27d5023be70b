// Package jsonb prints MySQL's binary JSON as the text that SELECT gives, and
// applies the diffs of partial updates.
package jsonb

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// MaxDepth is the deepest nesting that is read. The server allows 100.
const MaxDepth = 256

var (
	errDamaged = errors.New("the binary JSON is damaged")
	errTooDeep = fmt.Errorf("the JSON document is nested more than %d deep", MaxDepth)
)

// The type bytes of the format.
const (
	typeSmallObject = iota
	typeLargeObject
	typeSmallArray
	typeLargeArray
	typeLiteral
	typeInt16
	typeUint16
	typeInt32
	typeUint32
	typeInt64
	typeUint64
	typeDouble
	typeString
	typeOpaque = 0x0F
)

// value is an encoded value. Its data may run on past its end.
type value struct {
	kind byte
	data []byte
}

// document returns the top value. An empty document, which the server stores
// when NULL is forced into a NOT NULL column, reads as null.
func document(b []byte) value {
	if len(b) == 0 {
		return value{typeLiteral, []byte{0}}
	}
	return value{b[0], b[1:]}
}

func (v value) isContainer() bool { return v.kind <= typeLargeArray }

// budget is the number of input bytes not yet read. Offsets could make many
// values of the same bytes, and so an output of any size; a sound document
// has each byte read at most once.
type budget int

func (b *budget) spend(n int) bool {
	*b -= budget(n)
	return *b >= 0
}

// container is an object or an array: a count, a size, an entry for each key,
// an entry for each value, and then the keys and values that the entries point at.
type container struct {
	data     []byte
	count    int
	width    int // of counts and offsets
	valuesAt int
	object   bool
}

func (b *budget) open(v value) (container, bool) {
	c := container{data: v.data, width: 2, object: v.kind <= typeLargeObject}
	if v.kind == typeLargeObject || v.kind == typeLargeArray {
		c.width = 4
	}
	if len(c.data) < 2*c.width {
		return c, false
	}
	count, size, width := c.number(0), c.number(c.width), uint64(c.width)
	valuesAt := 2 * width
	if c.object {
		valuesAt += count * (width + 2)
	}
	header := valuesAt + count*(width+1)
	if size > uint64(len(c.data)) || header > size {
		return c, false
	}
	c.data, c.count, c.valuesAt = c.data[:size], int(count), int(valuesAt)
	return c, b.spend(int(header))
}

func (c *container) number(at int) uint64 {
	if c.width == 2 {
		return uint64(binary.LittleEndian.Uint16(c.data[at:]))
	}
	return uint64(binary.LittleEndian.Uint32(c.data[at:]))
}

func (b *budget) key(c *container, i int) ([]byte, bool) {
	at := 2*c.width + i*(c.width+2)
	offset, length := c.number(at), binary.LittleEndian.Uint16(c.data[at+c.width:])
	if offset+uint64(length) > uint64(len(c.data)) {
		return nil, false
	}
	return c.data[offset:][:length], b.spend(int(length))
}

func (c *container) element(i int) (value, bool) {
	at := c.valuesAt + i*(c.width+1)
	kind := c.data[at]
	if size := fixedSize(kind); size > 0 && size <= c.width {
		return value{kind, c.data[at+1:]}, true // small values sit in the entry
	}
	offset := c.number(at + 1)
	if offset > uint64(len(c.data)) {
		return value{}, false
	}
	return value{kind, c.data[offset:]}, true
}

// fixedSize returns the size of a type's values, or 0 if it varies.
func fixedSize(kind byte) int {
	switch kind {
	case typeLiteral:
		return 1
	case typeInt16, typeUint16:
		return 2
	case typeInt32, typeUint32:
		return 4
	case typeInt64, typeUint64, typeDouble:
		return 8
	default:
		return 0
	}
}

// counted returns the bytes that follow their own count.
func (b *budget) counted(data []byte) ([]byte, bool) {
	length, n := binary.Uvarint(data)
	if n <= 0 || length > uint64(len(data)-n) {
		return nil, false
	}
	return data[n:][:length], b.spend(n + int(length))
}
