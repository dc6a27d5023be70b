package rig

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"syscall"

	"github.com/magiconair/properties"
)

// ConnectWorker is a distributed Kafka Connect cluster of one worker, with Debezium's connectors.
type ConnectWorker struct {
	jvm
	// OffsetTopic holds the connectors' offsets.
	OffsetTopic string

	brokers string
}

// NewConnect starts a worker for this test alone. Its converters are JsonConverter with schemas.
func NewConnect(t T, kafka *KafkaServer, options DebeziumOptions) *ConnectWorker {
	t.Helper()
	kafka.RequireReal(t)
	install, err := locateDebezium(context.Background(), options)
	mustStart(t, err)
	dir, err := newWorkDir()
	Must(t, err)
	group := UniqueName(t) + "-connect"
	w := &ConnectWorker{OffsetTopic: group + "-offsets", brokers: kafka.Addr()}
	settings := properties.LoadMap(w.settings(group, options.Worker))
	w.daemon = daemon{
		name: "Kafka Connect", dir: dir, stopSignal: syscall.SIGTERM, killSignal: syscall.SIGKILL,
		command: func() *exec.Cmd {
			// The port is known only now. If the file cannot be written, the worker says that it is missing.
			_ = os.WriteFile(dir.join("worker.properties"), fmt.Appendf(nil, "listeners=http://%s\n%s", w.Addr(), settings), 0o644)
			return install.command("org.apache.kafka.connect.cli.ConnectDistributed", "worker.properties")
		},
		probe: func(ctx context.Context) error { return w.call(ctx, http.MethodGet, "/health", nil, nil) },
	}
	if err := w.boot(context.Background(), 1); err != nil {
		Must(t, errors.Join(err, w.Close()))
	}
	closeAfter(t, w)
	return w
}

func (w *ConnectWorker) settings(group string, overrides map[string]string) map[string]string {
	settings := map[string]string{
		"bootstrap.servers":                 w.brokers,
		"group.id":                          group,
		"key.converter":                     "org.apache.kafka.connect.json.JsonConverter",
		"value.converter":                   "org.apache.kafka.connect.json.JsonConverter",
		"offset.storage.topic":              w.OffsetTopic,
		"config.storage.topic":              group + "-configs",
		"status.storage.topic":              group + "-status",
		"offset.storage.partitions":         "3",
		"status.storage.partitions":         "1",
		"offset.storage.replication.factor": "1",
		"config.storage.replication.factor": "1",
		"status.storage.replication.factor": "1",
		"offset.flush.interval.ms":          "1000",
		"plugin.discovery":                  "service_load", // scanning every jar takes a minute
		"rest.advertised.host.name":         Host,
	}
	maps.Copy(settings, overrides)
	return settings
}

// HistoryTopic is where a connector made by Create keeps its schema history, unless it names another.
func (w *ConnectWorker) HistoryTopic(connector string) string { return connector + "-history" }

// Create starts a connector, waits until its task runs, and returns its whole configuration. That
// is properties plus the schema history's place and the creation of topics with one partition.
func (w *ConnectWorker) Create(t T, name string, properties map[string]string) map[string]string {
	t.Helper()
	config := map[string]string{
		"name": name,
		"schema.history.internal.kafka.bootstrap.servers": w.brokers,
		"schema.history.internal.kafka.topic":             w.HistoryTopic(name),
		"topic.creation.default.partitions":               "1",
		"topic.creation.default.replication.factor":       "1",
	}
	maps.Copy(config, properties)
	Must(t, w.call(context.Background(), http.MethodPut, "/connectors/"+name+"/config", config, nil))
	w.waitForState(t, name, "RUNNING", 1)
	return config
}

// StopConnector stops a connector and waits until its task has ended. Its offset stays.
func (w *ConnectWorker) StopConnector(t T, name string) {
	t.Helper()
	Must(t, w.call(context.Background(), http.MethodPut, "/connectors/"+name+"/stop", nil, nil))
	w.waitForState(t, name, "STOPPED", 0)
}

// Delete removes a connector. Its offset stays in OffsetTopic.
func (w *ConnectWorker) Delete(t T, name string) {
	t.Helper()
	Must(t, w.call(context.Background(), http.MethodDelete, "/connectors/"+name, nil, nil))
}

// Offsets returns the answer to GET /connectors/NAME/offsets, as an operator would paste it.
func (w *ConnectWorker) Offsets(t T, name string) string {
	t.Helper()
	var offsets json.RawMessage
	Must(t, w.call(context.Background(), http.MethodGet, "/connectors/"+name+"/offsets", nil, &offsets))
	return string(offsets)
}

func (w *ConnectWorker) waitForState(t T, name, want string, tasks int) {
	t.Helper()
	type state struct{ State, Trace string }
	Eventually(t, fmt.Sprintf("connector %s to be %s", name, want), func() error {
		var status struct {
			Connector state
			Tasks     []state
		}
		if err := w.call(context.Background(), http.MethodGet, "/connectors/"+name+"/status", nil, &status); err != nil {
			return err
		}
		reached := len(status.Tasks) == tasks
		for _, part := range append(status.Tasks, status.Connector) {
			if part.State == "FAILED" && want != "STOPPED" {
				return GiveUp(errors.New(part.Trace))
			}
			reached = reached && part.State == want
		}
		if !reached {
			return fmt.Errorf("it is %+v", status)
		}
		return nil
	})
}
