package switchover

import (
	"context"
	"fmt"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/switchover/writable"
	"github.com/replicant-cdc/replicant/apply/internal/watch"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/internal/conn/mysqlconn"
)

// activity is what a write to a table changes in MySQL's catalog. The binlog cannot tell
// that writes have stopped, since it also moves for tables that are not captured.
type activity struct {
	nextID, updatedAt string
	// recent means within the last second or two.
	recent bool
}

func readActivity(ctx context.Context, source *watch.Source, databases []string) (map[events.TableName]activity, error) {
	var rows [][]string
	err := source.With(ctx, func(conn *mysqlconn.Conn) (err error) {
		if !source.MariaDB && source.Version >= 80000 {
			if err := conn.Exec("SET information_schema_stats_expiry = 0"); err != nil { // else the counters may be a day old
				return err
			}
		}
		rows, err = conn.Query("SELECT table_schema, table_name, CAST(auto_increment AS CHAR), CAST(update_time AS CHAR), " +
			"update_time >= NOW() - INTERVAL 1 SECOND FROM information_schema.tables WHERE table_schema IN " + listOf(databases))
		return err
	})
	tables := map[events.TableName]activity{}
	for _, row := range rows {
		tables[events.TableName{Database: row[0], Name: row[1]}] = activity{nextID: row[2], updatedAt: row[3], recent: row[4] == "1"}
	}
	return tables, err
}

// databasesOf returns the databases that have captured tables.
func databasesOf(view *watch.View) (names []string) {
	for _, name := range view.Captured() {
		if len(names) == 0 || names[len(names)-1] != name.Database {
			names = append(names, name.Database)
		}
	}
	return names
}

// listOf returns names as a list for IN.
func listOf(names []string) string {
	literals := []string{"''"}
	for _, name := range names {
		literals = append(literals, mysqlconn.Literal(name))
	}
	return "(" + strings.Join(literals, ", ") + ")"
}

// whyWritable says how MySQL can still be written to, unless the user has vouched that it is not.
func (c *Cutover) whyWritable(ctx context.Context) (string, error) {
	if c.WritesStopped {
		return "", nil
	}
	return writable.Why(ctx, c.Stream.Source, c.Stream.Source.Server)
}

// openTransactions returns an obstacle if a transaction has written to a captured table, and may yet commit.
// Only a server that lists its metadata locks can tell, as MySQL does from 8.0 on.
func openTransactions(ctx context.Context, source *watch.Source, view *watch.View) ([]string, error) {
	rows, err := source.Query(ctx, "SELECT l.object_schema, l.object_name, t.processlist_id FROM performance_schema.metadata_locks l "+
		"JOIN performance_schema.threads t ON t.thread_id = l.owner_thread_id "+
		"WHERE l.object_type = 'TABLE' AND l.lock_type = 'SHARED_WRITE' AND l.object_schema IN "+listOf(databasesOf(view)))
	if mysqlconn.Code(err) != 0 && !fault.IsTransient(err) {
		return nil, nil
	}
	for _, row := range rows {
		if name := (events.TableName{Database: row[0], Name: row[1]}); view.Captures(name) {
			return []string{fmt.Sprintf("%q is still being written in MySQL, by an open transaction of connection %s: let it end, or end it with KILL %[2]s", name, row[2])}, nil
		}
	}
	return nil, err
}
