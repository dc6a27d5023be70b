// Package source_test checks the binlog side of the source against real servers.
package source_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

func TestMain(m *testing.M) {
	// The tests mostly wait. The command line is parsed later and overrides this.
	if flag.Set("test.parallel", "5") != nil {
		os.Exit(2)
	}
	rig.Main(m)
}

func on(t *testing.T, flavors []rig.Flavor, test func(*testing.T, rig.Flavor)) {
	t.Parallel()
	for _, flavor := range flavors {
		t.Run(string(flavor), func(t *testing.T) {
			t.Parallel()
			test(t, flavor)
		})
	}
}

var bothFamilies = []rig.Flavor{rig.MySQL84, rig.MariaDB}

const createT = "CREATE TABLE t (id INT PRIMARY KEY)"

// database returns a new database on a shared server, after running the statements in it.
func database(t *testing.T, flavor rig.Flavor, statements ...string) *rig.MySQLDatabase {
	db := rig.MySQL(t, flavor).NewDatabase(t)
	t.Cleanup(func() {
		if t.Failed() && db.DB.Ping() != nil {
			t.Logf("the server has died:\n%s", db.Server.Log())
		}
	})
	db.Exec(t, statements...)
	return db
}

// ownDatabase returns the database d, with table t, on a server of the test's own.
func ownDatabase(t *testing.T, flavor rig.Flavor, options rig.MySQLOptions) *rig.MySQLDatabase {
	server := rig.NewMySQL(t, flavor, options)
	server.Exec(t, "CREATE DATABASE d", "USE d", createT)
	return server.Database(t, "d")
}

func insert(id int) string { return fmt.Sprintf("INSERT INTO t (id) VALUES (%d)", id) }

// inserted returns the summaries of inserts into t.
func inserted(ids ...int) (rows []string) {
	for _, id := range ids {
		rows = append(rows, fmt.Sprintf("c t id=%d", id))
	}
	return rows
}

func upTo(n int) (ids []int) {
	for id := 1; id <= n; id++ {
		ids = append(ids, id)
	}
	return ids
}

// insertUpTo inserts the ids from 1 to n in one statement.
func insertUpTo(n int) string {
	values := make([]string, n)
	for i := range values {
		values[i] = fmt.Sprintf("(%d)", i+1)
	}
	return "INSERT INTO t (id) VALUES " + strings.Join(values, ",")
}

func text(t *testing.T, db *rig.MySQLDatabase, query string) (value string) {
	t.Helper()
	rig.Must(t, db.DB.QueryRow(query).Scan(&value))
	return value
}

func position(t *testing.T, db *rig.MySQLDatabase) (file string, offset uint64) {
	t.Helper()
	file, offset, err := db.Server.BinlogPosition(t.Context())
	rig.Must(t, err)
	return file, offset
}

// purge starts a new binlog file, removes all others and returns its name.
func purge(t *testing.T, db *rig.MySQLDatabase) (file string) {
	t.Helper()
	db.Exec(t, "FLUSH BINARY LOGS")
	file, _ = position(t, db)
	rig.Eventually(t, "the old files to be let go", func() bool {
		db.Exec(t, "PURGE BINARY LOGS TO '"+file+"'")
		left, _ := filepath.Glob(filepath.Join(db.Server.DataDir(), "binlog.0*"))
		return len(left) == 1
	})
	return file
}

// logged runs statements, and fails unless the binlog then shows each of the shapes that the test is about.
func logged(t *testing.T, db *rig.MySQLDatabase, script string, shapes ...string) {
	t.Helper()
	file, offset := position(t, db)
	db.Script(t, script)
	rows, err := db.DB.Query(fmt.Sprintf("SHOW BINLOG EVENTS IN '%s' FROM %d", file, offset))
	rig.Must(t, err)
	defer rows.Close()
	var all strings.Builder
	for rows.Next() {
		var kind, info string
		rig.Must(t, rows.Scan(new(any), new(any), &kind, new(any), new(any), &info))
		all.WriteString(kind + " " + info + "\n")
	}
	rig.Must(t, rows.Err())
	contains(t, all.String(), shapes...)
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is missing from:\n%.3000s", part, text)
		}
	}
}

func equal(t *testing.T, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %d:\n%.2000s\nwant %d:\n%.2000s", len(got), strings.Join(got, "\n"), len(want), strings.Join(want, "\n"))
	}
}

// stream is the real binary writing to a file, over as many runs as a test likes.
type stream struct {
	t        *testing.T
	dir, url string
	settings []string
	// log gathers all runs' logs, and taken counts the records that the test has seen.
	log   string
	taken int
}

// newStream takes settings as variables without their prefix, such as INCLUDE=d.t.
func newStream(t *testing.T, url string, settings ...string) *stream {
	return &stream{t: t, dir: t.TempDir(), url: url, settings: settings}
}

// begin returns a stream that has made its first copy.
func begin(t *testing.T, url string, settings ...string) *stream {
	t.Helper()
	s := newStream(t, url, settings...)
	s.catchUp()
	return s
}

func (s *stream) command(args ...string) rig.Command {
	c := rig.Command{Dir: s.dir, Args: append(args, "--source", s.url, "--to", "file:out"), Env: []string{"GORACE=atexit_sleep_ms=0"}}
	for _, setting := range s.settings {
		c.Env = append(c.Env, "REPLICANT_"+setting)
	}
	return c
}

func (s *stream) run(code int, args ...string) string {
	s.t.Helper()
	result := s.command(args...).Run(s.t)
	if s.log += result.Stderr; result.ExitCode != code {
		s.t.Fatalf("exit code %d, want %d:\n%s", result.ExitCode, code, result.Stderr)
	}
	return result.Stderr
}

// catchUp runs to the end of the binlog and returns the new records.
func (s *stream) catchUp() []record {
	s.t.Helper()
	s.run(0, "run", "--until-caught-up")
	return s.take()
}

// expect catches up and compares the new row records.
func (s *stream) expect(want ...string) {
	s.t.Helper()
	equal(s.t, rowsOf(s.catchUp()), want)
}

// stops expects a run to fail with all the parts in its message, which it returns.
func (s *stream) stops(parts ...string) string {
	s.t.Helper()
	log := s.run(1, "run", "--until-caught-up")
	contains(s.t, log, parts...)
	return log
}

var skipAdvice = regexp.MustCompile(`you can skip transaction ([^ ]+),`)

// skip follows the advice in a message.
func (s *stream) skip(message string) {
	s.t.Helper()
	contains(s.t, message, "you can skip transaction")
	s.settings = append(s.settings, "SOURCE_SKIP="+skipAdvice.FindStringSubmatch(message)[1])
}

func (s *stream) start() *rig.Process {
	s.t.Helper()
	p := s.command("run").Start(s.t)
	p.WaitForLog(s.t, "streaming")
	return p
}

// await waits until a running stream has written a row.
func (s *stream) await(p *rig.Process, row string) {
	s.t.Helper()
	p.WaitFor(s.t, row, func() error {
		if !slices.Contains(rowsOf(s.untaken()), row) {
			return errors.New("it has not come")
		}
		return nil
	})
}

func (s *stream) output() string {
	out, err := os.ReadFile(filepath.Join(s.dir, "out"))
	if !errors.Is(err, fs.ErrNotExist) {
		rig.Must(s.t, err)
	}
	return string(out)
}

func (s *stream) untaken() (records []record) {
	lines := strings.Split(s.output(), "\n")
	for _, line := range lines[min(s.taken, len(lines)-1) : len(lines)-1] {
		var r struct{ Value record }
		rig.Must(s.t, json.Unmarshal([]byte(line), &r))
		records = append(records, r.Value)
	}
	return records
}

func (s *stream) take() []record {
	records := s.untaken()
	s.taken += len(records)
	return records
}

// record is the value of a row, transaction or schema-change record.
type record struct {
	Op, Status, DDL, DatabaseName string
	Before, After                 json.RawMessage
	Source                        struct{ Table, GTID string }
	TableChanges                  []struct {
		Type, ID string
		Table    struct{ Columns []struct{ Name string } }
	}
}

var flatten = strings.NewReplacer("{", "", "}", "", `"`, "", ":", "=", ",", " ", "null", "")

// summary is like "c t id=1 v=x", "BEGIN" or "ALTER t id v", and empty for a tombstone.
func (r record) summary() string {
	switch {
	case r.Op == "d":
		return "d " + r.Source.Table + " " + flatten.Replace(string(r.Before))
	case r.Op != "":
		return strings.TrimSpace(r.Op + " " + r.Source.Table + " " + flatten.Replace(string(r.After)))
	case len(r.TableChanges) > 0:
		words := []string{r.TableChanges[0].Type, r.Source.Table}
		for _, column := range r.TableChanges[0].Table.Columns {
			words = append(words, column.Name)
		}
		return strings.Join(words, " ")
	}
	return r.Status + r.DDL
}

func summaries(records []record) (all []string) {
	for _, r := range records {
		if summary := r.summary(); summary != "" {
			all = append(all, summary)
		}
	}
	return all
}

func rowsOf(records []record) []string {
	return summaries(slices.DeleteFunc(slices.Clone(records), func(r record) bool { return r.Op == "" }))
}
