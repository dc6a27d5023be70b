package applier

import (
	"errors"
	"fmt"

	"github.com/replicant-cdc/replicant/internal/fault"
	"github.com/replicant-cdc/replicant/internal/target/mapping"
)

// Settings says how changes are applied.
type Settings struct {
	// SchemaChanges is what DDL does: "follow" (the default), "keep" to follow without
	// dropping a table or a column, "stop" the stream, or "ignore" for changes made by hand.
	SchemaChanges string `toml:"schema_changes"`
	// ExistingRows is what becomes of rows that a table held before the stream: "refuse"
	// (the default) stops before mixing with or removing them, "keep" never removes them
	// wholesale, and "replace" treats them as the stream's own.
	ExistingRows string `toml:"existing_rows"`
	// SkipIndexes leaves out secondary indexes.
	SkipIndexes bool `toml:"skip_indexes"`
	// IgnoreDeletes keeps the rows that MySQL deletes or truncates.
	IgnoreDeletes bool `toml:"ignore_deletes"`
	// DeadLetters stores a refused row and goes on, instead of stopping.
	DeadLetters bool `toml:"dead_letters"`
	// MaxDeadLetters stops the stream when that many wait. The default is 1000.
	MaxDeadLetters int `toml:"max_dead_letters"`
	// Writers above 1 choose parallel mode, in which readers may see part of a source transaction.
	Writers int `toml:"writers"`
	// ApplyLog is a file that gets the table, operation, key and outcome of each committed change.
	ApplyLog string `toml:"apply_log"`
}

const (
	maxWriters         = 64
	defaultDeadLetters = 1000
)

// Validate reports the settings that are wrong.
func (s *Settings) Validate() error {
	if s.Writers < 0 || s.Writers > maxWriters {
		return fault.Usage(fmt.Errorf("target.writers is %d: use 1 to %d", s.Writers, maxWriters))
	}
	if s.MaxDeadLetters < 0 {
		return fault.Usage(errors.New("target.max_dead_letters is negative: give the number of dead letters that stops the stream"))
	}
	return errors.Join(
		mapping.OneOf("schema_changes", s.SchemaChanges, "follow", "keep", "stop", "ignore"),
		mapping.OneOf("existing_rows", s.ExistingRows, "refuse", "keep", "replace"))
}
