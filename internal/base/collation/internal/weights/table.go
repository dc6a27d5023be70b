// Package weights holds what a server's WEIGHT_STRING gives for each character, and the files that store it.
package weights

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"
	"sort"
	"unicode/utf8"
)

// MaxLevels is the most levels that a collation compares: letters, then accents, then case.
const MaxLevels = 3

// Weights holds, for each level, big-endian numbers of the table's width. It has none for what the level ignores.
type Weights [MaxLevels]string

// Run gives the weights of the characters from First to Last.
type Run struct {
	First, Last rune
	Weights     Weights
	// Counts means that the last weight of the first level goes up by one with each character.
	Counts bool
}

// Append appends the weights that the run, continued if need be, has for r.
func (u *Run) Append(dst []byte, r rune, level int) []byte {
	dst = append(dst, u.Weights[level]...)
	if u.Counts && level == 0 {
		add(dst[len(dst)-len(u.Weights[0]):], uint16(r-u.First))
	}
	return dst
}

// tail returns the number in the last two bytes of weights.
func tail(weights []byte) uint16 {
	switch len(weights) {
	case 0:
		return 0
	case 1:
		return uint16(weights[0])
	}
	return binary.BigEndian.Uint16(weights[len(weights)-2:])
}

// add adds n to the tail of weights.
func add(weights []byte, n uint16) {
	switch sum := tail(weights) + n; len(weights) {
	case 0:
	case 1:
		weights[0] = byte(sum)
	default:
		binary.BigEndian.PutUint16(weights[len(weights)-2:], sum)
	}
}

// Contraction is several characters that are weighed as one, such as Czech "ch".
type Contraction struct {
	Text    string
	Weights Weights
}

// Table holds the weights of one collation.
type Table struct {
	// Width is the size of a weight in bytes.
	Width, Levels int
	// Base, if set, has the weights of the characters that Runs leaves out. BaseName names its file.
	Base     *Table
	BaseName string
	// Runs is in the order of the characters.
	Runs []Run

	// contractions lists them by their first character, the longest first.
	contractions map[rune][]Contraction
	// plain spares the searches for the ASCII characters that begin no contraction.
	plain [utf8.RuneSelf]*Run
}

// Contract adds or replaces a contraction. A table does not look for them in its base.
func (t *Table) Contract(c Contraction) {
	if t.contractions == nil {
		t.contractions = map[rune][]Contraction{}
	}
	first, _ := utf8.DecodeRuneInString(c.Text)
	list := append(slices.DeleteFunc(t.contractions[first], func(old Contraction) bool { return old.Text == c.Text }), c)
	slices.SortStableFunc(list, func(a, b Contraction) int { return len(b.Text) - len(a.Text) })
	t.contractions[first] = list
	if first < utf8.RuneSelf {
		t.plain[first] = nil
	}
}

// Index makes ASCII quick to weigh. Call it when the runs are complete.
func (t *Table) Index() {
	for r := range rune(utf8.RuneSelf) {
		if t.contractions[r] == nil {
			t.plain[r] = t.find(r)
		}
	}
}

func (t *Table) find(r rune) *Run {
	for ; t != nil; t = t.Base {
		i := sort.Search(len(t.Runs), func(i int) bool { return t.Runs[i].Last >= r })
		if i < len(t.Runs) && t.Runs[i].First <= r {
			return &t.Runs[i]
		}
	}
	return nil
}

// AppendRune appends the weights of a character that stands alone. One that the character
// set lacks cannot be in a column, so it only has to differ from all others.
func (t *Table) AppendRune(dst []byte, r rune, level int) []byte {
	if run := t.find(r); run != nil {
		return run.Append(dst, r, level)
	}
	return binary.BigEndian.AppendUint32(append(dst, 0xFF, 0xFF), uint32(r))
}

// Append appends the weights of text at one level.
func (t *Table) Append(dst, text []byte, level int) []byte {
	for len(text) > 0 {
		if b := text[0]; b < utf8.RuneSelf && t.plain[b] != nil {
			dst, text = t.plain[b].Append(dst, rune(b), level), text[1:]
			continue
		}
		r, size := utf8.DecodeRune(text)
		if c := t.contractionAt(r, text); c != nil {
			dst, text = append(dst, c.Weights[level]...), text[len(c.Text):]
		} else {
			dst, text = t.AppendRune(dst, r, level), text[size:]
		}
	}
	return dst
}

// Span returns the size of the character or contraction that text begins with.
func (t *Table) Span(text []byte) int {
	r, size := utf8.DecodeRune(text)
	if c := t.contractionAt(r, text); c != nil {
		return len(c.Text)
	}
	return size
}

func (t *Table) contractionAt(first rune, text []byte) *Contraction {
	list := t.contractions[first]
	for i := range list {
		if c := &list[i]; len(c.Text) <= len(text) && string(text[:len(c.Text)]) == c.Text {
			return c
		}
	}
	return nil
}

// Contractions returns those that begin with a character.
func (t *Table) Contractions(first rune) []Contraction { return t.contractions[first] }

// Seek returns a character from first to last such that none before it has first-level weights
// which begin the weights given. It returns false if that holds of them all.
func (t *Table) Seek(first, last rune, weights []byte) (found rune, ok bool) {
	var room [64]byte
	for ; t != nil; t = t.Base {
		start := sort.Search(len(t.Runs), func(i int) bool { return t.Runs[i].Last >= first })
		for i := start; i < len(t.Runs) && t.Runs[i].First <= last; i++ {
			run := &t.Runs[i]
			size, r := len(run.Weights[0]), max(first, run.First)
			if size > len(weights) {
				continue
			}
			if run.Counts {
				steps := tail(weights[:size]) - tail([]byte(run.Weights[0]))
				if size == 1 {
					steps &= 0xFF
				}
				r = run.First + rune(steps)
			}
			if first <= r && r <= min(last, run.Last) && bytes.Equal(run.Append(room[:0], r, 0), weights[:size]) {
				found, ok, last = r, true, r
				break
			}
		}
	}
	return found, ok
}

// AllContractions yields the contractions in no order.
func (t *Table) AllContractions() iter.Seq[*Contraction] {
	return func(yield func(*Contraction) bool) {
		for _, list := range t.contractions {
			for i := range list {
				if !yield(&list[i]) {
					return
				}
			}
		}
	}
}

// Has reports whether the character set has a character.
func (t *Table) Has(r rune) bool { return t.find(r) != nil }
