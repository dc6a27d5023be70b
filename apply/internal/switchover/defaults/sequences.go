package defaults

import (
	"context"
	"fmt"
	"math"
	"math/big"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
)

// sequence is one that the target had before the cutover. Copied rows bring their own values, so it is still where the migrations left it.
type sequence struct {
	// name is SQL.
	name                  string
	step, lowest, highest *big.Int
	// first is a column that it fills. start is the first value that is free in all of them.
	first counted
	start *big.Int
}

// mover plans the moves of such sequences.
type mover struct {
	*planner
	// moved lists them, and existing has them by their identity.
	moved    []*sequence
	existing map[string]*sequence
}

// PlanSequences moves each of the target's own sequences past the values in all the columns that it fills.
func PlanSequences(ctx context.Context, s *change.Schema, p *change.Plan) error {
	d := newPlanner(p, &s.Mapper.Dialect)
	if s.DB != nil {
		d.db = s.DB
	}
	return d.planSequences(ctx, s.Tables)
}

func (d *planner) planSequences(ctx context.Context, tables []*change.Table) error {
	m := &mover{planner: d, existing: map[string]*sequence{}}
	for _, merged := range tables {
		nextID, seen := largestNextID(merged.Shards), map[change.Subject]bool{}
		for _, t := range merged.Shards {
			for i, from := range t.Source.Columns {
				c := counted{t.Subject("sequence", from.Name, ""), t.Target, t.Columns[i]}
				if from.AutoIncrement {
					c.subject.Kind = change.Counter
				}
				if c.Computed || seen[c.subject] {
					continue
				}
				seen[c.subject] = true
				if err := m.follow(ctx, c, nextID); err != nil {
					return fmt.Errorf("plan %s: %w", c.subject, err)
				}
			}
		}
	}
	return m.moveSequences(ctx)
}

// follow deals with the sequences of one column. nextID is the table's counter in MySQL.
func (m *mover) follow(ctx context.Context, c counted, nextID string) error {
	isCounter := c.subject.Kind == change.Counter
	names, err := m.sequencesOf(ctx, c, isCounter)
	if err != nil || len(names) == 0 {
		return err
	}
	lose := func(reason string) {
		m.plan.AddLoss(change.Loss{Subject: c.subject, Reason: reason, Detail: strings.Join(names, ", ")})
	}
	limit, counts := counterLimits[c.Type.Kind]
	if !counts {
		lose("the column is no number in the target, so set its sequence past its values yourself")
		return nil
	}
	if !isCounter {
		nextID = ""
	}
	start, err := m.firstFree(ctx, c, nextID)
	if err != nil {
		return err
	}
	if !start.IsInt64() || start.Int64() > limit {
		lose(fmt.Sprintf("its next value, %s, is more than a sequence or the column can hold", start))
		return nil
	}
	return m.movePast(ctx, c, names, start)
}

// movePast notes that sequences must not give out a column's values again. One that counts upwards goes on from start.
func (m *mover) movePast(ctx context.Context, c counted, names []string, start *big.Int) error {
	for _, name := range names {
		s, err := m.describe(ctx, c, name)
		if err != nil {
			return err
		}
		free := start
		if s.step.Sign() < 0 {
			rows, err := m.ask(ctx, fmt.Sprintf("SELECT (ceil(min(%s)::numeric) - 1)::text FROM %s", postgres.Quote(c.Name), c.table.Shape.Name))
			if err != nil {
				return err
			}
			free = number(rows[0][0])
			if free == nil {
				continue
			}
		}
		if s.start == nil || free.Cmp(s.start) == s.step.Sign() {
			s.start = free
		}
	}
	return nil
}

func number(text []byte) *big.Int {
	n, _ := new(big.Int).SetString(string(text), 10)
	return n
}

// describe returns the one entry for a sequence, however its name is spelt.
func (m *mover) describe(ctx context.Context, c counted, name string) (*sequence, error) {
	s := &sequence{name: name, first: c, step: big.NewInt(1), lowest: big.NewInt(math.MinInt64), highest: big.NewInt(math.MaxInt64)}
	identity := name
	if m.dialect.Name != postgres.DSQL.Name { // which does not document pg_sequence
		rows, err := m.ask(ctx, "SELECT seqrelid, seqincrement, seqmin, seqmax FROM pg_sequence WHERE seqrelid = $1::regclass", name)
		if err != nil {
			return nil, err
		}
		for _, r := range rows {
			identity = string(r[0])
			s.step, s.lowest, s.highest = number(r[1]), number(r[2]), number(r[3])
		}
	}
	if m.existing[identity] == nil {
		m.existing[identity], m.moved = s, append(m.moved, s)
	}
	return m.existing[identity], nil
}

// moveSequences plans the moves, once all columns have had their say. A move is never taken back.
func (m *mover) moveSequences(ctx context.Context) error {
	for _, s := range m.moved {
		if s.start == nil {
			continue
		}
		rows, err := m.ask(ctx, "SELECT last_value, is_called FROM "+s.name)
		if err != nil {
			return fmt.Errorf("read sequence %s: %w", s.name, err)
		}
		next := s.start
		for _, r := range rows {
			next = s.after(number(r[0]), string(r[1]) == "t")
		}
		switch {
		case next == nil:
		case next.Cmp(s.lowest) < 0, next.Cmp(s.highest) > 0:
			m.plan.Obstruct("%s: sequence %s must go on from %s, and counts only from %s to %s: widen it with ALTER SEQUENCE",
				s.first.subject, s.name, next, s.lowest, s.highest)
		default:
			m.add(s.first, []string{fmt.Sprintf("SELECT setval(%s, %s, false)", postgres.Literal(s.name), next)}, nil)
		}
	}
	return nil
}

// after returns the first value that is free and on the sequence's step, or nil if its next one is.
func (s *sequence) after(last *big.Int, used bool) *big.Int {
	next := new(big.Int).Set(last)
	if used {
		next.Add(next, s.step)
	}
	gap := new(big.Int).Sub(s.start, next)
	if gap.Sign() != s.step.Sign() {
		return nil
	}
	steps, rest := gap.QuoRem(gap, s.step, new(big.Int))
	if rest.Sign() != 0 {
		steps.Add(steps, big.NewInt(1))
	}
	return next.Add(next, steps.Mul(steps, s.step))
}
