//go:build bench

package bench

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// peer is the newest Debezium, with the heap and collector that Kafka Connect's start script gives it.
var peer = rig.DebeziumOptions{Version: rig.DebeziumLatest, JVMArgs: []string{"-Xms256m", "-Xmx2g", "-XX:+UseG1GC"}}

// tuned is a connector set for throughput that writes the same records as we do by default.
func tuned(db *rig.MySQLDatabase, prefix string, more map[string]string) map[string]string {
	properties := db.Server.DebeziumProperties(prefix)
	maps.Copy(properties, map[string]string{
		"database.include.list":          db.Name,
		"snapshot.mode":                  "no_data",
		"provide.transaction.metadata":   "true",
		"extended.headers.enabled":       "false",
		"key.converter":                  "org.apache.kafka.connect.json.JsonConverter",
		"value.converter":                "org.apache.kafka.connect.json.JsonConverter",
		"key.converter.schemas.enable":   "false",
		"value.converter.schemas.enable": "false",
		"max.batch.size":                 "8192",
		"max.queue.size":                 "32768",
		"poll.interval.ms":               "10",
	})
	maps.Copy(properties, more)
	return properties
}

// steady times the peer from the first record that it is seen to have written to
// the last, and scales that to all of them. So its start-up is free, while ours counts.
func steady(t *testing.T, total int, written func() int) sample {
	var first int
	var began time.Time
	for last, moved := 0, time.Now(); ; <-time.After(4 * pollEvery) {
		n := written()
		if first == 0 {
			first, began = n, time.Now()
		}
		if n >= total {
			return sample{elapsed: time.Duration(float64(time.Since(began)) * float64(total) / float64(total-first))}
		}
		if n > last {
			last, moved = n, time.Now()
		} else if time.Since(moved) > rig.Patience {
			t.Fatalf("Debezium stopped at %d of %d records", n, total)
		}
	}
}

// stoppedEngine returns an engine whose offset is where the source is now.
func stoppedEngine(t *testing.T, jvm *rig.DebeziumServer, db *rig.MySQLDatabase) *rig.Engine {
	engine := jvm.Start(t, rig.EngineOptions{Properties: tuned(db, "replicant", nil)})
	engine.WaitFor(t, "an offset", func(s rig.EngineStatus) bool { return s.Streaming && s.Offset != "" })
	engine.Stop(t)
	return engine
}

func TestDebeziumLines(t *testing.T) {
	const wideRows, transactions = 500_000, 50_000
	for _, w := range []struct {
		name, prepare, fill string
		rows                int
	}{
		{"orders", "DO 0", fmt.Sprintf("CALL fill(%d)", orders/1000), orders},
		{"wide", "DO 0", fmt.Sprintf("CALL fill(%d)", wideRows/1000), wideRows},
		{"oltp", "CALL prepare_rows()", fmt.Sprintf("CALL write_only(%d)", transactions), 4 * transactions},
	} {
		t.Run(w.name, func(t *testing.T) {
			db, jvm := workload(t, w.name), rig.NewDebezium(t, peer)
			db.Exec(t, w.prepare, "FLUSH BINARY LOGS")
			streams, engines := behind(t, db, rounds+1), make([]*rig.Engine, rounds+1)
			for i := range engines {
				engines[i] = stoppedEngine(t, jvm, db)
			}
			db.Exec(t, w.fill)

			// A first pass of each is checked, and warms the JVM up.
			lines, ours, theirs := &occurrences{text: "\n"}, &occurrences{text: `"op":"`}, &occurrences{text: `"op":"`}
			catchUp(t, io.MultiWriter(lines, ours), streams[rounds]...)
			ours.require(t, w.rows)
			pass := func(round int, output string) sample {
				engine := jvm.Start(t, rig.EngineOptions{Properties: tuned(db, "replicant", nil), Resume: engines[round], Output: output})
				defer engine.Stop(t)
				s := steady(t, lines.count, func() int { return int(engine.Status(t).Records) })
				s.resident = peakResident(jvm.PID())
				return s
			}
			output := filepath.Join(t.TempDir(), "lines")
			pass(rounds, output)
			theirs.consume(t, output)
			theirs.require(t, w.rows)

			race(w.name+" backlog to JSON lines", "rows",
				contender{"replicant", w.rows, func(round int) sample { return catchUp(t, nil, streams[round]...) }},
				contender{"Debezium", w.rows, func(round int) sample { return pass(round, os.DevNull) }},
				contender{"the binlog undecoded", w.rows, func(int) sample { return fetchLastBinlog(t, db) }})
		})
	}
}

func fetchLastBinlog(t *testing.T, db *rig.MySQLDatabase) sample {
	files := binlogs(t, db)
	return timed(t, nil, tool(t, db, "mysqlbinlog"), "--no-defaults", "--read-from-remote-server", "--raw", "-h", rig.Host,
		"-P", strconv.Itoa(db.Server.Port()), "-u", rig.User, "-p"+rig.Password, filepath.Base(files[len(files)-1]))
}

// TestDebeziumStart restarts each side on a stream that has one row waiting.
func TestDebeziumStart(t *testing.T) {
	db := workload(t, "orders")
	quick := rig.DebeziumOptions{Version: peer.Version} // the rig's own JVM flags favour a quick start
	first := rig.NewDebezium(t, quick)
	streams, engines := behind(t, db, rounds), make([]*rig.Engine, rounds)
	for i := range engines {
		engines[i] = stoppedEngine(t, first, db)
	}
	addOrder(t, db, 1)
	results := medians(
		contender{run: func(round int) sample {
			began := time.Now()
			output, stop := follow(t, streams[round]...)
			defer stop()
			awaitInsert(t, output)
			return sample{elapsed: time.Since(began)}
		}},
		contender{run: func(round int) sample {
			began := time.Now()
			jvm := rig.NewDebezium(t, quick)
			defer jvm.Kill() //nolint:errcheck // only so that it is not in the next round's way
			jvm.Start(t, rig.EngineOptions{Properties: tuned(db, "replicant", nil), Resume: engines[round]}).WaitForOutput(t, `"op":"c"`)
			return sample{elapsed: time.Since(began)}
		}})
	fmt.Printf("RESULT start to first event: replicant %s, Debezium %s, ratio %.1f\n",
		results[0].elapsed, results[1].elapsed, results[1].elapsed.Seconds()/results[0].elapsed.Seconds())
}
