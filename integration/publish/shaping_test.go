package publish

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/replicant-cdc/replicant/emit"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

func TestOutboxInAvro(t *testing.T) {
	t.Parallel()
	broker, name, registry := rig.Kafka(t), rig.UniqueName(t), srfake.New()
	t.Cleanup(registry.Close)
	o := emit.Options{Name: name, KeyFormat: "string", Format: "avro", Kafka: emit.KafkaOptions{Partitions: 3},
		Transforms: []emit.Transform{{Type: "outbox", Replacement: name + ".$1", KeyField: "id", TimestampField: "at",
			Placements: []string{"part:partition"}, ExpandJSON: true, TombstoneOnEmpty: true}}}
	o.Registry.URL = registry.URL()
	s := newKafka(t, broker.URL(), o)
	open(t, s, nil)
	box := &events.Table{TableName: events.TableName{Database: "shop", Name: "outbox"}, Key: []int{0}, Columns: []events.Column{
		{Name: "id", Type: events.Int}, {Name: "aggregatetype", Type: events.Text}, {Name: "payload", Type: events.JSON},
		{Name: "part", Type: events.Int}, {Name: "at", Type: events.DateTime},
	}}
	at := time.Now().UTC().Add(-time.Hour).Truncate(time.Hour) // within the topic's retention
	batch := new(events.Batch)
	for _, payload := range []string{`{"n": 21}`, ""} {
		batch.Changes = append(batch.Changes, events.Change{Op: events.Insert, Table: box, Origin: origin, After: append(row(7, "order"),
			events.BytesValue([]byte(payload)), events.IntValue(2),
			events.CivilValue(events.Civil{Year: at.Year(), Month: int(at.Month()), Day: at.Day(), Hour: at.Hour()}))})
	}
	commit(t, s, batch, nil)

	records := broker.Committed(t, name+".order")
	if len(records) != 2 || records[1].Value != nil {
		t.Fatalf("got %v, want a message and a tombstone", records)
	}
	// After the schema's id, the payload and its field each take the second branch of a union, and 42 is 21.
	const want = "\x00\x00\x00\x00\x01" + "\x02\x02\x2a"
	if r := records[0]; string(r.Key) != "7" || string(r.Value) != want || r.Partition != 2 || !r.Timestamp.Equal(at) || string(r.Headers[0].Value) != "7" {
		t.Errorf("got %+v", r)
	}
}

func TestHeartbeatWithoutChanges(t *testing.T) {
	t.Parallel()
	broker, name := rig.Kafka(t), rig.UniqueName(t)
	s := newKafka(t, broker.URL(), emit.Options{Name: name, HeartbeatInterval: time.Hour})
	open(t, s, nil)
	commit(t, s, new(events.Batch), nil)
	commit(t, s, new(events.Batch), nil)
	if keys := keysOf(broker.Committed(t, "__debezium-heartbeat."+name)); len(keys) != 1 || keys[0] != `{"serverName":"`+name+`"}` {
		t.Errorf("got %q", keys)
	}
}
