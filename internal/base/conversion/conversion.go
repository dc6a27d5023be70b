// Package conversion reads the values of target.convert, which say what a column's bytes, numbers or text stand for.
package conversion

import (
	"errors"
	"strings"
)

// The conversions that have a name, and the commonest format.
const (
	UTF8             = "utf8"
	Hex              = "hex"
	ByteaText        = "bytea_text"
	Microseconds     = "microseconds"
	Milliseconds     = "milliseconds"
	Seconds          = "seconds"
	UnixMicroseconds = "unix_microseconds"
	UnixMilliseconds = "unix_milliseconds"
	UnixSeconds      = "unix_seconds"
	Shortest         = "shortest"
	CompactUTC       = "utc:%Y%m%d%H%i%s"
)

// Kind says what a conversion reads, and what it makes of that.
type Kind uint8

// The kinds.
const (
	// DecodedBytes are text in UTF-8, and HexBytes are written as hex.
	DecodedBytes Kind = iota
	HexBytes
	// Duration and UnixTime are counts of a Unit.
	Duration
	UnixTime
	// UTCText and LocalText are times in a Format.
	UTCText
	LocalText
	// ShortestFloat is a FLOAT that stands for the shortest decimal which reads as it.
	ShortestFloat
)

// Rule is one conversion.
type Rule struct {
	Kind Kind
	// Prefix comes before the digits of HexBytes.
	Prefix string
	// Unit is in microseconds.
	Unit   int64
	Format Format

	text string
}

var named = map[string]Rule{
	UTF8:             {Kind: DecodedBytes},
	Hex:              {Kind: HexBytes},
	ByteaText:        {Kind: HexBytes, Prefix: `\x`},
	Microseconds:     {Kind: Duration, Unit: 1},
	Milliseconds:     {Kind: Duration, Unit: 1e3},
	Seconds:          {Kind: Duration, Unit: 1e6},
	UnixMicroseconds: {Kind: UnixTime, Unit: 1},
	UnixMilliseconds: {Kind: UnixTime, Unit: 1e3},
	UnixSeconds:      {Kind: UnixTime, Unit: 1e6},
	Shortest:         {Kind: ShortestFloat},
}

var formatted = map[string]Kind{"utc": UTCText, "local": LocalText}

// Parse reads a conversion as the setting has it.
func Parse(text string) (Rule, error) {
	name, layout, hasLayout := strings.Cut(text, ":")
	name = strings.ToLower(strings.TrimSpace(name))
	if rule, found := named[name]; found && !hasLayout {
		rule.text = name
		return rule, nil
	}
	if kind, found := formatted[name]; found {
		format, err := parseFormat(layout)
		return Rule{Kind: kind, Format: format, text: name + ":" + layout}, err
	}
	if strings.Contains(text, "%") {
		return Rule{}, errors.New(`put "utc:" before the format if the times are in UTC, or "local:" if they are in target.datetime_zone`)
	}
	return Rule{}, errors.New(`use "utf8", "hex", "bytea_text", "microseconds", "milliseconds", "seconds", ` +
		`"unix_microseconds", "unix_milliseconds", "unix_seconds", "shortest", or a format such as "` + CompactUTC + `"`)
}

// String returns the rule as the setting has it.
func (r Rule) String() string { return r.text }
