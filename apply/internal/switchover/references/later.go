package references

import (
	"context"
	"fmt"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
)

// PlanLater lists the keys that an application's later migration cannot refer to. Only a superuser could allow that, by making the
// cast from varchar to citext implicit, and comparisons of the two would then be ambiguous.
func PlanLater(_ context.Context, s *change.Schema, p *change.Plan) error {
	if s.Mapper.Dialect.Name != postgres.PostgreSQL.Name {
		return nil
	}
	for _, t := range s.Tables {
		if !t.Made || len(t.Source.Key) != 1 {
			continue
		}
		source, key := t.Source.Columns[t.Source.Key[0]], t.Columns[t.Source.Key[0]]
		if key.Type.Kind != sqltype.CIText || key.Type.Size() == 0 {
			continue
		}
		p.AddLoss(change.Loss{
			Subject: t.Subject("new foreign keys to", source.Name, ""),
			Reason:  "no varchar column can refer to a key that ignores case; before a migration adds one, run the statement, after which look-ups by that key mind case",
			Detail:  fmt.Sprintf("%sTYPE varchar(%d)", t.AlterColumn(key.Name), key.Type.Size()),
		})
	}
	return nil
}
