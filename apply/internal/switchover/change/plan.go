package change

import (
	"fmt"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
)

// Plan is what is left to do. The zero value is an empty plan.
// It ignores a repeated change or loss, so each shard of a merged table may add its own.
type Plan struct {
	Dialect postgres.Dialect
	// Changes run in this order within each stage.
	Changes []*Change
	Losses  []Loss
	Advice  []Advice
	// Obstacles are the reasons not to run the plan. Each says what to do about it.
	Obstacles []string

	// unprobed holds the changes whose probes have yet to run.
	unprobed []*Change
	said     map[string]bool
	lost     map[Subject]bool
}

// Add adds a change. Its probe runs at the next Settle, which follows each planner.
func (p *Plan) Add(c Change) {
	if !p.isNew("change " + strings.Join(slices.Concat(c.Do, c.Validate), ";")) {
		return
	}
	p.Changes = append(p.Changes, &c)
	if c.Probe != nil {
		p.unprobed = append(p.unprobed, &c)
	}
}

// Lose lists something as not carried over.
func (p *Plan) Lose(s Subject, reason string, args ...any) {
	p.AddLoss(Loss{Subject: s, Reason: fmt.Sprintf(reason, args...)})
}

// AddLoss is Lose for a loss with a Detail.
func (p *Plan) AddLoss(l Loss) {
	if !p.isNew("loss " + l.String()) {
		return
	}
	if p.lost == nil {
		p.lost = map[Subject]bool{}
	}
	p.Losses, p.lost[Subject{Kind: l.Kind, Table: l.Table, Name: l.Name}] = append(p.Losses, l), true
}

// IsLost reports whether something is listed as not carried over.
func (p *Plan) IsLost(kind Kind, table, name string) bool {
	return p.lost[Subject{Kind: kind, Table: table, Name: name}]
}

// Advise adds something that the user must do.
func (p *Plan) Advise(text string, sql ...string) {
	if p.isNew("advice " + text + strings.Join(sql, ";")) {
		p.Advice = append(p.Advice, Advice{Text: text, SQL: sql})
	}
}

// Obstruct adds a reason not to run the plan.
func (p *Plan) Obstruct(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); p.isNew("obstacle " + text) {
		p.Obstacles = append(p.Obstacles, text)
	}
}

func (p *Plan) isNew(text string) bool {
	if p.said == nil {
		p.said = map[string]bool{}
	}
	was := p.said[text]
	p.said[text] = true
	return !was
}

// Of returns the changes of one stage, in order.
func (p *Plan) Of(stage Stage) []*Change {
	return slices.DeleteFunc(slices.Clone(p.Changes), func(c *Change) bool { return c.Stage != stage })
}

// Drop turns the changes that match into losses.
func (p *Plan) Drop(reason string, matches func(*Change) bool) {
	p.unprobed = slices.DeleteFunc(p.unprobed, matches)
	p.Changes = slices.DeleteFunc(p.Changes, func(c *Change) bool {
		if !matches(c) {
			return false
		}
		p.AddLoss(Loss{Subject: c.Subject, Reason: reason})
		return true
	})
}

// GroupLosses puts together the losses of one kind and reason. The groups of one kind follow each other.
func GroupLosses(losses []Loss) (groups [][]Loss) {
	type heading struct {
		kind   Kind
		reason string
	}
	places, kinds := map[heading]int{}, map[Kind]int{}
	for _, l := range losses {
		if _, seen := kinds[l.Kind]; !seen {
			kinds[l.Kind] = len(kinds)
		}
		at, seen := places[heading{l.Kind, l.Reason}]
		if !seen {
			at, groups = len(groups), append(groups, nil)
			places[heading{l.Kind, l.Reason}] = at
		}
		groups[at] = append(groups[at], l)
	}
	slices.SortStableFunc(groups, func(a, b []Loss) int { return kinds[a[0].Kind] - kinds[b[0].Kind] })
	return groups
}
