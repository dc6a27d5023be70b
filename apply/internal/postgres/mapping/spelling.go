package mapping

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
)

// Spelling is what a uuid forgets of the text that it was read from: its form, and the case of its letters.
// A trait is empty if a text does not show it, or if the source ignores it too.
type Spelling [2]string

const (
	hyphenated = "with hyphens"
	plain      = "without hyphens"
	raw        = "as 16 bytes"

	lowerCase = "in lower case"
	upperCase = "in upper case"
	mixed     = "in mixed case"
)

const uuidDigits, uuidCharacters = 32, 36

func ignoresCase(c *events.Column) bool { return strings.HasSuffix(c.Collation, "_ci") }

// ForgetsSpelling reports whether the column is in the key, and two of its values can be one uuid in the target.
func (c *Codec) ForgetsSpelling() bool {
	from := c.Source
	if !c.inKey || c.Target.Type.Kind != sqltype.UUID || !from.Type.IsText() && !c.decodes {
		return false
	}
	return from.Length == 0 || from.Length >= uuidCharacters || from.Length >= uuidDigits && !ignoresCase(from)
}

// Respell returns the spelling that the column is held to once it has had v. Its error says that v is spelt otherwise.
func (c *Codec) Respell(held Spelling, v events.Value) (Spelling, error) {
	next := held
	for i, trait := range c.spelling(v.Bytes()) {
		switch {
		case trait == mixed:
			return held, c.misspelt(held, "has a UUID "+mixed)
		case held[i] == "":
			next[i] = trait
		case trait != "" && trait != held[i]:
			return held, c.misspelt(held, fmt.Sprintf("has had UUIDs %s and now has one %s", held[i], trait))
		}
	}
	return next, nil
}

func (c *Codec) spelling(text []byte) (s Spelling) {
	switch len(text) {
	case uuidBytes:
		return Spelling{raw}
	case uuidDigits:
		s[0] = plain
	case uuidCharacters:
		s[0] = hyphenated
	}
	if ignoresCase(c.Source) {
		return s
	}
	switch lower, upper := bytes.ContainsAny(text, "abcdef"), bytes.ContainsAny(text, "ABCDEF"); {
	case lower && upper:
		s[1] = mixed
	case lower:
		s[1] = lowerCase
	case upper:
		s[1] = upperCase
	}
	return s
}

func (c *Codec) misspelt(held Spelling, what string) error {
	want := losslessType(c.Source)
	using := uuidAs(want, postgres.Quote(c.Target.Name), held)
	return fmt.Errorf("key column %q of %s %s, and uuid in the target forgets the spelling, which could make two rows one: "+
		"make the column %s (%s)",
		c.Source.Name, c.table, what, want, alterType(c.mapper.Table(c.table), &c.Target, want, using))
}

// uuidAs returns the expression that spells a uuid as text or as bytea.
func uuidAs(want sqltype.Type, expr string, s Spelling) string {
	expr += "::text"
	if s[0] == plain || s[0] == raw {
		expr = "replace(" + expr + ", '-', '')"
	}
	if s[1] == upperCase {
		expr = "upper(" + expr + ")"
	}
	switch {
	case want.Kind != sqltype.Bytea:
		return expr
	case s[0] == raw:
		return "decode(" + expr + ", 'hex')"
	}
	return "convert_to(" + expr + ", 'UTF8')"
}

// AdviseBytes returns the statement that makes a text column bytea, which holds NUL. With hasReplaced, each U+FFFD in it was a NUL.
func AdviseBytes(c *Codec, hasReplaced bool) string {
	using := "convert_to(" + postgres.Quote(c.Target.Name) + "::text, 'UTF8')"
	if hasReplaced {
		using = `decode(replace(encode(` + using + `, 'escape'), E'\\357\\277\\275', E'\\000'), 'escape')`
	}
	return alterType(c.mapper.Table(c.table), &c.Target, sqltype.Of(sqltype.Bytea), using)
}
