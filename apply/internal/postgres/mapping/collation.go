package mapping

import (
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/collation"
)

// Equality returns the collation by which MySQL takes different values of a column for equal, where a target's column
// of that kind does not. It returns nil if the two agree, and false if MySQL's equality cannot be had in the target.
func Equality(from *events.Column, to sqltype.Kind) (c *collation.Collation, known bool) {
	binary := strings.HasSuffix(from.Collation, "_bin")
	switch {
	case !from.Type.IsText(), to == sqltype.UUID, binary && (from.Type == events.Char || !PadsSpace(from) || !to.IsAnyText()):
		return nil, true
	case !to.IsAnyText():
		return nil, false
	case binary: // only the order differs between these
		return collation.Lookup("utf8mb4_bin")
	}
	return collation.Lookup(from.Collation)
}

// PadsSpace reports whether MySQL ignores spaces at the end of a column's values.
func PadsSpace(c *events.Column) bool {
	return !strings.Contains(c.Collation, "_0900_") && !strings.Contains(c.Collation, "_nopad_")
}
