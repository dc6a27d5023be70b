package rig

import (
	"context"
	"database/sql"
	"net/url"
	"strings"
)

// MySQLDatabase is one database of a MySQL server.
type MySQLDatabase struct {
	Name   string
	Server *MySQLServer
	// DB is a pool of root connections to this database.
	DB *sql.DB
}

// CreateDatabase creates a database. The caller closes its DB.
func (s *MySQLServer) CreateDatabase(ctx context.Context, name string) (*MySQLDatabase, error) {
	if _, err := s.DB.ExecContext(ctx, "CREATE DATABASE "+backquote(name)); err != nil {
		return nil, err
	}
	return s.OpenDatabase(name)
}

// OpenDatabase returns a database that is created elsewhere, such as on a replica's primary. The
// caller closes its DB.
func (s *MySQLServer) OpenDatabase(name string) (*MySQLDatabase, error) {
	db, err := s.open(name)
	if err != nil {
		return nil, err
	}
	return &MySQLDatabase{Name: name, Server: s, DB: db}, nil
}

// URL names the database for User, who has only the privileges that replicant asks for.
func (d *MySQLDatabase) URL() string { return d.Server.url(url.UserPassword(User, Password), d.Name) }

// RootURL names the database for root.
func (d *MySQLDatabase) RootURL() string { return d.Server.url(url.User("root"), d.Name) }

// RunScript runs a script in this database on one new session.
func (d *MySQLDatabase) RunScript(ctx context.Context, script string) error {
	return d.Server.RunScript(ctx, d.Name, script)
}

func backquote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }
