package proxy

import (
	"bytes"
	"context"
	"net"
	"sync"
	"time"
)

type direction uint8

const (
	toServer direction = 1 << iota
	toClient
)

// At most queueLength reads of chunkSize are in flight each way; beyond that the sender blocks.
const (
	chunkSize   = 64 << 10
	queueLength = 256
)

// link is one client's connection, and through its context the connection to the server.
type link struct {
	ctx    context.Context // ends when the link is dropped
	cancel context.CancelFunc
	client *net.TCPConn
	// The proxy's lock guards these. request is the client's latest chunk.
	request   []byte
	abandoned bool
}

// chunk is data in flight.
type chunk struct {
	data []byte
	due  time.Time
	last bool // the sender has closed
}

func (p *Proxy) accept() {
	for {
		client, err := p.listener.AcceptTCP()
		if err != nil {
			return
		}
		p.update(func() {
			p.accepted++
			if p.refusing || p.closed {
				reset(client)
				return
			}
			l, target := &link{client: client}, p.target
			l.ctx, l.cancel = context.WithCancel(context.Background())
			p.links[l] = struct{}{}
			p.running.Go(func() { p.serve(l, target) })
		})
	}
}

// drop ends a link. The caller holds the lock.
func (p *Proxy) drop(l *link) {
	delete(p.links, l)
	l.cancel()
	reset(l.client)
}

func reset(conn *net.TCPConn) {
	_ = conn.SetLinger(0)
	_ = conn.Close()
}

func (p *Proxy) serve(l *link, target string) {
	defer p.update(func() { p.drop(l) })
	conn, err := new(net.Dialer).DialContext(l.ctx, "tcp", target)
	if err != nil {
		return
	}
	server := conn.(*net.TCPConn)
	context.AfterFunc(l.ctx, func() { reset(server) })

	var both sync.WaitGroup
	both.Go(func() { p.forward(l, toServer, l.client, server) })
	both.Go(func() { p.forward(l, toClient, server, l.client) })
	both.Wait()
	// An orderly close, ahead of drop's reset, lets data still in the kernel's buffers arrive.
	_, _ = l.client.Close(), server.Close()
}

// forward delivers what from sends, up to and including its close.
func (p *Proxy) forward(l *link, way direction, from, to *net.TCPConn) {
	queue := make(chan chunk, queueLength)
	p.running.Go(func() { p.receive(l, way, from, queue) })
	for c := range queue {
		if !p.hold(l, way, c.due) {
			return
		}
		if _, err := to.Write(c.data); err != nil {
			return
		}
		if c.last {
			_ = to.CloseWrite()
		}
	}
}

func (p *Proxy) receive(l *link, way direction, from *net.TCPConn, queue chan<- chunk) {
	defer close(queue)
	buffer := make([]byte, chunkSize)
	for last := false; !last; {
		n, err := from.Read(buffer)
		data := bytes.Clone(buffer[:n])
		if way == toClient {
			data, last = p.tamper(l, data)
		}
		last = last || err != nil
		p.mu.Lock()
		if way == toServer {
			l.request = data
		}
		due := time.Now().Add(p.latency / 2)
		p.mu.Unlock()
		select {
		case queue <- chunk{data, due, last}:
		case <-l.ctx.Done():
			return
		}
	}
}

// hold waits out latency and stalls, and reports whether the link has survived them.
func (p *Proxy) hold(l *link, way direction, due time.Time) bool {
	if wait := time.Until(due); wait > 0 {
		select {
		case <-time.After(wait):
		case <-l.ctx.Done():
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for (p.stalled&way != 0 || l.abandoned) && l.ctx.Err() == nil {
		p.changed.Wait()
	}
	return l.ctx.Err() == nil
}
