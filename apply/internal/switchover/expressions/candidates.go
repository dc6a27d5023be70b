package expressions

import (
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/expr/syntax"
	"github.com/replicant-cdc/replicant/apply/internal/expr/translate"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
)

// The reasons for a loss.
const (
	reasonHidden       = "it concerns a column that is left out or masked"
	reasonOwnTable     = "replicant did not create the table, so the table's own definition rules"
	reasonUntranslated = "its expression cannot be translated"
	reasonShards       = "not all shards have it alike"
	reasonDiffers      = "its translation gives other values than MySQL"
	reasonUnevaluable  = "the target cannot evaluate it on these columns or rows"
)

// candidate is something of one source that the target lacks. T is its translation, which tells whether two shards have it alike.
type candidate[T comparable] struct {
	change.Subject
	from *source
	// columns names those that it reads or belongs to.
	columns    []string
	translated T
	// err says why it has no translation.
	err error
}

func newCandidate[T comparable](from *source, kind change.Kind, name string, e syntax.Expression) candidate[T] {
	c := candidate[T]{Subject: from.Subject(kind, name, e.Text), from: from, columns: e.Names}
	if kind == change.Generated || kind == change.Default {
		c.columns = append(slices.Clone(e.Names), name)
	}
	return c
}

// admit returns the candidates that a table can have, once each, and lists the others as lost.
func admit[T comparable](t *table, find func(*source) []candidate[T]) (admitted []candidate[T]) {
	holders := map[T]int{}
	var translated []candidate[T]
	for _, src := range t.sources {
		held := map[T]bool{}
		for _, c := range find(src) {
			switch {
			case slices.ContainsFunc(c.columns, src.isHidden):
				c.Source = "" // its constants may be hidden values
				t.plan.Lose(c.Subject, reasonHidden)
			case !t.Made:
				t.plan.Lose(c.Subject, reasonOwnTable)
			case c.err != nil:
				t.plan.AddLoss(change.Loss{Subject: c.Subject, Reason: reasonUntranslated, Detail: c.err.Error()})
			default:
				translated, held[c.translated] = append(translated, c), true
			}
		}
		for translation := range held {
			holders[translation]++
		}
	}
	for _, c := range translated {
		if holders[c.translated] < len(t.sources) {
			t.plan.Lose(c.Subject, reasonShards)
		} else if c.from == t.sources[0] {
			admitted = append(admitted, c)
		}
	}
	return admitted
}

// position returns where the translator has a column, or -1 for a hidden one.
func (src *source) position(name string) int {
	return slices.IndexFunc(src.translator.Columns, func(c translate.Column) bool { return c.Source.Name == name })
}

// columnOf returns the target's column for one of the source.
func (src *source) columnOf(name string) *change.Column {
	return &src.Columns[src.Source.ColumnIndex(name)]
}
