package recordbus

import (
	"cmp"

	"github.com/replicant-cdc/replicant/events"
)

// Newer kinds of event, such as tagged GTIDs and compressed rows, take the name of the kind that they stand for.
var kindNames = map[events.RawKind]string{
	events.RawRotate: "rotate", events.RawFormat: "format-description", events.RawGTID: "gtid", events.RawQuery: "query",
	events.RawRowsQuery: "rows-query", events.RawTableMap: "table-map", events.RawCommit: "xid",
	events.RawInsert: "write-rows", events.RawUpdate: "update-rows", events.RawDelete: "delete-rows",
}

// typeNames has the events that are told by their number.
var typeNames = map[uint8]string{
	3: "stop", 5: "intvar", 9: "append-block", 11: "delete-file", 13: "rand", 14: "user-var", 17: "begin-load-query",
	18: "execute-load-query", 26: "incident", 28: "ignorable", 34: "anonymous-gtid", 35: "previous-gtids", 163: "previous-gtids",
	30: "ext-write-rows", 31: "ext-update-rows", 32: "ext-delete-rows", 39: "ext-update-rows",
	169: "ext-write-rows", 170: "ext-update-rows", 171: "ext-delete-rows",
}

func typeName(raw *events.Raw) string {
	return cmp.Or(typeNames[raw.Type], kindNames[raw.Kind], "unknown")
}
