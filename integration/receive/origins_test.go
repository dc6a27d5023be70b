package receive_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

var (
	releases = regexp.MustCompile("`replicant (release [^`]+) URL`")
	deletes  = regexp.MustCompile(`DELETE FROM \S+;`)
)

// release runs the command that a message gives.
func (s *site) release(message string) {
	s.t.Helper()
	contains(s.t, message, "`replicant release ")
	succeeds(s.t, rig.Run(s.t, append(strings.Fields(releases.FindStringSubmatch(message)[1]), s.url)...))
}

func TestTwoServersUnderOneNameAreRefused(t *testing.T) {
	t.Parallel()
	shared := rig.MySQL(t, rig.MySQL84).NewDatabase(t)
	own, err := rig.NewMySQL(t, rig.MySQL84, rig.MySQLOptions{}).CreateDatabase(t.Context(), shared.Name)
	rig.Must(t, err)
	const table = "CREATE TABLE item (id INT PRIMARY KEY, name TEXT);"
	own.Script(t, table+"INSERT INTO item VALUES (1, 'own')")
	// The second row makes the shared server's binlog the longer one.
	shared.Script(t, table+"INSERT INTO item VALUES (1, 'shared'), (2, REPEAT('x', 60000)); DELETE FROM item WHERE id = 2")
	names := "SELECT name FROM " + shared.Name + ".item ORDER BY id"
	schemas := []string{"--format", "debezium-schema"}

	for want, pair := range map[string][2]*rig.MySQLDatabase{"(own)": {own, shared}, "(shared)": {shared, own}} {
		s, firstDir, secondDir := newSite(t), t.TempDir(), t.TempDir()
		to := append([]string{"--to", s.listen(anyPort, "").url + "/stage"}, schemas...)
		sendPlain(t, pair[0], firstDir, to...)
		second := rig.Command{Dir: secondDir, Args: append([]string{"run", "--source", pair[1].URL(), "--until-caught-up"}, to...)}
		if second.Run(t).ExitCode == 0 {
			t.Fatal("the second server's snapshot was accepted")
		}
		s.expect(names, want)
		if pair[0] == own { // the first goes on, and the second is still refused
			own.Exec(t, "INSERT INTO item VALUES (3, 'more')")
			sendPlain(t, own, firstDir, to...)
			if second.Run(t).ExitCode == 0 {
				t.Fatal("the second server's snapshot was accepted at its second try")
			}
			s.expect(names, "(own) (more)")
		}
	}

	s, first, second := newSite(t), sendPlain(t, shared, t.TempDir(), schemas...), sendPlain(t, own, t.TempDir(), schemas...)
	refused := s.pipe("", first+second)
	exits(t, refused, 1, "two MySQL servers")
	s.expect(names, "(shared)")
	s.Exec(t, deletes.FindString(refused.Stderr))
	s.Exec(t, clearsGap.FindString(s.pipe("", second).Stderr)) // as after any stop in the middle of a pipe
	succeeds(t, s.pipe("", second))
	s.verify(own)
}

func TestASenderThatFailsOverGoesOn(t *testing.T) {
	t.Parallel()
	primary := rig.NewMySQL(t, rig.MySQL84, rig.MySQLOptions{})
	replica, d, s, dir := rig.Replica(t, primary), primary.NewDatabase(t), newSite(t), t.TempDir()
	to := []string{"--to", s.listen(anyPort, "").url + "/stage", "--format", "debezium-schema"}
	d.Script(t, "CREATE TABLE item (id INT PRIMARY KEY); INSERT INTO item VALUES (1); FLUSH LOCAL BINARY LOGS; FLUSH LOCAL BINARY LOGS")
	sendPlain(t, d, dir, to...)
	d.Exec(t, "INSERT INTO item VALUES (2)")
	sendPlain(t, d, dir, to...)
	rig.Must(t, replica.CatchUp(t.Context(), primary))
	rig.Must(t, replica.Promote(t.Context()))
	promoted, err := replica.OpenDatabase(d.Name)
	rig.Must(t, err)
	for id := 3; id < 5; id++ {
		promoted.Exec(t, fmt.Sprintf("INSERT INTO item VALUES (%d)", id))
		sendPlain(t, promoted, dir, to...)
	}
	s.verify(promoted)
}

// madeBy returns an update of item 1 by a server, at a position in that server's binlog.
func madeBy(server, pos, second int) string {
	members := fmt.Sprintf(`"connector":"mysql","name":"srv","server_id":%d,"ts_ms":%d`, server, 1_700_000_000_000+1000*second)
	return strings.Replace(item("u", 1, fmt.Sprint(server, "@", second), pos).String(), `"connector":"mysql"`, members, 1)
}

func TestServersThatTakeTurnsAreToldFromAFailover(t *testing.T) {
	t.Parallel()
	honest := newSite(t, itemTable)
	succeeds(t, honest.pipe("",
		madeBy(1, 5000, 0), madeBy(2, 100, 5), madeBy(1, 90, 0), madeBy(2, 100, 5), // a failover, and a replay from the new server
		madeBy(1, 6000, 10), madeBy(2, 900, 500), // back, and much later forth
		madeBy(1, 1000, 501), madeBy(2, 1100, 502), madeBy(1, 1200, 503), madeBy(2, 1300, 504), madeBy(1, 1400, 505), // two primaries in one binlog
	))
	honest.expect(items, "(1,1@505)")

	s := newSite(t, itemTable)
	e := s.listen(anyPort, "")
	e.post("/immediate", madeBy(1, 5000, 0))
	e.post("/immediate", madeBy(2, 100, 10))
	overlapping := array(madeBy(1, 5100, 5))
	refusal := e.expect(http.StatusUnprocessableEntity, "/immediate", overlapping)
	contains(t, refusal, "two MySQL servers", "in turns")
	e.expect(http.StatusUnprocessableEntity, "/immediate", overlapping)
	s.expect(items, "(1,2@10)")
	s.release(refusal)
	e.expect(http.StatusOK, "/immediate", overlapping)
	s.expect(items, "(1,1@5)")

	s = newSite(t, itemTable)
	exits(t, s.pipe("", madeBy(1, 5000, 0), madeBy(2, 100, 1), madeBy(1, 5100, 2), madeBy(2, 200, 3)), 1, "line 4", "in turns")
	s.expect(items, "(1,1@2)")
}
