package events

import (
	"fmt"
	"slices"
)

// Type is a column's MySQL type with aliases resolved. It decides which
// accessor reads the column's values.
type Type uint8

// The column types, each with the accessor of Value that reads it.
const (
	TinyInt   Type = iota + 1 // Int, or Uint if the column is unsigned
	SmallInt                  // as TinyInt
	MediumInt                 // as TinyInt
	Int                       // as TinyInt
	BigInt                    // as TinyInt
	Decimal                   // Bytes: "-0.50", with exactly Scale decimals and no padding
	Float                     // Float: the stored 32 bits, widened
	Double                    // Float
	Bit                       // Uint
	Year                      // Int: 0, or 1901 to 2155
	Date                      // Civil
	Time                      // Int: signed microseconds
	DateTime                  // Civil
	Timestamp                 // Civil, in UTC
	Char                      // Bytes: UTF-8 without trailing spaces
	VarChar                   // Bytes: UTF-8
	Text                      // Bytes: UTF-8
	Binary                    // Bytes, padded to Length
	VarBinary                 // Bytes
	Blob                      // Bytes
	Enum                      // Bytes: the label in UTF-8, empty for the invalid member
	Set                       // Bytes: the labels in UTF-8, joined by commas
	JSON                      // Bytes: the text that SELECT prints
	Geometry                  // Bytes: a little-endian 32-bit SRID, then WKB
	Vector                    // Bytes: little-endian 32-bit floats
	UUID                      // Bytes: the text that MariaDB prints
	Inet4                     // as UUID
	Inet6                     // as UUID
)

var typeNames = []string{
	TinyInt: "tinyint", SmallInt: "smallint", MediumInt: "mediumint", Int: "int", BigInt: "bigint",
	Decimal: "decimal", Float: "float", Double: "double", Bit: "bit",
	Year: "year", Date: "date", Time: "time", DateTime: "datetime", Timestamp: "timestamp",
	Char: "char", VarChar: "varchar", Text: "text", Binary: "binary", VarBinary: "varbinary", Blob: "blob",
	Enum: "enum", Set: "set", JSON: "json", Geometry: "geometry", Vector: "vector",
	UUID: "uuid", Inet4: "inet4", Inet6: "inet6",
}

// String returns the type's SQL name in lower case.
func (t Type) String() string {
	if t == 0 || int(t) >= len(typeNames) {
		return fmt.Sprintf("type(%d)", uint8(t))
	}
	return typeNames[t]
}

// MarshalText stores a type by name, so that stored catalogs do not depend on the numbering.
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText is the inverse of MarshalText.
func (t *Type) UnmarshalText(name []byte) error {
	i := slices.Index(typeNames, string(name))
	if i <= 0 {
		return fmt.Errorf("unknown column type %q", name)
	}
	*t = Type(i)
	return nil
}

// IsInteger reports whether t is TINYINT, BIGINT or one of the sizes between.
func (t Type) IsInteger() bool { return t >= TinyInt && t <= BigInt }

// IsText reports whether t is CHAR, VARCHAR or TEXT.
func (t Type) IsText() bool { return t >= Char && t <= Text }

// IsBinary reports whether t's values are bytes that are not text.
func (t Type) IsBinary() bool { return t >= Binary && t <= Blob || t == Geometry || t == Vector }
