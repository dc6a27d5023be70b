package format

import (
	"fmt"
	"strings"
	"unicode/utf16"

	"github.com/replicant-cdc/replicant/events"
)

// MaxTopicLength is Kafka's limit.
const MaxTopicLength = 249

// Sanitize makes a legal topic name as Debezium does, with one underscore for
// each UTF-16 unit that Kafka does not allow.
func Sanitize(name string) string {
	var legal strings.Builder
	for _, r := range name {
		switch {
		case r >= 'a' && r <= 'z', r >= 'A' && r <= 'Z', r >= '0' && r <= '9', r == '.', r == '-':
			legal.WriteRune(r)
		default:
			legal.WriteString("__"[:utf16.RuneLen(r)])
		}
	}
	return legal.String()[:min(legal.Len(), MaxTopicLength)]
}

// Topics assigns tables to topics, and keeps two from sharing one by accident.
type Topics struct {
	prefix, single string
	owners         map[string]events.TableName
}

// NewTopics names topics prefix.database.table, unless single names one for all tables.
func NewTopics(prefix, single string) *Topics {
	return &Topics{prefix: prefix, single: single, owners: map[string]events.TableName{}}
}

// Own returns the name of the table's own topic, whether or not its rows go there.
func (t *Topics) Own(table events.TableName) string {
	return Sanitize(t.prefix + "." + table.String())
}

// Claim returns the topic for the table's rows.
func (t *Topics) Claim(table events.TableName) (string, error) {
	if t.single != "" {
		return t.single, nil
	}
	topic := t.Own(table)
	if owner, taken := t.owners[topic]; taken && owner != table {
		return "", fmt.Errorf("tables %q and %q would share the topic %q: leave one out with --exclude, "+
			"and capture it in a stream with another --name", owner, table, topic)
	}
	t.owners[topic] = table
	return topic, nil
}

// Release frees the topic of a table that was dropped or renamed.
func (t *Topics) Release(table events.TableName) {
	if topic := t.Own(table); t.owners[topic] == table {
		delete(t.owners, topic)
	}
}
