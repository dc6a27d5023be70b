package target_test

import (
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// commandAt runs a command to its end, and checks its exit code and some of its words.
func commandAt(t *testing.T, source *rig.MySQLDatabase, url, command string, code int, want string) {
	t.Helper()
	p := rig.Command{Args: append(strings.Fields(command), "--source", source.URL(), "--to", url)}.Start(t)
	got := p.Wait(t)
	if output := p.Stdout() + p.Stderr(); got != code || !strings.Contains(output, want) {
		t.Errorf("%s: exit code %d, want %d and %q in:\n%s", command, got, code, want, output)
	}
}

func TestEveryCommandPassesOverAStandby(t *testing.T) {
	t.Parallel()
	primary := rig.NewPostgres(t, rig.PostgresOptions{})
	// cutover wants a server that no other test writes to.
	source, database := rig.NewMySQL(t, rig.MySQL57, rig.MySQLOptions{}).NewDatabase(t), primary.NewDatabase(t)
	source.Exec(t, "CREATE TABLE item (id INT PRIMARY KEY)", "INSERT INTO item VALUES (1), (2), (3), (4), (5)")
	commandAt(t, source, database.URL(), "run --until-caught-up", 0, "")
	standby, gone := rig.Standby(t, primary), rig.Proxy(t, primary.Addr())
	standby.Detach(t)
	gone.Refuse()
	both := strings.Replace(database.URL(), primary.Addr(), standby.Addr()+","+primary.Addr(), 1)
	noPrimary := strings.Replace(both, primary.Addr(), gone.Addr(), 1)
	asksForStandby := both + "?target_session_attrs=standby"
	if strings.Contains(both, "?") {
		asksForStandby = both + "&target_session_attrs=standby"
	}
	source.Exec(t, "INSERT INTO item VALUES (6), (7)")
	reload := "reload " + source.Name + ".item"

	commandAt(t, source, both, "run --until-caught-up", 0, "")
	commandAt(t, source, both, "check", 0, "failures: 0")
	commandAt(t, source, both, "verify --repair", 0, "7 rows")
	commandAt(t, source, asksForStandby, "verify", 3, "2 missing")
	commandAt(t, source, noPrimary, "verify", 3, "2 missing")
	commandAt(t, source, noPrimary, reload, 1, "name the primary in the target URL")
	commandAt(t, source, asksForStandby, reload, 0, "")
	commandAt(t, source, both, "run --until-caught-up", 0, "")
	commandAt(t, source, both, "cutover --writes-stopped", 0, "is retired")
}

func TestAPoolersLastingRefusalsStopAtOnce(t *testing.T) {
	t.Parallel()
	server := rig.NewPostgres(t, rig.PostgresOptions{})
	source, database := rig.MySQL(t, rig.MySQL84).NewDatabase(t), server.NewDatabase(t)
	source.Exec(t, "CREATE TABLE item (id INT PRIMARY KEY)")
	pooler := rig.NewPgBouncer(t, server.Addr(), "pool_mode = statement")
	for url, fix := range map[string]string{
		pooler.Route(database.URL()): "set the pooler's pool_mode to transaction or session",
		"postgresql://postgres@" + pooler.Addr() + "/postgres?options=-csearch_path%3Dx": "remove that setting",
		"postgresql://stranger@" + pooler.Addr() + "/postgres":                           "check the user and password",
	} {
		commandAt(t, source, url, "check", 1, "fix: "+fix)
		commandAt(t, source, url, "run", 1, fix)
	}
}
