package store

import (
	"context"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
)

// WasWritten reports whether any stream has a record of a table, also one that has been retired.
func (o *Owners) WasWritten(ctx context.Context, name postgres.Name) (bool, error) {
	err := o.readRecords(ctx)
	return len(o.records[name]) > 0, err
}
