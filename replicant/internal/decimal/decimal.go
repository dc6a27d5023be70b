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

// Text prints packed, which is Size bytes long, into the end of buf, with all
// its decimals and no padding. It reports false if packed is damaged.
func (f Format) Text(buf *[MaxText]byte, packed []byte) (text []byte, ok bool) {
	r := groups{packed: packed}
	negative := packed[0] < 0x80
	if negative {
		r.invert = 0xFF
	}
	at := len(buf)
	var seen uint32
	for left := uint(f.scale); left > 0; {
		digits := (left-1)%groupDigits + 1
		group := r.last(digits)
		if group >= groupLimit[digits] {
			return nil, false
		}
		at, left, seen = put(buf, at, group, digits), left-digits, seen|group
	}
	if f.scale > 0 {
		at--
		buf[at] = '.'
	}
	start := at
	for left, end := uint(f.whole), at; left > 0; end -= groupDigits {
		digits := min(left, groupDigits)
		group := r.last(digits)
		if group >= groupLimit[digits] {
			return nil, false
		}
		if left, seen = left-digits, seen|group; group != 0 {
			start = put(buf, put(buf, start, 0, uint(start-end)), group, 1)
		}
	}
	if start == at {
		start = put(buf, at, 0, 1)
	}
	if negative && seen != 0 {
		start--
		buf[start] = '-'
	}
	return buf[start:], true
}

// groups reads a value backwards. A negative one has every bit inverted, and
// the first bit of any is inverted once more.
type groups struct {
	packed []byte
	invert byte
}

func (r *groups) last(digits uint) (group uint32) {
	from := len(r.packed) - groupSize[digits]
	for i := from; i < len(r.packed); i++ {
		b := r.packed[i] ^ r.invert
		if i == 0 {
			b ^= 0x80
		}
		group = group<<8 | uint32(b)
	}
	r.packed = r.packed[:from]
	return group
}

// put writes n so that it ends at end and has at least the given digits, and returns its start.
func put(buf *[MaxText]byte, end int, n uint32, digits uint) (start int) {
	for start = end; n != 0 || start > end-int(digits); n /= 10 {
		start--
		buf[start] = '0' + byte(n%10)
	}
	return start
}
