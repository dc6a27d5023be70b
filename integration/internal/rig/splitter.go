package rig

import (
	"strings"
	"unicode"
)

// splitter cuts a MySQL script into statements. Comments inside a statement are kept, because the
// binlog keeps them too.
type splitter struct {
	rest           string
	delimiter      string
	plainBackslash bool // NO_BACKSLASH_ESCAPES is on
}

func (s *splitter) next() (statement string, ok bool) {
	for {
		s.rest = strings.TrimLeftFunc(s.rest, unicode.IsSpace)
		const keyword = "delimiter "
		switch {
		case s.rest == "":
			return "", false
		case startsLineComment(s.rest):
			_, s.rest, _ = strings.Cut(s.rest, "\n")
		case len(s.rest) > len(keyword) && strings.EqualFold(s.rest[:len(keyword)], keyword):
			var line string
			line, s.rest, _ = strings.Cut(s.rest[len(keyword):], "\n")
			if fields := strings.Fields(line); len(fields) > 0 {
				s.delimiter = fields[0]
			}
		default:
			end := 0
			for end < len(s.rest) && !strings.HasPrefix(s.rest[end:], s.delimiter) {
				end += s.tokenLength(s.rest[end:])
			}
			statement, s.rest = s.rest[:end], strings.TrimPrefix(s.rest[end:], s.delimiter)
			if statement != "" {
				return strings.TrimRightFunc(statement, unicode.IsSpace), true
			}
		}
	}
}

// tokenLength is the length of the quoted text or comment that text starts with, else 1.
func (s *splitter) tokenLength(text string) int {
	through := func(from int, end string) int {
		if i := strings.Index(text[from:], end); i >= 0 {
			return from + i + len(end)
		}
		return len(text)
	}
	switch quote := text[0]; {
	case startsLineComment(text):
		return through(0, "\n")
	case strings.HasPrefix(text, "/*") && !strings.HasPrefix(text, "/*!"):
		return through(2, "*/")
	case quote == '\'' || quote == '"' || quote == '`':
		for i := 1; i < len(text); i++ {
			if text[i] == quote {
				return i + 1
			}
			if text[i] == '\\' && quote != '`' && !s.plainBackslash {
				i++
			}
		}
		return len(text)
	}
	return 1
}

func startsLineComment(text string) bool {
	return text[0] == '#' || strings.HasPrefix(text, "--") && (len(text) == 2 || text[2] <= ' ')
}
