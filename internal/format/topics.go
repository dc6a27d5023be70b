package format

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/replicant-cdc/replicant/events"
)

// MaxTopicLength is Kafka's limit.
const MaxTopicLength = 249

// TopicRule describes the names that IsTopic accepts.
const TopicRule = "a topic's name has up to 249 letters, digits, '.', '_' and '-', and does not start with " + statePrefix

// statePrefix starts the topics that hold checkpoints and leases.
const statePrefix = "_replicant."

// IsTopic reports whether records may go to a topic of that name.
func IsTopic(name string) bool {
	return Sanitize(name) == name && strings.Trim(name, ".") != "" && !strings.HasPrefix(name, statePrefix)
}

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
	template, single string
	reserved         []string
	owners           map[string]events.TableName
}

// NewTopics names topics prefix.database.table, unless single names one for all tables.
func NewTopics(prefix, single string) *Topics {
	return TopicsFrom(prefix+".{database}.{table}", single)
}

// TopicsFrom is NewTopics with a template, in which {database} and {table} stand
// for those names. No table may get one of the reserved topics.
func TopicsFrom(template, single string, reserved ...string) *Topics {
	return &Topics{template: template, single: single, reserved: reserved, owners: map[string]events.TableName{}}
}

// Own returns the name of the table's own topic, whether or not its rows go there.
func (t *Topics) Own(table events.TableName) string {
	return Sanitize(strings.NewReplacer("{database}", table.Database, "{table}", table.Name).Replace(t.template))
}

// Claim returns the topic for the table's rows.
func (t *Topics) Claim(table events.TableName) (string, error) {
	if t.single != "" {
		return t.single, nil
	}
	topic := t.Own(table)
	if owner, taken := t.owners[topic]; taken && owner != table {
		return "", fmt.Errorf("tables %q and %q would share the topic %q: change topics.rows, or leave one out with --exclude "+
			"and capture it in a stream with another --name", owner, table, topic)
	}
	if slices.Contains(t.reserved, topic) || !IsTopic(topic) {
		return "", fmt.Errorf("table %q would get the topic %q, which is reserved for other records: "+
			"change topics.rows, or leave the table out with --exclude", table, topic)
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
