package debezium

import (
	"context"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/format"
	"github.com/replicant-cdc/replicant/internal/format/connect"
	"github.com/replicant-cdc/replicant/internal/format/transform"
)

var (
	transactionKeySchema = connect.StructOf("io.debezium.connector.common.TransactionMetadataKey", 1, stringSchema.As("id"))
	transactionSchema    = connect.StructOf("io.debezium.connector.common.TransactionMetadataValue", 1,
		stringSchema.As("status"), stringSchema.As("id"), int64Schema.OrNull().As("event_count"),
		connect.ArrayOf(connect.StructOf("event.collection", 1, stringSchema.As("data_collection"), int64Schema.As("event_count")).OrNull()).
			OrNull().As("data_collections"),
		int64Schema.As("ts_ms"),
	)
)

// boundary writes a BEGIN or END record.
func (e *Encoder) boundary(ctx context.Context, c *events.Change) error {
	defer e.tally.reset()
	if !e.options.Transactions {
		return nil
	}
	a, id := &e.arena, connect.Text(c.Origin.Transaction)
	status, total, counts := "BEGIN", connect.Datum{}, connect.Datum{}
	if c.Op == events.End {
		status = "END"
		total, counts = e.counts(c)
	}
	return e.publish(ctx, e.metadata(e.options.Topics.Transactions, format.ByKey,
		transform.Part{Schema: transactionKeySchema, Datum: a.Of(id)},
		transform.Part{Schema: transactionSchema, Datum: a.Of(connect.Text(status), id, total, counts, connect.Int(c.Origin.Time.UnixMilli()))}))
}

func (e *Encoder) counts(end *events.Change) (total, tables connect.Datum) {
	a, sum := &e.arena, int64(0)
	tables = a.Make(len(end.Counts))
	tables.Members = tables.Members[:0]
	for _, count := range end.Counts {
		if n := count.Count + e.tally.Tables[count.Table.String()]; n > 0 {
			name := a.Keep(append(append(append(a.Bytes, count.Table.Database...), '.'), count.Table.Name...))
			tables.Members, sum = append(tables.Members, a.Of(connect.Datum{Value: name}, connect.Int(n))), sum+n
		}
	}
	return connect.Int(sum), tables
}

// tally corrects the source's numbering of a transaction's changes, which knows nothing of skipped changes
// and of other keys than the tables' own. Its JSON form is in the checkpoint while that lies inside a transaction.
type tally struct {
	Total  int64            `json:"total"`
	Tables map[string]int64 `json:"tables"`
	// Last is the source's number of the last change that needed a correction.
	Last int64 `json:"last"`
}

func (t *tally) reset() {
	if t.Last != 0 {
		*t = tally{}
	}
}

func (t *tally) number(c *events.Change) (order, tableOrder int64) {
	if c.Order != 0 && c.Order <= t.Last { // the stream went back into a split transaction
		t.reset()
	}
	if t.Last == 0 {
		return c.Order, c.TableOrder
	}
	return c.Order + t.Total, c.TableOrder + t.Tables[c.Table.String()]
}

// add notes how many events a change made.
func (t *tally) add(c *events.Change, published int64) {
	excess := published - 1
	if c.ChangesKey() {
		excess--
	}
	if excess == 0 || c.Order == 0 {
		return
	}
	if c.Order <= t.Last || t.Tables == nil {
		*t = tally{Tables: map[string]int64{}}
	}
	t.Total, t.Last = t.Total+excess, c.Order
	t.Tables[c.Table.String()] += excess
}
