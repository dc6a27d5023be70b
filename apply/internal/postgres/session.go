package postgres

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"
)

// setting is a parameter of PostgreSQL that a database or a role may have set otherwise.
type setting struct {
	name, value string
	// recent means that the older supported releases lack it.
	recent bool
}

var postgresSettings = []setting{
	// A copy or an index build takes as long as its table needs, and would meet a limit again at each try.
	{name: "statement_timeout", value: "0"},
	{name: "lock_timeout", value: "0"},
	{name: "transaction_timeout", value: "0", recent: true},
	{name: "idle_session_timeout", value: "0", recent: true},
	// This is a backstop: a successor ends a frozen owner's sessions itself.
	{name: "idle_in_transaction_session_timeout", value: "60s"},
	{name: "jit", value: "off"},
	// Values are read back and matched as text.
	{name: "timezone", value: "UTC"},
	{name: "datestyle", value: "ISO"},
	{name: "intervalstyle", value: "postgres"},
	{name: "bytea_output", value: "hex"},
	{name: "extra_float_digits", value: "3"},
}

// settingsSQL returns a query that makes the settings, for one transaction if the expression local is true, and else for the session.
// Its first column is that expression.
func settingsSQL(application, local string) string {
	calls := []string{local, fmt.Sprintf("set_config('application_name', %s, %s)", Literal(application), local)}
	for _, s := range postgresSettings {
		call := fmt.Sprintf("set_config('%s', '%s', %s)", s.name, s.value, local)
		if s.recent {
			call = fmt.Sprintf("CASE WHEN current_setting('%s', true) IS NOT NULL THEN %s END", s.name, call)
		}
		calls = append(calls, call)
	}
	return "SELECT " + strings.Join(append(calls, fmt.Sprintf(citextPathSQL, local)), ", ")
}

// citextPathSQL puts the schema of citext on the search path. Without its operators there, the
// type would be compared as text, by no index.
const citextPathSQL = `(SELECT set_config('search_path', concat_ws(', ', nullif(current_setting('search_path'), ''), quote_ident(n.nspname)), %s) ` +
	`FROM pg_extension e JOIN pg_namespace n ON n.oid = e.extnamespace WHERE e.extname = 'citext' AND n.nspname <> ALL (current_schemas(true)))`

// session gives a pool's statements their settings. It is safe for concurrent use.
//
// A direct connection gets them once. A pooler may run each transaction on another backend, between those of other
// clients, so there each transaction begins with settings that end with it. That includes the application's name,
// by which a successor picks the backends to end.
type session struct {
	dialect     Dialect
	application string
	scratch     *Scratch
	local       string
	// pooled is set for good once a connection has gone through a pooler.
	pooled atomic.Bool
}

func newSession(dialect Dialect, application string, scratch *Scratch) *session {
	return &session{dialect: dialect, application: application, scratch: scratch, local: settingsSQL(application, "true")}
}

// startupParameters adds what may go with the login. A pooler would set such parameters on backends that it shares.
func (s *session) startupParameters(parameters map[string]string) {
	if !s.dialect.Backends {
		parameters["application_name"], parameters["timezone"] = s.application, "UTC"
	}
}

// setUp readies a new connection in one round trip. It returns the process id of a backend that is the connection's own, or zero.
func (s *session) setUp(ctx context.Context, conn *pgconn.PgConn) (backend uint32, err error) {
	sql := s.dialect.Session
	if s.dialect.Backends {
		// A pooler makes up the process id that it gives at the login.
		sql = settingsSQL(s.application, fmt.Sprintf("pg_backend_pid() <> %d", conn.PID()))
	}
	if sql == "" {
		return 0, nil
	}
	results, err := conn.Exec(ctx, sql).ReadAll()
	s.scratch.Note(sql, err)
	if err != nil || !s.dialect.Backends {
		return 0, err
	}
	if string(results[0].Rows[0][0]) == "t" {
		s.pooled.Store(true)
		return 0, nil
	}
	return conn.PID(), nil
}
