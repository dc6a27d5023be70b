package rig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"strconv"
	"strings"
)

// EngineOptions describe one run of Debezium's embedded engine.
type EngineOptions struct {
	// Properties are a connector's, with its transforms and converters. The converters default to
	// JsonConverter with its own defaults. Offsets and schema history go to files unless named here.
	Properties map[string]string
	// Output is a file to append to in place of the engine's own, such as os.DevNull.
	Output string
	// Placement adds "partition" and "timestamp" to each line: null where they are left to the producer.
	Placement bool
	// Resume is a stopped engine whose offset and schema history this one goes on from.
	Resume *Engine
}

// Engine is a Debezium connector that writes a line per record, shaped like replicant's stdout:
// {"topic":…,"key":…,"value":…,"headers":{…}}. Keys and values are JsonConverter's bytes, or another
// converter's as a JSON string. A header is the default header converter's text, as a JSON string
// unless it is a struct.
type Engine struct {
	// Output is the file of records.
	Output string

	server    *DebeziumServer
	id, state string
}

// EngineStatus is what an engine has done so far.
type EngineStatus struct {
	// Records counts the lines in Output.
	Records int64
	// Streaming says that the snapshot is over and the log is being read.
	Streaming bool
	Ended     bool
	Failure   string
	// Offset is the stored offset as JSON. It is empty before the first is stored, and may be while
	// a running engine stores the next.
	Offset string
}

// Start starts an engine and stops it after the test. It does not wait for the snapshot.
func (s *DebeziumServer) Start(t T, options EngineOptions) *Engine {
	t.Helper()
	e := &Engine{server: s, id: strconv.FormatInt(s.engines.Add(1), 10)}
	e.Output, e.state = cmp.Or(options.Output, s.dir.join(e.id+".jsonl")), s.dir.join(e.id)
	if options.Resume != nil {
		e.state = options.Resume.state
	}
	properties := map[string]string{
		"name":                                  "peer",
		"offset.storage":                        "org.apache.kafka.connect.storage.FileOffsetBackingStore",
		"offset.storage.file.filename":          e.state + ".offsets",
		"offset.flush.interval.ms":              "1000",
		"schema.history.internal":               "io.debezium.storage.file.history.FileSchemaHistory",
		"schema.history.internal.file.filename": e.state + ".history",
		// The tag tells apart the metrics of engines with one topic prefix.
		"custom.metric.tags": "engine=" + e.id,
	}
	maps.Copy(properties, options.Properties)
	Must(t, s.call(context.Background(), http.MethodPost, "/start", peerRequest{e.id, e.Output, options.Placement, properties}, nil))
	t.Cleanup(func() { _ = e.call("/stop", nil) }) // the JVM may be gone
	return e
}

func (e *Engine) call(path string, reply any) error {
	return e.server.call(context.Background(), http.MethodPost, path, peerRequest{ID: e.id}, reply)
}

// Stop ends the engine cleanly, which stores its offset. The JVM stays up.
func (e *Engine) Stop(t T) {
	t.Helper()
	Must(t, e.call("/stop", nil))
}

// Status asks the engine how far it is.
func (e *Engine) Status(t T) EngineStatus {
	t.Helper()
	var status EngineStatus
	Must(t, e.call("/status", &status))
	return status
}

// WaitFor is Eventually, except that it fails at once if the engine ends with condition unmet.
func (e *Engine) WaitFor(t T, what string, condition func(EngineStatus) bool) {
	t.Helper()
	Eventually(t, what, func() error {
		switch status := e.Status(t); {
		case condition(status):
			return nil
		case status.Ended:
			return GiveUp(errors.New("the engine ended: " + status.Failure))
		default:
			return fmt.Errorf("the engine is at %+v\n%s", status, lastLines(e.server.Log(), 15))
		}
	})
}

// WaitForStreaming waits until the snapshot is over and the log is being read.
func (e *Engine) WaitForStreaming(t T) {
	t.Helper()
	e.WaitFor(t, "Debezium to stream", func(s EngineStatus) bool { return s.Streaming })
}

// WaitForOutput waits until a complete line contains text.
func (e *Engine) WaitForOutput(t T, text string) {
	t.Helper()
	e.WaitFor(t, fmt.Sprintf("%q in Debezium's output", text), func(EngineStatus) bool {
		return strings.Contains(strings.Join(e.Lines(t), "\n"), text)
	})
}

// Lines returns the complete lines of the output so far, without their line ends.
func (e *Engine) Lines(t T) []string {
	t.Helper()
	text, err := os.ReadFile(e.Output)
	Must(t, err)
	lines := strings.Split(string(text), "\n")
	return lines[:len(lines)-1]
}

// HistoryFile is the schema history: the records of a history topic, one to a line.
func (e *Engine) HistoryFile() string { return e.state + ".history" }
