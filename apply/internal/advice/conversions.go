package advice

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/conversion"
	"github.com/replicant-cdc/replicant/settings"
)

// choice is a value of target.convert with its reason. The reason names no column, so that many can share one rule.
type choice struct {
	conversion, reason string
	lossy              bool
}

const (
	// telling is the trait of a value that can show which conversion is meant: it is neither empty nor zero.
	telling trait = "telling"
	notText trait = "not text"
)

// against is the trait of a value that a conversion cannot read, or reads as an unlikely time.
func against(conversion string) trait { return trait("against " + conversion) }

func (a *Advisor) isConverted(c *column) bool {
	return a.given.Recoder(c.table.Table, c.position) != nil
}

// candidates returns the conversions that could join a column to the target's, the likeliest first.
func (c *column) candidates() []string {
	if c.existing == nil || c.existing.Computed {
		return nil
	}
	found := mapping.ConversionsFor(c.Column, c.existing.Type)
	// Text is a clock's like any DATETIME, unless the framework is known to write UTC and the target wants an instant.
	isInstant := c.isInUTC() && c.existing.Type.Kind == sqltype.TimestampTZ
	return slices.DeleteFunc(found, func(name string) bool {
		format, isUTC := strings.CutPrefix(name, "utc:")
		return isUTC && !isInstant && slices.Contains(found, "local:"+format)
	})
}

func conversionProbes(c *column) []probe {
	candidates := c.candidates()
	if len(candidates) == 0 {
		return nil
	}
	probes := []probe{probeOf(telling, func(v events.Value) bool { return v.Uint() != 0 })} // which for bytes is their length
	if candidates[0] == conversion.UTF8 {
		return append(probes, probeOf(notText, func(v events.Value) bool {
			text := bytes.TrimRight(v.Bytes(), "\x00")
			return !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0
		}))
	}
	for _, name := range candidates {
		recoder := mapping.NewRecoder(name, c.Column)
		probes = append(probes, probeOf(against(name), func(v events.Value) bool { return speaksAgainst(recoder, v) }))
	}
	return probes
}

// speaksAgainst tells the units of Unix time apart by the year: a count in the wrong unit lands in 1970, or far ahead.
func speaksAgainst(r *mapping.Recoder, v events.Value) bool {
	const earliest, latest = 1972, 2200
	read, sense := r.Read(v)
	if r.Rule.Kind != conversion.UnixTime || sense != mapping.Ordinary {
		return sense == mapping.Unreadable
	}
	at := read.Civil()
	return at.UnixMicro() != 0 && (at.Year < earliest || at.Year > latest)
}

func (f filler) chooseConversions() {
	choices := map[*column]choice{}
	for _, c := range f.columns(func(c *column) bool { return c.existing != nil && !c.existing.Computed && !f.isConverted(c) }) {
		var chosen choice
		switch candidates := c.candidates(); {
		case f.given.IsChosen(c.table.Table, c.position):
		case c.Type == events.Float && c.existing.Type.Kind == sqltype.Float8:
			chosen = choice{conversion: conversion.Shortest, reason: "MySQL has FLOAT where the target has float8. " + keepsDigits}
		case len(candidates) == 0:
		case candidates[0] == conversion.UTF8:
			chosen = chooseText(c)
		case c.existing.Type.Kind.HasDate():
			chosen = chooseTime(c, candidates)
		default:
			chosen = chooseUnit(c, candidates[0])
		}
		f.conversions[c] = chosen.conversion
		if chosen.conversion != "" {
			choices[c] = chosen
		} else {
			f.confirmType(c)
		}
	}
	f.enterConversions(choices)
}

const keepsDigits = "With this conversion 0.1 stays 0.1, and does not become 0.10000000149011612."

// encodedBlobs are the columns that MediaWiki reads through pg_unescape_bytea, although they are text in its schema for PostgreSQL.
var encodedBlobs = []string{"value", "lc_value", "img_metadata", "oi_metadata", "fa_metadata", "us_props"}

func chooseText(c *column) choice {
	switch {
	case c.table.framework == mediaWiki && slices.Contains(encodedBlobs, c.Name) && (c.Name != "value" || strings.HasSuffix(c.table.Name, "objectcache")):
		return choice{conversion: conversion.ByteaText, reason: `MediaWiki keeps bytes in this text column as \x and hex digits, and decodes what it reads.`}
	case 2*c.kin.counts[notText] > c.kin.counts[telling]: // a few bad values are better mended than all encoded
		return choice{conversion: conversion.ByteaText, lossy: true, reason: `The target has text, and most values are not text. ` +
			`Each is stored as \x and hex digits, which the application must decode. If it expects bare hex digits, write "hex".`}
	}
	return choice{conversion: conversion.UTF8, reason: "MySQL has bytes where the target has text. They are read as UTF-8, without the NULs that pad a BINARY."}
}

func chooseTime(c *column, candidates []string) choice {
	counts := c.kin.counts
	best := slices.MinFunc(candidates, func(a, b string) int { return cmp.Compare(counts[against(a)], counts[against(b)]) })
	reason := "MySQL spells out a time where the target has a type for it."
	if mapping.NewRecoder(best, c.Column).Rule.Kind == conversion.UnixTime {
		reason = "MySQL has a number where the target has a time, and it is taken for Unix time."
	}
	switch {
	case 2*counts[against(best)] > counts[telling]:
		return choice{}
	case c.table.framework == mediaWiki && best == conversion.CompactUTC:
		return choice{conversion: best, reason: "MediaWiki writes its times in MySQL as 14 digits, in UTC."}
	case counts[telling] == 0:
		return choice{conversion: best, reason: reason + " No value shows the form yet, so make sure of it."}
	}
	return choice{conversion: best, reason: reason + " The values fit this form best."}
}

// unitWords has what ends the name of a column that counts in each unit.
var unitWords = map[string]*regexp.Regexp{
	conversion.Microseconds: regexp.MustCompile(`(?i)(^|_)(us|usecs?|micros|microsec(ond)?s?)$`),
	conversion.Milliseconds: regexp.MustCompile(`(?i)(^|_)(ms|msecs?|millis|millisec(ond)?s?)$`),
	conversion.Seconds:      regexp.MustCompile(`(?i)(^|_)(s|sec(ond)?s?)$`),
}

const djangoDuration = "Django stores a DurationField in MySQL as microseconds."

func chooseUnit(c *column, likeliest string) choice {
	const reason = "MySQL has a number where the target has a span of time."
	if c.isOfDjango(events.BigInt) {
		return choice{conversion: conversion.Microseconds, reason: djangoDuration}
	}
	for unit, word := range unitWords {
		if word.MatchString(c.Name) {
			return choice{conversion: unit, reason: reason + " The column's name gives the unit."}
		}
	}
	return choice{conversion: likeliest, lossy: true,
		reason: reason + ` The unit is a guess, and a wrong one changes every value. The choices are "seconds", "milliseconds" and "microseconds".`}
}

// confirmType names the target's own type in target.types, if it is of another kind and can read MySQL's values as they are.
func (f filler) confirmType(c *column) {
	t, i, to := c.table.Table, c.position, c.existing.Type
	isSpelt := c.Type.IsText() || c.Type == events.Binary || c.Type == events.VarBinary
	hasFraction := c.Type == events.Decimal || c.Type == events.Float || c.Type == events.Double
	reads := isSpelt && (to.Kind.IsExact() || to.Kind.IsFloat() || to.Kind.HasDate() || to.Kind.In(sqltype.Bool, sqltype.Time, sqltype.Interval)) ||
		hasFraction && to.Kind.IsInteger()
	if reads && c.Mask.Kind == "" && !f.given.IsChosen(t, i) && f.given.Compatibility(t, i, c.existing) == mapping.Clashes {
		f.enter("target.types", c.key, to.String(), fmt.Sprintf("The target has this type for MySQL's %s, and the entry says that it is meant. "+
			"A value that it cannot read, or would change, stops the stream.", mapping.TypeName(c.Column)))
	}
}

// enterConversions writes one rule for a type of bytes where that spares several entries, and names the other columns.
func (f filler) enterConversions(choices map[*column]choice) {
	enter := func(key string, chosen choice) bool {
		return f.recommend(settings.Recommendation{Setting: "target.convert", Key: key, Value: chosen.conversion, Reason: chosen.reason, Lossy: chosen.lossy})
	}
	ruled := map[*column]string{}
	for _, spell := range []func(*column) string{bytesType, sizedBytesType} { // the later, more precise rule wins
		groups := map[string][]*column{}
		for _, c := range f.columns(func(c *column) bool { return spell(c) != "" }) {
			groups[spell(c)] = append(groups[spell(c)], c)
		}
		for _, key := range slices.Sorted(maps.Keys(groups)) {
			chosen, found := commonest(groups[key], choices, ruled)
			isApt := chosen.conversion == conversion.UTF8 || strings.Contains(key, "(") // only its length marks a time
			if found && isApt && len(f.in.Given.Convert) == 0 && enter(key, chosen) {
				for _, c := range groups[key] {
					ruled[c] = chosen.conversion
				}
			}
		}
	}
	for _, c := range f.columns(func(c *column) bool { return choices[c].conversion != ruled[c] }) {
		enter(c.key, choices[c])
	}
}

func bytesType(c *column) string {
	if c.Type != events.Binary && c.Type != events.VarBinary && c.Type != events.Blob {
		return ""
	}
	return mapping.DeclaredType(c.Column).Name
}

func sizedBytesType(c *column) string {
	if c.Type != events.Binary && c.Type != events.VarBinary {
		return ""
	}
	return fmt.Sprintf("%s(%d)", c.Type, c.Length)
}

// suitsRule reports whether a conversion may reach columns that are added later. A wrong one must stop the stream, and hex digits never would.
func suitsRule(name string) bool { return name != conversion.ByteaText }

// commonest returns the choice that a rule for some columns should have. There is none if one of them
// must stay unconverted, since no entry could exempt it.
func commonest(columns []*column, choices map[*column]choice, ruled map[*column]string) (best choice, found bool) {
	const worthARule = 3
	spared := map[choice]int{}
	var served int
	for _, c := range columns {
		switch chosen := choices[c]; chosen.conversion {
		case "":
			return choice{}, false
		case ruled[c]:
			served++
		default:
			spared[chosen]++
			if suitsRule(chosen.conversion) && spared[chosen] > spared[best] {
				best = chosen
			}
		}
	}
	return best, spared[best]-served >= worthARule
}
