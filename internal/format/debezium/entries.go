package debezium

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	"github.com/replicant-cdc/replicant/offsets"
)

// The encoder's entries in the checkpoint. docs/architecture.md lists them.
const (
	widenedPrefix = offsets.SinkPrefix + "widened/"
	matchedPrefix = offsets.SinkPrefix + "matched/"
	tallyKey      = offsets.SinkPrefix + "tally"
	rulesKey      = offsets.SinkPrefix + "rules"
)

// marks is a set of names that the checkpoint keeps, an entry for each.
type marks struct {
	prefix string
	// stored tells for each key whether it has been handed to a commit.
	stored  map[string]bool
	changed bool
}

func newMarks(prefix string) *marks { return &marks{prefix: prefix, stored: map[string]bool{}} }

func (m *marks) key(name string) string { return m.prefix + url.PathEscape(name) }

func (m *marks) has(name string) bool {
	_, found := m.stored[m.key(name)]
	return found
}

func (m *marks) set(name string) {
	if !m.has(name) {
		m.stored[m.key(name)], m.changed = false, true
	}
}

// restore adds the checkpoint's marks, and has those that it lacks written with the next commit.
func (m *marks) restore(checkpoint offsets.Checkpoint) {
	for key := range m.stored {
		m.stored[key], m.changed = false, true
	}
	for key := range checkpoint {
		if strings.HasPrefix(key, m.prefix) {
			m.stored[key] = true
		}
	}
}

func (m *marks) addChangesTo(entries offsets.Checkpoint) {
	if !m.changed {
		return
	}
	for key, stored := range m.stored {
		if !stored {
			entries[key], m.stored[key] = "1", true
		}
	}
	m.changed = false
}

// Restore takes up the encoder's entries in a checkpoint. What it has learnt of columns since stays true.
func (e *Encoder) Restore(checkpoint offsets.Checkpoint) error {
	e.widened.restore(checkpoint)
	e.spelling.matched.restore(checkpoint)
	e.spelling.settle()
	clear(e.tables)
	e.storedRules = checkpoint[rulesKey]
	e.tally, e.storedTally = tally{}, checkpoint[tallyKey]
	if e.storedTally == "" {
		return nil
	}
	if err := json.Unmarshal([]byte(e.storedTally), &e.tally); err != nil {
		return fmt.Errorf("the checkpoint is damaged at entry %q (%w): restore it, or start again under another --name", tallyKey, err)
	}
	return nil
}

// TakeEntries returns the entries that have changed since the last call or Restore.
func (e *Encoder) TakeEntries() offsets.Checkpoint {
	rulesChanged := e.rules != "" && e.rules != e.storedRules
	if !rulesChanged && !e.widened.changed && !e.spelling.matched.changed && e.tally.Last == 0 && e.storedTally == "" {
		return nil
	}
	entries := offsets.Checkpoint{}
	e.widened.addChangesTo(entries)
	e.spelling.matched.addChangesTo(entries)
	if rulesChanged {
		entries[rulesKey], e.storedRules = e.rules, e.rules
	}
	var text []byte
	if e.tally.Last != 0 && e.options.Transactions {
		text, _ = json.Marshal(e.tally) // names and numbers cannot fail
	}
	if string(text) != e.storedTally {
		e.storedTally = string(text)
		entries[tallyKey] = e.storedTally
	}
	return entries
}
