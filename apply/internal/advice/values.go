package advice

import (
	"fmt"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/internal/base/human"
	"github.com/replicant-cdc/replicant/settings"
)

// remedy is a setting that changes values which the target cannot hold.
type remedy struct {
	trait          trait
	setting, value string
	// what names the trouble, and effect says what becomes of it and how to avoid that.
	what, effect string
}

var remedies = []remedy{
	{
		changedBy(mapping.ZeroDate), "target.zero_dates", "null", "the zero date",
		"Each becomes NULL, so the application must look for NULL in its place, and such a column cannot be NOT NULL.",
	},
	{
		changedBy(mapping.InvalidDate), "target.invalid_dates", "null", "a date that the calendar lacks",
		"Each becomes NULL, and what it said is lost. To keep them, correct them in MySQL and remove this setting.",
	},
	{
		changedBy(mapping.NUL), "target.nul", "replace", "a NUL character",
		"Each NUL becomes U+FFFD. To avoid that, correct the values in MySQL and remove this setting.",
	},
	{
		invalidText, "source.invalid_text", "replace", "text that has no form in Unicode",
		`Each such character becomes "?". To avoid that, correct the values in MySQL and remove this setting.`,
	},
}

// settleValues recommends a remedy only where a value needs it.
func (a *Advisor) settleValues(s *sheet) {
	having := func(t trait) []*column {
		// What was odd under a conversion that has been given up says nothing.
		return a.columns(func(c *column) bool { return c.counts[t] > 0 && s.conversions[c] == a.draft.conversions[c] })
	}
	for _, r := range remedies {
		odd := having(r.trait)
		if len(odd) == 0 {
			continue
		}
		recommendation := settings.Recommendation{
			Setting: r.setting, Value: r.value, Lossy: true,
			Reason: fmt.Sprintf("The target cannot hold %s: %s in %s. %s The setting applies to later rows and other columns too.",
				r.what, human.Counted(total(odd, r.trait), "value"), some(namesOf(odd)), r.effect),
		}
		for _, c := range odd {
			if c.counts[refused] == 0 {
				recommendation.Columns = append(recommendation.Columns, c.String())
			}
		}
		if r.trait != invalidText {
			s.recommend(recommendation)
		} else if a.in.InvalidText == "" {
			s.Recommendations = append(s.Recommendations, recommendation)
		}
	}
	if objects := having(serialized); len(objects) > 0 {
		s.note("There are serialized PHP objects with NULs in %s, and PHP cannot read them once those are replaced or stripped. "+
			"If they are sessions, jobs or a cache, empty them before the cutover. Otherwise have the application encode them first.", all(namesOf(objects)))
	}
}
