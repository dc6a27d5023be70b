// Package snapshot reads what a server holds now: table definitions, and rows
// in a view whose place in the binlog is known.
package snapshot

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/internal/conn/mysqlconn"
	"github.com/replicant-cdc/replicant/replicant/internal/ddl"
)

// Source is the server to read.
type Source struct {
	*mysqlconn.Server
	Dialect ddl.Server
	// Timeout is how long the server may take over a statement that reads no rows of a table.
	Timeout time.Duration
}

// DialectOf returns the settings under which a server reads DDL.
func DialectOf(s *mysqlconn.Server) ddl.Server {
	return ddl.Server{
		MariaDB: s.MariaDB, Alibaba: s.IsAlibaba(), Version: s.Version, LowerCaseNames: s.Variables["lower_case_table_names"] != "0",
		ExplicitTimestampDefaults: s.Variables["explicit_defaults_for_timestamp"] == "ON",
		SystemZoneIsUTC:           s.Variables["system_time_zone"] == "UTC",
		Engine:                    strings.ToLower(s.Variables["default_storage_engine"]),
	}
}

// Connect opens a session that returns values unconverted and never waits long for a lock.
func (s Source) Connect(ctx context.Context) (*mysqlconn.Conn, error) {
	conn, err := s.Dial(ctx)
	if err != nil {
		return nil, err
	}
	return s.prepare(conn)
}

// ConnectForQuickWork is Connect for a session that is given up after Timeout of silence.
func (s Source) ConnectForQuickWork(ctx context.Context) (*mysqlconn.Conn, error) {
	conn, err := s.Dial(ctx)
	if err != nil {
		return nil, err
	}
	conn.SetTimeout(s.Timeout)
	return s.prepare(conn)
}

func (s Source) prepare(conn *mysqlconn.Conn) (*mysqlconn.Conn, error) {
	// Dates that only ALLOW_INVALID_DATES admits must work as bounds. A slow sink
	// stalls a result, and a limit on statement time would cut a long one short.
	session := `SET NAMES utf8mb4, character_set_results = binary, time_zone = '+00:00', sql_mode = 'ALLOW_INVALID_DATES',
		sql_quote_show_create = 1, autocommit = 1, lock_wait_timeout = 1, net_write_timeout = 3600, wait_timeout = 86400`
	switch {
	case s.MariaDB:
		session += ", max_statement_time = 0"
	case s.Version >= 80030:
		session += ", max_execution_time = 0, information_schema_stats_expiry = 0, show_gipk_in_create_table_and_information_schema = ON"
	case s.Version >= 80000:
		session += ", max_execution_time = 0, information_schema_stats_expiry = 0"
	default:
		session += ", max_execution_time = 0"
	}
	if err := conn.Exec(session, mysqlconn.NoRowLimits, "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ"); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// Fold returns a database's or table's name as the catalog spells it.
func Fold(name string, dialect ddl.Server) string {
	if dialect.LowerCaseNames {
		return strings.ToLower(name)
	}
	return name
}

// Databases returns the default collation of each database that the user can see.
func (s Source) Databases(conn *mysqlconn.Conn) (map[string]string, error) {
	rows, err := conn.Query("SELECT SCHEMA_NAME, DEFAULT_COLLATION_NAME FROM information_schema.SCHEMATA")
	collations := map[string]string{}
	for _, row := range rows {
		collations[Fold(row[0], s.Dialect)] = strings.Replace(row[1], "utf8_", "utf8mb3_", 1)
	}
	return collations, err
}

// MissingDatabase returns the error for a database that Databases does not list.
func (s Source) MissingDatabase(conn *mysqlconn.Conn, name string) error {
	return fmt.Errorf("database %q does not exist, or %w", name, s.Lacks(conn, "SELECT", mysqlconn.Quote(name)+".*"))
}

// Tables lists a database's tables, without views and sequences.
func (s Source) Tables(conn *mysqlconn.Conn, database string) ([]events.TableName, error) {
	rows, err := conn.Query("SHOW FULL TABLES FROM " + mysqlconn.Quote(database))
	// Before MySQL 8, any folder in the data directory is listed as a database, lost+found too.
	if mysqlconn.IsMissing(err) || strings.HasPrefix(database, "#mysql50#") && mysqlconn.Code(err) != 0 && !fault.IsTransient(err) {
		return nil, nil
	}
	var names []events.TableName
	for _, row := range rows {
		if row[1] == "BASE TABLE" || row[1] == "SYSTEM VERSIONED" {
			names = append(names, events.TableName{Database: database, Name: Fold(row[0], s.Dialect)})
		}
	}
	return names, err
}

// Definition is a table as the server shows it.
type Definition struct {
	Table *events.Table
	// Statement is the CREATE TABLE, without credentials.
	Statement string
}

// Definition returns a table's definition, whose Table is nil if there is no such table.
func (s Source) Definition(conn *mysqlconn.Conn, name events.TableName) (Definition, error) {
	// Some builds of 5.7 crash when SHOW CREATE TABLE names a view.
	if s.Version < 80000 && isOtherObject(conn, name) {
		return Definition{}, nil
	}
	row, err := conn.QueryRow("SHOW CREATE TABLE " + mysqlconn.QuoteTable(name))
	if mysqlconn.IsMissing(err) || err != nil && isOtherObject(conn, name) {
		return Definition{}, nil
	}
	if err != nil {
		return Definition{}, s.explain(conn, name, err)
	}
	if !strings.HasPrefix(row[1], "CREATE TABLE") { // a view has taken the name
		return Definition{}, nil
	}
	table, err := ddl.ParseCreateTable(name.Database, row[1], s.Dialect)
	if err != nil && isOtherObject(conn, name) {
		return Definition{}, nil
	}
	if err != nil {
		return Definition{}, fmt.Errorf("the definition of %q is not understood (%w): leave the table out with --exclude", name, err)
	}
	statement := ddl.Parse(ddl.QueryEvent{Database: name.Database, SQL: []byte(row[1])}, s.Dialect)
	return Definition{table, statement.Text}, nil
}

// isOtherObject reports whether a name is known to be a view's or a sequence's, which RENAME TABLE does not tell.
func isOtherObject(conn *mysqlconn.Conn, name events.TableName) bool {
	rows, _ := conn.Query(fmt.Sprintf("SELECT TABLE_TYPE FROM information_schema.TABLES WHERE TABLE_SCHEMA = %s AND TABLE_NAME = %s",
		mysqlconn.Literal(name.Database), mysqlconn.Literal(name.Name))) // a failure shows in the caller's own query
	return len(rows) == 1 && (rows[0][0] == "VIEW" || rows[0][0] == "SEQUENCE")
}

func (s Source) explain(conn *mysqlconn.Conn, name events.TableName, err error) error {
	if mysqlconn.IsDenied(err) {
		return s.Lacks(conn, "SELECT", mysqlconn.QuoteTable(name))
	}
	return fmt.Errorf("read %q: %w", name, err)
}

// Estimate is the server's guess at a table's size.
type Estimate struct{ Rows, RowSize int64 }

// Estimates returns what the server knows of the tables' sizes.
func (s Source) Estimates(conn *mysqlconn.Conn, names []events.TableName) (map[events.TableName]Estimate, error) {
	byDatabase := map[string][]string{}
	for _, name := range names {
		byDatabase[name.Database] = append(byDatabase[name.Database], mysqlconn.Literal(name.Name))
	}
	estimates := map[events.TableName]Estimate{}
	for database, tables := range byDatabase {
		rows, err := conn.Query(fmt.Sprintf(`SELECT TABLE_NAME, CONCAT_WS(' ', TABLE_ROWS, AVG_ROW_LENGTH) FROM information_schema.TABLES
			WHERE TABLE_SCHEMA = %s AND TABLE_NAME IN (%s)`, mysqlconn.Literal(database), strings.Join(tables, ",")))
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			var e Estimate
			_, _ = fmt.Sscan(row[1], &e.Rows, &e.RowSize) // an engine that cannot tell leaves them 0
			estimates[events.TableName{Database: database, Name: Fold(row[0], s.Dialect)}] = e
		}
	}
	return estimates, nil
}
