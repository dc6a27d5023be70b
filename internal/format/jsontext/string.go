// Package jsontext appends JSON scalars without allocating, spelled as Kafka
// Connect's JsonConverter spells them. The spelling matters in keys, whose bytes
// decide the partition and what compaction takes for the same row.
package jsontext

import (
	"encoding/base64"
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"
)

// firstOfFour is the lowest byte that starts a four-byte UTF-8 sequence.
const firstOfFour = 0xF0

// AppendString is AppendText for a string.
func AppendString(dst []byte, s string) []byte { return AppendText(dst, []byte(s)) }

// AppendText appends UTF-8 text as a JSON string. Characters beyond U+FFFF
// become escaped surrogate pairs.
func AppendText(dst, text []byte) []byte {
	dst = append(dst, '"')
	for {
		plain := plainPrefix(text)
		dst = append(dst, text[:plain]...)
		if plain == len(text) {
			return append(dst, '"')
		}
		r, size := utf8.DecodeRune(text[plain:])
		dst, text = appendEscaped(dst, r), text[plain+size:]
	}
}

// plainPrefix returns how many leading bytes need no escaping.
func plainPrefix(text []byte) int {
	i := 0
	for i+8 <= len(text) && isPlain(binary.LittleEndian.Uint64(text[i:])) {
		i += 8
	}
	// The last word overlaps the one before it, which spares a loop over the remainder.
	if i >= 8 && i+8 > len(text) && isPlain(binary.LittleEndian.Uint64(text[len(text)-8:])) {
		return len(text)
	}
	for ; i < len(text); i++ {
		if b := text[i]; b < ' ' || b == '"' || b == '\\' || b >= firstOfFour {
			break
		}
	}
	return i
}

// isPlain tests eight bytes at once. Subtracting borrows into the top bit of an
// ASCII byte only if some byte was below the amount.
func isPlain(word uint64) bool {
	const ones = 0x0101010101010101
	special := ((word - ones*' ') | (word ^ ones*'"' - ones) | (word ^ ones*'\\' - ones)) &^ word
	pairs := word & (word << 1)
	return (special|pairs&(pairs<<2))&(ones*0x80) == 0
}

var shortEscapes = [...]byte{'\b': 'b', '\t': 't', '\n': 'n', '\f': 'f', '\r': 'r', '"': '"', '\\': '\\'}

func appendEscaped(dst []byte, r rune) []byte {
	const hex = "0123456789ABCDEF"
	switch {
	case int(r) < len(shortEscapes) && shortEscapes[r] != 0:
		return append(dst, '\\', shortEscapes[r])
	case r > 0xFFFF:
		high, low := utf16.EncodeRune(r)
		return appendEscaped(appendEscaped(dst, high), low)
	default:
		return append(dst, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
	}
}

// AppendBase64 appends data as a JSON string in padded standard base64.
func AppendBase64(dst, data []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), data), '"')
}
