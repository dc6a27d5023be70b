//go:build bench

package bench

import (
	"fmt"
	"os"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// TestBaseline shows what a change costs, beside the binary of an earlier commit.
func TestBaseline(t *testing.T) {
	baseline := os.Getenv("BENCH_BASELINE")
	if baseline == "" {
		t.Skip("it runs only if BENCH_BASELINE names another binary")
	}
	binaries := []string{rig.Binary(t), baseline}
	pg, kafka := postgres(t), broker(t)

	// each readies one command for each binary and round, and returns what races them.
	each := func(title string, count int, ready func(binary string) []string) func() {
		var contenders []contender
		for i, name := range []string{"replicant", "baseline"} {
			var commands [][]string
			for range rounds {
				commands = append(commands, ready(binaries[i]))
			}
			contenders = append(contenders, contender{name, count, func(round int) sample { return timed(t, nil, binaries[i], commands[round]...) }})
		}
		return func() { race(title, "rows", contenders...) }
	}
	sinks := map[string]func() []string{
		"stdout":     func() []string { return []string{"--state", t.TempDir()} },
		"PostgreSQL": func() []string { return []string{"--to", pg.NewDatabase(t).URL()} },
		"Kafka":      func() []string { return []string{"--to", kafka.URL(), "--name", rig.UniqueName(t)} },
	}
	fresh := func(db *rig.MySQLDatabase, sink string) func(string) []string {
		return func(string) []string {
			return append([]string{"run", "--until-caught-up", "--source", db.URL()}, sinks[sink]()...)
		}
	}
	caughtUp := func(db *rig.MySQLDatabase, sink string) func(string) []string {
		return func(binary string) []string {
			command := fresh(db, sink)(binary)
			timed(t, nil, binary, command...)
			return command
		}
	}

	db := workload(t, "orders")
	var races []func()
	for _, sink := range []string{"stdout", "Kafka", "PostgreSQL"} {
		races = append(races,
			each(fmt.Sprintf("orders backlog to %s", sink), orders, caughtUp(db, sink)),
			each(fmt.Sprintf("orders copy to %s", sink), orders, fresh(db, sink)))
	}
	fillOrders(t, db, orders)
	for _, run := range races {
		run()
	}
}
