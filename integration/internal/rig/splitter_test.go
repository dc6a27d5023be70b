package rig

import (
	"slices"
	"testing"
)

func TestSplitter(t *testing.T) {
	for script, want := range map[string][]string{
		"a; b ;;\nc":                        {"a", "b", "c"},
		"-- it's;\n# x;\na;\n--":            {"a"},
		"a -- it's;\n b; c--1;":             {"a -- it's;\n b", "c--1"},
		"/* ;' */ a; /*!50700 b ';' */;":    {"/* ;' */ a", "/*!50700 b ';' */"},
		`a 'x'';\';' ";"; b`:                {`a 'x'';\';' ";"`, "b"},
		"a `;\\`; b":                        {"a `;\\`", "b"},
		"delimiter $$\na; b$$\nDELIMITER ;": {"a; b"},
		"a 'open; b":                        {"a 'open; b"},
	} {
		var got []string
		s := splitter{rest: script, delimiter: ";"}
		for statement, ok := s.next(); ok; statement, ok = s.next() {
			got = append(got, statement)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q splits into %q, want %q", script, got, want)
		}
	}
}
