package decimal

import "testing"

func TestText(t *testing.T) {
	for _, c := range []struct {
		precision, scale int
		packed, want     string
	}{
		{14, 4, "\x81\x0d\xfb\x38\xd2\x04\xd2", "1234567890.1234"},
		{14, 4, "\x7e\xf2\x04\xc7\x2d\xfb\x2d", "-1234567890.1234"},
		{19, 0, "\x81\x00\x00\x00\x00\x00\x00\x00\x07", "1000000000000000007"},
		{10, 10, "\x7f\xff\xff\xff\xfe", "-0.0000000001"},
		{2, 2, "\x4d", "-0.50"},
		{3, 0, "\x80\x00", "0"},
		{3, 1, "\x7f\xff", "0.0"},
		{2, 0, "\xe4", ""}, // 100 is not two digits
	} {
		f, _ := NewFormat(c.precision, c.scale)
		text, ok := f.Append(nil, []byte(c.packed))
		if ok && string(text) != c.want || ok != (c.want != "") || f.Size() != len(c.packed) {
			t.Errorf("(%d,%d) %x: got %q, %v, size %d; want %q", c.precision, c.scale, c.packed, text, ok, f.Size(), c.want)
		}
	}
}
