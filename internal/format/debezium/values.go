package debezium

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/format/connect"
)

func bitsConverter(length int) converter {
	return func(a *connect.Arena, v events.Value) events.Value {
		return a.Keep(binary.LittleEndian.AppendUint64(a.Bytes, v.Uint())[:len(a.Bytes)+(length+7)/8])
	}
}

func unsignedDecimal(a *connect.Arena, v events.Value) events.Value {
	var word [9]byte
	binary.BigEndian.PutUint64(word[1:], v.Uint())
	return a.Keep(append(a.Bytes, word[8-bits.Len64(v.Uint())/8:]...))
}

func decimalAsDouble(_ *connect.Arena, v events.Value) events.Value {
	f, _ := strconv.ParseFloat(string(v.Bytes()), 64) // 65 digits are within range
	return events.FloatValue(f)
}

// unscaledDecimal returns the unscaled value as the shortest big-endian two's complement.
func unscaledDecimal(a *connect.Arena, v events.Value) events.Value {
	const maxInt64Digits = 18
	text := v.Bytes()
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	if len(text) > maxInt64Digits {
		return a.Keep(appendWideDecimal(a.Bytes, text, negative))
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
	return a.Keep(append(a.Bytes, word[7-bits.Len64(uint64(n^n>>63))/8:]...))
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
	return append(dst, shortest...)
}

func expandVector(a *connect.Arena, v events.Value) connect.Datum {
	data := v.Bytes()
	vector := a.Make(len(data) / 4)
	for i := range vector.Members {
		vector.Members[i].Value = events.FloatValue(float64(math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:]))))
	}
	return vector
}
