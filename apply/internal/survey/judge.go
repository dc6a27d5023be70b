package survey

import (
	"cmp"
	"context"
	"slices"
	"unicode/utf8"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
)

// judge finds out what becomes of a table's values, by the codecs that a stream writes them with.
type judge struct {
	table *Table
	found *findings
	// columns has nil for each that the stream does not write.
	columns []*columnJudge
	// codecs is nil unless it writes them all.
	codecs []*mapping.Codec
	// maxMessage bounds a row. With nullsOversized, a row beyond it loses its largest values.
	maxMessage     int
	nullsOversized bool
	// converted is the last row as the target would get it, with refused values absent.
	converted []events.Value
}

type columnJudge struct {
	codec *mapping.Codec
	// lenient has every setting that lets a value pass. The one that it resorts to tells why codec has refused.
	lenient *mapping.Codec
	// limit and question stand in for the target, which refuses some values that a codec passes. Either may be nil.
	limit    limit
	question *question
	// spelling is what a uuid key is held to, if holdsSpelling is set.
	spelling      mapping.Spelling
	holdsSpelling bool
}

func newJudge(l *Layout, t *Table, target Querier, found *findings) *judge {
	shaped := t.Shape.Table
	j := &judge{
		table: t, found: found, columns: make([]*columnJudge, len(t.columns)), converted: make([]events.Value, len(t.columns)),
		maxMessage: cmp.Or(int(l.Settings.MaxMessageSize), l.Mapper.Dialect.MaxMessage()), nullsOversized: l.Settings.Oversized == "null",
	}
	lenient, keyless := *l.Mapper, *shaped
	rules := &lenient.Rules
	rules.NUL, rules.ZeroDates, rules.InvalidDates, rules.Oversized, rules.Rounding = "replace", "null", "null", "null", "allow"
	keyless.Key = nil
	for i, to := range t.columns {
		if to == nil || mapping.ChangesZone(shaped.Columns[i].Type, to.Type.Kind) && l.Mapper.Zone() == nil { // the checks report that
			continue
		}
		codec, nullable := l.Mapper.Codec(shaped, i, *to), *to
		nullable.NotNull = false
		j.columns[i] = &columnJudge{
			codec: codec, lenient: lenient.Codec(&keyless, i, nullable), limit: limitOf(codec), holdsSpelling: codec.ForgetsSpelling(),
			question: newQuestion(codec, l.Mapper.Dialect.Encoding, target, func(row []events.Value) *Finding {
				return found.countValue(Unreadable, StopsStream, row, i)
			}),
		}
	}
	if !slices.Contains(j.columns, nil) {
		for _, c := range j.columns {
			j.codecs = append(j.codecs, c.codec)
		}
	}
	return j
}

// row judges a shaped row. Some verdicts come only with the next call of settle.
func (j *judge) row(ctx context.Context, row []events.Value) {
	for i, c := range j.columns {
		j.converted[i] = events.Absent()
		if c != nil && !row[i].IsAbsent() {
			j.converted[i] = j.value(ctx, c, row, i)
		}
	}
	if j.codecs != nil && mapping.MayOverflow(j.converted, j.maxMessage) {
		j.size(row)
	}
}

func (j *judge) value(ctx context.Context, c *columnJudge, row []events.Value, i int) events.Value {
	refuse := func(kind Kind) events.Value {
		j.found.countValue(kind, StopsStream, row, i)
		return events.Absent()
	}
	v := row[i]
	if !v.IsNull() && !c.codec.Passes(v) {
		converted, by, err := c.codec.Convert(v)
		switch {
		case err != nil:
			return refuse(c.whyRefused(v))
		case by != "":
			j.found.countValue(kindOf(by, &c.codec.Target), Changed, row, i)
		case isZeroDate(c.codec, v): // in a key it is -infinity
			j.found.countValue(ZeroDate, Changed, row, i)
		}
		v = converted
	}
	if v.IsNull() {
		if c.codec.Target.NotNull {
			return refuse(Null)
		}
		return v
	}
	if c.limit != nil {
		if kind := c.limit(v); kind != "" {
			return refuse(kind)
		}
	}
	if c.holdsSpelling {
		spelling, err := c.codec.Respell(c.spelling, v)
		if err != nil {
			return refuse(Respelt)
		}
		c.spelling = spelling
	}
	if c.question != nil {
		c.question.add(ctx, v, row)
	}
	return v
}

func isZeroDate(c *mapping.Codec, v events.Value) bool {
	isDate := c.Source.Type == events.Date || c.Source.Type == events.DateTime || c.Source.Type == events.Timestamp
	return isDate && v.Uint() == 0 && c.Target.Type.Kind.HasDate()
}

func (c *columnJudge) whyRefused(v events.Value) Kind {
	_, by, err := c.lenient.Convert(v)
	switch from := c.codec.Source.Type; {
	case err == nil:
		return kindOf(by, &c.codec.Target)
	case from.IsBinary() && !utf8.Valid(v.Bytes()):
		return NotUTF8
	case from.IsInteger() && c.codec.Conversion() == "", from == events.Time:
		return OutOfRange
	}
	return Unreadable
}

func kindOf(by mapping.Conversion, to *catalog.Column) Kind {
	switch by {
	case mapping.NUL:
		return NUL
	case mapping.ZeroDate:
		return ZeroDate
	case mapping.InvalidDate:
		return InvalidDate
	case mapping.Oversized:
		return Oversized
	}
	if to.Type.Kind == sqltype.Bool {
		return NotBoolean
	}
	return Misfit
}

// size counts a row that does not fit a message, under its largest column.
func (j *judge) size(row []events.Value) {
	nulled, fits := mapping.Overflow(j.codecs, j.converted, j.maxMessage)
	if fits && len(nulled) == 0 {
		return
	}
	effect, largest := StopsStream, 0
	if fits && j.nullsOversized {
		effect = Changed
	}
	for i, v := range j.converted {
		if len(v.Bytes()) > len(j.converted[largest].Bytes()) {
			largest = i
		}
	}
	if found := j.found.countValue(Oversized, effect, row, largest); found.Rows == 1 {
		for i, c := range j.table.Shape.Table.Columns {
			found.evidence[c.Name] = detached(row[i])
		}
	}
}

// settle asks the target about the values that wait for that.
func (j *judge) settle(ctx context.Context) error {
	for _, c := range j.columns {
		if c != nil && c.question != nil {
			if err := c.question.settle(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// unasked names the columns whose values the target could not be asked about.
func (j *judge) unasked() (names []string) {
	for _, c := range j.columns {
		if c != nil && c.question != nil && c.question.isMoot {
			names = append(names, c.codec.Source.Name)
		}
	}
	return names
}
