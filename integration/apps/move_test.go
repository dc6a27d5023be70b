//go:build apps

// Package apps moves real applications from MySQL to PostgreSQL as the migration guide says, with no
// settings but those that `replicant plan` writes. Then each must work on PostgreSQL as it does on MySQL.
package apps

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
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
	// upgrade runs the application's migrations again, after operate, and uses what they have changed.
	upgrade(t *testing.T, database *url.URL) []answer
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
	// undo has the cutover undone once both sides have been used, and then made again.
	undo bool
}

const (
	databaseName = "site"
	// account is the application's on both servers. It has no rights beyond its database.
	account = "app"
)

// run is the whole test.
func (m move) run(t *testing.T, app application) {
	source, mysql := m.startMySQL(t)
	target, postgres := startPostgres(t)
	app.install(t, mysql)
	if m.route == ownSchema {
		app.install(t, postgres)
	}
	users := startWriting(t, app.seed(t, mysql))

	replicant := cli{t: t, dir: t.TempDir()}
	replicant.plan(source.URL(), postgres.String())
	stream := replicant.follow()
	users.awaitRounds(t, 2)
	replicant.succeed("verify")
	replicant.succeed("cutover", "--dry-run")
	if m.prepare {
		replicant.succeed("cutover", "--prepare")
	}
	replicant.refuse("read_only", "cutover")
	users.awaitRounds(t, 1)
	users.stop(t)
	runAsSuperuser(t, target, replicant.cutOver(source.Server, stream))

	// MySQL goes on from the same rows, and gives the right answers.
	compare(t, app.operate(t, mysql), app.operate(t, postgres))
	if m.undo {
		replicant.succeed("cutover", "--undo")
		replicant.cutOver(source.Server, replicant.follow()) // verifies first
	}
	compare(t, app.upgrade(t, mysql), app.upgrade(t, postgres))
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

// startPostgres returns a server, and the URL of an empty database for its owner, as whom replicant connects too.
func startPostgres(t *testing.T) (*rig.PostgresServer, *url.URL) {
	server := rig.NewPostgres(t, rig.PostgresOptions{})
	create := fmt.Sprintf("CREATE DATABASE %s OWNER %s TEMPLATE template0 LC_CTYPE 'C.UTF-8'", databaseName, account)
	for _, statement := range []string{"CREATE USER " + account, create} {
		_, err := server.DB.ExecContext(context.Background(), statement)
		rig.Must(t, err)
	}
	return server, databaseURL("postgresql", server.Addr())
}

var superusersPart = regexp.MustCompile(`run this as a superuser\.\n((?:--   .*\n)+)`)

// runAsSuperuser runs the statements that a cutover's script leaves to one, if there are any.
func runAsSuperuser(t *testing.T, server *rig.PostgresServer, script string) {
	part := superusersPart.FindStringSubmatch(script)
	if part == nil {
		return
	}
	db, err := sql.Open("pgx", "postgresql://postgres@"+server.Addr()+"/"+databaseName)
	rig.Must(t, err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), strings.ReplaceAll("\n"+part[1], "\n--", "\n"))
	rig.Must(t, err)
}

func databaseURL(scheme, address string) *url.URL {
	return &url.URL{Scheme: scheme, User: url.UserPassword(account, rig.Password), Host: address, Path: "/" + databaseName}
}

// copyOf returns a new folder with the files of another.
func copyOf(t *testing.T, folder string) string {
	dir := t.TempDir()
	rig.Must(t, os.CopyFS(dir, os.DirFS(folder)))
	return dir
}
