package conversion

import (
	"errors"
	"fmt"
	"strings"

	"github.com/replicant-cdc/replicant/internal/base/civil"
)

// Format is a way to write a time, in the specifiers of MySQL's DATE_FORMAT that have a fixed width.
// The standard library's layouts will not do: they take any digit in the text around the fields for a field.
type Format []element

// element is a field of the time, or if field is literal, one byte that stands for itself.
type element struct {
	field int
	char  byte
}

// The fields, in the order of specifiers.
const (
	literal = iota - 1
	year
	month
	day
	hour
	minute
	second
	fraction
)

const specifiers = "YmdHisf"

var widths = [...]int{year: 4, month: 2, day: 2, hour: 2, minute: 2, second: 2, fraction: 6}

func parseFormat(layout string) (f Format, err error) {
	layout = strings.NewReplacer("%%", "%%", "%T", "%H:%i:%s", "%S", "%s").Replace(layout)
	for i := 0; i < len(layout); i++ {
		e := element{literal, layout[i]}
		if e.char == '%' {
			i++
			specifier := layout[i:min(i+1, len(layout))]
			e.field = strings.Index(specifiers, specifier)
			switch {
			case specifier == "" || e.field == literal && specifier != "%":
				return nil, fmt.Errorf("%q is not known: a format has %%Y, %%m, %%d, %%H, %%i for minutes, %%s, %%f and %%%%", "%"+specifier)
			case e.field != literal && f.has(e.field):
				return nil, fmt.Errorf("the format has %%%s twice; months are %%m, and minutes %%i", specifier)
			}
		}
		f = append(f, e)
	}
	if !f.has(year) || !f.has(month) || !f.has(day) {
		return nil, errors.New("a format needs %Y, %m and %d")
	}
	return f, nil
}

func (f Format) has(field int) bool {
	for _, e := range f {
		if e.field == field {
			return true
		}
	}
	return false
}

// HasClock reports whether the format has a time of day.
func (f Format) HasClock() bool {
	return f.has(hour) || f.has(minute) || f.has(second) || f.has(fraction)
}

// Decimals returns how many decimals of a second the format can have.
func (f Format) Decimals() int {
	if f.has(fraction) {
		return widths[fraction]
	}
	return 0
}

// Width returns the length of what Append writes.
func (f Format) Width() (n int) {
	for _, e := range f {
		if e.field == literal {
			n++
		} else {
			n += widths[e.field]
		}
	}
	return n
}

// Read returns the time that a text spells. That is 0 if all its fields are, and otherwise one that the calendar has.
// A fraction may have fewer than six digits.
func (f Format) Read(text []byte) (at civil.Packed, ok bool) {
	var fields [len(widths)]uint64
	for _, e := range f {
		if e.field == literal {
			if len(text) == 0 || text[0] != e.char {
				return 0, false
			}
			text = text[1:]
			continue
		}
		for place := range widths[e.field] {
			fields[e.field] *= 10
			if len(text) > 0 && text[0] >= '0' && text[0] <= '9' {
				fields[e.field] += uint64(text[0] - '0')
				text = text[1:]
			} else if e.field != fraction || place == 0 {
				return 0, false
			}
		}
	}
	exists := fields[month] <= 12 && civil.Exists(int(fields[year]), int(fields[month]), int(fields[day])) &&
		fields[hour] < 24 && fields[minute] < 60 && fields[second] < 60
	if len(text) > 0 || !exists && fields != [len(widths)]uint64{} {
		return 0, false
	}
	return civil.Pack(fields[year], fields[month], fields[day], fields[hour], fields[minute], fields[second], fields[fraction]), true
}

// Append writes a time, without the fields that the format lacks.
func (f Format) Append(dst []byte, at civil.Packed) []byte {
	var fields [len(widths)]int
	fields[year], fields[month], fields[day] = at.Date()
	fields[hour], fields[minute], fields[second] = at.Clock()
	fields[fraction] = at.Microsecond()
	for _, e := range f {
		if e.field == literal {
			dst = append(dst, e.char)
		} else {
			dst = fmt.Appendf(dst, "%0*d", widths[e.field], fields[e.field])
		}
	}
	return dst
}
