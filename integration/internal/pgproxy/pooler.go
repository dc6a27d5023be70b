package pgproxy

import (
	"bufio"
	"errors"
	"net"
	"sync"
	"sync/atomic"
)

// Pooler passes PostgreSQL's protocol on as a transaction pooler does: between two transactions it can
// move a client to another server, and the client sees no error. The servers must trust the user.
type Pooler struct {
	listener net.Listener
	server   atomic.Pointer[string]
	group    sync.WaitGroup
}

// StartPooler listens on a free loopback port. The caller closes it, after its clients.
func StartPooler(server string) (*Pooler, error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	p := &Pooler{listener: listener}
	p.MoveTo(server)
	p.group.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.group.Go(func() { p.serve(client) })
		}
	})
	return p, nil
}

// Addr is the host:port that clients connect to.
func (p *Pooler) Addr() string { return p.listener.Addr().String() }

// MoveTo sends each client's next transaction to another host:port.
func (p *Pooler) MoveTo(server string) { p.server.Store(&server) }

// Close stops listening, and waits for the clients to leave.
func (p *Pooler) Close() {
	_ = p.listener.Close()
	p.group.Wait()
}

// pooled is one client, and the server connection that it has for now.
type pooled struct {
	client, server net.Conn
	address        string
	startup        []byte
	// idle means that the server has answered all that was sent, outside a transaction.
	idle    atomic.Bool
	replies sync.WaitGroup
}

func (p *Pooler) serve(client net.Conn) {
	c := &pooled{client: client}
	defer client.Close()
	defer c.leaveServer()
	in := bufio.NewReader(client)
	startup, err := readStartup(in, client)
	c.startup = startup
	if err != nil || c.joinServer(*p.server.Load(), true) != nil {
		return
	}
	for {
		message, err := readMessage(in)
		if err != nil {
			return
		}
		if address := *p.server.Load(); c.idle.Swap(false) && address != c.address {
			c.leaveServer()
			if c.joinServer(address, false) != nil {
				return
			}
		}
		if _, err := c.server.Write(message); err != nil {
			return
		}
	}
}

// joinServer passes the server's greeting on only to a client that is new.
func (c *pooled) joinServer(address string, greet bool) error {
	server, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	c.server, c.address = server, address
	c.replies.Go(func() {
		for in := bufio.NewReader(server); ; {
			message, err := readMessage(in)
			if err != nil {
				if !errors.Is(err, net.ErrClosed) { // the server has hung up, not we
					_ = c.client.Close()
				}
				return
			}
			if !greet {
				greet = message[0] == 'Z'
				continue
			}
			if message[0] == 'Z' {
				c.idle.Store(message[5] == 'I')
			}
			_, _ = c.client.Write(message) // a client that has gone is noticed by serve
		}
	})
	_, err = server.Write(c.startup)
	return err
}

func (c *pooled) leaveServer() {
	if c.server != nil {
		_ = c.server.Close()
		c.replies.Wait()
	}
}
