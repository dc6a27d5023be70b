package debezium

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/format/connect"
)

// minKeyHash is the fewest hex digits that keep keys apart. A key's hash is not cut to a shorter column.
const minKeyHash = 16

var (
	errMaskedKey = errors.New("it is masked or truncated and part of the key, which would either reveal it or make rows collide: " +
		"hash it instead, or give the table another key with columns.keys (message.key.columns)")
	errUnmaskableKey = errors.New("it is part of the key and not text, so its mask cannot hide it: " +
		"give the table another key with columns.keys (message.key.columns), and leave the column out")
)

// isMaskable reports whether asterisks and hashes apply to a column.
func isMaskable(c *events.Column) bool {
	return c.Type.IsText() || c.Type == events.Enum || c.Type == events.Set || c.Type >= events.UUID && c.Type <= events.Inet6
}

// applyToImage masks col as a column of the row images. Its description gives that length, or 0 for none.
func (m *Mask) applyToImage(col *column, c *events.Column, length int) {
	switch {
	case m.Truncate && m.canShorten(length):
		col.schema = col.schema.WithParameter("truncateLength", strconv.Itoa(m.Length))
		if m.shortens(col, c) {
			col.mask = truncation(col.schema.Type, m.Length)
		}
	case m.Truncate:
	case !isMaskable(c):
		col.schema = col.schema.WithParameter("masked", "true")
	case m.Hash != nil:
		col.schema, col.mask = col.schema.WithParameter("masked", "true"), m.hasher(length)
	default:
		asterisks := connect.Text(strings.Repeat("*", m.Length)).Value
		col.schema, col.null = col.schema.WithParameter("masked", "true"), asterisks
		col.mask = func(*connect.Arena, events.Value) events.Value { return asterisks }
	}
}

// applyToKey masks col as a column of the key, where Debezium would reveal it.
func (m *Mask) applyToKey(col *column, c *events.Column, length int) error {
	switch {
	case m.Truncate && (!m.canShorten(length) || !m.shortens(col, c)):
	case !m.Truncate && !isMaskable(c):
		return errUnmaskableKey
	case m.Hash == nil:
		return errMaskedKey
	case length < minKeyHash:
		col.mask = m.hasher(0)
	default:
		col.mask = m.hasher(length)
	}
	return nil
}

func (m *Mask) canShorten(length int) bool { return length == 0 || length > m.Length }

func (*Mask) shortens(col *column, c *events.Column) bool {
	return col.schema.Type == connect.String || col.schema.Type == connect.Bytes && c.Type.IsBinary()
}

// truncation counts text in UTF-16 units, as Java does, but never keeps half a character.
func truncation(kind connect.Type, length int) converter {
	return func(_ *connect.Arena, v events.Value) events.Value {
		data, units := v.Bytes(), 0
		if kind == connect.Bytes {
			return events.BytesValue(data[:min(len(data), length)])
		}
		for i, r := range string(data) {
			if units += utf16.RuneLen(r); units > length {
				return events.BytesValue(data[:i])
			}
		}
		return v
	}
}

// hasher gives the digest of the salt and the value in hex, cut to a length unless that is 0.
func (m *Mask) hasher(length int) converter {
	h := m.Hash()
	sum := make([]byte, h.Size())
	if length == 0 || length > 2*len(sum) {
		length = 2 * len(sum)
	}
	return func(a *connect.Arena, v events.Value) events.Value {
		if m.JavaSerialized {
			v = a.Keep(appendJavaString(a.Bytes, v.Bytes()))
		}
		h.Reset()
		h.Write(m.Salt)
		h.Write(v.Bytes())
		return a.Keep(hex.AppendEncode(a.Bytes, h.Sum(sum[:0]))[:len(a.Bytes)+length])
	}
}

// appendJavaString appends what ObjectOutputStream writes for a string: a header, then modified UTF-8.
func appendJavaString(dst, text []byte) []byte {
	var modified []byte
	for _, unit := range utf16.Encode([]rune(string(text))) {
		switch {
		case unit > 0 && unit < 0x80:
			modified = append(modified, byte(unit))
		case unit < 0x800:
			modified = append(modified, 0xC0|byte(unit>>6), 0x80|byte(unit&0x3F))
		default:
			modified = append(modified, 0xE0|byte(unit>>12), 0x80|byte(unit>>6&0x3F), 0x80|byte(unit&0x3F))
		}
	}
	const magic, short, long = "\xAC\xED\x00\x05", 0x74, 0x7C
	if dst = append(dst, magic...); len(modified) <= math.MaxUint16 {
		dst = binary.BigEndian.AppendUint16(append(dst, short), uint16(len(modified)))
	} else {
		dst = binary.BigEndian.AppendUint64(append(dst, long), uint64(len(modified)))
	}
	return append(dst, modified...)
}
