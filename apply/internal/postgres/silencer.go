package postgres

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqlstate"
	"github.com/replicant-cdc/replicant/internal/base/fault"
)

// catalogRecheck is how long it is believed that a table is as it was, on engines whose catalog is too slow to ask at each commit.
const catalogRecheck = time.Second

// runner executes a query, in a transaction or by itself.
type runner func(context.Context, Statement) (Result, error)

// silencer remembers how each table is written, so that the target's triggers stay silent. It is safe for concurrent use.
type silencer struct {
	dialect Dialect
	// alone runs a query outside any transaction.
	alone runner
	// fire means that the user wants the triggers, and disables that a stream disables them as it opens.
	fire, disables bool

	mu    sync.Mutex
	known map[Name]writeMode
	// role is nil until a table has hooks.
	role *replicaRole
	// anyTrigger says whether the database had one at the time listed. Only engines without the replica role use it.
	anyTrigger bool
	listed     time.Time
}

func newSilencer(dialect Dialect, alone runner, setting string) *silencer {
	return &silencer{dialect: dialect, alone: alone, fire: setting == "fire", disables: setting == "disable", known: map[Name]writeMode{}}
}

// writeMode is how a table is written.
type writeMode struct {
	// replica means that session_replication_role is set around its statements.
	replica bool
	// hooked means that the table had hooks, even if only those of foreign keys.
	hooked bool
}

// CheckTriggers returns a *TableError if the target's triggers or rules keep a table from being written.
// It takes the triggers in off for disabled.
func (db *DB) CheckTriggers(ctx context.Context, table Name, off map[TriggerName]bool) error {
	if len(off) > 0 {
		_, err := db.silencer.read(ctx, db.Run, []Name{table}, false, off)
		return err
	}
	_, err := db.silencer.modeOf(ctx, db.Run, table)
	return err
}

func (s *silencer) cached(table Name) (writeMode, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	mode, known := s.known[table]
	return mode, known
}

func (s *silencer) forget(table Name) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.known, table)
}

func (s *silencer) modeOf(ctx context.Context, run runner, table Name) (writeMode, error) {
	if s.fire {
		return writeMode{}, nil
	}
	if !s.dialect.ReplicaRole {
		run = s.alone // reading the catalog would lengthen the transaction, and invite conflicts
		if found, err := s.hasTriggers(ctx); !found {
			return writeMode{}, err
		}
	}
	if mode, known := s.cached(table); known {
		return mode, nil
	}
	modes, err := s.read(ctx, run, []Name{table}, false, nil)
	return modes[table], err
}

// hasTriggers reports whether the database has any trigger of the user's.
func (s *silencer) hasTriggers(ctx context.Context) (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.listed) < catalogRecheck {
		return s.anyTrigger, nil
	}
	if s.dialect.hidesTriggers() { // each table is asked again
		clear(s.known)
		s.anyTrigger, s.listed = true, time.Now()
		return true, nil
	}
	result, err := s.alone(ctx, SQL("SELECT 1 FROM pg_trigger WHERE NOT tgisinternal LIMIT 1"))
	if code := Code(err); err != nil && code != sqlstate.UndefinedTable && code != sqlstate.FeatureNotSupported { // a release without triggers may lack the table
		return false, err
	}
	clear(s.known)
	s.anyTrigger, s.listed = len(result.Rows) > 0, time.Now()
	return s.anyTrigger, nil
}

// read decides afresh how tables are written.
func (s *silencer) read(ctx context.Context, run runner, tables []Name, expectHooks bool, off map[TriggerName]bool) (map[Name]writeMode, error) {
	hooks, err := s.readHooks(ctx, run, tables, expectHooks)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(hooks) > 0 && s.role == nil {
		s.role, err = s.learnRole(ctx)
		if err != nil {
			return nil, err
		}
	}
	modes := make(map[Name]writeMode, len(tables))
	for _, table := range tables {
		var mode writeMode
		if found := hooks[table.String()]; len(found) > 0 {
			mode.hooked = true
			mode.replica, err = needsReplicaRole(table, without(found, off), *s.role)
			if err != nil {
				delete(s.known, table)
				return nil, err
			}
		}
		modes[table], s.known[table] = mode, mode
	}
	return modes, nil
}

func (s *silencer) readHooks(ctx context.Context, run runner, tables []Name, expectHooks bool) (map[string][]hook, error) {
	if s.dialect.hidesTriggers() {
		return showTriggers(ctx, run, tables)
	}
	names := nameArray(tables)
	if s.dialect.ReplicaRole && !expectHooks {
		if result, err := run(ctx, SQL(mayHaveHooksSQL, names)); len(result.Rows) == 0 {
			return nil, err
		}
	}
	result, err := run(ctx, SQL(hooksSQL, names))
	return parseHooks(result), err
}

// learnRole tries the setting, since hosted services allow it by rules of their own. It lasts for that one statement.
func (s *silencer) learnRole(ctx context.Context) (*replicaRole, error) {
	if !s.dialect.ReplicaRole {
		return new(replicaRole), nil
	}
	session, err := s.alone(ctx, SQL("SELECT current_user, current_setting('session_replication_role')"))
	if err != nil {
		return nil, err
	}
	_, err = s.alone(ctx, SQL("SELECT set_config('session_replication_role', 'replica', true)"))
	if err != nil && Code(err) != sqlstate.InsufficientPrivilege {
		return nil, err
	}
	user, current := string(session.Rows[0][0]), string(session.Rows[0][1])
	return &replicaRole{exists: true, allowed: err == nil, user: user, isDefault: current == "replica", disables: s.disables}, nil
}

// confirm checks that tables were written as their triggers now demand. A write locks out CREATE TRIGGER
// until its transaction ends, so a look after the last write sees every trigger that can have fired.
func (s *silencer) confirm(ctx context.Context, run runner, used map[Name]writeMode) error {
	if s.fire || !s.dialect.ReplicaRole || len(used) == 0 {
		return nil
	}
	tables := make([]Name, 0, len(used))
	var hooked, silenced bool
	for table, mode := range used {
		tables = append(tables, table)
		hooked, silenced = hooked || mode.hooked, silenced || mode.replica
	}
	if hooked && !silenced { // spares each commit to tables with foreign keys the walk along them
		if result, err := run(ctx, SQL(unusualHooksSQL)); len(result.Rows) == 0 {
			return err
		}
	}
	modes, err := s.read(ctx, run, tables, hooked, nil)
	if refusal, is := errors.AsType[*TableError](err); is && refusal.Disabling && s.disables {
		return fault.Transient(errors.New(refusal.Cause + ", so the open commit is made again"))
	}
	for table, mode := range modes {
		if mode.hooked && mode.replica != used[table].replica {
			return fault.Transient(fmt.Errorf("the triggers, rules or foreign keys of %s have changed in the target", table))
		}
	}
	return err
}
