package format

import (
	"strings"

	"github.com/replicant-cdc/replicant/events"
)

// IsTopicOf reports whether a topic is named PREFIX.DATABASE.TABLE after a table, in either spelling.
func IsTopicOf(topic string, table events.TableName) bool {
	suffix := "." + table.String()
	return strings.HasSuffix(topic, Sanitize(suffix)) || strings.HasSuffix(topic, escape(suffix))
}
