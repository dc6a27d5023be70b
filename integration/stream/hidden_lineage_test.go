package stream

import (
	"fmt"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

const (
	customerTable = "CREATE TABLE c (id INT PRIMARY KEY, ssn VARCHAR(64), notes TEXT); INSERT INTO c VALUES (1, 'MARKER-1', 'MARKER-2');"
	onlyCustomers = "source.include = ['c']\n"
)

// hiding hashes one column of c and leaves another out.
func hiding(hashed, excluded string) string {
	return fmt.Sprintf("columns.masks = [{ columns = ['DB\\.c\\.%s'], with = 'hash', salt = 'pepper' }]\ncolumns.exclude = ['DB\\.c\\.%s']\n", hashed, excluded)
}

// hidden is run for an output that must have each of the parts, and no marker.
func (s *shaped) hidden(settings string, parts ...string) {
	s.t.Helper()
	output := s.run(settings)
	requireHidden(s.t, output, "MARKER")
	requireParts(s.t, output, parts...)
}

func (s *shaped) succeeds(verb, settings string) {
	s.t.Helper()
	if result := s.command(verb, settings); result.ExitCode != 0 {
		s.t.Fatalf("%s: exit code %d: %s", verb, result.ExitCode, result.Stderr)
	}
}

func TestAHiddenColumnThatMayHaveBeenRenamedUnseen(t *testing.T) {
	t.Parallel()
	const (
		rename = "ALTER TABLE c RENAME COLUMN ssn TO tax;"
		other  = "CREATE TABLE n (id INT PRIMARY KEY, tax VARCHAR(64), notes TEXT); INSERT INTO n SELECT * FROM c;"
	)
	settings := onlyCustomers + hiding("ssn", "notes")
	for name, c := range map[string]struct{ before, after, command string }{
		"skipped":        {after: rename, command: "offsets set now --yes"},
		"unlogged":       {after: "SET sql_log_bin = 0;" + rename + "SET sql_log_bin = 1", command: "reload DB.c"},
		"swap":           {after: other + "RENAME TABLE c TO o, n TO c"},
		"swap in halves": {after: other + "DROP TABLE c; RENAME TABLE n TO c"},
		"start in a migration": {
			before: "CREATE TABLE _c_gho LIKE c; ALTER TABLE _c_gho RENAME COLUMN ssn TO tax; INSERT INTO _c_gho SELECT * FROM c",
			after:  "RENAME TABLE c TO _c_del, _c_gho TO c",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newShaped(t, customerTable+c.before)
			s.hidden(settings)
			s.Script(t, c.after)
			if c.command != "" {
				s.succeeds(strings.ReplaceAll(c.command, "DB", s.Name), settings)
			}
			s.Exec(t, "UPDATE c SET id = 2")
			requireHidden(t, s.refuses("run", settings, "may have been a rename", ".c.ssn", ".c.tax"), "MARKER")
			s.hidden(onlyCustomers+hiding("(ssn|tax)", "notes"), `{"id":2,"tax":"`+peppered("MARKER-1")+`"}`)
		})
	}
}

func TestANewColumnThatIsNotTheHiddenOne(t *testing.T) {
	t.Parallel()
	const (
		pattern = onlyCustomers + `columns.exclude = ['.*\.(ssn|notes)']` + "\n"
		swap    = "CREATE TABLE n (id INT PRIMARY KEY, age INT, notes TEXT); INSERT INTO n SELECT id, 30, notes FROM c; RENAME TABLE c TO o, n TO c"
	)
	for _, wayOn := range []string{
		onlyCustomers + `columns.exclude = ['.*\.notes']`,
		pattern + `columns.masks = [{ columns = ['DB\.c\.age'], with = 'truncate', length = 99 }]`,
	} {
		s := newShaped(t, customerTable)
		s.hidden(pattern)
		s.Script(t, "UPDATE c SET ssn = 'MARKER-3';"+swap)
		requireHidden(t, s.refuses("run", pattern, "remove the rules", "truncates to more"), "MARKER")
		s.hidden(wayOn, `{"id":1,"age":30}`)
	}
}

func TestAHiddenColumnMayBeReplacedInSight(t *testing.T) {
	t.Parallel()
	settings := hiding("ssn", "notes")
	s := newShaped(t, customerTable+"CREATE TABLE _c_gho LIKE c")
	s.hidden(settings)
	s.Script(t, `ALTER TABLE _c_gho DROP ssn, ADD age INT DEFAULT 30;
		INSERT INTO _c_gho (id, notes) SELECT id, notes FROM c;
		RENAME TABLE c TO _c_del, _c_gho TO c;
		ALTER TABLE c DROP notes, ADD city VARCHAR(9) DEFAULT 'Oslo';
		INSERT INTO c (id) VALUES (2)`)
	s.hidden(settings, `{"id":2,"age":30,"city":"Oslo"}`)
	s.Exec(t, "INSERT INTO c (id) VALUES (3)")
	s.hidden(settings, `{"id":3,"age":30,"city":"Oslo"}`)
}

func TestAWorkingTableThatIsFoundMidway(t *testing.T) {
	t.Parallel()
	s := newShaped(t, customerTable+"CREATE TABLE _c_new (id INT PRIMARY KEY, tax TEXT, notes TEXT); INSERT INTO _c_new SELECT * FROM c")
	s.requireRows(s.run(hiding("ssn", "notes")), "_c_new", `{"id":1} {"id":1}`)
}

func TestARuleThatIsEditedAheadOfTheStream(t *testing.T) {
	t.Parallel()
	s := newShaped(t, customerTable)
	s.hidden(hiding("ssn", "notes"))
	s.Script(t, "UPDATE c SET ssn = 'MARKER-3'; ALTER TABLE c RENAME COLUMN ssn TO tax, RENAME COLUMN notes TO memo; INSERT INTO c VALUES (2, 'MARKER-4', 'MARKER-5')")
	s.hidden(hiding("tax", "memo"), `{"id":1,"ssn":"`+peppered("MARKER-3")+`"}`, `{"id":2,"tax":"`+peppered("MARKER-4")+`"}`)

	// Both rules go: one with its column, and the other so that its column is published.
	s.Script(t, "INSERT INTO c VALUES (3, 'MARKER-6', 'open'); ALTER TABLE c DROP tax")
	s.hidden(`columns.exclude = ['.*\.other']`, `{"id":3,"memo":"open"}`)
}

func TestRulesInOtherNotations(t *testing.T) {
	t.Parallel()
	s := newShaped(t, customerTable)
	for _, entries := range []string{`'DB.c.notes,DB.c.ssn'`, `'/DB\.c\.notes/', 'DB\\.c\\.ssn'`} {
		s.dir = t.TempDir()
		s.requireRows(s.run("columns.exclude = ["+entries+"]"), "c", `{"id":1} {"id":1}`)
	}
	s.dir = t.TempDir()
	s.refuses("run", `columns.exclude = ['']`, "empty entry")
	requireHidden(t, s.refuses("run", `columns.exclude = ['DB.cs.notes']`, "names no captured table", `\.c\.notes'`), "MARKER")
	requireParts(t, s.run(`columns.exclude = ['.*DB.cs.notes', 'DB.c2.notes', 'elsewhere.c.notes', 'DB.c.ssn']`), `{"id":1,"notes":"MARKER-2"}`)
}

func TestRulesFollowATableThatLeavesTheStream(t *testing.T) {
	t.Parallel()
	settings := hiding("ssn", "notes") + "source.exclude = ['tmp_*']\nsource.copy.where = { 'DB.w' = 'id = 1' }"
	s := newShaped(t, customerTable+"CREATE TABLE w (id INT PRIMARY KEY, v TEXT); INSERT INTO w VALUES (1, 'open'), (2, 'MARKER')")
	s.hidden(settings)
	script := func(text string) { s.Script(t, strings.ReplaceAll(text, "ARCHIVE", newShaped(t, "DO 0").Name)) }
	script(`RENAME TABLE c TO ARCHIVE.c; ALTER TABLE ARCHIVE.c RENAME COLUMN ssn TO tax; RENAME TABLE ARCHIVE.c TO ARCHIVE.b;
		RENAME TABLE ARCHIVE.b TO c2; RENAME TABLE w TO tmp_w`)
	s.hidden(settings, `{"id":1,"tax":"`+peppered("MARKER-1")+`"}`)
	script("RENAME TABLE tmp_w TO ARCHIVE.w; RENAME TABLE ARCHIVE.w TO d")
	s.requireRows(s.run(settings), "d", `{"id":1} {"id":1,"v":"open"}`)
}

func TestValuesComputedFromAHiddenColumn(t *testing.T) {
	t.Parallel()
	const settings = `columns.exclude = ['DB\.c\.(ssn|notes)']`
	s := newShaped(t, customerTable+"ALTER TABLE c ADD g VARCHAR(64) AS (UPPER(ssn)) STORED")
	s.hidden(settings)
	s.Script(t, `ALTER TABLE c MODIFY g VARCHAR(64);
		ALTER TABLE c ADD CHECK (notes <> 'LITERAL-1');
		ALTER TABLE c ADD flag INT AS (notes = 'LITERAL-2');
		ALTER TABLE c ADD d VARCHAR(64) DEFAULT (CONCAT(ssn, '')), ADD e VARCHAR(64);
		ALTER TABLE c ALTER e SET DEFAULT (LEFT(ssn, 9));
		INSERT INTO c (id, ssn) VALUES (2, 'MARKER-5');
		ALTER TABLE c ALTER d DROP DEFAULT, MODIFY e VARCHAR(70);
		ALTER TABLE c DROP ssn, ADD CHECK (id > 0);
		UPDATE c SET id = id + 2`)
	// The DDL has a marker of its own, since streams that publish all of the server's DDL are searched for the other.
	output := s.run(settings)
	requireHidden(t, output, "MARKER", "LITERAL")
	requireParts(t, output, `"after":{"id":4}`, "MODIFY g")
}

func TestAHiddenColumnThatIsRenamedInPurgedBinlogs(t *testing.T) {
	t.Parallel()
	s := &shaped{MySQLDatabase: rig.BorrowMySQL(t, rig.MySQL84, rig.MySQLOptions{}).NewDatabase(t), t: t, dir: t.TempDir()}
	s.Script(t, customerTable)
	const copies = "source.on_purge = 'copy'\n"
	s.hidden(copies + hiding("ssn", "notes"))
	s.Script(t, "ALTER TABLE c RENAME COLUMN ssn TO tax")
	s.Exec(t, "FLUSH BINARY LOGS")
	rig.Eventually(t, "the purge", func() bool { // a file that a reader had open is spared
		s.Exec(t, "PURGE BINARY LOGS BEFORE NOW() + INTERVAL 1 DAY")
		var isPurged bool
		rig.Must(t, s.DB.QueryRowContext(t.Context(), "SELECT GTID_SUBSET(@@GLOBAL.gtid_executed, @@GLOBAL.gtid_purged)").Scan(&isPurged))
		return isPurged
	})
	requireHidden(t, s.refuses("run", copies+hiding("ssn", "notes"), "may have been a rename"), "MARKER")
	s.hidden(copies+hiding("tax", "notes"), `{"id":1,"tax":"`+peppered("MARKER-1")+`"}`)
}
