package sqltype

import "slices"

// Kind is a type without its modifiers.
type Kind uint8

// The kinds. Each but Other and Array is one row of pg_type.
const (
	// Other is a type that replicant knows nothing about, such as an enum.
	Other Kind = iota
	Array
	Bool
	Int2
	Int4
	Int8
	Numeric
	Float4
	Float8
	Money
	Text
	VarChar
	// BPChar is char(n), which is padded with spaces.
	BPChar
	CIText
	Name
	// Char is the internal type "char", which has one byte.
	Char
	Bytea
	Bit
	VarBit
	Date
	Timestamp
	TimestampTZ
	Time
	TimeTZ
	Interval
	JSON
	JSONB
	UUID
	TSVector
	Point
	HStore
	Geometry
	Geography
	Vector
	// Region is the enum of a multi-region database on CockroachDB.
	Region
)

// catalogNames has the name of each kind in pg_type.
var catalogNames = [...]string{
	Bool: "bool", Int2: "int2", Int4: "int4", Int8: "int8", Numeric: "numeric", Float4: "float4", Float8: "float8", Money: "money",
	Text: "text", VarChar: "varchar", BPChar: "bpchar", CIText: "citext", Name: "name", Char: "char",
	Bytea: "bytea", Bit: "bit", VarBit: "varbit",
	Date: "date", Timestamp: "timestamp", TimestampTZ: "timestamptz", Time: "time", TimeTZ: "timetz", Interval: "interval",
	JSON: "json", JSONB: "jsonb", UUID: "uuid", TSVector: "tsvector", Point: "point", HStore: "hstore",
	Geometry: "geometry", Geography: "geography", Vector: "vector", Region: "crdb_internal_region",
}

// aliases has the other names that SQL gives to kinds.
var aliases = map[string]Kind{
	"boolean": Bool, "smallint": Int2, "int": Int4, "integer": Int4, "bigint": Int8, "decimal": Numeric,
	"real": Float4, "float": Float8, "double precision": Float8,
	"character varying": VarChar, "char": BPChar, "character": BPChar, `"char"`: Char, "string": Text,
	"bytes": Bytea, "bit varying": VarBit,
	"timestamp without time zone": Timestamp, "timestamp with time zone": TimestampTZ,
	"time without time zone": Time, "time with time zone": TimeTZ,
}

func kindNamed(catalogName string) Kind {
	return Kind(max(slices.Index(catalogNames[:], catalogName), int(Other)))
}

// String returns the name in pg_type. It is empty for Other and Array.
func (k Kind) String() string { return catalogNames[k] }

// In reports whether k is one of the kinds.
func (k Kind) In(kinds ...Kind) bool { return slices.Contains(kinds, k) }

// IsInteger reports whether k is int2, int4 or int8.
func (k Kind) IsInteger() bool { return k == Int2 || k == Int4 || k == Int8 }

// IsExact reports whether k is an integer or numeric.
func (k Kind) IsExact() bool { return k.IsInteger() || k == Numeric }

// IsFloat reports whether k is float4 or float8.
func (k Kind) IsFloat() bool { return k == Float4 || k == Float8 }

// IsText reports whether k is text, varchar or char(n). It leaves out citext, which compares in its own way.
func (k Kind) IsText() bool { return k == Text || k == VarChar || k == BPChar }

// IsAnyText reports whether k is text, varchar, char(n) or citext.
func (k Kind) IsAnyText() bool { return k.IsText() || k == CIText }

// IsBits reports whether k is bit or varbit.
func (k Kind) IsBits() bool { return k == Bit || k == VarBit }

// HasDate reports whether k is date, timestamp or timestamptz.
func (k Kind) HasDate() bool { return k == Date || k == Timestamp || k == TimestampTZ }

// IsSpatial reports whether k is geometry or geography.
func (k Kind) IsSpatial() bool { return k == Geometry || k == Geography }

// IsCommon reports whether k is an everyday type. Any other name that a user writes may be that of a domain.
func (k Kind) IsCommon() bool {
	return k.IsExact() || k.IsFloat() || k.IsAnyText() || k.IsBits() || k.HasDate() || k.In(Bool, Bytea, Time, Interval, JSON, JSONB, UUID)
}
