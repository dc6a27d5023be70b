package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/internal/core/state"
	"github.com/replicant-cdc/replicant/offsets"
	"github.com/replicant-cdc/replicant/replicant/internal/assemble"
	"github.com/replicant-cdc/replicant/replicant/internal/binlog"
	"github.com/replicant-cdc/replicant/replicant/internal/copier"
	"github.com/replicant-cdc/replicant/replicant/internal/ddl"
	"github.com/replicant-cdc/replicant/replicant/internal/notice"
	"github.com/replicant-cdc/replicant/replicant/internal/policy"
	"github.com/replicant-cdc/replicant/replicant/internal/rowstore"
	"github.com/replicant-cdc/replicant/replicant/internal/schema"
	"github.com/replicant-cdc/replicant/replicant/internal/seal"
)

// session is one call of Runner.Run or Runner.Seek. It builds the parts and joins them. One goroutine does all of it.
type session struct {
	config   Config
	state    *state.State
	traits   events.Traits
	out      *assemble.Batcher
	position *assemble.Position
	log      *notice.Log
	keyring  *seal.Keyring
	rows     *rowstore.Store
	// isPlaced means that the state has a position on this source, and so may be delivered.
	isPlaced bool
}

func newSession(
	c Config, from *state.State, traits events.Traits, deliver func(*events.Batch) error, log *notice.Log, keyring *seal.Keyring,
) *session {
	return &session{
		config: c, state: from, traits: traits, log: log, keyring: keyring,
		out: assemble.NewBatcher(from, traits, deliver), position: assemble.NewPosition(from, log.Logger),
	}
}

func (s *session) run(ctx context.Context, failover *failoverGrace) error {
	if settings := s.config.Settings; s.traits.Raw && (settings.Snapshot == policy.SnapshotOnly || settings.OnPurge == policy.Copy) {
		return fault.Usage(errors.New(`binlog events have no form for copied rows: remove --snapshot only and source.on_purge = "copy"`))
	}
	if err := s.hiddenValues().open(s.config.Input); err != nil {
		return err
	}
	if s.config.Input == policy.Files {
		return s.readFiles(ctx)
	}
	return s.readServer(ctx, s.newChooser(failover))
}

// parts are what the stream is made of. They can be built only once the binlog's dialect is known.
type parts struct {
	policy    *policy.Policy
	binlog    binlog.Log
	inspector schema.Inspector
	catalog   *schema.Catalog
	copier    *copier.Copier
}

func (s *session) newPolicy(dialect ddl.Server) (*policy.Policy, error) {
	settings := s.config.Settings
	settings.HasStart, settings.AskFilter = s.config.Start.isGiven(), s.traits.Filter
	settings.Keyless = s.traits.Keyless
	return policy.New(settings, s.config.Input, policy.ReceiverOf(s.traits), dialect)
}

func (s *session) newParts(p *policy.Policy, log binlog.Log, inspector schema.Inspector, logsActions bool) parts {
	catalog := schema.NewCatalog(s.state, p)
	return parts{policy: p, binlog: log, inspector: inspector, catalog: catalog, copier: copier.New(copier.Config{
		State: s.state, Catalog: catalog, Inspector: inspector, Policy: p, Traits: s.traits, Output: s.out, Log: s.log,
		Keyring: s.keyring, Password: s.config.Address.Password, Rows: s.rows, LogsActions: logsActions,
	})}
}

func (s *session) newFollower(p parts, in input) *follower {
	assembler := assemble.New(assemble.Config{
		State: s.state, Position: s.position, Catalog: p.catalog, Inspector: p.inspector, Copier: p.copier,
		Policy: p.policy, Traits: s.traits, Binlog: p.binlog, Output: s.out, Log: s.log,
	})
	return &follower{
		input: in, binlog: p.binlog, assembler: assembler, inbox: p.copier.Inbox,
		state: s.state, position: s.position, out: s.out, log: s.log,
	}
}

func (s *session) newChooser(failover *failoverGrace) *chooser {
	return &chooser{config: s.config, state: s.state, hidesValues: assemble.HidesValues(s.traits), failover: failover}
}

// newPlacer builds the parts for a host, and returns them with the placer that moves the stream in its binlog.
func (s *session) newPlacer(h *host) (parts, *placer, error) {
	rules, err := s.newPolicy(h.server.Dialect)
	if err != nil {
		return parts{}, nil, err
	}
	lost, err := s.hiddenValues().recover(h)
	if err != nil {
		return parts{}, nil, err
	}
	p := s.newParts(rules, h.binlog, schema.ServerInspector{Server: h.server, Binlog: h.binlog, Policy: rules}, h.server.LogsActions())
	s.forget(p, lost)
	lister := &schema.Lister{Server: h.server, Binlog: h.binlog, Policy: rules, State: s.state, IsLogged: h.isLogged}
	return p, &placer{
		host: h, start: s.config.Start, findConnector: s.config.Takeover, state: s.state, position: s.position, lister: lister,
		adopter: p.copier.Adopter, resumer: p.copier.Resumer, log: s.log, placed: func() { s.isPlaced = true },
		takeover: &takeover{
			host: h, state: s.state, position: s.position, lister: lister, catalog: p.catalog, states: p.copier.States, policy: rules,
			tableMaps: assemble.NewTableMaps(p.catalog, p.inspector, rules, s.log), out: s.out, log: s.log,
		},
	}, nil
}

// readServer streams from a server, and copies tables in between, until the settings say that it is done.
func (s *session) readServer(ctx context.Context, hosts *chooser) error {
	h, err := hosts.choose(ctx)
	if err != nil {
		return err
	}
	hosts.failover.connected()
	p, lister, err := s.join(ctx, h)
	if err != nil {
		return err
	}
	// A first batch, though empty, tells the receiver that the source is in order.
	if err := s.out.SendEmpty(); err != nil {
		return err
	}
	p.copier.Resumer.Unseal()
	if observe, isNeeded := p.copier.Resumer.Observer(); isNeeded {
		s.out.Observe(observe)
	}
	stopPolling := p.copier.Inbox.Open(ctx, cmp.Or[offsets.Store](s.traits.Store, offsets.NoStore{}))
	defer stopPolling()

	in := newServerInput(h, hosts, s.state, s.position)
	stream := serverStream{follower: s.newFollower(p, in), server: in}
	defer stream.Disconnect()
	cycler := p.copier.NewCycler(s.config.Copy, lister, stream)
	filler := p.copier.NewFiller(s.config.Copy, lister, stream)
	err = p.copier.Refilterer.Resume(ctx, func() (*schema.Listing, error) { return lister.List(ctx, s.position.Point()) })
	if err == nil {
		err = p.copier.Rekeyer.Resume(ctx)
	}
	if err == nil {
		err = filler.Resume(ctx)
	}
	if err == nil && (p.policy.Snapshot == policy.SnapshotOnly || s.config.UntilCaughtUp) {
		err = p.copier.Inbox.AwaitSignals(ctx)
	}
	caughtUp, states := s.position.Goal(h.end, s.state.Head.ByGTID), p.copier.States
	isDone := func() bool {
		return !states.Pending() && p.copier.Inbox.IsSettled() &&
			(p.policy.Snapshot == policy.SnapshotOnly || s.config.UntilCaughtUp && caughtUp() && !states.SinkIsCorrecting()) && filler.IsDone()
	}
	for err == nil && !isDone() {
		if filler.IsDue() {
			err = filler.Run(ctx)
		}
		if err == nil && cycler.IsDue() {
			err = cycler.Run(ctx)
		} else if err == nil {
			err = stream.follow(ctx, func() bool { return filler.IsDue() || cycler.IsDue() || isDone() })
		}
	}
	return err
}

// join readies the state for a host that was chosen, and closes the connection on which that was examined.
func (s *session) join(ctx context.Context, h *host) (parts, *schema.Lister, error) {
	defer h.conn.Quit()
	p, placer, err := s.newPlacer(h)
	if err != nil {
		return p, nil, err
	}
	if p.policy.IsMirror() {
		zone, err := h.conn.Zone()
		if err != nil {
			return p, nil, err
		}
		s.out.SetZone(zone)
	}
	return p, placer.lister, placer.place(ctx)
}

// readFiles streams archived binlogs to their end. With no server to ask, a
// table is known from its CREATE statement in them, or from FULL row metadata.
func (s *session) readFiles(ctx context.Context) error {
	files, err := openArchive(ctx, s.config.Glob, s.state, s.config.Settings.Skip)
	if err != nil {
		return err
	}
	rules, err := s.newPolicy(files.dialect)
	if err != nil {
		return err
	}
	p := s.newParts(rules, files.binlog, schema.FileInspector{Log: s.log}, false)
	if err := files.place(ctx, s.config.Start); err != nil {
		return err
	}
	if err := p.copier.Resumer.RefuseReturns(); err != nil {
		return err
	}
	s.isPlaced = true
	p.copier.Resumer.ApplyFilter()
	if err := cmp.Or(p.copier.Refilterer.RefuseChanges(), p.copier.Rekeyer.Resume(ctx)); err != nil {
		return err
	}
	f := s.newFollower(p, files)
	defer f.Disconnect()
	if err := f.follow(ctx, func() bool { return false }); !errors.Is(err, binlog.ErrEnd) {
		return err
	}
	if f.assembler.InTransaction() {
		return fmt.Errorf("the last file ends inside the transaction at %s: fetch it again, whole", f.assembler.TransactionStart())
	}
	return nil
}
