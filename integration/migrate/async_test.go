package migrate

import (
	"net"
	"net/url"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// takeAsyncValidation puts a relay before the DSQL proxy that makes a job of ALTER TABLE ASYNC, as the proxy does of index builds.
func (p *pair) takeAsyncValidation() {
	to, err := url.Parse(p.to)
	rig.Must(p.t, err)
	listener, err := net.Listen("tcp", rig.Host+":0")
	rig.Must(p.t, err)
	var relays sync.WaitGroup
	p.t.Cleanup(func() {
		_ = listener.Close()
		p.proxy.Cut()
		relays.Wait()
	})
	upstream := to.Host
	relays.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			relays.Go(func() { relay(client, upstream) })
		}
	})
	to.Host, to.RawQuery = listener.Addr().String(), "sslmode=disable"
	p.to = to.String()
}

func relay(client net.Conn, upstream string) {
	defer client.Close()
	server, err := net.Dial("tcp", upstream)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		_, _ = server.(*net.TCPConn).WriteTo(client)
		_ = client.Close()
	}()
	backend := pgproto3.NewBackend(client, client)
	for message, err := backend.ReceiveStartupMessage(); err == nil; message, err = backend.Receive() {
		if parse, ok := message.(*pgproto3.Parse); ok {
			if rest, async := strings.CutPrefix(parse.Query, "ALTER TABLE ASYNC "); async {
				parse.Query = "SELECT sys.run_job($ddl$ALTER TABLE " + rest + "$ddl$) AS job_id"
			}
		}
		data, _ := message.Encode(nil) // it was decoded
		if _, err := server.Write(data); err != nil {
			return
		}
	}
}
