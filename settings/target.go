package settings

import (
	"log/slog"
	"time"
)

// Target holds the settings of a SQL target, which docs/sql-targets.md describes. It is apply.Options.
type Target struct {
	// Name is the stream's name. The default is DefaultName.
	Name string `toml:"-"`
	// Logger gets warnings. The default is slog's.
	Logger *slog.Logger `toml:"-"`
	// OnIndexRetry, if set, gets each error after which an index build is tried again, and nil
	// when those tries end. Indexes are built beside the stream, on a goroutine of their own.
	OnIndexRetry func(error) `toml:"-"`
	// ReadOnly is for a user of the target that writes nothing, whose URL may ask for a standby.
	ReadOnly bool `toml:"-"`
	// Scratch, if set, keeps the sink away from the state of real streams. A rehearsal sets it.
	Scratch *Scratch `toml:"-"`
	// StateDir has a folder for each stream, with the rows that its source remembers where row filters, column lists or masks
	// keep the target from redoing the actions of foreign keys. The default is DefaultStateDir.
	StateDir string `toml:"-"`
	// Rows chooses rows. In a file it is the table [rows], which every sink shares.
	Rows Rows `toml:"-"`
	// ColumnRules leaves columns out and masks them. In a file they are in the table [columns], which every sink shares.
	ColumnRules Columns `toml:"-"`

	// Dialect is "postgresql", "cockroachdb" or "dsql". By default the server is asked.
	Dialect string `toml:"dialect" choices:"postgresql cockroachdb dsql"`
	// AWSRegion is the region of IAM tokens, for a host whose name does not tell it.
	AWSRegion string `toml:"aws_region"`
	// Triggers is what the target's own triggers and rules do with replicated rows: "silence" (the default) or "fire".
	// "disable" has the stream disable its tables' triggers until the cutover, for where they cannot be silenced.
	Triggers string `toml:"triggers" default:"silence" choices:"silence fire disable"`

	// SchemaChanges is what DDL does: "follow" (the default), "keep" to follow without
	// dropping a table or a column, "stop" the stream, or "ignore" for changes made by hand.
	SchemaChanges string `toml:"schema_changes" default:"follow" choices:"follow keep stop ignore"`
	// ExistingRows is what becomes of rows that a table held before the stream: "refuse"
	// (the default) stops before mixing with or removing them, "keep" never removes them
	// wholesale, and "replace" treats them as the stream's own.
	// For a receiver the default is "replace".
	ExistingRows string `toml:"existing_rows" default:"refuse" choices:"refuse keep replace"`
	// SkipIndexes leaves out secondary indexes.
	SkipIndexes bool `toml:"skip_indexes" only:"run"`
	// Deletes is what becomes of a row that MySQL deletes: "remove" (the default), or "mark" to keep it with the time of its deletion.
	Deletes string `toml:"deletes" default:"remove" choices:"remove mark"`
	// DeletedColumn holds that time. The default is "_replicant_deleted_at".
	DeletedColumn string `toml:"deleted_column"`
	// IgnoreDeletes keeps the rows that MySQL deletes or truncates, and they look alive. Deletes can mark them instead.
	IgnoreDeletes bool `toml:"ignore_deletes"`
	// DeadLetters stores a refused row and goes on, instead of stopping.
	DeadLetters bool `toml:"dead_letters"`
	// MaxDeadLetters stops the stream when that many wait.
	MaxDeadLetters int `toml:"max_dead_letters" default:"1000"`
	// Writers above 1 choose parallel mode, in which readers may see part of a source transaction.
	Writers int `toml:"writers" default:"1" only:"run"`
	// CommitChanges and CommitSize bound the source changes in one transaction, in place of the engine's
	// own bounds. A source transaction beyond either is split, so readers may see part of it.
	CommitChanges int  `toml:"commit_changes"`
	CommitSize    Size `toml:"commit_size"`
	// MaxMessageSize is the largest protocol message that the target takes, if that is not the engine's default. It bounds a row.
	MaxMessageSize Size `toml:"max_message_size"`
	// RetryTimeout is how long an error that is not known to pass is retried without progress.
	RetryTimeout time.Duration `toml:"retry_timeout" default:"10m"`
	// ApplyLog is a file that gets the table, operation, key and outcome of each committed change.
	ApplyLog string `toml:"apply_log"`

	// Profile chooses the types that columns are created with: "replica" (the default) for those that hold every value,
	// or "application" for those that programs expect.
	Profile string `toml:"profile" default:"replica" choices:"replica application"`
	// Names is what becomes of the case of MySQL's names: "keep" (the default) or "lower".
	Names string `toml:"names" default:"keep" choices:"keep lower"`
	// DeferForeignKeys has cutover make the foreign keys that it adds DEFERRABLE INITIALLY DEFERRED, as Django expects.
	DeferForeignKeys bool `toml:"defer_foreign_keys" only:"run"`
	// Databases maps a MySQL database to a schema.
	Databases map[string]string `toml:"databases"`
	// Tables maps "database.table" to "table" or "schema.table".
	Tables map[string]string `toml:"tables"`
	// Columns maps "database.table.column" to another name.
	Columns map[string]string `toml:"columns"`
	// Types gives the types that columns are created with. A key is "database.table.column", a pattern such as "*.uuid",
	// or a MySQL type such as "tinyint(1)".
	Types map[string]string `toml:"types"`
	// Convert says what the bytes, numbers or text of a column stand for, such as "utf8" or "microseconds". Its keys are like those of Types.
	Convert map[string]string `toml:"convert"`
	// Merge sends many tables into one.
	Merge []Merge `toml:"merge"`
	// Expected lists the databases, tables and columns that those maps may name although the source lacks them for now.
	Expected []string `toml:"expected"`
	// NewColumns lists, as "database.table.column", the received columns that may be added although the events
	// do not tell their values in earlier rows.
	NewColumns []string `toml:"new_columns" only:"apply"`
	// HashShardedKeys gives the tables that are created on CockroachDB a hash-sharded primary key.
	HashShardedKeys bool `toml:"hash_sharded_keys"`
	// ZeroDates is what becomes of the all-zero date: "null" (the default), which in a key is -infinity, or "stop".
	ZeroDates string `toml:"zero_dates" default:"null" choices:"null stop" only:"sql-dates"`
	// InvalidDates is what becomes of any other date that the calendar lacks: "stop" (the default) or "null".
	InvalidDates string `toml:"invalid_dates" default:"stop" choices:"stop null"`
	// DatetimeZone is the zone of DATETIME values, as an IANA name or an offset. It is needed where a value
	// gains or loses a zone in the target, unless the server is in UTC.
	DatetimeZone string `toml:"datetime_zone"`
	// Rounding is what becomes of a value that its column's type would round, cut or respell: "stop" (the default) or "allow".
	Rounding string `toml:"rounding" default:"stop" choices:"stop allow"`
	// NUL is what becomes of that character in text and JSON: "stop" (the default), "strip", or "replace" with U+FFFD.
	NUL string `toml:"nul" default:"stop" choices:"stop strip replace"`
	// Oversized is what becomes of a value beyond the engine's limit: "stop" (the default) or "null".
	Oversized string `toml:"oversized" default:"stop" choices:"stop null"`
}

// Scratch moves replicant's own tables to another schema, and reports what the server refuses.
type Scratch struct {
	// Schema stands in for Replaces, the usual schema of those tables. Neither may need quotes.
	Schema, Replaces string
	// Refused gets each statement that the server answers with an error. Several goroutines call it.
	Refused func(sql string, answer error)
}
