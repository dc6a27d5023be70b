package collation

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/internal/base/charset"
)

// form follows the recipe in the comment of Replacements.
func form(c *Collation, r Replacements, text string) string {
	const longestContraction = 6
	var b strings.Builder
	for rest := []rune(text); len(rest) > 0; {
		size := min(longestContraction, len(rest))
		replacement, found := r.Pieces[string(rest[:size])]
		for !found && size > 1 {
			size--
			replacement, found = r.Pieces[string(rest[:size])]
		}
		switch {
		case found:
		case rest[0] > lastBasic && r.Supplementary != "":
			replacement = r.Supplementary
		default:
			replacement = string(rest[0])
		}
		b.WriteString(replacement)
		rest = rest[size:]
	}
	if c.PadSpace {
		return strings.TrimRight(b.String(), " ")
	}
	return b.String()
}

func TestReplacementsGiveEqualTextsOneForm(t *testing.T) {
	letters := []rune("aAäÄåeEéæsSßcChHiIıİ[ \u00a0\x01\x02\u0301ийЙ一⼀豈\uf900🍣🍺ﬁf1;")
	for name, complete := range map[string]bool{
		"utf8mb4_0900_ai_ci": true, "utf8mb4_general_ci": true, "utf8mb3_unicode_ci": true, "utf8mb4_uca1400_ai_ci": true,
		"utf8mb4_czech_ci": true, "utf8mb4_turkish_ci": true, "utf8mb4_da_0900_ai_ci": true, "latin1_swedish_ci": true,
		"latin1_german2_ci": true, "utf8mb4_bin": true, "utf8mb4_0900_as_ci": false, "utf8mb4_uca1400_ai_cs": false,
	} {
		c, _ := Lookup(name)
		set, _ := charset.Lookup(charset.OfCollation(name))
		r, random := c.Replacements(), rand.New(rand.NewPCG(1, 2))
		byForm, byKey := map[string]string{}, map[string]string{}
		for range 20_000 {
			var text string
			for range random.IntN(4) {
				if letter := letters[random.IntN(len(letters))]; set.Codes(letter) > 0 {
					text += string(letter)
				}
			}
			f, key := form(c, r, text), string(c.AppendKey(nil, []byte(text)))
			if other, seen := byForm[f]; seen && c.Compare([]byte(other), []byte(text)) != 0 {
				t.Fatalf("%s: %q and %q differ, and both have the form %q", name, other, text, f)
			}
			if other, seen := byKey[key]; seen && complete && form(c, r, other) != f {
				t.Fatalf("%s: %q and %q are equal, and have the forms %q and %q", name, other, text, form(c, r, other), f)
			}
			byForm[f], byKey[key] = text, text
		}
	}
}
