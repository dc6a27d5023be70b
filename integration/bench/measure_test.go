//go:build bench

// Package bench measures replicant beside a yardstick in the same run. docs/benchmarks.md has the method.
// Figures are reported, not asserted; only incomplete output fails.
package bench

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

var (
	rounds = setting("BENCH_ROUNDS", 3)
	// orders is the size of the bulk workload, a multiple of 1,000.
	orders = setting("BENCH_ORDERS", 2_000_000)
)

func setting(name string, otherwise int) int {
	n, _ := strconv.Atoi(os.Getenv(name)) // unset is 0
	return cmp.Or(n, otherwise)
}

// sample is one timed run.
type sample struct {
	elapsed  time.Duration
	resident int64
}

// timed runs a program to its end. A nil stdout is the null device.
func timed(t *testing.T, stdout io.Writer, program string, args ...string) sample {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stdout, cmd.Stderr, cmd.Dir = stdout, &stderr, t.TempDir()
	began := time.Now()
	if err := cmd.Run(); err != nil {
		t.Fatalf("%s: %v\n%s", program, err, &stderr)
	}
	s := sample{elapsed: time.Since(began)}
	if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
		if s.resident = usage.Maxrss; runtime.GOOS == "linux" {
			s.resident <<= 10
		}
	}
	return s
}

func catchUp(t *testing.T, stdout io.Writer, args ...string) sample {
	t.Helper()
	return timed(t, stdout, rig.Binary(t), append([]string{"run", "--until-caught-up"}, args...)...)
}

func clock(f func()) sample {
	began := time.Now()
	f()
	return sample{elapsed: time.Since(began)}
}

// contender does count units of work in each round.
type contender struct {
	name  string
	count int
	run   func(round int) sample
}

// race alternates the two, so that a drift of the machine hits both, and prints their median rates.
func race(title, unit string, ours, yardstick contender) {
	var samples [2][]sample
	for round := range rounds {
		samples[0], samples[1] = append(samples[0], ours.run(round)), append(samples[1], yardstick.run(round))
	}
	var rates [2]float64
	for i, c := range []contender{ours, yardstick} {
		slices.SortFunc(samples[i], func(a, b sample) int { return cmp.Compare(a.elapsed, b.elapsed) })
		rates[i] = float64(c.count) / samples[i][rounds/2].elapsed.Seconds()
	}
	peak := slices.MaxFunc(samples[0], func(a, b sample) int { return cmp.Compare(a.resident, b.resident) }).resident
	fmt.Printf("RESULT %s: %s %.0f %s/s, %s %.0f %s/s, ratio %.2f, peak resident %d MiB\n",
		title, ours.name, rates[0], unit, yardstick.name, rates[1], unit, rates[0]/rates[1], peak>>20)
}

// occurrences counts a text in what is written to it.
type occurrences struct {
	text  string
	count int
	tail  []byte
}

func (o *occurrences) Write(p []byte) (int, error) {
	o.tail = append(o.tail, p...)
	o.count += bytes.Count(o.tail, []byte(o.text))
	o.tail = append(o.tail[:0], o.tail[max(0, len(o.tail)-len(o.text)+1):]...)
	return len(p), nil
}

func (o *occurrences) require(t *testing.T, want int) {
	t.Helper()
	if o.count != want {
		t.Fatalf("the output has %s %d times, want %d", o.text, o.count, want)
	}
}

// workload returns a database with a workload's table and procedures, on a server of its own.
func workload(t *testing.T, name string) *rig.MySQLDatabase {
	t.Helper()
	script, err := os.ReadFile("testdata/" + name + ".sql")
	rig.Must(t, err)
	server := rig.NewMySQL(t, rig.MySQL84, rig.MySQLOptions{Args: []string{"--innodb-buffer-pool-size=4G", "--innodb-redo-log-capacity=1G"}})
	db, err := server.CreateDatabase(t.Context(), "shop")
	rig.Must(t, err)
	t.Cleanup(func() { _ = db.DB.Close() })
	db.Script(t, string(script))
	return db
}

func fillOrders(t *testing.T, db *rig.MySQLDatabase, rows int) {
	db.Exec(t, fmt.Sprintf("CALL fill(%d)", rows/1000))
}

func tool(t *testing.T, db *rig.MySQLDatabase, name string) string {
	path, err := db.Server.Tool(name)
	rig.Must(t, err)
	return path
}
