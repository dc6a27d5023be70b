package collation

import (
	"fmt"
	"strings"
	"unicode/utf16"
)

// Replacements lets a server that lacks a collation tell which texts are equal under it. The form of a text is what results when,
// from left to right, the longest piece that is in Pieces is replaced. Under PadSpace, spaces at its end are then removed.
//
// Texts with the same form are always equal. The reverse holds too, except for a Hangul syllable and its letters, and,
// where accents count, for a character and a sequence of several, such as é and e with a combining accent.
type Replacements struct {
	// Pieces has characters and contractions. Any other character stands for itself.
	Pieces map[string]string
	// Supplementary, if set, replaces every character beyond U+FFFF. Older collations hold them all equal.
	Supplementary string
}

const (
	lastBasic = 0xFFFF
	// Beyond the plane of ideographs, only the tags and variation selectors have no weight of their own.
	lastIdeograph, firstTag, lastTag = 0x2FFFF, 0xE0000, 0xE01EF
	// The syllables would make Pieces three times as large.
	firstHangul, lastHangul = 0xAC00, 0xD7A3
	// escape begins what stands for a weight that no character has by itself. It never stands for itself.
	escape = "\x01"
)

// Replacements returns the collation's, which takes some tens of milliseconds.
func (c *Collation) Replacements() Replacements {
	r := Replacements{Pieces: map[string]string{}}
	if c.table == nil {
		return r
	}
	mergesSupplementary := !c.basicPlane && c.Compare([]byte("\U0001F363"), []byte("\U00020000")) == 0
	characters := c.characters(!c.basicPlane && !mergesSupplementary)
	units, symbols := make([][]string, len(characters)), make(map[string]string, len(characters))
	for i, character := range characters {
		units[i] = c.units(character)
		if len(units[i]) != 1 || character == escape {
			continue
		}
		if _, taken := symbols[units[i][0]]; !taken || character == " " || "a" <= character && character <= "z" {
			symbols[units[i][0]] = character
		}
	}
	spell := func(units []string) string {
		var form strings.Builder
		for _, unit := range units {
			if symbol, found := symbols[unit]; found {
				form.WriteString(symbol)
			} else {
				fmt.Fprintf(&form, "%s%x;", escape, unit)
			}
		}
		return form.String()
	}
	for i, character := range characters {
		if form := spell(units[i]); form != character {
			r.Pieces[character] = form
		}
	}
	for contraction := range c.table.AllContractions() {
		r.Pieces[contraction.Text] = spell(c.units(contraction.Text))
	}
	if mergesSupplementary {
		r.Supplementary = spell(c.units("\U00020000"))
	}
	return r
}

// characters returns, in order, those that may equal others.
func (c *Collation) characters(supplementary bool) (all []string) {
	ranges := [][2]rune{{1, firstHangul - 1}, {lastHangul + 1, lastBasic}}
	if supplementary {
		ranges = append(ranges, [2]rune{lastBasic + 1, lastIdeograph}, [2]rune{firstTag, lastTag})
	}
	for _, span := range ranges {
		for r := span[0]; r <= span[1]; r++ {
			if !utf16.IsSurrogate(r) && c.table.Has(r) {
				all = append(all, string(r))
			}
		}
	}
	return all
}

// units splits the weights of a character or a contraction into those of single letters, as ß has two of s.
// With several levels nothing tells which weights belong together, so they stay one unit.
func (c *Collation) units(piece string) (units []string) {
	if len(c.levels) > 1 {
		levels := make([]string, len(c.levels))
		for i, l := range c.levels {
			levels[i] = fmt.Sprintf("%x", c.weigh(nil, []byte(piece), l.number))
		}
		if strings.Join(levels, "") == "" {
			return nil
		}
		return []string{strings.Join(levels, " ")}
	}
	const implicit = 0xFB // Unicode's algorithm gives an ideograph two weights, the first of which begins with this byte
	width := len(c.levels[0].pad)
	for weights := c.weigh(nil, []byte(piece), 0); len(weights) > 0; {
		size := width
		if width == 2 && weights[0] == implicit {
			size = min(2*width, len(weights))
		}
		units, weights = append(units, string(weights[:size])), weights[size:]
	}
	return units
}
