// Package advice works out the settings that `replicant plan` recommends, from MySQL's definitions, the target's catalog
// and the rows that a survey reads. A setting that the user has given always stands. Only ReadTarget and ReadJSONColumns do I/O.
package advice

import (
	"slices"
	"sync"

	"github.com/replicant-cdc/replicant/apply/internal/frameworks"
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/settings"
)

// Input is what is known before any row is read.
type Input struct {
	// Tables are the captured tables, as the user's own column lists and masks shape them.
	Tables  []*events.Table
	Given   settings.Target
	Dialect postgres.Dialect
	// ServerZone is MySQL's time zone, as events.Batch.Zone gives it.
	ServerZone string
	// JSONColumns is what ReadJSONColumns returns.
	JSONColumns map[string]bool
	// InvalidText is source.invalid_text, as the user has given it.
	InvalidText string
	Target      Target
}

// Route says who makes the target's schema.
type Route string

// The routes.
const (
	CreatesSchema Route = "create"
	FillsSchema   Route = "fill" // the application's migrations have made it
)

// Advice is what an Advisor recommends.
type Advice struct {
	Route Route
	// Framework names what has made MySQL's schema, if that is recognised.
	Framework       string
	Recommendations []settings.Recommendation
	// Notes tell of what no setting can decide.
	Notes []string
	// Settings are the given ones with the recommendations. LeftOut has the tables that those add to source.exclude.
	Settings settings.Target
	LeftOut  []events.TableName

	// conversions has the entry of target.convert that each column gets.
	conversions map[*column]string
}

// Mend returns the recommendation under which the target takes the values of "database.table.column" that it would refuse, or nil.
func (v Advice) Mend(column string) *settings.Recommendation {
	for i, r := range v.Recommendations {
		if slices.Contains(r.Columns, column) {
			return &v.Recommendations[i]
		}
	}
	return nil
}

// Rejudge returns the tables with a column that v converts otherwise than an earlier draft did.
func (v Advice) Rejudge(draft Advice) (tables []events.TableName) {
	for c, conversion := range v.conversions {
		if conversion != draft.conversions[c] && !slices.Contains(tables, c.table.TableName) {
			tables = append(tables, c.table.TableName)
		}
	}
	return tables
}

// Advisor gathers evidence and gives advice.
type Advisor struct {
	in     Input
	tables []*table
	named  map[events.TableName]*table
	// given maps names and types as the user's own settings do.
	given *mapping.Mapper
	// placement is the advice on where tables and columns go, which no row can change.
	placement *sheet
	// draft is the advice before any row, under which odd values are counted.
	draft Advice
	// counting guards the counts of the tables and columns.
	counting sync.Mutex
}

// New matches MySQL's tables with the target's, and decides what to count in their rows.
func New(in Input) *Advisor {
	a := &Advisor{in: in, named: map[events.TableName]*table{}, placement: newSheet(in.Given)}
	a.given = a.mapper(in.Given)
	frameworkOf := frameworks.Recognise(in.Tables)
	for _, definition := range in.Tables {
		t := newTable(definition, a.given.Rules.KeyName(definition.TableName), frameworkOf[definition.Database])
		for _, c := range t.columns {
			c.isJSON = in.JSONColumns[c.String()]
		}
		a.tables, a.named[t.TableName] = append(a.tables, t), t
	}
	a.linkKin()
	placer{a, a.placement, map[*Table]bool{}}.place()
	a.draft = a.Advice()
	a.chooseProbes()
	return a
}

func (a *Advisor) mapper(s settings.Target) *mapping.Mapper {
	return &mapping.Mapper{Rules: mapping.RulesOf(s), Dialect: a.in.Dialect, ServerZone: a.in.ServerZone}
}

// Advice goes by the rows of the observers that have been closed. Before there are any, it is a draft from the definitions.
func (a *Advisor) Advice() Advice {
	a.counting.Lock()
	defer a.counting.Unlock()
	s := a.placement.clone()
	if !a.in.Target.Begun {
		typist{a, s}.choose()
		filler{a, s}.adapt()
		a.chooseZone(s)
	}
	a.settleValues(s)
	s.Route = CreatesSchema
	for _, t := range a.tables {
		if t.existing != nil && !t.existing.Made {
			s.Route = FillsSchema
		}
		if s.Framework == "" {
			s.Framework = string(t.framework)
		}
	}
	return s.Advice
}

// columns returns those that are copied and pass a test.
func (a *Advisor) columns(test func(*column) bool) (found []*column) {
	for _, t := range a.tables {
		for _, c := range t.columns {
			if !t.leftOut && !c.leftOut && test(c) {
				found = append(found, c)
			}
		}
	}
	return found
}
