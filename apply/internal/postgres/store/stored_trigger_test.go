package store

import (
	"strings"
	"testing"
)

// The record is as this release stores it, and every later one must read it.
func TestAStoredTriggerIsReadWhole(t *testing.T) {
	const stored = `{"version":1,"id":"x","stream":"s","table":{"schema":"public","name":"log"},"name":"audit","oid":"11",` +
		`"off_in":[{"schema":"public","name":"log_old"}],"witness":"13"}`
	if trigger, err := parseTrigger([]byte(stored)); err != nil || marshal(trigger) != stored {
		t.Errorf("got %s, %v", marshal(trigger), err)
	}
	for value, want := range map[string]string{`{"version":2,"table":7}`: "upgrade replicant", stored[:40]: "is damaged", `{"version":1}`: "is damaged"} {
		if _, err := parseTrigger([]byte(value)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", value, err, want)
		}
	}
}
