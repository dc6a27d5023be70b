package plan

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/survey"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/settings"
)

func TestVerdict(t *testing.T) {
	for want, r := range map[string]Report{
		"Ready to copy.": {Checks: []events.Finding{{Severity: events.Warning}}, Data: []Finding{{Effect: Kept, Rows: 9}}},
		"Ready to copy, with the recommended settings. 1,001 values will be changed.": {
			Recommendations: []settings.Recommendation{{}}, Data: []Finding{{Effect: Changed, Rows: 1000}, {Effect: Changed, Rows: 1}},
		},
		"Incomplete: 1 table not read to the end.": {Tables: []Table{{Problem: "gone"}, {Unchecked: []string{"little"}}}},
		"Not ready: 1 failed check.":               {Checks: []events.Finding{{Severity: events.Failure}}},
		"Not ready: 2 problems in the data, 1 table not read to the end.": {
			Data: []Finding{{Effect: StopsCutover}, {Effect: StopsStream}}, Tables: []Table{{Problem: "gone"}},
		},
	} {
		r.conclude()
		if text := r.String(); !strings.HasPrefix(text, want+"\n") || !strings.HasSuffix(text, "\n"+want+"\n") {
			t.Errorf("want %q first and last:\n%s", want, text)
		}
	}
}

func TestTheJSONFormOfAnEmptyReport(t *testing.T) {
	r := Report{Version: reportVersion}
	r.conclude()
	const want = `{"version":1,"verdict":"ready","source":"","target":"","route":"","rows":0,"bytes":0,` +
		`"time":{"read_seconds":0,"copy_seconds":0,"index_seconds":0,"method":""},"tables":[],"recommendations":[],"notes":[],` +
		`"checks":[],"data":[],"ddl":{"tables":[],"indexes":[],"cutover":[]},"by_hand":[]}`
	if got, err := json.Marshal(r); string(got) != want {
		t.Errorf("got %s (%v)", got, err)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const odd = "</pre><img src=x>\x1b[2J"
	list := []string{odd}
	r := Report{
		Source: odd, Target: odd, Framework: odd, Notes: list, DDL: DDL{list, list, list},
		Tables:          []Table{{Table: odd, Target: odd, Problem: odd, Unchecked: list}},
		Recommendations: []settings.Recommendation{{Setting: odd, Key: odd, Value: odd, Reason: odd, Lossy: true}},
		Checks:          []events.Finding{{Message: odd, Fix: odd}, {Message: odd, Fix: odd}},
		Data:            []Finding{{Table: odd, Columns: list, Sample: map[string]*string{odd: new(odd)}, Problem: odd, Outcome: odd}},
		ByHand:          []Loss{{odd, odd, odd, odd, odd, odd}},
	}
	r.conclude()
	var page strings.Builder
	if err := r.WriteHTML(&page); err != nil {
		t.Fatal(err)
	}
	for _, banned := range []string{"<img", "<script", "<link", "url(", "http://", "https://"} {
		if strings.Contains(page.String(), banned) {
			t.Errorf("the page has %s", banned)
		}
	}
	text := r.String()
	if strings.Contains(text, "\x1b") {
		t.Errorf("the text has an escape: %q", text)
	}
	// The text repeats no server's name, which the page has in its title too.
	if inPage, inText := strings.Count(page.String(), "&lt;img"), strings.Count(text, "<img"); inText < 30 || inPage != inText+2 {
		t.Errorf("the page shows %d of the texts, and the text %d", inPage, inText)
	}
}

func TestLikeLossesAndChecksAreGrouped(t *testing.T) {
	r := Report{ByHand: []Loss{
		{Kind: "view", Name: "shop.v", Source: "select 1\nfrom t"}, {Kind: "index", Table: "shop.a", Name: "x", Reason: "why"},
		{Kind: "view", Name: "shop.w"}, {Kind: "index", Table: "shop.b", Name: "y", Reason: "why", Detail: "more"},
	}}
	for _, name := range strings.Fields("a b c d e") {
		r.Checks = append(r.Checks, events.Finding{Severity: events.Warning, Message: `"` + name + `" has no key`, Fix: "add one"})
	}
	r.conclude()
	for _, want := range []string{
		"  index: why\n    x of shop.a\n    y of shop.b: more\n  view\n    shop.v\n      select 1\n      from t\n    shop.w\n",
		"  warning: \"c\" has no key\n    fix: add one\n    and 2 more like these",
	} {
		if !strings.Contains(r.String(), want) {
			t.Errorf("%q is not in:\n%s", want, &r)
		}
	}
}

func TestExpectedTime(t *testing.T) {
	read := &survey.Result{Rows: 6_000_000, Reading: 100 * time.Second}
	for _, c := range []struct {
		dialect        postgres.Dialect
		limit, indexes int
		existing       *catalog.Table
		want           string
	}{
		{postgres.PostgreSQL, 0, 0, nil, "about 4 minutes"},
		{postgres.PostgreSQL, 0, 2, nil, "about 8 minutes"},
		{postgres.PostgreSQL, 0, 0, &catalog.Table{Indexes: make([]catalog.Index, 3)}, "about 8 minutes"},
		{postgres.PostgreSQL, 1000, 0, nil, "about 1.7 hours"},
		{postgres.DSQL, 0, 0, nil, "at least 4 minutes"},
	} {
		e := newEstimator(&c.dialect, c.limit)
		e.add(read, c.indexes, c.existing)
		e.add(nil, 5, nil)
		if got := e.total().total(); got != c.want {
			t.Errorf("%s with a limit of %d and %d indexes: got %q, want %q", c.dialect.Name, c.limit, c.indexes, got, c.want)
		}
	}
}

func TestARemedyOffersOnlyWhatWouldWork(t *testing.T) {
	for _, c := range []struct {
		finding   survey.Finding
		isCreated bool
		want      string
	}{
		{survey.Finding{Kind: survey.InvalidDate}, false, `, or set target.invalid_dates = "null", so that NULL is written in its place`},
		{survey.Finding{Kind: survey.InvalidDate, NotNull: true}, false, ""},
		{survey.Finding{Kind: survey.InvalidDate, InKey: true}, true, ", or give the column another type in target.types"},
		{survey.Finding{Kind: survey.NUL, InKey: true}, false, `, or set target.nul = "replace", so that it becomes U+FFFD`},
		{survey.Finding{Kind: survey.TooLong}, false, ""},
	} {
		if got := wordings[c.finding.Kind].remedy(&c.finding, c.isCreated); got != "correct the values in MySQL"+c.want {
			t.Errorf("%+v: got %q", c.finding, got)
		}
	}
}
