// Package proxy is a loopback TCP proxy that breaks connections in the ways networks do.
package proxy

import (
	"net"
	"strings"
	"sync"
	"time"
)

// Proxy forwards connections to a target. Its methods may be called concurrently.
type Proxy struct {
	listener *net.TCPListener
	running  sync.WaitGroup

	mu       sync.Mutex
	changed  *sync.Cond // a stall has ended or a link has closed
	target   string
	links    map[*link]struct{}
	accepted int
	refusing bool
	closed   bool
	stalled  direction
	latency  time.Duration
	trap     *trap
}

// New starts a proxy to target, a host:port, on a free loopback port. The caller closes it.
func New(target string) (*Proxy, error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	p := &Proxy{listener: listener, target: target, links: map[*link]struct{}{}}
	p.changed = sync.NewCond(&p.mu)
	p.running.Go(p.accept)
	return p, nil
}

// Addr is the host:port that clients connect to.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// Route returns a URL of the current target with the proxy's address in the target's place.
func (p *Proxy) Route(url string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return strings.Replace(url, p.target, p.Addr(), 1)
}

// Accepted counts the connections so far, refused ones included.
func (p *Proxy) Accepted() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.accepted
}

// Close cuts all connections and stops listening.
func (p *Proxy) Close() {
	p.update(func() { p.closed = true })
	_ = p.listener.Close()
	p.Cut()
	p.running.Wait()
}

// Cut resets all open connections and drops what they have in flight. New ones are still served.
func (p *Proxy) Cut() {
	p.update(func() {
		for l := range p.links {
			p.drop(l)
		}
	})
}

// Refuse resets each new connection at once, until Resume. Open ones carry on. The proxy keeps
// listening so that nobody else can take its port.
func (p *Proxy) Refuse() { p.update(func() { p.refusing = true }) }

// Stall holds back all traffic, and news of a closed peer, until Resume.
func (p *Proxy) Stall() { p.update(func() { p.stalled = toServer | toClient }) }

// StallReplies lets requests reach the server but holds back its replies until Resume. Followed by
// Cut, it leaves the client not knowing whether its request took effect.
func (p *Proxy) StallReplies() { p.update(func() { p.stalled = toClient }) }

// Abandon holds back the traffic of the open connections for good, as when a route or a host
// is lost without a word. New ones are still served. Only Cut ends the old ones.
func (p *Proxy) Abandon() {
	p.update(func() {
		for l := range p.links {
			l.abandoned = true
		}
	})
}

// Resume ends Refuse, Stall and StallReplies.
func (p *Proxy) Resume() { p.update(func() { p.refusing, p.stalled = false, 0 }) }

// SetLatency adds roundTrip to every exchange, half in each direction. As on a long wire, data
// that is sent without waiting for a reply is delayed once and not once per packet.
func (p *Proxy) SetLatency(roundTrip time.Duration) { p.update(func() { p.latency = roundTrip }) }

// Retarget sends new connections to another host:port. Open ones stay where they are.
func (p *Proxy) Retarget(target string) { p.update(func() { p.target = target }) }

// FlipByte inverts one byte from the server: on the first connection to carry more than n further
// bytes, the one that follows those n. The channel is closed when that happens. It replaces an
// earlier FlipByte or CutAfter that has not happened.
func (p *Proxy) FlipByte(n int) <-chan struct{} { return p.arm(&trap{after: n}) }

// CutAfter is like FlipByte, but closes the connection in that byte's place.
func (p *Proxy) CutAfter(n int) <-chan struct{} { return p.arm(&trap{after: n, cut: true}) }

// FlipReplyTo is FlipByte for the connections whose latest request, as one read gave it, choose picks.
func (p *Proxy) FlipReplyTo(choose func(request []byte) bool, n int) <-chan struct{} {
	return p.arm(&trap{after: n, choose: choose})
}

// LoseReplyTo lets a request that choose picks take effect, and closes its connection in the reply's place.
func (p *Proxy) LoseReplyTo(choose func(request []byte) bool) <-chan struct{} {
	return p.arm(&trap{cut: true, choose: choose})
}

// Disarm calls off a flip or a cut that has not happened.
func (p *Proxy) Disarm() { p.update(func() { p.trap = nil }) }

func (p *Proxy) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	p.changed.Broadcast()
}
