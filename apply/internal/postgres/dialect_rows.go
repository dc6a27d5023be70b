package postgres

import (
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
)

// These are the differences between engines and releases in how rows are written and read.

func (d *Dialect) isCockroachBefore(major, minor int) bool {
	return d.Name == CockroachDB.Name && d.Version != (Version{}) && !d.Version.AtLeast(major, minor)
}

// OverridesIdentity reports whether INSERT takes OVERRIDING SYSTEM VALUE.
func (d *Dialect) OverridesIdentity() bool { return d.Name != CockroachDB.Name }

// RoundsFloat4 reports whether a float4 column holds only 32 bits. CockroachDB keeps the 64 of a constant, and prints 32.
func (d *Dialect) RoundsFloat4() bool { return d.Name != CockroachDB.Name }

// PadsText reports whether bpchar differs from text in a comparison. On CockroachDB it does
// not, and a cast to it keeps only one character before v24.1.7 and v24.2.5.
func (d *Dialect) PadsText() bool { return d.Name != CockroachDB.Name }

// HasInfiniteTimestamps reports whether -infinity is a timestamp of its own. Otherwise it is
// another name for the earliest one, and its binary form is misread.
func (d *Dialect) HasInfiniteTimestamps() bool { return !d.isCockroachBefore(24, 3) }

// HasCIText reports whether there is a type citext, on PostgreSQL as an extension.
func (d *Dialect) HasCIText() bool {
	return d.Name == PostgreSQL.Name || d.Name == CockroachDB.Name && d.Version.AtLeast(25, 3)
}

// QualifiesTypes reports whether format_type gives the schema of a type outside the search path.
func (d *Dialect) QualifiesTypes() bool { return d.Name != CockroachDB.Name }

// Spell returns a type that format_type has named, as the engine must be told it.
func (d *Dialect) Spell(t sqltype.Type) sqltype.Type {
	if d.Name == CockroachDB.Name {
		return t.Unambiguous()
	}
	return t
}

// LookupHint follows the name of a table whose rows are found by its primary key. Without it, CockroachDB
// before v25.1 scans a table that its statistics still take for empty. It fails a statement that no index serves.
func (d *Dialect) LookupHint() string {
	if d.isCockroachBefore(25, 1) {
		return "@{NO_FULL_SCAN}"
	}
	return ""
}

// LookupSettings have a transaction's statements find rows by index. PostgreSQL has no
// statistics of a table that was just filled, and might read all of it for each small range.
func (d *Dialect) LookupSettings() []string {
	if d.Name != PostgreSQL.Name {
		return nil
	}
	return []string{
		"SET LOCAL enable_seqscan = off", "SET LOCAL enable_hashjoin = off", "SET LOCAL enable_mergejoin = off",
		"SET LOCAL enable_sort = off", // a shard may look so small that all of it is sorted to find the end of each range
		"SET LOCAL jit = off",         // a scan that cannot be avoided now looks costly enough to compile
		// The first read of new rows dirties their pages. Left to the kernel, they are written in bursts that hold up every commit.
		"SET LOCAL backend_flush_after = '512kB'",
	}
}

// SnapshotClause ends the FROM clause of a long read. It fixes the read's time, so that a concurrent write cannot
// fail it after its first rows. An earlier time would wait for fewer writes, but would miss what has just changed.
func (d *Dialect) SnapshotClause() string {
	if d.Name == CockroachDB.Name {
		return " AS OF SYSTEM TIME '-1ms'"
	}
	return ""
}

// MaxMessage returns the size of the largest protocol message that the engine takes by default. A row travels in one.
func (d *Dialect) MaxMessage() int {
	switch d.Name {
	case CockroachDB.Name:
		return 16 << 20 // the cluster setting sql.conn.max_read_buffer_message_size
	case DSQL.Name:
		return 10 << 20
	}
	return 1 << 30
}
