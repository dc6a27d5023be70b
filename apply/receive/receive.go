package receive

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/replicant-cdc/replicant/apply"
	"github.com/replicant-cdc/replicant/apply/internal/applier"
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/receiver/consumer"
	"github.com/replicant-cdc/replicant/apply/internal/receiver/feed"
	"github.com/replicant-cdc/replicant/apply/internal/receiver/session"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/describe"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/internal/core/supervisor"
	"github.com/replicant-cdc/replicant/internal/core/tracker"
	"github.com/replicant-cdc/replicant/settings"
	"github.com/replicant-cdc/replicant/status"
)

// Config is all that a Receiver needs. From and To are required.
type Config struct {
	Options
	// To is the target's URL, and Target has its settings, with the stream's name and a logger, to whose lines the name is added.
	To     string
	Target apply.Options

	// Kafka is how the brokers are reached.
	Kafka settings.Security
	// Registry is for events in a format of a schema registry.
	Registry Registry
	// UntilCaughtUp ends the run once what Kafka held at its start is applied.
	UntilCaughtUp bool
	// Stdin is read if From is "-". The default is the process's. A read that is blocked when Run returns is left to end by itself.
	Stdin io.Reader

	// Version is the program's, for the status.
	Version string
	// StallAfter is how long the receiver may make no progress before its status says so.
	StallAfter time.Duration
	// Conceal, if set, takes secrets out of the errors in the status.
	Conceal func(string) string
}

// Registry is a schema registry, with the subjects that keys and values are registered under. It is used if it has a URL.
type Registry struct {
	Connection settings.Connection
	Key, Value settings.Subjects
}

// Receiver applies the events of one input to a SQL target. Any goroutine may call its methods while Run runs.
type Receiver struct {
	config      Config
	dialer      *session.Dialer
	tracker     *tracker.Tracker
	supervisor  *supervisor.Supervisor
	conversions atomic.Uint64
}

var policy = supervisor.Policy{
	Patience: 2 * time.Second, ShutdownGrace: 24 * time.Second, RetryMessage: "trying again from the stored positions",
}

// New checks the settings. It does not connect.
func New(c Config) (*Receiver, error) {
	c.Target.Name = cmp.Or(c.Target.Name, settings.DefaultName)
	c.Target.Logger = cmp.Or(c.Target.Logger, slog.Default()).With("stream", c.Target.Name)
	if len(c.Target.Rows.Where) > 0 {
		return nil, fault.Usage(errors.New("a receiver takes every event that it is given: give rows.where to the sender alone"))
	}
	c.Options = describe.WithDefaults(c.Options)
	decoding, err := decodingOf(&c)
	if err != nil {
		return nil, fault.Usage(err)
	}
	connector, err := postgres.NewConnector(c.To, postgres.ConnectionOf(c.Target))
	if err := errors.Join(err, c.validate(), c.Target.Validate(), refuseSourceTypes(c.Target)); err != nil {
		return nil, fault.Usage(err)
	}
	r := &Receiver{config: c}
	// The tracker gets no store, since the processes of a group would overwrite each other's reports.
	r.tracker = tracker.New(tracker.Options{
		Name: c.Target.Name, Version: c.Version, StallAfter: c.StallAfter, Conceal: c.Conceal,
		Sink: events.Traits{Conversions: r.conversions.Load},
	})
	r.supervisor = supervisor.New(policy, r.tracker, c.Target.Logger)
	r.dialer = &session.Dialer{
		Connector: connector, Target: c.Target, Schemas: c.Schemas, Decoding: decoding, Conversions: &r.conversions,
		Progress: session.NewProgress(applier.ReceiverSettingsOf(c.Target).NewPolicy(), r.tracker.NewMeter()),
	}
	return r, nil
}

// Run applies events until the input or ctx ends, or something fails for good. When ctx
// ends it finishes the commit in flight and returns nil. A panic is returned as an error.
func (r *Receiver) Run(ctx context.Context) error {
	return r.tracker.Monitor(ctx, r.config.Target.Logger, func(ctx context.Context) error {
		work, release := r.supervisor.GraceContext(ctx)
		defer release()
		return r.read(ctx, work)
	})
}

// read runs the input that From names.
func (r *Receiver) read(ctx, work context.Context) error {
	c, logger := &r.config, r.config.Target.Logger
	loop := &session.Loop{Supervisor: r.supervisor, Progress: r.dialer.Progress}
	ordered := feed.Config{Dialer: r.dialer, Loop: loop, Logger: logger, MaxBody: c.MaxBody, MaxStaged: c.MaxStaged}
	switch scheme, _, _ := strings.Cut(c.From, "://"); {
	case c.From == "-":
		return feed.ReadLines(ctx, work, ordered, cmp.Or[io.Reader](c.Stdin, os.Stdin))
	case scheme == "kafka":
		return consumer.Run(ctx, work, consumer.Config{
			Dialer: r.dialer, Loop: loop, Logger: logger, URL: c.From, Security: c.Kafka,
			Group: c.Group, SessionTimeout: c.SessionTimeout, UntilCaughtUp: c.UntilCaughtUp,
		})
	case scheme != "http" && scheme != "https":
		return fault.Usage(errors.New("--from must be kafka://host:9092/topic, http://127.0.0.1:8080, https://address, or - for stdin"))
	case c.UntilCaughtUp:
		return fault.Usage(errors.New("--until-caught-up (source.until_caught_up) cannot be honoured, " +
			"since requests have no end: give it to the sender alone"))
	}
	return feed.ServeHTTP(ctx, work, ordered, feed.Endpoint{URL: c.From, Token: c.Token, TLS: c.TLS}, r.tracker.Retry)
}

// Pause makes the receiver take no input from its next commit on.
func (r *Receiver) Pause() { r.supervisor.Pause() }

// Resume ends a pause.
func (r *Receiver) Resume() { r.supervisor.Resume() }

// Status describes the receiver now.
func (r *Receiver) Status() *status.Report { return r.tracker.Report() }

// Phase returns the phase and its reason, at less cost than Status.
func (r *Receiver) Phase() (phase status.Phase, detail string) { return r.tracker.Phase() }

// History returns the last ten minutes, oldest first.
func (r *Receiver) History() []status.Point { return r.tracker.History() }

// Metrics returns the counters that Status lacks.
func (r *Receiver) Metrics() status.Metrics { return r.tracker.Metrics() }
