package mapping

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/conversion"
)

// ConversionsFor returns the values of target.convert that could join a column to a type, the likeliest first.
// Which is right depends on what the application stores.
func ConversionsFor(from *events.Column, to sqltype.Type) []string {
	switch t, kind := from.Type, to.Kind; {
	case from.Mask.Kind != "" && from.Mask.Kind != events.Truncated:
	case isBytes(t) && (kind.IsText() || kind == sqltype.CIText):
		return []string{conversion.UTF8, conversion.Hex, conversion.ByteaText}
	case takes(conversion.Duration, t) && kind.In(sqltype.Interval, sqltype.Time):
		if t == events.BigInt {
			return []string{conversion.Microseconds, conversion.Milliseconds, conversion.Seconds}
		}
		return []string{conversion.Seconds, conversion.Milliseconds, conversion.Microseconds}
	case !kind.HasDate():
	case takes(conversion.UnixTime, t):
		counts := []string{conversion.UnixSeconds, conversion.UnixMilliseconds, conversion.UnixMicroseconds}
		if t.IsInteger() {
			return append(counts, formatsFor(from, to)...)
		}
		return counts
	case takes(conversion.UTCText, t):
		return formatsFor(from, to)
	}
	return nil
}

func formatsFor(from *events.Column, to sqltype.Type) []string {
	const compactDay, compactTime = 8, 14
	isNumber := from.Type.IsInteger()
	switch {
	case to.Kind == sqltype.Date && isNumber, !isNumber && from.Length == compactDay:
		return []string{"local:%Y%m%d"}
	case isNumber, from.Length == compactTime:
		return []string{conversion.CompactUTC, "local:%Y%m%d%H%i%s"}
	case to.Kind == sqltype.Date:
		return []string{"local:%Y-%m-%d"}
	}
	return []string{"local:%Y-%m-%d %H:%i:%s", "utc:%Y-%m-%d %H:%i:%s"}
}

// AdviseConversion returns the entry to add to target.convert, or "" if none joins the two types or the column has one.
func (c *Codec) AdviseConversion() string {
	choices := ConversionsFor(c.Source, c.Target.Type)
	if len(choices) == 0 || c.recoded != nil || c.isRecoded {
		return ""
	}
	advice := c.adviseEntry(choices[0])
	if len(choices) > 1 {
		others := make([]string, len(choices)-1)
		for i, choice := range choices[1:] {
			others[i] = strconv.Quote(choice)
		}
		advice += " (or " + strings.Join(others, " or ") + ", if that is how the application stores its values)"
	}
	return advice
}

func (c *Codec) adviseEntry(value string) string {
	return fmt.Sprintf("add %q = %q to target.convert", c.rules.KeyName(c.table)+"."+c.Source.Name, value)
}

// adviseHex is for bytes that text cannot hold as they are.
func (c *Codec) adviseHex() string {
	return fmt.Sprintf("if the application reads the column as hex, %s (or %q, for hex after \\x)", c.adviseEntry(conversion.Hex), conversion.ByteaText)
}

// adviseOnChanged is for a value that the target's type would change. No conversion helps one that it reads and only rounds.
func (c *Codec) adviseOnChanged(v events.Value) string {
	isRead := c.Target.Type.Kind.IsText() || c.Target.Type.Kind == sqltype.CIText
	if c.calendar != nil {
		_, isRead = c.calendar.read(v)
	}
	if advice := c.AdviseConversion(); advice != "" && !isRead {
		return advice
	}
	return fmt.Sprintf("give the column a type that holds it, such as %s (%s)", c.widerType(), c.Retype())
}

// adviseOnBytes is for binary values that are not text, in a column that takes text.
func (c *Codec) adviseOnBytes() string {
	retype := "make the column bytea in the target (" + c.retypeTo(sqltype.Of(sqltype.Bytea)) + ")"
	if !isBytes(c.Source.Type) || !c.IsText() {
		return retype
	}
	return c.adviseHex() + "; otherwise " + retype
}

// adviseOnNUL is for a value that has that character.
func (c *Codec) adviseOnNUL(data []byte) string {
	const setting = `set target.nul to "strip" or "replace"`
	isPadded := c.Source.Type == events.Binary || c.decodes && c.Source.Length == 0
	want := sqltype.Of(sqltype.Bytea)
	switch {
	case c.isRecoded:
		return setting + ", or " + c.adviseHex()
	case isPadded && bytes.IndexByte(bytes.TrimRight(data, "\x00"), 0) < 0:
		return c.adviseEntry(conversion.UTF8) + ", which drops the padding of a BINARY, or " + setting
	case c.decodes:
		return setting + "; or " + c.adviseOnBytes()
	case c.check == checkJSON:
		want = sqltype.Of(sqltype.Text)
	}
	return fmt.Sprintf("%s, or make the column %s in the target (%s)", setting, want, c.retypeTo(want))
}

// misconverted returns the Mismatch of a column whose entry in target.convert does not suit its type on either side.
func (m *Mapper) misconverted(t *events.Table, i int, to *catalog.Column, rule Rule) Mismatch {
	fix := fmt.Sprintf("remove %q from target.convert", rule.Key)
	if rule.Key != t.String()+"."+t.Columns[i].Name {
		fix = fmt.Sprintf("narrow the key %q of target.convert", rule.Key)
	}
	if choices := ConversionsFor(&t.Columns[i], to.Type); len(choices) > 0 {
		fix = fmt.Sprintf("have %q = %q in target.convert", m.Rules.KeyName(t.TableName)+"."+t.Columns[i].Name, choices[0])
	}
	return Mismatch{fmt.Sprintf("%s, which the conversion %q does not join", Pairing(t, i, to), rule.Value), fix}
}
