package rowimage

import (
	"fmt"

	"github.com/replicant-cdc/replicant/events"
)

// storage is a column's type code in a table map.
type storage uint8

const (
	storedTinyInt           storage = 1
	storedSmallInt          storage = 2
	storedInt               storage = 3
	storedFloat             storage = 4
	storedDouble            storage = 5
	storedOldTimestamp      storage = 7
	storedBigInt            storage = 8
	storedMediumInt         storage = 9
	storedDate              storage = 10
	storedOldTime           storage = 11
	storedOldDateTime       storage = 12
	storedYear              storage = 13
	storedNewDate           storage = 14
	storedVarChar           storage = 15
	storedBit               storage = 16
	storedTimestamp         storage = 17
	storedDateTime          storage = 18
	storedTime              storage = 19
	storedCompressedBlob    storage = 140
	storedCompressedVarChar storage = 141
	storedVector            storage = 242
	storedJSON              storage = 245
	storedDecimal           storage = 246
	storedEnum              storage = 247
	storedSet               storage = 248
	storedBlob              storage = 252
	storedChar              storage = 254
	storedGeometry          storage = 255
)

// storages gives each known storage its name and column type, and for
// strings the type of the column if its character set is binary.
var storages = [256]struct {
	name          string
	plain, binary events.Type
}{
	storedTinyInt:           {"tinyint", events.TinyInt, 0},
	storedSmallInt:          {"smallint", events.SmallInt, 0},
	storedMediumInt:         {"mediumint", events.MediumInt, 0},
	storedInt:               {"int", events.Int, 0},
	storedBigInt:            {"bigint", events.BigInt, 0},
	storedFloat:             {"float", events.Float, 0},
	storedDouble:            {"double", events.Double, 0},
	storedDecimal:           {"decimal", events.Decimal, 0},
	storedBit:               {"bit", events.Bit, 0},
	storedYear:              {"year", events.Year, 0},
	storedDate:              {"date", events.Date, 0},
	storedTime:              {"time", events.Time, 0},
	storedDateTime:          {"datetime", events.DateTime, 0},
	storedTimestamp:         {"timestamp", events.Timestamp, 0},
	storedOldTime:           {"time in the old format", events.Time, 0},
	storedOldDateTime:       {"datetime in the old format", events.DateTime, 0},
	storedOldTimestamp:      {"timestamp in the old format", events.Timestamp, 0},
	storedChar:              {"char or binary", events.Char, events.Binary},
	storedVarChar:           {"varchar or varbinary", events.VarChar, events.VarBinary},
	storedCompressedVarChar: {"compressed varchar or varbinary", events.VarChar, events.VarBinary},
	storedBlob:              {"text or blob", events.Text, events.Blob},
	storedCompressedBlob:    {"compressed text or blob", events.Text, events.Blob},
	storedEnum:              {"enum", events.Enum, 0},
	storedSet:               {"set", events.Set, 0},
	storedJSON:              {"json", events.JSON, 0},
	storedGeometry:          {"geometry", events.Geometry, 0},
	storedVector:            {"vector", events.Vector, 0},
}

func (s storage) String() string {
	if name := storages[s].name; name != "" {
		return name
	}
	return fmt.Sprintf("the unknown storage type %d", uint8(s))
}

func (s storage) isString() bool { return storages[s].binary != 0 }

func (s storage) isLabeled() bool { return s == storedEnum || s == storedSet }

func (s storage) isCompressed() bool {
	return s == storedCompressedBlob || s == storedCompressedVarChar
}

func (s storage) isOldTemporal() bool {
	return s == storedOldTime || s == storedOldDateTime || s == storedOldTimestamp
}

func (s storage) isNumber() bool {
	t := storages[s].plain
	return t.IsInteger() || t == events.Decimal || t == events.Float || t == events.Double
}

// holds reports whether a column of type t is stored as s.
func (s storage) holds(t events.Type, mariaDB bool) bool {
	if mariaDB {
		switch t {
		case events.JSON:
			t = events.Text
		case events.Vector:
			t = events.VarBinary
		case events.UUID, events.Inet4, events.Inet6:
			t = events.Binary
		}
	}
	return t != 0 && (t == storages[s].plain || t == storages[s].binary)
}

// fixedSizes has the bytes of each type whose size depends on nothing else, as the binlog stores it.
var fixedSizes = map[events.Type]int{
	events.TinyInt: 1, events.SmallInt: 2, events.MediumInt: 3, events.Int: 4, events.BigInt: 8,
	events.Float: 4, events.Double: 8, events.Year: 1, events.Date: 3,
	events.UUID: 16, events.Inet4: 4, events.Inet6: 16,
}
