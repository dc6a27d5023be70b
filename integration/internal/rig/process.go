package rig

import (
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// Command describes one run of replicant.
type Command struct {
	Args []string
	// Env holds NAME=value pairs. No other REPLICANT_ variable reaches the process, because
	// replicant would read it as a setting. Nor does GOGC, which is meant for the toolchain and the tests.
	Env []string
	// Dir is the working directory. Under Start and Run it defaults to a new temporary folder;
	// runs that share a checkpoint file need to share it.
	Dir string
	// Stdout, if set, receives the output instead of Process.Stdout. A Stdin or Stdout that may
	// block for good must be an *os.File, such as an os.Pipe, or the process never counts as ended.
	Stdin  io.Reader
	Stdout io.Writer
}

// Process is a running or ended replicant. Its methods may be called concurrently.
type Process struct {
	// Dir is the working directory.
	Dir string

	child          *child
	stdout, stderr transcript
}

// Launch starts binary. The caller waits for it or kills it.
func Launch(binary string, c Command) (*Process, error) {
	p := &Process{Dir: c.Dir}
	cmd := exec.Command(binary, c.Args...)
	inherited := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, "REPLICANT_") || strings.HasPrefix(pair, "GOGC=")
	})
	// Left to itself, a race-checked process idles for a second at exit, and one that is killed never reports its races.
	cmd.Env = slices.Concat(inherited, []string{"GORACE=atexit_sleep_ms=0 halt_on_error=1"}, c.Env)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Dir, c.Stdin, c.Stdout, &p.stderr
	if c.Stdout == nil {
		cmd.Stdout = &p.stdout
	}
	var err error
	p.child, err = spawn(cmd, syscall.SIGKILL)
	if err != nil {
		return nil, err
	}
	return p, nil
}

// Stdout returns the output so far, which may end in the middle of a line.
func (p *Process) Stdout() string { return p.stdout.String() }

// Lines returns the complete lines of the output so far, without their line ends.
func (p *Process) Lines() []string {
	lines := strings.Split(p.Stdout(), "\n")
	return lines[:len(lines)-1]
}

// Stderr returns the log so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// PID is the process's id.
func (p *Process) PID() int { return p.child.cmd.Process.Pid }

// Signal sends sig, unless the process has ended.
func (p *Process) Signal(sig syscall.Signal) { p.child.signal(sig) }

// Kill sends SIGKILL and waits for the end.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.Done()
}

// Done is closed once the process has ended and all its output has been read.
func (p *Process) Done() <-chan struct{} { return p.child.done }

// Exited reports whether Done is closed.
func (p *Process) Exited() bool { return p.child.exited() }

// State waits for the end and returns the exit code and the resources used.
func (p *Process) State() *os.ProcessState {
	<-p.Done()
	return p.child.cmd.ProcessState
}

// transcript is output that can be read while it is written. Reading copies nothing, so polling a
// long output is cheap.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(b []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(b)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}
