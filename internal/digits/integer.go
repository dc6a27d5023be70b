// Package digits appends numbers in decimal. They are most of what a row costs to
// print, so unlike strconv it works on eight digits at a time and writes them in place.
package digits

import (
	"encoding/binary"
	"math/bits"
)

const zeros = 0x3030303030303030

// AppendInt appends n.
func AppendInt(dst []byte, n int64) []byte {
	if n < 0 {
		return AppendUint(append(dst, '-'), -uint64(n))
	}
	return AppendUint(dst, uint64(n))
}

// AppendUint appends n.
func AppendUint(dst []byte, n uint64) []byte {
	if n >= 1e8 {
		return binary.LittleEndian.AppendUint64(AppendUint(dst, n/1e8), eight(n%1e8)+zeros)
	}
	spread := eight(n)
	leading := min(bits.TrailingZeros64(spread)/8, 7)
	dst = binary.LittleEndian.AppendUint64(dst, (spread+zeros)>>(8*leading))
	return dst[:len(dst)-leading]
}

// AppendPadded appends n with zeros before it, up to a width that is at least 1 and holds n.
func AppendPadded(dst []byte, n uint64, width int) []byte {
	if width > 8 {
		return binary.LittleEndian.AppendUint64(AppendPadded(dst, n/1e8, width-8), eight(n%1e8)+zeros)
	}
	return binary.LittleEndian.AppendUint64(dst, (eight(n)+zeros)>>(8*(8-width)&63))[:len(dst)+width]
}

// eight spreads n, which is below 1e8, over the bytes of a word, the first digit
// in the lowest. Each step halves every lane, dividing by multiplication and shift.
func eight(n uint64) uint64 {
	fours := n/1e4 | n%1e4<<32
	hundreds := fours * 10486 >> 20 & 0x0000007F0000007F
	twos := hundreds | (fours-hundreds*100)<<16
	tens := twos * 103 >> 10 & 0x000F000F000F000F
	return tens | (twos-tens*10)<<8
}
