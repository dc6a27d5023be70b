package rowimage

import (
	"bytes"
	"fmt"
	"math"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/charset"
	"github.com/replicant-cdc/replicant/replicant/internal/arena"
)

// Lossy is called each time a text value of the column did not convert exactly. It may be nil.
type Lossy func(column *events.Column)

// maxScratch is the largest buffer that a decoder keeps between values.
const maxScratch = 64 << 10

// converter is what the two decoders share, so that they make the same values.
type converter struct {
	mariaDB bool
	lossy   Lossy
	scratch []byte
}

// charsetOf returns the character set of a column's values, or nil if they are not text.
func charsetOf(column *events.Column) (*charset.Charset, error) {
	name := column.Charset
	switch t := column.Type; {
	case t == events.JSON:
		name = "utf8mb4"
	case !t.IsText() && t != events.Enum && t != events.Set:
		return nil, nil
	}
	set, ok := charset.Lookup(name)
	if !ok {
		return nil, fmt.Errorf("its character set %q is unknown", name)
	}
	return set, nil
}

// text returns b, which lasts, in UTF-8.
func (c *converter) text(b []byte, set *charset.Charset, column *events.Column, a *arena.Arena) []byte {
	if set.Unchanged(b) {
		return b
	}
	out, exact := set.AppendUTF8(c.scratch, b)
	if !exact {
		c.lose(column)
	}
	return c.keep(out, a)
}

// float reads a FLOAT or a DOUBLE.
func (c *converter) float(b []byte) events.Value {
	f := math.Float64frombits(littleEndian(b))
	if len(b) == 4 {
		f = float64(math.Float32frombits(uint32(littleEndian(b))))
	}
	if f == 0 && c.mariaDB { // it can log a negative zero that SELECT gives as 0
		f = 0
	}
	return events.FloatValue(f)
}

func (c *converter) lose(column *events.Column) {
	if c.lossy != nil {
		c.lossy(column)
	}
}

// keep makes lasting bytes of what was appended to scratch.
func (c *converter) keep(out []byte, a *arena.Arena) []byte {
	if cap(out) > maxScratch {
		return out
	}
	c.scratch = out[:0]
	return a.Copy(out)
}

func trimSpaces(b []byte) []byte { return bytes.TrimRight(b, " ") }

func columnError(column *events.Column, err error) error {
	return fmt.Errorf("column %q: %w", column.Name, err)
}
