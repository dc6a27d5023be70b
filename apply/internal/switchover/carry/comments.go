package carry

import (
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqlstate"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
)

// addComments plans those of a table and its columns. A comment that the target has stays.
func (pl *planner) addComments(t *change.Table, columns []column) {
	all := change.Change{Subject: t.Subject(kindComment, "", ""), Stage: change.Ahead, On: t.Shape.Name}
	add := func(sourceName, targetName, object, comment string) {
		switch {
		case comment == "", pl.present.has(isComment, t.Shape.Name, targetName):
		case pl.dialect.Name == postgres.DSQL.Name:
			pl.plan.Lose(t.Subject(kindComment, sourceName, comment), "DSQL's manual lists no COMMENT ON")
		default:
			all.Do = append(all.Do, "COMMENT ON "+object+" IS "+postgres.Literal(strings.ReplaceAll(comment, "\x00", "")))
			all.Undo = append(all.Undo, "COMMENT ON "+object+" IS NULL")
		}
	}
	add("", "", "TABLE "+t.Shape.Name.String(), t.Source.Comment)
	for _, c := range columns {
		add(c.from.Name, c.to.Name, "COLUMN "+t.Shape.Name.String()+"."+c.quoted(), c.from.Comment)
	}
	if len(all.Do) > 0 {
		all.Refusals = []string{sqlstate.UntranslatableCharacter}
		pl.plan.Add(all)
	}
}
