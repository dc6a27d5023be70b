package jsontext

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
)

// AppendInt appends n in decimal.
func AppendInt(dst []byte, n int64) []byte {
	if n < 0 {
		return AppendUint(append(dst, '-'), -uint64(n))
	}
	return AppendUint(dst, uint64(n))
}

// AppendUint appends n in decimal. Integers are most of what an envelope costs,
// so unlike strconv it works on eight digits at a time and writes them in place.
func AppendUint(dst []byte, n uint64) []byte {
	const zeros = 0x3030303030303030
	if n >= 1e8 {
		return binary.LittleEndian.AppendUint64(AppendUint(dst, n/1e8), eightDigits(n%1e8)+zeros)
	}
	digits := eightDigits(n)
	leading := min(bits.TrailingZeros64(digits)/8, 7)
	dst = binary.LittleEndian.AppendUint64(dst, (digits+zeros)>>(8*leading))
	return dst[:len(dst)-leading]
}

// eightDigits spreads n, which is below 1e8, over the bytes of a word, the first digit
// in the lowest. Each step halves every lane, dividing by multiplication and shift.
func eightDigits(n uint64) uint64 {
	fours := n/1e4 | n%1e4<<32
	hundreds := fours * 10486 >> 20 & 0x0000007F0000007F
	twos := hundreds | (fours-hundreds*100)<<16
	tens := twos * 103 >> 10 & 0x000F000F000F000F
	return tens | (twos-tens*10)<<8
}

// AppendFloat appends a float of 32 or 64 bits in Java's notation: always with a
// fraction, and with an exponent below 0.001 and from ten million up.
// What JSON has no number for becomes a string.
func AppendFloat(dst []byte, f float64, size int) []byte {
	magnitude := math.Abs(f)
	switch {
	case math.IsNaN(f):
		return append(dst, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(dst, `"-Infinity"`...)
	case f == 0, magnitude >= 1e-3 && magnitude < 1e7:
		return ensureFraction(strconv.AppendFloat(dst, f, 'f', -1, size), len(dst))
	}
	var scratch [32]byte
	mantissa, exponent, _ := bytes.Cut(strconv.AppendFloat(scratch[:0], f, 'e', -1, size), []byte("e"))
	dst = append(ensureFraction(append(dst, mantissa...), len(dst)), 'E')
	if exponent[0] == '-' {
		dst = append(dst, '-')
	}
	return append(dst, bytes.TrimLeft(exponent[1:], "0")...)
}

func ensureFraction(dst []byte, start int) []byte {
	if bytes.IndexByte(dst[start:], '.') < 0 {
		return append(dst, ".0"...)
	}
	return dst
}
