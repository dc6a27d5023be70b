package expressions

import (
	"context"
	"errors"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/expr/syntax"
	"github.com/replicant-cdc/replicant/apply/internal/expr/translate"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
	"github.com/replicant-cdc/replicant/events"
)

// columnDefault is the default of a column of the target.
type columnDefault struct {
	column string
	translate.Default
}

func (t *table) planDefaults(ctx context.Context) error {
	for _, c := range admit(t, defaultsOf) {
		column, sql := c.translated.column, c.translated.SQL
		added := change.Change{
			Subject: c.Subject, Stage: change.Final, On: t.Shape.Name,
			Do: []string{t.AlterColumn(column) + "SET DEFAULT " + sql}, Undo: []string{t.AlterColumn(column) + "DROP DEFAULT"},
		}
		stored := sql
		switch isNullable := c.from.Source.Columns[c.from.Source.ColumnIndex(c.Name)].Nullable; {
		case !c.translated.ReadsRow:
		case !t.takesTriggers():
			t.plan.Lose(c.Subject, "it reads other columns, which no default in the target can")
			continue
		case isNullable:
			t.plan.Lose(c.Subject, "it reads other columns, which takes a trigger, and that cannot tell a NULL that is given from a value that is not")
			continue
		default:
			added, stored = t.fillByTrigger(c.Subject, c.from, sql), ""
		}
		proved, err := t.prove(ctx, c.Subject, c.from, c.Source, stored)
		if err != nil {
			return err
		}
		if proved {
			t.plan.Add(added)
		}
	}
	return nil
}

func defaultsOf(src *source) (found []candidate[columnDefault]) {
	for i, from := range src.Source.Columns {
		to := src.Columns[i]
		if from.Default.Kind != events.ExpressionDefault || to.Default != "" || to.Computed {
			continue
		}
		e, isShown := src.definition.Defaults[from.Name]
		if !isShown {
			e = syntax.Expression{Text: from.Default.Text}
		}
		c := newCandidate[columnDefault](src, change.Default, from.Name, e)
		switch at := src.position(from.Name); {
		case at < 0:
		case !isShown, len(from.Labels) > 0 && strings.Contains(e.Text, "?"):
			c.err = errors.New("the server does not show it in full")
		default:
			c.translated.column = to.Name
			c.translated.Default, c.err = src.translator.Default(at, e.Text)
		}
		found = append(found, c)
	}
	return found
}
