package mysqlconn

import (
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/replicant-cdc/replicant/internal/awsauth"
)

// Service is a managed service, which has its own ways to change settings and to keep binlogs.
type Service string

// The services.
const (
	SelfManaged Service = ""
	RDS         Service = "RDS"
	Aurora      Service = "Aurora"
)

// Service tells RDS and Aurora by their variables, their host names, or the table and procedure that only they have.
func (s *Server) Service(c *Conn) (Service, error) {
	name, _, _ := net.SplitHostPort(s.Host) // a socket has no name
	switch {
	case s.Variables["aurora_version"] != "":
		return Aurora, nil
	case strings.HasPrefix(s.Variables["basedir"], "/rdsdbbin/"), awsauth.RDSRegion(name) != "":
		return RDS, nil
	}
	rows, err := c.Query(`SELECT 1 FROM information_schema.TABLES WHERE TABLE_SCHEMA = 'mysql' AND TABLE_NAME = 'rds_configuration'
		UNION SELECT 1 FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA = 'mysql' AND ROUTINE_NAME = 'rds_show_configuration'`)
	if len(rows) > 0 {
		return RDS, nil
	}
	return SelfManaged, err
}

// Retention returns how long the server keeps a binlog file. On RDS and Aurora, which
// ignore MySQL's own settings for that, zero means that none is set and files go at any time.
func (s *Server) Retention(c *Conn) (keep time.Duration, forever bool, err error) {
	service, err := s.Service(c)
	if err != nil {
		return 0, false, err
	}
	if service != SelfManaged {
		keep, err = s.managedRetention(c)
		return keep, false, err
	}
	if keep = amount(s.Variables["binlog_expire_logs_seconds"], time.Second); keep == 0 {
		keep = amount(s.Variables["expire_logs_days"], 24*time.Hour)
	}
	return keep, keep == 0 || s.Variables["binlog_expire_logs_auto_purge"] == "OFF", nil
}

// managedRetention tries the table first. AWS documents only the procedure, but that needs a privilege of its own.
func (s *Server) managedRetention(c *Conn) (time.Duration, error) {
	rows, err := c.Query("SELECT name, value FROM mysql.rds_configuration")
	if Code(err) != 0 {
		rows, err = c.call("mysql.rds_show_configuration()")
	}
	if IsDenied(err) {
		return 0, s.Lacks(c, "EXECUTE", "PROCEDURE mysql.rds_show_configuration")
	}
	for _, row := range rows {
		if len(row) > 1 && row[0] == "binlog retention hours" {
			return amount(row[1], time.Hour), nil
		}
	}
	return 0, err
}

// amount is zero for NULL and for a variable that the server lacks.
func amount(text string, unit time.Duration) time.Duration {
	n, _ := strconv.ParseFloat(text, 64)
	return time.Duration(n * float64(unit))
}
