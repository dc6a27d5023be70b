package snapshot

import (
	"context"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/conn/mysqlconn"
)

// Denied returns those of the tables whose rows the user may not read. Any other obstacle is left for a copy to meet.
func (s Source) Denied(ctx context.Context, names []events.TableName) (denied []events.TableName, err error) {
	if len(names) == 0 {
		return nil, nil
	}
	conn, err := s.ConnectForQuickWork(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Quit()
	for _, name := range names {
		if _, err := conn.Query("SELECT * FROM " + mysqlconn.QuoteTable(name) + " LIMIT 0"); mysqlconn.IsDenied(err) {
			denied = append(denied, name)
		}
	}
	return denied, nil
}
