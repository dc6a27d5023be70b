package switchover

import (
	"context"

	"github.com/replicant-cdc/replicant/apply/internal/aside"
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
)

// planTriggers enables the target's own triggers that a stream has disabled. It goes by the records, whatever target.triggers now says.
// It only names those that someone else has disabled, since the application may want one off.
func planTriggers(ctx context.Context, s *change.Schema, p *change.Plan) error {
	if s.DB == nil {
		return nil
	}
	filled := map[postgres.Name]bool{}
	for _, t := range s.Tables {
		filled[t.Shape.Name] = true
	}
	triggers := aside.Triggers{Store: store.Store{DB: s.DB, Stream: s.Stream}}
	recorded, err := triggers.Concerning(ctx, filled)
	if err != nil {
		return err
	}
	planned := map[postgres.TriggerName]bool{}
	for _, t := range recorded {
		planned[t.FullName()] = true
		c := change.Change{
			Subject: change.Subject{Kind: "the enabling of trigger", Table: t.Table.Schema + "." + t.Table.Name, Name: t.Name},
			Stage:   change.Final, Do: triggers.Restoring(&t),
		}
		if t.Disabled {
			c.On, c.Undo = t.Root, []string{triggers.Store.Triggers().Save(t.Trigger), t.Disable()}
		}
		p.Add(c)
	}
	present, err := aside.ReadTriggers(ctx, s.DB)
	var others []string
	for _, t := range present {
		if t.Disabled && filled[t.Root] && !planned[t.FullName()] {
			others = append(others, t.Enable())
		}
	}
	if len(others) > 0 {
		p.Advise("These triggers are disabled in the target. If that was for the stream, enable them after the cutover, before the application starts.", others...)
	}
	return err
}
