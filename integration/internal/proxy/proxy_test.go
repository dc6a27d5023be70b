package proxy

import (
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"
)

// end is one side of a connection through the proxy.
type end struct {
	*testing.T
	conn net.Conn
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newEnd(t *testing.T, conn net.Conn, err error) end {
	t.Helper()
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	return end{t, conn}
}

func (e end) send(text string) {
	e.Helper()
	_, err := io.WriteString(e.conn, text)
	must(e.T, err)
}

func (e end) expect(want string) {
	e.Helper()
	got := make([]byte, len(want))
	if _, err := io.ReadFull(e.conn, got); err != nil || string(got) != want {
		e.Fatalf("read %.40q, %v; want %.40q", got, err, want)
	}
}

func (e end) expectClosed() {
	e.Helper()
	if n, err := e.conn.Read(make([]byte, 1)); n > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		e.Fatalf("read %d bytes, %v; want the connection closed", n, err)
	}
}

func (e end) expectSilence() {
	e.Helper()
	must(e.T, e.conn.SetReadDeadline(time.Now().Add(50*time.Millisecond)))
	if n, err := e.conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		e.Fatalf("read %d bytes, %v; want silence", n, err)
	}
	must(e.T, e.conn.SetReadDeadline(time.Now().Add(time.Minute)))
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	target, err := net.Listen("tcp4", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = target.Close() })
	return target
}

func start(t *testing.T) (*Proxy, net.Listener) {
	t.Helper()
	target := listen(t)
	p, err := New(target.Addr().String())
	must(t, err)
	t.Cleanup(p.Close)
	return p, target
}

func connect(t *testing.T, p *Proxy, target net.Listener) (client, server end) {
	t.Helper()
	conn, err := net.Dial("tcp", p.Addr())
	client = newEnd(t, conn, err)
	conn, err = target.Accept()
	return client, newEnd(t, conn, err)
}

func TestDeliversEverythingBeforeAClose(t *testing.T) {
	p, target := start(t)
	client, server := connect(t, p, target)
	client.send("ping")
	server.expect("ping")
	reply := strings.Repeat("0123456789", 100_000)
	server.send(reply)
	must(t, server.conn.Close())
	client.expect(reply)
	client.expectClosed()
}

func TestCutSparesNewConnections(t *testing.T) {
	p, target := start(t)
	client, server := connect(t, p, target)
	client.send("a")
	server.expect("a")
	p.Cut()
	client.expectClosed()
	server.expectClosed()
	client, server = connect(t, p, target)
	client.send("b")
	server.expect("b")
}

func TestAbandonSparesNewConnections(t *testing.T) {
	p, target := start(t)
	client, server := connect(t, p, target)
	p.Abandon()
	server.send("never")
	newClient, newServer := connect(t, p, target)
	newServer.send("now")
	newClient.expect("now")
	client.expectSilence()
}

func TestRefuse(t *testing.T) {
	p, target := start(t)
	p.Refuse()
	// The reset may already arrive during the dial.
	if conn, err := net.Dial("tcp", p.Addr()); err == nil {
		newEnd(t, conn, nil).expectClosed()
	}
	p.Resume()
	connect(t, p, target)
	if got := p.Accepted(); got != 2 {
		t.Errorf("Accepted() = %d, want 2", got)
	}
}

func TestStallHoldsDataAndCloses(t *testing.T) {
	p, target := start(t)
	client, server := connect(t, p, target)
	p.Stall()
	client.send("ping")
	server.expectSilence()
	p.StallReplies()
	server.expect("ping")
	must(t, server.conn.Close())
	client.expectSilence()
	p.Resume()
	client.expectClosed()
}

func TestFlipByteCountsEachConnectionApart(t *testing.T) {
	p, target := start(t)
	client, server := connect(t, p, target)
	otherClient, otherServer := connect(t, p, target)
	flipped := p.FlipByte(4)
	server.send("abc")
	client.expect("abc")
	otherServer.send("xyz")
	otherClient.expect("xyz")
	server.send("d\x00f")
	client.expect("d\xfff")
	<-flipped
	otherServer.send("only once")
	otherClient.expect("only once")
}

func TestCutAfter(t *testing.T) {
	p, target := start(t)
	client, server := connect(t, p, target)
	cut := p.CutAfter(2)
	server.send("abc")
	client.expect("ab")
	client.expectClosed()
	<-cut
}

func TestLoseReplyToWaitsForItsRequest(t *testing.T) {
	p, target := start(t)
	client, server := connect(t, p, target)
	lost := p.LoseReplyTo(func(request []byte) bool { return string(request) == "!" })
	client.send("?")
	server.expect("?")
	server.send("kept")
	client.expect("kept")
	client.send("!")
	server.expect("!")
	server.send("lost")
	client.expectClosed()
	<-lost
}

func TestLatency(t *testing.T) {
	const latency = 60 * time.Millisecond
	p, target := start(t)
	client, server := connect(t, p, target)
	p.SetLatency(latency)
	began := time.Now()
	client.send("ping")
	server.expect("ping")
	server.send("pong")
	client.expect("pong")
	if took := time.Since(began); took < latency {
		t.Errorf("a round trip took %s, want at least %s", took, latency)
	}
}

func TestRetarget(t *testing.T) {
	p, _ := start(t)
	second := listen(t)
	p.Retarget(second.Addr().String())
	connect(t, p, second)
	if got, want := p.Route("mysql://u@"+second.Addr().String()+"/db"), "mysql://u@"+p.Addr()+"/db"; got != want {
		t.Errorf("Route = %q, want %q", got, want)
	}
}
