package rehearsal

import (
	"context"
	"fmt"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqlstate"
	"github.com/replicant-cdc/replicant/events"
)

// loadLimited makes a table with each kind of limit that a cutover carries over.
func loadLimited(ctx context.Context, t *scenario) *table {
	const set, collation = "latin1", "latin1_swedish_ci"
	limited := t.newTable("limited",
		events.Column{Name: "name", Type: events.VarChar, Length: 3, Charset: set, Collation: collation, Comment: "unique in any case"},
		events.Column{Name: "size", Type: events.Enum, Labels: []string{"small", "large"}, Charset: set, Collation: collation},
		events.Column{Name: "tags", Type: events.Set, Labels: []string{"a", "b"}, Charset: set, Collation: collation, Nullable: true},
		events.Column{Name: "votes", Type: events.TinyInt, Unsigned: true, Nullable: true},
		events.Column{Name: "changed", Type: events.DateTime, Default: events.Default{Kind: events.NowDefault}, OnUpdateNow: true})
	limited.Comment = "has limits"
	setKey(limited.Table, "name")
	t.load(ctx, limited, []string{"one", "small", "a,b", "1", "2024-02-29 12:00:00"})
	return limited
}

// meetLimits writes to that table what MySQL would take, and what it would refuse.
func meetLimits(ctx context.Context, db *postgres.DB, limited postgres.Name) error {
	if _, err := db.Run(ctx, postgres.SQL(fmt.Sprintf("INSERT INTO %s (name) VALUES ('two')", limited))); err != nil {
		return err
	}
	for _, assignment := range []string{"name = 'TWO'", "size = 'huge'", "tags = 'c'", "votes = 256", "changed = NULL"} {
		_, err := db.Run(ctx, postgres.SQL(fmt.Sprintf("UPDATE %s SET %s WHERE name = 'one'", limited, assignment)))
		switch {
		case err == nil:
			return fmt.Errorf("the target took %s, which MySQL refuses", assignment)
		case sqlstate.Class(postgres.Code(err)) != sqlstate.ClassIntegrity:
			return err
		}
	}
	return nil
}
