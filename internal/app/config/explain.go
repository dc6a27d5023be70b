package config

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/BurntSushi/toml"

	"github.com/replicant-cdc/replicant/settings"
)

// Clone returns a copy of the settings that a file can hold.
func (c *Config) Clone() (*Config, error) {
	var text strings.Builder
	if err := c.WriteTOML(&text); err != nil {
		return nil, err
	}
	clone := new(Config)
	_, err := toml.Decode(text.String(), clone)
	return clone, err
}

// Adopt adds recommended settings to c.
func (c *Config) Adopt(recommendations []settings.Recommendation) error {
	all := c.Settings()
	for _, r := range recommendations {
		s, known := all.Named(r.Setting)
		switch {
		case !known:
			return fmt.Errorf("there is no setting %q", r.Setting)
		case HasReference(r.Value):
			return fmt.Errorf("%s would be read as a reference to a variable or a file: give that name another spelling in the database", r)
		}
		if err := s.Add(r.Key, r.Value); err != nil {
			return fmt.Errorf("%s: %w", r.Setting, err)
		}
	}
	return nil
}

// WriteExplained is WriteTOML with paragraphs of comment first, and the reason above each setting that was recommended.
func (c *Config) WriteExplained(w io.Writer, preface []string, recommendations []settings.Recommendation) error {
	var plain, out strings.Builder
	if err := c.WriteTOML(&plain); err != nil {
		return err
	}
	for _, paragraph := range preface {
		out.WriteString(comment(paragraph) + "\n")
	}
	reasons := reasonsOf(recommendations)
	// The encoder writes no comments, and gives each header and each setting one line.
	var table string
	var above []string
	isFirst := true
	for line := range strings.Lines(plain.String()) {
		switch own := reasons[table+leadingKey.FindString(line)]; {
		case line == "\n": // a header brings its own
		case strings.HasPrefix(line, "["):
			if !isFirst {
				out.WriteString("\n")
			}
			out.WriteString(line)
			table, above, isFirst = strings.Trim(line, "[]\n")+".", nil, true
		default:
			if !slices.Equal(own, above) {
				out.WriteString(explanation(own, isFirst))
			}
			out.WriteString(line)
			above, isFirst = own, false
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// reasonsOf returns the reasons by the settings' keys, as the encoder spells them. A list has one for each element that was added.
func reasonsOf(recommendations []settings.Recommendation) map[string][]string {
	reasons := map[string][]string{}
	for _, r := range recommendations {
		key := toml.Key(strings.Split(r.Setting, "."))
		if r.Key != "" {
			key = append(key, r.Key)
		}
		if r.Lossy {
			r.Reason = "LOSES OR CHANGES DATA. " + r.Reason
		}
		reasons[key.String()] = append(reasons[key.String()], r.Reason)
	}
	return reasons
}

var leadingKey = regexp.MustCompile(`^("(?:[^"\\]|\\.)*"|[^ ]*)`)

// explanation sets some settings apart from those before them, and gives their reasons.
func explanation(reasons []string, isFirst bool) (text string) {
	if !isFirst {
		text = "\n"
	}
	for _, reason := range reasons {
		text += comment(reason)
	}
	return text
}

// comment wraps text into lines of comment. A table's name may hold a line end, which must not end one early.
func comment(text string) string {
	const width = 110
	var out strings.Builder
	line := "#"
	for _, word := range strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }) {
		if len(line)+1+len(word) > width && line != "#" {
			out.WriteString(line + "\n")
			line = "#"
		}
		line += " " + word
	}
	return out.String() + line + "\n"
}
