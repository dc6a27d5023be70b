package applier

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/internal/base/fault"
)

// checkProfile refuses the tables that were created under the other target.profile. Their
// columns would keep their types, and the application would meet half of each profile.
func (p *provisioner) checkProfile(ctx context.Context) error {
	var names []string
	for t := range p.tables.all() {
		if !t.Made || t.Phase == store.Dropped || t.ForApplication == p.planner.Rules.ForApplication || slices.Contains(names, t.Target.String()) {
			continue
		}
		shape, err := catalog.Read(ctx, p.db, t.Target)
		if err != nil {
			return err
		}
		if shape != nil {
			names = append(names, t.Target.String())
		}
	}
	if len(names) == 0 {
		return nil
	}
	was := "application"
	if p.planner.Rules.ForApplication {
		was = "replica"
	}
	slices.Sort(names)
	return fault.Usage(fmt.Errorf("the target's tables were created under target.profile = %q: set that again, as by giving the stream's --config, "+
		"or drop them, start the stream and have it copy them again with `replicant reload` (DROP TABLE %s;)", was, strings.Join(names, ", ")))
}
