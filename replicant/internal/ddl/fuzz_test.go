package ddl

import (
	"encoding/json"
	"reflect"
	"runtime"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/replicant-cdc/replicant/events"
)

func FuzzStatement(f *testing.F) {
	vars := slices.Concat(sqlMode(modeStrict), names(13), timeZone("+01:00"))
	for _, c := range classified {
		f.Add([]byte(c.sql), vars, false)
	}
	for _, c := range columnCases {
		f.Add([]byte("CREATE TABLE u (c "+c.sql+") CHARSET latin1"), c.vars, c.server.MariaDB)
	}
	for sql := range defaultCases {
		f.Add([]byte("ALTER TABLE t MODIFY b "+sql), vars, false)
	}
	for _, cases := range []map[string]string{alterCases, effectCases} {
		for sql := range cases {
			f.Add([]byte(sql), vars, true)
		}
	}
	f.Fuzz(func(t *testing.T, sql, vars []byte, isMariaDB bool) {
		server := map[bool]Server{false: mysql84, true: mariaDB}[isMariaDB]
		catalog := newFixture(t, server, baseTables...)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		s := Parse(QueryEvent{"db", vars, sql}, server)
		catalog.Apply(s)
		shown, err := ParseCreateTable("db", string(sql), server)
		runtime.ReadMemStats(&after)
		// The constant part allows for loading the tables of character sets.
		if used := after.TotalAlloc - before.TotalAlloc; used > 8<<20+2000*uint64(len(sql)) {
			t.Errorf("%d bytes of SQL allocated %d", len(sql), used)
		}
		if !utf8.ValidString(s.Text) {
			t.Error("the text is not UTF-8")
		}
		if err == nil {
			checkStorable(t, shown)
		}
		for table := range catalog.Tables() {
			checkStorable(t, table)
		}
	})
}

// checkStorable requires a table to survive a checkpoint and its literal defaults to be readable.
func checkStorable(t *testing.T, table *events.Table) {
	var restored events.Table
	stored, err := json.Marshal(table)
	if err == nil {
		err = json.Unmarshal(stored, &restored)
	}
	if err != nil || !reflect.DeepEqual(&restored, table) {
		t.Errorf("%#v came back as %#v: %v", *table, restored, err)
	}
	for _, c := range table.Columns {
		if _, err := c.Parse(c.Default.Text); c.Default.Kind == events.LiteralDefault && err != nil {
			t.Error(err)
		}
	}
}
