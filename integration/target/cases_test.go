package target_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// TestCases runs every case once in MySQL, with two streams for each engine: one
// that follows it live, and one that is stopped meanwhile and meets it as a backlog.
func TestCases(t *testing.T) {
	t.Parallel()
	var files []string
	for _, pattern := range []string{"../testdata/cases/*.sql", "testdata/*.sql"} {
		found, err := filepath.Glob(pattern)
		if err != nil || len(found) == 0 {
			t.Fatalf("no cases in %s: %v", pattern, err)
		}
		files = append(files, found...)
	}
	if clusterURL == "" {
		t.Run("all", func(t *testing.T) { runCases(t, files, "live", "backlog") })
		return
	}
	// A cluster has one database for all streams, and DSQL only ten schemas.
	for group := range slices.Chunk(files, 6) {
		for _, mode := range []string{"live", "backlog"} {
			t.Run(mode, func(t *testing.T) { runCases(t, group, mode) })
		}
	}
}

func runCases(t *testing.T, files []string, modes ...string) {
	server := rig.MySQL(t, rig.MySQL84)
	var databases []*rig.MySQLDatabase
	var later []func()
	for _, file := range files {
		script, err := os.ReadFile(file)
		rig.Must(t, err)
		before, after, found := strings.Cut(string(script), "\n-- stream\n")
		if !found {
			t.Fatalf("%s has no line -- stream", file)
		}
		d := server.NewDatabase(t)
		session := d.Session(t)
		session.Script(t, before)
		databases, later = append(databases, d), append(later, func() { session.Script(t, after) })
	}
	marker := server.NewDatabase(t)
	marker.Exec(t, "CREATE TABLE mark (n INT PRIMARY KEY)")

	streams, running := map[string]*stream{}, map[*stream]*rig.Process{}
	catchUpAll := func() {
		processes := map[*stream]*rig.Process{}
		for _, s := range streams {
			processes[s] = s.start("--until-caught-up")
		}
		for s, p := range processes {
			s.finish(p)
		}
	}
	for _, engine := range engines() {
		for _, mode := range modes {
			streams[string(engine)+"/"+mode] = newStream(t, engine, "", append(slices.Clone(databases), marker)...)
		}
	}
	if clusterURL == "" {
		streams["dsql/parallel"] = newStream(t, pgproxy.DSQL, "writers = 4", databases...)
	}
	catchUpAll()
	for name, s := range streams {
		if strings.HasSuffix(name, "/live") {
			running[s] = s.start()
		}
	}
	pass := func(n string) {
		marker.Exec(t, "INSERT INTO mark VALUES ("+n+")")
		for s, p := range running {
			s.awaitRow(p, "SELECT n FROM "+marker.Name+".mark WHERE n = "+n)
		}
	}
	pass("1")
	for _, run := range later {
		run()
	}
	pass("2")
	for _, p := range running {
		p.Stop(t)
	}
	catchUpAll() // which for a live stream finishes its reloads

	for name, s := range streams {
		for i, file := range files {
			t.Run(name+"/"+strings.TrimSuffix(filepath.Base(file), ".sql"), func(t *testing.T) { s.expectEqual(t, databases[i]) })
		}
	}
}
