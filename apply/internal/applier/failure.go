package applier

import (
	"fmt"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/applier/recovery"
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
)

// failedAt names in err the changes that were being sent.
func failedAt(err error, changes []change) error {
	rows, position := sourceRows(changes)
	if len(rows) == 0 {
		return err
	}
	return recovery.At(err, rows, position)
}

// failedCommit notes in err that it came at the end of the changes' transaction. It returns nil for nil.
func failedCommit(err error, changes []change) error {
	if err == nil {
		return nil
	}
	if rows, position := sourceRows(changes); len(rows) > 0 {
		return fault.About(err, "the commit of "+recovery.Describe(rows, position))
	}
	return fault.About(err, "the commit of the checkpoint")
}

// sourceRows returns the row changes as the source gave them, and the position of the first.
func sourceRows(changes []change) (rows []*events.Change, position string) {
	for i := range changes {
		if c := &changes[i]; c.from != nil && isRow(c.from) {
			if rows == nil {
				position = c.position()
			}
			rows = append(rows, c.from)
		}
	}
	return rows, position
}

// stopAt returns the error that ends the stream at a refused change.
func stopAt(c *change, cause error) error {
	if c.to.feed == fromMySQL {
		cause = fmt.Errorf("%w; or correct the row in MySQL and run `replicant reload --skip-changes %s`", cause, c.from.Table.TableName)
	}
	err := fmt.Errorf("cannot apply the %s of %s at %s to %s: %w; to set such rows aside instead, turn on target.dead_letters",
		operations[c.Op], recovery.Row(c.from), c.position(), c.to.live.Shape.Name, cause)
	if origin := c.from.Origin; origin != nil {
		return fault.Skippable(err, origin.Transaction)
	}
	return err
}

// failedSteps names in err the steps that were being run.
func failedSteps(err error, steps ...store.Step) error {
	if fault.IsTransient(postgres.Explain(err)) {
		return fault.About(err, describeSteps(steps))
	}
	return fmt.Errorf("the target refused %s: %w; remove the cause there and start again", describeSteps(steps), err)
}

func describeSteps(steps []store.Step) string {
	// A reload's steps may begin with those of its staging table, which tell the user nothing.
	telling := slices.IndexFunc(steps, func(s store.Step) bool {
		return !strings.HasPrefix(s.SQL, "DROP TABLE") && !strings.HasPrefix(s.SQL, "CREATE ")
	})
	first := postgres.Abridge(steps[max(0, telling)].SQL)
	if len(steps) > 1 {
		return fmt.Sprintf("%s and %d more statements", first, len(steps)-1)
	}
	return first
}
