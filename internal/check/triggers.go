package check

import (
	"context"
	"errors"

	"github.com/replicant-cdc/replicant/internal/finding"
	"github.com/replicant-cdc/replicant/internal/target"
)

// checkTriggers notes the triggers and rules on a table of the target that the stream could not silence.
func (t *sqlTarget) checkTriggers(ctx context.Context, name target.Name) {
	err := t.db.CheckTriggers(ctx, name)
	if refusal, is := errors.AsType[*target.TriggerError](err); is {
		t.note(finding.Fail(targetCheck, refusal.Fix, "%s", refusal.Cause).With(t.certainty()))
	} else if err != nil {
		t.note(finding.Of(targetCheck, target.Explain(err)).With(finding.Quiet))
	}
}
