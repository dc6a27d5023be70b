package change

import (
	"fmt"
	"slices"
	"strings"
)

// Plan is what is left to do. The zero value is an empty plan.
// It ignores a repeated change or loss, so each shard of a merged table may add its own.
type Plan struct {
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

// Statements returns the SQL of some stages, or of both, in the order in which it runs.
func (p *Plan) Statements(stages ...Stage) (statements []string) {
	if len(stages) == 0 {
		stages = []Stage{Ahead, Final}
	}
	for _, stage := range stages {
		for _, c := range p.Of(stage) {
			statements = append(append(statements, c.Do...), c.Validate...)
		}
	}
	return statements
}
