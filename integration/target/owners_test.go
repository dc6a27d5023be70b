package target_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// writer is a stream from one database into a site that others may share. In its settings, DB stands for the database.
type writer struct {
	*site
	source         *rig.MySQLDatabase
	name, settings string
}

func (s *site) writer(name, script, settings string) *writer {
	source := rig.MySQL(s.t, rig.MySQL84).NewDatabase(s.t)
	source.Script(s.t, script)
	return &writer{site: s, source: source, name: name, settings: settings}
}

func (w *writer) args(command ...string) []string {
	config := filepath.Join(w.t.TempDir(), "replicant.toml")
	rig.Must(w.t, os.WriteFile(config, []byte("[target]\nwriters = 1\n"+w.spell(w.settings)), 0o600))
	return slices.Concat(command, []string{"--source", w.source.URL(), "--to", w.url, "--name", w.name, "--config", config})
}

func (w *writer) spell(text string) string { return strings.ReplaceAll(text, "DB", w.source.Name) }

// exits runs a command, whose output must have the parts.
func (w *writer) exits(code int, command []string, parts ...string) {
	w.t.Helper()
	r := rig.Run(w.t, w.args(command...)...)
	output := r.Stdout + r.Stderr
	if r.ExitCode != code || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(output, w.spell(part)) }) {
		w.t.Fatalf("%s of %s exited with %d, want %d and %q:\n%s", command, w.name, r.ExitCode, code, parts, output)
	}
}

var runToEnd, checkAll, verifyAll = []string{"run", "--until-caught-up"}, []string{"check"}, []string{"verify"}

const (
	emptyOrders = "CREATE TABLE orders (id INT PRIMARY KEY, note TEXT);"
	intoShop    = "databases = { DB = 'shop' }\n"
	orders      = "SELECT * FROM shop.orders ORDER BY id"
)

func TestATableHasOneWriter(t *testing.T) {
	t.Parallel()
	s := newSite(t, pgproxy.PostgreSQL)
	north, south := s.writer("north", emptyOrders, intoShop), s.writer("south", emptyOrders+"INSERT INTO orders VALUES (1, 'south');", intoShop)
	north.exits(0, runToEnd)
	south.exits(2, runToEnd, `stream "north"`, `replicant release --name "north"`)
	south.exits(1, checkAll, `stream "north"`)
	apply := rig.Command{
		Args:  []string{"apply", "--from", "-", "--to", s.url, "--name", "north"},
		Stdin: strings.NewReader(`{"key":{"id":1},"value":{"after":{"id":1},"source":{"db":"shop","table":"orders"},"op":"c"}}`),
	}
	if r := apply.Run(t); r.ExitCode != 2 || !strings.Contains(r.Stderr, `stream "north" (run)`) {
		t.Fatalf("apply gave %+v", r)
	}

	// The records that an earlier release left are enough.
	s.exec("DROP TABLE _replicant.owners")
	south.exits(2, runToEnd, `stream "north"`)
	north.source.Exec(t, "INSERT INTO orders VALUES (1, 'north')")
	north.exits(0, runToEnd)
	s.expect(orders, "(1,north)")

	// A name that is taken cannot be renamed into, and is free once its table has left.
	third := s.writer("third", "CREATE TABLE sales (id INT PRIMARY KEY, note TEXT); INSERT INTO sales VALUES (3, 'third');", intoShop)
	third.exits(0, runToEnd)
	third.source.Exec(t, "RENAME TABLE sales TO orders")
	third.exits(2, runToEnd, `stream "north"`)
	north.source.Exec(t, "RENAME TABLE orders TO former")
	north.exits(0, runToEnd)
	third.exits(0, runToEnd)
	s.expect(orders, "(3,third)")

	// A stream starts again under another name, and the old one stays out.
	again := &writer{site: s, source: third.source, name: "again", settings: intoShop + "existing_rows = 'replace'"}
	again.exits(2, runToEnd, `replicant release --name "third"`)
	third.exits(0, []string{"release"}, "released: 1")
	again.exits(0, runToEnd)
	third.source.Exec(t, "TRUNCATE orders")
	third.exits(2, runToEnd, `stream "again"`)
	s.expect(orders, "(3,third)")

	// A stream that is reset, or whose table was dropped, needs no release.
	again.exits(0, []string{"offsets", "reset", "--yes"})
	south.settings += "existing_rows = 'replace'"
	south.exits(0, runToEnd)
	s.expect(orders, "(1,south)")
	s.exec("DROP TABLE shop.orders")
	again.exits(0, runToEnd)
	s.expect(orders, "")

	// Nor does one that is retired.
	south.source.Exec(t, "INSERT INTO orders VALUES (2, 'south')")
	south.exits(2, runToEnd, `stream "again"`)
	s.exec("UPDATE _replicant.streams SET retired = true WHERE stream = 'again'")
	south.exits(0, runToEnd)
	s.expect("SELECT note FROM shop.orders WHERE id = 2", "(south)")
}

func TestOneOfTwoThatStartAtOnceGetsTheTable(t *testing.T) {
	onEachEngine(t, func(t *testing.T, s *site) {
		var writers []*writer
		for _, name := range []string{"north", "south"} {
			writers = append(writers, s.writer(name, emptyOrders+fmt.Sprintf("INSERT INTO orders VALUES (1, '%s');", name), intoShop+"existing_rows = 'keep'"))
		}
		first, second := rig.Start(t, writers[0].args(runToEnd...)...), rig.Start(t, writers[1].args(runToEnd...)...)
		switch codes := [...]int{first.Wait(t), second.Wait(t)}; codes {
		case [...]int{0, 2}:
			s.expect(orders, "(1,north)")
		case [...]int{2, 0}:
			s.expect(orders, "(1,south)")
		default:
			t.Fatalf("they exited with %d", codes)
		}
	})
}

func TestKeysOfMappingsNameSomething(t *testing.T) {
	t.Parallel()
	s := newSite(t, pgproxy.PostgreSQL)
	w := s.writer("w", "CREATE TABLE sale (id INT PRIMARY KEY, paid BOOL); CREATE TABLE log (id INT PRIMARY KEY); INSERT INTO sale VALUES (1, 1);", "")
	w.settings = `databases = { DBx = "shop" }
tables = { "DB.sael" = "sales" }
columns = { "DB.sale.Paid" = "done" }
types = { "DB.sale.payd" = "boolean" }`
	nearest := []string{`the nearest is "DB"`, `the nearest is "DB.sale"`, `"DB.sale.Paid"`, `"DB.sale.payd"`, `the nearest is "DB.sale.paid"`}
	w.exits(1, runToEnd, nearest...)
	w.exits(1, checkAll, "DB.sael", "DB.sale.payd")

	mapped := func(tables, types, more string) {
		w.settings = intoShop + `tables = { "DB.sale" = "sales", "DB.log" = "journal", "DB.refund" = "refunds"` + tables + " }\n" +
			`types = { "DB.sale.paid" = "boolean"` + types + " }\n" + more
	}
	mapped("", "", "")
	w.exits(1, runToEnd, `add "DB.refund" to target.expected`)
	const expected = `expected = ["DB.refund"]`
	mapped("", "", expected)
	w.exits(0, runToEnd)

	w.source.Exec(t, "CREATE TABLE refund (id INT PRIMARY KEY)", "DROP TABLE log", "ALTER TABLE sale RENAME COLUMN paid TO settled", "RENAME TABLE sale TO deal")
	w.exits(2, runToEnd, `add "DB.sale.settled" = "boolean" to target.types`)
	mapped("", `, "DB.sale.settled" = "boolean"`, expected)
	w.exits(2, runToEnd, `"DB.deal" = "sales" to target.tables`, `"DB.deal.settled" = "boolean" to target.types`)
	mapped(`, "DB.deal" = "sales"`, `, "DB.sale.settled" = "boolean", "DB.deal.settled" = "boolean"`, "")
	w.exits(0, runToEnd)
	w.exits(0, runToEnd) // now four keys name only what is gone
	s.expect("SELECT id, settled, (SELECT count(*) FROM shop.refunds) FROM shop.sales", "(1,t,0)")
}
