package rig

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"
)

var buildOnce = sync.OnceValues(func() (string, error) {
	dir, err := newWorkDir()
	if err != nil {
		return "", err
	}
	atExit(dir.remove)
	return BuildBinary(context.Background(), dir.path)
})

// Binary returns the path of replicant, which is built once per test process.
func Binary(t T) string {
	t.Helper()
	path, err := buildOnce()
	Must(t, err)
	return path
}

// Start starts replicant in a new temporary folder.
func Start(t T, args ...string) *Process {
	t.Helper()
	return Command{Args: args}.Start(t)
}

// Run runs replicant to its end in a new temporary folder.
func Run(t T, args ...string) Result {
	t.Helper()
	return Command{Args: args}.Run(t)
}

// Result is what a finished run left.
type Result struct {
	ExitCode       int
	Stdout, Stderr string
}

// Run runs replicant to its end.
func (c Command) Run(t T) Result {
	t.Helper()
	p := c.Start(t)
	code := p.Wait(t)
	return Result{ExitCode: code, Stdout: p.Stdout(), Stderr: p.Stderr()}
}

var crashReport = regexp.MustCompile(`(?m)^(WARNING: DATA RACE|panic: |fatal error: )|http: panic serving`)

// Start starts replicant and kills it after the test. A data race or a panic fails the test, and a
// failed test shows the log.
func (c Command) Start(t T) *Process {
	t.Helper()
	return c.start(t, Binary(t))
}

func (c Command) start(t T, binary string) *Process {
	t.Helper()
	if c.Dir == "" {
		dir, err := newWorkDir()
		Must(t, err)
		t.Cleanup(func() { _ = dir.remove() })
		c.Dir = dir.path
	}
	p, err := Launch(binary, c)
	Must(t, err)
	t.Cleanup(func() {
		p.Kill()
		log := p.Stderr()
		if at := crashReport.FindStringIndex(log); at != nil {
			t.Errorf("replicant %s crashed or raced:\n%s\n%.20000s", strings.Join(c.Args, " "), lastLines(log[:at[0]], 20), log[at[0]:])
		} else if t.Failed() {
			t.Logf("log of replicant %s (%s):\n%s", strings.Join(c.Args, " "), p.State(), lastLines(log, 100))
		}
	})
	return p
}

// Wait waits for the end and returns the exit code, which is -1 after death by a signal.
func (p *Process) Wait(t T) int {
	t.Helper()
	select {
	case <-p.Done():
	case <-time.After(Patience):
		// SIGQUIT makes a Go program print where it is stuck.
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		defer cancel()
		_ = p.child.end(ctx, syscall.SIGQUIT)
		_, stacks, _ := strings.Cut(p.Stderr(), "SIGQUIT")
		t.Fatalf("replicant did not exit within %s%s", Patience, stacks)
	}
	return p.State().ExitCode()
}

// Stop sends SIGTERM and fails the test unless the process exits with code 0.
func (p *Process) Stop(t T) {
	t.Helper()
	p.Signal(syscall.SIGTERM)
	if p.Wait(t) != 0 {
		t.Fatalf("replicant ended with %s, want exit status 0", p.State())
	}
}

// WaitFor is Eventually, except that it fails at once if the process ends with condition unmet.
func (p *Process) WaitFor(t T, what string, condition func() error) {
	t.Helper()
	Eventually(t, what, func() error {
		ended := p.Exited() // read first: the condition must see all that the process did
		err := condition()
		if err != nil && ended {
			return GiveUp(fmt.Errorf("replicant ended with %s: %w", p.State(), err))
		}
		return err
	})
}

// WaitForLog waits until the log contains text.
func (p *Process) WaitForLog(t T, text string) {
	t.Helper()
	p.WaitFor(t, fmt.Sprintf("%q in the log", text), asCheck(func() bool { return strings.Contains(p.Stderr(), text) }))
}

// WaitForOutput waits until the output contains text.
func (p *Process) WaitForOutput(t T, text string) {
	t.Helper()
	p.WaitFor(t, fmt.Sprintf("%q in the output", text), asCheck(func() bool { return strings.Contains(p.Stdout(), text) }))
}
