package events

// RawKind says which binlog event a Raw is. Later releases may add more.
type RawKind uint8

// The kinds of binlog event, each with the fields of Raw that it sets.
const (
	RawOther     RawKind = iota // none
	RawRotate                   // File, Offset
	RawFormat                   // ServerVersion, BinlogVersion, HeaderLength
	RawGTID                     // GTID, Flags
	RawQuery                    // Database, SQL, Seconds, ErrorCode
	RawRowsQuery                // SQL
	RawTableMap                 // TableID, Table, ColumnTypes, ColumnMetadata, Nullable
	RawInsert                   // TableID, Table, Columns, Rows
	RawUpdate                   // TableID, Table, Columns, ColumnsAfter, Rows
	RawDelete                   // TableID, Table, Columns, Rows
	RawCommit                   // XID
)

// Raw is one binlog event, for a sink with Traits.Raw. Its Origin has the time in the event's header.
type Raw struct {
	Kind RawKind
	// Type is the server's number for the event.
	Type uint8

	// File and Offset are where the binlog goes on.
	File   string
	Offset uint64

	ServerVersion               string
	BinlogVersion, HeaderLength int

	GTID  string
	Flags uint8

	// SQL is in UTF-8, and has lost whatever may be a password or its hash.
	Database, SQL string
	// Seconds is how long the statement ran.
	Seconds   uint32
	ErrorCode uint16

	TableID uint64
	// Table has only its name in a table map.
	Table *Table
	// ColumnTypes and ColumnMetadata are the server's, one for each column. Nullable lists positions.
	ColumnTypes    []byte
	ColumnMetadata [][]byte
	Nullable       []int

	// Columns lists the positions that the first image of each row has, and ColumnsAfter those of an update's second.
	Columns, ColumnsAfter []int
	Rows                  []RawRow

	XID uint64
}

// RawRow is the images of one row, as in a Change.
type RawRow struct{ Before, After []Value }
