package check

import (
	"context"
	"errors"

	"github.com/replicant-cdc/replicant/apply/internal/aside"
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/internal/core/finding"
)

// interference checks what would act on the stream's rows in the target: triggers, rules and row-level security.
type interference struct {
	*inspection
	// toDisable has the triggers that the stream will disable before it writes, by their root table. It is nil until they are read.
	toDisable map[postgres.Name][]aside.Trigger
	// off names the same triggers.
	off map[postgres.TriggerName]bool
}

// check notes the triggers and rules on a table that the stream could not silence, and its row-level security.
func (t *interference) check(ctx context.Context, name postgres.Name) {
	if t.settings.Triggers == "disable" && t.toDisable == nil {
		t.readTriggers(ctx)
	}
	for _, trigger := range t.toDisable[name] {
		t.noteRefusal(trigger.Obstacle())
	}
	t.noteRefusal(t.db.CheckTriggers(ctx, name, t.off))
	t.noteRefusal(t.db.CheckRowSecurity(ctx, name))
}

func (t *interference) readTriggers(ctx context.Context) {
	filled := map[postgres.Name]bool{}
	for _, info := range t.request.Source.Tables {
		filled[t.mapper.Table(info.TableName)] = true
	}
	triggers, err := aside.OrdinaryOn(ctx, t.db, filled)
	t.noteError(err)
	t.toDisable, t.off = map[postgres.Name][]aside.Trigger{}, map[postgres.TriggerName]bool{}
	for _, trigger := range triggers {
		t.toDisable[trigger.Root] = append(t.toDisable[trigger.Root], trigger)
		t.off[trigger.FullName()] = true
	}
}

func (t *interference) noteRefusal(err error) {
	if refusal, is := errors.AsType[*postgres.TableError](err); is {
		t.note(finding.Fail(targetCheck, refusal.Fix, "%s", refusal.Cause).With(t.mismatchEffect()))
	} else {
		t.noteError(err)
	}
}
