// Package writable finds out whether anything can still write to a MySQL server. A pause in the writes proves nothing,
// since a client may write once a minute.
package writable

import (
	"context"
	"fmt"
	"strings"

	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/internal/conn/mysqlconn"
)

// Querier runs a statement in MySQL.
type Querier interface {
	Query(ctx context.Context, sql string) ([][]string, error)
}

// Why says how the server can be written to, and what would stop that. It returns "" if it cannot be.
func Why(ctx context.Context, db Querier, server *mysqlconn.Server) (string, error) {
	rows, err := db.Query(ctx, "SHOW GLOBAL VARIABLES WHERE Variable_name IN ('read_only', 'super_read_only', 'event_scheduler', "+
		"'wsrep_on', 'group_replication_group_name')")
	if err != nil {
		return "", err
	}
	variables := map[string]string{}
	for _, row := range rows {
		variables[strings.ToLower(row[0])] = row[1]
	}
	isReplica, err := followsAnother(ctx, db, server)
	switch {
	case err != nil:
		return "", err
	case isReplica:
		return "MySQL is a replica, so it gets the writes of its source: make the source read-only, " +
			"let this server apply all that it has logged, and pass --writes-stopped", nil
	case variables["wsrep_on"] == "ON" || variables["group_replication_group_name"] != "":
		return "MySQL is one node of a cluster, so it gets the writes of the others: make them all read-only, and pass --writes-stopped", nil
	case variables["super_read_only"] == "ON", variables["read_only"] == "NO_LOCK_NO_ADMIN":
		return "", nil
	case variables["read_only"] == "OFF":
		return fmt.Sprintf("MySQL can still be written to, and a write after the cutover is lost: stop the application and run SET GLOBAL %s = ON; "+
			"or, if the server must stay writable, stop every client of these tables and pass --writes-stopped", strictest(server)), nil
	}
	return whoPasses(ctx, db, server, variables["event_scheduler"] == "ON")
}

func strictest(server *mysqlconn.Server) string {
	if server.MariaDB {
		return "read_only"
	}
	return "super_read_only"
}

// followsAnother reports whether replication is set up. If it is only stopped, the source's writes are lost all the same.
func followsAnother(ctx context.Context, db Querier, server *mysqlconn.Server) (bool, error) {
	statement := "SHOW REPLICA STATUS"
	if server.MariaDB {
		statement = "SHOW ALL SLAVES STATUS"
	} else if server.Version < 80022 {
		statement = "SHOW SLAVE STATUS"
	}
	rows, err := db.Query(ctx, statement)
	if server.MariaDB && mysqlconn.IsDenied(err) { // it takes a privilege that a stream does not need
		rows, err = db.Query(ctx, "SHOW GLOBAL STATUS WHERE Variable_name = 'Slaves_running' AND Value <> '0'")
	}
	return len(rows) > 0, err
}

// These list the accounts and roles that read_only does not stop, and whether an application can log in to each.
// It cannot to the locked ones, those for the server's own socket, and those of the hosted services.
const (
	usable = `user NOT IN ('rdsadmin', 'rdsrepladmin', 'azure_superuser') AND plugin NOT IN ('auth_socket', 'unix_socket')`

	accounts57 = `SELECT CONCAT(user, '@', host), account_locked = 'N' AND ` + usable + ` FROM mysql.user WHERE super_priv = 'Y' ORDER BY 1`
	accounts80 = `SELECT CONCAT(user, '@', host),
(account_locked = 'N' OR EXISTS (SELECT 1 FROM mysql.role_edges r WHERE r.from_user = u.user AND r.from_host = u.host)) AND ` + usable + `
FROM mysql.user u WHERE super_priv = 'Y' OR EXISTS (
SELECT 1 FROM mysql.global_grants g WHERE g.user = u.user AND g.host = u.host AND g.priv = 'CONNECTION_ADMIN') ORDER BY 1`
	// The bits are SUPER and READ_ONLY ADMIN.
	accountsMariaDB = `SELECT CONCAT(user, '@', host),
IFNULL(JSON_EXTRACT(priv, '$.account_locked'), '') <> 'true' AND IFNULL(JSON_VALUE(priv, '$.authentication_string'), '') <> 'invalid' AND ` + usable + `
FROM (SELECT user, host, priv, IFNULL(JSON_VALUE(priv, '$.plugin'), '') AS plugin FROM mysql.global_priv) a
WHERE CAST(JSON_VALUE(priv, '$.access') AS UNSIGNED) & (1 << 15 | 1 << 33) ORDER BY 1`
)

// whoPasses is Why for a server that has read_only alone.
func whoPasses(ctx context.Context, db Querier, server *mysqlconn.Server, runsEvents bool) (string, error) {
	const orVouch = ", or make sure that no client of these tables logs in as one of them and pass --writes-stopped"
	query, advice := accounts80, "run SET GLOBAL super_read_only = ON"+orVouch
	if server.MariaDB {
		query, advice = accountsMariaDB, "lock them with ALTER USER ... ACCOUNT LOCK"+orVouch
	} else if server.Version < 80000 {
		query = accounts57
	}
	rows, err := db.Query(ctx, query)
	switch {
	case mysqlconn.Code(err) != 0 && !fault.IsTransient(err):
		return "MySQL has read_only on, which does not stop administrators, and this user cannot list those: " + advice, nil
	case err != nil:
		return "", err
	}
	var logins []string
	passing := map[string]bool{}
	for _, row := range rows {
		passing[row[0]] = true
		if row[1] == "1" {
			logins = append(logins, strings.TrimSuffix(row[0], "@"))
		}
	}
	switch {
	case len(logins) > 0:
		return fmt.Sprintf("MySQL has read_only on, which does not stop the accounts %q: %s", logins, advice), nil
	case runsEvents: // the events themselves are hidden from a user who may only select
		return "MySQL has read_only on, which does not stop the events that an administrator has defined: run SET GLOBAL event_scheduler = OFF, " +
			"or make sure that no event writes to these tables and pass --writes-stopped", nil
	}
	return passingRoutines(ctx, db, passing)
}

// passingRoutines names the routines that run as an account which read_only does not stop. A lock on the account does not hinder them.
func passingRoutines(ctx context.Context, db Querier, accounts map[string]bool) (string, error) {
	const named = 5
	rows, err := db.Query(ctx, "SELECT CONCAT(routine_schema, '.', routine_name), definer FROM information_schema.routines "+
		"WHERE security_type = 'DEFINER' AND routine_schema NOT IN ('mysql', 'sys') ORDER BY 1")
	var routines []string
	for _, row := range rows {
		if accounts[row[1]] && len(routines) < named {
			routines = append(routines, row[0])
		}
	}
	if len(routines) == 0 {
		return "", err
	}
	return fmt.Sprintf("MySQL has read_only on, which does not stop routines that run as an administrator, such as %q: "+
		"stop every client that calls one, and pass --writes-stopped", routines), nil
}
