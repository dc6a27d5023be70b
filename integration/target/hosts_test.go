package target_test

import (
	"fmt"
	"net/url"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
	"github.com/replicant-cdc/replicant/integration/internal/proxy"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// twoHosts gives a site a URL with two ways to it.
func (s *site) twoHosts(query string) (first, second *proxy.Proxy) {
	u, err := url.Parse(s.url)
	rig.Must(s.t, err)
	first, second = rig.Proxy(s.t, u.Host), rig.Proxy(s.t, u.Host)
	u.Host, u.RawQuery = first.Addr()+","+second.Addr(), query
	s.url = u.String()
	return first, second
}

func TestAnotherHostTakesOver(t *testing.T) {
	t.Parallel()
	s := newSite(t, pgproxy.CockroachDB)
	first, second := s.twoHosts("")
	ledger := table("ledger", "n int")
	f := s.feed()
	f.copyIn(ledger, "1")
	if second.Accepted() > 0 {
		t.Fatal("the second host was used while the first was up")
	}
	first.Refuse()
	first.Cut()
	f.send(insert(ledger, "2"))
	first.Resume()
	second.Refuse()
	second.Cut()
	f.send(insert(ledger, "3"))
	s.expect("SELECT n FROM d.ledger ORDER BY n", "(1) (2) (3)")
}

func TestConnectionsAreReplacedWithoutLosingTheClaim(t *testing.T) {
	t.Parallel()
	s := newSite(t, pgproxy.DSQL)
	first, _ := s.twoHosts("pool_max_conn_lifetime=200ms")
	ledger := table("ledger", "n int")
	f := s.feed()
	f.copyIn(ledger)
	const moreThanAPool = 10
	goal, sent := first.Accepted()+moreThanAPool, 0
	rig.Eventually(t, "new connections", func() bool {
		f.send(insert(ledger, "1"))
		sent++
		return first.Accepted() >= goal
	})
	s.expect("SELECT count(*), (SELECT epoch FROM _replicant.streams) FROM d.ledger", fmt.Sprintf("(%d,1)", sent))
}
