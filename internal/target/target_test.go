package target

import (
	"fmt"
	"net"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/replicant-cdc/replicant/internal/fault"
)

func TestToken(t *testing.T) {
	const host = "abc.dsql.eu-west-1.on.aws"
	now := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	credentials := aws.Credentials{AccessKeyID: "KEY", SecretAccessKey: "secret", SessionToken: "session", CanExpire: true, Expires: now.Add(time.Minute)}
	for user, action := range map[string]string{"admin": "DbConnectAdmin", "app": "DbConnect"} {
		token, err := signToken(t.Context(), credentials, regionOf(host), host, user, now)
		if err != nil {
			t.Fatal(err)
		}
		start, rest, _ := strings.Cut(token, "?")
		query, _ := url.ParseQuery(rest)
		got := fmt.Sprintln(strings.TrimSuffix(start, "/"), query["Action"], query["X-Amz-Expires"], query["X-Amz-Credential"],
			query["X-Amz-SignedHeaders"], query["X-Amz-Security-Token"], len(query.Get("X-Amz-Signature")))
		if want := host + " [" + action + "] [60] [KEY/20260102/eu-west-1/dsql/aws4_request] [host] [session] 64\n"; got != want {
			t.Errorf("got  %swant %s", got, want)
		}
	}
}

func TestDSQLHostsGetTokensAndVerifiedTLS(t *testing.T) {
	t.Setenv("PGPASSWORD", "")
	c, err := NewConnector("postgres://admin@abc.dsql.us-east-1.on.aws/postgres", Connection{})
	if err != nil {
		t.Fatal(err)
	}
	if conn := c.config.ConnConfig; c.tokens == nil || conn.TLSConfig.InsecureSkipVerify || len(conn.Fallbacks) > 0 {
		t.Errorf("tokens %v, TLS %+v, fallbacks %v", c.tokens, conn.TLSConfig, conn.Fallbacks)
	}
}

func TestErrorsKeepSecrets(t *testing.T) {
	if _, err := NewConnector("postgres://u:hunter2%zz@127.0.0.1/d", Connection{}); !fault.IsUsage(err) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a bad URL gave %v", err)
	}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.Close()
		}
	}()
	c, err := NewConnector("postgres://u:hunter2@"+listener.Addr().String()+"/d", Connection{})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := c.Connect(t.Context(), "test", 1); !fault.IsTransient(err) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a server that hangs up gave %v", err)
	}
	refusal := Explain(fmt.Errorf("apply: %w", &pgconn.PgError{Code: "22P02", Message: `invalid input syntax: "hunter2"`}))
	if fault.IsTransient(refusal) || !IsRefusal(refusal) || strings.Contains(refusal.Error(), "hunter2") {
		t.Errorf("a refusal gave %v", refusal)
	}
}
