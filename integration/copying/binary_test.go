package copying

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// stream is one stream of the real binary, over any number of runs.
type stream struct {
	t      *testing.T
	db     *rig.MySQLDatabase
	to     string
	dir    string
	config string
}

func newStream(t *testing.T, db *rig.MySQLDatabase, to, config string) *stream {
	return &stream{t: t, db: db, to: to, dir: t.TempDir(), config: config}
}

func (s *stream) command(args ...string) rig.Command {
	s.t.Helper()
	args = append(args, "--source", s.db.URL(), "--to", s.to, "--name", s.db.Name)
	if s.config != "" {
		rig.Must(s.t, os.WriteFile(filepath.Join(s.dir, "config.toml"), []byte(s.config), 0o600))
		args = append(args, "--config", "config.toml")
	}
	return rig.Command{Args: args, Dir: s.dir}
}

func (s *stream) start() *rig.Process { return s.command("run").Start(s.t) }

func (s *stream) succeed(args ...string) rig.Result {
	s.t.Helper()
	result := s.command(args...).Run(s.t)
	if result.ExitCode != 0 {
		s.t.Fatalf("replicant %v ended with %d", args, result.ExitCode)
	}
	return result
}

func (s *stream) catchUp(flags ...string) rig.Result {
	s.t.Helper()
	return s.succeed(append([]string{"run", "--until-caught-up"}, flags...)...)
}

func (s *stream) fail(parts ...string) {
	s.t.Helper()
	result := s.command("run", "--until-caught-up").Run(s.t)
	want(s.t, "the run failed", result.ExitCode != 0, true)
	wantText(s.t, result.Stderr, parts...)
}

type envelope struct {
	Op            string
	Before, After map[string]json.RawMessage
	Source        struct{ Table, Snapshot string }
}

// envelopes returns the row changes and truncations among the whole lines of an output.
func envelopes(t *testing.T, output string) (found []envelope) {
	t.Helper()
	for line := range strings.Lines(output[:strings.LastIndexByte(output, '\n')+1]) {
		var record struct{ Value envelope }
		rig.Must(t, json.Unmarshal([]byte(line), &record))
		if record.Value.Op != "" {
			found = append(found, record.Value)
		}
	}
	return found
}

// summary counts an output's changes, as in "item:c=1 item:r=20".
func summary(t *testing.T, result rig.Result) string {
	t.Helper()
	counts := map[string]int{}
	for _, e := range envelopes(t, result.Stdout) {
		counts[e.Source.Table+":"+e.Op]++
	}
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%s=%d", kind, counts[kind]))
	}
	return strings.Join(parts, " ")
}
