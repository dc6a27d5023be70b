package check

import (
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/mysqlconn"
	"github.com/replicant-cdc/replicant/internal/target/catalog"
)

func TestFixesInEachServersTerms(t *testing.T) {
	for _, c := range []struct {
		service                   mysqlconn.Service
		format, binlog, retention string
	}{
		{mysqlconn.SelfManaged, "SET GLOBAL binlog_format = 'ROW'; -- and put binlog_format=ROW", "put log_bin=", "SET GLOBAL expire_logs_days = 3;"},
		{mysqlconn.RDS, "aws rds modify-db-parameter-group", "aws rds modify-db-instance --db-instance-identifier shop ", "CALL mysql.rds_set_configuration("},
		{mysqlconn.Aurora, "aws rds modify-db-cluster-parameter-group", "aws rds modify-db-cluster-parameter-group", "CALL mysql.rds_set_configuration("},
	} {
		s := &server{Server: &mysqlconn.Server{Host: "shop.c1x.eu-west-1.rds.amazonaws.com:3306", Version: 50744}, service: c.service}
		if format, binlog, retention := s.set("binlog_format", "'ROW'"), s.enableBinlog(), s.keepBinlogs(); !strings.HasPrefix(format, c.format) ||
			!strings.HasPrefix(binlog, c.binlog) || !strings.HasPrefix(retention, c.retention) {
			t.Errorf("%q:\n%s\n%s\n%s", c.service, format, binlog, retention)
		}
	}
}

func TestFit(t *testing.T) {
	type column = events.Column
	for _, c := range []struct {
		from          column
		base, written string
		want          fit
	}{
		{column{Type: events.Int}, "int4", "integer", fits},
		{column{Type: events.Int, Unsigned: true}, "int4", "integer", narrower},
		{column{Type: events.BigInt}, "numeric", "numeric(19,0)", fits},
		{column{Type: events.BigInt, Unsigned: true}, "numeric", "numeric(19,0)", narrower},
		{column{Type: events.BigInt, Unsigned: true}, "numeric", "numeric(20,0)", fits},
		{column{Type: events.BigInt}, "float8", "double precision", narrower},
		{column{Type: events.TinyInt, Length: 1}, "bool", "boolean", fits},
		{column{Type: events.Decimal, Length: 6, Scale: 2}, "numeric", "numeric", fits},
		{column{Type: events.Decimal, Length: 6, Scale: 2}, "numeric", "numeric(6,3)", narrower},
		{column{Type: events.Decimal, Length: 6, Scale: 2}, "int8", "bigint", clashes},
		{column{Type: events.Double}, "float4", "real", narrower},
		{column{Type: events.VarChar, Length: 20}, "varchar", "character varying(20)", fits},
		{column{Type: events.VarChar, Length: 21}, "varchar", "character varying(20)", narrower},
		{column{Type: events.VarChar, Length: 20}, "date", "date", clashes},
		{column{Type: events.DateTime, Scale: 6}, "timestamp", "timestamp(3) without time zone", narrower},
		{column{Type: events.DateTime, Scale: 6}, "timestamptz", "timestamp with time zone", fits},
		{column{Type: events.Binary, Length: 16}, "uuid", "uuid", fits},
		{column{Type: events.Enum}, "mood", "mood", fits},
	} {
		if got := fitOf(&c.from, &catalog.Column{Base: c.base, Type: c.written}); got != c.want {
			t.Errorf("%s into %s is %d, want %d", typeName(&c.from), c.written, got, c.want)
		}
	}
}

func TestAGaleraNodeMustLogTheOthersWrites(t *testing.T) {
	node := &server{Server: &mysqlconn.Server{MariaDB: true, Variables: map[string]string{
		"log_bin": "ON", "binlog_format": "ROW", "wsrep_on": "ON", "log_slave_updates": "OFF",
	}}}
	node.checkBinlog(nil)
	if len(node.findings) != 1 || !strings.Contains(node.findings[0].Message, "Galera") || !strings.Contains(node.findings[0].Fix, "log_slave_updates=ON") {
		t.Errorf("got %+v", node.findings)
	}
}
