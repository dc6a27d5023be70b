package switchover

import (
	"strings"
	"testing"

	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
)

func TestLossesAreGroupedAndStayComments(t *testing.T) {
	loss := func(kind change.Kind, table, name, source, reason, detail string) change.Loss {
		return change.Loss{Subject: change.Subject{Kind: kind, Table: table, Name: name, Source: source}, Reason: reason, Detail: detail}
	}
	var out strings.Builder
	Script{Out: &out}.Losses([]change.Loss{
		loss(change.Check, "shop.a", "x", "n > 0", "rows fail it", "1 row"),
		loss("view", "", "a\nb", "SELECT 1\r\nFROM t\rDROP", "", ""),
		loss(change.Check, "shop.b", "odd", "", "it is not translated", ""),
		loss(change.Check, "shop.b", "y", "", "rows fail it", ""),
	})
	want := `-- Not carried over:
--   CHECK constraint (2): rows fail it
--     x of shop.a (1 row)
--       n > 0
--     y of shop.b
--   CHECK constraint odd of shop.b: it is not translated
--   view a b
--       SELECT 1
--       FROM t DROP
`
	if out.String() != want {
		t.Errorf("got:\n%s\nwant:\n%s", &out, want)
	}
}
