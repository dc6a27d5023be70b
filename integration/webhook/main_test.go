// Package webhook checks `run --to http(s)://` through the real binary, against a receiver in the test.
package webhook

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

type request struct {
	header http.Header
	body   []byte
	at     time.Time
}

// receiver keeps every request, and lets answer reply to the nth, counted from 0.
type receiver struct {
	*httptest.Server
	mu       sync.Mutex
	requests []request
}

type answer func(n int, w http.ResponseWriter, r *http.Request)

func newUnstartedReceiver(t *testing.T, reply answer) *receiver {
	rec := new(receiver)
	rec.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body []byte
		var err error
		reader := io.Reader(r.Body)
		if r.Header.Get("Content-Encoding") == "gzip" {
			reader, err = gzip.NewReader(reader)
		}
		if err == nil {
			body, err = io.ReadAll(reader)
		}
		if err != nil { // the sender was killed
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		rec.mu.Lock()
		n := len(rec.requests)
		rec.requests = append(rec.requests, request{r.Header, body, time.Now()})
		rec.mu.Unlock()
		if reply != nil {
			reply(n, w, r)
		}
	}))
	t.Cleanup(rec.Close)
	return rec
}

func newReceiver(t *testing.T, reply answer) *receiver {
	rec := newUnstartedReceiver(t, reply)
	rec.Start()
	return rec
}

func (rec *receiver) all() []request {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	return slices.Clone(rec.requests)
}

// decode refuses unknown members, as receivers of both forms do.
func decode[T any](t *testing.T, body []byte) (v T) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(string(body)))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&v); err != nil {
		t.Fatalf("%v in %s", err, body)
	}
	return v
}

// stream is a source database and a folder for the state.
type stream struct {
	t   *testing.T
	db  *rig.MySQLDatabase
	dir string
}

func newStream(t *testing.T, settings string, statements ...string) stream {
	s := stream{t, rig.MySQL(t, rig.MySQL84).NewDatabase(t), t.TempDir()}
	s.db.Exec(t, statements...)
	s.configure(settings)
	return s
}

func (s stream) configure(settings string) {
	settings = "name = 'replicant'\n" + settings // a file without settings is refused
	rig.Must(s.t, os.WriteFile(filepath.Join(s.dir, "replicant.toml"), []byte(settings), 0o600))
}

func (s stream) command(to string, args ...string) rig.Command {
	return rig.Command{Args: append(args, "--config", "replicant.toml", "--source", s.db.URL(), "--to", to), Dir: s.dir}
}

// catchUp wants an exit code, and parts in the log.
func (s stream) catchUp(to string, exitCode int, parts ...string) rig.Result {
	s.t.Helper()
	result := s.command(to, "run", "--until-caught-up").Run(s.t)
	if result.ExitCode != exitCode || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(result.Stderr, part) }) {
		s.t.Fatalf("exit code %d, want %d and %q:\n%s", result.ExitCode, exitCode, parts, result.Stderr)
	}
	return result
}

// skip passes over the transaction that a stop names.
func (s stream) skip(to string, stop rig.Result) {
	s.t.Helper()
	_, command, _ := strings.Cut(stop.Stderr, "offsets skip ")
	id, _, _ := strings.Cut(command, " ")
	if result := s.command(to, "offsets", "skip", id, "--yes").Run(s.t); result.ExitCode != 0 {
		s.t.Fatalf("%s\nafter\n%s", result.Stderr, stop.Stderr)
	}
}

func requireLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}
