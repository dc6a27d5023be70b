package stream

import (
	"os"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

func TestCheck(t *testing.T) {
	t.Parallel()
	db, dir := rig.MySQL(t, rig.MySQL84).NewDatabase(t), t.TempDir()
	db.Exec(t, "CREATE TABLE keyed (id INT PRIMARY KEY)", "CREATE TABLE heap (n INT)")
	check := func(exitCode int, want []string, args ...string) {
		t.Helper()
		result := rig.Command{Args: append([]string{"check"}, args...), Dir: dir}.Run(t)
		for _, text := range want {
			if result.ExitCode != exitCode || !strings.Contains(result.Stdout, text) {
				t.Errorf("exit code %d, want %d and %q:\n%s%s", result.ExitCode, exitCode, text, result.Stdout, result.Stderr)
			}
		}
	}
	check(0, []string{`.heap" has no key`, "DDL on it waits", "tables: 2, failures: 0, warnings: 1"}, "--source", db.URL())
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("check left %v, %v", left, err)
	}
	noDatabase := strings.TrimSuffix(rig.Postgres(t).URL(), "postgres") + "missing"
	check(1, []string{"refused the login", "failures: 2"}, "--source", strings.Replace(db.URL(), rig.Password, "x", 1), "--to", noDatabase)

	catchUp(t, dir, "--source", db.URL())
	check(0, []string{"failures: 0"}, "--source", db.URL())
	check(1, []string{"another source"}, "--source", rig.NewMySQL(t, rig.MySQL84, rig.MySQLOptions{}).URL())
}
