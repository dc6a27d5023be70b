package events

import (
	"slices"
	"strings"
)

// TableName identifies a table on the source.
type TableName struct {
	Database string `json:"database"`
	Name     string `json:"name"`
}

// String returns "database.name", unquoted.
func (n TableName) String() string { return n.Database + "." + n.Name }

// Table is one version of a table's definition. DDL makes a new Table, so the
// pointer is a cheap key for whatever is compiled from it. Its JSON form is
// stored in checkpoints.
type Table struct {
	TableName
	// Columns lists every column in row order, invisible and generated ones too.
	Columns []Column `json:"columns"`
	// Key holds the positions in Columns that identify a row: the primary key,
	// else the first unique index of whole NOT NULL columns, else nothing.
	Key []int `json:"key,omitempty"`
	// KeyLeftOut means that MySQL has a key, and that Key is empty because the sink does without it.
	KeyLeftOut  bool         `json:"key_left_out,omitempty"`
	Indexes     []Index      `json:"indexes,omitempty"`
	ForeignKeys []ForeignKey `json:"foreign_keys,omitempty"`
	// Members are the tables whose rows a MERGE table shows. It is nil if they are not known.
	Members []TableName `json:"members,omitzero"`
	// Partitioning is nil if the table has no partitions.
	Partitioning *Partitioning `json:"partitioning,omitempty"`
	// Engine is in lower case.
	Engine    string `json:"engine,omitempty"`
	Charset   string `json:"charset,omitempty"`
	Collation string `json:"collation,omitempty"`
	Comment   string `json:"comment,omitempty"`
	// Vanished lists the names, as "database.table.column", of the columns that went as the Untraced ones came.
	Vanished []string `json:"vanished,omitempty"`

	// The rest is set only on the way from a source to a sink, by column lists and masks.

	// LeftOut has the names and the IDs of the source's columns that this table lacks.
	LeftOut map[string]int `json:"left_out,omitempty"`
	// Described, if set, is the table as records of schema changes describe it: with all the source's columns and the
	// source's key, but without the defaults and labels of hidden columns.
	Described *Table `json:"-"`
}

// Column describes one column of a Table.
type Column struct {
	// ID stays the same when the column is renamed, moved or retyped. A column
	// that a statement adds never gets an ID that the table had just before.
	ID   int    `json:"id"`
	Name string `json:"name"`
	// FormerNames lists the names, as "database.table.column" and oldest first, that the column had before a rename
	// of it or its table, or in the table that its own replaced. LikeNames lists those of the column that it was
	// modelled on, by CREATE TABLE ... LIKE or an online schema change. A rule that hides one of them hides this column too.
	FormerNames []string `json:"former_names,omitempty"`
	LikeNames   []string `json:"like_names,omitempty"`
	Type        Type     `json:"type"`
	// Declared is the type's name as the DDL wrote it, in upper case and without
	// length or modifiers: BOOLEAN, INTEGER, MEDIUMTEXT, POINT.
	Declared string `json:"declared,omitempty"`
	// DeclaredLength is the first number in the type's parentheses, and DeclaredDefault
	// the SQL after DEFAULT, both as the DDL wrote them. They have no bearing on values.
	DeclaredLength  int    `json:"declared_length,omitempty"`
	DeclaredDefault string `json:"declared_default,omitempty"`
	// Length counts characters for CHAR and VARCHAR, bytes for binary types and
	// TEXT, bits for BIT, digits for DECIMAL and FLOAT(M,D), and dimensions for
	// VECTOR. For integers it is the display width, if one was given.
	Length int `json:"length,omitempty"`
	// Scale is the number of decimals, of a number or of seconds.
	Scale    int  `json:"scale,omitempty"`
	Unsigned bool `json:"unsigned,omitempty"`
	ZeroFill bool `json:"zerofill,omitempty"`
	// Labels are the members of an ENUM or SET, in UTF-8.
	Labels []string `json:"labels,omitempty"`
	// SureLabels holds the positions in Labels of those whose question marks are known to be their own. See IsUnsure.
	SureLabels []int `json:"sure_labels,omitempty"`
	// Charset and Collation are set for text, ENUM and SET columns.
	Charset       string  `json:"charset,omitempty"`
	Collation     string  `json:"collation,omitempty"`
	Nullable      bool    `json:"nullable,omitempty"`
	Default       Default `json:"default,omitzero"`
	OnUpdateNow   bool    `json:"on_update_now,omitempty"`
	AutoIncrement bool    `json:"auto_increment,omitempty"`
	Generated     bool    `json:"generated,omitempty"`
	Invisible     bool    `json:"invisible,omitempty"`
	Comment       string  `json:"comment,omitempty"`
	// Inputs names the columns that a generated column's expression reads, or the default of another.
	Inputs []string `json:"inputs,omitempty"`
	// FormerInputs lists, as "database.table.column", those that its stored values were computed from before.
	FormerInputs []string `json:"former_inputs,omitempty"`
	// Untraced means that the column came in a step that the stream could not follow, and may be one of the table's Vanished.
	Untraced bool `json:"untraced,omitempty"`
	// Mask is set if the column's values are masked. KeyOnly marks one that is left out of a record's rows, and is in its key.
	Mask    Mask `json:"mask,omitzero"`
	KeyOnly bool `json:"-"`
}

// DefaultKind says what a column's DEFAULT clause holds.
type DefaultKind string

// The kinds of default.
const (
	NoDefault         DefaultKind = ""           // no clause, or DEFAULT NULL
	LiteralDefault    DefaultKind = "literal"    // Text is the value in the form that Column.Parse reads
	NowDefault        DefaultKind = "now"        // CURRENT_TIMESTAMP
	ExpressionDefault DefaultKind = "expression" // Text is SQL that only the server can evaluate
)

// Default is a column's DEFAULT clause.
type Default struct {
	Kind DefaultKind `json:"kind"`
	Text string      `json:"text,omitempty"`
}

// Index is an index of a Table. The primary key is named PRIMARY.
type Index struct {
	Name   string      `json:"name"`
	Parts  []IndexPart `json:"parts"`
	Unique bool        `json:"unique,omitempty"`
	// Special marks FULLTEXT, SPATIAL and VECTOR indexes, which have no order.
	Special bool `json:"special,omitempty"`
}

// IndexPart is one column of an Index.
type IndexPart struct {
	// Column is empty if the part is an expression.
	Column string `json:"column,omitempty"`
	// Prefix is the indexed length, or 0 for the whole value.
	Prefix     int  `json:"prefix,omitempty"`
	Descending bool `json:"descending,omitempty"`
}

// Action is what a foreign key does to child rows when their parent changes.
type Action string

// The foreign-key actions. RESTRICT and NO ACTION are both NoAction.
const (
	NoAction Action = ""
	Cascade  Action = "cascade"
	SetNull  Action = "set null"
)

// ForeignKey is a constraint of the child table.
type ForeignKey struct {
	Name          string    `json:"name"`
	Columns       []string  `json:"columns"`
	Parent        TableName `json:"parent"`
	ParentColumns []string  `json:"parent_columns"`
	OnDelete      Action    `json:"on_delete,omitempty"`
	OnUpdate      Action    `json:"on_update,omitempty"`
	// FormerParent is set if the server may have left the key on the name that Parent had, so that its actions cannot be foreseen.
	FormerParent TableName `json:"former_parent,omitzero"`
}

// ColumnIndex returns the position of the named column, or -1. Like MySQL, it ignores case.
func (t *Table) ColumnIndex(name string) int {
	return slices.IndexFunc(t.Columns, func(c Column) bool { return strings.EqualFold(c.Name, name) })
}

// HasTellingDefault reports whether the column's default is anything but NULL, the clock or the zero of its type.
// Such a default is the value of many rows.
func (c *Column) HasTellingDefault() bool {
	return c.Default.Kind != NowDefault && strings.Trim(c.Default.Text, "0.-: ") != ""
}

// IsUnsure reports whether a label has a question mark that may stand for another character. A server
// shows one for an emoji or a user-defined character. Values always have the true label.
func (c *Column) IsUnsure(label int) bool {
	return strings.Contains(c.Labels[label], "?") && !slices.Contains(c.SureLabels, label) && slices.Contains(shownInPart, c.Charset)
}

// shownInPart lists the character sets that have characters which a server cannot show in a definition.
var shownInPart = []string{"utf8mb4", "utf16", "utf16le", "utf32", "gb18030", "gbk", "gb2312", "big5", "sjis", "ujis", "euckr"}
