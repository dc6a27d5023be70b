package rig

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/replicant-cdc/replicant/integration/internal/proxy"
)

// shared holds what the tests of one process have in common.
var shared struct {
	starts sync.Map // by name, a func() (V, error) that starts once

	mu      sync.Mutex
	closers []func() error
}

// Main runs the tests, stops the shared servers and exits. Call it from TestMain.
//
// PostgreSQL's clients are told not to offer TLS. The rig's servers refuse it, and each refusal costs them a process.
func Main(m *testing.M) {
	if os.Getenv("REPLICANT_TEST_TARGET_URL") == "" { // a real cluster must still be offered TLS
		_ = os.Setenv("PGSSLMODE", "disable") // only a malformed name fails
	}
	MainOfferingTLS(m)
}

// MainOfferingTLS is Main with PostgreSQL's clients at their default, which tries TLS first.
func MainOfferingTLS(m *testing.M) {
	code := m.Run()
	for _, closeOne := range shared.closers {
		if err := closeOne(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	os.Exit(code)
}

func atExit(closer func() error) {
	shared.mu.Lock()
	defer shared.mu.Unlock()
	shared.closers = append(shared.closers, closer)
}

func sharedServer[S io.Closer](t T, name string, start func() (S, error)) S {
	t.Helper()
	once, _ := shared.starts.LoadOrStore(name, sync.OnceValues(func() (S, error) {
		server, err := start()
		if err == nil {
			atExit(server.Close)
		}
		return server, err
	}))
	server, err := once.(func() (S, error))()
	mustStart(t, err)
	return server
}

// closeAfter gives a private server the life of the test.
func closeAfter(t T, server interface {
	io.Closer
	Addr() string
	Log() string
},
) {
	t.Cleanup(func() {
		if log := server.Log(); t.Failed() && log != "" {
			t.Logf("end of the log of the server at %s:\n%s", server.Addr(), lastLines(log, 15))
		}
		if err := server.Close(); err != nil {
			t.Errorf("%v", err)
		}
	})
}

// MySQL returns the process's shared server of a flavor. A test that stops its server or changes
// global state needs NewMySQL.
func MySQL(t T, flavor Flavor) *MySQLServer {
	t.Helper()
	return sharedServer(t, string(flavor), func() (*MySQLServer, error) {
		return StartMySQL(context.Background(), flavor, MySQLOptions{})
	})
}

// NewMySQL starts a server for this test alone.
func NewMySQL(t T, flavor Flavor, options MySQLOptions) *MySQLServer {
	t.Helper()
	server, err := StartMySQL(context.Background(), flavor, options)
	mustStart(t, err)
	closeAfter(t, server)
	return server
}

// Replica starts a replica of primary for this test alone.
func Replica(t T, primary *MySQLServer) *MySQLServer {
	t.Helper()
	server, err := StartReplica(context.Background(), primary)
	mustStart(t, err)
	closeAfter(t, server)
	return server
}

// Postgres returns the process's shared PostgreSQL server.
func Postgres(t T) *PostgresServer {
	t.Helper()
	return sharedServer(t, "postgres", func() (*PostgresServer, error) {
		return StartPostgres(context.Background(), PostgresOptions{})
	})
}

// NewPostgres starts a server for this test alone.
func NewPostgres(t T, options PostgresOptions) *PostgresServer {
	t.Helper()
	server, err := StartPostgres(context.Background(), options)
	mustStart(t, err)
	closeAfter(t, server)
	return server
}

// Kafka returns the process's shared broker. Tests keep apart by naming topics with UniqueName.
func Kafka(t T) *KafkaServer {
	t.Helper()
	server := sharedServer(t, "kafka", func() (*KafkaServer, error) {
		return StartKafka(context.Background(), KafkaOptions{})
	})
	server.reportFake(t)
	return server
}

// NewKafka starts a broker for this test alone.
func NewKafka(t T, options KafkaOptions) *KafkaServer {
	t.Helper()
	server, err := StartKafka(context.Background(), options)
	mustStart(t, err)
	closeAfter(t, server)
	server.reportFake(t)
	return server
}

func (s *KafkaServer) reportFake(t T) {
	t.Helper()
	if s.Fake != nil {
		reportLeftOut(t, "Apache Kafka, for which franz-go's kfake stood in: "+s.Fake.Advice)
	}
}

// RequireReal skips a test that kfake cannot serve.
func (s *KafkaServer) RequireReal(t T) {
	t.Helper()
	if s.Fake != nil {
		mustStart(t, s.Fake)
	}
}

// Client returns a client of the broker that is closed after the test.
func (s *KafkaServer) Client(t T, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append([]kgo.Opt{kgo.SeedBrokers(s.Addr())}, options...)...)
	Must(t, err)
	t.Cleanup(client.Close)
	return client
}

// Committed returns all that a read_committed consumer finds in a topic. No transaction may stay open.
func (s *KafkaServer) Committed(t T, topic string) []*kgo.Record {
	t.Helper()
	return s.records(t, topic, kgo.ReadCommitted())
}

// Uncommitted returns all records of a topic, also those of open and aborted transactions.
func (s *KafkaServer) Uncommitted(t T, topic string) []*kgo.Record {
	t.Helper()
	return s.records(t, topic, kgo.ReadUncommitted())
}

func (s *KafkaServer) records(t T, topic string, isolation kgo.IsolationLevel) (records []*kgo.Record) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	client, err := kgo.NewClient(kgo.SeedBrokers(s.Addr()), kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(isolation),
		kgo.KeepControlRecords(), kgo.FetchMaxWait(100*time.Millisecond), kgo.DisableFetchSessions())
	Must(t, err)
	defer client.Close() // or it would go on fetching until the test ends
	ends, err := kadm.NewClient(client).ListEndOffsets(ctx, topic)
	Must(t, err)
	unread := ends[topic]
	maps.DeleteFunc(unread, func(_ int32, end kadm.ListedOffset) bool { return end.Offset == 0 })
	for len(unread) > 0 {
		fetches := client.PollFetches(ctx)
		Must(t, fetches.Err())
		for r := range fetches.RecordsAll() {
			if !r.Attrs.IsControl() {
				records = append(records, r)
			}
			if r.Offset+1 >= unread[r.Partition].Offset {
				delete(unread, r.Partition)
			}
		}
	}
	return records
}

// Proxy starts a proxy to a server's address that is closed after the test.
func Proxy(t T, target string) *proxy.Proxy {
	t.Helper()
	p, err := proxy.New(target)
	Must(t, err)
	t.Cleanup(p.Close)
	return p
}
