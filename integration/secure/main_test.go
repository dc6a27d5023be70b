// Package secure checks TLS, logins and `replicant check` through the real binary, against real servers.
package secure

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

func TestMain(m *testing.M) { rig.MainOfferingTLS(m) }

const (
	// secret is a part of every password and token here, and rowValue of every row.
	secret, rowValue = "s3cr3t", "private-row-value"
	// awkward has every character that means something in a URL.
	awkward = "@:/#$%?&=+ " + secret
)

// awsEnvironment keeps the SDK from looking for credentials anywhere else.
var awsEnvironment = []string{
	"AWS_ACCESS_KEY_ID=AKIDEXAMPLE", "AWS_SECRET_ACCESS_KEY=" + secret, "AWS_SESSION_TOKEN=", "AWS_PROFILE=", "AWS_EC2_METADATA_DISABLED=true",
	"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
}

// call is one run of the binary, at debug level.
type call struct {
	// settings are TOML tables.
	settings string
	args     []string
	dir      string
}

func catchUp(args ...string) call {
	return call{args: append([]string{"run", "--until-caught-up"}, args...)}
}

func check(args ...string) call { return call{args: append([]string{"check"}, args...)} }

func (c call) with(settings string) call {
	c.settings = settings
	return c
}

func (c call) in(dir string) call {
	c.dir = dir
	return c
}

// want fails unless the exit code is right, each part is printed, and nothing but the records has a secret or a row's value.
func (c call) want(t *testing.T, exitCode int, parts ...string) rig.Result {
	t.Helper()
	config := writeFile(t, c.settings+"\n[log]\nlevel = 'debug'\n")
	result := rig.Command{Args: append(c.args, "--config", config), Env: awsEnvironment, Dir: c.dir}.Run(t)
	printed, messages := result.Stdout+result.Stderr, result.Stderr
	if c.args[0] != "run" {
		messages = printed
	}
	if result.ExitCode != exitCode {
		t.Errorf("%v: exit code %d, want %d:\n%s", c.args, result.ExitCode, exitCode, printed)
	}
	for _, part := range parts {
		if !strings.Contains(printed, part) {
			t.Errorf("%v: no %q in:\n%s", c.args, part, printed)
		}
	}
	for _, private := range []string{secret, rig.Password, rowValue} {
		if strings.Contains(messages, private) {
			t.Errorf("%v: %q appears in:\n%s", c.args, private, messages)
		}
	}
	return result
}

func writeFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file.toml")
	rig.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func readFile(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	rig.Must(t, err)
	return string(content)
}

// newShop returns a database with one row.
func newShop(t *testing.T, server *rig.MySQLServer) *rig.MySQLDatabase {
	db := server.NewDatabase(t)
	db.Exec(t, "CREATE TABLE item (id INT PRIMARY KEY, name VARCHAR(50))", "INSERT INTO item VALUES (1, '"+rowValue+"')")
	return db
}

// each runs cases side by side, and returns once they have ended.
func each[C any](t *testing.T, cases map[string]C, run func(*testing.T, C)) {
	t.Run("each", func(t *testing.T) {
		for name, c := range cases {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				run(t, c)
			})
		}
	})
}
