package rig

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
)

// Session is one root connection to MySQL. Its variables, temporary tables and open transaction
// last until Close and never leak into a pool.
type Session struct {
	Conn *sql.Conn

	pool      *sql.DB
	delimiter string
}

// OpenSession connects with the given default database, which may be empty.
func (s *MySQLServer) OpenSession(ctx context.Context, database string) (*Session, error) {
	pool, err := s.open(database)
	if err != nil {
		return nil, err
	}
	conn, err := pool.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return &Session{Conn: conn, pool: pool, delimiter: ";"}, nil
}

// RunScript runs a script on one new session.
func (s *MySQLServer) RunScript(ctx context.Context, database, script string) error {
	session, err := s.OpenSession(ctx, database)
	if err != nil {
		return err
	}
	defer session.Close()
	return session.RunScript(ctx, script)
}

// Close disconnects. It may be called more than once.
func (s *Session) Close() {
	_ = s.Conn.Close()
	_ = s.pool.Close()
}

// RunScript runs statements one by one as the mysql client would, DELIMITER lines included.
func (s *Session) RunScript(ctx context.Context, script string) error {
	split := splitter{rest: script, delimiter: s.delimiter}
	defer func() { s.delimiter = split.delimiter }()
	// Where a string ends depends on the session's sql_mode. Asking only when it can matter keeps
	// the question from disturbing scripts that read ROW_COUNT() or SHOW WARNINGS.
	ask := strings.Contains(script, `\`)
	for stale := true; ; {
		if ask && stale {
			var mode string
			if err := s.Conn.QueryRowContext(ctx, "SELECT @@session.sql_mode").Scan(&mode); err != nil {
				return err
			}
			split.plainBackslash = strings.Contains(mode, "NO_BACKSLASH_ESCAPES")
		}
		statement, ok := split.next()
		if !ok {
			return nil
		}
		if err := s.exec(ctx, statement); err != nil {
			return err
		}
		stale = ask && strings.Contains(strings.ToLower(statement), "sql_mode")
	}
}

func (s *Session) exec(ctx context.Context, statement string) error {
	if _, err := s.Conn.ExecContext(ctx, statement); err != nil {
		return fmt.Errorf("%w\nin: %.500s", err, statement)
	}
	return nil
}
