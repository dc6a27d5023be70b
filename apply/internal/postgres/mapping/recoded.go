package mapping

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/conversion"
)

// Recoder returns what target.convert does to column i, or nil. A key passes over the columns whose type its conversion does not take.
func (m *Mapper) Recoder(t *events.Table, i int) *Recoder {
	rule, found := m.Rules.ConvertRule(t, i)
	if !found {
		return nil
	}
	return NewRecoder(rule.Value, &t.Columns[i])
}

// ConvertRule returns the entry of target.convert that counts for column i.
func (r *Rules) ConvertRule(t *events.Table, i int) (Rule, bool) {
	if len(r.Convert) == 0 {
		return Rule{}, false
	}
	var fitting wideRules
	for _, rule := range r.wideConvert {
		// A column of no type is a received one that is only known by its name.
		if c := &t.Columns[i]; c.Type == 0 || NewRecoder(rule.value, c) != nil {
			fitting = append(fitting, rule)
		}
	}
	return r.ruleFor(r.Convert, fitting, t, i)
}

// Converted returns column i as it would be if MySQL held its converted values.
func (m *Mapper) Converted(t *events.Table, i int) *events.Column {
	if r := m.Recoder(t, i); r != nil {
		return &r.As
	}
	return &t.Columns[i]
}

// recoded is the part of a Codec for a column that target.convert names. The rest of the applier sees only MySQL's values:
// they are recoded as they are written.
type recoded struct {
	*Recoder
	// as is the codec of the Recoder's results.
	as *Codec
}

// around returns the codec that recodes each value and hands it to as.
func (r *Recoder) around(as *Codec) *Codec {
	c := *as
	c.Source, c.recoded, c.alwaysConverts = r.From, &recoded{r, as}, true
	c.decodes, c.Append = r.Rule.Kind == conversion.DecodedBytes, c.recoded.append
	return &c
}

// Conversion returns the value of target.convert that the codec applies, or "".
func (c *Codec) Conversion() string {
	if c.recoded == nil {
		return ""
	}
	return c.recoded.Rule.String()
}

// ChangesZone reports whether the values gain or lose a time zone in the target.
func (c *Codec) ChangesZone() bool {
	return ChangesZone(c.afterRecoding().Source.Type, c.Target.Type.Kind)
}

func (c *Codec) afterRecoding() *Codec {
	if c.recoded == nil {
		return c
	}
	return c.recoded.as
}

func (r *recoded) convert(v events.Value) (events.Value, Conversion, error) {
	c := r.as
	read, sense := r.Read(v)
	switch {
	case sense == Unreadable:
		return r.refuse()
	case c.inKey && !r.isSoleSpelling(v, read, sense):
		return v, "", fmt.Errorf("key column %q of %s holds a time that is blank or does not fill the format %q, "+
			"which could make two rows one: correct the row in MySQL", r.From.Name, c.table, r.Rule)
	case sense == Blank && c.rules.ZeroDates == "stop":
		return v, "", c.refuse("a blank time", `set target.zero_dates to "null", under which it is NULL, or -infinity in a NOT NULL column`)
	case sense == Blank && c.Target.NotNull:
		return v, ZeroDate, nil
	case sense == Blank:
		return events.Value{}, ZeroDate, nil
	case sense != Ordinary:
		return v, "", nil
	}
	changed, by, err := c.Convert(read)
	if by != "" && (changed.IsNull() || r.Rule.Kind == conversion.DecodedBytes) { // text is bytes as well
		return changed, by, err
	}
	return v, by, err
}

// refuse deals with a value that the conversion cannot read.
func (r *recoded) refuse() (events.Value, Conversion, error) {
	c := r.as
	what := fmt.Sprintf("a value that the conversion %q cannot read", r.Rule)
	fix := "correct target.convert or the row in MySQL"
	switch r.Rule.Kind {
	case conversion.DecodedBytes:
		what = "bytes that are not UTF-8 text"
		fix = "correct the row in MySQL, or " + c.adviseHex()
	case conversion.Duration:
		what = "a duration that is finer than a microsecond, or longer than 292,000 years"
	default:
		return c.toNull(InvalidDate, c.rules.InvalidDates == "null", what, fix)
	}
	return events.Value{}, "", c.refuse(what, fix)
}

func (r *recoded) append(dst []byte, v events.Value) []byte {
	read, sense := r.Read(v)
	switch c := r.as; {
	case sense == Ordinary:
		return c.Append(dst, read)
	case !c.Native || !c.Target.Type.Kind.HasDate():
		return r.appendText(dst, v)
	case sense != Infinity:
		return c.Append(dst, events.UintValue(0)) // the zero date goes as -infinity
	case c.Target.Type.Kind == sqltype.Date:
		return binary.BigEndian.AppendUint32(dst, math.MaxInt32)
	case c.calendar.finite:
		return binary.BigEndian.AppendUint64(dst, latestMicros)
	}
	return binary.BigEndian.AppendUint64(dst, math.MaxInt64)
}

// latestMicros is the end of the year 294276, counted from 2000.
const latestMicros = 9_223_371_331_199_999_999

func (r *recoded) appendText(dst []byte, v events.Value) []byte {
	switch read, sense := r.Read(v); {
	case sense == Ordinary, !isDate(r.As.Type):
		return r.as.AppendText(dst, read)
	case sense == Infinity:
		return append(dst, infinityText...)
	}
	return append(dst, minusInfinityText...)
}

// parseText fails for NULL and -infinity where they may stand for a blank time.
func (r *recoded) parseText(text []byte) (events.Value, error) {
	mayBeBlank := r.Rule.Format != nil && !r.as.inKey
	if text == nil && !mayBeBlank {
		return events.Value{}, nil
	}
	read, err := r.as.ParseText(text)
	if err == nil && text != nil && !mayBeBlank {
		if v, ok := r.Restore(read, Ordinary); ok {
			return v, nil
		}
	}
	return events.Value{}, fmt.Errorf("column %q: the conversion %q cannot be reversed", r.From.Name, r.Rule)
}

// SentAs is for a received column that is known only by its name. If it has a conversion that suits the target's type,
// SentAs returns the type that would hold its values as they are sent.
func (m *Mapper) SentAs(t *events.Table, i int, to sqltype.Type) (sent sqltype.Type, isConverted bool) {
	rule, found := m.Rules.ConvertRule(t, i)
	if !found {
		return sent, false
	}
	for _, from := range []events.Type{events.Text, events.BigInt, events.Blob, events.Float} {
		if r := NewRecoder(rule.Value, &events.Column{Type: from}); r != nil {
			return losslessType(r.From), fitOf(&r.As, to) != Clashes
		}
	}
	return sent, false
}
