package rig

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
)

// child is a running program that does not outlive this process.
type child struct {
	cmd  *exec.Cmd
	done chan struct{} // closed once the program has exited and its output is drained
}

// spawn starts cmd, to be sent orphanSignal if this process dies first.
func spawn(cmd *exec.Cmd, orphanSignal syscall.Signal) (*child, error) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	dieWithParent(cmd.SysProcAttr, orphanSignal)
	c := &child{cmd: cmd, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The kernel sends the signal when the forking thread ends, so that thread is kept for
		// as long as the program runs.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // the outcome is read from cmd.ProcessState
			close(c.done)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return c, nil
}

func (c *child) exited() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// signal does nothing to a program that has exited.
func (c *child) signal(sig syscall.Signal) { _ = c.cmd.Process.Signal(sig) }

// end sends sig and waits for the exit, killing the program if ctx ends first.
func (c *child) end(ctx context.Context, sig syscall.Signal) error {
	c.signal(sig)
	select {
	case <-c.done:
		return nil
	case <-ctx.Done():
		c.signal(syscall.SIGKILL)
		<-c.done
		return context.Cause(ctx)
	}
}

// output runs cmd to its end and returns what it printed. An error quotes the end of that.
func output(cmd *exec.Cmd) (string, error) {
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &out
	c, err := spawn(cmd, syscall.SIGKILL)
	if err != nil {
		return "", err
	}
	<-c.done
	if !cmd.ProcessState.Success() {
		return "", fmt.Errorf("%s: %s\n%s", cmd, cmd.ProcessState, lastLines(out.String(), 30))
	}
	return out.String(), nil
}

// run is output for a command that is run only for its effect.
func run(cmd *exec.Cmd) error {
	_, err := output(cmd)
	return err
}

func lastLines(text string, n int) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
