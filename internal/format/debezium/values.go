package debezium

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/format/jsontext"
)

func appendInt(dst []byte, v events.Value) []byte     { return jsontext.AppendInt(dst, v.Int()) }
func appendUint(dst []byte, v events.Value) []byte    { return jsontext.AppendUint(dst, v.Uint()) }
func appendFloat(dst []byte, v events.Value) []byte   { return jsontext.AppendFloat(dst, v.Float(), 32) }
func appendDouble(dst []byte, v events.Value) []byte  { return jsontext.AppendFloat(dst, v.Float(), 64) }
func appendBoolean(dst []byte, v events.Value) []byte { return strconv.AppendBool(dst, v.Uint() != 0) }
func appendText(dst []byte, v events.Value) []byte    { return jsontext.AppendText(dst, v.Bytes()) }
func appendBytes(dst []byte, v events.Value) []byte   { return jsontext.AppendBase64(dst, v.Bytes()) }

func bitsAppender(length int) appender {
	return func(dst []byte, v events.Value) []byte {
		var word [8]byte
		binary.LittleEndian.PutUint64(word[:], v.Uint())
		return jsontext.AppendBase64(dst, word[:(length+7)/8])
	}
}

// appendDecimal appends the unscaled value as the shortest big-endian two's complement.
func appendDecimal(dst []byte, v events.Value) []byte {
	const maxInt64Digits = 18
	text := v.Bytes()
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	if len(text) > maxInt64Digits {
		return appendWideDecimal(dst, text, negative)
	}
	var n int64
	for _, digit := range text {
		if digit != '.' {
			n = n*10 + int64(digit-'0')
		}
	}
	if negative {
		n = -n
	}
	var word [8]byte
	binary.BigEndian.PutUint64(word[:], uint64(n))
	return jsontext.AppendBase64(dst, word[7-bits.Len64(uint64(n^n>>63))/8:])
}

// appendWideDecimal computes in 256 bits, which hold MySQL's 65 digits. math/big would allocate.
func appendWideDecimal(dst, text []byte, negative bool) []byte {
	var limbs [4]uint64 // least significant first
	for _, digit := range text {
		if digit == '.' {
			continue
		}
		carry := uint64(digit - '0')
		for i, limb := range limbs {
			high, low := bits.Mul64(limb, 10)
			limbs[i], carry = bits.Add64(low, carry, 0)
			carry += high
		}
	}
	var whole [32]byte
	var borrow uint64
	for i, limb := range limbs {
		if negative {
			limb, borrow = bits.Sub64(0, limb, borrow)
		}
		binary.BigEndian.PutUint64(whole[24-8*i:], limb)
	}
	shortest := whole[:]
	for len(shortest) > 1 && int8(shortest[0]) == int8(shortest[1])>>7 {
		shortest = shortest[1:]
	}
	return jsontext.AppendBase64(dst, shortest)
}

func appendDays(dst []byte, v events.Value) []byte {
	return jsontext.AppendInt(dst, v.Civil().UnixMicro()/(86400*1e6))
}

func appendMillis(dst []byte, v events.Value) []byte {
	return jsontext.AppendInt(dst, v.Civil().UnixMicro()/1e3)
}

func appendMicros(dst []byte, v events.Value) []byte {
	return jsontext.AppendInt(dst, v.Civil().UnixMicro())
}

// zonedAppender writes ISO 8601 in UTC with exactly that many decimals.
func zonedAppender(decimals int) appender {
	return func(dst []byte, v events.Value) []byte {
		at := v.Civil()
		dst = append(dst, `"0000-00-00T00:00:00`...)
		text := dst[len(dst)-19:]
		putPair(text[0:], at.Year/100)
		putPair(text[2:], at.Year%100)
		putPair(text[5:], at.Month)
		putPair(text[8:], at.Day)
		putPair(text[11:], at.Hour)
		putPair(text[14:], at.Minute)
		putPair(text[17:], at.Second)
		if decimals > 0 {
			// The added million keeps the leading zeros, and its 1 makes room for the point.
			point := len(dst)
			dst = jsontext.AppendInt(dst, int64(1e6+at.Microsecond))[:point+1+decimals]
			dst[point] = '.'
		}
		return append(dst, 'Z', '"')
	}
}

func putPair(text []byte, n int) { text[1], text[0] = '0'+byte(n)%10, '0'+byte(n)/10 }

func appendVector(dst []byte, v events.Value) []byte {
	dst = append(dst, '[')
	data := v.Bytes()
	for i := 0; i+4 <= len(data); i += 4 {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = jsontext.AppendFloat(dst, float64(math.Float32frombits(binary.LittleEndian.Uint32(data[i:]))), 32)
	}
	return append(dst, ']')
}
