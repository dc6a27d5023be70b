//go:build apps

package apps

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
	"github.com/replicant-cdc/replicant/status"
)

const settingsFile = "replicant.toml"

// cli is replicant as one user runs it.
type cli struct {
	t   *testing.T
	dir string
}

func (c cli) command(args ...string) rig.Command {
	// The file that plan writes takes its passwords from these.
	env := []string{"SOURCE_PASSWORD=" + rig.Password, "TO_PASSWORD=" + rig.Password}
	return rig.Command{Dir: c.dir, Env: env, Args: args}
}

func (c cli) plan(source, target string) {
	c.t.Helper()
	c.stdout("plan", "--source", source, "--to", target, "--write", settingsFile)
	settings, err := os.ReadFile(filepath.Join(c.dir, settingsFile))
	rig.Must(c.t, err)
	logOnFailure(c.t, settingsFile, string(settings))
}

// follow starts the stream, and returns once it has copied all tables.
func (c cli) follow() *rig.Process {
	c.t.Helper()
	stream := c.command("run", "--config", settingsFile).Start(c.t)
	stream.WaitFor(c.t, "the end of the copy", func() error { return c.isIn(status.Streaming) })
	return stream
}

// cutOver retires the stream. MySQL is read-only for that time.
func (c cli) cutOver(mysql *rig.MySQLServer, stream *rig.Process) (script string) {
	c.t.Helper()
	lock, args := "SET GLOBAL super_read_only = ON", []string{"cutover"}
	if mysql.Flavor != rig.MySQL84 { // nothing keeps MariaDB's root from writing
		lock, args = "SET GLOBAL read_only = ON", append(args, "--writes-stopped")
	}
	mysql.Exec(c.t, lock)
	defer mysql.Exec(c.t, "SET GLOBAL read_only = OFF")
	script = c.succeed(args...)
	logOnFailure(c.t, "cutover", script)
	if code := stream.Wait(c.t); code != 0 {
		c.t.Fatalf("the retired stream exited with %d, want 0", code)
	}
	rig.Must(c.t, c.isIn(status.Retired))
	return script
}

// refuse runs a command that must fail, and name its cause.
func (c cli) refuse(cause string, args ...string) {
	c.t.Helper()
	result := c.command(append(args, "--config", settingsFile)...).Run(c.t)
	if result.ExitCode == 0 || !strings.Contains(result.Stderr, cause) {
		c.t.Fatalf("%q exited with %d, want a refusal that names %s\n%s", args, result.ExitCode, cause, result.Stderr)
	}
}

// succeed runs a command under the settings that plan wrote, and returns its output.
func (c cli) succeed(args ...string) string {
	c.t.Helper()
	return c.stdout(append(args, "--config", settingsFile)...)
}

func (c cli) stdout(args ...string) string {
	c.t.Helper()
	result := c.command(args...).Run(c.t)
	if result.ExitCode != 0 {
		c.t.Fatalf("%q exited with %d\n%s%s", args, result.ExitCode, result.Stdout, result.Stderr)
	}
	return result.Stdout
}

// isIn returns an error unless the stream is in a phase and has copied all its tables.
func (c cli) isIn(phase status.Phase) error {
	result := c.command("status", "--json", "--config", settingsFile).Run(c.t)
	var report status.Report
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil {
		return fmt.Errorf("%w: %s", err, result.Stderr)
	}
	if copied := report.Copy; report.Phase != phase || copied.Tables == 0 || copied.TablesDone < copied.Tables {
		return fmt.Errorf("the stream is %s with %d of %d tables copied, want %s", report.Phase, copied.TablesDone, copied.Tables, phase)
	}
	return nil
}

func logOnFailure(t *testing.T, what, text string) {
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%s:\n%s", what, text)
		}
	})
}
