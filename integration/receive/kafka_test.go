package receive_test

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/replicant-cdc/replicant/integration/internal/pgproxy"
	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// topic is one that the test writes itself.
type topic struct {
	t         *testing.T
	name, url string
	client    *kgo.Client
}

func newTopic(t *testing.T, partitions int32) *topic {
	broker := rig.Kafka(t)
	name := rig.UniqueName(t) + ".shop.item"
	client := broker.Client(t, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	_, err := kadm.NewClient(client).CreateTopic(t.Context(), partitions, 1, nil, name)
	rig.Must(t, err)
	return &topic{t: t, name: name, url: "kafka://" + broker.Addr() + "/" + name, client: client}
}

func (p *topic) record(partition int32, key, value string) *kgo.Record {
	r := &kgo.Record{Topic: p.name, Partition: partition}
	if key != "" {
		r.Key = []byte(key)
	}
	if value != "" {
		r.Value = []byte(value)
	}
	return r
}

func (p *topic) write(records ...*kgo.Record) {
	rig.Must(p.t, p.client.ProduceSync(p.t.Context(), records...).FirstErr())
}

func (p *topic) add(partition int32, events ...event) {
	var records []*kgo.Record
	for _, e := range events {
		records = append(records, p.record(partition, e.key, e.value()))
	}
	p.write(records...)
}

func (s *site) catchUp(from, settings string) rig.Result {
	return s.command(from, settings, "--until-caught-up").Run(s.t)
}

func TestKafkaRecordsOfEveryKind(t *testing.T) {
	t.Parallel()
	s, p := newSite(t, itemTable), newTopic(t, 1)
	p.add(0, item("c", 1, "a", 10), item("c", 2, "b", 20), note("x", 30), note("x", 30))

	aborting := rig.Kafka(t).Client(t, kgo.TransactionalID(p.name))
	rig.Must(t, aborting.BeginTransaction())
	rig.Must(t, aborting.ProduceSync(t.Context(), p.record(0, `{"id":7}`, item("c", 7, "aborted", 40).value())).FirstErr())
	rig.Must(t, aborting.EndTransaction(t.Context(), kgo.TryAbort))
	succeeds(t, s.catchUp(p.url, "")) // which waits for the abort's marker, at offset 5

	p.write(p.record(0, "", `{"ts_ms":1}`), p.record(0, "", "garbage"))
	exits(t, s.catchUp(p.url, ""), 1, "topic "+p.name+", partition 0, offset 7")
	s.expect(items, "(1,a) (2,b)")

	// A third twin, a connector's replay, and a tombstone whose event was compacted away.
	p.add(0, note("x", 30), note("y", 50), note("x", 30), note("y", 50))
	p.write(p.record(0, `{"id":2}`, ""))
	succeeds(t, s.catchUp(p.url, "[target]\ndead_letters = true"))
	s.expect(items, "(1,a)")
	s.expect("SELECT note, count(*) FROM shop.log GROUP BY 1 ORDER BY 1", "(x,3) (y,1)")
	exits(t, rig.Run(t, "dead-letters", "list", "--to", s.url), 0, "offset 7")

	p.add(0, item("c", 3, "lost", 60), item("c", 4, "d", 70))
	var lost kadm.Offsets
	lost.AddOffset(p.name, 0, 14, -1)
	_, err := kadm.NewClient(p.client).DeleteRecords(t.Context(), lost)
	rig.Must(t, err)
	refused := s.catchUp(p.url, "")
	exits(t, refused, 1, "changes are lost")

	// The advice is followed. Without the release, the new name would be refused.
	again := s.command(p.url, "", "--until-caught-up", "--name", "again")
	s.release(refused.Stderr)
	s.Exec(t, "TRUNCATE shop.item, shop.log")
	p.add(0, item("r", 1, "a", 80), item("r", 3, "lost", 80), item("r", 4, "d", 80))
	succeeds(t, again.Run(t))
	s.expect(items, "(1,a) (3,lost) (4,d)")
}

// A fetch of thousands of records is decoded before its turn, once the decoder knows their table.
func TestALargeFetchKeepsItsOrder(t *testing.T) {
	t.Parallel()
	s, p := newSite(t, itemTable), newTopic(t, 1)
	consumer := s.command(p.url, "[target]\ndead_letters = true").Start(t)
	p.add(0, item("c", 0, "first", 0))
	consumer.WaitFor(t, "the first row", s.has(items, "(0,first)"))

	var records []*kgo.Record
	add := func(e event) { records = append(records, p.record(0, e.key, e.value())) }
	add(event{table: "item", op: "t"})
	for id := 1; id <= 1000; id++ {
		add(item("c", id, "old", 0))
		add(item("d", id, "old", 0))
		records = append(records, p.record(0, item("d", id, "", 0).key, ""))
		add(item("c", id, "new", 0))
	}
	records = append(records, p.record(0, `{"id":7}`, ""), p.record(0, "", "garbage"))
	add(note("last", 0))
	// In a transaction they become visible at once.
	writer := rig.Kafka(t).Client(t, kgo.TransactionalID(p.name))
	rig.Must(t, writer.BeginTransaction())
	rig.Must(t, writer.ProduceSync(t.Context(), records...).FirstErr())
	rig.Must(t, writer.EndTransaction(t.Context(), kgo.TryCommit))

	consumer.WaitFor(t, "the last row", s.has("TABLE shop.log", "(last)"))
	s.expect("SELECT name, count(*), min(id), count(*) FILTER (WHERE id = 7) FROM shop.item GROUP BY 1", "(new,999,1,0)")
	s.expect("SELECT count(*) FROM _replicant.dead_letters", "(1)")
}

func TestTruncateOnOnePartitionSparesNewerRows(t *testing.T) {
	t.Parallel()
	s, p := newSite(t, itemTable), newTopic(t, 3)
	p.add(0, item("c", 1, "old", 10))
	p.add(1, item("c", 2, "old", 20), item("c", 3, "new", 50), note("kept once", 0))
	succeeds(t, s.catchUp(p.url, ""))
	p.add(0, event{table: "item", op: "t", pos: 40}, item("c", 4, "new", 60))
	p.add(2, item("c", 5, "old", 30), item("c", 6, "new", 70))
	succeeds(t, s.catchUp(p.url, ""))
	s.expect(items, "(3,new) (4,new) (6,new)")
	s.expect("SELECT count(*) FROM shop.log", "(1)")
}

// TestFrozenMemberIsFenced freezes a process in the middle of its transaction.
func TestFrozenMemberIsFenced(t *testing.T) {
	t.Parallel()
	s, p := newSite(t, itemTable), newTopic(t, 1)
	const settings = "[receive]\nsession_timeout = '6s'"
	frozen := s.command(p.url, settings).Start(t)
	p.add(0, note("first", 0))
	frozen.WaitFor(t, "the first row", s.has("TABLE shop.log", "(first)"))

	lock, err := s.DB.Begin()
	rig.Must(t, err)
	_, err = lock.Exec("LOCK TABLE shop.log IN EXCLUSIVE MODE")
	rig.Must(t, err)
	p.add(0, note("second", 0))
	frozen.WaitFor(t, "its insert", s.has("SELECT count(*) FROM pg_locks WHERE relation = 'shop.log'::regclass AND NOT granted", "(1)"))
	frozen.Signal(syscall.SIGSTOP)
	rig.Must(t, lock.Rollback())

	succeeds(t, s.catchUp(p.url, settings))
	frozen.Signal(syscall.SIGCONT)
	p.add(0, note("third", 0))
	frozen.WaitFor(t, "each row once", s.has("SELECT * FROM shop.log ORDER BY 1", "(first) (second) (third)"))
	frozen.Stop(t)
}

func kafkaURL(t *testing.T, path string) string {
	return fmt.Sprintf("kafka://%s/%s", rig.Kafka(t).Addr(), path)
}

// TestOtherEnginesFromKafka needs several commits for one fetch, and meets conflicts and lost replies.
func TestOtherEnginesFromKafka(t *testing.T) {
	t.Parallel()
	const rows = 3500
	p := newTopic(t, 2)
	notes := []event{item("c", 1, "old", 1), {table: "item", op: "t", pos: 2}, item("c", 2, "new", 3)}
	for range rows {
		notes = append(notes, note("x", 0))
	}
	p.add(0, notes...)
	p.add(1, item("c", 3, "new", 4))
	for _, engine := range []pgproxy.Engine{pgproxy.CockroachDB, pgproxy.DSQL} {
		s := newSite(t, itemTable, "ALTER TABLE shop.log ADD _replicant_row uuid PRIMARY KEY DEFAULT gen_random_uuid()")
		proxy := s.imitate(engine)
		proxy.InjectConflicts(5)
		proxy.LoseCommitReplies(6)
		succeeds(t, s.catchUp(p.url, ""))
		s.expect(items, "(2,new) (3,new)")
		s.expect("SELECT count(*) FROM shop.log", fmt.Sprintf("(%d)", rows))
	}
}
