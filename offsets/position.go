package offsets

import (
	"cmp"
	"strconv"
)

// Position is a place in one server's binlog.
type Position struct {
	File   string `json:"file"`
	Offset uint64 `json:"offset"`
}

// Compare orders two positions of the same server.
func (p Position) Compare(q Position) int {
	// File numbers grow a digit after 999999, so the longer name is the later one.
	return cmp.Or(cmp.Compare(len(p.File), len(q.File)), cmp.Compare(p.File, q.File), cmp.Compare(p.Offset, q.Offset))
}

// String returns "file:offset".
func (p Position) String() string { return p.File + ":" + strconv.FormatUint(p.Offset, 10) }
