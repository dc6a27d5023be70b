package parity

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// The workload ends with two rows. Output is compared up to the first, and the
// second shows that all that belongs to the first has come.
const lastWord, afterLastWord = "the-last-word", "after-the-end"

// stopsDebezium lists the cases that Debezium cannot read.
var stopsDebezium = []string{"minimal-row-image", "ansi-quotes-ddl", "rename-column-and-reuse-name"}

// script fills a database before the snapshot, and changes it afterwards.
type script struct{ database, before, stream string }

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	rig.Must(t, err)
	return string(text)
}

func split(t *testing.T, database, path string) script {
	// Fewer rows keep the recording small, and still fill several binlog events.
	text := strings.Replace(read(t, path), "WHERE i < 12000", "WHERE i < 600", 1)
	before, stream, _ := strings.Cut(text, "\n-- stream\n")
	return script{database, before, stream}
}

func scripts(t *testing.T) []script {
	types := read(t, "testdata/workloads/types.sql")
	// Changing their keys streams the rows of the tables that the snapshot defined.
	stream := strings.ReplaceAll(types, "@_", "streamed_") + "UPDATE copied_defaults SET id = id + 100, nowts = '2024-01-02';\n"
	for _, table := range strings.Fields("numbers aliases texts times shapes zeros garbled spans") {
		stream += "UPDATE copied_" + table + " SET id = id + 100;\n"
	}
	all := []script{{"types", strings.ReplaceAll(types, "@_", "copied_"), stream}}
	for _, name := range []string{"rows", "ddl", "outbox"} {
		all = append(all, split(t, name, "testdata/workloads/"+name+".sql"))
	}
	cases, err := filepath.Glob("../testdata/cases/*.sql")
	rig.Must(t, err)
	for _, path := range cases {
		if name := strings.TrimSuffix(filepath.Base(path), ".sql"); !slices.Contains(stopsDebezium, name) {
			all = append(all, split(t, "case_"+strings.ReplaceAll(name, "-", "_"), path))
		}
	}
	return append(all, script{"zz", "CREATE TABLE last_word (id INT PRIMARY KEY, word TEXT, region VARCHAR(9));",
		"INSERT INTO last_word VALUES (1, '" + lastWord + "', NULL); INSERT INTO last_word VALUES (2, '" + afterLastWord + "', NULL);"})
}

// prepare returns a server with all that precedes the snapshot, and what runs the rest.
func prepare(t *testing.T) (server *rig.MySQLServer, stream func()) {
	server = rig.NewMySQL(t, rig.MySQL84, rig.MySQLOptions{})
	all := scripts(t)
	for _, s := range all {
		server.Exec(t, "CREATE DATABASE `"+s.database+"`")
		rig.Must(t, server.RunScript(t.Context(), s.database, s.before))
	}
	return server, func() {
		for _, s := range all {
			rig.Must(t, server.RunScript(t.Context(), s.database, s.stream))
		}
	}
}
