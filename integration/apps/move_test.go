//go:build apps

// Package apps moves real applications from MySQL to PostgreSQL as the migration guide says, with no
// settings but those that `replicant plan` writes. Then each must work on PostgreSQL as it does on MySQL.
package apps

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
	"github.com/replicant-cdc/replicant/status"
)

func TestMain(m *testing.M) { rig.Main(m) }

// application is a program that runs on both databases. Its methods take the URL of the database to use.
type application interface {
	// install runs the application's installer or migrations.
	install(t *testing.T, database *url.URL)
	// seed writes what operate expects to find, and returns a function that writes some more at each call.
	seed(t *testing.T, database *url.URL) (write func() error)
	// operate uses the application as its users would. It changes no file that another call reads.
	operate(t *testing.T, database *url.URL) []answer
}

// route says who makes the tables in PostgreSQL.
type route string

const (
	createdSchema route = "created-schema"
	ownSchema     route = "own-schema"
)

// move is one application's way from MySQL to PostgreSQL.
type move struct {
	flavor rig.Flavor
	route  route
	// zone is MySQL's time zone, if it is not UTC.
	zone string
	// prepare has the slow part of the cutover done while the application still writes.
	prepare bool
}

const (
	databaseName = "site"
	// account is the application's on both servers. It has no rights beyond its database.
	account      = "app"
	settingsFile = "replicant.toml"
)

// run is the whole test.
func (m move) run(t *testing.T, app application) {
	source, mysql := m.startMySQL(t)
	postgres := startPostgres(t)
	app.install(t, mysql)
	if m.route == ownSchema {
		app.install(t, postgres)
	}
	users := startWriting(t, app.seed(t, mysql))

	replicant := cli{t: t, dir: t.TempDir()}
	replicant.plan(source.URL(), postgres.String())
	stream := replicant.command("run", "--config", settingsFile).Start(t)
	stream.WaitFor(t, "the end of the copy", func() error { return replicant.isIn(status.Streaming) })
	users.awaitRounds(t, 2)
	replicant.succeed("verify")
	replicant.succeed("cutover", "--dry-run")
	if m.prepare {
		replicant.succeed("cutover", "--prepare")
	}
	users.awaitRounds(t, 1)

	users.stop(t)
	lock, cutover := "SET GLOBAL super_read_only = ON", []string{"cutover"}
	if m.flavor == rig.MariaDB { // nothing there keeps root from writing
		lock, cutover = "SET GLOBAL read_only = ON", append(cutover, "--writes-stopped")
	}
	source.Server.Exec(t, lock)
	logOnFailure(t, "cutover", replicant.succeed(cutover...))
	if code := stream.Wait(t); code != 0 {
		t.Fatalf("the retired stream exited with %d, want 0", code)
	}
	rig.Must(t, replicant.isIn(status.Retired))

	// MySQL goes on from the same rows, and gives the right answers.
	source.Server.Exec(t, "SET GLOBAL read_only = OFF")
	compare(t, app.operate(t, mysql), app.operate(t, postgres))
}

func (m move) name() string { return string(m.route) + "/" + string(m.flavor) }

// startMySQL returns an empty database, and the application's URL for it.
func (m move) startMySQL(t *testing.T) (*rig.MySQLDatabase, *url.URL) {
	options := rig.MySQLOptions{Args: []string{"--default-time-zone=" + cmp.Or(m.zone, "+00:00")}}
	server := rig.NewMySQL(t, m.flavor, options)
	server.Exec(t, "CREATE DATABASE "+databaseName,
		fmt.Sprintf("CREATE USER %s@'%s' IDENTIFIED BY '%s'", account, rig.Host, rig.Password),
		fmt.Sprintf("GRANT ALL ON %s.* TO %s@'%s'", databaseName, account, rig.Host))
	return server.Database(t, databaseName), databaseURL("mysql", server.Addr())
}

// startPostgres returns the URL of an empty database for its owner, as whom replicant connects too.
func startPostgres(t *testing.T) *url.URL {
	server := rig.NewPostgres(t, rig.PostgresOptions{})
	create := fmt.Sprintf("CREATE DATABASE %s OWNER %s TEMPLATE template0 LC_CTYPE 'C.UTF-8'", databaseName, account)
	for _, statement := range []string{"CREATE USER " + account, create} {
		_, err := server.DB.ExecContext(context.Background(), statement)
		rig.Must(t, err)
	}
	return databaseURL("postgresql", server.Addr())
}

func databaseURL(scheme, address string) *url.URL {
	return &url.URL{Scheme: scheme, User: url.UserPassword(account, rig.Password), Host: address, Path: "/" + databaseName}
}

// cli is replicant as one user runs it.
type cli struct {
	t   *testing.T
	dir string
}

func (c cli) command(args ...string) rig.Command {
	// The file that plan writes takes its passwords from these.
	env := []string{"SOURCE_PASSWORD=" + rig.Password, "TO_PASSWORD=" + rig.Password}
	return rig.Command{Dir: c.dir, Env: env, Args: args}
}

func (c cli) plan(source, target string) {
	c.t.Helper()
	c.stdout("plan", "--source", source, "--to", target, "--write", settingsFile)
	settings, err := os.ReadFile(filepath.Join(c.dir, settingsFile))
	rig.Must(c.t, err)
	logOnFailure(c.t, settingsFile, string(settings))
}

// succeed runs a command under the settings that plan wrote, and returns its output.
func (c cli) succeed(args ...string) string {
	c.t.Helper()
	return c.stdout(append(args, "--config", settingsFile)...)
}

func (c cli) stdout(args ...string) string {
	c.t.Helper()
	result := c.command(args...).Run(c.t)
	if result.ExitCode != 0 {
		c.t.Fatalf("%q exited with %d\n%s%s", args, result.ExitCode, result.Stdout, result.Stderr)
	}
	return result.Stdout
}

// isIn returns an error unless the stream is in a phase and has copied all its tables.
func (c cli) isIn(phase status.Phase) error {
	result := c.command("status", "--json", "--config", settingsFile).Run(c.t)
	var report status.Report
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil {
		return fmt.Errorf("%w: %s", err, result.Stderr)
	}
	if copied := report.Copy; report.Phase != phase || copied.Tables == 0 || copied.TablesDone < copied.Tables {
		return fmt.Errorf("the stream is %s with %d of %d tables copied, want %s", report.Phase, copied.TablesDone, copied.Tables, phase)
	}
	return nil
}

// copyOf returns a new folder with the files of another.
func copyOf(t *testing.T, folder string) string {
	dir := t.TempDir()
	rig.Must(t, os.CopyFS(dir, os.DirFS(folder)))
	return dir
}

func logOnFailure(t *testing.T, what, text string) {
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%s:\n%s", what, text)
		}
	})
}
