package rig

import (
	"slices"
	"testing"
)

// shell runs a script in replicant's place.
func shell(t T, script string, env ...string) *Process {
	t.Helper()
	return Command{Args: []string{"-c", script}, Env: env}.start(t, "/bin/sh")
}

func TestProcessGetsOnlyTheSettingsGiven(t *testing.T) {
	t.Setenv("REPLICANT_INHERITED", "a")
	p := shell(t, `printf '%s\npart' "$REPLICANT_INHERITED$REPLICANT_GIVEN"; exit 3`, "REPLICANT_GIVEN=b")
	if code := p.Wait(t); code != 3 || !slices.Equal(p.Lines(), []string{"b"}) {
		t.Errorf("exit code %d and lines %q, want 3 and [b]", code, p.Lines())
	}
}

func TestProcessIsReadableWhileItRuns(t *testing.T) {
	p := shell(t, "echo ready >&2; kill -STOP $$")
	p.WaitForLog(t, "ready")
	p.Kill()
	if code := p.Wait(t); code != -1 {
		t.Errorf("exit code %d, want -1", code)
	}
}

// complaints counts errors instead of failing.
type complaints struct {
	*testing.T
	count int
}

func (c *complaints) Errorf(string, ...any) { c.count++ }

func TestCrashReportFailsTheTest(t *testing.T) {
	for line, want := range map[string]int{"WARNING: DATA RACE": 1, "panic: boom": 1, "level=INFO no panic: fine": 0} {
		var c complaints
		t.Run(line, func(t *testing.T) {
			c.T = t
			shell(&c, `echo first >&2; echo "$LINE" >&2`, "LINE="+line).Wait(t)
		})
		if c.count != want {
			t.Errorf("%q drew %d errors, want %d", line, c.count, want)
		}
	}
}
