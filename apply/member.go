package apply

import (
	"context"
	"sync/atomic"

	"github.com/replicant-cdc/replicant/internal/target/applier"
	"github.com/replicant-cdc/replicant/internal/target/store"
)

// Join serves the command `replicant apply`, whose processes share a stream. It is of no use to other modules.
func Join(ctx context.Context, stream store.Store, o Options, conversions *atomic.Uint64) (*applier.Member, error) {
	return applier.Join(ctx, applier.Config{Settings: o.Settings, Rules: o.Rules, Store: stream, Logger: o.Logger, Conversions: conversions})
}
