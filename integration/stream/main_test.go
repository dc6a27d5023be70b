// Package stream checks the main job through the real binary: MySQL to stdout, a file, Kafka and a SQL target.
package stream

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// record is a line of output, or a Kafka record.
type record struct {
	Topic   string
	Key     json.RawMessage
	Value   *envelope
	Headers map[string]json.RawMessage
}

// envelope has the members of row events and of transaction records.
type envelope struct {
	Before, After json.RawMessage
	Op            string
	Source        struct{ Snapshot, DB, Table, GTID string }
	Transaction   *struct {
		ID    string
		Order int `json:"total_order"`
	}
	Status, ID, DDL string
	EventCount      int `json:"event_count"`
}

func parseLines(t *testing.T, output string) (records []record) {
	t.Helper()
	for line := range strings.Lines(output) {
		var r record
		if err := json.Unmarshal([]byte(line), &r); err != nil {
			t.Fatalf("%v in the line %s", err, line)
		}
		records = append(records, r)
	}
	return records
}

// summary is what a test compares of a record.
func (r record) summary() string {
	switch v := r.Value; {
	case v == nil:
		return fmt.Sprintf("tombstone %s", r.Key)
	case v.Status != "":
		return fmt.Sprintf("%s %d", v.Status, v.EventCount)
	case v.Op == "":
		return "ddl " + strings.Fields(v.DDL)[0]
	default:
		return fmt.Sprintf("%s %s %s %s", v.Op, r.Key, v.Before, v.After)
	}
}

// catchUp runs a stream whose state is in dir until it has caught up.
func catchUp(t *testing.T, dir string, args ...string) []record {
	t.Helper()
	result := rig.Command{Args: append([]string{"run", "--until-caught-up"}, args...), Dir: dir}.Run(t)
	if result.ExitCode != 0 {
		t.Fatalf("exit code %d: %s", result.ExitCode, result.Stderr)
	}
	return parseLines(t, result.Stdout)
}

func requireSummaries(t *testing.T, records []record, want ...string) {
	t.Helper()
	var got []string
	for _, r := range records {
		got = append(got, r.summary())
	}
	if a, b := strings.Join(got, "\n"), strings.Join(want, "\n"); a != b {
		t.Fatalf("got\n%s\nwant\n%s", a, b)
	}
}

func writeConfig(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "replicant.toml")
	rig.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}
