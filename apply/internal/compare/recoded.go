package compare

import (
	"encoding/hex"
	"math/big"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
)

// recoded is the part of a column that target.convert names. The target's values are restored to MySQL's and compared as those,
// so that a report gives keys as MySQL has them.
type recoded struct {
	*mapping.Recoder
	// as compares the converted values, as if MySQL held them.
	as *column
	// nullsBlank and nullsUnreadable say what the settings make of such times. A blank one is -infinity in a NOT NULL column.
	nullsBlank, nullsUnreadable bool
}

// recode makes the column of a conversion out of as, the column of its results.
func recode(r *mapping.Recoder, as *column, inKey bool, rules *mapping.Rules) *column {
	c := selectColumn(r.From)
	c.recoded = &recoded{
		Recoder: r, as: as,
		nullsBlank: !inKey && rules.ZeroDates != "stop", nullsUnreadable: !inKey && rules.InvalidDates == "null" && isDate(r.As.Type),
	}
	c.target, c.targetSQL = as.target, as.targetSQL
	c.sourceForm, c.targetForm = verbatim, c.restored
	switch t := r.From.Type; {
	case t.IsBinary():
		c.sourceForm = hex.AppendEncode
	case isExactNumber(t):
		c.sourceForm = number
	case t == events.Float:
		c.sourceForm = float(32)
	}
	if r.As.Type == events.Time && as.target.Type.Kind == sqltype.Interval {
		as.targetForm = exactSpan
	}
	return c
}

// exactSpan spells seconds as a clock. A float would lose the microseconds of a span of centuries.
func exactSpan(dst, text []byte) []byte {
	seconds, isNumber := new(big.Rat).SetString(string(text))
	if !isNumber {
		return append(dst, text...)
	}
	micros, _ := new(big.Int).SetString(seconds.Mul(seconds, big.NewRat(1e6, 1)).FloatString(0), 10)
	return (&events.Column{Type: events.Time, Scale: 6}).AppendText(dst, events.IntValue(micros.Int64()))
}

// restored is the target's form. A value that no value of MySQL's converts to is marked, and so differs.
func (c *column) restored(dst, text []byte) []byte {
	r := c.recoded
	if !mapping.IsMinusInfinity(text) {
		text = r.as.targetForm(nil, text)
	}
	v, ok := r.ParseText(text)
	switch {
	case !ok && mapping.IsMinusInfinity(text):
		return append(dst, "-infinity"...)
	case !ok:
		return append(append(dst, text...), " (not converted)"...)
	}
	return c.sourceForm(dst, r.printed(v))
}

// printed returns a value as MySQL sends it.
func (r *recoded) printed(v events.Value) []byte {
	if r.From.Type.IsBinary() {
		return append([]byte{}, v.Bytes()...)
	}
	return r.From.AppendText([]byte{}, v)
}

// convertRecoded is convert. It gives each value the one spelling that restored does.
func (c *column) convertRecoded(text []byte) ([]byte, mapping.Conversion) {
	r := c.recoded
	v, err := c.parse(text)
	if err != nil {
		return text, ""
	}
	var by mapping.Conversion
	read, sense := r.Read(v)
	switch {
	case sense == mapping.Unreadable && r.nullsUnreadable:
		return nil, mapping.InvalidDate
	case sense == mapping.Blank && r.nullsBlank && !c.target.NotNull:
		return nil, mapping.ZeroDate
	case sense == mapping.Blank && r.nullsBlank:
		sense, by = mapping.MinusInfinity, mapping.ZeroDate
	case sense == mapping.Ordinary:
		changed, setting := r.as.convert(r.As.AppendText([]byte{}, read))
		if changed == nil {
			return nil, setting
		}
		if setting != "" {
			read, by = events.BytesValue(changed), setting
		} else if r.As.Type.IsText() { // a type such as jsonb or uuid has its own spelling
			read = events.BytesValue(r.as.sourceForm(nil, changed))
		}
	}
	if restored, ok := r.Restore(read, sense); ok {
		return r.printed(restored), by
	}
	if sense == mapping.MinusInfinity { // a column of numbers has no spelling for it
		return []byte("-infinity"), by
	}
	return c.decode(text), by
}

// targetLiterals returns the constant that finds a key's value in the target, unless it cannot be there.
func (r *recoded) targetLiterals(v events.Value) []string {
	switch read, sense := r.Read(v); sense {
	case mapping.Ordinary:
		return r.as.targetLiterals(string(r.As.AppendText(nil, read)))
	case mapping.Infinity:
		return []string{postgres.Literal("infinity")}
	case mapping.MinusInfinity:
		return []string{postgres.Literal("-infinity")}
	}
	return nil
}

// spellings returns the values of MySQL that may have the common form text. Only bytes that were read as text have several.
func (r *recoded) spellings(text string) (spellings []string) {
	v, err := r.From.Parse(text)
	if err != nil || !r.As.Type.IsText() {
		return []string{text}
	}
	read, _ := r.Read(v)
	for _, spelling := range r.as.spellings(string(read.Bytes())) {
		if restored, ok := r.Restore(events.BytesValue([]byte(spelling)), mapping.Ordinary); ok {
			spellings = append(spellings, hex.EncodeToString(restored.Bytes()))
		}
	}
	return spellings
}
