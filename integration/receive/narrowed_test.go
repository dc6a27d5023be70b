package receive_test

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/replicant-cdc/replicant/integration/internal/rig"
)

// The topic of schema changes tells of all tables, also of one that the stream has written and --from no longer names.
func TestALateStatementSparesATableOutsideTheSubscription(t *testing.T) {
	t.Parallel()
	s, p := newSite(t), newTopic(t, 1)
	row := rowOf("c", "item", 40, 2)
	p.write(p.record(0, row.key, row.value()))
	succeeds(t, s.catchUp(p.url, ""))

	prefix := strings.TrimSuffix(p.name, ".shop.item")
	other := prefix + ".shop.other"
	_, err := kadm.NewClient(p.client).CreateTopics(t.Context(), 1, 1, nil, prefix, other)
	rig.Must(t, err)
	row = rowOf("c", "other", 50, 1)
	p.write(
		&kgo.Record{Topic: prefix, Value: []byte(statement(20, "item", "DROP TABLE item"))},
		&kgo.Record{Topic: prefix, Value: []byte(statement(30, "item", "CREATE TABLE item (id INT PRIMARY KEY)"))},
		&kgo.Record{Topic: other, Key: []byte(row.key), Value: []byte(row.value())})
	narrowed := kafkaURL(t, other)
	exits(t, s.catchUp(narrowed, ""), 1, "later events of shop.item")
	succeeds(t, s.catchUp(narrowed, "[target]\nschema_changes = 'ignore'"))
	s.expect("SELECT id FROM shop.item UNION ALL SELECT id FROM shop.other", "(2) (1)")
}
