package soak

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/replicant-cdc/replicant/integration/internal/proxy"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

const streamName = "soak"

// settings make copies slow and their cycles short, so that faults meet every stage of them.
const settings = `name = "` + streamName + `"
[source]
timeout = "3s"
[source.copy]
connections = 2
rows_per_second = 600
cycle = "300ms"
range_size = "16KiB"
`

const sourceTimeout = 3 * time.Second

// server is what a fault can do to MySQL, Kafka or PostgreSQL.
type server interface {
	Kill() error
	Restart() error
}

// stream is the processes that fill one sink, and all that lies between them and their servers.
// One goroutine uses it.
type stream struct {
	name   string
	sink   sink
	load   *load
	random *rand.Rand

	binary, dir string
	args        []string
	fromSource  *proxy.Proxy
	// plaintext means that the source is read without TLS.
	plaintext bool
	// These are nil for a file.
	toSink   *proxy.Proxy
	server   server
	isCommit func(request []byte) bool
	// file is empty for the others.
	file string

	processes []*process
	// live is set from when a new transaction has come through until the next fault.
	live atomic.Bool
	// copies counts those that were asked for, the first included.
	copies               int
	struck, failedStarts int
	// story has each fault, and each process's log once it has ended.
	story []string
}

// process is one run of replicant.
type process struct {
	*rig.Process
	// proven means that it has delivered, after which no fault may end it.
	proven bool
}

var crashReport = regexp.MustCompile(`(?m)^(WARNING: DATA RACE|panic: |fatal error: )`)

var lastWords = regexp.MustCompile(`(?m)^(WARNING: DATA RACE|panic: |fatal error: |SIGQUIT)(.*\n){1,150}`)

func (s *stream) note(format string, args ...any) {
	s.story = append(s.story, "time="+time.Now().Format("2006-01-02T15:04:05.000Z07:00")+" soak: "+fmt.Sprintf(format, args...))
}

func (s *stream) launch(args ...string) (*process, error) {
	p, err := rig.Launch(s.binary, rig.Command{Dir: s.dir, Env: []string{eagerCollector}, Args: slices.Concat(args, s.args)})
	return &process{Process: p}, err
}

// start adds a process, which becomes the owner or a standby.
func (s *stream) start() (*process, error) {
	p, err := s.launch("run", "--listen", rig.Host+":0")
	if err == nil {
		s.processes = append(s.processes, p)
	}
	return p, err
}

// end stops a process by a signal. SIGTERM must end it cleanly.
func (s *stream) end(p *process, signal syscall.Signal) error {
	p.Signal(signal)
	s.processes = slices.DeleteFunc(s.processes, func(other *process) bool { return other == p })
	return s.await(p, signal == syscall.SIGTERM && p.proven)
}

// await waits for a process to end, and files its log.
func (s *stream) await(p *process, mustSucceed bool) (err error) {
	select {
	case <-p.Done():
	case <-time.After(rig.Patience):
		p.Signal(syscall.SIGQUIT) // it prints where it is stuck
		err = errors.New("it is stuck")
	}
	state := p.State()
	s.story = append(s.story, p.Stderr())
	_, farewell, _ := strings.Cut("\n"+p.Stderr(), "\nreplicant: ")
	s.note("process %d ended with %s %s", p.PID(), state, strings.Join(strings.Fields(farewell), " "))
	if crashReport.MatchString(p.Stderr()) || err == nil && mustSucceed && !state.Success() {
		err = fmt.Errorf("it crashed, raced or failed, and ended with %s", state)
	}
	if err != nil {
		return fmt.Errorf("process %d: %w", p.PID(), err)
	}
	return nil
}

// command runs a verb to its end.
func (s *stream) command(args ...string) error {
	p, err := s.launch(args...)
	if err != nil {
		return err
	}
	return s.await(p, true)
}

// supervise starts again a process that gave up at its start, as it may while a server is out of reach.
func (s *stream) supervise() error {
	for _, p := range slices.Clone(s.processes) {
		if !p.Exited() {
			continue
		}
		if err := s.end(p, syscall.SIGKILL); err != nil {
			return err
		}
		if p.proven || p.State().ExitCode() != 1 {
			return fmt.Errorf("process %d gave up, with %s", p.PID(), p.State())
		}
		s.failedStarts++
		if _, err := s.start(); err != nil {
			return err
		}
	}
	return nil
}

// until reads the sink until a condition holds.
func (s *stream) until(ctx context.Context, what string, condition func() bool) error {
	for deadline := time.Now().Add(rig.Patience); ctx.Err() == nil; sleep(ctx, 30*time.Millisecond) {
		if err := errors.Join(s.supervise(), s.sink.read(ctx)); err != nil || condition() {
			return err
		}
		if time.Now().After(deadline) {
			for _, p := range s.processes {
				p.Signal(syscall.SIGQUIT)
				<-p.Done()
			}
			return fmt.Errorf("stuck: waited %s for %s", rig.Patience, what)
		}
	}
	return context.Cause(ctx)
}

// recover waits until a transaction that MySQL has yet to commit is in the sink.
func (s *stream) recover(ctx context.Context) error {
	mark := s.load.clock.Load() + 1 // the next one may be committed already
	err := s.until(ctx, "a new transaction", func() bool { return s.sink.clock() > mark })
	if err == nil && len(s.processes) == 1 {
		s.processes[0].proven = true
	}
	return err
}

// keepCopying now and then asks for another copy, once the last has ended.
func (s *stream) keepCopying(ctx context.Context) error {
	if again := s.random.IntN(6) == 0; !s.sink.hasCopied(ctx, s.copies) || !again {
		return nil
	}
	s.copies++
	return s.command("reload", "--truncate=never", database+".stock") // which leaves each key's chain of versions unbroken
}

// stop ends all processes.
func (s *stream) stop(signal syscall.Signal) (err error) {
	for len(s.processes) > 0 {
		err = errors.Join(err, s.end(s.processes[0], signal))
	}
	return err
}

// lastOfStory returns that many lines of faults and logs in the order of their times, and then any crash or dump of stacks.
func (s *stream) lastOfStory(lines int) string {
	story := strings.Join(s.story, "\n")
	timed := slices.DeleteFunc(strings.Split(story, "\n"), func(line string) bool { return !strings.HasPrefix(line, "time=") })
	slices.Sort(timed)
	return strings.Join(timed[max(0, len(timed)-lines):], "\n") + "\n" + lastWords.FindString(story)
}
