package publish

import (
	"io"
	"os"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/replicant-cdc/replicant/emit"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
	"github.com/replicant-cdc/replicant/offsets"
)

// Every later release must open what is under testdata/format-1. Never regenerate it.
var format1 = offsets.Checkpoint{"position": "2", "table/shop.item": `{"name":"é"}`, "request/WAITING": "reload"}

func TestOpensFormat1Folder(t *testing.T) {
	dir := t.TempDir()
	rig.Must(t, os.CopyFS(dir, os.DirFS("testdata/format-1")))
	s, err := emit.NewLines(io.Discard, emit.Options{Name: "folder", StateDir: dir})
	rig.Must(t, err)
	defer s.Close()
	open(t, s, format1)
}

func TestOpensFormat1Topics(t *testing.T) {
	t.Parallel()
	broker, name := rig.Kafka(t), rig.UniqueName(t)
	client := broker.Client(t, kgo.UnknownTopicRetries(100))
	checkpoint, control := "_replicant."+name+".checkpoint", "_replicant."+name+".control"
	_, err := kadm.NewClient(client).CreateTopics(t.Context(), 1, 1, map[string]*string{"cleanup.policy": new("compact")}, checkpoint, control)
	rig.Must(t, err)
	put := func(topic, key string, value []byte) {
		rig.Must(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Key: []byte(key), Value: value}).FirstErr())
	}
	for _, r := range []struct{ topic, key, file string }{
		{checkpoint, "base/1/0", "folder/base-1"}, {checkpoint, "head", "kafka/head"},
		{control, "lease/1/OWNER", "kafka/lease"}, {control, "request/WAITING", "folder/request-WAITING"},
		{control, "request/TAKEN", "folder/request-WAITING"},
	} {
		value, err := os.ReadFile("testdata/format-1/" + r.file)
		rig.Must(t, err)
		put(r.topic, r.key, value)
	}
	s := newKafka(t, broker.URL(), emit.Options{Name: name})
	holds(t, s.Peek, format1)
	open(t, s, format1)
	rig.Must(t, s.Close())

	for value, want := range map[string]string{`{"version":2}`: "upgrade", `{"version":1,"crc32c":1,"body":{}}`: "damaged"} {
		put(checkpoint, "head", []byte(value))
		_, err = s.Open(t.Context())
		wantError(t, err, checkpoint, want)
	}
}
