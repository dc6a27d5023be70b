package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

var errPortTaken = errors.New("the port was taken")

// daemon is the life cycle that all servers share: a folder, ports, and a program that can be
// stopped and started again on both.
type daemon struct {
	name    string
	dir     *workDir
	ports   []port // clients connect to the first
	command func() *exec.Cmd
	probe   func(context.Context) error // nil once the server is ready for clients

	stopSignal syscall.Signal // shuts down cleanly
	killSignal syscall.Signal // ends at once, as a crash would

	mu     sync.Mutex
	child  *child
	closed bool
}

// boot starts the server for the first time, moving to other ports if a stranger binds one first.
func (d *daemon) boot(ctx context.Context, ports int) error {
	for attempt := 1; ; attempt++ {
		for range ports {
			p, err := reservePort()
			if err != nil {
				return err
			}
			d.ports = append(d.ports, p)
		}
		err := d.start(ctx)
		if !errors.Is(err, errPortTaken) || attempt == 5 {
			return err
		}
		d.releasePorts()
	}
}

func (d *daemon) start(ctx context.Context) error {
	earlier := len(d.Log())
	log, err := os.OpenFile(d.dir.join("server.log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := d.command()
	cmd.Dir, cmd.Stdout, cmd.Stderr = d.dir.path, log, log
	c, err := spawn(cmd, d.killSignal)
	if err != nil {
		return fmt.Errorf("start %s: %w", d.name, err)
	}
	d.child = c

	err = Await(ctx, func() error {
		if c.exited() {
			return GiveUp(fmt.Errorf("it ended with %s", cmd.ProcessState))
		}
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		return d.probe(ctx)
	})
	if err == nil {
		return nil
	}
	_ = d.end(d.killSignal) // the failure to start is the one to report
	printed := d.Log()[earlier:]
	if strings.Contains(printed, "Address already in use") {
		err = errPortTaken
	}
	return fmt.Errorf("start %s: %w\n%s", d.name, err, lastLines(printed, 30))
}

func (d *daemon) end(sig syscall.Signal) error {
	if d.child == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	err := d.child.end(ctx, sig)
	d.child = nil
	if err != nil {
		return fmt.Errorf("stop %s: %w\n%s", d.name, err, lastLines(d.Log(), 30))
	}
	return nil
}

func (d *daemon) releasePorts() {
	for _, p := range d.ports {
		p.release()
	}
	d.ports = nil
}

// Addr is the server's host:port. It stays the same across restarts.
func (d *daemon) Addr() string { return d.ports[0].addr() }

// Port is the port in Addr.
func (d *daemon) Port() int { return d.ports[0].number }

// Log returns all that the server has printed.
func (d *daemon) Log() string {
	text, _ := os.ReadFile(d.dir.join("server.log")) // absent before the first start
	return string(text)
}

// Stop shuts the server down cleanly and keeps its data and port for Restart.
func (d *daemon) Stop() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.end(d.stopSignal)
}

// Kill ends the server as a crash would and keeps its data and port for Restart.
func (d *daemon) Kill() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.end(d.killSignal)
}

// Restart stops the server if it is running, starts it on the same port and data, and waits until
// it answers.
func (d *daemon) Restart() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return fmt.Errorf("restart %s: it is closed", d.name)
	}
	if err := d.end(d.stopSignal); err != nil {
		return err
	}
	return d.start(context.Background())
}

// Close ends the server and removes its data. It may be called more than once.
func (d *daemon) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return nil
	}
	d.closed = true
	err := d.end(d.killSignal)
	for _, p := range d.ports {
		p.release()
	}
	return errors.Join(err, d.dir.remove())
}
