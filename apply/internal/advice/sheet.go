package advice

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/replicant-cdc/replicant/internal/base/describe"
	"github.com/replicant-cdc/replicant/settings"
)

// sheet is advice that is being written. Its Settings keep in step with its recommendations.
type sheet struct{ Advice }

func newSheet(given settings.Target) *sheet {
	return (&sheet{Advice{Settings: given}}).clone()
}

func (s *sheet) clone() *sheet {
	c := *s
	c.Recommendations, c.Notes, c.LeftOut = slices.Clone(s.Recommendations), slices.Clone(s.Notes), slices.Clone(s.LeftOut)
	c.conversions = map[*column]string{}
	for _, entries := range []*map[string]string{&c.Settings.Databases, &c.Settings.Tables, &c.Settings.Columns, &c.Settings.Types, &c.Settings.Convert} {
		*entries = maps.Clone(*entries)
	}
	c.Settings.ColumnRules.Exclude = slices.Clone(s.Settings.ColumnRules.Exclude)
	return &c
}

// recommend adds a setting of [target], unless that has a value already. It reports whether it did.
func (s *sheet) recommend(r settings.Recommendation) bool {
	setting, known := describe.Of(&s.Settings, "target").Named(r.Setting)
	if !known {
		panic("advice: there is no setting " + r.Setting)
	}
	if setting.Has(r.Key) {
		return false
	}
	if err := setting.Add(r.Key, r.Value); err != nil {
		panic("advice: " + err.Error())
	}
	s.Recommendations = append(s.Recommendations, r)
	return true
}

// set recommends a plain setting that changes no data.
func (s *sheet) set(setting, value, reason string) { s.enter(setting, "", value, reason) }

// enter recommends an entry of a map that changes no data.
func (s *sheet) enter(setting, key, value, reason string) bool {
	return s.recommend(settings.Recommendation{Setting: setting, Key: key, Value: value, Reason: reason})
}

// leaveOutTable adds a table to source.exclude.
func (s *sheet) leaveOutTable(t *table, reason string) {
	entry := t.String()
	if !plainName.MatchString(t.Database + t.Name) {
		entry = "/" + exactly(entry) + "/"
	}
	s.LeftOut = append(s.LeftOut, t.TableName)
	s.Recommendations = append(s.Recommendations, settings.Recommendation{Setting: "source.exclude", Value: entry, Reason: reason})
}

// leaveOutColumn adds a column to columns.exclude.
func (s *sheet) leaveOutColumn(c *column, reason string, lossy bool) {
	entry := exactly(c.String())
	s.Settings.ColumnRules.Exclude = append(s.Settings.ColumnRules.Exclude, entry)
	s.Recommendations = append(s.Recommendations,
		settings.Recommendation{Setting: "columns.exclude", Value: entry, Reason: reason, Lossy: lossy, Columns: []string{c.String()}})
}

var (
	plainName = regexp.MustCompile(`^[\pL\pN_$-]+$`)
	// listPunctuation separates or encloses names in the lists of tables and columns, even within an expression.
	listPunctuation = regexp.MustCompile("[\\s,;/`]")
)

// exactly returns the regular expression for one name.
func exactly(name string) string {
	return listPunctuation.ReplaceAllStringFunc(regexp.QuoteMeta(name), func(mark string) string { return fmt.Sprintf(`\x%02x`, mark) })
}

func (s *sheet) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(s.Notes, text) { // shards give the same note
		s.Notes = append(s.Notes, text)
	}
}
