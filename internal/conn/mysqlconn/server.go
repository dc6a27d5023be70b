package mysqlconn

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Server is one host of an Address, as it was when it was asked.
type Server struct {
	Address Address
	Host    string
	// ID is what binlog positions are relative to: server_uuid, or server_id on MariaDB.
	ID      string
	MariaDB bool
	// Version is written as in version comments: 80402 for 8.4.2.
	Version int
	// Variables holds the global variables that replication depends on.
	Variables map[string]string
}

// NoRowLimits frees a session from the global settings that refuse a large result, or silently cut it short.
const NoRowLimits = "SET sql_select_limit = 18446744073709551615, sql_big_selects = 1"

// Describe asks the server what it is.
func (a Address) Describe(c *Conn) (*Server, error) {
	if err := c.Exec(NoRowLimits); err != nil {
		return nil, err
	}
	rows, err := c.Query(`SHOW GLOBAL VARIABLES WHERE Variable_name IN ('version', 'server_id', 'server_uuid',
		'log_bin', 'binlog_format', 'binlog_row_image', 'gtid_mode', 'lower_case_table_names',
		'log_slave_updates', 'log_replica_updates', 'explicit_defaults_for_timestamp', 'basedir', 'aurora_version',
		'binlog_expire_logs_seconds', 'binlog_expire_logs_auto_purge', 'expire_logs_days', 'innodb_native_foreign_keys',
		'default_storage_engine', 'wsrep_on', 'wsrep_gtid_mode', 'gtid_slave_pos', 'binlog_storage_engine',
		'innodb_read_only', 'azure_server_name', 'rds_release_date', 'system_time_zone')`)
	if err != nil {
		return nil, err
	}
	s := &Server{Address: a, Host: c.Host, Variables: map[string]string{}}
	for _, row := range rows {
		s.Variables[strings.ToLower(row[0])] = row[1]
	}
	s.Version, s.MariaDB = ParseVersion(s.Variables["version"])
	s.ID = s.Variables["server_uuid"]
	if s.MariaDB {
		s.ID = "server_id " + s.Variables["server_id"]
	}
	return s, nil
}

var versionPattern = regexp.MustCompile(`^(\d{1,3})\.(\d{1,2})\.(\d{1,3})`)

// ParseVersion reads a version string such as 10.11.6-MariaDB-log.
func ParseVersion(text string) (version int, mariaDB bool) {
	if m := versionPattern.FindStringSubmatch(text); m != nil {
		for _, part := range m[1:] {
			n, _ := strconv.Atoi(part) // the pattern admits only digits
			version = version*100 + min(n, 99)
		}
	}
	return version, strings.Contains(text, "MariaDB")
}

// Release returns the server's name and version, such as "MySQL 8.4.2".
func (s *Server) Release() string {
	name := "MySQL"
	if s.MariaDB {
		name = "MariaDB"
	}
	return name + " " + versionPattern.FindString(s.Variables["version"])
}

// HasGTIDs reports whether every new transaction gets a GTID.
func (s *Server) HasGTIDs() bool { return s.MariaDB || s.Variables["gtid_mode"] == "ON" }

// Dial opens another connection, and fails if the host name now leads to another server.
func (s *Server) Dial(ctx context.Context) (*Conn, error) {
	c, err := s.Address.Dial(ctx, s.Host)
	if err != nil {
		return nil, err
	}
	identity := "SELECT @@server_uuid"
	if s.MariaDB {
		identity = "SELECT CONCAT('server_id ', @@server_id)"
	}
	c.SetTimeout(connectTimeout)
	defer c.SetTimeout(queryTimeout)
	row, err := c.QueryRow(identity)
	if err == nil && row[0] != s.ID {
		err = classify(fmt.Errorf("%s now leads to another server", s.Host))
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// BinlogFilter returns a test of whether binlog_do_db and binlog_ignore_db let a database's rows into the binlog.
func (s *Server) BinlogFilter(c *Conn) (isLogged func(database string) bool, err error) {
	rows, err := c.Query(s.StatusStatement())
	if err != nil {
		return nil, err
	}
	var only, except string
	if len(rows) > 0 { // a server without a binlog has none
		only, except = rows[0][2], rows[0][3]
	}
	has := func(list, database string) bool {
		if s.Variables["lower_case_table_names"] != "0" {
			list, database = strings.ToLower(list), strings.ToLower(database)
		}
		return strings.Contains(","+list+",", ","+database+",")
	}
	return func(database string) bool { return has(only, database) || only == "" && !has(except, database) }, nil
}

// PrivilegeError says that the user lacks a privilege.
type PrivilegeError struct {
	User, Privilege string
	// Grant is the statement that gives it.
	Grant string
}

func (e *PrivilegeError) Error() string {
	return fmt.Sprintf("MySQL user %q lacks the %s privilege; run: %s", e.User, e.Privilege, e.Grant)
}

// Lacks returns a *PrivilegeError. It asks c for the account's name, and guesses it if c is broken.
func (s *Server) Lacks(c *Conn, privilege, object string) error {
	user, host := s.Address.User, "%"
	if row, err := c.QueryRow("SELECT CURRENT_USER()"); err == nil {
		if at := strings.LastIndexByte(row[0], '@'); at >= 0 {
			user, host = row[0][:at], row[0][at+1:]
		}
	}
	return &PrivilegeError{user, privilege, fmt.Sprintf("GRANT %s ON %s TO %s@%s", privilege, object, Quote(user), Quote(host))}
}
