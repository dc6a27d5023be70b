package rig

import (
	"context"
	"fmt"
	"strconv"
	"sync"
)

// lendable holds, for each flavor and options, a channel with the server while nobody has it. That is nil until it is started.
var lendable sync.Map

// BorrowMySQL lends a server to this test alone, with an empty binlog and no databases, for far less
// than NewMySQL costs. The test must leave it running, and may change it only with SetGlobal and by making databases.
func BorrowMySQL(t T, flavor Flavor, options MySQLOptions) *MySQLServer {
	t.Helper()
	fresh := make(chan *MySQLServer, 1)
	fresh <- nil
	stored, _ := lendable.LoadOrStore(fmt.Sprint(flavor, options), fresh)
	shelf := stored.(chan *MySQLServer)
	server := <-shelf
	t.Cleanup(func() {
		if t.Failed() { // it may be in any state
			server = nil
		}
		shelf <- server
	})
	if server == nil {
		started, err := StartMySQL(context.Background(), flavor, options)
		mustStart(t, err)
		atExit(started.Close)
		server = started
	}
	server.empty(t)
	return server
}

func (s *MySQLServer) empty(t T) {
	t.Helper()
	var drops string
	Must(t, s.DB.QueryRow("SELECT IFNULL(GROUP_CONCAT('DROP DATABASE `', schema_name, '`;' SEPARATOR ''), '') FROM information_schema.schemata "+
		"WHERE schema_name NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')").Scan(&drops))
	reset := "RESET MASTER"
	if s.Flavor == MySQL84 || s.Flavor == MySQL96 {
		reset = "RESET BINARY LOGS AND GTIDS"
	}
	Must(t, s.RunScript(context.Background(), "", drops+reset))
}

// SetGlobal sets a variable until the test ends. The value is SQL.
func (s *MySQLServer) SetGlobal(t T, name, value string) {
	t.Helper()
	var old string
	Must(t, s.DB.QueryRow("SELECT @@GLOBAL."+name).Scan(&old))
	if _, err := strconv.ParseUint(old, 10, 64); err != nil {
		old = "'" + old + "'"
	}
	s.Exec(t, "SET GLOBAL "+name+" = "+value)
	t.Cleanup(func() { s.Exec(t, "SET GLOBAL "+name+" = "+old) })
}
