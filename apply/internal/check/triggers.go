package check

import (
	"context"
	"errors"

	"github.com/replicant-cdc/replicant/apply/internal/aside"
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/internal/core/finding"
)

// checkInterference notes the triggers and rules on a table of the target that the stream could not silence, and its
// row-level security.
func (t *inspection) checkInterference(ctx context.Context, name postgres.Name) {
	off := map[postgres.TriggerName]bool{}
	for _, trigger := range t.triggersToDisable(ctx) {
		off[trigger.FullName()] = true
		if trigger.Root == name {
			t.noteRefusal(trigger.Obstacle())
		}
	}
	t.noteRefusal(t.db.CheckTriggers(ctx, name, off))
	t.noteRefusal(t.db.CheckRowSecurity(ctx, name))
}

// triggersToDisable returns those that the stream will disable before it writes.
func (t *inspection) triggersToDisable(ctx context.Context) []aside.Trigger {
	if t.settings.Triggers != "disable" || t.triggersAreRead {
		return t.triggers
	}
	filled := map[postgres.Name]bool{}
	for _, info := range t.request.Source.Tables {
		filled[t.mapper.Table(info.TableName)] = true
	}
	triggers, err := aside.OrdinaryOn(ctx, t.db, filled)
	t.noteError(err)
	t.triggers, t.triggersAreRead = triggers, true
	return triggers
}

func (t *inspection) noteRefusal(err error) {
	if refusal, is := errors.AsType[*postgres.TableError](err); is {
		t.note(finding.Fail(targetCheck, refusal.Fix, "%s", refusal.Cause).With(t.mismatchEffect()))
	} else {
		t.noteError(err)
	}
}
