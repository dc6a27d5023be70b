package target_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// A case is a script in which $db stands for its database, and these lines have a meaning:
//
//	-- include: a,b   only these tables are captured
//	-- stream         the first copy is made here
//	-- restart        live streams get this far, and are killed and started again
var includeLine = regexp.MustCompile(`(?m)^-- include: (.+)$`)

func caseFiles(t *testing.T, patterns ...string) (files []string) {
	for _, pattern := range patterns {
		found, err := filepath.Glob(pattern + ".sql")
		if err != nil || len(found) == 0 {
			t.Fatalf("no cases in %s: %v", pattern, err)
		}
		files = append(files, found...)
	}
	return files
}

// variant is one stream through the cases. Unless it is live, it meets them as a backlog.
type variant struct {
	engine pgproxy.Engine
	live   bool
	// parallel has four writers, and starts before the cases, so that all their tables and rows come by the stream.
	parallel bool
	// application has that profile, apart from the types that the cases' values do not fit.
	application bool
}

func (v variant) String() string {
	switch {
	case v.live:
		return string(v.engine) + "/live"
	case v.application:
		return string(v.engine) + "/application"
	case v.parallel:
		return string(v.engine) + "/parallel"
	}
	return string(v.engine) + "/backlog"
}

// takes spares the imitations a live run of this package's own cases, which have most of the tables.
// Being live tests the source's timing, and that is the same for every engine.
func (v variant) takes(s script) bool {
	return !s.own || !v.live || v.engine != pgproxy.CockroachDB && v.engine != pgproxy.DSQL
}

func TestCases(t *testing.T) {
	t.Parallel()
	server, files := rig.MySQL(t, rig.MySQL84), caseFiles(t, "../testdata/cases/*", "testdata/*")
	if clusterURL == "" {
		variants := []variant{{engine: pgproxy.DSQL, parallel: true}}
		for _, engine := range engines() {
			variants = append(variants, variant{engine: engine})
			if rig.FullSize() {
				variants = append(variants, variant{engine: engine, application: true})
			}
			if engine == pgproxy.PostgreSQL || rig.FullSize() { // see takes
				variants = append(variants, variant{engine: engine, live: true})
			}
		}
		// A reload would hide a fault in following the stream, so these must do without.
		reloaded := runCases(t, server, files, variants...)[variant{engine: pgproxy.PostgreSQL}].reloaded()
		for _, table := range []string{"topic", "post", "bookmark", "node", "town", "road", "k2", "k3", "kept", "m", "fills"} {
			if slices.Contains(reloaded, table) {
				t.Errorf("table %s was reloaded, among %q", table, reloaded)
			}
		}
		return
	}
	// A cluster has one database for all streams, and DSQL only ten schemas.
	for group := range slices.Chunk(files, 6) {
		for _, live := range []bool{true, false} {
			t.Run("group", func(t *testing.T) { runCases(t, server, group, variant{engine: engines()[0], live: live}) })
		}
	}
}

// TestActionsOnOtherServers covers the servers that log the actions of foreign keys, or flag their rows differently.
func TestActionsOnOtherServers(t *testing.T) {
	t.Parallel()
	for name, server := range map[string]struct {
		flavor rig.Flavor
		args   []string
	}{
		"logged":  {rig.MySQL96, nil},
		"native":  {rig.MySQL96, []string{"--innodb-native-foreign-keys=ON"}},
		"mariadb": {rig.MariaDB, nil},
	} {
		t.Run(name, func(t *testing.T) {
			if clusterURL == "" {
				t.Parallel()
			}
			backlog := variant{engine: engines()[0]}
			mysql := rig.NewMySQL(t, server.flavor, rig.MySQLOptions{Args: server.args})
			s := runCases(t, mysql, caseFiles(t, "../testdata/cases/foreign-key-*", "testdata/foreign-key-*"), backlog)[backlog]
			// Some of these actions cannot be reproduced, so no reload means that none was tried.
			if reloaded := s.reloaded(); (len(reloaded) == 0) != (name == "logged") {
				t.Errorf("reloaded %q", reloaded)
			}
			actOnBothSides(t, mysql)
		})
	}
}

// actOnBothSides gives the target the foreign keys that MySQL has.
func actOnBothSides(t *testing.T, server *rig.MySQLServer) {
	const keys = `ALTER TABLE %[1]s.town ADD FOREIGN KEY (land) REFERENCES %[1]s.land (id) ON DELETE CASCADE ON UPDATE CASCADE;
ALTER TABLE %[1]s.road ADD FOREIGN KEY (land, n) REFERENCES %[1]s.town (land, n) ON DELETE SET NULL ON UPDATE CASCADE;
ALTER TABLE %[1]s.coin ADD FOREIGN KEY (land) REFERENCES %[1]s.land (id) ON DELETE CASCADE ON UPDATE CASCADE;`
	d := server.NewDatabase(t)
	d.Script(t, `CREATE TABLE land (id INT PRIMARY KEY);
CREATE TABLE town (land INT, n INT, PRIMARY KEY (land, n));
CREATE TABLE road (land INT, n INT);
CREATE TABLE coin (id INT PRIMARY KEY, land INT);
INSERT INTO land VALUES (1), (2), (3);
INSERT INTO town VALUES (1, 1), (2, 2), (3, 3);
INSERT INTO road VALUES (1, 1), (1, 1), (2, 2), (3, 3);
INSERT INTO coin VALUES (1, 1), (2, 2), (3, 3);`+fmt.Sprintf(keys, d.Name))
	s := newStream(t, engines()[0], "", d)
	s.catchUp()
	s.exec(fmt.Sprintf(keys, d.Name))
	d.Script(t, `BEGIN;
UPDATE coin SET land = 1 WHERE id = 2;
UPDATE land SET id = 4 WHERE id = 3;
UPDATE land SET id = 3 WHERE id = 2;
UPDATE land SET id = 2 WHERE id = 1;
DELETE FROM land WHERE id = 3;
COMMIT;
SET binlog_row_image = 'MINIMAL';
UPDATE land SET id = 12 WHERE id = 2;`)
	s.catchUp()
	s.expectEqual(t, d)
}

// script is a case with its database.
type script struct {
	name     string
	own      bool
	database *rig.MySQLDatabase
	session  *rig.Session
	include  []string
	setup    string
	parts    []string
}

func readScript(t *testing.T, server *rig.MySQLServer, file string) script {
	content, err := os.ReadFile(file)
	rig.Must(t, err)
	d := server.NewDatabase(t)
	before, after, found := strings.Cut(strings.ReplaceAll(string(content), "$db", d.Name), "\n-- stream\n")
	if !found {
		t.Fatalf("%s has no line -- stream", file)
	}
	s := script{name: strings.TrimSuffix(filepath.Base(file), ".sql"), database: d, session: d.Session(t), setup: before, parts: strings.Split(after, "\n-- restart\n")}
	s.own = filepath.Dir(file) == "testdata"
	tables := "*"
	if line := includeLine.FindStringSubmatch(before); line != nil {
		tables = line[1]
	}
	for table := range strings.SplitSeq(tables, ",") {
		s.include = append(s.include, d.Name+"."+table)
	}
	return s
}

// runCases runs every case once in MySQL, with one stream for each variant.
func runCases(t *testing.T, server *rig.MySQLServer, files []string, variants ...variant) map[variant]*stream {
	marker := server.NewDatabase(t)
	marker.Exec(t, "CREATE TABLE mark (n INT PRIMARY KEY)")
	databases, parts := []*rig.MySQLDatabase{marker}, 0
	var scripts []script
	for _, file := range files {
		s := readScript(t, server, file)
		scripts, databases, parts = append(scripts, s), append(databases, s.database), max(parts, len(s.parts))
	}
	streams := map[variant]*stream{}
	for _, v := range variants {
		settings := ""
		if v.parallel {
			settings = "writers = 4"
		}
		if v.application {
			settings = `profile = "application"` + "\n" + `types = { "bigint unsigned" = "numeric(20,0)", time = "interval", "*.counter.flag" = "int2" }`
		}
		stream := newStream(t, v.engine, settings, databases...)
		streams[v], stream.include = stream, []string{marker.Name + ".*"}
		for _, s := range scripts {
			if v.takes(s) {
				stream.include = append(stream.include, s.include...)
			}
		}
		if v.engine == pgproxy.PostgreSQL {
			stream.args[slices.Index(stream.args, "--to")+1] = stream.directURL // the proxy has nothing to imitate
		}
		if v.parallel {
			stream.args = append(stream.args, "--snapshot", "never")
			stream.catchUp()
		}
	}
	for _, s := range scripts {
		s.session.Script(t, s.setup)
	}
	catchUpAll := func() {
		processes := map[*stream]*rig.Process{}
		for _, s := range streams {
			processes[s] = s.start("--until-caught-up")
		}
		for s, p := range processes {
			s.finish(p)
		}
	}

	catchUpAll()
	for part := range parts {
		running := map[*stream]*rig.Process{}
		for v, s := range streams {
			if v.live {
				running[s] = s.start()
			}
		}
		pass := func(n int) {
			marker.Exec(t, fmt.Sprintf("INSERT INTO mark VALUES (%d)", n))
			for s, p := range running {
				s.awaitRow(p, fmt.Sprintf("SELECT n FROM %s.mark WHERE n = %d", marker.Name, n))
			}
		}
		pass(2 * part)
		for _, s := range scripts {
			if part < len(s.parts) {
				s.session.Script(t, s.parts[part])
			}
		}
		pass(2*part + 1)
		for _, p := range running {
			if part < parts-1 {
				p.Kill()
			} else {
				p.Stop(t)
			}
		}
	}
	catchUpAll() // which for a live stream finishes its reloads

	for v, stream := range streams {
		for _, s := range scripts {
			if v.takes(s) {
				t.Run(v.String()+"/"+s.name, func(t *testing.T) { stream.expectEqual(t, s.database) })
			}
		}
	}
	return streams
}

var reloadLine = regexp.MustCompile(`(?:copied again|will be reloaded).*?\bt\d+_\w+\.(\w+)`)

// reloaded lists the tables that finished runs copied again.
func (s *stream) reloaded() (tables []string) {
	for _, line := range reloadLine.FindAllStringSubmatch(s.log, -1) {
		tables = append(tables, line[1])
	}
	slices.Sort(tables)
	return slices.Compact(tables)
}
