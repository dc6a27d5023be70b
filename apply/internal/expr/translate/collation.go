package translate

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/internal/base/collation"
)

// purpose says how much of a collation a comparison heeds.
type purpose uint8

const (
	// forEquality heeds all of it: case, accents, letters such as ß that stand for two, and trailing spaces.
	forEquality purpose = iota
	// forLike goes character by character.
	forLike
	// forSearch ignores only case.
	forSearch
)

// folded returns SQL for strings of one collation, which is equal in the target where MySQL takes them for equal.
// The target has no such collation, so each letter is replaced by one that stands for all its equals.
func folded(t *translator, p purpose, values ...value) []string {
	if values[0].class != classText {
		return sqlOf(values)
	}
	f := foldingOf(t, p, values)
	list := make([]string, len(values))
	for i, v := range values {
		if v.isLiteral {
			list[i] = postgres.Literal(f.apply(v.literal))
		} else {
			list[i] = f.sql(t, v.sql)
		}
	}
	return list
}

// folding is the steps that give all equal texts one spelling.
type folding struct {
	lowers, trims bool
	// letters has the replacement of each, which may be several letters.
	letters map[rune]string
}

func foldingOf(t *translator, p purpose, values []value) (f folding) {
	c := rulesOf(t, values[0].collation)
	if c == nil {
		return f
	}
	var constants []string
	for _, v := range values {
		if v.isLiteral {
			constants = append(constants, v.literal)
		}
	}
	f.lowers, f.trims = ignoresCase(c), c.PadSpace && p == forEquality
	f.letters = map[rune]string{}
	if p != forSearch {
		f.letters = equalLetters(c, strings.Join(constants, ""), p == forEquality)
	}
	if f.lowers && t.lacksCase() {
		for capital, small := range casesBeyondASCII(unicode.ToLower) {
			f.letters[capital] = f.apply(small)
		}
	}
	if len(values)-len(constants) > 1 {
		return f
	}
	// Beside constants, only the steps that can lead to their letters matter. That keeps the SQL short.
	wanted := f.apply(strings.Join(constants, " "))
	maps.DeleteFunc(f.letters, func(_ rune, to string) bool { return !strings.Contains(wanted, to) })
	f.lowers = f.lowers && (len(f.letters) > 0 || strings.ContainsFunc(wanted, unicode.IsLetter))
	return f
}

// rulesOf returns a collation, or nil if it has refused it.
func rulesOf(t *translator, name string) *collation.Collation {
	c, known := collation.Lookup(name)
	if !known || ignoresCase(c) && c.Compare([]byte("i"), []byte("I")) != 0 { // lower would not do for Turkish
		t.refuse("it compares text under the collation %s", name)
		return nil
	}
	return c
}

func ignoresCase(c *collation.Collation) bool { return c.Compare([]byte("a"), []byte("A")) == 0 }

// europeanLetters are the ranges whose accents are folded: ASCII, Latin-1, Latin Extended-A, Greek and Cyrillic.
// All of a collation's replacements would make a statement of hundreds of kilobytes.
var europeanLetters = [][2]rune{{'A', 'z'}, {'À', 'ſ'}, {'Ά', 'ώ'}, {'Ѐ', 'џ'}}

// replacements holds each collation's pieces, which are slow to work out.
var replacements sync.Map

// equalLetters returns what stands for each European letter, and for each letter of a text, where that is not the letter itself.
// It is one letter, or with expansions also several.
func equalLetters(c *collation.Collation, text string, expansions bool) map[rune]string {
	cached, _ := replacements.LoadOrStore(c, sync.OnceValue(c.Replacements))
	pieces := cached.(func() collation.Replacements)().Pieces
	letters, lowers := map[rune]string{}, ignoresCase(c)
	add := func(r rune) {
		if lowers {
			r = unicode.ToLower(r)
		}
		to := pieces[string(r)]
		if lowers {
			to = strings.ToLower(to)
		}
		areLetters := !strings.ContainsFunc(string(r)+to, func(r rune) bool { return !unicode.IsLetter(r) })
		if count := utf8.RuneCountInString(to); areLetters && to != string(r) && (count == 1 || count > 1 && expansions) {
			letters[r] = to
		}
	}
	for _, span := range europeanLetters {
		for r := span[0]; r <= span[1]; r++ {
			add(r)
		}
	}
	for _, r := range text {
		add(r)
	}
	return letters
}

func (f folding) apply(text string) string {
	if f.lowers {
		text = strings.ToLower(text)
	}
	if f.trims {
		text = strings.TrimRight(text, " ")
	}
	var spelling strings.Builder
	for _, r := range text {
		if to, found := f.letters[r]; found {
			spelling.WriteString(to)
		} else {
			spelling.WriteRune(r)
		}
	}
	return spelling.String()
}

// sql does in the target what apply does.
func (f folding) sql(t *translator, sql string) string {
	if f.lowers {
		sql = invoke("lower", cased(t, sql))
	}
	if f.trims {
		sql = invoke("rtrim", sql, "' '")
	}
	return replaced(sql, f.letters)
}

// replaced returns SQL for text in which some letters are replaced.
func replaced(sql string, letters map[rune]string) string {
	var from, to string
	for _, r := range slices.Sorted(maps.Keys(letters)) {
		if replacement := letters[r]; utf8.RuneCountInString(replacement) == 1 {
			from, to = from+string(r), to+replacement
		} else {
			sql = invoke("replace", sql, postgres.Literal(string(r)), postgres.Literal(replacement))
		}
	}
	if from == "" {
		return sql
	}
	return invoke("translate", sql, postgres.Literal(from), postgres.Literal(to))
}

// cased returns text in a collation of the target that knows the case of all letters.
func cased(t *translator, sql string) string {
	if t.CaseCollation == "" {
		return sql
	}
	return infix("COLLATE", sql, postgres.Quote(t.CaseCollation))
}

func (s Servers) lacksCase() bool { return s.ASCIICase && s.CaseCollation == "" }

// changeCase returns SQL for the function lower or upper, whose twin in Go is change.
func changeCase(t *translator, function string, change func(rune) rune, sql string) string {
	sql = invoke(function, cased(t, sql))
	if t.lacksCase() {
		return replaced(sql, casesBeyondASCII(change))
	}
	return sql
}

// casesBeyondASCII returns the European letters whose case a function changes, each with the result.
func casesBeyondASCII(change func(rune) rune) map[rune]string {
	letters := map[rune]string{}
	for _, span := range europeanLetters[1:] {
		for r := span[0]; r <= span[1]; r++ {
			if change(r) != r {
				letters[r] = string(change(r))
			}
		}
	}
	return letters
}

// inOrder returns SQL for strings of one collation, which the target orders as MySQL does.
func inOrder(t *translator, values []value) []string {
	name := values[0].collation
	isEmpty := func(v value) bool { return v.isLiteral && v.literal == "" }
	switch {
	case values[0].class != classText:
		return sqlOf(values)
	case len(values) == 2 && slices.ContainsFunc(values, isEmpty): // nothing comes before it in any collation
	case !strings.HasSuffix(name, "_bin") || !isUTF8(name) && !strings.HasPrefix(name, "ascii_"):
		t.refuse("it orders text under the collation %s", name)
	}
	list := folded(t, forEquality, values...)
	for i := range list {
		if !t.isCockroachDB() { // which always orders by bytes
			list[i] = infix("COLLATE", list[i], `"C"`)
		}
	}
	return list
}
