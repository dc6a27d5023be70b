package events

import "strings"

// Fill returns the value that MySQL gives the column in a row that does not
// mention it: its literal default, else NULL, else the zero of its type. It
// reports false if only the server can know the value.
func (c *Column) Fill() (Value, bool) {
	switch {
	case c.Generated, c.AutoIncrement, c.Default.Kind == NowDefault, c.Default.Kind == ExpressionDefault:
		return Value{}, false
	case c.Default.Kind == LiteralDefault:
		v, err := c.Parse(c.Default.Text)
		return v, err == nil
	case c.Nullable:
		return Value{}, true
	}
	switch c.Type {
	case Decimal:
		return BytesValue([]byte(strings.TrimSuffix("0."+strings.Repeat("0", c.Scale), "."))), true
	case Binary:
		return BytesValue(make([]byte, c.Length)), true
	case Enum:
		if len(c.Labels) == 0 {
			return Value{}, false
		}
		return BytesValue([]byte(c.Labels[0])), true
	case JSON:
		return BytesValue([]byte("null")), true
	case Char, VarChar, Text, VarBinary, Blob, Set:
		return BytesValue(nil), true
	case Geometry, Vector, UUID, Inet4, Inet6:
		return Value{}, false
	default:
		return IntValue(0), true
	}
}
