// Package decimal prints the packed form in which MySQL stores DECIMAL values, in rows and inside JSON.
package decimal

// MaxText is the length of the longest text: a sign, a zero, a point and maxDigits.
const MaxText = maxDigits + 3

const (
	// maxDigits is above the 65 of a column because expressions put up to 81 into JSON.
	maxDigits = 81
	// Digits are stored in big-endian groups of nine, counted outwards from the point.
	groupDigits = 9
)

var (
	groupSize  = [groupDigits + 1]int{0, 1, 1, 2, 2, 3, 3, 4, 4, 4}
	groupLimit = [groupDigits + 1]uint32{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}
)

// Format is the layout of one precision and scale.
type Format struct{ whole, scale, size uint8 }

// NewFormat reports false if no server has such a type.
func NewFormat(precision, scale int) (Format, bool) {
	if precision < 1 || precision > maxDigits || scale < 0 || scale > precision {
		return Format{}, false
	}
	size := func(digits int) int { return digits/groupDigits*groupSize[groupDigits] + groupSize[digits%groupDigits] }
	whole := precision - scale
	return Format{whole: uint8(whole), scale: uint8(scale), size: uint8(size(whole) + size(scale))}, true
}

// Size returns the number of bytes in a packed value.
func (f Format) Size() int { return int(f.size) }

// Text prints packed, which is Size bytes long, into some part of buf, with
// all its decimals and no padding. It reports false if packed is damaged.
func (f Format) Text(buf *[MaxText]byte, packed []byte) (text []byte, ok bool) {
	// A negative number has every bit inverted, and the first bit is inverted once more.
	var invert byte
	if packed[0] < 0x80 {
		invert = 0xFF
	}
	const first = 2 // leaves room for "-0"
	point, total := first+int(f.whole), int(f.whole)+int(f.scale)
	end, flip, nonzero := first, invert^0x80, uint32(0)
	for done := 0; done < total; {
		digits := min(total-done, groupDigits)
		if done == 0 && f.whole%groupDigits != 0 {
			digits = int(f.whole % groupDigits)
		}
		var group uint32
		for _, b := range packed[:groupSize[digits]] {
			group, flip = group<<8|uint32(b^flip), invert
		}
		if group >= groupLimit[digits] {
			return nil, false
		}
		if end == point {
			buf[end] = '.'
			end++
		}
		nonzero |= group
		for i := end + digits - 1; i >= end; i-- {
			buf[i], group = '0'+byte(group%10), group/10
		}
		packed, end, done = packed[groupSize[digits]:], end+digits, done+digits
	}
	start := first - 1
	buf[start] = '0'
	for start < point-1 && buf[start] == '0' {
		start++
	}
	if invert != 0 && nonzero != 0 {
		start--
		buf[start] = '-'
	}
	return buf[start:end], true
}
