package applier

import (
	"cmp"
	"slices"
	"time"

	"github.com/replicant-cdc/replicant/apply/internal/applier/recovery"
	"github.com/replicant-cdc/replicant/internal/base/describe"
	"github.com/replicant-cdc/replicant/settings"
)

// Settings is the part of settings.Target that says how changes are applied. That type describes the fields.
type Settings struct {
	SchemaChanges  string
	ExistingRows   string
	Triggers       string
	SkipIndexes    bool
	IgnoreDeletes  bool
	DeadLetters    bool
	MaxDeadLetters int
	Writers        int
	CommitChanges  int
	CommitSize     settings.Size
	MaxMessageSize settings.Size
	RetryTimeout   time.Duration
	ApplyLog       string
	// HasKeyTables means that some merged table has no shard column.
	HasKeyTables bool
}

// SettingsOf picks the settings that say how changes are applied, and fills in their defaults.
func SettingsOf(t settings.Target) Settings {
	t = describe.WithDefaults(t)
	return Settings{
		SchemaChanges:  t.SchemaChanges,
		ExistingRows:   t.ExistingRows,
		Triggers:       t.Triggers,
		SkipIndexes:    t.SkipIndexes,
		IgnoreDeletes:  t.IgnoreDeletes,
		DeadLetters:    t.DeadLetters,
		MaxDeadLetters: t.MaxDeadLetters,
		Writers:        t.Writers,
		CommitChanges:  t.CommitChanges,
		CommitSize:     t.CommitSize,
		MaxMessageSize: t.MaxMessageSize,
		RetryTimeout:   t.RetryTimeout,
		ApplyLog:       t.ApplyLog,
		HasKeyTables:   slices.ContainsFunc(t.Merge, func(m settings.Merge) bool { return m.ShardColumn == "" }),
	}
}

// ReceiverSettingsOf is SettingsOf for a receiver, whose default for ExistingRows is "replace".
// Receivers often start on tables that were loaded beforehand, and those rows are the source's too.
func ReceiverSettingsOf(t settings.Target) Settings {
	t.ExistingRows = cmp.Or(t.ExistingRows, "replace")
	return SettingsOf(t)
}

// NewPolicy returns the retry policy that the settings ask for.
func (s Settings) NewPolicy() *recovery.Policy {
	policy := recovery.NewPolicy(recovery.Limits{Changes: s.CommitChanges, Size: int(s.CommitSize)}, s.RetryTimeout)
	policy.DoublesRows = s.HasKeyTables
	return policy
}
