package switchover

import (
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
)

// Script writes what a cutover does as SQL, with all else in comments.
type Script struct{ Out io.Writer }

// Statement writes one statement.
func (s Script) Statement(sql string) { fmt.Fprintf(s.Out, "%s;\n", change.Abridge(sql)) }

// Comment writes one line. Control characters become spaces, so that no name can end the comment.
func (s Script) Comment(format string, args ...any) {
	fmt.Fprintln(s.Out, "--", strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, fmt.Sprintf(format, args...)))
}

// Lines writes a text of several lines as comments.
func (s Script) Lines(indent, text string) {
	for line := range strings.Lines(text) {
		s.Comment("%s%s", indent, strings.TrimRight(line, "\r\n"))
	}
}

// Losses lists in full what is not carried over. Losses of one kind and reason share a heading.
func (s Script) Losses(losses []change.Loss) {
	if len(losses) > 0 {
		s.Comment("Not carried over:")
	}
	for _, group := range change.GroupLosses(losses) {
		first := group[0]
		if len(group) == 1 {
			s.Comment("  %s", first)
			s.Lines("      ", first.Source)
			continue
		}
		s.Comment("  %s", strings.TrimSuffix(fmt.Sprintf("%s (%d): %s", first.Kind, len(group), first.Reason), " "))
		for _, l := range group {
			if l.Detail == "" {
				s.Comment("    %s", l.Place())
			} else {
				s.Comment("    %s (%s)", l.Place(), l.Detail)
			}
			s.Lines("      ", l.Source)
		}
	}
}

// Advice lists what the user must do.
func (s Script) Advice(advice []change.Advice) {
	for _, a := range advice {
		s.Comment("%s", a.Text)
		for _, sql := range a.SQL {
			s.Lines("  ", strings.TrimSuffix(sql, ";")+";")
		}
	}
}
