package webhook

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

func TestCollisionsAreNoticedAfterARestart(t *testing.T) {
	t.Parallel()
	t.Run("topics", func(t *testing.T) {
		t.Parallel()
		rec, s := newReceiver(t, nil), newStream(t, "", "CREATE TABLE `a$b` (id INT PRIMARY KEY)", "INSERT INTO `a$b` VALUES (1)")
		s.catchUp(rec.URL, 0)
		s.db.Exec(t, "CREATE TABLE a_b (id INT PRIMARY KEY)", "INSERT INTO a_b VALUES (1)")
		s.catchUp(rec.URL, 1, "would share the topic")
	})
	t.Run("names in a changefeed", func(t *testing.T) {
		t.Parallel()
		rec, s := newReceiver(t, nil), newStream(t, "format = 'changefeed'", items, "INSERT INTO item VALUES (1, 'pen')")
		other := s.db.Server.NewDatabase(t)
		other.Exec(t, items)
		run := func() rig.Result {
			return rig.Command{Dir: s.dir, Args: []string{"run", "--until-caught-up", "--config", "replicant.toml", "--to", rec.URL,
				"--source", strings.TrimSuffix(s.db.RootURL(), s.db.Name), "--include", s.db.Name + ".*", "--include", other.Name + ".*"}}.Run(t)
		}
		if result := run(); result.ExitCode != 0 {
			t.Fatal(result.Stderr)
		}
		other.Exec(t, "INSERT INTO item VALUES (1, 'ink')")
		if result := run(); result.ExitCode != 1 || !strings.Contains(result.Stderr, "http.full_table_names = true") {
			t.Fatalf("exit code %d:\n%s", result.ExitCode, result.Stderr)
		}
		s.configure("format = 'changefeed'\n[http]\nfull_table_names = true")
		result := run()
		if result.ExitCode != 0 || !slices.ContainsFunc(rec.all(), func(r request) bool { return bytes.Contains(r.body, []byte(other.Name+".item")) }) {
			t.Fatalf("exit code %d, and the row must have come:\n%s", result.ExitCode, result.Stderr)
		}
	})
}
