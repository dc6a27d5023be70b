package rig

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"os/exec"
	"regexp"
	"strconv"
	"syscall"

	"github.com/jackc/pgx/v5"
	_ "github.com/jackc/pgx/v5/stdlib" // registers the driver "pgx"
)

// PostgresOptions are a server's departures from the default, which does not fsync.
type PostgresOptions struct {
	// Major is a release such as "18". The default is that of REPLICANT_TEST_POSTGRES_VERSION, or else the one at hand.
	Major string
	// Durable keeps the server's stock syncing, as benchmarks need.
	Durable bool
	// Settings are further server settings in the form name=value. They override the rig's.
	Settings []string
}

// PostgresServer is a running PostgreSQL server. It trusts its superuser, postgres.
type PostgresServer struct {
	daemon
	// DB is a pool of connections to the database postgres.
	DB *sql.DB

	install postgresInstallation
	options PostgresOptions
}

// StartPostgres starts an empty server. The caller closes it.
func StartPostgres(ctx context.Context, options PostgresOptions) (*PostgresServer, error) {
	install, err := locatePostgres(ctx, options.Major)
	if err != nil {
		return nil, err
	}
	template, err := install.template(ctx)
	if err != nil {
		return nil, err
	}
	return startPostgres(ctx, install, options, func(dir *workDir) error { return install.populate(dir, template) })
}

// startPostgres starts a server on the folder "data", which populate makes.
func startPostgres(ctx context.Context, install postgresInstallation, options PostgresOptions, populate func(*workDir) error) (_ *PostgresServer, err error) {
	dir, err := newWorkDir()
	if err != nil {
		return nil, err
	}
	s := &PostgresServer{install: install, options: options}
	s.daemon = daemon{
		name: "PostgreSQL", dir: dir, command: s.serverCommand, probe: s.ping,
		// SIGQUIT skips the shutdown checkpoint as a crash does, but unlike SIGKILL it takes the
		// backends and the shared memory along.
		stopSignal: syscall.SIGINT, killSignal: syscall.SIGQUIT,
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Close())
		}
	}()
	if err := populate(dir); err != nil {
		return nil, err
	}
	if err := s.boot(ctx, 1); err != nil {
		return nil, err
	}
	s.DB, err = sql.Open("pgx", s.URL())
	if err != nil {
		return nil, err
	}
	return s, nil
}

// PostgresRelease returns the process's shared server of a major release.
func PostgresRelease(t T, major string) *PostgresServer {
	t.Helper()
	return sharedServer(t, "postgres-"+major, func() (*PostgresServer, error) {
		return StartPostgres(context.Background(), PostgresOptions{Major: major})
	})
}

func (s *PostgresServer) serverCommand() *exec.Cmd {
	settings := []string{
		"listen_addresses=" + Host, "port=" + strconv.Itoa(s.Port()), "unix_socket_directories=",
		"max_connections=200", "timezone=UTC", "jit=off",
	}
	if !s.options.Durable {
		// synchronous_commit stays on, so that killing the server loses nothing.
		settings = append(settings, "fsync=off", "full_page_writes=off")
	}
	args := []string{"-D", s.dir.join("data")}
	for _, setting := range append(settings, s.options.Settings...) {
		args = append(args, "-c", setting)
	}
	return s.install.commandAsOwner(context.Background(), s.install.program, args...)
}

func (s *PostgresServer) ping(ctx context.Context) error {
	conn, err := pgx.Connect(ctx, s.URL())
	if err != nil {
		return err
	}
	return conn.Close(ctx)
}

// Close ends the server and removes its data. It may be called more than once.
func (s *PostgresServer) Close() error {
	err := s.daemon.Close()
	if s.DB != nil {
		_ = s.DB.Close() // its connections died with the server
	}
	return err
}

// Major returns the server's major release.
func (s *PostgresServer) Major(t T) (major int) {
	t.Helper()
	Must(t, s.DB.QueryRowContext(context.Background(), "SELECT current_setting('server_version_num')::int / 10000").Scan(&major))
	return major
}

// URL names the database postgres.
func (s *PostgresServer) URL() string { return s.url("postgres") }

func (s *PostgresServer) url(database string) string {
	return (&url.URL{Scheme: "postgresql", User: url.User("postgres"), Host: s.Addr(), Path: database}).String()
}

// PostgresDatabase is one database of a PostgreSQL server.
type PostgresDatabase struct {
	Name   string
	Server *PostgresServer
	// DB is a pool of superuser connections to this database.
	DB *sql.DB
}

// hasStrategies matches the releases from 15 on. Earlier ones always copy files.
var hasStrategies = regexp.MustCompile(`\(PostgreSQL\) (1[5-9]|[2-9]\d)`)

// CreateDatabase creates a database. The caller closes its DB.
func (s *PostgresServer) CreateDatabase(ctx context.Context, name string) (*PostgresDatabase, error) {
	create := "CREATE DATABASE " + pgx.Identifier{name}.Sanitize()
	if hasStrategies.MatchString(s.install.version) {
		create += " STRATEGY file_copy" // much cheaper than logging every page of the template
	}
	if _, err := s.DB.ExecContext(ctx, create); err != nil {
		return nil, err
	}
	db, err := sql.Open("pgx", s.url(name))
	if err != nil {
		return nil, err
	}
	return &PostgresDatabase{Name: name, Server: s, DB: db}, nil
}

// URL names the database for the superuser.
func (d *PostgresDatabase) URL() string { return d.Server.url(d.Name) }
