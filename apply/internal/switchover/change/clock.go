package change

import (
	"fmt"

	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
)

// Now returns the SQL for the current time in a type of the target, or "" if the type holds no time.
// Like MySQL it cuts off what exceeds the decimals: a time that was rounded up would lie in the future.
func Now(kind sqltype.Kind, decimals int) string {
	var clock string
	switch kind {
	case sqltype.TimestampTZ:
		clock = "CURRENT_TIMESTAMP"
	case sqltype.Timestamp:
		clock = "LOCALTIMESTAMP"
	case sqltype.Date:
		return "CURRENT_DATE"
	default:
		return ""
	}
	switch decimals {
	case 0:
		return "date_trunc('second', " + clock + "(6))"
	case 3:
		return "date_trunc('millisecond', " + clock + "(6))"
	case 6:
		return clock + "(6)"
	}
	return fmt.Sprintf("(%s(6) - interval '0.%0*d seconds')::%s(%d)", clock, decimals+1, 5, kind, decimals)
}
