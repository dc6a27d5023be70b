package postgres

import (
	"cmp"
	"context"
	"net"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqlstate"
	"github.com/replicant-cdc/replicant/internal/base/fault"
)

const connectTimeout = 10 * time.Second

// Connector makes connection pools for one target. It is safe for concurrent use.
type Connector struct {
	config   *pgxpool.Config
	resolver *resolver
	tokens   *iamLogin
	// named is the dialect of the settings, if they have one, and dialect that of the server, once it has been reached.
	named   *Dialect
	dialect atomic.Pointer[Dialect]
	// primary is the host that last took a writer's connection.
	primary atomic.Pointer[host]
	// triggers is the setting target.triggers.
	triggers string
	readOnly bool
	scratch  *Scratch
}

// NewConnector checks the URL. It does not connect.
func NewConnector(url string, c Connection) (*Connector, error) {
	config, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	connector := &Connector{config: config, triggers: c.Triggers, readOnly: c.ReadOnly, scratch: c.Scratch}
	if d, named := dialects[c.Dialect]; named {
		connector.named = &d
	}
	conn := &config.ConnConfig.Config
	connector.tokens, err = newIAMLogin(conn, c)
	if err != nil {
		return nil, fault.Usage(err)
	}
	connector.resolver = newResolver(conn)
	conn.LookupFunc = connector.resolver.resolve
	if connector.tokens != nil {
		conn.AfterNetConnect = connector.sign
	}
	return connector, nil
}

// Connect opens a pool of at most size connections, which the server lists under the application's name.
// It picks the host that ConnectPrimary does, and falls back on a standby if no host takes writes.
func (c *Connector) Connect(ctx context.Context, application string, size int) (*DB, error) {
	if len(c.resolver.hosts) == 1 || c.readOnly && c.config.ConnConfig.ValidateConnect != nil {
		return c.connect(ctx, c.config.Copy(), new(atomic.Pointer[host]), application, size)
	}
	config, standby := c.config.Copy(), new(atomic.Pointer[host])
	config.ConnConfig.ValidateConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		err := pgconn.ValidateConnectTargetSessionAttrsReadWrite(ctx, conn)
		if err != nil {
			standby.CompareAndSwap(nil, new(c.resolver.owner(conn.Conn().RemoteAddr().String())))
		}
		return err
	}
	db, err := c.connect(ctx, config, &c.primary, application, size)
	// A host that refuses the login may be the primary, unless it is still starting.
	if code := Code(err); !fault.IsTransient(err) || standby.Load() == nil || code != "" && code != sqlstate.CannotConnectNow {
		return db, err
	}
	return c.connect(ctx, c.config.Copy(), standby, application, size)
}

// ConnectPrimary is Connect for a writer, which passes over the standbys among the URL's hosts.
// A pool that had connections to both could read an old checkpoint from one and write to the other.
func (c *Connector) ConnectPrimary(ctx context.Context, application string, size int) (*DB, error) {
	config := c.config.Copy()
	if len(c.resolver.hosts) > 1 {
		config.ConnConfig.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	return c.connect(ctx, config, &c.primary, application, size)
}

// connect keeps in reached the host of the last connection. The next one begins there, and so does not wait again for a host that is gone.
func (c *Connector) connect(ctx context.Context, config *pgxpool.Config, reached *atomic.Pointer[host], application string, size int) (*DB, error) {
	config.ConnConfig.AfterConnect = func(_ context.Context, conn *pgconn.PgConn) error {
		reached.Store(new(c.resolver.owner(conn.Conn().RemoteAddr().String())))
		return nil
	}
	config.BeforeConnect = func(_ context.Context, conn *pgx.ConnConfig) error {
		if last := reached.Load(); last != nil {
			tryFirst(&conn.Config, *last)
		}
		return nil
	}
	dialect, err := c.learnDialect(ctx, config.ConnConfig.Config.Copy())
	if err != nil {
		return nil, c.explain(err)
	}
	if err := checkVersion(dialect, c.named != nil); err != nil {
		c.dialect.Store(nil)
		return nil, err
	}
	config.MaxConns = int32(size)
	config.MaxConnLifetime = min(cmp.Or(max(config.MaxConnLifetime, 0), dialect.Lifetime), dialect.Lifetime) // the URL may ask for less
	config.MaxConnLifetimeJitter = config.MaxConnLifetime / 5
	pool, err := c.openPool(ctx, config, newSession(dialect, application, c.scratch))
	if err != nil {
		return nil, c.explain(err)
	}
	return newDB(pool, c.triggers), nil
}

func (c *Connector) openPool(ctx context.Context, config *pgxpool.Config, s *session) (*pool, error) {
	watchdog := startWatchdog(config.ConnConfig.DialFunc, func(ctx context.Context, address string) serverState {
		pinned := c.config.ConnConfig.Config.Copy()
		c.resolver.pin(pinned, address)
		return probe(ctx, pinned, s)
	}, defaultTimeouts)
	s.startupParameters(config.ConnConfig.RuntimeParams)
	config.ConnConfig.DialFunc = watchdog.connect
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		backend, err := s.setUp(ctx, conn.PgConn())
		watchdog.identify(conn.PgConn().Conn(), backend)
		return err
	}
	catchPanics(config)
	conns, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		watchdog.close()
		return nil, err
	}
	p := &pool{conns: conns, session: s, watchdog: watchdog}
	if err := p.ping(ctx); err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

// sign gives a login an IAM token as its password, once it is known which host has been reached.
func (c *Connector) sign(ctx context.Context, config *pgconn.Config, conn net.Conn) (_ net.Conn, err error) {
	config.Password, err = c.tokens.token(ctx, c.resolver.owner(conn.RemoteAddr().String()), config.User)
	return conn, err
}

func (c *Connector) learnDialect(ctx context.Context, config *pgconn.Config) (Dialect, error) {
	if known := c.dialect.Load(); known != nil {
		return *known, nil
	}
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return Dialect{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, defaultTimeouts.limit)
	defer cancel()
	defer func() { _ = conn.Close(ctx) }()
	var dialect Dialect
	if c.named != nil {
		dialect = *c.named
	} else {
		dialect, err = detect(ctx, conn)
	}
	if err != nil {
		return Dialect{}, err
	}
	dialect.Version = readVersion(dialect, conn)
	dialect.Encoding = Encoding(conn.ParameterStatus("server_encoding"))
	dialect.SortsByLocale, err = sortsByLocale(ctx, dialect, conn)
	if err != nil {
		return Dialect{}, err
	}
	c.dialect.Store(&dialect)
	return dialect, nil
}
