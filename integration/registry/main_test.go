// Package registry tests the formats that use a Schema Registry through the real binary.
// Messages are decoded by libraries that share no code with our encoders.
package registry

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

var formats = []string{"avro", "protobuf", "jsonschema"}

// stream is a database, a registry, and the folder with the checkpoint.
type stream struct {
	*rig.MySQLDatabase
	fake   *srfake.Registry
	client *sr.Client
	dir    string
}

func newStream(t *testing.T, statements ...string) *stream {
	db := rig.MySQL(t, rig.MySQL84).NewDatabase(t)
	db.Exec(t, statements...)
	return streamOf(t, db)
}

func streamOf(t *testing.T, db *rig.MySQLDatabase) *stream {
	fake := srfake.New()
	t.Cleanup(fake.Close)
	client, err := sr.NewClient(sr.URLs(fake.URL()))
	rig.Must(t, err)
	return &stream{MySQLDatabase: db, fake: fake, client: client, dir: t.TempDir()}
}

// command takes the text of a TOML file, in which the registry is the stream's unless it names a URL.
func (s *stream) command(t *testing.T, settings string, args ...string) rig.Command {
	path := filepath.Join(t.TempDir(), "replicant.toml")
	rig.Must(t, os.WriteFile(path, []byte(settings), 0o600))
	c := rig.Command{Args: append(args, "--source", s.URL(), "--config", path), Dir: s.dir}
	if !strings.Contains(settings, "url =") {
		c.Env = []string{"REPLICANT_REGISTRY_URL=" + s.fake.URL()}
	}
	return c
}

func (s *stream) run(t *testing.T, settings string, args ...string) rig.Result {
	t.Helper()
	return s.command(t, settings, append([]string{"run", "--until-caught-up"}, args...)...).Run(t)
}

func (s *stream) topic(table string) string { return "replicant." + s.Name + "." + table }

// line is a record on stdout, where a binary key or value is a string in base64.
type line struct {
	Topic      string
	Key, Value json.RawMessage
}

func succeeded(t *testing.T, result rig.Result) (lines []line) {
	t.Helper()
	if result.ExitCode != 0 {
		t.Fatalf("exit code %d: %s%s", result.ExitCode, result.Stderr, result.Stdout)
	}
	for text := range strings.Lines(result.Stdout) {
		var l line
		rig.Must(t, json.Unmarshal([]byte(text), &l))
		lines = append(lines, l)
	}
	return lines
}

func failed(t *testing.T, result rig.Result, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if result.ExitCode != 1 || !strings.Contains(result.Stderr+result.Stdout, part) {
			t.Fatalf("want exit code 1 and %q; got %d: %s%s", part, result.ExitCode, result.Stderr, result.Stdout)
		}
	}
}

// requireRows compares the after images on a table's topic.
func (s *stream) requireRows(t *testing.T, lines []line, table string, want ...string) {
	t.Helper()
	var got []string
	for _, l := range lines {
		if l.Topic == s.topic(table) {
			var message []byte
			rig.Must(t, json.Unmarshal(l.Value, &message))
			got = append(got, fmt.Sprint(s.decode(t, message).(object)["after"]))
		}
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("got the rows %v, want %v", got, want)
	}
}
