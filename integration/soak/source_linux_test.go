package soak

import (
	"context"
	"sync"

	"github.com/replicant-cdc/replicant/integration/internal/proxy"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// source is a MySQL primary and its replica, which change places at each failover.
type source struct {
	// mu is held to change the two places, and shared by whoever writes.
	mu               sync.RWMutex
	primary, replica *rig.MySQLServer
	// proxies lead to the primary, as its name in DNS would.
	proxies []*proxy.Proxy
}

func (s *source) current() *rig.MySQLServer {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.primary
}

// write keeps failovers away while f runs.
func (s *source) write(f func(primary *rig.MySQLServer) error) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return f(s.primary)
}

// failOver crashes the primary, promotes the replica, and brings the old primary back as a replica.
func (s *source) failOver(ctx context.Context) error {
	if err := s.promote(ctx); err != nil {
		return err
	}
	if err := s.replica.Restart(); err != nil {
		return err
	}
	return s.replica.Follow(ctx, s.primary)
}

// promote first lets the replica catch up, as semi-synchronous replication would have. The streams may be anywhere.
func (s *source) promote(ctx context.Context) error {
	if err := s.replica.CatchUp(ctx, s.primary); err != nil { // most of the way, while the load goes on
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.replica.CatchUp(ctx, s.primary); err != nil {
		return err
	}
	if err := s.primary.Kill(); err != nil {
		return err
	}
	s.primary, s.replica = s.replica, s.primary
	for _, p := range s.proxies {
		p.Retarget(s.primary.Addr())
	}
	return s.primary.Promote(ctx)
}
