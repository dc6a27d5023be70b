package ddl

import (
	"fmt"
	"testing"

	"github.com/replicant-cdc/replicant/events"
)

var columnCases = []struct {
	server    Server
	vars      []byte
	sql, want string
}{
	{mysql84, nil, "SERIAL", "bigint SERIAL(0,0)  [] null=false {}"},
	{mysql84, nil, "BOOL DEFAULT TRUE", "tinyint BOOL(1,0)  [] null=true {literal 1}"},
	{mysql84, nil, "FLOAT(25)", "double FLOAT(0,0)  [] null=true {}"},
	{mysql84, sqlMode(modeRealAsFloat), "REAL", "float REAL(0,0)  [] null=true {}"},
	{mysql84, nil, "national char varying(3) binary", "varchar NATIONAL CHAR VARYING(3,0) utf8mb3_bin [] null=true {}"},
	{mysql84, nil, "TEXT(64)", "text TEXT(65535,0) utf8mb4_general_ci [] null=true {}"},
	{mysql84, nil, "CHAR(3) CHARSET binary DEFAULT 'a'", "binary CHAR(3,0)  [] null=true {literal 610000}"},
	{mysql84, nil, "LONG CHARACTER SET utf8", "text LONG(16777215,0) utf8mb3_general_ci [] null=true {}"},
	{mysql84, nil, "CHAR CHARSET utf8mb4 KEY", "char CHAR(1,0) utf8mb4_0900_ai_ci [] null=false {}"},
	{mysql57, nil, "CHAR CHARSET utf8mb4", "char CHAR(1,0) utf8mb4_general_ci [] null=true {}"},
	{mysql57, nil, "TIMESTAMP", "timestamp TIMESTAMP(0,0)  [] null=false {now}"},
	{mysql57, nil, "TIMESTAMP(1) ON UPDATE NOW(1)", "timestamp TIMESTAMP(0,1)  [] null=false {literal 0000-00-00 00:00:00.0}"},
	{mariaDB, nil, "JSON", "text JSON(4294967295,0) utf8mb4_bin [] null=true {}"},
	{mariaDB, nil, "TEXT /*M!100301 COMPRESSED*/ COLLATE uca1400_ai_ci DEFAULT ('a')", "text TEXT(65535,0) utf8mb4_uca1400_ai_ci [] null=true {literal a}"},
	{mariaDB, nil, "INT DEFAULT nextval(`db`.`s`) NOT NULL", "int INT(0,0)  [] null=false {expression nextval(`db`.`s`)}"},
	{mysql84, names(13), "ENUM('\x95\x5c', 'b ', x'c3a9', _latin1'\xe9!')", "enum ENUM(0,0) utf8mb4_general_ci [表 b é é!] null=true {}"},
	{mysql84, sqlMode(modeNoBackslashEscapes), `SET('a\', "b""")`, `set SET(0,0) utf8mb4_general_ci [a\ b"] null=true {}`},
}

func TestColumns(t *testing.T) {
	for _, c := range columnCases {
		f := newFixture(t, c.server)
		f.vars = c.vars
		column := f.must("CREATE TABLE t (c " + c.sql + ")")[0].After.Columns[0]
		value := string(column.Default.Kind)
		if column.Default.Text != "" {
			value += " " + column.Default.Text
		}
		got := fmt.Sprintf("%s %s(%d,%d) %s %v null=%t {%s}", column.Type, column.Declared, column.Length, column.Scale,
			column.Collation, column.Labels, column.Nullable, value)
		if got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.sql, got, c.want)
		}
	}
}

// uncertain stands for a default that must be left as an expression.
const uncertain = "?"

var defaultCases = map[string]string{
	"INT DEFAULT '007'":                                   "7",
	"INT DEFAULT -2.5":                                    "-3",
	"INT DEFAULT 25e-1":                                   uncertain,
	"INT DEFAULT (1)":                                     uncertain,
	"BIGINT UNSIGNED DEFAULT 0xFFFFFFFFFFFFFFFF":          "18446744073709551615",
	"DECIMAL(6,2) DEFAULT -1.5":                           "-1.50",
	"DECIMAL(6,2) DEFAULT -.001":                          "0.00",
	"DECIMAL(6,2) DEFAULT 1e99999999":                     uncertain,
	"FLOAT(5,1) DEFAULT 1.26":                             "1.3",
	"BIT(10) DEFAULT b'1000000001'":                       "513",
	"YEAR DEFAULT '0'":                                    "2000",
	"YEAR DEFAULT 0":                                      "0",
	"DATE DEFAULT 991231":                                 "1999-12-31",
	"DATETIME DEFAULT '2020/2/29T23:59:59.5'":             "2020-03-01 00:00:00",
	"TIMESTAMP(1) DEFAULT '2020-01-01 00:00:00'":          "2019-12-31 18:15:00.0",
	"TIME(1) DEFAULT '-1 2:03'":                           "-26:03:00.0",
	"TIME DEFAULT 1234":                                   "00:12:34",
	"CHAR(4) DEFAULT 'a' \"b \"":                          "ab",
	`VARCHAR(4) DEFAULT '\n\%'`:                           "\n\\%",
	"VARCHAR(4) DEFAULT 007":                              uncertain,
	"ENUM('a','B') DEFAULT 'b'":                           "B",
	"ENUM('a','é') DEFAULT 'e'":                           uncertain,
	"SET('a','b','c') DEFAULT 'c,A'":                      "a,c",
	"INET6 DEFAULT '2001:DB8:0:0:0:0:0:1'":                "2001:db8::1",
	"UUID DEFAULT '123E4567-E89B-12D3-A456-426614174000'": "123e4567-e89b-12d3-a456-426614174000",
}

func TestDefaults(t *testing.T) {
	for sql, want := range defaultCases {
		f := newFixture(t, mysql84)
		f.vars = timeZone("+05:45")
		got := f.must("CREATE TABLE t (c " + sql + ")")[0].After.Columns[0].Default
		if got.Kind == events.ExpressionDefault {
			got.Text = uncertain
		}
		if got.Text != want {
			t.Errorf("%s: got %q, want %q", sql, got.Text, want)
		}
	}
}

func TestTimestampDefaultInUnknownZoneIsNotGuessed(t *testing.T) {
	f := newFixture(t, mysql84, "CREATE TABLE t (a INT)")
	f.vars = timeZone("SYSTEM")
	e := f.must("ALTER TABLE t ADD c TIMESTAMP DEFAULT '2020-01-01'")[0]
	if got := e.After.Columns[1].Default; got.Kind != events.ExpressionDefault || !e.Rewritten {
		t.Errorf("default %v, rewritten %t", got, e.Rewritten)
	}
}

func TestParseCreateTable(t *testing.T) {
	table, err := ParseCreateTable("db", "CREATE TABLE `t` (\n  `b` varbinary(3) NOT NULL DEFAULT '\xff\\0\xe0',\n  UNIQUE KEY `u` (`b`)\n"+
		") ENGINE=MyISAM DEFAULT CHARSET=utf8 COMMENT='é'\n/*!50100 PARTITION BY KEY (b) PARTITIONS 2 */", mysql57)
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(table.TableName, " ", outline(table), table.Columns[0].Default, table.Engine, table.Collation, table.Comment)
	if got != "db.t b#1 key[0] u[b]{literal ff00e0}myisamutf8mb3_general_cié" {
		t.Error(got)
	}
	for _, bad := range []string{"CREATE VIEW v AS SELECT 1", "CREATE TABLE t (a WOBBLE)", "CREATE TABLE t (a INT) CHARSET=wobble"} {
		if _, err := ParseCreateTable("db", bad, mysql57); err == nil {
			t.Errorf("%s: no error", bad)
		}
	}
}
