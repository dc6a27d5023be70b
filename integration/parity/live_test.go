//go:build parity

package parity

import (
	"bytes"
	"compress/gzip"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

var record = flag.Bool("record", false, "save Debezium's output for TestAgainstRecording")

func TestAgainstDebezium(t *testing.T) {
	server, stream := prepare(t)
	engines := map[string]*rig.Engine{}
	for _, s := range scenarios {
		properties := s.connector(server.DebeziumProperties("srv"))
		engines[s.name] = rig.Debezium(t).Start(t, rig.EngineOptions{Properties: properties})
		engines[s.name].WaitForStreaming(t)
	}
	ours := startReplicant(t, server)
	stream()
	compareAll(t, ours, maskClocks, func(t *testing.T, s scenario) []string {
		engine := engines[s.name]
		engine.WaitForOutput(t, afterLastWord)
		lines := engine.Lines(t)
		engine.Stop(t)
		if *record {
			save(t, s, lines)
		}
		return lines
	})
}

func save(t *testing.T, s scenario, lines []string) {
	var zipped bytes.Buffer
	w, err := gzip.NewWriterLevel(&zipped, gzip.BestCompression)
	rig.Must(t, err)
	_, err = w.Write([]byte(strings.Join(lines, "\n") + "\n"))
	rig.Must(t, err)
	rig.Must(t, w.Close())
	rig.Must(t, os.WriteFile(s.recording(), zipped.Bytes(), 0o600))
}
