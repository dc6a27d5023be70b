package mysqlconn

import (
	"errors"
	"fmt"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/replicant-cdc/replicant/internal/base/fault"
)

// Code returns the server's error number in err, or 0.
func Code(err error) uint16 {
	var refusal *mysql.MyError
	if errors.As(err, &refusal) {
		return refusal.Code
	}
	return 0
}

// IsDenied reports whether err is about a missing privilege.
func IsDenied(err error) bool {
	switch Code(err) {
	case mysql.ER_ACCESS_DENIED_ERROR, mysql.ER_DBACCESS_DENIED_ERROR, mysql.ER_TABLEACCESS_DENIED_ERROR,
		mysql.ER_COLUMNACCESS_DENIED_ERROR, mysql.ER_SPECIFIC_ACCESS_DENIED_ERROR, mysql.ER_PROCACCESS_DENIED_ERROR:
		return true
	}
	return false
}

// IsMissing reports whether err says that a table or database does not exist.
func IsMissing(err error) bool {
	return Code(err) == mysql.ER_NO_SUCH_TABLE || Code(err) == mysql.ER_BAD_DB_ERROR
}

// IsBlocked reports whether err comes from DDL or a lock getting in a read's way.
func IsBlocked(err error) bool {
	switch Code(err) {
	case mysql.ER_LOCK_WAIT_TIMEOUT, mysql.ER_LOCK_DEADLOCK, mysql.ER_TABLE_DEF_CHANGED:
		return true
	}
	return false
}

// IsCrowded reports whether err says that the server, or the account, may have no more connections.
func IsCrowded(err error) bool {
	switch Code(err) {
	case mysql.ER_CON_COUNT_ERROR, mysql.ER_TOO_MANY_USER_CONNECTIONS, mysql.ER_USER_LIMIT_REACHED:
		return true
	}
	return false
}

// IsTimedOut reports whether the server has ended a statement at the session's limit on time.
func IsTimedOut(err error) bool {
	return Code(err) == errQueryTimeout || Code(err) == errStatementTimeout
}

// Error numbers that go-mysql has no names for.
const (
	errConnectionKilled  = 1927 // MariaDB
	errStatementTimeout  = 1969 // MariaDB
	errQueryTimeout      = 3024
	errOfflineMode       = 3032
	errInsecureTransport = 3159
	errSessionKilled     = 3169
	errIdleTooLong       = 4031
)

// classify marks as transient a lost connection, and the refusals that a later try may not meet.
func classify(err error) error {
	switch Code(err) {
	case 0:
		return fault.Transient(fmt.Errorf("lost the connection to MySQL: %w", err))
	case mysql.ER_SERVER_SHUTDOWN, mysql.ER_QUERY_INTERRUPTED, mysql.ER_ABORTING_CONNECTION,
		mysql.ER_NET_PACKETS_OUT_OF_ORDER, mysql.ER_NET_READ_ERROR, mysql.ER_NET_READ_INTERRUPTED,
		mysql.ER_NET_ERROR_ON_WRITE, mysql.ER_NET_WRITE_INTERRUPTED,
		errConnectionKilled, errOfflineMode, errSessionKilled, errIdleTooLong:
		return fault.Transient(err)
	}
	if IsCrowded(err) || IsBlocked(err) {
		return fault.Transient(err)
	}
	return err
}
