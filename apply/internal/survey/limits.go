package survey

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
)

// limit returns why the target's type refuses a converted value, or nothing.
// The common refusals are worked out here, since the target tells of only one with each query.
type limit func(events.Value) Kind

var integerBits = map[sqltype.Kind]int{sqltype.Int2: 16, sqltype.Int4: 32, sqltype.Int8: 64}

// limitOf returns nil for a column that has none of those.
func limitOf(c *mapping.Codec) limit {
	to := c.Target.Type
	switch {
	case to.Kind.IsInteger() && !c.Native:
		bits := integerBits[to.Kind]
		return textLimit(c, OutOfRange, func(number []byte) bool {
			_, err := strconv.ParseInt(string(wholePart(number)), 10, bits)
			return errors.Is(err, strconv.ErrRange)
		})
	case to.Kind == sqltype.Numeric && !to.IsPlainNumeric():
		return textLimit(c, OutOfRange, func(number []byte) bool {
			return len(bytes.TrimLeft(wholePart(number), "-0")) > max(to.Size()-to.Scale(), 0)
		})
	case to.Kind.In(sqltype.JSON, sqltype.JSONB) && c.Source.Type != events.JSON:
		return textLimit(c, Unreadable, func(text []byte) bool { return !json.Valid(text) })
	case c.IsText() && to.Size() != sqltype.Unlimited:
		return func(v events.Value) Kind {
			if isShort := c.Source.Type.IsText() && len(v.Bytes()) <= to.Size(); !isShort && c.IsTooLong(v) {
				return TooLong
			}
			return ""
		}
	}
	return nil
}

// textLimit judges values by the text that the target is sent.
func textLimit(c *mapping.Codec, kind Kind, refuses func(text []byte) bool) limit {
	var text []byte
	return func(v events.Value) Kind {
		text = c.AppendText(text[:0], v)
		if refuses(text) {
			return kind
		}
		return ""
	}
}

func wholePart(number []byte) []byte {
	if bytes.ContainsRune(number, 'e') { // a large or small FLOAT or DOUBLE
		if f, err := strconv.ParseFloat(string(number), 64); err == nil {
			number = strconv.AppendFloat(nil, f, 'f', -1, 64)
		}
	}
	whole, _, _ := bytes.Cut(number, []byte("."))
	return whole
}
